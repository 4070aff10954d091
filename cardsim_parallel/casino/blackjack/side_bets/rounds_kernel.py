"""Finding the line of a side bet that each round meets."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.native.kernel import kernel, require


class Places(NamedTuple):
    """Where a round's cards lie. Each seat gets a card, then the dealer, then each seat again."""

    seat: int  # ours, from 0
    seats: Bytes  # by shoe and round, like the next
    dealers_turn: Array  # the cards gone once every seat has played
    hole_card: bool


def find_lines(cards: Bytes, seen: Seen, places: Places, blackjack: Array, lines: Bytes) -> Bytes:
    """Give the line of a bet that each round meets, by shoe and round.

    Args:
        cards: By shoe and place.
        blackjack: `bets.DEALER_BLACKJACK`.
        lines: The bet's `line_of_cards`.
    """
    shoes, rounds = seen.sizes.shape
    require(seen.fits(cards), places.seats.shape == places.dealers_turn.shape == (shoes, rounds))
    found = np.full((shoes, rounds), NO_HAND, np.uint8)
    _find_lines(cards, seen, places, blackjack.view(np.uint8), lines, found)
    return found


@kernel
def _find_lines(
    cards: Bytes, seen: Seen, places: Places, blackjack: Bytes, lines: Bytes, found: Bytes
) -> None:
    for shoe in range(len(cards)):
        gone = seen.burned[shoe]
        for i in range(seen.hands[shoe]):
            dealt = cards[shoe, gone:]
            seats = places.seats[shoe, i]
            gone += seen.cards_of[seen.sizes[shoe, i]]
            first = dealt[places.seat]
            up = dealt[seats]
            second = dealt[seats + 1 + places.seat]
            turn = places.dealers_turn[shoe, i]
            # With no hole card, the dealer's second card comes once every seat has played.
            hole = dealt[2 * seats + 1] if places.hole_card else cards[shoe, turn]
            found[shoe, i] = lines[first, second, up, blackjack[up, hole]]
