"""A figure with its standard error."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Self

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A simulated figure with its standard error. Multiply or divide it to change its units.

    Attributes:
        value: The figure, or None where the trials so far leave it undefined.
        se: Its standard error, or None likewise.
        name: What tables and plots call it.
        exact: The true value, where that is known.
        percent: Show it as a percentage. The numbers here stay fractions.
        bounds: A 95% interval, where a better one than `value` ± 1.96 `se` is known.

    >>> print(Estimate(-1.06, 0.03) / 100)
    -0.01060 ± 0.00030
    """

    value: float | None
    se: float | None
    name: str = ""
    exact: float | None = None
    percent: bool = False
    bounds: tuple[float, float] | None = None
    # How it changes with each total of its tally, by column and place. Differences need these.
    slopes: Mapping[tuple[str, int], Fraction] = field(
        default_factory=dict, kw_only=True, repr=False, compare=False
    )

    def named(self, name: str, *, exact: float | None = None, percent: bool = False) -> Self:
        """The same figure, with a name and, if you like, its exact value."""
        return replace(self, name=name, exact=exact, percent=percent)

    def __mul__(self, factor: float) -> Self:
        return self._scaled(lambda x: x * factor, _ratio(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        if divisor == 1 and isinstance(self.value, float):
            return self
        return self._scaled(lambda x: x / divisor, 1 / _ratio(divisor))

    def __neg__(self) -> Self:
        return self * -1

    def _scaled(self, scale: Callable[[float], float], factor: Fraction) -> Self:
        value, se, exact = (x if x is None else scale(x) for x in (self.value, self.se, self.exact))
        ends = sorted(map(scale, self.bounds or ()))
        return replace(
            self,
            value=value,
            se=None if se is None else abs(se),
            exact=exact,
            bounds=(ends[0], ends[1]) if ends else None,
            slopes={total: slope * factor for total, slope in self.slopes.items()},
        )

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval."""
        if self.bounds or self.value is None or self.se is None:
            return self.bounds
        return self.value - Z95 * self.se, self.value + Z95 * self.se

    @property
    def span(self) -> tuple[float | None, float | None, float | None]:
        """The value between the ends of its interval."""
        low, high = self.interval or (None, None)
        return low, self.value, high

    def figures(self, key: str, se_key: str = "") -> dict[str, "ValueOf | float | None"]:
        """For `Summary.figures`: the value under `key`, and the error beside it as `key`_se."""
        return {key: ValueOf(self), se_key or f"{key}_se": self.se}

    def show(self, value: float | None) -> str:
        """A number in this figure's units, to the decimals that its error warrants."""
        if value is None:
            return "-"
        scale, unit = (100, "%") if self.percent else (1, "")
        shown = scale * value
        if not self.se or self.se < 1e-14 * abs(self.value or 0):  # that much is only rounding
            shown = 0 if value == self.se else shown
            return (
                f"{float(shown):z.3g}{unit}"
                if 0 < abs(shown) < 0.1
                else f"{float(shown):z,.2f}{unit}"
            )
        digits = 1 - math.floor(math.log10(scale * self.se))
        if abs(digits) > 12:  # the decimals alone would fill a line
            significant = digits + math.floor(math.log10(abs(shown) or scale * self.se))
            return f"{shown:z.{min(max(significant, 0), 15)}e}{unit}"
        return f"{shown:z,.{max(0, digits)}f}{unit}"

    def __str__(self) -> str:
        return self.show(self.value) + ("" if self.se is None else f" ± {self.show(self.se)}")


@dataclass(frozen=True)
class ValueOf:
    """An estimate among a summary's figures. JSON gets its value; a sweep can compare it."""

    estimate: Estimate


def _ratio(number: float) -> Fraction:
    return Fraction(number if isinstance(number, int | Fraction) else float(number))


@functools.cache
def student_95(freedom: int) -> float:
    """How many standard errors a 95% interval reaches each way, by Student's t."""

    def held(angle: float) -> float:
        """The chance within sqrt(freedom) * tan(angle): Abramowitz and Stegun, 26.7.3 and 4."""
        odd, cosine = freedom % 2, math.cos(angle)
        series, term = 0.0, cosine**odd
        for power in range(odd, freedom - 1, 2):
            series, term = series + term, term * cosine**2 * (power + 1) / (power + 2)
        series *= math.sin(angle)
        return (angle + series) * 2 / math.pi if odd else series

    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if held(middle) < 0.95 else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def proportion(count: int, trials: int) -> Estimate:
    """The share of independent trials with some property, with Wilson's interval."""
    share = count / trials
    variance, widening = share * (1 - share) / trials, Z95**2 / trials
    centre = (share + widening / 2) / (1 + widening)
    half = Z95 * math.sqrt(variance + widening / (4 * trials)) / (1 + widening)
    bounds = (centre - half if count else 0.0, centre + half if count < trials else 1.0)
    return Estimate(share, math.sqrt(variance), percent=True, bounds=bounds)
