"""Finding the line that each round meets, of a bet on the dealer's final hand.

Where the dealer had no need to draw, the next cards are looked at, and stay in the shoe.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.bets.two_cards import RED, SUIT
from cardsim_parallel.casino.blackjack.codes import ACE
from cardsim_parallel.casino.blackjack.play.tables import Tables
from cardsim_parallel.casino.blackjack.side_bets.rounds_kernel import Places
from cardsim_parallel.casino.cards.text import VALUE_OF
from cardsim_parallel.native.kernel import kernel, require

MIXED, ONE_COLOUR, SUITED = range(3)  # how alike the suits of a hand are
FIRST_TOTAL = 17
_TO_DEALER = np.where(VALUE_OF == 1, ACE, VALUE_OF).astype(np.uint8)
_SAME_COLOUR = np.equal.outer(RED, RED)
_SAME_SUIT = np.equal.outer(SUIT, SUIT)
# By two cards.
LIKENESS = np.select([_SAME_SUIT, _SAME_COLOUR], [SUITED, ONE_COLOUR], MIXED).astype(np.uint8)


class DealerTable(NamedTuple):
    """Which line of a bet a round meets. Cases are of one class if the same lines hold."""

    class_of_start: Array  # by our first card, our second, and the up card
    class_of_ending: Array  # by last card, likeness, total from FIRST_TOTAL, and number of cards
    line_of: Bytes  # by those two classes


class _Drawing(NamedTuple):
    labels: Bytes  # by card: what it adds to the dealer's hand
    hits: Bytes  # by hand, like the next
    score: Bytes
    likeness: Bytes


def find_dealer_lines(
    cards: Bytes, available: Ints, seen: Seen, places: Places, tables: Tables, bet: DealerTable
) -> tuple[Bytes, Ints]:
    """Give the lines by shoe and round, and how many cards of each shoe were looked at.

    Args:
        cards: By shoe and place.
        available: By shoe, how many of those cards it really has.
    """
    shoes, rounds = seen.sizes.shape
    require(
        seen.fits(cards),
        places.seats.shape == places.dealers_turn.shape == (shoes, rounds),
        len(available) == shoes and available.min() >= 1 and available.max() <= cards.shape[1],
    )
    found = np.full((shoes, rounds), NO_HAND, np.uint8)
    needed = np.zeros(shoes, np.int64)
    drawing = _Drawing(_TO_DEALER, tables.dealer_hits, tables.score, LIKENESS)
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
    """Play out the dealer's hand in every round, and fill in `found` and `needed`."""
    for shoe in range(len(cards)):
        start = seen.burned[shoe]
        row = cards[shoe]
        end = available[shoe] - 1
        for i in range(seen.hands[shoe]):
            dealt = row[start:]
            seats = places.seats[shoe, i]
            start += seen.cards_of[seen.sizes[shoe, i]]
            first = dealt[places.seat]
            up = dealt[seats]
            second = dealt[seats + 1 + places.seat]
            gone = np.int64(places.dealers_turn[shoe, i])
            last = up
            hand = np.int64(drawing.labels[up])
            count = 1
            likeness = SUITED
            while drawing.hits[hand]:
                if count == 1 and places.hole_card:
                    last = dealt[2 * seats + 1]
                else:  # should the discards run out too, their last card stands in
                    last = row[min(gone, end)]
                    gone = gone + 1
                hand = hand + drawing.labels[last]
                count = count + 1
                likeness = min(likeness, drawing.likeness[up, last])
            # A bust's score does not say its total, but the low five bits of the hand do.
            total = hand % 32 if drawing.score[hand] > 21 else np.int64(drawing.score[hand])
            ending = bet.class_of_ending[last, likeness, total - FIRST_TOTAL, count]
            found[shoe, i] = bet.line_of[bet.class_of_start[first, second, up], ending]
            needed[shoe] = max(needed[shoe], gone)
