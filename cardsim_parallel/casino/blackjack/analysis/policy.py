"""A play for every hand, which may turn on its very cards and not only on their total."""

import functools
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array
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
            """Give the number of a choice. One not met before gets the next."""
            return numbers.setdefault((hand, CARD_VALUES[up]), len(numbers))

        @functools.cache
        def against_each(hand: Hand) -> list[int]:
            return [number(hand, up) for up in RANKS]

        def unsplit(hand: int) -> list[int]:
            """Give the choice that a hand faces against each up card."""
            if SIZE[hand] == 2:
                return [number(hands.as_dealt(rules, hand, up), up) for up in RANKS]
            if SIZE[hand] < 2:
                # Such hands are never played, so any choice will do: here, the last hand's.
                hand = hands.BUST - 1
            return against_each(hands.as_dealt(rules, hand, up=0))

        def after_split(pair: int) -> list[list[int]]:
            """Give the choices of a split card of this value, by second card and up card."""
            split_hands = [two_cards(rules, pair, card, SPLIT_AT_LIMIT, 0) for card in CARD_VALUES]
            return [against_each(hand) for hand in split_hands]

        # These two have the shapes of a Policy's, and hold places in `every`.
        self.unsplit = np.array([unsplit(hand) for hand in range(hands.BUST)])
        self.after_split = np.array([after_split(pair) for pair in CARD_VALUES])
        self.every = list(numbers)  # each is a hand, and the value of the dealer's card
        self.legal = np.array([_legal_plays(hand) for hand, _ in self.every])  # by choice and play

    def policy_of(self, strategy: Strategy) -> Policy:
        """Give the plays that a strategy makes at a count of 0."""
        plays = np.array([strategy.decide(hand, up) for hand, up in self.every])
        return Policy(plays[self.unsplit], plays[self.after_split])


def _legal_plays(hand: Hand) -> tuple[bool, ...]:
    """Say whether a hand may make each play, in the order of codes.py. It may always stand."""
    return True, hand.may_hit, hand.may_split, hand.may_double, hand.may_surrender
