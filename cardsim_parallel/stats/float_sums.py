"""Sums of floats that do not depend on how the trials were grouped.

Every float is a whole number times a power of two, so floats can be added exactly, as Fractions.
That is slow beside a vectorised trial, whose blocks are therefore each added up in floating point
first. A block is always the same trials, so its rounding is always the same.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.stats.exact import Exact
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.slices import FEWEST_SLICED, SLICED_ROWS, Sliced, Whole
from cardsim_parallel.stats.tally import product_name

Sums: TypeAlias = dict[str, Exact]  # each column's sum and squares, and each pair's products

# Within these, the squares in a block neither overflow nor lose digits by underflowing.
SAFE_SQUARES = 1e-280, 1e300
CENTRED_BY = 8  # so many of a block's first values choose its centre
FAR_FROM_ZERO = 8  # times their spread
TERMS_PER_BLOCK = 6  # the numbers that BlockSums keeps for each rounded block


def exact_sums(columns: Mapping[str, Array], pairs: Sequence[tuple[str, str]]) -> Sums:
    """Add up columns of finite float64, integers or bools exactly. They need a row at least."""
    products = [(name, name) for name in columns] + list(pairs)
    sums: Sums = {}
    length = len(next(iter(columns.values())))
    for start in range(0, length, SLICED_ROWS):
        rows = {name: column[start : start + SLICED_ROWS] for name, column in columns.items()}
        form: Any = Sliced
        if length - start < FEWEST_SLICED:
            form = Whole
        parts = {name: form.of(values) for name, values in rows.items()}
        found = {name: part.total() for name, part in parts.items()}
        for x, y in products:
            found[product_name(x, y)] = parts[x].dot(parts[y])
        if sums:
            sums = {name: sums[name] + total for name, total in found.items()}
        else:
            sums = found
    return sums


class BlockSums:
    """The sums of x and of x * y, a block at a time.

    Each block is taken about some x0 and y0, which keeps the digits of 1e9 + noise:
    sum(x * y) = n x0 y0 + x0 sum(dy) + y0 sum(dx) + sum(dx * dy).
    """

    def __init__(self) -> None:
        self._exact: list[tuple[int, Exact, Exact]] = []  # for each block: n, and the two sums
        self._rounded: list[float] = []  # for each other block: n, x0, y0, and the three sums
        self._lowest = math.inf
        self._highest = -math.inf

    def add(self, x: Array, y: Array | None = None) -> None:
        """Add a block of float64 or bool; y is x unless given. ValueError if any is not finite."""
        if x.dtype == bool and (y is None or y.dtype == bool):
            self._add_bools(x, y)
            return
        x_centred = _centred(x)
        y_centred = x_centred
        if y is not None:
            y_centred = _centred(y)
        x0, dx, sum_dx = x_centred
        y0, dy, sum_dy = y_centred
        sum_dxdy = float(np.einsum("i,i", dx, dy))  # not np.dot, whose rounding varies by processor
        if SAFE_SQUARES[0] < abs(sum_dxdy) < SAFE_SQUARES[1] or not (dx.any() and dy.any()):
            self._rounded.extend((len(x), x0, y0, sum_dx, sum_dy, sum_dxdy))
        elif np.isfinite(x).all():
            whole = Whole.of(x)
            if y is None:
                product = whole.dot(whole)
            else:
                product = whole.dot(Whole.of(y))
            self._exact.append((len(x), whole.total(), product))
        else:
            raise ValueError("a value is not finite")
        if y is None:
            self._widen(x.min(), x.max())

    def totals(self) -> FigureTotals:
        """Give the totals of x. Its `squares` are the sum of x * y."""
        totals = _of_blocks(self._exact, 1)
        if self._rounded:
            totals += self._rounded_totals()
        return replace(totals, lowest=self._lowest, highest=self._highest)

    def _add_bools(self, x: Array, y: Array | None) -> None:
        count = int(np.count_nonzero(x))
        in_both = count
        if y is not None:
            in_both = int(np.count_nonzero(x & y))
        self._exact.append((len(x), count, in_both))
        self._widen(lowest=count == len(x), highest=count > 0)

    def _rounded_totals(self) -> FigureTotals:
        """Add up, exactly, the blocks whose own sums were rounded."""
        # With all on one scale, integers do the rest. A lone term is multiplied by 1 on it.
        integers, unit = Whole.of(np.array([1.0, *self._rounded]))
        one = integers[0]
        blocks = []
        for first in range(1, len(integers), TERMS_PER_BLOCK):
            n, x0, y0, sum_dx, sum_dy, sum_dxdy = integers[first : first + TERMS_PER_BLOCK]
            size = n // one
            total = size * x0 + sum_dx
            products = size * x0 * y0 + x0 * sum_dy + y0 * sum_dx + one * sum_dxdy
            blocks.append((size, total, products))
        return _of_blocks(blocks, unit)

    def _widen(self, lowest: float, highest: float) -> None:
        """Widen the range of the values seen, to take in those of a block."""
        self._lowest = min(self._lowest, float(lowest))
        self._highest = max(self._highest, float(highest))


def _of_blocks(blocks: Sequence[tuple[int, Exact, Exact]], unit: Exact) -> FigureTotals:
    """Make totals from each block's size, sum and squares, which are in these units."""
    return FigureTotals(
        count=sum(size for size, _, _ in blocks),
        total=sum(total for _, total, _ in blocks) * unit,
        squares=sum(squares for _, _, squares in blocks) * unit**2,
        block_squares=sum(total**2 for _, total, _ in blocks) * unit**2,
        block_products=sum(total * size for size, total, _ in blocks) * unit,
        size_squares=sum(size**2 for size, _, _ in blocks),
    )


def _centred(block: Floats) -> tuple[float, Floats, float]:
    """Give a centre, the block less that centre, and the sum of what is left.

    Zero will do, and saves a pass, if the first few values are far apart beside their own size.
    """
    block = np.ascontiguousarray(block, np.float64)  # strides would change the order of adding
    first_few = block[:CENTRED_BY].tolist()
    centre = first_few[0]
    if abs(centre) < FAR_FROM_ZERO * (max(first_few) - min(first_few)):
        return 0.0, block, float(np.einsum("i->", block))
    with np.errstate(all="ignore"):  # a block whose sums overflow is added exactly instead
        rest = block - centre
    return centre, rest, float(np.einsum("i->", rest))
