"""Exact numbers, in which totals are kept."""

import math
from fractions import Fraction
from typing import TypeAlias

Exact: TypeAlias = int | Fraction  # the totals of a column of floats are Fractions


def square_root(number: Exact, over: int) -> float:
    """Give the square root of one number over another.

    They are scaled by a power of four, as the square of a float may be too large or small for one.
    """
    above = number.numerator
    below = number.denominator * over
    half = (above.bit_length() - below.bit_length()) // 2
    if half > 0:
        scaled = above / (below << 2 * half)
    else:
        scaled = (above << -2 * half) / below
    return math.ldexp(math.sqrt(scaled), half)
