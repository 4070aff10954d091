"""From shoes to hands, for everything that needs them: the run, trips, `show` and `export`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import FIELD, FIELD_BITS, NO_HAND
from cardsim_parallel.casino.baccarat.kernel import Lookup, add_pairs, play_shoes, write_letters
from cardsim_parallel.casino.baccarat.procedures import BEHIND_CUT, Procedure, burned, hands_left
from cardsim_parallel.casino.baccarat.rules import LETTERS, WINNERS
from cardsim_parallel.casino.baccarat.tables import POINTS, Tables, paired_tables, tables
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import CODES, DECK


class Dealer:
    def __init__(self, decks: int, cut: int, procedure: Procedure) -> None:
        self.decks, self.size, self.tables = decks, DECK * decks, tables()
        self._lookup = Lookup(*paired_tables(self.tables.result_of), self.tables.progress)
        self.width = 13 * decks  # a hand takes at least four cards
        self.burns = np.array([burned(procedure, points) for points in range(10)], np.int64)
        self.depth = max(cut, int(self.burns.max())) + BEHIND_CUT
        left = [hands_left(procedure, cut, gone) for gone in range(self.depth)]
        self.closing = left.count(None)  # once so many cards are gone, the last hands begin
        self.hands_left = np.array([count or 0 for count in left], np.uint8)

    def deal(self, shoes: Shoes) -> "Dealt":
        points = shoes.shuffled(self.decks, self.depth, POINTS)
        burns = self.burns[points[:, 0]]
        results, progress = play_shoes(
            points, burns, self.closing, self.hands_left, self._lookup, self.width
        )
        shoes.require(progress & FIELD)
        wins: dict[str, Ints] = {
            name: progress >> FIELD_BITS * i & FIELD for i, name in enumerate(WINNERS, start=1)
        }
        hands = wins["banker"] + wins["player"] + wins["tie"]
        return Dealt(self, shoes, points, burns, results, hands, wins)


@dataclass
class Dealt:
    """Some shoes, played out. The costlier views are made when first asked for."""

    dealer: Dealer
    shoes: Shoes
    points: Bytes
    burned: Ints
    results: Bytes
    hands: Ints
    wins: dict[str, Ints]

    @cached_property
    def cards(self) -> Bytes:
        return self.shoes.shuffled(self.dealer.decks, self.dealer.depth, CODES)

    @cached_property
    def pair_codes(self) -> Array:
        used = self.dealer.tables.used
        return add_pairs(self.cards, self.burned, self.results, self.hands, used)

    def codes(self, with_pairs: bool) -> Array:
        return self.pair_codes if with_pairs else self.results

    def letters(self) -> Bytes:
        return write_letters(self.results, self.dealer.tables.first_of)


def codes_from_letters(letters: Bytes, known: Tables) -> Bytes:
    """A result with the right winner for each B, P or T. Its totals and cards mean nothing."""
    by_letter = np.full(256, NO_HAND, np.uint8)
    by_letter[list(LETTERS.encode())] = known.first_of
    return by_letter[letters]
