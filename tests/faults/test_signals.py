"""Real processes and real signals. The final files are always those of an undisturbed run."""

import contextlib
import fcntl
import json
import os
import pickle
import pty
import random
import re
import resource
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import psutil
import pytest
from long_job import CALLS
from support import (
    COMMAND,
    HASTY,
    LONG,
    LONG_JOB,
    MAIN,
    ROOT,
    SEED,
    calls_made,
    checkpointed,
    cli,
    long_job_output,
    refused,
    results_of,
    slow,
    spawn,
    undisturbed,
    undisturbed_job,
    wait_for,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel.storage.folder import Folder


@pytest.fixture
def start(tmp_path):
    """Starts commands, with a temporary folder of their own, and leaves none of them running."""
    started = []
    (tmp_path / "temp").mkdir()

    def begin(*args, **options):
        options.setdefault("env", os.environ | {"TMPDIR": str(tmp_path / "temp")})
        started.append(spawn(*args, **{"command": HASTY} | options))
        return started[-1]

    yield begin
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def long_run(start, *flags, **options):
    undisturbed()
    return start(
        "run", write_config(LONG), "--out", "out", "--workers", 2, "--quiet", *flags, **options
    )


def workers_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children()
        return [child for child in children if "tracker" not in " ".join(child.cmdline())]


def assert_all_gone(processes):
    def running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    assert processes
    wait_for(lambda: not any(map(running, processes)), seconds=2)


def assert_resumes(folder="out"):
    kept = checkpointed(folder)
    cli("resume", folder, "--workers", 2)
    assert results_of(folder) == undisturbed()
    played = json.loads(Path(folder, "run.json").read_text())["timings"][-1]["trials"]
    assert played == LONG["run"]["shoes"] - kept


@pytest.mark.parametrize(
    ("stop", "send", "workers"),
    [
        (signal.SIGINT, os.killpg, 2),
        slow(signal.SIGTERM, os.killpg, 2),
        (signal.SIGTERM, os.kill, 1),
    ],
)
def test_a_signal_keeps_the_finished_shoes(start, stop, send, workers):
    process = long_run(start, "--workers", workers)
    wait_for(lambda: checkpointed("out"))
    assert "in use by another process" in refused("resume", "out")
    send(process.pid, stop)
    stdout, stderr = process.communicate()
    kept = cp.load("out").summary
    assert (process.returncode, stderr, kept["complete"]) == (128 + stop, "", False)
    assert stdout.startswith(f"Shoes played: {kept['trials']} ")
    assert re.search("INCOMPLETE.*cardsim-par resume out", stdout)
    assert not list(Path("temp").iterdir())
    assert_resumes()


def test_ctrl_c_while_the_workers_are_starting(start):
    process = long_run(start)
    # Until it has started, the keeper of its lease looks like a worker.
    wait_for(lambda: Path("out/run.json").exists() and workers_of(process))
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("", 130)
    assert_resumes()


@pytest.mark.slow
def test_the_parent_killed_at_random_moments(start):
    moments = random.Random(SEED)
    process = long_run(start)
    wait_for(lambda: Path("out/checkpoint.json").exists())
    for kill in range(4):
        wait_for(lambda process=process: workers_of(process))
        if kill == 3:
            wait_for(lambda: checkpointed("out"))
        time.sleep(moments.uniform(0, 0.1 if kill == 3 else 0.5))
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        assert_all_gone(children)
        assert not cp.load("out").summary["complete"]
        if kill < 3:
            process = start("resume", "out", "--workers", 2)
    assert not list(Path("temp").iterdir())
    assert_resumes()


@pytest.mark.slow
def test_a_kill_between_any_two_writes_of_an_extension(monkeypatch):
    class Killed(BaseException):
        pass

    def dying(folder, *args, write=Folder._replace, **options):
        if not next(writes):
            raise Killed
        write(folder, *args, **options)

    cp.run(LONG, shoes=90, out="whole")
    for survived in range(7):
        cp.run(LONG, shoes=40, out=f"{survived}")
        writes = iter([True] * survived + [False] * 9)
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(Folder, "_replace", dying)
            cp.resume(f"{survived}", shoes=90)
        seen = cp.load(f"{survived}").summary
        assert (
            not seen["complete"]
            or Path(f"{survived}/score.txt").stat().st_size == 105 * seen["trials"]
        )
        assert cp.resume(f"{survived}").summary["trials"] in (40, 90)
        cp.resume(f"{survived}", shoes=90)
        assert results_of(f"{survived}") == results_of("whole")


def test_killed_workers_are_replaced(start):
    process = long_run(start)
    for _ in range(3):
        size = wait_for(
            lambda: Path("out/score.txt").exists() and Path("out/score.txt").stat().st_size
        )
        wait_for(lambda size=size: Path("out/score.txt").stat().st_size > size)
        workers_of(process)[0].kill()
        time.sleep(0.3)
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert results_of("out") == undisturbed()


def job_saved():
    """The trials in the checkpoint of long_job.py."""
    if Path("out/grid.json").exists():
        runs = json.loads(Path("out/grid.json").read_text())["state"]["runs"]
        return sum(run["tally"]["trials"] for run in runs.values())
    path = Path("out/parfor.json")
    return path.exists() and json.loads(path.read_text())["state"]["done"]


def job_kept_early():
    """The trials that it keeps besides, which had ended before their turn."""
    if Path("out/grid.json").exists():
        early = json.loads(Path("out/grid.json").read_text())["state"]["early"]
        return sum(part["tally"]["trials"] for parts in early.values() for part in parts)
    if not json.loads(Path("out/parfor.json").read_text())["state"].get("early"):
        return 0
    early = pickle.loads(Path("out/early.pickle").read_bytes())
    return sum(len(results) for start, results in early if start >= job_saved())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["study", "list", "reduce"])
