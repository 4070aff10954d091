"""The check of results against a fresh process, and its cures: `setup`, `fresh` and `check`."""

import functools
import hashlib
import importlib
import json
import logging
import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from installing import install
from support import SEED, cli, refused, script, slow

import cardsim_parallel as cp
from cardsim_parallel.parallel import fresh_server
from cardsim_parallel.parallel.check_budget import Budget

one_and_many = pytest.mark.parametrize("workers", [1, 2])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
LIBRARY = "digits = 3\ndef shown(x):\n    return round(x, digits)\n"


def uniforms(n):
    streams = [np.random.SeedSequence(SEED, spawn_key=(i,)) for i in range(n)]
    return [np.random.default_rng(stream).random() for stream in streams]


def solver_trial():
    """A hash is compiled, does not pickle, and remembers what it is given, as a solver does."""
    solver = functools.cache(hashlib.sha256)
    clean = hashlib.sha256().digest()

    def trial(rng, outage=0.2):
        if rng.random() < outage:
            solver().update(b"down")
        return {"cost": 14 if solver().digest() == clean else 26}

    return trial


@pytest.fixture
def library(monkeypatch):
    monkeypatch.syspath_prepend(install("rounding_library", LIBRARY, origin=None))
    yield importlib.import_module("rounding_library")
    del sys.modules["rounding_library"]


@pytest.mark.parametrize("workers", [slow(1), 2])
def test_hidden_state_is_refused_each_time_and_right_with_fresh(workers):
    trial = solver_trial()
    options = {"seed": SEED, "workers": workers}
    words = r"trial i=\d+ with seed=1 gave 26 as `result\['cost'\]`, but gives 14 .* fresh=True"
    for _ in range(2 if workers == 1 else 1):
        with pytest.raises(cp.InputError, match=words):
            cp.study(trial, trials=200, **options)
    found = cp.study(trial, trials=30, fresh=True, keep=True, **options).values()["cost"]
    assert found.tolist() == [26 if x < 0.2 else 14 for x in uniforms(30)]
    assert cp.study(trial, trials=200, check=False, **options).rows[0]["cost"] > 20


@pytest.mark.slow
@on_linux
def test_hidden_state_is_found_in_one_condition_of_several_in_blocks_and_in_a_total():
    options = {"seed": SEED, "workers": 1}
    trial = solver_trial()
    with pytest.raises(cp.InputError, match=r"trial \(outage = [\d.]+\) i="):
        cp.study(trial, {"outage": [0, 0.2]}, trials=100, compare=True, **options)
    other = solver_trial()
    with pytest.raises(cp.InputError, match="block i="):
        cp.study(
            lambda rng, size: np.full(size, other(rng)["cost"]), trials=900, batch=20, **options
        )
    third = solver_trial()
    with pytest.raises(cp.InputError, match="iteration i="):
        cp.parfor(lambda i, rng: third(rng)["cost"], 100, reduce=max, **options)


@pytest.mark.slow
def test_hidden_state_is_found_where_forking_is_not_safe():
    trial = solver_trial()
    found = []

    def call():
        with pytest.raises(cp.InputError) as refusal:
            cp.study(trial, trials=100, seed=SEED, workers=1)
        found.append(str(refusal.value))

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    assert "gives 14 alone" in found[0]


@on_linux
def test_what_only_the_caller_has_is_refused_and_right_with_setup(library):
    def setup():
        library.digits = 1
        with Path("set up").open("a") as file:
            print(os.getpid(), file=file)

    def body(i, rng):
        return library.shown(rng.random())

    library.digits = 1
    expected = [round(x, 1) for x in uniforms(50)]
    assert cp.parfor(body, 50, seed=SEED, workers=1) == expected
    with pytest.raises(cp.InputError, match=r"i=\d+ .* gave 0\.\d\d+ .* gives [\d.]+ in .* setup="):
        cp.parfor(body, 50, seed=SEED, workers=2)
    library.digits = 3
    assert cp.parfor(body, 50, seed=SEED, workers=2, setup=setup) == expected
    processes = Path("set up").read_text().split()
    assert len(set(processes)) == len(processes) and str(os.getpid()) not in processes
    # What it did to those workers does not reach a call without it.
    assert cp.parfor(body, 50, seed=SEED, workers=2) == [round(x, 3) for x in uniforms(50)]
    assert cp.rerun(body, 7, seed=SEED, setup=setup) == expected[7]


