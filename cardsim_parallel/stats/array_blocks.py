"""Adding up blocks of trials for all the points of an array at once.

Each point gets the very totals that `BlockSums` would give it, rounding and all.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.stats.array_sums import table_sums
from cardsim_parallel.stats.array_totals import ArrayTotals, BlockTotals
from cardsim_parallel.stats.exact_array import ArrayAdder, ExactArray
from cardsim_parallel.stats.float_sums import CENTRED_BY, FAR_FROM_ZERO, SAFE_SQUARES

MOST_WAITING = 2**14  # blocks times points. Each step has a cost of its own, so many go together
# NumPy adds a table's rows in pieces of 8,192, and so rounds them unlike a row by itself.
LONGEST_TOGETHER = 4096  # trials of a block


class _Terms(NamedTuple):
    """What `BlockSums` keeps of a block, for each point."""

    x0: Floats
    y0: Floats
    sum_dx: Floats
    sum_dy: Floats
    sum_dxdy: Floats


class ArrayBlockSums:
    """The sums of x and of x * y. A block is a table, with a row for each trial."""

    def __init__(self, points: int) -> None:
        self._totals: ArrayTotals | None = None
        self._waiting: list[_Terms] = []  # of blocks that are not yet in those
        self._waiting_sizes: list[int] = []
        self._is_whole = True
        self._lowest = np.full(points, np.inf)
        self._highest = np.full(points, -np.inf)

    def add(self, x: Array, y: Array | None = None) -> None:
        """Add a block of float64 or bool; y is x unless given. ValueError if any is not finite."""
        # A point's values must lie side by side, to be added in the order that a number's are.
        x = np.asfortranarray(x)
        if y is not None:
            y = np.asfortranarray(y)
        if x.dtype == bool and (y is None or y.dtype == bool):
            terms = _terms_of_bools(x, y)
            is_unsafe = None
        else:
            self._is_whole = False
            terms, is_unsafe = _terms_of_floats(x, y)
        if is_unsafe is None:
            self._waiting.append(terms)
            self._waiting_sizes.append(len(x))
        else:
            self._add_partly_exact(x, y, terms, is_unsafe)
        np.minimum(self._lowest, x.min(axis=0), out=self._lowest)
        np.maximum(self._highest, x.max(axis=0), out=self._highest)
        if len(self._waiting) * len(self._lowest) >= MOST_WAITING:
            self._add_waiting()

    def totals(self) -> ArrayTotals:
        """Give the totals of x, after a block at least. Its `squares` are the sum of x * y."""
        self._add_waiting()
        assert self._totals
        return replace(
            self._totals,
            total=replace(self._totals.total, is_whole=self._is_whole),
            squares=replace(self._totals.squares, is_whole=self._is_whole),
            lowest=self._lowest + 0.0,  # not -0.0
            highest=self._highest + 0.0,
        )

    def _add_waiting(self) -> None:
        if self._waiting:
            sums, products = _exact_sums(self._waiting, self._waiting_sizes)
            self._add_blocks(self._waiting_sizes, sums, products)
            self._waiting = []
            self._waiting_sizes = []

    def _add_partly_exact(self, x: Array, y: Array | None, terms: _Terms, is_unsafe: Array) -> None:
        """Add a block in which some points are too large or too small for their rounded sums."""
        if not np.isfinite(x).all():
            raise ValueError("a value is not finite")
        safe_terms = _Terms(*[np.where(is_unsafe, 0.0, term) for term in terms])
        sums, products = _exact_sums([safe_terms], [len(x)])
        if y is not None:
            y = y * is_unsafe
        more_sums, more_products = table_sums(x * is_unsafe, y)
        self._add_blocks([len(x)], sums + more_sums, products + more_products)

    def _add_blocks(self, sizes: list[int], sums: ExactArray, products: ExactArray) -> None:
        """Add blocks to the totals. `sums` and `products` have a row for each."""
        points = len(self._lowest)
        size_squares = sum(size**2 for size in sizes)
        of_blocks = BlockTotals(
            block_squares=_over_blocks(sums * sums),
            block_products=_over_blocks(sums * _as_column(sizes)),
            size_squares=ExactArray(np.full(points, size_squares, object), is_whole=True),
        )
        totals = ArrayTotals(
            counts=np.full(points, sum(sizes)),
            total=_over_blocks(sums),
            squares=_over_blocks(products),
            lowest=self._lowest,
            highest=self._highest,
            of_blocks=of_blocks,
        )
        if self._totals:
            totals = self._totals.plus(totals, ArrayAdder())
        self._totals = totals


def _terms_of_bools(x: Array, y: Array | None) -> _Terms:
    counts = np.count_nonzero(x, axis=0).astype(np.float64)
    in_both = counts
    if y is not None:
        in_both = np.count_nonzero(x & y, axis=0).astype(np.float64)
    zeros = np.zeros(len(counts))
    return _Terms(x0=zeros, y0=zeros, sum_dx=counts, sum_dy=zeros, sum_dxdy=in_both)


def _terms_of_floats(x: Array, y: Array | None) -> tuple[_Terms, Array | None]:
    """Add up a block in floating point. Also tell for which points that is unsafe, if for any."""
    x_centred = _centred(x)
    y_centred = x_centred
    if y is not None:
        y_centred = _centred(y)
    x0, dx, sum_dx = x_centred
    y0, dy, sum_dy = y_centred
    sum_dxdy = _sums_by_point(dx, dy)
    terms = _Terms(x0, y0, sum_dx, sum_dy, sum_dxdy)
    sizes = np.abs(sum_dxdy)
    is_safe = (sizes > SAFE_SQUARES[0]) & (sizes < SAFE_SQUARES[1])
    if not is_safe.all():
        is_constant = ~(dx.any(axis=1) & dy.any(axis=1))
        is_safe |= is_constant & np.isfinite(terms).all(axis=0)
    if is_safe.all():
        return terms, None
    return terms, ~is_safe


def _centred(block: Array) -> tuple[Floats, Floats, Floats]:
    """Give each point's centre, its values less that centre, and the sum of what is left."""
    values = block.T.astype(np.float64, copy=False)
    first_few = np.ascontiguousarray(block[:CENTRED_BY], np.float64)
    with np.errstate(all="ignore"):  # a point whose sums overflow is added exactly instead
        spreads = first_few.max(axis=0) - first_few.min(axis=0)
        centres = np.where(np.abs(first_few[0]) < FAR_FROM_ZERO * spreads, 0.0, first_few[0])
        if centres.any():
            values = values - centres[:, None]
    return centres, values, _sums_by_point(values)


def _sums_by_point(*tables: Floats) -> Floats:
    """Add up each row of a table, or of the product of two, as `BlockSums` adds a number's."""
    subscripts = ",".join(["...t"] * len(tables)) + "->..."
    sums: Floats
    if tables[0].shape[1] <= LONGEST_TOGETHER:
        sums = np.einsum(subscripts, *tables)
    else:
        sums = np.array([np.einsum(subscripts, *rows) for rows in zip(*tables, strict=True)])
    return sums


def _exact_sums(blocks: list[_Terms], sizes: list[int]) -> tuple[ExactArray, ExactArray]:
    """Give the sums of x and of x * y that the terms stand for, with a row for each block."""
    by_term = np.array(blocks).swapaxes(0, 1)
    x0, y0, sum_dx, sum_dy, sum_dxdy = map(ExactArray.of_floats, by_term)
    sums = _as_column(sizes) * x0 + sum_dx
    return sums, y0 * sums + x0 * sum_dy + sum_dxdy


def _as_column(sizes: list[int]) -> ExactArray:
    return ExactArray(np.array(sizes, object)[:, None])


def _over_blocks(by_block: ExactArray) -> ExactArray:
    return ExactArray(by_block.numerators.sum(axis=0), by_block.shift)
