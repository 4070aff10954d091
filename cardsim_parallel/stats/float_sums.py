"""Sums of floats that do not depend on how the trials were grouped.

Every float is a whole number times a power of two, so floats can be added exactly, as Fractions.
That is slow beside a vectorised trial, whose blocks are therefore each added up in floating point
first. A block is always the same trials, so its rounding is always the same.
"""

import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Array, Floats
from cardsim_parallel.stats.tally import Exact, product_name

Sums: TypeAlias = dict[str, Exact]  # each column's sum and squares, and each pair's products

# Within these, the squares in a block neither overflow nor lose digits by underflowing.
SAFE_SQUARES = 1e-280, 1e300


class _Whole(NamedTuple):
    """Numbers as `integers` times `unit`."""

    integers: list[int]
    unit: Exact

    @classmethod
    def of(cls, values: Array) -> "_Whole":
        if values.dtype.kind != "f":
            return cls(values.astype(np.int64).tolist(), 1)
        fractions, exponents = np.frexp(values)
        lowest = int(exponents.min())
        digits, shifts = np.ldexp(fractions, 53).astype(np.int64), exponents - lowest
        integers = list(map(operator.lshift, digits.tolist(), shifts.tolist()))
        return cls(integers, Fraction(2) ** (lowest - 53))

    def total(self) -> Exact:
        return sum(self.integers) * self.unit

    def dot(self, other: "_Whole") -> Exact:
        total: int = sum(map(operator.mul, self.integers, other.integers))
        return total * self.unit * other.unit


def exact_sums(columns: Mapping[str, Array], pairs: Sequence[tuple[str, str]]) -> Sums:
    """For single columns of finite float64, integers or bools, with at least one row."""
    whole = {name: _Whole.of(values) for name, values in columns.items()}
    products = [(name, name) for name in columns] + list(pairs)
    sums = {name: column.total() for name, column in whole.items()}
    return sums | {product_name(x, y): whole[x].dot(whole[y]) for x, y in products}


def block_sums(
    columns: Mapping[str, Array], pairs: Sequence[tuple[str, str]], ends: Sequence[int]
) -> Sums:
    """The same, after rounding within each block of rows. `ends` are where the blocks end."""
    blocks = [
        slice(start, end) for start, end in zip([0, *ends], ends, strict=False) if start < end
    ]
    sums: Sums = {}
    for x, y in [(name, name) for name in columns] + list(pairs):
        if columns[x].dtype == columns[y].dtype == bool:
            total: Exact = int(np.count_nonzero(columns[x]))
            both = total if x == y else int(np.count_nonzero(columns[x] & columns[y]))
            product: Exact = both
        else:
            total, product = _rounded_sums(columns[x], columns[y], blocks)
        sums |= ({x: total} if x == y else {}) | {product_name(x, y): product}
    return sums


def _rounded_sums(x: Array, y: Array, blocks: list[slice]) -> tuple[Fraction, Fraction]:
    """The sums of x and of x * y.

    Each block is taken about its first values, x0 and y0, which keeps the digits of 1e9 + noise:
    sum(x * y) = n x0 y0 + x0 sum(dy) + y0 sum(dx) + sum(dx * dy).
    """
    total = product = Fraction()
    rounded = []
    for block in blocks:
        x0, y0 = float(x[block.start]), float(y[block.start])
        with np.errstate(all="ignore"):
            dx: Floats = x[block] - x0
            dy = dx if y is x else y[block] - y0
            sum_dx = float(np.add.reduce(dx))
            sum_dy = sum_dx if y is x else float(np.add.reduce(dy))
            dx *= dy  # not np.dot, whose rounding depends on the processor
            sum_dxdy = float(np.add.reduce(dx))
        constant = sum_dxdy == 0 and ((x[block] == x0).all() or (y[block] == y0).all())
        if SAFE_SQUARES[0] < abs(sum_dxdy) < SAFE_SQUARES[1] or constant:
            n = block.stop - block.start
            rounded.append([n, x0, y0, sum_dx, sum_dy, sum_dxdy])
        else:
            whole_x, whole_y = _Whole.of(x[block]), _Whole.of(y[block])
            total, product = total + whole_x.total(), product + whole_x.dot(whole_y)
    if not rounded:
        return total, product
    # With all six on one scale, integers do the rest. A lone term is multiplied by 1 on that scale.
    (one, *terms), unit = _Whole.of(np.append(1.0, rounded))
    whole_total = whole_product = 0
    for n, x_0, y_0, d_x, d_y, d_xy in zip(*[iter(terms)] * 6, strict=True):
        whole_total += n // one * x_0 + d_x
        whole_product += n // one * x_0 * y_0 + x_0 * d_y + y_0 * d_x + one * d_xy
    return total + whole_total * unit, product + whole_product * unit**2