@one_and_many
def test_setup_is_seeded_alike_everywhere_and_is_part_of_the_fingerprint(workers):
    namespace = {"__name__": "__main__", "np": np, "SIZE": 3}
    source = "def setup():\n    global table\n    table = np.random.default_rng().random(SIZE)\n"
    exec(source + "    np.seterr(divide='raise')\n", namespace)
    trial = eval(
        "lambda rng: table[0] + rng.random() + (np.geterr()['divide'] == 'raise')", namespace
    )
    options = {"trials": 300, "seed": SEED, "setup": namespace["setup"]}
    with np.errstate():
        rows = cp.study(trial, workers=workers, out="out", **options).rows
        assert rows == cp.study(trial, workers=1, **options).rows and rows[0]["value"] > 1.4
        namespace["SIZE"] = 4
        with pytest.raises(cp.InputError, match=r"has changed .*`SIZE`"):
            cp.study(trial, workers=workers, out="out", **options)
    with pytest.raises(cp.InputError, match="setup must be a function of no arguments"):
        cp.study(trial, trials=1, setup=lambda rng: None)


def test_a_config_takes_setup_fresh_and_check(no_drawing):
    Path("model.py").write_text(
        "import os\nscale = 1\ndef start():\n    global scale\n    scale = 10\n"
        "def trial(rng):\n    return {'x': scale + 0 * rng.random(), 'process': os.getpid()}\n"
    )
    study = 'function = "trial"\nsetup = "start"\nfresh = true\ncheck = false\nkeep = true\n'
    Path("s.toml").write_text(f"[run]\ntrials = 4\nseed = 1\nworkers = 1\n[study]\n{study}")
    cli("run", "s.toml", "--code", "model.py", "--out", "out")
    cli("resume", "out", "--code", "model.py", "--trials", 6, "--workers", 1)
    values = cp.load("out").values()
    assert values["x"].tolist() == [10] * 6 and len(set(values["process"])) == 6


@one_and_many
def test_fresh_iterations_print_raise_and_write_as_others_do(workers, capsys):
    def body(i, rng):
        print("at", i)
        if i == 1:
            raise KeyError("no such")
        if i == 2:
            os._exit(3)
        return os.getpid()

    found = cp.parfor(
        body, 5, seed=SEED, workers=workers, fresh=True, check=False, on_error="record"
    )
    assert "KeyError: 'no such'" in str(found[1]) and "its process died" in str(found[2])
    assert len({found[0], found[3], found[4], os.getpid()}) == 4
    assert capsys.readouterr().out == "at 0\nat 1\nat 3\nat 4\n"


@on_linux
def test_fresh_iterations_leave_an_open_file_whole():
    source = """
with open("log", "w") as log:
    log.write("start\\n")
    cp.parfor(lambda i, rng: log.write(f"{i}\\n"), 3, seed=1, workers=1, fresh=True)
"""
    script(source)
    assert Path("log").read_text() == "start\n0\n1\n2\n"


@pytest.mark.slow
def test_fresh_is_right_with_a_parallel_numba_function_that_has_been_called():
    source = """
import numba
@numba.njit(parallel=True)
def total(n):
    found = 0
    for k in numba.prange(n):
        found += k
    return found
total(3)
print(cp.parfor(lambda i, rng: total(i + 4), 2, seed=1, workers=1, fresh=True))
"""
    assert script(source).stdout == "[6, 10]\n"


def test_fresh_works_where_nothing_can_fork():
    Path("sitecustomize.py").write_text(
        "import os\ndef fork():\n    raise OSError('not here')\nos.fork = fork\n"
    )
    source = "import os\nprint(len(set(cp.parfor(lambda i, rng: os.getpid(), 3, seed=1, workers=1, "
    assert (
        script(source + "fresh=True, check=False))))", PYTHONPATH=str(Path.cwd())).stdout == "3\n"
    )


