"""From shoes to hands, for everything that needs them: the run, trips, `show` and `export`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.bets import SHARED_CODES, BaccaratBet
from cardsim_parallel.casino.baccarat.codes import MOST_CARDS
from cardsim_parallel.casino.baccarat.kernel import (
    Lookup,
    add_pairs,
    count_wins,
    find_lines,
    play_shoes,
    write_letters,
)
from cardsim_parallel.casino.baccarat.procedures import BEHIND_CUT, Procedure, burned, hands_left
from cardsim_parallel.casino.baccarat.rules import LETTERS
from cardsim_parallel.casino.baccarat.tables import Tables, paired_tables, tables
from cardsim_parallel.casino.bets.bet import NO_HAND, Bet
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import ALIKE, CODES, POINTS
from cardsim_parallel.errors import InputError

CARD_OF_POINTS = np.roll(np.arange(10), 1)  # a ten for 0, an ace for 1


class Dealer:
    """Plays shoes out by one procedure, with the cut card after `cut` cards."""

    def __init__(self, decks: int, cut: int, procedure: Procedure) -> None:
        self.decks = decks
        self.pack = Pack(decks)
        self.size = self.pack.cards
        self.tables = tables()
        self._lookup = Lookup(*paired_tables(self.tables))
        self.width = 13 * decks  # the most hands in a shoe, since each takes at least four cards
        self.burns = np.array([burned(procedure, points) for points in range(10)], np.int64)
        self.depth = max(cut, int(self.burns.max())) + BEHIND_CUT  # the most cards it may need
        left = [hands_left(procedure, cut, gone) for gone in range(self.depth)]
        self.closing = left.count(None)  # once so many cards are gone, the last hands begin
        self.hands_left = np.array([count or 0 for count in left], np.uint8)

    def deal(self, shoes: Shoes) -> "Dealt":
        """Play every hand of these shoes."""
        if shoes.from_file and shoes.from_file.holds == "hands":
            return self._follow_hands(shoes, shoes.from_file.sizes)
        points = shoes.shuffled(self.pack, self.depth, POINTS)
        burns = self.burns[points[:, 0]]
        played = play_shoes(points, burns, self.closing, self.hands_left, self._lookup, self.width)
        shoes.require(played.gone)
        return Dealt(self, shoes, points, burns, played.results, played.hands)

    def deal_or_read(self, shoes: Shoes) -> "Dealt | Recorded":
        """As `deal`, but also takes records, which have winners and no cards."""
        if shoes.only_winners:
            return Recorded(shoes)
        return self.deal(shoes)

    def _follow_hands(self, shoes: Shoes, sizes: Ints) -> "Dealt":
        """Play a file of the hands alone: no burn, and no cut card but the end of the cards.

        Args:
            shoes: The file's shoes.
            sizes: How many cards the file gives for each shoe.
        """
        points = shoes.shuffled(self.pack, self.size + MOST_CARDS, POINTS)
        burns = np.zeros(len(shoes), np.int64)
        none_left = np.zeros(points.shape[1], np.uint8)
        played = play_shoes(points, burns, self.size, none_left, self._lookup, self.width + 2)
        gone_after_hand = self.tables.used[played.results].cumsum(axis=1)
        leaves_cards = gone_after_hand < sizes[:, None].astype(gone_after_hand.dtype)
        hands = 1 + leaves_cards.sum(axis=1)
        if hands.max() >= self.width:
            raise InputError(f"has more hands in a shoe than game.decks = {self.decks} can deal")
        is_dealt = np.arange(self.width) < hands[:, None]
        results = np.where(is_dealt, played.results[:, : self.width], NO_HAND).astype(np.uint8)
        return Dealt(self, shoes, points, burns, results, hands)


@dataclass
class Dealt:
    """Some shoes, played out. The costlier views are made when first asked for."""

    dealer: Dealer
    shoes: Shoes
    points: Bytes  # by shoe and card
    burned: Ints  # cards, by shoe
    results: Bytes  # by shoe and hand, padded with NO_HAND
    hands: Ints  # by shoe
    _own_codes: dict[Bet, Array] = field(default_factory=dict)

    @cached_property
    def wins(self) -> dict[str, Ints]:
        """For each winner, the hands that it won in each shoe."""
        banker, decided = count_wins(self.results, self.dealer.tables.first_of)
        return {"banker": banker, "player": decided - banker, "tie": self.hands - decided}

    @cached_property
    def cards(self) -> Bytes:
        return self.shoes.shuffled(self.dealer.pack, self.points.shape[1], CODES)

    @cached_property
    def seen(self) -> Seen:
        shown = np.minimum(self.burned, 1)
        return Seen(self.hands, shown, self.burned, self.results, self.dealer.tables.used)

    @cached_property
    def pair_codes(self) -> Array:
        return add_pairs(self.cards, self.seen, self.results)

    def codes(self, bet: Bet) -> Array:
        """By shoe and hand: where to look in `bet.pays`."""
        if bet.histogram == SHARED_CODES:
            if bet.needs == "values":
                return self.results
            return self.pair_codes
        if bet not in self._own_codes:
            assert isinstance(bet, BaccaratBet)
            self._own_codes[bet] = self._lines_met(bet)
        return self._own_codes[bet]

    def _lines_met(self, bet: BaccaratBet) -> Bytes:
        """By shoe and hand: the line of the bet's pay table that the hand meets."""
        stands_for: Array  # by each code in `cards`: a card that the bet cannot tell from it
        if bet.needs == "values":  # the points will do, which spares shuffling again for the cards
            cards = self.points
            stands_for = CARD_OF_POINTS
        else:
            cards = self.cards
            stands_for = ALIKE["suits"]
        class_of = bet.finder.class_of[np.ix_(stands_for, stands_for)]
        return find_lines(cards, self.points, self.seen, class_of, bet.finder.lines)

    def letters(self) -> Bytes:
        """By shoe and hand: B, P or T, and spaces after the shoe's last hand."""
        return write_letters(self.results, self.dealer.tables.first_of)


class Recorded:
    """A user's records, which give only the winners."""

    def __init__(self, shoes: Shoes) -> None:
        assert shoes.from_file
        self.hands = shoes.from_file.sizes
        self.results = codes_from_letters(shoes.from_file.cards, tables())

    def codes(self, bet: Bet) -> Array:
        if bet.by_column is None:
            raise InputError(
                f"records give only winners, and the bet {bet.name} needs to know the cards; "
                "bet on player, tie or the standard banker"
            )
        return self.results

    @property
    def cards(self) -> NoReturn:
        raise InputError("records give only winners, and a count needs to know the cards")

    # These refuse in the same words.
    points = cards
    seen = cards


def codes_from_letters(letters: Bytes, known: Tables) -> Bytes:
    """A result with the right winner for each B, P or T. Its totals and cards mean nothing."""
    by_letter = np.full(256, NO_HAND, np.uint8)
    by_letter[list(LETTERS.encode())] = known.first_of
    return by_letter[letters]
