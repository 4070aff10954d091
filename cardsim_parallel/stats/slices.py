"""Columns of floats in forms that can be added and multiplied with no rounding."""

import functools
import math
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.stats.exact import Exact

FINEST = 1074 + 53  # every float, and every slice, is a whole multiple of 2 ** -FINEST
# So many products of two slices add up within a float's 53 bits.
SLICE_BITS = 19
SLICED_ROWS = 2**14
MOST_SLICES = 7
FEWEST_SLICED = 100  # rows
SLICED_EXPONENTS = 300  # beyond these powers of two, such products could overflow or underflow
_NO_ROWS = np.zeros(0, np.int64)


class Whole(NamedTuple):
    """Numbers as `integers` times `unit`."""

    integers: list[int]
    unit: Exact

    @classmethod
    def of(cls, values: Array) -> "Whole":
        if values.dtype.kind != "f":
            return cls(values.astype(np.int64).tolist(), 1)
        fractions, exponents = np.frexp(values)
        lowest = int(exponents.min())
        digits = np.ldexp(fractions, 53).astype(np.int64)
        shifts = exponents - lowest
        integers = list(map(operator.lshift, digits.tolist(), shifts.tolist()))
        return cls(integers, _power_of_two(lowest - 53))

    def total(self) -> Exact:
        return sum(self.integers) * self.unit

    def times(self, other: "Whole") -> "Whole":
        products = list(map(operator.mul, self.integers, other.integers))
        return Whole(products, self.unit * other.unit)

    def dot(self, other: "Whole") -> Exact:
        total: int = sum(map(operator.mul, self.integers, other.integers))
        return total * self.unit * other.unit


class Sliced(NamedTuple):
    """Numbers as the sum of a few slices of their bits, so narrow that floats add them exactly.

    This is the splitting of Ozaki, Ogita, Oishi and Rump (2012). Every value in slice `k` is a
    whole multiple of 2 ** (`lowest` + k * SLICE_BITS).

    Attributes:
        unsliced: The rows whose bits reach too far down. Their slices are 0.
    """

    values: Array
    slices: Floats
    lowest: int
    unsliced: Ints

    @classmethod
    def of(cls, values: Array) -> "Sliced":
        if values.dtype == bool:
            return cls(values, values.astype(np.float64)[None], 0, _NO_ROWS)
        largest = max(float(values.max()), -float(values.min()))
        _, top = math.frexp(largest)
        if values.dtype.kind == "f":
            limit = SLICED_EXPONENTS
        else:
            limit = 53  # a float holds integers of so many bits exactly
        if len(values) < FEWEST_SLICED or abs(top) > limit:
            no_slices = np.zeros((0, len(values)))
            return cls(values, no_slices, 0, np.arange(len(values)))
        rest = values.astype(np.float64)
        slices = np.empty((MOST_SLICES, len(values)))
        for count, row in enumerate(slices[::-1], start=1):
            lowest = top - count * SLICE_BITS
            rounder = math.ldexp(1.5, lowest + 52)  # adding it drops the bits below `lowest`
            np.add(rest, rounder, out=row)
            row -= rounder
            rest -= row
            has_more = rest != 0
            if not has_more.any():
                return cls(values, slices[-count:], lowest, _NO_ROWS)
        slices[:, has_more] = 0
        return cls(values, slices, lowest, np.flatnonzero(has_more))

    def total(self) -> Exact:
        is_whole = self.values.dtype.kind != "f"
        total = _joined(np.einsum("ki->k", self.slices), self.lowest, is_whole)
        if self.unsliced.size:
            total += Whole.of(self.values[self.unsliced]).total()
        return total

    def add_by_label(self, labels: Ints, totals: list[int]) -> None:
        """Add each number to the total that its label picks, in units of 2 ** -FINEST."""
        first = int(labels.min())
        for k, row in enumerate(self.slices):
            unit = self.lowest + k * SLICE_BITS
            sums = np.ldexp(np.bincount(labels - first, row), -unit).astype(np.int64)
            for label, total in enumerate(sums.tolist(), first):
                totals[label] += total << (unit + FINEST)
        rest = zip(labels[self.unsliced].tolist(), self.values[self.unsliced].tolist(), strict=True)
        for label, value in rest:
            above, below = value.as_integer_ratio()
            totals[label] += (above << FINEST) // below

    def dot(self, other: "Sliced") -> Exact:
        is_whole = "f" not in (self.values.dtype.kind, other.values.dtype.kind)
        total = _joined(self.slices @ other.slices.T, self.lowest + other.lowest, is_whole)
        if self.unsliced.size or other.unsliced.size:
            if other is self:
                rows = self.unsliced
            else:
                rows = np.union1d(self.unsliced, other.unsliced)
            total += Whole.of(self.values[rows]).dot(Whole.of(other.values[rows]))
        return total


@functools.cache
def _power_of_two(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


def _joined(terms: Floats, lowest: int, is_whole: bool) -> Exact:
    """Add up floats that are all whole multiples of 2 ** `lowest`: as an int if `is_whole`."""
    units = sum(map(int, np.ldexp(terms, -lowest).reshape(-1).tolist()))
    total: Exact
    if lowest >= 0:
        total = units << lowest
    else:
        total = Fraction(units, 1 << -lowest)
    if is_whole:
        return int(total)
    return Fraction(total)
