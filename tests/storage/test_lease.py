"""One process at a time in a folder, wherever the others run."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from support import (
    HASTY_SETUP,
    LONG,
    checkpointed,
    cli,
    refused,
    results_of,
    spawn,
    tables,
    undisturbed,
    wait_for,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel import lease
from cardsim_parallel.parallel.spool import Spool

RENAMED = "import socket; socket.gethostname = lambda: 'node7'"
ELSEWHERE = [
    sys.executable,
    "-c",
    f"{RENAMED}; {HASTY_SETUP}; from cardsim_parallel.cli import main; main()",
]


@pytest.fixture
def soon_expiring(monkeypatch):
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.5)


def started_elsewhere():
    """Give a run's process, and the one that keeps its lease."""
    process = spawn("run", write_config(LONG), "--out", "out", "--workers", 1, command=ELSEWHERE)
    wait_for(lambda: checkpointed("out"))
    process.send_signal(signal.SIGSTOP)
    (keeper,) = psutil.Process(process.pid).children()
    return process, keeper


def test_a_live_process_on_another_host_keeps_its_folder_even_while_it_is_busy():
    process, _ = started_elsewhere()
    assert f"in use by another process ({process.pid} on node7)" in refused("resume", "out")
    process.send_signal(signal.SIGCONT)
    assert process.communicate() and process.returncode == 0
    assert results_of("out") == undisturbed()
    assert not list(Path("out").glob(".cardsim*"))


def test_a_job_that_was_killed_on_another_host_goes_on(soon_expiring):
    process, keeper = started_elsewhere()
    keeper.kill(), process.kill(), process.communicate()
    assert list(Path("out").glob(".cardsim.lease*"))
    cli("resume", "out")
    assert results_of("out") == undisturbed()


def test_a_suspended_job_that_has_lost_its_folder_writes_nothing_more(soon_expiring):
    process, keeper = started_elsewhere()
    keeper.suspend()
    cp.run(tables(), out="out", force=True)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    keeper.resume(), process.send_signal(signal.SIGCONT)
    assert "another process took it over" in process.communicate()[1]
    assert process.returncode == 1
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_lease_whose_process_number_was_reused_expires(soon_expiring):
    held = lease.Lease(Path())
    (name,) = (path.name.split("+") for path in Path().iterdir())
    held.release()
    name[3:5] = str(os.getppid()), str(int(psutil.Process().parent().create_time()) - 3600)
    Path("+".join(name)).touch()
    lease.Lease(Path()).release()
    assert not list(Path().iterdir())


def test_of_many_that_come_at_once_one_gets_the_folder():
    def take(_):
        try:
            return lease.Lease(Path())
        except lease.InUse:
            return None

    for _ in range(10):
        with ThreadPoolExecutor(6) as threads:
            (held,) = filter(None, list(threads.map(take, range(6))))
        held.release()


def test_no_file_lock_is_needed():
    no_locks = "import fcntl; del fcntl.flock, fcntl.lockf; import cardsim_parallel as cp"
    call = f"cp.run({tables()!r}, out='out', workers=2)"
    subprocess.run([sys.executable, "-c", f"{no_locks}; {call}"], check=True, timeout=120)
    assert cp.load("out").summary["complete"]


def test_only_a_spool_whose_owner_is_surely_dead_is_cleared(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as other_node:
        other_node.setattr(socket, "gethostname", lambda: "node7")
        live, forgotten = Spool(), Spool()
    for spool, age in (live, 3600), (forgotten, 2 * 24 * 3600):
        spool._lease._keeper.kill(), spool._lease._keeper.wait()
        for path in (spool.folder, *spool.folder.iterdir()):
            os.utime(path, (time.time() - age,) * 2)
    Spool().close()
    assert list(tmp_path.iterdir()) == [live.folder]
    live.close(), forgotten.close()
