"""Exact numbers, in which totals are kept."""

import math
from fractions import Fraction
from typing import TypeAlias

Exact: TypeAlias = int | Fraction  # the totals of a column of floats are Fractions


def square_root(number: Fraction) -> float:
    """Scaled by a power of four, since the square of a float may be too large or small for one."""
    half = (number.numerator.bit_length() - number.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(number / Fraction(4) ** half), half)
