"""Adding up all the points of an array at once, with no rounding.

Like `slices.py`, it cuts floats into slices so narrow that their products add up exactly. A *table*
has a row for each trial, and a column for each point.
"""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.slices import MOST_SLICES, SLICED_EXPONENTS, Whole

# So many products of two slices add up within a float's 53 bits.
SLICE_BITS = 22
TILE_ROWS = 2**9
MOST_ROWS = 2**7 * TILE_ROWS  # whose tiles add up within an int64
TILE_VALUES = 2**16  # its slices stay in the processor's cache
# The few values whose bits reach further down than the rest are quicker to add one by one.
UNSLICED_SHARE = 0.005
USUAL_SLICES = 3
# Each point's values are scaled up, which loses no bits, to just below 2 to this power.
TOP = SLICED_EXPONENTS


class _Tile(NamedTuple):
    """A piece of a table, by point and then by trial.

    Attributes:
        values: As they were.
        slices: They add up to the values, as scaled. The first has the highest bits.
        unsliced: Which values are left out of the slices, where they are 0.
    """

    values: Floats
    slices: list[Floats]
    unsliced: Array


def table_sums(
    x: Array, y: Array | None = None, largest: Floats | None = None
) -> tuple[ExactArray, ExactArray]:
    """Add up x, and x * y, for each point. Tables hold finite float64 or bools. y defaults to x.

    `largest` has the greatest size of each point's x, if the caller knows that already.
    """
    if x.dtype == bool and (y is None or y.dtype == bool):
        both = x
        if y is not None:
            both = x & y
        return _true_counts(x), _true_counts(both)
    if largest is None:
        largest = _largest(x)
    totals = []
    products = []
    for start in range(0, len(x), MOST_ROWS):
        rows = slice(start, start + MOST_ROWS)
        if y is None:
            sums = _SlicedSums(x[rows], None, largest)
        else:
            sums = _SlicedSums(x[rows], y[rows], largest)
        totals.append(sums.totals())
        products.append(sums.products())
    return functools.reduce(operator.add, totals), functools.reduce(operator.add, products)


class _SlicedSums:
    """The sums of two tables, as *digits*: one for each slice, or for each size of product."""

    def __init__(self, x: Array, y: Array | None, largest: Floats) -> None:
        rows, points = x.shape
        self._x_tops = _top_exponents(largest)
        self._y_tops = self._x_tops
        if y is not None:
            self._y_tops = _top_exponents(_largest(y))
        self._total_digits = np.zeros((MOST_SLICES, points), np.int64)
        self._product_digits = np.zeros((2 * MOST_SLICES - 1, points), np.int64)
        self._unsliced: list[tuple[Ints, Floats, Floats]] = []  # points, with their x and y
        self._x_alone: list[Array] = []  # which of those are left out of the slices of x
        height = math.ceil(rows / math.ceil(rows / TILE_ROWS))  # even, since a thin tile is slow
        width = TILE_VALUES // height
        for first_row in range(0, rows, height):
            for first_point in range(0, points, width):
                tile_rows = slice(first_row, first_row + height)
                tile_points = slice(first_point, first_point + width)
                x_tile = _tile(x[tile_rows, tile_points], self._x_tops[tile_points])
                y_tile = x_tile
                if y is not None:
                    y_tile = _tile(y[tile_rows, tile_points], self._y_tops[tile_points])
                self._add(x_tile, y_tile, tile_points)

    def totals(self) -> ExactArray:
        """Give each point's sum of x."""
        totals = _joined(self._total_digits, self._x_tops - SLICE_BITS)
        if not self._unsliced:
            return totals
        points, x, _ = self._all_unsliced()
        return totals + self._by_point(points, Whole.of(x * np.concatenate(self._x_alone)))

    def products(self) -> ExactArray:
        """Give each point's sum of x * y."""
        products = _joined(self._product_digits, self._x_tops + self._y_tops - 2 * SLICE_BITS)
        if not self._unsliced:
            return products
        points, x, y = self._all_unsliced()
        return products + self._by_point(points, Whole.of(x).times(Whole.of(y)))

    def _add(self, x: _Tile, y: _Tile, points: slice) -> None:
        """Add a tile of each table to the digits of its `points`, and keep what is unsliced."""
        for i, x_slice in enumerate(x.slices):
            unit = TOP - (i + 1) * SLICE_BITS
            self._total_digits[i, points] += _in_units(np.einsum("pt->p", x_slice), unit)
            for j, y_slice in enumerate(y.slices):
                if y is x and j < i:
                    continue
                unit = 2 * TOP - (i + j + 2) * SLICE_BITS
                digits = _in_units(np.vecdot(x_slice, y_slice), unit)
                if y is x and j > i:  # it stands for its mirror image too
                    digits *= 2
                self._product_digits[i + j, points] += digits
        if y is x:
            places = np.flatnonzero(x.unsliced)
        else:
            places = np.flatnonzero(x.unsliced | y.unsliced)
        if places.size:
            own_points = points.start + places // x.values.shape[1]
            self._unsliced.append((own_points, x.values.flat[places], y.values.flat[places]))
            self._x_alone.append(x.unsliced.flat[places])

    def _all_unsliced(self) -> tuple[Ints, Floats, Floats]:
        """Give the point, the x and the y of every value that was left out of the slices."""
        points, x, y = zip(*self._unsliced, strict=True)
        return np.concatenate(points), np.concatenate(x), np.concatenate(y)

    def _by_point(self, points: Ints, numbers: Whole) -> ExactArray:
        """Add up numbers by point. `points` has the point that each belongs to."""
        totals = np.zeros(len(self._x_tops), object)
        np.add.at(totals, points, np.array(numbers.integers, object))
        unit = ExactArray.of([numbers.unit])
        return ExactArray(totals) * unit


