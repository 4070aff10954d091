"""Quantiles and shortfalls, with their errors, from a figure's bins."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.stats.bins import Bins, Distribution
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.formulas import Tail, Undefined
from cardsim_parallel.stats.intervals import Z95, binomial_range, reach

# A bin with more than this share of a tail may hide a lump, so no place within it is trusted.
HEAVY_SHARE = 0.03
FEWEST_IN_TAIL = 4  # unweighted trials on each side of a quantile, for it to have an error


class ByGroup(NamedTuple):
    """A figure's error, as the part of it that each of the fixed groups of trials brings."""

    sizes: Ints
    deviations: Floats  # they add up to 0
    unseen: float = 0.0  # a further error, which the groups do not show

    @property
    def units(self) -> int:
        return equal_groups(self.sizes)

    @property
    def se(self) -> float | None:
        """The standard error; None if the groups are worth fewer than two."""
        if self.units < 2:
            return None
        shares = self.sizes / self.sizes.sum()
        seen = math.hypot(*self.deviations) / math.sqrt(1 - math.fsum(shares**2))
        return math.hypot(seen, self.unseen)

    def scaled(self, factor: float) -> "ByGroup":
        return ByGroup(self.sizes, self.deviations * factor, abs(self.unseen * factor))


# It is most of an estimate's work, and a plain quantile needs it only to be compared.
LazyByGroup: TypeAlias = Callable[[], ByGroup]


class TailEstimate(NamedTuple):
    estimate: Estimate  # with no error if too few trials lie in the tail
    by_group: LazyByGroup


@dataclass(frozen=True)
class _Spread:
    """Bins as floats. The values within a bin are taken to be evenly spread."""

    lowest: Floats
    highest: Floats
    weights: Floats  # by bin and group

    @classmethod
    def of(cls, bins: Bins, mirrored: bool) -> "_Spread":
        """Take bins. If `mirrored`, negate the values, so that the lower tail is the upper."""
        if mirrored:
            return cls(-bins.highest[::-1], -bins.lowest[::-1], bins.weights[::-1])
        return cls(bins.lowest, bins.highest, bins.weights)

    @functools.cached_property
    def _weight_from_top(self) -> Floats:
        return np.cumsum(self.weights[::-1, 0])

    def value_below(self, weight: float, counted: bool, heavy_at: float | None = None) -> float:
        """Find the least value with at most so much weight above it.

        Args:
            weight: The most that may lie above it.
            counted: Whether the weights are counts of trials.
            heavy_at: In a heavy bin, the share of that bin's width to take as lying above it.
        """
        from_top = self._weight_from_top
        place = int(np.searchsorted(from_top, weight, "right"))
        if weight < 0 or place == len(from_top):
            raise Undefined("its weights add up to less than its tail")
        above = 0.0  # the weight of the higher bins
        if place:
            above = from_top[place - 1]
        own = from_top[place] - above
        low = self.lowest[-1 - place]
        high = self.highest[-1 - place]
        if counted:  # a trial lies at each end of the bin
            share = (weight - above) / max(own - 1, 1)
        else:
            share = (weight - above) / own
        if heavy_at is not None and own > HEAVY_SHARE * min(weight, from_top[-1] - weight):
            share = heavy_at
        if share >= 1:
            return float(low)
        return float(high - share * (high - low))

    def beyond(self, value: float) -> tuple[Floats, Floats]:
        """Give the share of each bin that lies above a value, and by how much, on average."""
        shares = (self.lowest > value).astype(float)
        across = (self.lowest <= value) & (value < self.highest)
        shares[across] = (self.highest - value)[across] / (self.highest - self.lowest)[across]
        excess = (np.maximum(self.lowest - value, 0) + np.maximum(self.highest - value, 0)) / 2
        return shares, excess


def equal_groups(sizes: Ints) -> int:
    """Tell how many equal groups those of these sizes are worth."""
    shares = sizes / sizes.sum()
    return round(1 / math.fsum((shares**2).tolist()))


@functools.lru_cache(maxsize=8)  # a comparison asks for its first condition's again and again
def estimate_tail(tail: Tail, found: Distribution, in_blocks: bool) -> TailEstimate:
    """Estimate a quantile or a shortfall.

    Args:
        tail: Which one.
        found: The distribution of its figure.
        in_blocks: Whether the trials were drawn in blocks.
    """
    # Independent, unweighted trials need no groups for the error.
    is_plain = not (in_blocks or found.is_weighted)
    # Importance sampling is right only in the tail that it aims at, so that is the one added up.
    mirrored = found.is_weighted and tail.level < 0.5 and not tail.is_shortfall
    if mirrored:
        chance = tail.level
    else:
        chance = 1 - tail.level
    fine = _Spread.of(found.fine, mirrored)
    with np.errstate(all="ignore"):
        result = _quantile(fine, found, mirrored, chance, is_plain)
        if tail.is_shortfall:
            result = _shortfall(fine, found, float(chance), is_plain, result.estimate)
    if mirrored:
        return TailEstimate(-result.estimate, _scaled(result.by_group, -1))
    return result


