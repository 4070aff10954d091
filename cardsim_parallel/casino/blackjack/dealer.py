"""From shoes to rounds, for the run, trips and `show`."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO, LAST_START, NEEDED, ROUNDS
from cardsim_parallel.casino.blackjack.counting import Count
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy import Strategy
from cardsim_parallel.casino.blackjack.tables import LABELS, build_tables
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import DECK


class Rounds(NamedTuple):
    nets: Array  # ticks for a bet of one unit, by shoe, round and seat
    counts: Array  # by shoe and round, as codes.py holds them
    endings: Ints
    notes: Ints

    @property
    def rounds(self) -> Ints:
        return self.endings[ROUNDS, :]


class Dealer:
    def __init__(self, rules: BlackjackSettings, strategy: Strategy, count: Count | None) -> None:
        self.rules, self.count = rules, count
        self.tables = build_tables(rules, strategy)
        self.size = DECK * rules.decks
        self.cut = max(rules.cut_card, rules.burn + 1)  # cut = 1 is one round, whatever is burned
        # Enough for all but one last round in hundreds; that shoe is then dealt again, in full.
        self.depth = min(self.size, self.cut + 9 + 4 * rules.players)
        self.most_rounds = -(-(self.cut - rules.burn) // (2 * rules.players + 1))
        if count:
            self._tags = np.zeros(codes.CARDS, np.int64)
            self._tags[LABELS[:10]] = count.tags.by_rank[:10]
            self._per_unseen = count.per_unseen()
            self._insure_from = COUNT_ZERO + strategy.indices.insurance

    def deal(self, shoes: Shoes) -> Rounds:
        decks = self.rules.decks
        available = np.minimum(shoes.sizes(decks), self.depth)
        played = self.play(shoes.shuffled(decks, self.depth, LABELS), available)
        if (short := np.flatnonzero(played.endings[NEEDED] > available)).size:
            discards = played.endings[LAST_START, short]
            again = self.play(*self.with_discards(shoes.take(short), discards, LABELS))
            shoes.take(short).require(np.minimum(again.endings[NEEDED], self.size))
            played.nets[short], played.endings[:, short] = again.nets, again.endings
        return played

    def with_discards(self, shoes: Shoes, discards: Ints, labels: Bytes) -> tuple[Bytes, Ints]:
        """Whole shoes followed by their reshuffled discards, and how many cards that makes.

        A round that outlasts even those is void.
        """
        cards = shoes.shuffled(self.rules.decks, self.size, labels)
        sizes = shoes.sizes(self.rules.decks)
        available = np.where(sizes < self.size, sizes, sizes + discards)
        return np.hstack([cards, shoes.reshuffled(cards, discards)]), available

    def play(self, cards: Bytes, available: Ints, keep_notes: bool = False) -> Rounds:
        from cardsim_parallel.casino.blackjack.kernel import Counter, Deal, play_shoes

        rules, count, counter = self.rules, self.count, None
        deal = Deal(
            rules.players, rules.max_hands, rules.hole_card, rules.burn, self.cut, self.size
        )
        if count:
            counter = Counter(
                self._tags,
                self._per_unseen,
                *count.rounders(),
                count.initial * count.tags.scale,
                self._insure_from,
                np.zeros(cards.shape[1] + 1, np.int32),
            )
        pages = self.most_rounds if keep_notes else 1
        notes = np.zeros((pages, rules.players * rules.max_hands + 1, codes.NOTE_FIELDS), np.int64)
        nets = np.empty((len(cards), self.most_rounds, rules.players), np.int16)
        counts = np.empty((len(cards), self.most_rounds), np.uint16)
        endings = np.empty((codes.SHOE_FIELDS, len(cards)), np.int64)
        play_shoes(cards, available, deal, self.tables, counter, notes, nets, counts, endings)
        return Rounds(nets, counts, endings, notes)
