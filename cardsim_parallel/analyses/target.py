"""What `solve` looks for: an unknown between two bounds, and a target for a figure."""

import math
import numbers
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from cardsim_parallel.errors import InputError, excerpt

LARGEST_WHOLE = 2**53
LONGEST_TARGET = 300  # characters
_TARGET = re.compile(r"(`[^`]+`|[^`<>=≥≤]+?) *(>=|<=|≥|≤) *([-+\w.]+) *(%?)")


class Unknown(NamedTuple):
    name: str
    low: float
    high: float
    is_whole: bool

    @classmethod
    def read(cls, find: Any) -> Self:
        """Read the argument `find`."""
        if not isinstance(find, Mapping) or len(find) != 1:
            raise InputError("find must give one name and its bounds, as in {'n': (10, 400)}")
        ((name, bounds),) = find.items()
        if not isinstance(name, str):
            raise InputError(f"find names an argument of the function, so {name!r} must be text")
        low, high = read_bounds(bounds, f"find[{name!r}]")
        is_whole = all(isinstance(bound, numbers.Integral) for bound in bounds)
        if is_whole and max(abs(low), abs(high)) >= LARGEST_WHOLE:
            raise InputError(f"find[{name!r}] has whole bounds, so they must be within ± 2**53")
        return cls(name, low, high, is_whole)

    def as_argument(self, x: float) -> int | float:
        if self.is_whole:
            return round(x)
        return float(x)


class Target(NamedTuple):
    figure: str
    comparison: str  # ">=" or "<="
    level: float

    @classmethod
    def read(cls, text: Any) -> Self:
        """Read the argument `target`. It is only matched against a pattern, and never run."""
        match = None
        if isinstance(text, str) and len(text) <= LONGEST_TARGET:
            match = _TARGET.fullmatch(text.strip())
        if match is None or not _is_finite_number(match[3]):
            raise InputError(
                f"target is {excerpt(str(text))}; it must compare one figure with a number, by >= "
                'or <=, as in "reject >= 0.8". For a formula of figures, use derive'
            )
        figure, sign, number, percent = match.groups()
        level = float(number)
        if percent:
            level /= 100
        comparison = ">=" if sign in (">=", "≥") else "<="
        return cls(figure.strip("`"), comparison, level)

    @property
    def sign(self) -> int:
        """1 if larger values of the figure meet it, and otherwise -1."""
        return 1 if self.comparison == ">=" else -1

    def __str__(self) -> str:
        return f"{self.figure} {self.comparison} {self.level:.12g}"


def read_bounds(bounds: Any, name: str) -> tuple[float, float]:
    """Check a pair of bounds, which errors call `name`."""
    is_pair = isinstance(bounds, tuple | list) and len(bounds) == 2
    if not is_pair or not all(map(_is_bound, bounds)):
        raise InputError(f"{name} must be two finite numbers, (low, high), not {bounds!r}")
    low, high = map(float, bounds)
    if not low < high:
        raise InputError(f"{name} is {tuple(bounds)}, but its first bound must be the lower")
    return low, high


def _is_bound(value: Any) -> bool:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    return is_number and bool(abs(value) < 1e300)


def _is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
