"""A figure with its standard error."""

import math
from dataclasses import dataclass, replace
from typing import Self

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A simulated figure with its standard error. Dividing it by a number changes its units.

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

    def named(self, name: str, *, exact: float | None = None, percent: bool = False) -> Self:
        """The same figure, with a name and, if you like, its exact value."""
        return replace(self, name=name, exact=exact, percent=percent)

    def __truediv__(self, divisor: float) -> Self:
        """The same figure in larger units."""
        value, se = (None if x is None else x / divisor for x in (self.value, self.se))
        return replace(self, value=value, se=None if se is None else abs(se))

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

    def figures(self, key: str, se_key: str = "") -> dict[str, float | None]:
        """As summary.json holds it."""
        return {key: self.value, se_key or f"{key}_se": self.se}

    def show(self, value: float | None) -> str:
        """A number in this figure's units, to the decimals that its error warrants."""
        if value is None:
            return "-"
        scale, unit = (100, "%") if self.percent else (1, "")
        digits = 1 - math.floor(math.log10(scale * self.se)) if self.se else 2
        return f"{scale * value:z,.{max(0, digits)}f}{unit}"

    def __str__(self) -> str:
        return self.show(self.value) + ("" if self.se is None else f" ± {self.show(self.se)}")


def proportion(count: int, trials: int) -> Estimate:
    """The share of independent trials with some property, with Wilson's interval."""
    share = count / trials
    variance, widening = share * (1 - share) / trials, Z95**2 / trials
    centre = (share + widening / 2) / (1 + widening)
    half = Z95 * math.sqrt(variance + widening / (4 * trials)) / (1 + widening)
    bounds = (centre - half if count else 0.0, centre + half if count < trials else 1.0)
    return Estimate(share, math.sqrt(variance), percent=True, bounds=bounds)
