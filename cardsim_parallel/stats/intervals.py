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
HALVINGS = 50  # of the range in which a quantile lies
SMALLEST_TERM = 1e-16  # of a series, as a share of its total


def reach(units: int) -> float:
    """Give the half-width, in standard errors, for a mean of so many trials or blocks."""
    if units >= FEW_TRIALS:
        return Z95
    return _student(units - 1)


def opposite_bounds(bounds: Bounds) -> Bounds:
    """Turn the interval of a share into that of the opposite outcome."""
    low, high = bounds
    return 1 - high, 1 - low


def share_bounds(count: int, trials: int) -> Bounds:
    """Give Wilson's interval; or Clopper and Pearson's, where either outcome is rare."""
    if 2 * count > trials and trials - count < FEW_EVENTS:
        return opposite_bounds(_clopper_pearson(trials - count, trials))
    if count < FEW_EVENTS:
        return _clopper_pearson(count, trials)
    share = count / trials
    variance = share * (1 - share) / trials
    widening = Z95**2 / trials
    centre = (share + widening / 2) / (1 + widening)
    half = Z95 * math.sqrt(variance + widening / (4 * trials)) / (1 + widening)
    return centre - half, centre + half


def rare_event_bounds(mean: float, se: float) -> Bounds:
    """Give a positive mean the exact interval of the Poisson count with its relative error.

    This is the gamma interval of Fay and Feuer (1997), with events of one size.
    """
    events = (mean / se) ** 2
    low = _gamma_quantile(events, TAIL)
    high = _gamma_quantile(events + 1, 1 - TAIL)
    return low * mean / events, high * mean / events


def paired_share_bounds(net: int, differing: int, trials: int) -> Bounds:
    """Give the interval of Bonett and Price (2012), for two shares on the same trials.

    They differed in `differing` trials, and the first was true in `net` more than the second.
    """
    total = trials + 2
    centre = net / total
    half = Z95 * math.sqrt(differing + 2 - net**2 / total) / total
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
        """Give the chance of more than `most` events, if each trial has this chance of one."""
        term = math.exp(trials * math.log1p(-share))
        chance = term
        for k in range(most):
            term *= (trials - k) / (k + 1) * share / (1 - share)
            chance += term
        return 1 - chance

    top = min(1.0, (2 * count + 4) / trials)
    low = 0.0
    if count:
        low = _solve(lambda share: more_than(count - 1, share), TAIL, top)
    high = _solve(lambda share: more_than(count, share), 1 - TAIL, top)
    return low, high


def _gamma_quantile(shape: float, level: float) -> float:
    def below(x: float) -> float:
        """Give the chance of a value below x: Abramowitz and Stegun, 6.5.29."""
        total = 1.0
        term = 1.0
        k = 0
        while term > SMALLEST_TERM * total:
            k += 1
            term *= x / (shape + k)
            total += term
        return total * math.exp(shape * math.log(x) - x - math.lgamma(shape + 1))

    return _solve(below, level, 2 * shape + 6)


@functools.cache
def _student(freedom: int) -> float:
    """Give the half-width that holds 95% of Student's t with so many degrees of freedom."""

    def held(angle: float) -> float:
        """Give the chance within sqrt(freedom) * tan(angle): Abramowitz and Stegun, 26.7.3."""
        parity = freedom % 2
        cosine = math.cos(angle)
        series = 0.0
        term = cosine**parity
        for power in range(parity, freedom - 1, 2):
            series += term
            term = term * cosine**2 * (power + 1) / (power + 2)
        series *= math.sin(angle)
        if parity == 0:
            return series
        return (angle + series) * 2 / math.pi

    return math.sqrt(freedom) * math.tan(_solve(held, 0.95, math.pi / 2))


def _solve(rising: Callable[[float], float], target: float, top: float) -> float:
    """Find where between 0 and `top` the function reaches the target."""
    low = 0.0
    high = top
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        if rising(middle) < target:
            low = middle
        else:
            high = middle
    return low