@one_and_many
def test_a_figure_that_does_not_repeat_gets_one_notice_and_no_refusal(workers, capsys):
    def trial(rng):
        return {
            "x": rng.random(),
            "seconds": time.perf_counter(),
            "ids": rng.random() + 1e-13 * os.getpid(),
        }

    for _ in range(2):
        cp.study(trial, trials=50, seed=SEED, workers=workers)
    (notice,) = capsys.readouterr().err.splitlines()
    assert "`result['seconds']` does not repeat from the seed" in notice


def test_the_order_of_a_set_is_no_fault_on_workers_that_share_a_hash_seed():
    source = """
def body(i, rng):
    return list({str(k) for k in range(i, i + 9)})
print(len(cp.parfor(body, 20, seed=1, workers=2)))
"""
    ended = script(source, PYTHONHASHSEED="random")
    assert (ended.stdout, ended.stderr) == ("20\n", "")


@on_linux
def test_a_replay_that_fails_or_hangs_only_in_the_fork_proves_nothing():
    home = os.getpid()

    def fails(i, rng):
        assert os.getpid() == home
        return i

    def hangs(i, rng):
        while os.getpid() != home:
            time.sleep(1)
        return i

    def spins(i, rng):
        while os.getpid() != home:
            pass
        return i

    for body in (fails, hangs, spins):
        assert cp.parfor(body, 5, seed=SEED, workers=1, out=body.__name__) == [0, 1, 2, 3, 4]
        assert json.loads(Path(body.__name__, "run.json").read_text())["checked"] == 0


@on_linux
def test_hidden_state_is_refused_although_the_fork_hangs(monkeypatch):
    monkeypatch.setattr(fresh_server, "_play", lambda *arguments, **options: time.sleep(60))
    monkeypatch.setattr("cardsim_parallel.parallel.check_budget.LEAST_SECONDS", 60)
    with pytest.raises(cp.InputError, match="outlasts"):
        cp.study(solver_trial(), trials=200, seed=SEED, workers=1)


@pytest.mark.slow
@on_linux
def test_a_fork_that_waits_for_a_core_is_not_taken_to_hang(library, monkeypatch):
    core = {min(os.sched_getaffinity(0))}

    def starved(work, task, was_copy, play=fresh_server._play):
        """Its own 8 ms of work take about half a second, beside a process that spins."""
        if not was_copy:
            spin = "import time\nwhile time.process_time() < 5: pass"
            with subprocess.Popen([sys.executable, "-c", spin]) as rival:
                os.sched_setaffinity(rival.pid, core)
                os.sched_setaffinity(0, core)
                os.nice(19)
                until = time.process_time() + 0.008
                while time.process_time() < until:
                    pass
                rival.kill()
        return play(work, task, was_copy)

    monkeypatch.setattr(fresh_server, "_play", starved)
    library.digits = 1  # only a fork can show that this does not reach the workers
    with pytest.raises(cp.InputError, match="in a copy of your own process"):
        cp.parfor(lambda i, rng: library.shown(rng.random()), 50, seed=SEED, workers=2)


@on_linux
def test_a_replay_leaves_the_callers_open_file_where_it_was(monkeypatch):
    def slowly(settle=fresh_server.settle_in_copy):
        time.sleep(0.04)
        settle()

    monkeypatch.setattr(fresh_server, "settle_in_copy", slowly)
    Path("data").write_bytes(b"abcdef")
    with Path("data").open("rb", buffering=0) as file:

        def body(i, rng):
            found = file.read(2)
            time.sleep(0.01)
            return found

        assert cp.parfor(body, 9, seed=SEED, workers=1) == [b"ab"] * 9
        assert file.read() == b"abcdef"


