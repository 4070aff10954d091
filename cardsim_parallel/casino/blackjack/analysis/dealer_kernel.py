"""The chances of the dealer's totals, from many shoes at once.

Every order of a multiset of cards is equally likely. So the chance of ending on a multiset is that
of one order, times the number of orders in which the dealer would draw just those cards.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.analysis import multisets
from cardsim_parallel.casino.blackjack.codes import PUSHING_22
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.totals import dealer_hits
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned

LANES = 64  # shoes side by side, which the processor multiplies several at a time


class DealerHands(NamedTuple):
    # A row a hand: an earlier hand, the rank that makes it this one, and how many of that rank and
    # how many cards in all the earlier one holds. Row 0 is the empty hand.
    draws: Ints
    # A row for each finished hand and up card: the hand, 10 x its place among the finals + the up
    # card, and the number of orders.
    endings: Ints


def dealer_finals(rules: BlackjackSettings) -> list[int]:
    """List the dealer's final scores, but for a bust and a natural."""
    finals = list(range(17, 22))
    if rules.dealer_22 == "push":
        finals.append(PUSHING_22)
    return finals


def dealer_totals(rules: BlackjackSettings, shoes: Floats) -> Floats:
    """Give the dealer's chances by shoe, each of `dealer_finals`, and up card.

    Args:
        shoes: A row of counts for each shoe, with the up card still among them.
    """
    finals = len(dealer_finals(rules))
    dealer = _dealer_hands(rules.hit_soft_17, rules.dealer_22 == "push")
    blocks = math.ceil(len(shoes) / LANES)
    # By block, rank and lane. Repeats of the first shoes fill up the last block.
    lanes = np.resize(shoes, (blocks, LANES, 10)).transpose(0, 2, 1).copy()
    # One over the cards left, after each number of draws. Where none are, the chance is 0 anyway.
    gone = np.arange(dealer.draws[:, 3].max() + 1)
    per_card = 1 / np.maximum(lanes.sum(axis=1, keepdims=True) - gone[:, None], 1)
    chances = np.zeros((blocks, 10 * finals, LANES))
    require(shoes.shape[1] == 10, lanes.dtype == np.float64)
    of_order = np.ones((len(dealer.draws), LANES))
    _add_endings(lanes, per_card, dealer, of_order, chances)
    # So far these include the chance of that up card.
    of_up = lanes * per_card[:, :1]
    by_total = chances.reshape(blocks, finals, 10, LANES)
    by_total /= np.where(of_up == 0, 1, of_up)[:, None]
    by_shoe = by_total.transpose(0, 3, 1, 2).reshape(-1, finals, 10)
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
        chances: By block, 10 x its place among the finals + the up card, and lane.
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
def _dealer_hands(hit_soft_17: bool, with_22: bool) -> DealerHands:
    """List every unbusted hand that the dealer can hold, and those on which the dealer stands.

    `with_22` adds the hands of 22, as one more total to stand on.
    """
    rules = BlackjackSettings(hit_soft_17=hit_soft_17)
    orders = np.zeros((multisets.BUST + 1, 10), np.int64)  # by hand and up card
    orders[multisets.AFTER[0], multisets.RANKS] = 1
    rows = {0: 0}  # by hand: its row of `draws`
    draws = [(0, 0, 0, 0)]
    endings = []

    def add_draw(hand: int, rank: int) -> int:
        draws.append((rows[hand], rank, multisets.COUNTS[hand, rank], multisets.SIZE[hand]))
        return len(draws) - 1

    def add_endings(row: int, points: int, orders_by_up: Ints) -> None:
        for up, ways in enumerate(orders_by_up):
            if ways:
                endings.append((row, 10 * (points - 17) + up, ways))

    for hand, total in enumerate(multisets.TOTALS):  # a hand comes after all that lead to it
        if hand not in rows or hand == multisets.NATURAL:
            continue
        if not dealer_hits(rules, total):
            add_endings(rows[hand], total.points, orders[hand])
            continue
        orders[multisets.AFTER[hand]] += orders[hand]
        for rank, drawn in enumerate(multisets.AFTER[hand].tolist()):
            if drawn != multisets.BUST and drawn not in rows:
                rows[drawn] = add_draw(hand, rank)
            if with_22 and multisets.HARD[hand] + multisets.PIPS[rank] == 22:
                add_endings(add_draw(hand, rank), 22, orders[hand])
    return DealerHands(np.array(draws, np.int64), np.array(endings, np.int64))
