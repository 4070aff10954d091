"""`solve`."""

import math
import os
import signal
import statistics
from pathlib import Path

import numba
import numpy as np
import pytest
from analysis_cases import ANALYSIS_CASES, bit_errors, exact_size, t_test
from interval_coverage import coverage
from support import SEED, SIGMAS, assert_within, refused, script, slow

import cardsim_parallel as cp

pytestmark = pytest.mark.usefixtures("no_drawing")
QUICK = {"seed": SEED, "workers": 1}
POWER = {"find": {"n": (10, 400)}, "target": "reject >= 0.8", "batch": 4096}
LINE = {"find": {"x": (0.0, 10.0)}, "target": "value >= 3"}


def line(rng, x):
    return x + rng.normal()


def assert_near(row, name, truth):
    assert_within(row[name], truth, (row[f"{name}_high"] - row[f"{name}_low"]) / 3.92)


def test_the_size_of_a_t_test():
    assert [round(exact_size(effect), 2) for effect in (0.4, 0.5)] == [99.08, 63.77]
    found = cp.solve(t_test, {"effect": [0.4, 0.5]}, **POWER, **QUICK)
    assert list(found.rows[0]) == [
        "effect",
        "n",
        "n_low",
        "n_high",
        "reject",
        "reject_se",
        "trials",
    ]
    for row, truth in zip(found.rows, (100, 64), strict=True):
        assert_near(row, "n", truth)
        assert (row["n_high"] - row["n_low"]) / 2 <= 0.02 * row["n"]
        assert type(row["n"]) is type(row["n_low"]) is int
        assert row["reject"] >= 0.8
    assert cp.solve(t_test, {"effect": [0.5]}, **POWER, **QUICK).rows == found.rows[1:]


def test_it_takes_under_30_000_trials_on_average():
    results = [cp.solve(t_test, {"effect": [0.5]}, **POWER, seed=k, workers=1) for k in range(10)]
    assert statistics.mean(result.rows[0]["trials"] for result in results) < 30_000


@pytest.mark.slow
def test_birthdays_in_a_compiled_function():
    @numba.njit
    def shared(rng, people):
        return len(np.unique(rng.integers(0, 365, people))) < people

    (row,) = cp.solve(shared, find={"people": (2, 100)}, target="value >= 50%", **QUICK).rows
    assert (row["people_low"], row["people"], row["people_high"]) == (23, 23, 23)


def test_a_rare_rate_from_a_formula():
    options = {"derive": {"ber": "errors / bits"}, "batch": 1000, "precision": 0.02}
    (row,) = cp.solve(
        bit_errors, find={"n": (0.0, 12)}, target="ber<=1e-4", **options, **QUICK
    ).rows
    assert_near(row, "n", 8.398)
    assert row["n_high"] - row["n_low"] <= 0.04


@pytest.mark.parametrize(
    ("slope", "target", "answer"),
    [(1, ">= 7.5", 8), (1, "<= 7.5", 7), (-1, ">= -7.5", 7), (-1, "<= -7.5", 8), (1, ">= 7", 7)],
)
def test_a_whole_answer_just_meets_the_target(slope, target, answer):
    def trial(rng, n):
        return slope * n + 0 * rng.random()

    (row,) = cp.solve(trial, find={"n": (0, 1000)}, target=f"value {target}", **QUICK).rows
    assert (row["n_low"], row["n"], row["n_high"]) == (answer, answer, answer)
    assert row["value"] == pytest.approx(slope * answer)


def test_a_jump_and_a_figure_without_noise():
    def jump(rng, x):
        return rng.random() < 0.3 + 0.4 * (x > 3.3)

    assert_near(cp.solve(jump, **LINE | {"target": "value >= 0.5"}, **QUICK).rows[0], "x", 3.3)
    exact = cp.solve(lambda rng, x: x * x, **LINE, precision=1e-6, **QUICK)
    assert exact.rows[0]["x"] == pytest.approx(math.sqrt(3), abs=1e-6)
    assert "has no error" in str(exact)


@pytest.mark.parametrize(
    ("trial", "note"),
    [
        (lambda rng, x: line(rng, x) + 9, "holds at both bounds"),
        (lambda rng, x: line(rng, x) - 20, "holds at neither bound"),
        (lambda rng, x: rng.normal(), "holds at neither bound"),
        (lambda rng, x: (x - 4) ** 2 - 20 + rng.normal(), "both rises and falls"),
        (lambda rng, x: 3 + rng.normal(), "limit of 5,000 trials came before the target"),
    ],
)
def test_no_answer_comes_with_its_reason(trial, note):
    found = cp.solve(trial, **LINE, trials=5000, out="out", **QUICK)
    assert found.rows[0]["x"] is found.rows[0]["x_low"] is None
    assert note in found.summary["notes"][0]
    assert found.plot().axes


def test_the_limit_is_kept_and_said_and_can_be_raised():
    options = LINE | QUICK | {"precision": 0.02}
    short = cp.solve(line, **options, trials=1000, out="out")
    assert short.rows[0]["trials"] <= 1000
    assert "came before the precision" in str(short)
    assert cp.solve(line, **options, out="out").summary == cp.solve(line, **options).summary


