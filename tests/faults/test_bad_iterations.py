"""Iterations that hang or crash fail by themselves, and a stop names what was running."""

import ctypes
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numba
import numpy as np
import psutil
import pytest
from support import SEED, cli, slow, spawn, wait_for

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])
SLEEPER = "import time; time.sleep(600)"


def uniforms(n):
    streams = [np.random.SeedSequence(SEED, spawn_key=(i,)) for i in range(n)]
    return [np.random.default_rng(stream).random() for stream in streams]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def faulty():
    def start_program():
        program = subprocess.Popen([sys.executable, "-IS", "-c", SLEEPER])
        Path(f"pid {program.pid}").touch()
        return program

    def body(i, rng):
        if i in (100, 101, 250, 400, 555, 700, 850, 999):
            Path(f"pid {os.getpid()}").touch()
        while i in (100, 101):
            pass
        if i == 250:
            sum(range(10**12))  # compiled, and it holds the interpreter
        if i == 400:
            start_program().wait()
        if i == 555:
            ctypes.string_at(0)
        if i == 700:
            start_program()
            os.abort()
        if i == 850:
            os.kill(os.getpid(), signal.SIGKILL)
        if i == 999:
            os._exit(3)
        return rng.random()

    return body


def test_just_the_iterations_that_hang_or_crash_fail_and_no_process_is_left(capsys):
    found = cp.parfor(faulty(), 1000, seed=SEED, workers=2, timeout=0.5, on_error="record")
    failed = {i: x for i, x in enumerate(found) if isinstance(x, cp.IterationError)}
    assert [x for i, x in enumerate(found) if i not in failed] == [
        x for i, x in enumerate(uniforms(1000)) if i not in failed
    ]
    causes = {555: "SIGSEGV", 700: "SIGABRT", 850: "SIGKILL", 999: "exit code 3"}
    causes |= dict.fromkeys([100, 101, 250, 400], "time limit of 0.5 s")
    assert failed.keys() == causes.keys()
    for i, error in failed.items():
        assert error.i == i and causes[i] in str(error)
        assert isinstance(error.__cause__, TimeoutError) == (i < 500)
    assert not [path for path in Path().glob("pid *") if is_running(int(path.name[4:]))]
    assert "in 4 iteration(s). That depends on the machine" in capsys.readouterr().err


@one_and_many
def test_without_record_the_lowest_is_raised(workers):
    with pytest.raises(cp.IterationError, match="i=100 with seed=1") as raised:
        cp.parfor(faulty(), 1000, seed=SEED, workers=workers, timeout=0.3)
    assert raised.value.i == 100 and isinstance(raised.value.__cause__, TimeoutError)
    assert not [path for path in Path().glob("pid *") if is_running(int(path.name[4:]))]


def test_a_crash_needs_no_timeout_and_a_single_kill_is_no_failure():
    def body(i, rng):
        if i == 20 and not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if i == 37:
            ctypes.string_at(0)
        return i

    with pytest.raises(cp.IterationError, match=r"i=37 .* died of SIGSEGV"):
        cp.parfor(body, 100, seed=SEED, workers=2)
    assert Path("killed").exists()


@pytest.mark.parametrize("options", [slow({}), {"batch": 5}, slow({"fresh": True})], ids=str)
def test_a_study_counts_them_in_the_condition_that_had_them(options, no_drawing):
    block = options.get("batch", 1)
    draws = uniforms(12)
    hangs, crashes = draws[3], draws[8]

    def trial(rng, size=None, *, solver):
        x = rng.random()
        if solver == "faulty" and x == hangs:
            time.sleep(600)
        if solver == "faulty" and x == crashes:
            os.abort()
        return x if size is None else np.full(size, x)

    options |= {"trials": 12 * block, "seed": SEED, "on_error": "record", "compare": True}
    result = cp.study(trial, {"solver": ["good", "faulty"]}, timeout=0.5, workers=2, **options)
    good, bad = result.rows
    assert (good["failed"], bad["failed"], bad["value_diff"]) == (0, 2 * block, 0)
    assert bad["value"] == pytest.approx(np.mean(np.delete(draws, [3, 8])))
    failures = [(x["error"], x["first"]) for x in result.summary["failures"]]
    assert failures == [("TimeoutError", 3 * block), ("ProcessDied", 8 * block)]
    assert "may not repeat" in str(result)


@pytest.mark.slow
def test_in_a_compiled_loop_the_very_trial_fails_and_compiling_takes_none_of_its_time():
    draws = uniforms(3000)
    hangs, crashes = draws[1234], draws[2500]

    @numba.njit
    def trial(rng):
        x = rng.random()
        while x == hangs:
            pass
        if x == crashes:
            return np.ones(1)[int(x * 2**46)]
        return x

    options = {"seed": SEED, "workers": 1, "timeout": 0.25, "on_error": "record"}
    summary = cp.study(trial, trials=3000, **options).summary
    assert [(x["error"], x["first"], x["trials"]) for x in summary["failures"]] == [
        ("TimeoutError", 1234, 1),
        ("ProcessDied", 2500, 1),
    ]
    found = cp.parfor(numba.njit(lambda i, rng: trial(rng)), 1500, **options)
    assert [i for i in range(1500) if found[i] != draws[i]] == [1234]


