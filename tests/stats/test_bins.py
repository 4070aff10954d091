"""Bins merge exactly in any order, and give the quantiles of the sorted values."""

import math
from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
import pytest
import scipy.stats
from support import SEED

from cardsim_parallel.stats import bins
from cardsim_parallel.stats.bins import Distribution
from cardsim_parallel.stats.formulas import Tail
from cardsim_parallel.stats.tails import estimate_tail

VALUES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "offset": lambda rng, n: 1e9 + rng.normal(size=n),
    "whole": lambda rng, n: rng.integers(-300, 300, n) * 1.0,
    "zeros of both signs": lambda rng, n: (
        np.maximum(rng.normal(size=n), 0) * rng.choice([-1, 1], n)
    ),
    "many sizes": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
}


def distribution(values, weights=None):
    return Distribution.of(values, weights, np.arange(len(values)) % 32)


def estimate(found, level, is_shortfall=False):
    return estimate_tail(Tail(is_shortfall, "x", Fraction(level), None), found, False).estimate


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", VALUES)
def test_any_cuts_in_any_order_give_the_same_bins(kind, weighted, monkeypatch):
    monkeypatch.setattr(bins, "FINE_BINS", 500)
    monkeypatch.setattr(bins, "COARSE_BINS", 40)
    rng, rows = np.random.default_rng(SEED), 5000
    values, groups = VALUES[kind](rng, rows), np.arange(rows) % 32
    weights = np.exp(25 * rng.normal(size=rows)) * (rng.random(rows) < 0.9) if weighted else None
    whole = Distribution.of(values, weights, groups)
    assert len(whole.fine.lowest) <= 500 and len(whole.coarse.lowest) <= 40
    assert whole.fine.weights.sum() == pytest.approx(math.fsum(weights) if weighted else rows)
    for _ in range(5):
        cuts = np.split(rng.permutation(rows), np.sort(rng.integers(rows, size=12)))
        parts = [
            Distribution.of(values[x], weights[x] if weighted else None, groups[x]) for x in cuts
        ]
        stored = [Distribution.from_data(part.to_data()) for part in parts]
        assert reduce(add, stored).to_data() == whole.to_data()


@pytest.mark.parametrize("level", ["0.01", "0.5", "0.7", "0.99"])
@pytest.mark.parametrize("kind", ["normal", "offset", "whole"])
def test_few_different_values_give_the_sorted_ones_exactly(kind, level):
    values = np.sort(VALUES[kind](np.random.default_rng(SEED), 3000))
    found, rank = distribution(values), round(3000 * float(level))
    quantile = estimate(found, level)
    assert quantile.value == values[rank - 1]
    assert estimate(found, level, True).value == pytest.approx(values[rank:].mean(), rel=1e-12)
    if kind == "normal":
        low, high = np.searchsorted(values, quantile.bounds) + 1
        held = np.diff(scipy.stats.binom.cdf([low - 1, high - 1], 3000, float(level)))
        assert 0.93 < held < 0.97


@pytest.mark.parametrize("kind", ["normal", "offset"])
def test_many_values_come_within_a_tenth_of_an_error_of_the_sorted_ones(kind):
    values = VALUES[kind](np.random.default_rng(SEED), 2_000_000)
    found, values = distribution(values), np.sort(values)
    for level in ("0.5", "0.9", "0.99", "0.9999"):
        rank = round(len(values) * float(level))
        quantile, shortfall = estimate(found, level), estimate(found, level, True)
        assert abs(quantile.value - values[rank - 1]) < quantile.se / 10
        assert abs(shortfall.value - values[rank:].mean()) < shortfall.se / 10


def test_a_lump_that_one_bin_hides_widens_the_interval():
    rng = np.random.default_rng(SEED)
    values = rng.normal(size=400_000) + 1e9 * (rng.random(400_000) < 0.5)
    low, high = estimate(distribution(values), "0.9").bounds
    assert low < 1e9 + scipy.stats.norm.ppf(0.8) < high
