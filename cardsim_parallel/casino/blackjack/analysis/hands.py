"""Every hand that a player can hold: a multiset of values, with a holding of the rules' graph.

The multiset gives the chances of the cards to come, and the holding what may be done.
"""

from functools import cached_property

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.analysis import multisets
from cardsim_parallel.casino.blackjack.analysis.multisets import RANKS
from cardsim_parallel.casino.blackjack.codes import DEALT, DOUBLE, HIT, SPLIT_AT_LIMIT
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.totals import hard_value

DRAWS = (HIT, DOUBLE)  # the plays that take a card


class Hands:
    """They are numbered from the shortest to the longest. One past the last is a bust.

    Here the kinds of card count from 0, so the first ten are the ranks.

    Attributes:
        multiset: By hand, like the next two.
        holding: Its number in the graph.
        size: Its number of cards.
        by_size: The hands of two cards, then those of three, and so on.
        after: By each of DRAWS, then by hand and kind of card: the hand that it makes.
        dealt: By the kinds of the two cards.
        split: By whether its bet is free, then by the kinds of the card split and the second card:
            a hand that cannot be split again.
        allowed: By hand, up card and play.
        rank_of: By kind.
    """

    def __init__(self, graph: HandGraph) -> None:
        self.graph = graph
        self.rank_of = np.array([hard_value(value) - 1 for value in graph.kinds.values[1:]])
        self._holdings = len(graph.holdings.items)
        two_cards = multisets.TWO_CARDS[self.rank_of[:, None], self.rank_of]
        dealt_keys = self._key(two_cards, graph.opening[0, DEALT, 1:, 1:])
        split_keys = self._key(two_cards, graph.opening[:, SPLIT_AT_LIMIT, 1:, 1:])

        levels = [np.union1d(dealt_keys, split_keys)]
        drawn = []
        while len(levels[-1]):
            drawn.append(self._after_a_card(levels[-1]))
            keys = np.unique(drawn[-1])
            levels.append(keys[keys < self._key(multisets.BUST, 0)])
        # Multisets are numbered from the shortest, so these keys are in order.
        self._keys = np.concatenate(levels)
        self.multiset, self.holding = np.divmod(self._keys, self._holdings)
        self.size = multisets.SIZE[self.multiset]
        self.bust = len(self._keys)
        stops = np.cumsum([len(level) for level in levels[:-1]]).tolist()
        self.by_size = [slice(*ends) for ends in zip([0, *stops], stops, strict=False)]
        numbers = self._keys.searchsorted(np.concatenate(drawn, axis=1))
        self.after = dict(zip(DRAWS, numbers, strict=True))
        self.dealt = self._keys.searchsorted(dealt_keys)
        self.split = self._keys.searchsorted(split_keys)
        self.allowed = graph.allowed[self.holding]

    def find(self, multiset: int, holding: int) -> int | None:
        """Give the number of a hand, or None if no round can come to it."""
        found = np.flatnonzero(self._keys == self._key(multiset, holding))
        if len(found):
            return int(found[0])
        return None

    def kinds_of(self, rank: int) -> Ints:
        return np.flatnonzero(self.rank_of == rank)

    def reached_from(self, starts: Ints) -> Array:
        """By hand: whether it is one of these, or more cards can make it of one."""
        reached = np.zeros(self.bust + 1, bool)
        reached[starts] = True
        for level in self.by_size:
            for after in self.after.values():
                reached[after[level][reached[level]]] = True
        return reached[:-1]

    @cached_property
    def after_splitting(self) -> list[Array]:
        """By rank, then by hand: whether splitting a pair of that rank can lead to it."""
        return [self.reached_from(self.split[:, self.kinds_of(rank)]) for rank in RANKS]

    def _key(self, multiset: Array | int, holding: Array | int) -> Array:
        return np.asarray(multiset * self._holdings + np.asarray(holding, np.int64))

    def _after_a_card(self, keys: Ints) -> Array:
        """By each of DRAWS, these hands and the kind drawn: the key of the hand that is made.

        A play that is never allowed leads to a bust.
        """
        multiset, holding = np.divmod(keys, self._holdings)
        longer = multisets.AFTER[multiset][:, self.rank_of]
        made = []
        for play in DRAWS:
            is_allowed = self.graph.allowed[holding, :, play].any(axis=1)
            cards = np.where(is_allowed[:, None], longer, multisets.BUST)
            made.append(self._key(cards, self.graph.after[play, 1:].T[holding]))
        return np.array(made)