def _quantile(
    fine: _Spread, found: Distribution, mirrored: bool, chance: Fraction, is_plain: bool
) -> TailEstimate:
    """Estimate the value that is exceeded with this `chance`.

    Its interval is Woodruff's (1952): the quantiles at the ends of its tail's own interval.
    `is_plain` says that the trials are independent and unweighted.
    """
    count = found.count
    counted = not found.is_weighted
    tail = float(chance)
    if counted:
        value = fine.value_below(math.floor(count * chance), counted)
    else:
        value = fine.value_below(count * tail, counted)
    by_group: LazyByGroup = functools.cache(lambda: _tail_by_group(found, mirrored, value, tail))
    error: float | None  # of the share of the weight that lies above the value
    if is_plain:
        error = math.sqrt(tail * (1 - tail) / count)
    else:
        error = by_group().se
    has_too_few = counted and min(tail, 1 - tail) * count < FEWEST_IN_TAIL
    if error is None or has_too_few:
        return TailEstimate(Estimate(value, None), by_group)
    ends: list[float]  # the weight above each end of the interval
    if is_plain:  # the order statistics, whose ranks are binomial
        fewest, most = binomial_range(count, tail)
        ends = [most, fewest - 1]
    else:
        errors = reach(by_group().units)
        stretch = math.exp(min(errors * error / (tail * (1 - tail)), 100))
        ends = [count * tail / (tail + (1 - tail) * factor) for factor in (1 / stretch, stretch)]
        if counted:
            ends = [math.floor(end) for end in ends]
    try:
        low = fine.value_below(ends[0], counted, heavy_at=1)
        high = fine.value_below(ends[1], counted, heavy_at=0)
    except Undefined:
        return TailEstimate(Estimate(value, None), by_group)
    if is_plain:  # whole ranks reach a little further than 1.96 errors
        errors = (ends[0] - ends[1]) / (2 * count * error)
    se = (high - low) / (2 * errors)
    factor = 0.0
    if error:
        factor = se / error
    return TailEstimate(Estimate(value, se, bounds=(low, high)), _scaled(by_group, factor))


def _scaled(by_group: LazyByGroup, factor: float) -> LazyByGroup:
    return np.errstate(all="ignore")(lambda: by_group().scaled(factor))


@np.errstate(all="ignore")
def _tail_by_group(found: Distribution, mirrored: bool, value: float, tail: float) -> ByGroup:
    """Share out the error of `tail`, which is the share of the weight that lies above `value`."""
    coarse = _Spread.of(found.coarse, mirrored)
    shares, _ = coarse.beyond(value)
    by_group = _by_group(coarse, shares, found.sizes)
    # Which group's values in the bin across it lie above it is not known.
    blurred = float(np.sum(coarse.weights.sum(axis=1) * shares * (1 - shares))) / found.count
    unseen = (by_group.se or 0) * math.sqrt(blurred / (tail * (1 - tail)))
    return by_group._replace(unseen=unseen)


def _shortfall(
    fine: _Spread, found: Distribution, tail: float, is_plain: bool, quantile: Estimate
) -> TailEstimate:
    """Estimate the mean of what lies beyond a quantile, which is exceeded with the chance `tail`.

    It is the quantile plus a mean of excesses, and the quantile's own error cancels.
    """
    assert quantile.value is not None
    shares, excess = fine.beyond(quantile.value)
    chances = fine.weights[:, 0] * shares / found.count
    excess = excess / tail
    mean = math.fsum(chances * excess)
    value = quantile.value + mean
    coarse = _Spread.of(found.coarse, mirrored=False)
    coarse_shares, coarse_excess = coarse.beyond(quantile.value)
    by_group = _by_group(coarse, coarse_shares * coarse_excess / tail, found.sizes)
    # The error of not knowing where in its bin each value lies.
    weighted_widths = chances * (fine.highest - fine.lowest)
    binning = math.hypot(*weighted_widths[chances > 0]) / tail / 12**0.5
    by_group = by_group._replace(unseen=binning)
    if quantile.se is None or not mean:
        return TailEstimate(replace(quantile, value=value), lambda: by_group)
    # In units of the mean, so that cubes cannot overflow. The trials short of the tail count as 0.
    rest = 1 - math.fsum(chances)
    apart = np.where(chances > 0, excess / mean - 1, 0)
    variance = math.fsum(chances * apart**2) + rest
    if is_plain:
        se = math.hypot(mean * math.sqrt(variance / (found.count - 1)), binning)
        errors = Z95
    else:
        se = by_group.se or 0.0
        errors = reach(by_group.units)
    skew = 0.0
    if not found.is_weighted and variance > 0:
        skew = (math.fsum(chances * apart**3) - rest) / variance**1.5 / math.sqrt(found.count)
    low = value - se * _unskewed(errors, skew)
    high = value - se * _unskewed(-errors, skew)
    return TailEstimate(Estimate(value, se, bounds=(low, high)), lambda: by_group)


def _by_group(coarse: _Spread, by_bin: Floats, sizes: Ints) -> ByGroup:
    """Share out the error of a mean, to which each bin's weight adds so much."""
    totals = (coarse.weights * by_bin[:, None]).sum(axis=0)
    return ByGroup(sizes, (totals - sizes * math.fsum(totals) / sizes.sum()) / sizes.sum())


def _unskewed(errors: float, skew: float) -> float:
    """Correct a normal quantile for the skewness of a mean, by Hall's (1992) transformation."""
    if abs(skew) < 1e-6:
        return errors
    return 3 * (math.cbrt(1 + skew * (errors - skew / 6)) - 1) / skew
