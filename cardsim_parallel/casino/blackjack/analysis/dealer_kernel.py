"""The chances of the dealer's totals, from many shoes at once.

Every order of a multiset of cards is equally likely. So the chance of ending on a multiset is that
of one order, times the number of orders in which the dealer would draw just those cards.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.rules import dealer_hits
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned

FINALS = np.arange(17, 22)
LANES = 64  # shoes side by side, which the processor multiplies several at a time


class DealerHands(NamedTuple):
    # A row a hand: an earlier hand, the rank that makes it this one, and how many of that rank and
    # how many cards in all the earlier one holds. Row 0 is the empty hand.
    draws: Ints
    # A row for each finished hand and up card: the hand, 10 x its place in FINALS + the up card,
    # and the number of orders.
    endings: Ints


def dealer_totals(rules: BlackjackSettings, shoes: Floats) -> Floats:
    """Give the dealer's chances by shoe, total from 17 to 21, and up card. A natural is not a 21.

    Args:
        shoes: A row of counts for each shoe, with the up card still among them.
    """
    dealer = _dealer_hands(rules.hit_soft_17)
    blocks = math.ceil(len(shoes) / LANES)
    # By block, rank and lane. Repeats of the first shoes fill up the last block.
    lanes = np.resize(shoes, (blocks, LANES, 10)).transpose(0, 2, 1).copy()
    # One over the cards left, after each number of draws. Where none are, the chance is 0 anyway.
    gone = np.arange(dealer.draws[:, 3].max() + 1)
    per_card = 1 / np.maximum(lanes.sum(axis=1, keepdims=True) - gone[:, None], 1)
    chances = np.zeros((blocks, 10 * len(FINALS), LANES))
    require(shoes.shape[1] == 10, lanes.dtype == np.float64)
    of_order = np.ones((len(dealer.draws), LANES))
    _add_endings(lanes, per_card, dealer, of_order, chances)
    # So far these include the chance of that up card.
    of_up = lanes * per_card[:, :1]
    by_total = chances.reshape(blocks, len(FINALS), 10, LANES)
    by_total /= np.where(of_up == 0, 1, of_up)[:, None]
    by_shoe = by_total.transpose(0, 3, 1, 2).reshape(-1, len(FINALS), 10)
    return by_shoe[: len(shoes)]


@kernel
def _add_endings(
    shoes: Floats, per_card: Floats, dealer: DealerHands, of_order: Floats, chances: Floats
) -> None:
    """Add the chance of each of the dealer's finished hands to that of its total and up card.

    Args:
        shoes: The cards left, by block, rank and lane.
        per_card: One over all the cards left, by block, number of draws and lane.
        of_order: Room for the chance of one order of each hand, by hand and lane. Row 0 holds 1.
        chances: By block, 10 x the total's place in FINALS + the up card, and lane.
    """
    draws, endings = dealer
    for block in range(len(shoes)):
        for hand in range(1, len(draws)):
            before = of_order[unsigned(draws[hand, 0])]
            left = shoes[block, unsigned(draws[hand, 1])]
            held = draws[hand, 2]
            share = per_card[block, unsigned(draws[hand, 3])]
            after = of_order[hand]
            for lane in range(len(after)):
                after[lane] = before[lane] * (left[lane] - held) * share[lane]
        for row in range(len(endings)):
            chance = of_order[unsigned(endings[row, 0])]
            total = chances[block, endings[row, 1]]
            orders = endings[row, 2]
            for lane in range(len(total)):
                total[lane] += orders * chance[lane]


@functools.cache
def _dealer_hands(hit_soft_17: bool) -> DealerHands:
    """List every unbusted hand that the dealer can hold, and those on which the dealer stands."""
    rules = BlackjackSettings(hit_soft_17=hit_soft_17)
    orders = np.zeros((hands.BUST + 1, 10), np.int64)  # by hand and up card
    orders[hands.AFTER[0], hands.RANKS] = 1
    rows = {0: 0}  # by hand: its row of `draws`
    draws = [(0, 0, 0, 0)]
    endings = []
    for hand, total in enumerate(hands.TOTALS):  # a hand comes after all that lead to it
        if hand not in rows or hand == hands.NATURAL:
            continue
        if not dealer_hits(rules, total):
            place = 10 * (total.total - 17)
            for up, ways in enumerate(orders[hand]):
                if ways:
                    endings.append((rows[hand], place + up, ways))
            continue
        orders[hands.AFTER[hand]] += orders[hand]
        for rank, drawn in enumerate(hands.AFTER[hand].tolist()):
            if drawn != hands.BUST and drawn not in rows:
                rows[drawn] = len(draws)
                draws.append((rows[hand], rank, hands.COUNTS[hand, rank], hands.SIZE[hand]))
    return DealerHands(np.array(draws, np.int64), np.array(endings, np.int64))
