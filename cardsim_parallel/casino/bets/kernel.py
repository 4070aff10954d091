"""Settling a bet of one unit on every hand.

Adding one packed word is quicker than adding two counts. From the low bits up:

    gain word   | hands counted, 16 | ticks won, 48 and signed |
"""

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned

COUNTED_BITS = 16
COUNTED = (1 << COUNTED_BITS) - 1


def settle(codes: Array, pays: Ints) -> tuple[Ints, Ints]:
    """For each shoe, the ticks won and the number of wins."""
    require(len(pays) > NO_HAND, (codes[:, -1] == NO_HAND).all())
    nets, wins = np.empty((2, len(codes)), np.int64)
    _settle(codes, (pays << COUNTED_BITS) + (pays > 0), nets, wins)
    return nets, wins


@kernel
def _settle(codes: Array, gains: Ints, nets: Ints, wins: Ints) -> None:
    # Looking for the padding keeps the compiler from vectorising the look-ups, which is slower.
    for shoe in range(len(codes)):
        hand = total = 0
        while codes[shoe, unsigned(hand)] != NO_HAND:
            total += gains[codes[shoe, unsigned(hand)]]
            hand += 1
        nets[shoe], wins[shoe] = total >> COUNTED_BITS, total & COUNTED


def count_codes(codes: Array, hands: Ints, bins: int) -> Ints:
    """How many hands had each code."""
    require(holds_hands(codes, hands), bins > NO_HAND)
    histogram = np.zeros(bins, np.int64)
    _count_codes(codes, hands, histogram)
    return histogram


@kernel
def _count_codes(codes: Array, hands: Ints, histogram: Ints) -> None:
    for shoe in range(len(codes)):
        for hand in range(hands[shoe]):
            histogram[codes[shoe, hand]] += 1


def holds_hands(codes: Array, hands: Ints) -> bool:
    """Whether `codes` has a row for each shoe, long enough for its hands."""
    return len(codes) == len(hands) and hands.max(initial=0) <= codes.shape[1]
