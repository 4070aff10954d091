"""Settling a bet of one unit on every hand.

Adding one packed word is quicker than adding two counts. From the low bits up:

    gain word   | hands counted, 16 | ticks won, 48 and signed |
"""

from collections.abc import Sequence

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned

COUNTED_BITS = 16
COUNTED = (1 << COUNTED_BITS) - 1


def settle(codes: Array, hands: Ints, pays: Sequence[Ints]) -> tuple[Ints, list[tuple[Ints, Ints]]]:
    """For bets that share these codes.

    Returns how many hands had each code, and for each bet, each shoe's ticks won and its wins.
    """
    require(holds_hands(codes, hands), all(len(x) == len(pays[0]) > NO_HAND for x in pays))
    gains = [(x << COUNTED_BITS) + (x > 0) for x in pays]
    totals = np.empty((len(pays) + 1, len(codes)), np.int64)
    for first in range(0, len(pays), 2):  # two bets cost little more than one
        histogram, two = np.zeros(len(pays[0]), np.int64), (gains[first : first + 2] * 2)[:2]
        _settle(codes, hands, np.column_stack(two).reshape(-1), histogram, totals[first:])
    return histogram, [(x >> COUNTED_BITS, x & COUNTED) for x in totals[:-1]]


@kernel
def _settle(codes: Array, hands: Ints, gains: Ints, histogram: Ints, totals: Ints) -> None:
    for shoe in range(len(codes)):
        first = second = 0
        for code in codes[shoe, : hands[shoe]]:
            histogram[code] += 1
            first += gains[unsigned(2 * code)]
            second += gains[unsigned(2 * code + 1)]
        totals[0, shoe], totals[1, shoe] = first, second


def holds_hands(codes: Array, hands: Ints) -> bool:
    """Whether `codes` has a row for each shoe, long enough for its hands."""
    return len(codes) == len(hands) and hands.max(initial=0) <= codes.shape[1]
