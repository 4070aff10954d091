"""Integer totals over trials, which add exactly in any grouping, and the estimates they give."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.stats.estimate import Estimate

T = TypeVar("T")


class Maximum(NamedTuple):
    """The greatest value of a run, and the first trial that had it, counted from 1."""

    value: int
    trial: int


@dataclass(frozen=True, eq=False)
class Tally:
    """Exact totals over the trials played so far: what a game's `summarize` is given.

    Standard errors are taken over trials, since the hands of one shoe are not independent. Where a
    column of a Batch has two dimensions, the argument `at` picks one of its columns.

    Attributes:
        trials: How many trials.
        sums: The totals of each column, and of the products of columns. Use the methods instead.
        histograms: The counts by bin of each of `Batch.histograms`.
        maxima: A Maximum for each of `Batch.maxima`.
    """

    trials: int = 0
    sums: dict[str, list[int]] = field(default_factory=dict)
    histograms: dict[str, Ints] = field(default_factory=dict)
    maxima: dict[str, Maximum] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        if self.trials and other.trials and self.sums.keys() != other.sums.keys():
            odd = min(self.sums.keys() ^ other.sums.keys(), key=len)
            raise ValueError(f"the column {odd!r} is in some batches, but not in others")
        return Tally(
            self.trials + other.trials,
            _merge(self.sums, other.sums, _add_sums),
            _merge(self.histograms, other.histograms, add_histograms),
            _merge(self.maxima, other.maxima, _greater),
        )

    @property
    def names(self) -> set[str]:
        """Of everything that it counts."""
        histograms, maxima = (
            map("histogram {}".format, self.histograms),
            map("maximum {}".format, self.maxima),
        )
        return {*self.sums, *histograms, *maxima}

    def only(self, names: set[str]) -> "Tally":
        """The part of it that has these `names`."""
        return Tally(
            self.trials,
            {name: x for name, x in self.sums.items() if name in names},
            {name: x for name, x in self.histograms.items() if f"histogram {name}" in names},
            {name: x for name, x in self.maxima.items() if f"maximum {name}" in names},
        )

    def total(self, column: str, at: int = 0) -> int:
        """The column's sum over all trials."""
        totals = self.sums[column]
        return totals[at if len(totals) > 1 else 0]

    def mean(self, column: str, at: int = 0) -> Estimate:
        """The column's mean for one trial."""
        slopes = {column: Fraction(1, self.trials)}
        return Estimate(self.total(column, at) / self.trials, self.error(slopes, at))

    def ratio(self, top: str | Mapping[str, int], bottom: str, at: int = 0) -> Estimate:
        """One total over another, such as net over hands. `top` may weigh several columns."""
        weights = {top: 1} if isinstance(top, str) else top
        above = sum(weight * self.total(column, at) for column, weight in weights.items())
        below = self.total(bottom, at)
        if below == 0:
            return Estimate(None, None)
        slopes = {column: Fraction(weight, below) for column, weight in weights.items()}
        slopes[bottom] = slopes.get(bottom, 0) - Fraction(above, below**2)
        return Estimate(above / below, self.error(slopes, at))

    def error(self, slopes: Mapping[str, Fraction], at: int = 0) -> float | None:
        """The delta method: the standard error of a function of totals, given its slopes."""
        if self.trials < 2:
            return None
        # In integers, because these terms nearly cancel in a long run.
        scale = math.lcm(*(slope.denominator for slope in slopes.values()))
        whole = {x: slope.numerator * (scale // slope.denominator) for x, slope in slopes.items()}
        scatter = sum(
            whole[x] * whole[y] * self._co_scatter(x, y, at) for x in whole for y in whole
        )
        return math.sqrt(scatter / (scale**2 * (self.trials - 1)))

    def _co_scatter(self, x: str, y: str, at: int) -> int:
        """The covariance of two columns, times trials x (trials - 1)."""
        product = self.total(product_name(x, y), at)
        return self.trials * product - self.total(x, at) * self.total(y, at)

    def to_data(self) -> dict[str, Any]:
        """Plain data, the same however the trials were grouped."""
        return {
            "trials": self.trials,
            "sums": self.sums,
            "histograms": {
                name: np.trim_zeros(bins, "b").tolist() for name, bins in self.histograms.items()
            },
            "maxima": {name: list(record) for name, record in self.maxima.items()},
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Tally":
        """The reverse of `to_data`."""
        histograms = {name: np.array(bins, np.int64) for name, bins in data["histograms"].items()}
        maxima = {name: Maximum(*record) for name, record in data["maxima"].items()}
        return cls(data["trials"], data["sums"], histograms, maxima)


def product_name(x: str, y: str) -> str:
    return f"({min(x, y)})*({max(x, y)})"


def add_histograms(a: Ints, b: Ints) -> Ints:
    shorter, longer = sorted((a, b), key=len)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


def nonzero_bins(histogram: Ints) -> dict[str, int]:
    """A histogram as summary.json holds it."""
    return {str(i): count for i, count in enumerate(histogram.tolist()) if count}


def _add_sums(a: list[int], b: list[int]) -> list[int]:
    return [x + y for x, y in zip(a, b, strict=True)]


def _greater(a: Maximum, b: Maximum) -> Maximum:
    return max(a, b, key=lambda record: (record.value, -record.trial))


def _merge(a: dict[str, T], b: dict[str, T], combine: Callable[[T, T], T]) -> dict[str, T]:
    return a | {name: combine(a[name], item) if name in a else item for name, item in b.items()}