def test_the_same_on_any_workers_and_from_its_folder():
    found = cp.solve(line, **LINE, seed=SEED, workers=2, out="out")
    assert found.summary == cp.solve(line, **LINE, **QUICK).summary == cp.load("out").summary
    assert cp.solve(line, **LINE, workers=1, out="out").rows == found.rows  # with the stored seed
    assert "is just met at x = " in Path("out/report.html").read_text("utf-8")
    assert Path("out/solve.csv").read_text().startswith("x,x_low,x_high,value,value_se,trials\n")
    assert "a result of solve" in refused("resume", "out")
    assert found.to_markdown().startswith("| x (95% interval) | value | Trials |")


@pytest.mark.parametrize("stop", [slow(signal.SIGINT), signal.SIGKILL])
def test_the_same_after_an_interruption(stop):
    source = """
import os, sys
def trial(rng, x):
    if rng.random() < 0.002 and "STOP" in os.environ:
        os.kill(os.getpid(), int(os.environ["STOP"]))
    return x + rng.normal()
try:
    options = {"seed": 1, "workers": 1, "out": os.environ.get("OUT"), "check": False}
    print(cp.solve(trial, find={"x": (0.0, 10.0)}, target="value >= 3", **options).summary)
except KeyboardInterrupt as interrupt:
    print(interrupt.result.summary["notes"])
"""
    if stop == signal.SIGKILL:
        with pytest.raises(AssertionError):
            script(source, STOP=str(int(stop)), OUT="out")
    else:
        assert "INCOMPLETE" in script(source, STOP=str(int(stop)), OUT="out").stdout
    assert not cp.load("out").summary["complete"]
    assert script(source, OUT="out").stdout == script(source).stdout


def test_a_folder_keeps_other_work_out():
    first = cp.solve(line, **LINE, out="out", **QUICK)
    with pytest.raises(cp.InputError, match="seed=1"):
        cp.solve(line, **LINE, out="out", seed=2)
    with pytest.raises(cp.InputError, match="changed"):
        cp.solve(lambda rng, x: 2 * x + rng.normal(), **LINE, out="out", **QUICK)
    with pytest.raises(cp.InputError, match="force"):
        cp.study(line, {"x": [1]}, trials=10, out="out", **QUICK)
    with pytest.raises(cp.InputError, match="no figure"):
        cp.solve(line, **LINE | {"target": "y >= 1"}, out="out", force=True, **QUICK)
    assert cp.load("out").summary == first.summary
    cp.study(line, {"x": [1]}, trials=10, out="out", force=True, **QUICK)
    assert not list(Path("out").glob("step-*"))
    with pytest.raises(cp.InputError, match="other results"):
        cp.solve(line, **LINE, out="out", **QUICK)


@pytest.mark.slow
def test_failures_and_time_limits_are_counted():
    def trial(rng, x):
        if rng.random() < 0.002:
            os.abort()
        return line(rng, x)

    found = cp.solve(trial, **LINE, on_error="record", timeout=60, seed=SEED, precision=0.3)
    assert_near(found.rows[0], "x", 3)
    assert "failed with" in str(found)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"find": {"x": (10, 0)}}, "first bound must be the lower"),
        ({"find": {"x": (0, math.inf)}}, "two finite numbers"),
        ({"find": {"x": (0, 1), "y": (0, 1)}}, "one name"),
        ({"find": {"y": (0, 1)}}, r"takes \(rng, x\)"),
        ({"grid": {"x": [1, 2]}}, "take it out of the grid"),
        ({"target": "valeu >= 1"}, "did you mean value"),
        ({"target": "value > 1"}, "by >= or <="),
        ({"target": "value >= nan"}, "by >= or <="),
        ({"target": "value >= open('made', 'w')"}, "by >= or <="),
        ({"target": "open('made', 'w') >= 1"}, "no figure"),
        ({"trials": 10}, "from 200"),
        ({"precision": 0}, "above 0"),
        ({"precision": 1, "rel_precision": 0.1}, "not both"),
    ],
)
def test_bad_input_is_refused(change, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.solve(line, **LINE | change, **QUICK)
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("case", ANALYSIS_CASES, ids=lambda case: case.name)
def test_intervals_cover(case):
    shares = coverage(case, 200)
    assert shares.keys() == case.truths.keys()
    assert min(shares.values()) >= 0.95 - SIGMAS * math.sqrt(0.95 * 0.05 / 200)


@pytest.mark.slow
def test_a_figure_that_bends_sharply_at_the_answer():
    def bent(rng, size, x):
        return rng.normal(max(x - 3.7, (x - 3.7) / 5), 1, size)

    options = {"find": {"x": (0.0, 10.0)}, "target": "value >= 0", "batch": 4096, "workers": 1}
    rows = [cp.solve(bent, seed=SEED + k, **options).rows[0] for k in range(20)]
    missed = sum(not row["x_low"] <= 3.7 <= row["x_high"] for row in rows)
    assert missed <= 20 * 0.05 + 4 * (20 * 0.05 * 0.95) ** 0.5
