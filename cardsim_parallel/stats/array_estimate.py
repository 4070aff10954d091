"""The estimates of all the points of an array.

Most points are *ordinary*: their interval is so many standard errors each way. Those are worked out
together. Each of the others is left to its `FigureTotals`, which has the rules for shares, rare
events and blocks. Both ways give the same floats.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import (
    MOST_SHARE_OF_VARIANCE,
    MOST_TRIALS_WORTH,
    FigureTotals,
)
from cardsim_parallel.stats.intervals import SKEWED_EVENTS, reach

Numbers: TypeAlias = list[float | None]  # one for each point

MARGIN = 1.001  # a point that is so near a rule's limit is left to that rule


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

    def put(self, place: int, estimate: Estimate) -> None:
        """Replace the numbers of the point at this place with those of an estimate."""
        low, value, high = estimate.span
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
        distinct, places = np.unique(self._counts, return_inverse=True)
        reaches = np.array([reach(count) for count in distinct.tolist()])
        self._halves = reaches[places] * self._errors

    def estimate(self) -> ArrayEstimate:
        """Estimate each point's mean."""
        return self._estimates(self._has_ordinary_mean(), lambda _, point: point.estimate())

    def difference(self, of_shares: Sequence[bool]) -> ArrayEstimate:
        """Estimate each point's mean difference. `of_shares` tells which are between two shares."""
        is_ordinary = self._has_varied & ~np.array(of_shares)
        return self._estimates(is_ordinary, lambda place, point: point.difference(of_shares[place]))

    def sds(self) -> Numbers:
        """Give each point's standard deviation from trial to trial."""
        sds: Numbers = self._sds.tolist()
        for place in _places(~self._has_varied):
            sds[place] = self._totals.point(place).sd
        return sds

    def shares_of_largest(self) -> dict[int, float]:
        """Give `FigureTotals.share_of_largest` by place, for the points that have one."""
        found = {}
        for place in _places(self._may_rest_on_one_trial()):
            share = self._totals.point(place).share_of_largest
            if share:
                found[place] = share
        return found

    def stopping_errors(self, of_shares: Sequence[bool] | None = None) -> Numbers:
        """Give what a precision is compared with. For differences, give `of_shares`."""
        errors: Numbers = self._errors.tolist()
        is_ordinary = self._has_varied & ~self._may_rest_on_one_trial()
        if of_shares:
            is_ordinary &= ~np.array(of_shares)
        else:
            is_ordinary &= ~_may_be_share(self._totals)
        for place in _places(~is_ordinary):
            point = self._totals.point(place)
            if of_shares is None:
                errors[place] = point.stopping_error(point.estimate(), point.is_share)
            else:
                difference = point.difference(of_shares[place])
                errors[place] = point.stopping_error(difference, of_shares[place])
        return errors

    def _estimates(
        self, is_ordinary: Array, of_point: Callable[[int, FigureTotals], Estimate]
    ) -> ArrayEstimate:
        """Estimate the ordinary points together, and each other by `of_point(place, totals)`."""
        found = ArrayEstimate(
            values=self._means.tolist(),
            errors=self._errors.tolist(),
            lows=(self._means - self._halves).tolist(),
            highs=(self._means + self._halves).tolist(),
        )
        for place in _places(~is_ordinary):
            found.put(place, of_point(place, self._totals.point(place)))
        return found

    def _has_ordinary_mean(self) -> Array:
        """Tell which are no shares, and are either negative at times or far from 0."""
        enough_events = np.minimum(SKEWED_EVENTS, self._counts / 3)
        nearest = np.maximum(self._errors * np.sqrt(enough_events), self._halves)
        is_unbounded = (self._totals.lowest < 0) | (self._means > MARGIN * nearest)
        is_ordinary: Array = self._has_varied & is_unbounded & ~_may_be_share(self._totals)
        return is_ordinary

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
    for place in _places(_may_be_share(totals)):
        found[place] = totals.point(place).is_share
    return found


def _may_be_share(totals: ArrayTotals) -> Array:
    may_be: Array = np.isin(totals.lowest, [0, 1]) & np.isin(totals.highest, [0, 1])
    may_be |= totals.counts == 0
    return may_be


def _places(is_chosen: Array) -> list[int]:
    places: list[int] = np.flatnonzero(is_chosen).tolist()
    return places
