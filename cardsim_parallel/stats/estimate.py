"""A figure with its standard error."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

from cardsim_parallel.stats.intervals import (
    SKEWED_EVENTS,
    Z95,
    rare_event_bounds,
    reach,
    share_bounds,
)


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

    Examples:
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
    # The part of its error that the trials do not show, and that pairing therefore cannot cancel.
    unseen: float = field(default=0.0, kw_only=True, repr=False, compare=False)

    def named(self, name: str, *, exact: float | None = None, percent: bool = False) -> Self:
        """Give the same figure, with a name and, if you like, its exact value."""
        return replace(self, name=name, exact=exact, percent=percent)

    def with_unseen(self, error: float) -> Self:
        """Add a further error, for what its trials have happened to miss."""
        if not error or self.value is None:
            return self
        se = math.hypot(self.se or 0, error)
        unseen = math.hypot(self.unseen, error)
        return replace(self, se=se, unseen=unseen, bounds=None)

    def with_error_at_least(self, error: float) -> Self:
        """Raise its standard error to a floor that is known to hold."""
        missing_variance = max(error**2 - (self.se or 0) ** 2, 0)
        return self.with_unseen(math.sqrt(missing_variance))

    def never_negative(self, trials: int) -> Self:
        """Keep the interval above 0, for a mean of so many trials that are never below it."""
        if not self.value or not self.se or not self.interval:
            return self
        events = (self.value / self.se) ** 2  # how many of one size would give this error
        if events < min(SKEWED_EVENTS, trials / 3):
            bounds = rare_event_bounds(self.value, self.se * reach(trials) / Z95)
            return replace(self, bounds=bounds)
        low, high = self.interval
        if low < 0:
            return replace(self, bounds=(0.0, high))
        return self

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
        """Put each of its floats through `scale`, and multiply its slopes by the same `factor`."""
        value = None
        if self.value is not None:
            value = scale(self.value)
        se = None
        if self.se is not None:
            se = abs(scale(self.se))
        exact = None
        if self.exact is not None:
            exact = scale(self.exact)
        bounds = None
        if self.bounds:
            ends = sorted(scale(end) for end in self.bounds)  # a negative factor swaps them
            bounds = (ends[0], ends[1])
        return replace(
            self,
            value=value,
            se=se,
            exact=exact,
            bounds=bounds,
            unseen=abs(scale(self.unseen)),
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

    def figures(self, key: str, se_key: str = "") -> dict[str, Any]:
        """Give it for `Summary.figures`, so that summary.json has `key` beside `key`_se.

        An interval that is not 1.96 errors each way follows as `key`_interval.
        """
        return {key: Inline(self, se_key or f"{key}_se")}

    def show(self, value: float | None) -> str:
        """Write a number in this figure's units, to the decimals that its error warrants."""
        if value is None:
            return "-"
        if math.isinf(value):
            return "no limit"
        scale = 1
        unit = ""
        if self.percent:
            scale = 100
            unit = "%"
        shown = scale * value
        error = self._error_for_decimals()
        if not error:
            if 0 < abs(shown) < 0.1:
                return f"{float(shown):z.3g}{unit}"
            return f"{float(shown):z,.2f}{unit}"
        digits = 1 - math.floor(math.log10(scale * error))
        if abs(digits) > 12:  # the decimals alone would fill a line
            exponent = math.floor(math.log10(abs(shown) or scale * error))
            decimals = min(max(digits + exponent, 0), 15)
            return f"{shown:z.{decimals}e}{unit}"
        return f"{shown:z,.{max(0, digits)}f}{unit}"

    def _error_for_decimals(self) -> float | None:
        """Give its standard error; or if nothing has varied, the width of any bounds."""
        if self._has_varied():
            return self.se
        if self.bounds and self.bounds[0] < self.bounds[1]:
            return self.bounds[1] - self.bounds[0]
        return None

    def show_error(self) -> str:
        """Write its standard error. One of 0 means only that nothing has varied, and is hidden."""
        if not self._has_varied():
            return "-"
        return self.show(self.se)

    def __str__(self) -> str:
        if self._has_varied():
            return f"{self.show(self.value)} ± {self.show(self.se)}"
        low, high = self.bounds or (0, 0)
        if low == high:
            return self.show(self.value)
        if low == self.value == 0:
            if self.percent:
                return f"< {_two_digits(100 * high)}%"
            return f"< {_two_digits(high)}"
        if high == self.value:
            return f"> {self.show(low)}"
        return f"{self.show(low)} to {self.show(high)}"

    def _has_varied(self) -> bool:
        return (self.se or 0) > 1e-14 * abs(self.value or 0)  # that much is only rounding


@dataclass(frozen=True)
class Inline:
    """An estimate that is written out beside its neighbours, and not as a table of its own."""

    estimate: Estimate
    se_key: str

    def written(self, key: str) -> dict[str, Any]:
        """Give its entries in summary.json: its value under `key`, its error, and any bounds."""
        numbers: dict[str, Any] = {key: self.estimate.value, self.se_key: self.estimate.se}
        if self.estimate.bounds:
            numbers[f"{key}_interval"] = self.estimate.bounds
        return numbers


def _ratio(number: float) -> Fraction:
    """Give a number of any type, such as one of NumPy's, as a Fraction."""
    if isinstance(number, int | Fraction):
        return Fraction(number)
    return Fraction(float(number))


def proportion(count: int, trials: int) -> Estimate:
    """Estimate the share of independent trials with some property."""
    share = count / trials
    se = math.sqrt(share * (1 - share) / trials)
    return Estimate(share, se, percent=True, bounds=share_bounds(count, trials))


def _two_digits(number: float) -> str:
    """Write a number to two significant digits, as in 0.37 or 3.7e-3."""
    if abs(number) >= 0.01:
        rounded = float(f"{number:.2g}")
        return f"{rounded:,g}"
    digits, exponent = f"{number:.1e}".split("e")
    return f"{digits}e{int(exponent)}"
