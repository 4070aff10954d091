"""One process at a time in a folder, wherever the others run."""

import contextlib
import itertools
import os
import random
import shutil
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
    HASTY,
    HASTY_SETUP,
    LONG,
    SEED,
    checkpointed,
    cli,
    refused,
    results_of,
    slow,
    spawn,
    tables,
    undisturbed,
    wait_for,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel.basics import lease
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


@pytest.mark.slow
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


def everything_in(folder):
    paths = Path(folder).rglob("*")
    return {path: path.is_dir() or path.read_bytes() for path in paths}


@pytest.mark.parametrize("fate", ["deleted", "reused", "forced", "resumed"])
@pytest.mark.parametrize("moment", [0, *map(slow, range(1, 12))])
def test_a_run_that_wakes_at_a_random_moment_changes_nothing(fate, moment, soon_expiring):
    config = write_config(LONG)
    process = spawn("run", config, "--out", "out", "--workers", 2, command=ELSEWHERE)
    wait_for(lambda: Path("out/score.txt").exists() and Path("out/score.txt").stat().st_size)
    time.sleep(random.Random(f"{SEED} {fate} {moment}").uniform(0, 0.3))
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    for member in family:
        member.suspend()
    try:
        if fate in ("deleted", "reused"):
            shutil.rmtree("out")
        if fate == "resumed":
            cp.resume("out", workers=1)
        elif fate != "deleted":
            cp.run(tables(shoes=60_000), seed=SEED + 1, out="out", force=True, workers=1)
        before = everything_in("out")
    finally:
        for member in family:
            member.resume()
    assert "another process took it over" in process.communicate()[1]
    assert everything_in("out") == before and Path("out").exists() == (fate != "deleted")


@pytest.mark.parametrize("kind", ["run", "sweep", "study", "loop"])
def test_a_folder_that_is_lost_just_after_a_look_at_its_lease_is_not_changed(
    kind, monkeypatch, no_drawing
):
    """The worst moment, at each look in turn: another owner's files appear just after it."""

    def play():
        options = {"seed": SEED, "workers": 1, "out": "out", "force": True}
        if kind == "run":
            cp.run(tables(shoes=20), **options)
        elif kind == "sweep":
            cp.sweep(tables(shoes=20), {"game.decks": [6, 8]}, **options)
        elif kind == "study":
            cp.study(lambda rng: rng.random(), trials=5, keep=True, check=False, **options)
        else:
            cp.parfor(lambda i, rng: i, 5, reduce=max, check=False, **options)

    def look(file, real=lease._last_beat):
        beat = real(file)
        if file.parent.name == "out" and beat is not None and next(looks) == worst:
            shutil.rmtree("out")
            shutil.copytree("theirs", "out")
        return beat

    play()
    shutil.copytree("out", "theirs")
    for path in filter(Path.is_file, Path("theirs").rglob("*")):
        if path.name != "run.json":
            path.write_bytes(b"theirs")
    theirs = {path.relative_to("theirs"): x for path, x in everything_in("theirs").items()}
    for worst in itertools.count():
        looks = itertools.count()
        with monkeypatch.context() as patch, contextlib.suppress(cp.RunError):
            patch.setattr(lease, "_last_beat", look)
            play()
        if next(looks) <= worst:
            break
        assert {path.relative_to("out"): x for path, x in everything_in("out").items()} == theirs
        shutil.rmtree("out")
        play()
    assert worst > 5


def test_a_write_that_was_under_way_cannot_reach_a_folder_that_has_been_taken_over(soon_expiring):
    process, keeper = started_elsewhere()
    with Path("out/score.txt").open("r+b") as as_its_worker_has_it:
        keeper.kill(), process.kill(), process.communicate()
        cli("resume", "out")
        as_its_worker_has_it.truncate(7)
    assert results_of("out") == undisturbed()


def test_a_copy_of_a_folder_that_is_in_use_is_free():
    process = spawn("run", write_config(LONG), "--out", "out", "--workers", 1, command=HASTY)
    wait_for(lambda: checkpointed("out"))
    process.send_signal(signal.SIGSTOP)
    shutil.copytree("out", "copy")
    assert "in use" in refused("resume", "out")
    cli("resume", "copy")
    process.kill(), process.communicate()
    assert results_of("copy") == undisturbed() and not list(Path("copy").glob(".cardsim*"))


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
    subprocess.run([sys.executable, "-c", f"{no_locks}; {call}"], check=True)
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
