"""From shoes to rounds, for the run, trips and `show`."""

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.blackjack import codes
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.counting import Count
from cardsim_parallel.casino.blackjack.kernel import Counter, Deal, Rounds, play_shoes
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy import Strategy
from cardsim_parallel.casino.blackjack.tables import LABELS, build_tables
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import DECK


class Dealer:
    def __init__(self, rules: BlackjackSettings, strategy: Strategy, count: Count | None) -> None:
        self.rules, self.count = rules, count
        self.tables = build_tables(rules, strategy)
        self.size = DECK * rules.decks
        self.cut = max(rules.cut_card, rules.burn + 1)  # cut = 1 is one round, whatever is burned
        # Enough for all but one last round in hundreds; that shoe is then dealt again, in full.
        self.depth = min(self.size, self.cut + 9 + 4 * rules.players)
        if count:
            self._tags = np.zeros(codes.CARDS, np.int64)
            self._tags[LABELS[:10]] = count.tags.by_rank[:10]
            self._per_unseen = count.per_unseen()
            self._insure_from = COUNT_ZERO + strategy.indices.insurance

    def deal(self, shoes: Shoes) -> Rounds:
        decks = self.rules.decks
        available = np.minimum(shoes.sizes(decks), self.depth)
        played = self.play(shoes.shuffled(decks, self.depth, LABELS), available)
        if (short := np.flatnonzero(played.needed > available)).size:
            discards = played.last_start[short]
            again = self.play(*self.with_discards(shoes.take(short), discards, LABELS))
            shoes.take(short).require(np.minimum(again.needed, self.size))
            played.nets[short], played.rounds[short] = again.nets, again.rounds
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
        return play_shoes(cards, available, deal, self.tables, counter, keep_notes)
