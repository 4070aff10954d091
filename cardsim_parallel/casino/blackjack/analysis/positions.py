"""Every position that a round can reach: a hand, and the extra cards that a split has shown."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.analysis import multisets
from cardsim_parallel.casino.blackjack.analysis.hands import DRAWS, Hands
from cardsim_parallel.casino.blackjack.analysis.multisets import RANKS
from cardsim_parallel.casino.blackjack.analysis.splits import extra_cards, most_hands


class Level(NamedTuple):
    """The positions whose hands have one number of cards."""

    stretch: slice  # their numbers
    # By each play that takes a card and that some of them may make, then by position and card: the
    # position that it makes. The card is a kind if they have two cards, and otherwise a rank.
    after: dict[int, Ints]


class Positions:
    """They are numbered in the order of their hands. One past the last is a bust.

    Attributes:
        hand: By position, like the next.
        gone: Its row of `removals`.
        removals: The different sets of cards that positions take out of the shoe.
        levels: From two cards up.
        alone: By hand: its position with no extra cards gone.
        split: By the pair's rank: the positions that its hands begin from. The axes are the extra
            cards, as `extra_cards` lists them, and then those of `Hands.split`.
    """

    def __init__(self, hands: Hands) -> None:
        rules = hands.graph.rules
        # Layer 0 has no extra cards. There is another for each rank that is split and each number
        # of extra cards of that rank.
        layers: list[Array] = [np.ones(hands.bust, bool)]  # whether each hand is in it
        extra_keys = [0]  # by layer: its extra cards, as a multiset
        layers_of_rank = []
        for rank, reached in zip(RANKS, hands.after_splitting, strict=True):
            first_layer = len(layers)
            for extra in extra_cards(most_hands(rules, rank)):
                layers.append(reached)
                extra_keys.append(extra * multisets.KEYS[rank])
            layers_of_rank.append(slice(first_layer, len(layers)))

        self.hand, layer = np.nonzero(np.array(layers).T)
        self.bust = len(self.hand)
        numbers = np.full((len(layers), hands.bust + 1), self.bust, np.int32)  # by layer and hand
        numbers[layer, self.hand] = np.arange(self.bust)
        self.alone = numbers[0, :-1]
        self.split = [numbers[its_layers][:, hands.split] for its_layers in layers_of_rank]

        gone_keys = multisets.KEY_OF[hands.multiset[self.hand]] + np.array(extra_keys)[layer]
        removal_keys, self.gone = np.unique(gone_keys, return_inverse=True)
        self.removals = multisets.counts_of(removal_keys)

        self.levels = []
        for level in hands.by_size:
            stretch = slice(*self.hand.searchsorted([level.start, level.stop]).tolist())
            cards = len(RANKS)
            if level.start == 0:  # only the third card's suit can still matter
                cards = len(hands.rank_of)
            after = {}
            for play in DRAWS:
                if hands.allowed[level, :, play].any():
                    made = hands.after[play][self.hand[stretch], :cards]
                    after[play] = numbers[layer[stretch, None], made]
            self.levels.append(Level(stretch, after))
