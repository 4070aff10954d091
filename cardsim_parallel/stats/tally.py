"""Totals over trials, which add exactly in any grouping, and the estimates they give."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.estimate import Estimate, proportion
from cardsim_parallel.stats.exact import Exact, square_root
from cardsim_parallel.stats.exact_array import ArrayAdder, ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.intervals import (
    FEW_EVENTS,
    SKEWED_EVENTS,
    Bounds,
    paired_share_bounds,
    share_bounds,
)
from cardsim_parallel.stats.needs import Need, Totals, read_totals
from cardsim_parallel.stats.points import (
    PointLabels,
    check_same_labels,
    figure_name,
    is_array,
    point_names,
)
from cardsim_parallel.stats.stored_totals import (
    by_figure_data,
    read_by_figure,
    read_sums,
    sums_data,
)
from cardsim_parallel.stats.trial_log import TrialLog

K = TypeVar("K")
T = TypeVar("T")

BY_FIGURE = "totals by figure"  # among the `names` of a tally
ByFigure: TypeAlias = dict[str, FigureTotals | ArrayTotals]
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
        failures: In a study, the trials that did not give every figure, by their kind of error.
        by_figure: In a study, each figure's own totals. None if some trials were stored without.
        returned: With those, how many trials gave figures, finite or not.
        for_formulas: In a study, the further totals that its derived figures need.
        labels: In a study, those of the points of each figure that has them.
        repeats: In a study, if its trials had no random numbers of their own: the generators that
            each seeded, and a digest of what each left.
        log: In a study, its trials' warnings and errors. None if some were stored without.
    """

    trials: int = 0
    sums: dict[str, Sequence[Exact]] = field(default_factory=dict)
    histograms: dict[str, Ints] = field(default_factory=dict)
    maxima: dict[str, Maximum] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    by_figure: ByFigure | None = None
    returned: int = 0
    for_formulas: dict[Need, Totals] = field(default_factory=dict)
    labels: dict[str, PointLabels] = field(default_factory=dict)
    repeats: tuple[str, str] | None = None
    log: TrialLog | None = None

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.trials or self.failures):
            return other
        check_same_labels(self.labels, other.labels)
        if self.samples and other.samples and self.sums.keys() != other.sums.keys():
            raise not_always_given(self.sums.keys() ^ other.sums.keys())
        adder = ArrayAdder()
        if not self.trials:
            by_figure = other.by_figure
        elif not other.trials:
            by_figure = self.by_figure
        else:
            by_figure = _add_by_figure(self.by_figure, other.by_figure, adder)
        for_formulas = _add_for_formulas(self, other)
        repeats = None
        if self.repeats == other.repeats:
            repeats = self.repeats
        log = None
        if not other.trials:
            log = self.log
        elif self.log and other.log:
            log = self.log + other.log
        return Tally(
            trials=self.trials + other.trials,
            sums=_merge(self.sums, other.sums, functools.partial(_add_sums, adder)),
            histograms=_merge(self.histograms, other.histograms, add_histograms),
            maxima=_merge(self.maxima, other.maxima, _greater),
            failures=_merge(self.failures, other.failures, _add_failures),
            by_figure=by_figure,
            returned=self.returned + other.returned,
            for_formulas=for_formulas,
            labels=self.labels | other.labels,
            repeats=repeats,
            log=log,
        )

    @property
    def samples(self) -> int:
        """The trials that did not fail."""
        return self.trials - sum(failure.trials for failure in self.failures.values())

    @property
    def size(self) -> int:
        """How many numbers its sums hold."""
        return sum(map(len, self.sums.values()))

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name in self.sums if product_name(name, name) in self.sums]

    @property
    def names(self) -> set[str]:
        """The names of everything that it counts."""
        names = set(self.sums)
        names.update(f"histogram {name}" for name in self.histograms)
        names.update(f"maximum {name}" for name in self.maxima)
        if self.by_figure is not None:
            names.add(BY_FIGURE)
        return names

    def only(self, names: set[str]) -> "Tally":
        """Give the part of it that has these `names`."""
        sums = {name: totals for name, totals in self.sums.items() if name in names}
        histograms = {
            name: bins for name, bins in self.histograms.items() if f"histogram {name}" in names
        }
        maxima = {name: x for name, x in self.maxima.items() if f"maximum {name}" in names}
        by_figure = None
        if BY_FIGURE in names:
            by_figure = self.by_figure
        return replace(self, sums=sums, histograms=histograms, maxima=maxima, by_figure=by_figure)

    def figure_totals(self) -> ByFigure:
        """Give each figure's own totals; or, for trials without them, what the sums tell."""
        if self.by_figure is not None:
            return self.by_figure
        return {
            name: FigureTotals(self.samples, self._sum(name, 0), self._squares(name, 0))
            for name in self.columns
        }

    def number_totals(self) -> dict[str, FigureTotals]:
        """Give the totals of each figure that is not an array."""
        figures = self.figure_totals()
        return {name: x for name, x in figures.items() if isinstance(x, FigureTotals)}

    def point_totals(self, most: int | None = None) -> dict[str, FigureTotals]:
        """Give the totals of each figure, taking an array point by point, up to `most` points."""
        found = {}
        for name, totals in self.figure_totals().items():
            if isinstance(totals, FigureTotals):
                found[name] = totals
            else:
                for place, point in enumerate(point_names(name, len(totals))[:most]):
                    found[point] = totals.point(place)
        return found

    @property
    def first_timed_out(self) -> int | None:
        """The first trial that failed with a TimeoutError, if any did."""
        failure = self.failures.get("TimeoutError")
        if failure is None:
            return None
        return failure.first

    def failures_in_order(self) -> list[tuple[str, Failure]]:
        """List each kind of failure, in the order in which they first came."""
        return sorted(self.failures.items(), key=lambda item: item[1].first)

    def total(self, column: str, at: int = 0) -> Any:
        """Give the column's sum over all trials: an int, or a float for a column of floats."""
        total = self._sum(column, at)
        if isinstance(total, int):
            return total
        return float(total)

    def is_whole(self, column: str) -> bool:
        """Tell whether the column has held only integers, or only true and false."""
        return isinstance(self._sum(column, 0), int)

    def is_true_or_false(self, figure: str, at: int = 0) -> bool:
        """Tell whether a figure of a study has only been true or false, and not a number."""
        if figure in self.sums and not self.is_whole(figure):
            return False
        totals = self.figure_totals()[figure]
        if isinstance(totals, ArrayTotals):
            return totals.point(at).is_share
        return totals.is_share

    def mean(self, column: str, at: int = 0) -> Estimate:
        """Estimate the column's mean for one trial."""
        mean = float(Fraction(self._sum(column, at), self.samples))
        estimate = self.estimate(mean, {(column, at): Fraction(1, self.samples)})
        if self._is_zero_or_one(column, at):
            count = int(self._sum(column, at))
            if min(count, self.samples - count) < 2 * FEW_EVENTS:
                return replace(estimate, bounds=share_bounds(count, self.samples))
        return estimate

    def share(self, column: str) -> Estimate:
        """Estimate the share of trials in which a true-or-false column is true."""
        if not self._is_zero_or_one(column, 0):
            raise InputError(f"the column {column!r} is not true or false; use mean")
        share = proportion(self.total(column), self.samples)
        return replace(share, slopes={(column, 0): Fraction(1, self.samples)})

    def sd(self, column: str, at: int = 0) -> float | None:
        """Give the column's standard deviation from trial to trial."""
        return self._error({(column, at): Fraction(1)}, over=self.samples)

    def ratio(self, top: str | Mapping[str, int], bottom: str, at: int = 0) -> Estimate:
        """Estimate one total over another, such as net over hands.

        Args:
            top: The column above the line; or several, each with the weight to multiply it by.
            bottom: The column below the line.
            at: Which of its columns to take, from a column of two dimensions.
        """
        weights: Mapping[str, int]
        if isinstance(top, str):
            weights = {top: 1}
        else:
            weights = top
        above = sum(weight * self._sum(column, at) for column, weight in weights.items())
        below = self._sum(bottom, at)
        if below == 0:
            return Estimate(None, None, slopes={(x, at): Fraction(0) for x in (*weights, bottom)})
        slopes = {(column, at): Fraction(weight, below) for column, weight in weights.items()}
        slopes[bottom, at] = Fraction(weights.get(bottom, 0) * below - above, below**2)
        return self.estimate(float(Fraction(above, below)), slopes)

    def rate(self, top: str | Mapping[str, int], bottom: str, at: int = 0) -> Estimate:
        """Estimate the `ratio` of two counts, with an interval that suits rare events."""
        rate = self.ratio(top, bottom, at)
        if rate.value == 0:  # a trial's events may come together, so only trials can be counted
            return replace(rate, bounds=share_bounds(0, self.samples))
        return rate.never_negative(self.samples)

    def difference(self, a: str | Estimate, b: str | Estimate) -> Estimate:
        """Estimate `a` less `b`, with the error of a paired comparison on the same trials.

        Each is a column, which stands for its mean, or an Estimate made from this tally.
        """
        if isinstance(a, str):
            a = self.mean(a)
        if isinstance(b, str):
            b = self.mean(b)
        if not (a.slopes and b.slopes):
            raise InputError("a difference needs estimates from the tally's own mean or ratio")
        slopes = {}
        for column in {*a.slopes, *b.slopes}:
            slopes[column] = a.slopes.get(column, Fraction()) - b.slopes.get(column, 0)
        if a.value is None or b.value is None:
            return Estimate(None, None, slopes=slopes)
        difference = replace(self.estimate(a.value - b.value, slopes), percent=a.percent)
        bounds = self._bounds_if_shares_seldom_differ(a, b)
        if bounds:
            return replace(difference, bounds=bounds)
        return difference.with_unseen(math.hypot(a.unseen, b.unseen))

    def estimate(self, value: float, slopes: Slopes) -> Estimate:
        """Give any function of the totals its error, from its slopes, by the delta method."""
        return Estimate(value, self._error(slopes), slopes=slopes)

    def _is_zero_or_one(self, column: str, at: int) -> bool:
        total = self._sum(column, at)
        return isinstance(total, int) and total == self._squares(column, at)

    def _squares(self, column: str, at: int) -> Exact:
        return self._sum(product_name(column, column), at)

    def _bounds_if_shares_seldom_differ(self, a: Estimate, b: Estimate) -> Bounds | None:
        """Give the interval of `a` less `b`, if they are two shares that differ in few trials."""
        sides = [*a.slopes.items(), *b.slopes.items()]
        if len(sides) != 2:
            return None
        a_column, b_column = [column for column, _ in sides]
        if a_column == b_column:
            return None
        for column, slope in sides:
            if slope != Fraction(1, self.samples) or not self._is_zero_or_one(*column):
                return None
        a_name, a_at = a_column
        b_name, b_at = b_column
        in_a = int(self._sum(a_name, a_at))
        in_b = int(self._sum(b_name, b_at))
        in_both = int(self._sum(product_name(a_name, b_name), max(a_at, b_at)))
        differing = in_a + in_b - 2 * in_both
        if differing >= SKEWED_EVENTS:
            return None
        return paired_share_bounds(in_a - in_b, differing, self.samples)

    def _error(self, slopes: Slopes, over: int = 1) -> float | None:
        """Give the standard error of a function with these slopes. `over` divides its variance."""
        if self.samples < 2:
            return None
        # In exact numbers, because these terms nearly cancel in a long run.
        scale = math.lcm(*(slope.denominator for slope in slopes.values()))
        whole = {x: slope.numerator * (scale // slope.denominator) for x, slope in slopes.items()}
        scatter: Exact = 0
        for x, y in itertools.combinations_with_replacement(whole, 2):
            part = whole[x] * whole[y] * self._co_scatter(x, y)
            if x != y:  # it stands for (y, x) too
                part *= 2
            scatter += part
        return square_root(max(scatter, 0), over=scale**2 * (self.samples - 1) * over)

    def _co_scatter(self, x: tuple[str, int], y: tuple[str, int]) -> Exact:
        """Give the covariance of two columns, times samples x (samples - 1)."""
        x_name, x_at = x
        y_name, y_at = y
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
        if len(totals) > 1:
            return totals[at]
        return totals[0]  # a single column goes with every place of a wider one

    def to_data(self) -> dict[str, Any]:
        """Plain data, the same however the trials were grouped."""
        data: dict[str, Any] = {
            "trials": self.trials,
            "sums": sums_data(self.sums),
            "histograms": {
                name: np.trim_zeros(bins, "b").tolist() for name, bins in self.histograms.items()
            },
            "maxima": {name: list(record) for name, record in self.maxima.items()},
            "bins": {name: len(bins) for name, bins in self.histograms.items()},
        }
        if self.failures:
            data["failures"] = {kind: list(x) for kind, x in sorted(self.failures.items())}
        if self.by_figure is not None:
            data["by_figure"] = by_figure_data(self.by_figure)
            data["returned"] = self.returned
        if self.for_formulas:
            needs = sorted(self.for_formulas)
            data["for_formulas"] = [[*need, self.for_formulas[need].to_data()] for need in needs]
        if self.labels:
            data["labels"] = {name: list(labels) for name, labels in self.labels.items()}
        if self.repeats:
            data["repeats"] = list(self.repeats)
        if self.log:
            data["log"] = self.log.to_data()
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Tally":
        """Read what `to_data` wrote."""
        tally = cls(data["trials"], returned=data.get("returned", 0))
        tally.sums.update(read_sums(data["sums"]))
        for name, bins in data["histograms"].items():
            # The empty bins at a histogram's end are not written.
            length = data.get("bins", {}).get(name, 0)
            empty = np.zeros(length, np.int64)
            tally.histograms[name] = add_histograms(np.array(bins, np.int64), empty)
        for name, record in data["maxima"].items():
            tally.maxima[name] = Maximum(*record)
        for kind, failure in data.get("failures", {}).items():
            tally.failures[kind] = Failure(*failure)
        for entry in data.get("for_formulas", ()):
            need, totals = read_totals(entry)
            tally.for_formulas[need] = totals
        for name, labels in data.get("labels", {}).items():
            tally.labels[name] = tuple(labels)
        if "repeats" in data:
            tally = replace(tally, repeats=tuple(data["repeats"]))
        if "log" in data:
            tally = replace(tally, log=TrialLog.from_data(data["log"]))
        if "by_figure" not in data:
            return tally
        return replace(tally, by_figure=read_by_figure(data["by_figure"]))


def product_name(x: str, y: str) -> str:
    """Name the sum of two columns' products. Their order does not matter."""
    return f"({min(x, y)})*({max(x, y)})"


def add_histograms(a: Ints, b: Ints) -> Ints:
    """Add two histograms bin by bin. They may differ in length."""
    shorter, longer = sorted((a, b), key=len)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


def nonzero_bins(histogram: Ints) -> dict[str, int]:
    """Give a histogram as summary.json holds it."""
    return {str(i): count for i, count in enumerate(histogram.tolist()) if count}


def not_always_given(names: Iterable[str]) -> InputError:
    """Make the error for totals that only some trials have. It tells of the shortest name."""
    odd = min(names, key=len)
    if is_array(odd):
        return InputError(
            f"the figure {figure_name(odd)!r} changes its length; give it the same length always"
        )
    return InputError(f"{odd!r} is given by some trials and not by others; give it always")


def _add_sums(adder: ArrayAdder, a: Sequence[Exact], b: Sequence[Exact]) -> Sequence[Exact]:
    if isinstance(a, ExactArray) and isinstance(b, ExactArray):
        return adder.add(a, b)
    return [x + y for x, y in zip(a, b, strict=True)]


def _add_by_figure(a: ByFigure | None, b: ByFigure | None, adder: ArrayAdder) -> ByFigure | None:
    if a is None or b is None:
        return None
    if not a or not b:
        return a or b
    if a.keys() != b.keys():
        raise not_always_given(a.keys() ^ b.keys())
    added: ByFigure = {}
    for name, own in a.items():
        other = b[name]
        if isinstance(own, FigureTotals):
            assert isinstance(other, FigureTotals)
            added[name] = own + other
        else:
            assert isinstance(other, ArrayTotals)
            if len(own) != len(other):
                raise not_always_given([name])
            added[name] = own.plus(other, adder)
    return added


def _add_for_formulas(a: Tally, b: Tally) -> dict[Need, Totals]:
    """Add two tallies' totals for formulas, and drop any that would miss some trials."""
    added = _merge(a.for_formulas, b.for_formulas, operator.add)
    both_gave_figures = all(tally.samples or tally.returned for tally in (a, b))
    if not both_gave_figures:
        return added
    shared = a.for_formulas.keys() & b.for_formulas.keys()
    return {need: totals for need, totals in added.items() if need in shared}


def _greater(a: Maximum, b: Maximum) -> Maximum:
    """Give the one with the greater value; or in a tie, with the earlier trial."""
    return max(a, b, key=lambda record: (record.value, -record.trial))


def _add_failures(a: Failure, b: Failure) -> Failure:
    earlier = min(a, b, key=lambda failure: failure.first)
    return earlier._replace(trials=a.trials + b.trials)


def _merge(a: dict[K, T], b: dict[K, T], combine: Callable[[T, T], T]) -> dict[K, T]:
    """Give the items of both dicts. Where both have a key, `combine` makes its value."""
    merged = dict(a)
    for key, item in b.items():
        if key in a:
            merged[key] = combine(a[key], item)
        else:
            merged[key] = item
    return merged
