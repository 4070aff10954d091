"""Quantiles in bounded memory: fixed bins, exact near zero and 0.2% wide further out."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from cardsim_parallel.basics.arrays import Ints

BITS = 10  # amounts below 2^BITS ticks have a bin each; the rest keep so many leading bits
PER_DOUBLING = 2 ** (BITS - 1)


def histogram(amounts: Ints) -> Ints:
    """Count how many of these amounts fall in each bin.

    Gains go in the even bins and losses in the odd, so that both grow from the front.
    """
    size = np.abs(amounts)
    bit_length = np.frexp(size)[1]
    dropped_bits = np.maximum(bit_length - BITS, 0)
    size_bin = dropped_bits * PER_DOUBLING + (size >> dropped_bits)
    return np.bincount(np.where(amounts < 0, 2 * size_bin + 1, 2 * size_bin))


def quantiles(counts: Ints, levels: Sequence[str]) -> list[float]:
    """For each level, the least amount that so large a share of trips did not exceed.

    `counts` comes from `histogram`. The levels are text, such as "0.05", so that they are exact.
    """
    bins = np.flatnonzero(counts)
    size_bin = bins // 2
    is_loss = bins % 2 == 1
    dropped_bits = np.maximum(size_bin // PER_DOUBLING - 1, 0)
    leading_bits = size_bin - dropped_bits * PER_DOUBLING
    middles = (leading_bits + 0.5) * 2.0**dropped_bits - 0.5
    amounts = np.where(is_loss, -middles, middles)

    order = np.argsort(amounts)
    rising = amounts[order]
    reached = np.cumsum(counts[bins][order])
    trips = int(reached[-1])
    ranks = [math.ceil(Fraction(level) * trips) for level in levels]
    return [float(rising[np.searchsorted(reached, rank)]) for rank in ranks]
