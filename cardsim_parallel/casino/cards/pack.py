"""The cards that a shoe is filled with."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.cards.text import (
    ANY_TEN,
    CODES,
    DECK,
    NO_SUIT,
    RANK_OF,
    RANKS,
    TEN,
    VALUE_OF,
    card_name,
)
from cardsim_parallel.errors import InputError

_STANDARD_DECK = CODES[:DECK]
_SPANISH_DECK: Bytes = _STANDARD_DECK[RANK_OF[:DECK] != TEN]


class Pack(NamedTuple):
    """So many decks, of 52 cards, or of 48 if they are Spanish and lack their ten-spots."""

    decks: int
    is_spanish: bool = False

    @property
    def deck(self) -> Bytes:
        """The cards of one deck, in their order before the shuffle."""
        if self.is_spanish:
            return _SPANISH_DECK
        return _STANDARD_DECK

    @property
    def cards(self) -> int:
        return len(self.deck) * self.decks

    @property
    def fresh(self) -> Ints:
        """How many it holds of each of the 52 cards."""
        return self.decks * np.bincount(self.deck, minlength=DECK)

    @property
    def by_rank(self) -> Ints:
        """How many it holds of each of the 13 ranks."""
        return self.decks * np.bincount(RANK_OF[self.deck])

    @property
    def by_value(self) -> Ints:
        """How many it holds of each value, from the ace to ten."""
        return self.decks * np.bincount(VALUE_OF[self.deck] - 1)

    def check_holds(self, cards: Bytes) -> None:
        """Refuse cards that cannot all have come from this pack."""
        ranks = RANK_OF[cards[cards < ANY_TEN]]
        if self.is_spanish and (ranks == TEN).any():
            raise InputError("has a ten-spot, which a Spanish deck lacks; write J, Q or K")
        # Each check has what to count, the most there may be of one, and how to name it.
        checks = [
            (cards[cards < NO_SUIT], self.decks, card_name),
            (ranks, 4 * self.decks, lambda rank: f"rank {RANKS[rank]}"),
            (VALUE_OF[cards], int(self.by_value[-1]), lambda value: f"value {value}"),
        ]
        for items, limit, name in checks:
            counts = np.bincount(items, minlength=1)
            if counts.max() > limit:
                raise InputError(
                    f"has {counts.max()} of {name(int(counts.argmax()))}, but game.decks = "
                    f"{self.decks} holds {limit}; correct the cards or game.decks"
                )

    def less(self, removed: Bytes) -> Ints:
        """How many of each of the 52 cards remain. A vague card leaves the fullest pile it fits."""
        self.check_holds(removed)
        left = self.fresh
        for card in sorted(removed.tolist()):
            fullest = np.argmax(left * self.fits(card))
            left[fullest] -= 1
        return left

    @staticmethod
    def fits(card: int) -> Array:
        """By each of the 52 cards: whether it may be the one that a user wrote, perhaps vaguely."""
        if card < NO_SUIT:
            known = CODES
        elif card < ANY_TEN:
            known = RANK_OF
        else:
            known = VALUE_OF
        return np.asarray(known[:DECK] == known[card])
