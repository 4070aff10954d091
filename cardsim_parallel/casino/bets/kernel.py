"""Settling a bet of one unit on every hand.

Adding one packed word is quicker than adding two counts. From the low bits up:

    gain word   | hands counted, 16 | ticks won, 48 and signed |
"""

import math
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned

BETS_A_PASS = 3  # which cost little more than one
COUNTED_BITS = 16
COUNTED = (1 << COUNTED_BITS) - 1


def settle(codes: Array, hands: Ints, pays: Sequence[Ints]) -> tuple[Ints, list[tuple[Ints, Ints]]]:
    """Settle some bets that share their codes.

    Args:
        codes: The code of each hand, by shoe and hand.
        hands: How many hands each shoe has.
        pays: For each bet, the ticks won, by code.

    Returns:
        How many hands had each code, and for each bet, each shoe's ticks won and its wins.
    """
    bets = len(pays)
    kinds_of_code = len(pays[0])
    same_lengths = all(len(by_code) == kinds_of_code for by_code in pays)
    require(holds_hands(codes, hands), same_lengths and kinds_of_code > NO_HAND)
    rows = math.ceil(bets / BETS_A_PASS) * BETS_A_PASS  # the spare rows are bets that pay nothing
    gains = np.zeros((rows, kinds_of_code), np.int64)
    for bet, by_code in enumerate(pays):
        gains[bet] = (by_code << COUNTED_BITS) + (by_code > 0)
    nets, wins = np.empty((2, rows, len(codes)), np.int64)
    for first in range(0, rows, BETS_A_PASS):
        histogram = np.zeros(kinds_of_code, np.int64)  # every pass counts the same one
        gains_by_code = gains[first : first + BETS_A_PASS].T.reshape(-1)
        _settle(codes, hands, gains_by_code, histogram, nets[first:], wins[first:])
    return histogram, list(zip(nets[:bets], wins[:bets], strict=True))


@kernel
def _settle(
    codes: Array, hands: Ints, gains: Ints, histogram: Ints, nets: Ints, wins: Ints
) -> None:
    """Settle BETS_A_PASS bets, into the first rows of `nets` and `wins`.

    `gains` has those bets' gain words for the first code, then for the second, and so on.
    """
    for shoe in range(len(codes)):
        a = b = c = 0  # a total for each bet; not an array, so that they stay in registers
        for hand in range(hands[shoe]):
            code = codes[shoe, hand]
            histogram[code] += 1
            place = BETS_A_PASS * code
            a += gains[unsigned(place)]
            b += gains[unsigned(place + 1)]
            c += gains[unsigned(place + 2)]
        for bet, total in enumerate((a, b, c)):
            nets[bet, shoe] = total >> COUNTED_BITS
            wins[bet, shoe] = total & COUNTED


def holds_hands(codes: Array, hands: Ints) -> bool:
    """Whether `codes` has a row for each shoe, long enough for its hands."""
    return len(codes) == len(hands) and hands.max(initial=0) <= codes.shape[1]
