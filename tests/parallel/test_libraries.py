"""What the libraries that we use would do to a user's program, left to themselves."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import SEED, cli, tables, write_config

import cardsim_parallel as cp


def script_output(source, **environment):
    Path("script.py").write_text(f"import cardsim_parallel as cp\n{source}", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "script.py"],
        env=os.environ | environment,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode().strip()


def test_a_temporary_folder_whose_name_is_not_ascii():
    (folder := Path("Jürgen 王").absolute()).mkdir()
    source = "print(cp.parfor(lambda i, rng: i, 3, seed=1, workers=2))"
    assert script_output(source, TMPDIR=str(folder)) == "[0, 1, 2]"
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_a_warm_worker_that_grows_is_kept():
    source = """
import functools, os, time, warnings, numpy as np
warnings.simplefilter("error")
def body(megabytes, rng):
    vars(os).setdefault("held", {}).setdefault(megabytes, np.ones(megabytes * 125_000))
    time.sleep(0.6)
    return os.getpid()
calls = [cp.parfor(body, [size] * 4, seed=1, workers=2) for size in (1, 330, 1)]
print(len({pid for call in calls for pid in call}))
"""
    assert script_output(source) == "2"


def test_a_loop_does_not_start_numbas_threads():
    source = """
import multiprocessing, numba
cp.parfor(lambda i, rng: i, 3, seed=1, workers=1)
multiprocessing.set_start_method("spawn")
print(numba.np.ufunc.parallel._is_initialized)
"""
    assert script_output(source) == "False"


def test_kernels_compiled_without_optimisation_do_not_serve_other_runs():
    source = """
import numpy as np
from cardsim_parallel.stats.moments_kernel import moments
moments(np.arange(3), np.arange(3))
"""
    cache = Path("cache").absolute()
    script_output(source, CARDSIM_CACHE=str(cache), NUMBA_OPT="0")
    unoptimised = {path for path in cache.rglob("*") if path.is_file()}
    script_output(source, CARDSIM_CACHE=str(cache))
    assert unoptimised < {path for path in cache.rglob("*") if path.is_file()}


def test_a_console_without_a_plus_minus_sign():
    source = "print(cp.study(lambda rng: {'é': rng.random()}, trials=10, seed=1, workers=1))"
    printed = script_output(source, PYTHONIOENCODING="ascii")
    assert " +/- " in printed and r"\xe9" in printed


@pytest.mark.parametrize("name", ["a\r=2+2", "a\n=2+2", "a\r\n=2+2"])
def test_a_line_break_in_a_name_starts_no_row(name):
    cp.study(lambda rng, x: {name: rng.random()}, {"x": [name]}, trials=5, seed=SEED, out="out")
    with Path("out/study.csv").open(newline="", encoding="utf-8") as file:
        header, row = csv.reader(file)
    assert name in header and row[0] == name


def test_a_lone_surrogate_is_written_as_an_escape():
    name = "caf\udce9"  # as os.listdir gives a file name that is not UTF-8
    result = cp.study(lambda rng, x: {name: 2}, {"x": [name, "b"]}, trials=5, seed=SEED, out="out")
    assert cp.load("out").rows == result.rows and result.rows[0][name] == 2
    for text in (str(result), Path("out/study.csv").read_text(encoding="utf-8")):
        assert r"caf\udce9" in text


def test_a_length_that_drops_the_precision_says_so():
    config = tables(shoes=1000)
    config["run"]["precision"] = 0.01
    cli("run", write_config(config), "--out", "out")
    assert "precision of 0.01 no longer stops" in cli("resume", "out", "--trials", 1500).stderr