def test_a_study_or_a_kept_parfor_goes_on_after_every_kind_of_stop(start, kind):
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        calls, saved = calls_made(), job_saved()
        process = start(kind, "out", command=LONG_JOB)
        if stop == signal.SIGKILL:
            wait_for(lambda saved=saved: job_saved() > saved)
        else:
            wait_for(lambda calls=calls: calls_made() > calls + 150)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, stop) if stop == signal.SIGINT else os.kill(process.pid, stop)
        stderr = process.communicate()[1]
        assert process.returncode == -stop
        assert ("the same call goes on" in stderr) == (stop != signal.SIGKILL)
        assert_all_gone(children)
        assert saved < job_saved() < CALLS
    calls, saved = calls_made(), job_saved() + job_kept_early()
    assert long_job_output(kind, "out", QUICK="1") == undisturbed_job(kind)
    # The first few are tried again: one for timing and then ten, of each condition; or up to a
    # tenth of those stored.
    conditions = 3 if kind == "study" else 1
    assert 0 < calls_made() - calls - (CALLS - saved) <= max(11 * conditions, saved // 10)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["study", "list"])
def test_a_study_or_a_kept_parfor_outlives_its_workers(start, kind):
    process = start(kind, "out", command=LONG_JOB)
    for calls in (200, 600):
        wait_for(lambda calls=calls: calls_made() > calls)
        workers_of(process)[0].kill()
    assert (process.communicate()[1], process.returncode) == ("", 0)
    assert long_job_output(kind, "out") == undisturbed_job(kind)


@pytest.mark.slow
def test_a_killed_sweep_resumes(start):
    sweep = [
        "sweep",
        write_config(LONG),
        "--shoes=12000",
        "--vary=game.cut=390,400,404",
        "--compare",
    ]
    process = start(*sweep, "--set=output.score=true", "--out=out", "--workers=1")
    wait_for(job_saved)
    process.kill()
    process.wait()
    assert not cp.load("out").summary["complete"]
    cli("resume", "out")
    cli(*sweep, "--set=output.score=true", "--out=whole")
    for folder in ("", "/point-1", "/point-3"):
        assert results_of(f"out{folder}") == results_of(f"whole{folder}")


def test_a_worker_killed_while_it_hands_back_a_large_result():
    marker = Path("died").absolute()

    def body(i, rng):
        if i == 5 and not marker.exists():
            marker.touch()
            # The system kills the worker once it has written a megabyte of its answer.
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
        return rng.bytes(3 * 10**6)

    found = cp.parfor(body, 12, seed=SEED, workers=2)
    assert Path("died").exists()
    assert found == cp.parfor(body, 12, seed=SEED, workers=1)


def test_a_worker_that_holds_the_gil_does_not_outlive_its_parent(start):
    body = "lambda i, rng: (open(f'busy{i}', 'w'), sum(range(10**12)))"
    script = f"import cardsim_parallel as cp; cp.parfor({body}, 2, workers=2)"
    process = start("-c", script, command=[sys.executable])
    wait_for(lambda: len(list(Path().glob("busy*"))) == 2)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    assert_all_gone(children)


def test_a_failed_write_is_a_clear_error_and_resumable(start):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (15_000_000, 15_000_000))

    process = long_run(start, preexec_fn=limit)
    _, stderr = process.communicate()
    assert process.returncode == 1
    assert re.fullmatch(
        "Error: .*out/score.txt: File too large. To go on: cardsim-par resume out\n", stderr
    )
    assert Path("out/score.txt").stat().st_size == 105 * checkpointed("out") > 0
    assert_resumes()


def test_a_disk_too_full_for_the_checkpoint_too(monkeypatch):
    def full(*args):
        raise OSError(28, "No space left on device")

    cp.run(LONG, shoes=1000, out="out")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space left" in cli("resume", "out", "--shoes", 2000, code=1).stderr
    assert cp.resume("out", shoes=2000).summary == cp.run(LONG, shoes=2000).summary


def test_it_runs_with_nowhere_to_cache_and_says_that_it_compiles(start):
    # Permissions do not stop root, but nobody can make a folder inside a file.
    Path("home").touch()
    environment = {"HOME": str(Path("home").absolute()), "PYTHONDONTWRITEBYTECODE": "1"}
    environment["TMPDIR"] = str(Path("temp").absolute())
    process = start("run", MAIN, "--shoes=1000", "--workers=2", env=environment)
    assert process.communicate()[1].count("Compiling") == 1
    assert cp.load("results/baccarat_8deck").summary == cp.run(MAIN, shoes=1000).summary
    assert Path("results/baccarat_8deck/report.html").exists()
    assert not list((ROOT / "cardsim_parallel").rglob("*.kernel"))
    assert not list(Path("temp").iterdir())


def test_a_terminal_gets_a_moving_bar():
    """The run is stopped once the bar has moved enough, so the machine's speed does not matter."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    command = [*COMMAND, "run", write_config(LONG), "--json", "--shoes", "20000000"]
    count_on_bar = rb"([\d.]+[kM])/20.0M \[\d+:\d+<[\d:]+, +[\d.]+[kM]? shoes/s"
    with (
        Path("stdout").open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=theirs) as process,
    ):
        os.close(theirs)
        shown = b""
        while len(set(re.findall(count_on_bar, shown))) <= 5:
            assert process.poll() is None
            shown += os.read(ours, 4096)
        process.terminate()
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while os.read(ours, 4096):
                pass
    os.close(ours)
    assert 0 < json.loads(Path("stdout").read_text())["shoes"] < 20_000_000
