"""`sensitivity`."""

import math
from pathlib import Path

import numba
import numpy as np
import pytest
from analysis_cases import G_INPUTS, ISHIGAMI_INPUTS, g_function, g_indices, ishigami_indices
from scipy import stats
from support import SEED, assert_within

import cardsim_parallel as cp

pytestmark = pytest.mark.usefixtures("no_drawing")
QUICK = {"seed": SEED, "workers": 1}
PAIR = {"a": (0, 1), "b": (0, 1)}


def ishigami(rng, a, b, c):
    return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)


def assert_indices(result, truths):
    assert 2 * len(result.rows) == len(truths)
    for row in result.rows:
        for key in ("first", "total"):
            assert_within(row[key], truths[f"{row['input']}.{key}"], row[f"{key}_se"])


def test_ishigamis_function():
    truths = ishigami_indices()
    assert [round(x, 4) for x in truths.values()] == [0.3139, 0.5576, 0.4424, 0.4424, 0, 0.2437]
    result = cp.sensitivity(ishigami, ISHIGAMI_INPUTS, **QUICK)
    assert_indices(result, truths)
    assert result.summary["calls"] == 5 * 4096
    spread = result.summary["figures"]["value"]
    assert_within(spread["mean"], 3.5, spread["mean_se"])
    assert_within(spread["sd"], 3.7208, spread["sd_se"])
    assert [label.get_text() for label in result.plot().axes[0].get_xticklabels()] == [*"abc"]


def test_the_g_function_in_blocks_to_a_precision():
    result = cp.sensitivity(g_function, G_INPUTS, batch=1000, precision=0.01, **QUICK)
    assert_indices(result, g_indices())
    assert 0.005 < max(row["total_se"] for row in result.rows) <= 0.01


@pytest.mark.parametrize("draw", [lambda rng: rng.normal(), lambda rng: np.random.normal()])
def test_noise_is_one_more_input(draw):
    inputs = {"a": stats.Normal(mu=0, sigma=2), "b": stats.norm(5, 1)}
    result = cp.sensitivity(lambda rng, a, b: a + b + draw(rng), inputs, trials=2048, **QUICK)
    shares = {"a": 4 / 6, "b": 1 / 6, "noise": 1 / 6}
    assert_indices(result, {f"{x}.{key}": shares[x] for x in shares for key in ("first", "total")})
    spread = result.summary["figures"]["value"]
    assert_within(spread["q95"], 5 + 1.6449 * math.sqrt(6), spread["q95_se"])
    assert sum(spread["histogram"]["counts"]) == 2 * 2048


def test_counts_arrays_and_constants():
    def model(rng, k, a):
        return {"curve": np.array([len(range(k)), a]), "fixed": 1}

    result = cp.sensitivity(model, {"k": stats.poisson(3), "a": (0, 1)}, trials=512, **QUICK)
    totals = {(row["figure"], row["input"]): row["total"] for row in result.rows}
    assert totals["curve[0]", "a"] == totals["curve[1]", "k"] == 0
    assert totals["fixed", "k"] is None
    assert "fixed did not vary" in str(result)


def test_the_same_on_any_workers_compiled_and_after_extending():
    whole = cp.sensitivity(ishigami, ISHIGAMI_INPUTS, trials=1000, **QUICK)
    cp.sensitivity(ishigami, ISHIGAMI_INPUTS, trials=300, out="out", **QUICK)
    longer = cp.sensitivity(ishigami, ISHIGAMI_INPUTS, trials=1000, workers=2, out="out")
    assert whole.summary == longer.summary == cp.load("out").summary
    assert "a matters most" in Path("out/report.html").read_text("utf-8")
    compiled = cp.sensitivity(numba.njit(ishigami), ISHIGAMI_INPUTS, trials=1000, **QUICK)
    assert compiled.rows[0] == pytest.approx(whole.rows[0])
    with pytest.raises(cp.InputError, match="other inputs"):
        cp.sensitivity(ishigami, ISHIGAMI_INPUTS | {"c": (0, 1)}, out="out")


def test_a_call_does_not_see_what_another_has_changed():
    seen = []

    def model(rng, a, b):
        seen.append(a)
        return sum(seen)

    assert cp.sensitivity(model, PAIR, trials=64, **QUICK).rows[1]["total"] == 0


def test_a_failed_call_drops_its_trial():
    def model(rng, a, b):
        if a > 0.875:
            raise ValueError("no convergence")
        return b

    with pytest.raises(cp.IterationError, match="no convergence") as raised:
        cp.sensitivity(model, PAIR, trials=1024, **QUICK)
    assert "'a': 0." in raised.value.__notes__[0]
    result = cp.sensitivity(model, PAIR, trials=1024, on_error="record", **QUICK)
    share = 1 - 0.875**2  # either of a trial's two values of a may fail
    assert_within(result.summary["failed"], 1024 * share, math.sqrt(1024 * share * (1 - share)))
    assert_indices(result, {"a.first": 0, "a.total": 0, "b.first": 1, "b.total": 1})
    assert "failed with ValueError: no convergence" in str(result)


@pytest.mark.parametrize(
    ("inputs", "trials", "cause"),
    [
        ({"a": (1, 0), "b": (0, 1)}, 64, "first bound must be the lower"),
        ({"a": 3, "b": (0, 1)}, 64, "bounds, .* or a distribution"),
        ({"a": stats.norm(0, -1), "b": (0, 1)}, 64, "check its parameters"),
        ({"a": stats.gamma, "b": (0, 1)}, 64, "one number for each parameter"),
        ({"a": (0, 1)}, 64, r"takes \(rng, a, b\)"),
        ({}, 64, "by name"),
        ({f"x{k}": (0, 1) for k in range(201)}, 64, "limit of 200"),
        (PAIR, 10**9, "past the limit"),
    ],
)
def test_bad_input_is_refused(inputs, trials, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.sensitivity(lambda rng, a, b: a + b, inputs, trials=trials, **QUICK)