@pytest.mark.slow
def test_starting_importing_and_setting_up_take_none_of_its_time(monkeypatch):
    Path("slow_library.py").write_text("import time\ntime.sleep(0.6)\n")
    monkeypatch.syspath_prepend(Path.cwd())

    def body(i, rng):
        __import__("slow_library")
        return rng.random()

    found = cp.parfor(body, 50, seed=SEED, workers=1, timeout=0.3, setup=lambda: time.sleep(0.6))
    assert found == uniforms(50)


def test_a_config_takes_a_timeout_and_a_longer_one_may_go_on(no_drawing):
    Path("model.py").write_text(
        "import time\ndef trial(rng):\n    x = rng.random()\n"
        f"    time.sleep(0.8 * (x == {uniforms(3)[2]!r}))\n    return x\n"
    )
    config = '[run]\ntrials = 20\nseed = 1\n[study]\nfunction = "trial"\non_error = "record"\n'
    Path("s.toml").write_text(config + "timeout = 0.2\n")
    play = ["run", "s.toml", "--code", "model.py", "--out", "out"]
    assert "may not repeat" in cli(*play).stdout
    cli(*play, "--set", "study.timeout=60", "--trials", 30)
    assert (cp.load("out").rows[0]["trials"], cp.load("out").rows[0]["failed"]) == (30, 1)


@pytest.mark.parametrize("timeout", [0, -1, "5", True, float("nan")])
def test_a_timeout_that_is_no_time_is_refused(timeout):
    with pytest.raises(cp.InputError, match="timeout must be a number of seconds"):
        cp.parfor(lambda i, rng: i, 1, timeout=timeout)


@one_and_many
def test_an_iteration_may_start_a_process_of_multiprocessing(workers):
    def body(i, rng):
        child = multiprocessing.Process(target=time.sleep, args=(0,))
        child.start()
        child.join(30)
        return child.exitcode

    assert cp.parfor(body, 2, seed=SEED, workers=workers) == [0, 0]


STUCK = """
import json, os, sys, time
import numpy as np
import cardsim_parallel as cp
from cardsim_parallel.messages import progress
from cardsim_parallel.parallel import slow_iterations

progress.PLAIN_LINE_SECONDS = slow_iterations.SLOW_SECONDS = 0.3
kind, workers, out = sys.argv[1:]
FIFTH = np.random.default_rng(np.random.SeedSequence(1, spawn_key=(5,))).random()

def trial(rng, scale=1):
    x = rng.random()
    while x == FIFTH and scale == 1 and not os.path.exists("mended"):
        time.sleep(60)
    time.sleep(0.03 if os.path.exists("slowly") else 0)
    with open("ended", "a") as file:
        file.write("x")
    return scale * x

options = {"seed": 1, "workers": int(workers), "out": out or None, "progress": True}
if kind == "loop":
    print(cp.parfor(lambda i, rng: trial(rng), 120, **options))
else:
    derive = {"median": "quantile(value, 0.5)"}
    options |= {"keep": True, "derive": derive, "compare": kind == "pair"}
    found = cp.study(trial, {"scale": [1, 2]}, trials=60, **options)
    print(found.summary, found.values(0)["value"].tolist())
"""


def stuck(*arguments):
    Path("stuck.py").write_text(STUCK)
    return spawn("stuck.py", *arguments, command=[sys.executable])


def ended():
    return Path("ended").stat().st_size if Path("ended").exists() else 0


def stopped_once_it_remarks(process, stop):
    while "has run for" not in (line := process.stderr.readline()):
        assert line
    assert re.search(r"i=5 with seed=1 has run for \d+ s", line)
    process.send_signal(stop)
    stderr = process.communicate()[1]
    assert process.returncode == -stop
    assert re.search(
        r"Still running: (iteration|trial \(scale = 1\)) i=5 with seed=1, for \d", stderr
    )


@pytest.mark.parametrize(
    ("kind", "workers", "out", "stop"),
    [
        ("loop", 1, "out", signal.SIGTERM),
        ("study", 1, "", signal.SIGINT),
        slow("loop", 1, "", signal.SIGINT),
        ("loop", 2, "", signal.SIGTERM),
    ],
)
def test_a_stop_ends_a_hung_iteration_and_names_it(kind, workers, out, stop):
    Path("slowly").touch()
    stopped_once_it_remarks(stuck(kind, workers, out), stop)


@pytest.mark.parametrize("kind", ["loop", slow("study"), slow("pair")])
def test_what_has_ended_behind_a_hung_iteration_is_kept(kind):
    Path("slowly").touch()
    process = stuck(kind, 2, "out")
    wait_for(lambda: ended() >= 100)
    time.sleep(1)
    stopped_once_it_remarks(process, signal.SIGINT)
    for name in ("slowly", "ended"):
        Path(name).unlink()
    Path("mended").touch()
    finished = stuck(kind, 2, "out").communicate()[0]
    assert ended() < 40  # of 120, with those that are played again to compare them
    assert finished and finished == stuck(kind, 1, "whole").communicate()[0]
    if kind == "loop":
        assert json.loads(Path("out/parfor.json").read_text())["state"]["early"] == ""
    else:
        assert json.loads(Path("out/grid.json").read_text())["state"]["early"] == {}
    assert not Path("out/early.pickle").exists()
