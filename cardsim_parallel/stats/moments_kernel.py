"""Sums of x, x * x and x * y over the trials of a batch, for integer columns.

Each kernel fills the three rows of `sums`, and returns a bound on the size of x.
"""

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.native.kernel import helper, kernel, require

ROWS_JOINED = 16  # one row of a table is too short a loop to vectorise well


def moments(x: Ints, y: Ints) -> Ints:
    """Add up x, x * x and x * y for every column in x. OverflowError if 64 bits may not do.

    y has x's shape, or is a single column. It must get its own turn as x, since that is what shows
    that products fit: if no square can overflow, neither can a product.
    """
    require(x.ndim in (1, 2), y.shape in (x.shape, x.shape[:1]))
    add_up = _column_moments if x.ndim == 1 else _mixed_moments if y.ndim == 1 else _table_moments
    joined, columns = ROWS_JOINED if y.ndim == 2 else 1, x.size // len(x)
    sums = np.zeros((3, joined * columns), np.int64)
    flat = (x.reshape(-1), y.reshape(-1)) if joined > 1 else (x, y)
    if add_up(*flat, sums) ** 2 * len(x) >= 2**63:
        raise OverflowError
    return sums.reshape(3, joined, columns).sum(axis=1) if joined > 1 else sums


@kernel
def _column_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """Add up two single columns."""
    total = square = product = bits = 0
    for trial in range(len(x)):
        total += x[trial]
        square += x[trial] * x[trial]
        product += x[trial] * y[trial]
        bits |= abs(x[trial])
    sums[0, 0], sums[1, 0], sums[2, 0] = total, square, product
    return bits


@helper
def enter(x: int, y: int, i: int, sums: Ints) -> int:
    sums[0, i] += x
    sums[1, i] += x * x
    sums[2, i] += x * y
    return abs(x)


@kernel
def _table_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """Add up two tables' rows, laid end to end. `sums` is as wide as ROWS_JOINED of them."""
    bits, width = 0, sums.shape[1]
    for first in range(0, len(x), width):
        some_x, some_y = x[first : first + width], y[first : first + width]
        for i in range(len(some_x)):
            bits |= enter(some_x[i], some_y[i], i, sums)
    return bits


@kernel
def _mixed_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """Add up columns side by side against a single one."""
    bits = 0
    for trial in range(len(x)):
        weight = y[trial]
        for i in range(x.shape[1]):
            bits |= enter(x[trial, i], weight, i, sums)
    return bits
