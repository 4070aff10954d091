"""Look-up tables for the kernels, generated from `rules`."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes
from cardsim_parallel.casino.baccarat.codes import RESULTS
from cardsim_parallel.casino.baccarat.rules import WINNERS, Result, finish_hand


class Tables(NamedTuple):
    results: list[Result]  # all that can happen: Banker's wins, then Player's, then ties
    result_of: Bytes  # by Player's total, Banker's total, fifth card and sixth card
    winner_of: Bytes  # by result, as an index into WINNERS
    first_of: Bytes  # the first result of each winner
    used: Bytes  # cards, by result


@functools.cache
def tables() -> Tables:
    """Play out every pair of totals with every fifth and sixth card, and tabulate the results."""
    hands = []
    for player, banker, fifth, sixth in itertools.product(range(10), repeat=4):
        hands.append(finish_hand(player, banker, fifth, sixth))
    results = sorted(set(hands), key=lambda result: (WINNERS.index(result.winner), result))
    index = {result: i for i, result in enumerate(results)}
    result_of = np.array([index[hand] for hand in hands], np.uint8).reshape(10, 10, 10, 10)
    winner_of = np.full(RESULTS, len(WINNERS), np.uint8)  # the padding has no winner
    used = np.zeros(RESULTS, np.uint8)
    for i, result in enumerate(results):
        winner_of[i] = WINNERS.index(result.winner)
        used[i] = result.cards
    first_of = np.searchsorted(winner_of, range(len(WINNERS))).astype(np.uint8)
    return Tables(results, result_of, winner_of, first_of, used)


def paired_tables(known: Tables) -> tuple[Array, Array]:
    """`result_of` rearranged for a kernel that reads two cards at once, as `first + 256 * second`.

    Cards go to Player and Banker in turn, so adding the first two reads gives
    `Player's sum + 256 * Banker's sum`. By that number, the first table (19 x 256 long) gives a
    place in the second (4 x 2560 long), and that place plus the third read holds the result, with
    its number of cards. The third read reaches only ten of every 256 places, so
    25 openings share each block.

    With points 7 2 8 4 3 9, the reads are 519, 1032 and 2307. 519 + 1032 is 15 + 256 * 6: Player
    has 5 and Banker 6. That is opening 56, at place 2 * 2560 + 6 * 10. The result is 2307 further.
    """
    result_of = known.result_of
    player, banker, fifth, sixth = np.indices(result_of.shape)
    block, slot = np.divmod(10 * player + banker, 25)
    place = 2560 * block + 10 * slot
    ending = np.zeros(4 * 2560, np.uint16)
    third_read = fifth + 256 * sixth
    ending[place + third_read] = known.used[result_of] + 256 * result_of.astype(np.uint16)
    banker_sum, player_sum = np.divmod(np.arange(19 * 256), 256)
    opening = place[player_sum % 10, banker_sum % 10, 0, 0].astype(np.uint16)
    return opening, ending
