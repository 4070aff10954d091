"""A play for every hand, which may turn on its very cards and not only on their total."""

import functools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.hands import CARD_VALUES, RANKS, SIZE
from cardsim_parallel.casino.blackjack.codes import SPLIT_AT_LIMIT
from cardsim_parallel.casino.blackjack.rules import Hand, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy


class Policy(NamedTuple):
    unsplit: Array  # by hand and up card; a hand of three cards or more plays so after a split too
    after_split: Array  # by the pair's rank, second card and up card, where it cannot split again


class Choices:
    """The choices that the rules offer. Many hands face the same one: any three-card 16, say."""

    def __init__(self, rules: BlackjackSettings) -> None:
        numbers: dict[tuple[Hand, int], int] = {}

        def number(hand: Hand, up: int) -> int:
            return numbers.setdefault((hand, CARD_VALUES[up]), len(numbers))

        @functools.cache
        def against_each(hand: Hand) -> list[int]:
            return [number(hand, up) for up in RANKS]

        def unsplit(hand: int) -> list[int]:
            if SIZE[hand] == 2:
                return [number(hands.as_dealt(rules, hand, up), up) for up in RANKS]
            # Hands of under two cards are never played; any choice will do for them.
            return against_each(hands.as_dealt(rules, hand if SIZE[hand] > 2 else -1, 0))

        # These two have the shapes of a Policy's, and hold places in `every`.
        self.unsplit = np.array([unsplit(hand) for hand in range(hands.BUST)])
        self.after_split = np.array(
            [
                [against_each(two_cards(rules, pair, x, SPLIT_AT_LIMIT, 0)) for x in CARD_VALUES]
                for pair in CARD_VALUES
            ]
        )
        self.every = list(numbers)  # each is a hand, and the value of the dealer's card
        # By choice and play, in the order of codes.py.
        self.legal = np.array(
            [(True, x.may_hit, x.may_split, x.may_double, x.may_surrender) for x, _ in numbers]
        )

    def policy_of(self, strategy: Strategy) -> Policy:
        """Its plays at a count of 0."""
        plays = np.array([strategy.decide(hand, up) for hand, up in self.every])
        return Policy(plays[self.unsplit], plays[self.after_split])
