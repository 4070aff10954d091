"""Sums of x, x * x and x * y over the trials of a batch, for integer columns.

Each kernel fills the three rows of `sums`, and returns a bound on the size of x.
"""

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.native.kernel import helper, kernel, require

ROWS_JOINED = 16  # one row of a table is too short a loop to vectorise well


def moments(x: Ints, y: Ints) -> Ints:
    """Add up x, x * x and x * y for every column in x. OverflowError if 64 bits may not do.

    y has x's shape, or is a single column. It must get its own turn as x, since that is what shows
    that products fit: if no square can overflow, neither can a product.
    """
    require(x.ndim in (1, 2), y.shape in (x.shape, x.shape[:1]))
    columns = x.size // len(x)
    if y.ndim == 2:
        joined = np.zeros((3, ROWS_JOINED * columns), np.int64)
        bound = _table_moments(x.reshape(-1), y.reshape(-1), joined)
        sums: Ints = joined.reshape(3, ROWS_JOINED, columns).sum(axis=1)
    elif x.ndim == 2:
        sums = np.zeros((3, columns), np.int64)
        bound = _mixed_moments(x, y, sums)
    else:
        sums = np.zeros((3, columns), np.int64)
        bound = _column_moments(x, y, sums)
    if bound**2 * len(x) >= 2**63:
        raise OverflowError
    return sums


@kernel
def _column_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """Add up two single columns."""
    total = square = product = bits = 0
    for trial in range(len(x)):
        total += x[trial]
        square += x[trial] * x[trial]
        product += x[trial] * y[trial]
        bits |= abs(x[trial])
    sums[0, 0] = total
    sums[1, 0] = square
    sums[2, 0] = product
    return bits


@helper
def enter(x: int, y: int, i: int, sums: Ints) -> int:
    """Add x, x * x and x * y to column `i` of `sums`, and return the size of x."""
    sums[0, i] += x
    sums[1, i] += x * x
    sums[2, i] += x * y
    return abs(x)


@kernel
def _table_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """Add up two tables' rows, laid end to end. `sums` is as wide as ROWS_JOINED of them."""
    bits = 0
    width = sums.shape[1]
    for first in range(0, len(x), width):
        some_x = x[first : first + width]
        some_y = y[first : first + width]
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
