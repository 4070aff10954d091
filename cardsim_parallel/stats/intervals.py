"""95% intervals, for the cases in which 1.96 standard errors each way would not cover."""

import functools
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

Bounds: TypeAlias = tuple[float, float]

Z95 = 1.959963984540054
TAIL = 0.025
FEW_TRIALS = 100  # below this, intervals use Student's t
FEW_EVENTS = 15  # below this, Wilson's interval covers less than 93.5%, and at worst 84%
SKEWED_EVENTS = 40  # below this, a mean of rare events is too skewed for a symmetric interval


def reach(units: int) -> float:
    """Give the half-width, in standard errors, for a mean of so many trials or blocks."""
    return Z95 if units >= FEW_TRIALS else _student(units - 1)


def share_bounds(count: int, trials: int) -> Bounds:
    """Give Wilson's interval; or Clopper and Pearson's, where either outcome is rare."""
    if 2 * count > trials and trials - count < FEW_EVENTS:
        low, high = _clopper_pearson(trials - count, trials)
        return 1 - high, 1 - low
    if count < FEW_EVENTS:
        return _clopper_pearson(count, trials)
    share = count / trials
    variance, widening = share * (1 - share) / trials, Z95**2 / trials
    centre = (share + widening / 2) / (1 + widening)
    half = Z95 * math.sqrt(variance + widening / (4 * trials)) / (1 + widening)
    return centre - half, centre + half


def rare_event_bounds(mean: float, se: float) -> Bounds:
    """Give a positive mean the exact interval of the Poisson count with its relative error.

    This is the gamma interval of Fay and Feuer (1997), with events of one size.
    """
    events = (mean / se) ** 2
    low, high = _gamma_quantile(events, TAIL), _gamma_quantile(events + 1, 1 - TAIL)
    return low * mean / events, high * mean / events


def paired_share_bounds(net: int, differing: int, trials: int) -> Bounds:
    """Give the interval of Bonett and Price (2012), for two shares on the same trials.

    They differed in `differing` trials, and the first was true in `net` more than the second.
    """
    total = trials + 2
    centre, half = net / total, Z95 * math.sqrt(differing + 2 - net**2 / total) / total
    return max(centre - half, -1.0), min(centre + half, 1.0)


@functools.lru_cache(maxsize=4096)
def binomial_range(trials: int, chance: float) -> tuple[int, int]:
    """Give the fewest and the most events, with at most 2.5% of the chance beyond each."""
    mean = trials * chance
    width = 10 * math.sqrt(mean * (1 - chance)) + 20  # beyond which there is no chance to speak of
    counts = np.arange(max(0, int(mean - width)), min(trials, int(mean + width)) + 1)
    # Each count's chance is a known multiple of the one before.
    steps = np.log((trials - counts[:-1]) / (counts[:-1] + 1.0) * (chance / (1 - chance)))
    logs = np.concatenate([[0.0], np.cumsum(steps)])
    chances = np.exp(logs - logs.max())
    chances /= chances.sum()
    too_few = int(np.searchsorted(np.cumsum(chances), TAIL, "right"))
    too_many = int(np.searchsorted(np.cumsum(chances[::-1]), TAIL, "right"))
    return int(counts[too_few]), int(counts[-1 - too_many])


@functools.lru_cache(maxsize=4096)  # the points of an array share a few counts
def _clopper_pearson(count: int, trials: int) -> Bounds:
    def more_than(most: int, share: float) -> float:
        term = chance = math.exp(trials * math.log1p(-share))
        for k in range(most):
            term *= (trials - k) / (k + 1) * share / (1 - share)
            chance += term
        return 1 - chance

    top = min(1.0, (2 * count + 4) / trials)
    low = _solve(lambda x: more_than(count - 1, x), TAIL, top) if count else 0.0
    return low, _solve(lambda x: more_than(count, x), 1 - TAIL, top)


def _gamma_quantile(shape: float, level: float) -> float:
    def below(x: float) -> float:
        """Abramowitz and Stegun, 6.5.29."""
        total, term, k = 1.0, 1.0, 0
        while term > 1e-16 * total:
            k += 1
            term *= x / (shape + k)
            total += term
        return total * math.exp(shape * math.log(x) - x - math.lgamma(shape + 1))

    return _solve(below, level, 2 * shape + 6)


@functools.cache
def _student(freedom: int) -> float:
    def held(angle: float) -> float:
        """Give the chance within sqrt(freedom) * tan(angle): Abramowitz and Stegun, 26.7.3."""
        odd, cosine = freedom % 2, math.cos(angle)
        series, term = 0.0, cosine**odd
        for power in range(odd, freedom - 1, 2):
            series, term = series + term, term * cosine**2 * (power + 1) / (power + 2)
        series *= math.sin(angle)
        return (angle + series) * 2 / math.pi if odd else series

    return math.sqrt(freedom) * math.tan(_solve(held, 0.95, math.pi / 2))


def _solve(rising: Callable[[float], float], target: float, top: float) -> float:
    """Find where between 0 and `top` the function reaches the target."""
    low, high = 0.0, top
    for _ in range(50):
        middle = (low + high) / 2
        if rising(middle) < target:
            low = middle
        else:
            high = middle
    return low
