"""Quantiles in bounded memory: fixed bins, exact near zero and 0.2% wide further out."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from cardsim_parallel.arrays import Ints

BITS = 10  # amounts below 2^BITS ticks have a bin each; the rest keep so many leading bits
PER_DOUBLING = 2 ** (BITS - 1)


def histogram(amounts: Ints) -> Ints:
    """Gains go in the even bins and losses in the odd, so that both grow from the front."""
    size = np.abs(amounts)
    dropped = np.maximum(np.frexp(size)[1] - BITS, 0)
    return np.bincount(2 * (dropped * PER_DOUBLING + (size >> dropped)) + (amounts < 0))


def quantiles(counts: Ints, levels: Sequence[str]) -> list[float]:
    """For each level, the least amount that so large a share of trips did not exceed."""
    bins = np.flatnonzero(counts)
    dropped = np.maximum(bins // 2 // PER_DOUBLING - 1, 0)
    middles = (bins // 2 - dropped * PER_DOUBLING + 0.5) * 2.0**dropped - 0.5
    amounts = np.where(bins % 2, -middles, middles)
    order = np.argsort(amounts)
    reached = np.cumsum(counts[bins][order])
    ranks = [math.ceil(Fraction(level) * int(reached[-1])) for level in levels]
    return [float(amounts[order][np.searchsorted(reached, rank)]) for rank in ranks]
