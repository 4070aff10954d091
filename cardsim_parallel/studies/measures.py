"""How well a method estimates a known truth: the measures of Morris, White and Crowther (2019)."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.derived import Formula
from cardsim_parallel.stats.formulas import Tree, apply, covariance, mean_of, with_prefix
from cardsim_parallel.stats.intervals import Z95
from cardsim_parallel.stats.points import SEPARATOR, array_name

ESTIMATE = "estimate"
SE = "se"
LOW = "low"
HIGH = "high"
FIGURES = (ESTIMATE, SE, LOW, HIGH)  # those of a trial that the measures use
PRECISION_GAIN = "precision_gain"
VARIANCE = covariance(ESTIMATE, ESTIMATE)


@dataclass(frozen=True)
class Measures:
    truth: Fraction
    has_open_intervals: bool  # whether `low` and `high` may be infinite

    @property
    def covers(self) -> str:
        """The name of the column that says whether a trial's interval holds the truth."""
        return f"{SEPARATOR}covers {self.truth}"

    @property
    def rejects(self) -> str:
        """The name of the column that says whether a trial's interval leaves out 0."""
        return f"{SEPARATOR}rejects 0"

    def formulas(self, figures: Collection[str]) -> dict[str, Formula]:
        """Give the measures that a trial's figures allow."""
        _check_figures(figures)
        bias = apply("-", mean_of(ESTIMATE), self.truth)
        # The mean of (estimate - truth) ** 2, multiplied out.
        cross = apply("*", self.truth, apply("+", mean_of(ESTIMATE), bias))
        empirical_se = apply("sqrt", VARIANCE)
        found = {
            "bias": Formula(bias, target=0),
            "empirical_se": Formula(empirical_se),
            "mse": Formula(apply("abs", apply("-", mean_of(ESTIMATE, ESTIMATE), cross))),
        }
        if SE in figures:
            model_se = apply("sqrt", mean_of(SE, SE))
            found["model_se"] = Formula(model_se)
            found["model_se_error"] = _relative(model_se, empirical_se)
        if SE in figures or LOW in figures:
            found["coverage"] = _share(self.covers, target=0.95)
            found["power"] = _share(self.rejects, target=None)
        return found

    def column(self, name: str, figures: Mapping[str, Floats]) -> Floats:
        """Work out `covers` or `rejects` for each trial. It is NaN for one with no interval."""
        with np.errstate(all="ignore"):
            low, high = _interval(figures)
            is_given = np.isfinite(low) & np.isfinite(high)
            if self.has_open_intervals and LOW in figures:
                is_given = (low < np.inf) & (high > -np.inf)
            if (is_given & (low > high)).any():
                raise InputError("a trial's se is negative, or its low is above its high")
            if name == self.covers:
                truth = float(self.truth)
                is_true = (low <= truth) & (truth <= high)
            else:
                holds_zero = (low <= 0.0) & (high >= 0.0)
                is_true = ~holds_zero
        return np.where(is_given, is_true, np.nan)


def without_open_ends(columns: Mapping[str, Array]) -> dict[str, Array] | None:
    """Give the columns with 0 for each infinite end of a one-sided interval; None if none is."""
    if not {ESTIMATE, LOW, HIGH} <= columns.keys():
        return None
    open_below = columns[LOW] == -np.inf
    open_above = columns[HIGH] == np.inf
    if not (open_below.any() or open_above.any()):
        return None
    low = np.where(open_below, 0.0, columns[LOW])
    high = np.where(open_above, 0.0, columns[HIGH])
    return {**columns, LOW: low, HIGH: high}


def precision_gain(first: str, other: str) -> Formula:
    """Make the gain of one side of a pair on the first. Their figures have these prefixes."""
    return _relative(with_prefix(first, VARIANCE), with_prefix(other, VARIANCE))


def _interval(figures: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """Give the ends of each trial's own interval, or else of the 95% one that its `se` implies."""
    if LOW in figures:
        return figures[LOW], figures[HIGH]
    margin = Z95 * figures[SE]
    return figures[ESTIMATE] - margin, figures[ESTIMATE] + margin


def _share(column: str, target: float | None) -> Formula:
    """Make the share of the trials in which a column is true."""
    return Formula(mean_of(column), percent=True, target=target, shares=frozenset([column]))


def _relative(above: Tree, below: Tree) -> Formula:
    """Make `above / below - 1`."""
    return Formula(apply("-", apply("/", above, below), Fraction(1)), percent=True, target=0)


def _check_figures(figures: Collection[str]) -> None:
    for name in FIGURES:
        if array_name(name) in figures:
            raise InputError(f"with truth, {name!r} must be one number, not an array")
    if ESTIMATE not in figures:
        raise InputError("with truth, the function must return a dict that has 'estimate'")
    if (LOW in figures) != (HIGH in figures):
        raise InputError("with truth, return both 'low' and 'high', or neither")