@on_linux
def test_a_folder_says_how_many_were_checked_and_its_summary_does_not(no_drawing):
    for name, check in (("on", True), ("off", False)):
        cp.study(lambda rng: rng.random(), trials=50, seed=SEED, workers=1, check=check, out=name)
    on, off = (json.loads(Path(name, "run.json").read_text())["checked"] for name in ("on", "off"))
    assert on > 0 and off == 0
    assert Path("on/summary.json").read_bytes() == Path("off/summary.json").read_bytes()


@on_linux
def test_spoiled_results_are_kept_and_never_pass_as_good(capsys, no_drawing):
    trial = solver_trial()
    options = {"trials": 100, "seed": SEED, "workers": 1, "out": "out"}
    with pytest.raises(cp.InputError, match="outlasts"):
        cp.study(trial, **options)
    for cure in ({}, {"fresh": True}, {"check": False, "accept_changed_code": True}):
        with pytest.raises(cp.InputError, match=r"found to be wrong.* force=True"):
            cp.study(trial, **options, **cure)
    loaded = cp.load("out")
    assert "found to be wrong" in capsys.readouterr().err and "WRONG RESULTS" in str(loaded)
    assert not loaded.summary["complete"] and loaded.rows[0]["trials"] == 100
    assert not Path("out/study.csv").exists() and "found to be wrong" in refused("report", "out")
    assert cp.study(lambda rng: rng.random(), force=True, **options).summary["complete"]

    other = solver_trial()
    for words in ("outlasts", "found to be wrong"):
        with pytest.raises(cp.InputError, match=words):
            cp.parfor(lambda i, rng: other(rng), 100, seed=SEED, workers=1, out="loop")
    assert Path("loop/results.pickle").stat().st_size


@on_linux
def test_a_spoiled_shard_is_not_merged(no_drawing):
    trial = solver_trial()
    options = {"trials": 200, "seed": SEED, "workers": 1}
    with pytest.raises(cp.InputError, match="outlasts"):
        cp.study(trial, shard=(1, 2), out="one", **options)
    cp.study(trial, shard=(2, 2), out="two", check=False, **options)
    with pytest.raises(cp.InputError, match="Shard 1: its results were found to be wrong"):
        cp.merge(["one", "two"], out="all")


def test_a_long_call_that_could_not_be_checked_says_so(monkeypatch, capsys):
    monkeypatch.setattr("cardsim_parallel.parallel.check.LONG_CALL_SECONDS", 0.1)
    cp.parfor(lambda i, rng: time.sleep(0.4), 1, seed=SEED, workers=1)
    assert "No result was checked against a fresh process" in capsys.readouterr().err


@on_linux
def test_a_long_call_is_refused_before_its_end(monkeypatch):
    monkeypatch.setattr("cardsim_parallel.parallel.check.FIRST_LOOK_SECONDS", 0.05)
    with pytest.raises(cp.InputError, match="outlasts"):
        cp.study(solver_trial(), trials=10**12, seed=SEED, workers=1)


def test_repeated_calls_share_one_budget():
    budget = Budget(first_calls=1)
    for _ in range(2000):
        budget.begin_call()
        if budget.affords_a_check(0.01):
            budget.least_cost = 0.03
            budget.spent += 0.03
        budget.end_call(0.01, 10)
    assert 0.5 < budget.spent <= 0.05 * budget.played
    assert 0.5 < budget.allowance(60) <= 0.05 * 60


def test_a_change_is_told_once_for_each_variable_and_can_be_silenced(capsys, monkeypatch):
    first, second, third, fourth = [], [], [], []
    options = {"n": 3, "seed": SEED, "workers": 1}
    cp.parfor(lambda i, rng: first.append(i) or 1, **options)
    cp.parfor(lambda i, rng: first.append(i) or second.append(i) or 1, **options)
    one, other = capsys.readouterr().err.splitlines()
    assert "changes `first`." in one and "changes `second`." in other
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The function changes")
        cp.parfor(lambda i, rng: third.append(i) or 1, **options)
    monkeypatch.setattr(logging.getLogger("cardsim_parallel"), "level", logging.ERROR)
    cp.parfor(lambda i, rng: fourth.append(i) or 1, **options)
    assert capsys.readouterr().err == ""
