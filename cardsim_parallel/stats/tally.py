"""Totals over trials, which add exactly in any grouping, and the estimates they give."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.stats.estimate import Estimate, proportion

T = TypeVar("T")

Exact: TypeAlias = int | Fraction  # the totals of a column of floats are Fractions
Slopes: TypeAlias = Mapping[tuple[str, int], Fraction]  # by column, and place within it


class Maximum(NamedTuple):
    """The greatest value of a run, and the first trial that had it, counted from 1."""

    value: int
    trial: int


class Failure(NamedTuple):
    """The trials of a study that failed with one kind of error.

    Attributes:
        trials: How many.
        first: The lowest `i` among them, counted from 0.
        message: What that trial's error said.
    """

    trials: int
    first: int
    message: str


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
        failures: In a study, the trials that gave no figures, by their kind of error.
    """

    trials: int = 0
    sums: dict[str, list[Exact]] = field(default_factory=dict)
    histograms: dict[str, Ints] = field(default_factory=dict)
    maxima: dict[str, Maximum] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)

    def __add__(self, other: "Tally") -> "Tally":
        if self.samples and other.samples and self.sums.keys() != other.sums.keys():
            odd = min(self.sums.keys() ^ other.sums.keys(), key=len)
            raise InputError(f"{odd!r} is given by some trials and not by others; give it always")
        return Tally(
            self.trials + other.trials,
            _merge(self.sums, other.sums, _add_sums),
            _merge(self.histograms, other.histograms, add_histograms),
            _merge(self.maxima, other.maxima, _greater),
            _merge(self.failures, other.failures, _add_failures),
        )

    @property
    def samples(self) -> int:
        """The trials that did not fail."""
        return self.trials - sum(failure.trials for failure in self.failures.values())

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name in self.sums if product_name(name, name) in self.sums]

    @property
    def names(self) -> set[str]:
        """Of everything that it counts."""
        return {
            *self.sums,
            *(f"histogram {x}" for x in self.histograms),
            *(f"maximum {x}" for x in self.maxima),
        }

    def only(self, names: set[str]) -> "Tally":
        """The part of it that has these `names`."""
        return replace(
            self,
            sums={name: x for name, x in self.sums.items() if name in names},
            histograms={
                x: bins for x, bins in self.histograms.items() if f"histogram {x}" in names
            },
            maxima={name: x for name, x in self.maxima.items() if f"maximum {name}" in names},
        )

    def total(self, column: str, at: int = 0) -> Any:
        """The column's sum over all trials: an int, or a float for a column of floats."""
        total = self._sum(column, at)
        return total if isinstance(total, int) else float(total)

    def is_whole(self, column: str) -> bool:
        """Whether the column has held only integers, or only true and false."""
        return isinstance(self._sum(column, 0), int)

    def mean(self, column: str, at: int = 0) -> Estimate:
        """The column's mean for one trial."""
        mean = float(Fraction(self._sum(column, at), self.samples))
        return self.estimate(mean, {(column, at): Fraction(1, self.samples)})

    def share(self, column: str) -> Estimate:
        """The share of trials in which a true-or-false column is true, with Wilson's interval."""
        if not self.is_whole(column) or self.total(column) != self.total(
            product_name(column, column)
        ):
            raise InputError(f"the column {column!r} is not true or false; use mean")
        share = proportion(self.total(column), self.samples)
        return replace(share, slopes={(column, 0): Fraction(1, self.samples)})

    def sd(self, column: str, at: int = 0) -> float | None:
        """The column's standard deviation from trial to trial."""
        return self._error({(column, at): Fraction(1)}, over=self.samples)

    def ratio(self, top: str | Mapping[str, int], bottom: str, at: int = 0) -> Estimate:
        """One total over another, such as net over hands. `top` may weigh several columns."""
        weights = {top: 1} if isinstance(top, str) else top
        above = sum(weight * self._sum(column, at) for column, weight in weights.items())
        below = self._sum(bottom, at)
        if below == 0:
            return Estimate(None, None, slopes={(x, at): Fraction(0) for x in (*weights, bottom)})
        slopes = {(column, at): Fraction(weight, below) for column, weight in weights.items()}
        slopes[bottom, at] = Fraction(weights.get(bottom, 0) * below - above, below**2)
        return self.estimate(float(Fraction(above, below)), slopes)

    def difference(self, a: str | Estimate, b: str | Estimate) -> Estimate:
        """`a` less `b`, with the error of a paired comparison, since they met the same trials.

        Each is a column, which stands for its mean, or an Estimate made from this tally.
        """
        a, b = (self.mean(x) if isinstance(x, str) else x for x in (a, b))
        if not (a.slopes and b.slopes):
            raise InputError("a difference needs estimates from the tally's own mean or ratio")
        slopes = {
            x: a.slopes.get(x, Fraction()) - b.slopes.get(x, 0) for x in {*a.slopes, *b.slopes}
        }
        if a.value is None or b.value is None:
            return Estimate(None, None, slopes=slopes)
        return replace(self.estimate(a.value - b.value, slopes), percent=a.percent)

    def estimate(self, value: float, slopes: Slopes) -> Estimate:
        """Any function of the totals. Its error follows from its slopes, by the delta method."""
        return Estimate(value, self._error(slopes), slopes=slopes)

    def error(self, slopes: Mapping[str, Fraction], at: int = 0) -> float | None:
        """The standard error of a function of the totals, given its slope against each column's."""
        return self._error({(column, at): slope for column, slope in slopes.items()})

    def _error(self, slopes: Slopes, over: int = 1) -> float | None:
        if self.samples < 2:
            return None
        # In exact numbers, because these terms nearly cancel in a long run.
        scale = math.lcm(*(slope.denominator for slope in slopes.values()))
        whole = {x: slope.numerator * (scale // slope.denominator) for x, slope in slopes.items()}
        scatter = sum(
            whole[x] * whole[y] * self._co_scatter(x, y) * (1 if x == y else 2)
            for x, y in itertools.combinations_with_replacement(whole, 2)
        )
        return _square_root(Fraction(max(scatter, 0), scale**2 * (self.samples - 1) * over))

    def _co_scatter(self, x: tuple[str, int], y: tuple[str, int]) -> Exact:
        """The covariance of two columns, times samples x (samples - 1)."""
        (x_name, x_at), (y_name, y_at) = x, y
        product = product_name(x_name, y_name)
        if product not in self.sums:
            raise InputError(
                f"the columns {x_name!r} and {y_name!r} are used together, so Batch.pairs must "
                "list them as a pair"
            )
        if x_at != y_at and min(len(self.sums[x_name]), len(self.sums[y_name])) > 1:
            raise InputError(f"different places within {x_name!r} and {y_name!r} are not paired")
        products = self._sum(product, max(x_at, y_at))
        return self.samples * products - self._sum(*x) * self._sum(*y)

    def _sum(self, column: str, at: int) -> Exact:
        if column not in self.sums:
            raise InputError(f"there is no column {column!r}; {suggestion(column, self.columns)}")
        totals = self.sums[column]
        return totals[at if len(totals) > 1 else 0]

    def to_data(self) -> dict[str, Any]:
        """Plain data, the same however the trials were grouped."""
        failures = {kind: list(failure) for kind, failure in sorted(self.failures.items())}
        return {
            "trials": self.trials,
            "sums": {
                name: [x if isinstance(x, int) else str(x) for x in totals]
                for name, totals in self.sums.items()
            },
            "histograms": {
                name: np.trim_zeros(bins, "b").tolist() for name, bins in self.histograms.items()
            },
            "maxima": {name: list(record) for name, record in self.maxima.items()},
            "bins": {name: len(bins) for name, bins in self.histograms.items()},
        } | ({"failures": failures} if failures else {})

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Tally":
        """The reverse of `to_data`."""
        sizes = data.get("bins", {})  # empty bins at the end are not written out
        return cls(
            data["trials"],
            {
                name: [x if isinstance(x, int) else Fraction(x) for x in totals]
                for name, totals in data["sums"].items()
            },
            {
                name: add_histograms(
                    np.array(bins, np.int64), np.zeros(sizes.get(name, 0), np.int64)
                )
                for name, bins in data["histograms"].items()
            },
            {name: Maximum(*record) for name, record in data["maxima"].items()},
            {kind: Failure(*failure) for kind, failure in data.get("failures", {}).items()},
        )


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


def _square_root(number: Fraction) -> float:
    """Scaled by a power of four, since the square of a float may be too large or small for one."""
    half = (number.numerator.bit_length() - number.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(number / Fraction(4) ** half), half)


def _add_sums(a: list[Exact], b: list[Exact]) -> list[Exact]:
    return [x + y for x, y in zip(a, b, strict=True)]


def _greater(a: Maximum, b: Maximum) -> Maximum:
    return max(a, b, key=lambda record: (record.value, -record.trial))


def _add_failures(a: Failure, b: Failure) -> Failure:
    return min(a, b, key=lambda failure: failure.first)._replace(trials=a.trials + b.trials)


def _merge(a: dict[str, T], b: dict[str, T], combine: Callable[[T, T], T]) -> dict[str, T]:
    return a | {name: combine(a[name], item) if name in a else item for name, item in b.items()}
