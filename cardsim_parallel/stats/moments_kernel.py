"""Sums of x, x * x and x * y over the trials of a batch, into the three rows of `sums`.

Each kernel returns a bound on the size of x, by which the caller detects overflow.
"""

from cardsim_parallel.arrays import Ints
from cardsim_parallel.native.jit import helper, kernel


@kernel
def column_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """For single columns."""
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
def table_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """For columns side by side, a row a trial."""
    bits = 0
    for trial in range(len(x)):
        for i in range(x.shape[1]):
            bits |= enter(x[trial, i], y[trial, i], i, sums)
    return bits


@kernel
def mixed_moments(x: Ints, y: Ints, sums: Ints) -> int:
    """For columns side by side against a single one."""
    bits = 0
    for trial in range(len(x)):
        weight = y[trial]
        for i in range(x.shape[1]):
            bits |= enter(x[trial, i], weight, i, sums)
    return bits
