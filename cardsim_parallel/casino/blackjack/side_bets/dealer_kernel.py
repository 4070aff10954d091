"""Finding the line that each round meets, of a bet on the dealer's final hand.

Where the dealer had no need to draw, the next cards are looked at, and stay in the shoe.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.bets.two_cards import RED, SUIT
from cardsim_parallel.casino.blackjack.codes import BUST
from cardsim_parallel.casino.blackjack.play.tables import LABELS, Tables
from cardsim_parallel.casino.blackjack.side_bets.rounds_kernel import Places
from cardsim_parallel.native.kernel import kernel, require

MIXED, ONE_COLOUR, SUITED = range(3)  # how alike the suits of a hand are
FIRST_TOTAL = 17
# By two cards.
LIKENESS = (np.equal.outer(RED, RED).astype(np.int64) + np.equal.outer(SUIT, SUIT)).astype(np.uint8)


class DealerTable(NamedTuple):
    """Cases are of one class if the same lines hold for them."""

    class_of_start: Array  # by our first card, our second, and the up card
    class_of_ending: Array  # by last card, likeness, total from FIRST_TOTAL, and number of cards
    line_of: Bytes  # by those two classes


class _Drawing(NamedTuple):
    labels: Bytes  # by card, as codes.py holds it
    hits: Bytes  # by hand, like the next
    score: Bytes
    likeness: Bytes


def find_dealer_lines(
    cards: Bytes, available: Ints, seen: Seen, places: Places, tables: Tables, bet: DealerTable
) -> tuple[Bytes, Ints]:
    """Give the lines by shoe and round, and the cards of each shoe that were looked at."""
    shoes, rounds = seen.sizes.shape
    require(
        seen.fits(cards),
        places.seats.shape == places.dealers_turn.shape == (shoes, rounds),
        len(available) == shoes and available.min() >= 1 and available.max() <= cards.shape[1],
    )
    found, needed = np.full((shoes, rounds), NO_HAND, np.uint8), np.zeros(shoes, np.int64)
    drawing = _Drawing(LABELS, tables.dealer_hits, tables.score, LIKENESS)
    _find_dealer_lines(cards, available, seen, places, drawing, bet, found, needed)
    return found, needed


@kernel
def _find_dealer_lines(
    cards: Bytes,
    available: Ints,
    seen: Seen,
    places: Places,
    drawing: _Drawing,
    bet: DealerTable,
    found: Bytes,
    needed: Ints,
) -> None:
    for shoe in range(len(cards)):
        start, row, end = seen.burned[shoe], cards[shoe], available[shoe] - 1
        for i in range(seen.hands[shoe]):
            dealt, seats = row[start:], places.seats[shoe, i]
            start += seen.cards_of[seen.sizes[shoe, i]]
            first, up, second = dealt[places.seat], dealt[seats], dealt[seats + 1 + places.seat]
            gone, last = np.int64(places.dealers_turn[shoe, i]), up
            hand, count, likeness = np.int64(drawing.labels[up]), 1, SUITED
            while drawing.hits[hand]:
                if count == 1 and places.hole_card:
                    last = dealt[2 * seats + 1]
                else:  # should the discards run out too, their last card stands in
                    last, gone = row[min(gone, end)], gone + 1
                hand, count = hand + drawing.labels[last], count + 1
                likeness = min(likeness, drawing.likeness[up, last])
            total = hand % 32 if drawing.score[hand] == BUST else np.int64(drawing.score[hand])
            ending = bet.class_of_ending[last, likeness, total - FIRST_TOTAL, count]
            found[shoe, i] = bet.line_of[bet.class_of_start[first, second, up], ending]
            needed[shoe] = max(needed[shoe], gone)
