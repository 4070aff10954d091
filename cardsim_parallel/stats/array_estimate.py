"""The estimates of all the points of an array.

Most points are *ordinary*: their interval is so many standard errors each way. Those are worked out
together, and so are those of rare events. The others are left to `FigureTotals`, which has every
rule, once for each set of points with the same totals. Both ways give the same floats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias, TypeVar

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.stats.array_intervals import all_rare_event_bounds
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import (
    BLOCKS_TO_STOP,
    MOST_SHARE_OF_VARIANCE,
    MOST_TRIALS_WORTH,
)
from cardsim_parallel.stats.intervals import SKEWED_EVENTS, Z95, reach

T = TypeVar("T")
Numbers: TypeAlias = list[float | None]  # one for each point

MARGIN = 1.001  # a point that is so near a rule's limit is left to that rule
FEWEST_RARE_TOGETHER = 50  # points; fewer are quicker one by one


@dataclass
class ArrayEstimate:
    """For each point: its value, its standard error, and the ends of its 95% interval."""

    values: Numbers
    errors: Numbers
    lows: Numbers
    highs: Numbers
    name: str = ""
    percent: bool = False

    @classmethod
    def zeros(cls, length: int) -> Self:
        return cls([0.0] * length, [0.0] * length, [0.0] * length, [0.0] * length)

    def __len__(self) -> int:
        return len(self.values)

    def point(self, place: int) -> Estimate:
        """Give the estimate of the point at this place."""
        low = self.lows[place]
        high = self.highs[place]
        bounds = None
        if low is not None and high is not None and low < high:
            bounds = low, high
        return Estimate(self.values[place], self.errors[place], percent=self.percent, bounds=bounds)

    def put(self, places: list[int], estimate: Estimate) -> None:
        """Replace the numbers of the points at these places with those of an estimate."""
        low, value, high = estimate.span
        for place in places:
            self.lows[place] = low
            self.values[place] = value
            self.highs[place] = high
            self.errors[place] = estimate.se


class ArrayEstimator:
    """Gives, for all the points of an array, what `FigureTotals` gives for one."""

    def __init__(self, totals: ArrayTotals) -> None:
        self._totals = totals
        self._counts = np.maximum(totals.counts, 2)
        self._means = totals.rounded.means
        self._sds = totals.rounded.sds
        self._errors = totals.rounded.errors
        self._has_varied = self._errors > 0  # and is usable
        self._units = self._counts
        if totals.of_blocks:
            self._units = np.fmax(np.rint(totals.blocks), 2).astype(np.int64)
        distinct, places = np.unique(self._units, return_inverse=True)
        reaches = np.array([reach(units) for units in distinct.tolist()])
        self._halves = reaches[places] * self._errors

    def estimate(self) -> ArrayEstimate:
        """Estimate each point's mean."""
        found = self._symmetric()
        is_no_share = self._has_varied & ~_may_be_share(self._totals)
        enough_events = np.minimum(SKEWED_EVENTS, self._units / 3)
        rare_below = self._errors * np.sqrt(enough_events)
        is_far_from_zero = self._means > MARGIN * np.maximum(rare_below, self._halves)
        is_done = is_no_share & ((self._totals.lowest < 0) | is_far_from_zero)
        is_rare = is_no_share & ~is_done & (self._means > 0) & (MARGIN * self._means < rare_below)
        if np.count_nonzero(is_rare) >= FEWEST_RARE_TOGETHER:
            self._bound_rare_events(found, is_rare)
            is_done |= is_rare
        for places, point in self._totals.alike_points(~is_done):
            found.put(places, point.estimate())
        return found

    def difference(self, of_shares: Sequence[bool]) -> ArrayEstimate:
        """Estimate each point's mean difference. `of_shares` tells which are between two shares."""
        found = self._symmetric()
        are_shares = np.array(of_shares)
        for places, point in self._totals.alike_points(are_shares):
            found.put(places, point.difference(of_shares=True))
        for places, point in self._totals.alike_points(~are_shares & ~self._has_varied):
            found.put(places, point.difference(of_shares=False))
        return found

    def sds(self) -> Numbers:
        """Give each point's standard deviation from trial to trial."""
        sds: Numbers = self._sds.tolist()
        for places, point in self._totals.alike_points(self._sds == 0):
            _fill(sds, places, point.sd)
        return sds

    def shares_of_largest(self) -> dict[int, float]:
        """Give `FigureTotals.share_of_largest` by place, for the points that have one."""
        found = {}
        for places, point in self._totals.alike_points(self._may_rest_on_one_trial()):
            if point.share_of_largest:
                found.update(dict.fromkeys(places, point.share_of_largest))
        return dict(sorted(found.items()))

    def stopping_errors(self, of_shares: Sequence[bool] | None = None) -> Numbers:
        """Give what a precision is compared with. For differences, give `of_shares`."""
        totals = self._totals
        errors: Numbers = self._errors.tolist()
        is_done = totals.blocks < BLOCKS_TO_STOP
        _fill(errors, np.flatnonzero(is_done).tolist(), None)
        is_ordinary = self._has_varied & ~self._may_rest_on_one_trial()
        if of_shares is None:
            is_done |= is_ordinary & ~_may_be_share(totals)
            for places, point in totals.alike_points(~is_done):
                _fill(errors, places, point.stopping_error(point.estimate(), point.is_share))
            return errors
        are_shares = np.array(of_shares)
        is_done |= is_ordinary & ~are_shares
        for is_share in (False, True):
            for places, point in totals.alike_points(~is_done & (are_shares == is_share)):
                _fill(errors, places, point.stopping_error(point.difference(is_share), is_share))
        return errors

    def _symmetric(self) -> ArrayEstimate:
        """Estimate every point as if it were ordinary."""
        return ArrayEstimate(
            values=self._means.tolist(),
            errors=self._errors.tolist(),
            lows=(self._means - self._halves).tolist(),
            highs=(self._means + self._halves).tolist(),
        )

    def _bound_rare_events(self, found: ArrayEstimate, is_rare: Array) -> None:
        """Give these points the intervals that `Estimate.never_negative` would."""
        places = np.flatnonzero(is_rare)
        lows, highs = all_rare_event_bounds(self._means[places], self._halves[places] / Z95)
        for place, low, high in zip(places.tolist(), lows.tolist(), highs.tolist(), strict=True):
            found.lows[place] = low
            found.highs[place] = high

    def _may_rest_on_one_trial(self) -> Array:
        """Tell which points may have a `share_of_largest`. The others surely have none."""
        totals = self._totals
        with np.errstate(all="ignore"):  # points that are not usable may have any size
            furthest = np.maximum(totals.highest - self._means, self._means - totals.lowest)
            furthest += np.spacing(np.abs(self._means))  # for the mean's own rounding
            shares = (furthest / self._sds) ** 2 / (self._counts - 1)
        most = np.maximum(MOST_SHARE_OF_VARIANCE, MOST_TRIALS_WORTH / self._counts)
        is_spread = self._has_varied & (MARGIN * shares < most)
        may_rest: Array = (totals.counts > MOST_TRIALS_WORTH) & ~is_spread
        return may_rest


def which_are_shares(totals: ArrayTotals) -> list[bool]:
    """Tell for each point whether every value is 0 or 1."""
    found = [False] * len(totals)
    for places, point in totals.alike_points(_may_be_share(totals)):
        _fill(found, places, point.is_share)
    return found


def _may_be_share(totals: ArrayTotals) -> Array:
    may_be: Array = np.isin(totals.lowest, [0, 1]) & np.isin(totals.highest, [0, 1])
    may_be |= totals.counts == 0
    return may_be


def _fill(cells: list[T], places: list[int], value: T) -> None:
    for place in places:
        cells[place] = value
