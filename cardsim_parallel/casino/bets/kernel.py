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

BETS_A_PASS = 3  # which cost little more than one
COUNTED_BITS = 16
COUNTED = (1 << COUNTED_BITS) - 1


def settle(codes: Array, hands: Ints, pays: Sequence[Ints]) -> tuple[Ints, list[tuple[Ints, Ints]]]:
    """For bets that share these codes.

    Returns how many hands had each code, and for each bet, each shoe's ticks won and its wins.
    """
    require(holds_hands(codes, hands), all(len(x) == len(pays[0]) > NO_HAND for x in pays))
    rows = -(-len(pays) // BETS_A_PASS) * BETS_A_PASS
    gains = np.zeros((rows, len(pays[0])), np.int64)
    gains[: len(pays)] = [(x << COUNTED_BITS) + (x > 0) for x in pays]
    nets, wins = np.empty((2, rows, len(codes)), np.int64)
    for first in range(0, rows, BETS_A_PASS):
        histogram, some = np.zeros(len(pays[0]), np.int64), gains[first : first + BETS_A_PASS]
        _settle(codes, hands, some.T.reshape(-1), histogram, nets[first:], wins[first:])
    return histogram, list(zip(nets, wins, strict=True))[: len(pays)]


@kernel
def _settle(
    codes: Array, hands: Ints, gains: Ints, histogram: Ints, nets: Ints, wins: Ints
) -> None:
    """`gains` has the gain words of BETS_A_PASS bets for the first code, then for the second..."""
    for shoe in range(len(codes)):
        a = b = c = 0
        for hand in range(hands[shoe]):
            code = codes[shoe, hand]
            histogram[code] += 1
            place = BETS_A_PASS * code
            a += gains[unsigned(place)]
            b += gains[unsigned(place + 1)]
            c += gains[unsigned(place + 2)]
        for bet, total in enumerate((a, b, c)):
            nets[bet, shoe], wins[bet, shoe] = total >> COUNTED_BITS, total & COUNTED


def holds_hands(codes: Array, hands: Ints) -> bool:
    """Whether `codes` has a row for each shoe, long enough for its hands."""
    return len(codes) == len(hands) and hands.max(initial=0) <= codes.shape[1]
