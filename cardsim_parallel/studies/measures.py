"""How well a method estimates a known truth: the measures of Morris, White and Crowther (2019)."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.derived import Formula
from cardsim_parallel.stats.formulas import Tree, apply, covariance, mean, with_prefix
from cardsim_parallel.stats.intervals import Z95
from cardsim_parallel.stats.points import SEPARATOR, array_name

FIGURES = ESTIMATE, SE, LOW, HIGH = "estimate", "se", "low", "high"
PRECISION_GAIN = "precision_gain"
VARIANCE = covariance(ESTIMATE, ESTIMATE)


@dataclass(frozen=True)
class Measures:
    truth: Fraction

    @property
    def covers(self) -> str:
        """The name of the column that says whether a trial's interval holds the truth."""
        return f"{SEPARATOR}covers {self.truth}"

    @property
    def rejects(self) -> str:
        return f"{SEPARATOR}rejects 0"

    def formulas(self, figures: Collection[str]) -> dict[str, Formula]:
        """Give the measures that a trial's figures allow."""
        _check_figures(figures)
        bias = apply("-", mean(ESTIMATE), self.truth)
        # The mean of (estimate - truth) ** 2, multiplied out.
        cross = apply("*", self.truth, apply("+", mean(ESTIMATE), bias))
        empirical_se = apply("sqrt", VARIANCE)
        found = {
            "bias": Formula(bias, target=0),
            "empirical_se": Formula(empirical_se),
            "mse": Formula(apply("abs", apply("-", mean(ESTIMATE, ESTIMATE), cross))),
        }
        if SE in figures:
            model_se = apply("sqrt", mean(SE, SE))
            found["model_se"] = Formula(model_se)
            found["model_se_error"] = _relative(model_se, empirical_se)
        if SE in figures or LOW in figures:
            for name, column, target in (
                ("coverage", self.covers, 0.95),
                ("power", self.rejects, None),
            ):
                found[name] = Formula(mean(column), True, target, frozenset([column]))
        return found

    def column(self, name: str, figures: Mapping[str, Floats]) -> Floats:
        """Work out `covers` or `rejects` for each trial. It is NaN for one with no interval."""
        with np.errstate(all="ignore"):
            if LOW in figures:
                low, high = figures[LOW], figures[HIGH]
            else:
                low, high = (figures[ESTIMATE] + sign * Z95 * figures[SE] for sign in (-1, 1))
            is_given = np.isfinite(low) & np.isfinite(high)
            if (low > high)[is_given].any():
                raise InputError("a trial's se is negative, or its low is above its high")
            value = float(self.truth) if name == self.covers else 0.0
            inside = (low <= value) & (value <= high)
        return np.where(is_given, inside if name == self.covers else ~inside, np.nan)


def precision_gain(first: str, other: str) -> Formula:
    """Make the gain of one side of a pair on the first. Their figures have these prefixes."""
    return _relative(with_prefix(first, VARIANCE), with_prefix(other, VARIANCE))


def _relative(above: Tree, below: Tree) -> Formula:
    return Formula(apply("-", apply("/", above, below), Fraction(1)), percent=True, target=0)


def _check_figures(figures: Collection[str]) -> None:
    for name in FIGURES:
        if array_name(name) in figures:
            raise InputError(f"with truth, {name!r} must be one number, not an array")
    if ESTIMATE not in figures:
        raise InputError("with truth, the function must return a dict that has 'estimate'")
    if (LOW in figures) != (HIGH in figures):
        raise InputError("with truth, return both 'low' and 'high', or neither")
