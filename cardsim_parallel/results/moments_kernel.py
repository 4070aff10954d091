"""Sums over the trials of a batch. Each returns a bound on its terms, to detect overflow by."""

from cardsim_parallel.arrays import Ints
from cardsim_parallel.jit import kernel


@kernel
def column_moments(x: Ints, y: Ints, sums: Ints, products: Ints) -> int:
    """Add up x and x * y, for single columns."""
    total = product = bits = 0
    for trial in range(len(x)):
        total += x[trial]
        product += x[trial] * y[trial]
        bits |= abs(x[trial]) | abs(y[trial])
    sums[0], products[0] = total, product
    return bits


@kernel
def table_moments(x: Ints, y: Ints, sums: Ints, products: Ints) -> int:
    """The same for columns side by side, a row a trial."""
    bits = 0
    for trial in range(len(x)):
        for i in range(len(sums)):
            sums[i] += x[trial, i]
            products[i] += x[trial, i] * y[trial, i]
            bits |= abs(x[trial, i]) | abs(y[trial, i])
    return bits


@kernel
def mixed_moments(x: Ints, y: Ints, sums: Ints, products: Ints) -> int:
    """The same for columns side by side against a single one."""
    bits = 0
    for trial in range(len(x)):
        weight = y[trial]
        for i in range(len(sums)):
            sums[i] += x[trial, i]
            products[i] += x[trial, i] * weight
            bits |= abs(x[trial, i]) | abs(weight)
    return bits