def _tile(table: Array, tops: Ints) -> _Tile:
    """Slice a piece of a table. Each point's values lie below 2 to the power of its top."""
    is_extreme = np.abs(tops) > SLICED_EXPONENTS
    scales = np.ldexp(1.0, TOP - np.where(is_extreme, 0, tops))
    scales[is_extreme] = 0
    rest = np.multiply(table.T, scales[:, None], order="C")
    slices = []
    for count in range(1, MOST_SLICES + 1):
        rounder = math.ldexp(1.5, TOP - count * SLICE_BITS + 52)  # adding it drops the lower bits
        bits = rest + rounder
        bits -= rounder
        slices.append(bits)
        if count >= USUAL_SLICES:
            unsliced = rest != bits
            if np.count_nonzero(unsliced) <= UNSLICED_SHARE * unsliced.size:
                break
        rest -= bits
    unsliced[is_extreme] = True
    places = np.flatnonzero(unsliced)
    for bits in slices:
        bits.flat[places] = 0
    return _Tile(table.T, slices, unsliced)


def _largest(table: Array) -> Floats:
    largest: Floats = np.maximum(table.max(axis=0), -table.min(axis=0).astype(np.float64))
    return largest


def _top_exponents(largest: Floats) -> Ints:
    """Give for each point the exponent of a power of two just above the size of its values."""
    exponents: Ints = np.frexp(largest)[1]
    return exponents


def _in_units(sums: Floats, exponent: int) -> Ints:
    """Divide floats by a power of two, of which they are whole multiples."""
    return (sums * 2.0**-exponent).astype(np.int64)


def _joined(digits: Ints, first_exponents: Ints) -> ExactArray:
    """Join each point's digits. The first counts units of 2 to the power of its exponent."""
    used = np.flatnonzero(digits.any(axis=1))
    last = int(used.max(initial=0))
    last += last % 2  # so that those after the first make pairs; MOST_SLICES is odd
    # Python's integers are slow. Once the carries are made, an int64 has room for two digits.
    carried = digits[: last + 1].copy()
    for place in range(last, 0, -1):
        carried[place - 1] += carried[place] >> SLICE_BITS
        carried[place] &= 2**SLICE_BITS - 1
    integers = carried[0].astype(object)
    for place in range(1, last, 2):
        pair = (carried[place] << SLICE_BITS) + carried[place + 1]
        integers = (integers << 2 * SLICE_BITS) + pair.astype(object)
    return ExactArray.times_powers(integers, first_exponents - last * SLICE_BITS)


def _true_counts(table: Array) -> ExactArray:
    return ExactArray(np.count_nonzero(table, axis=0).astype(object), is_whole=True)
