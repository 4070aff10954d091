"""Side bets on our first two cards, the up card and the dealer's blackjack."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import Bet, LinesByCards, first_lines
from cardsim_parallel.casino.bets.two_cards import (
    RANK,
    SUIT,
    any_card_matching,
    cards_matching,
    two_cards_hold,
)
from cardsim_parallel.casino.blackjack.rules import hand_of
from cardsim_parallel.casino.blackjack.settings import SideLine
from cardsim_parallel.casino.cards.text import ALIKE, DECK, VALUE_OF, detail_in

SIDE_ROUNDS = "side rounds"  # in the tally
VALUE = VALUE_OF[:DECK].astype(np.int64)
# By the up card and the dealer's second card.
DEALER_BLACKJACK = (np.multiply.outer(VALUE, VALUE) == 10) & (np.add.outer(VALUE, VALUE) == 11)


class SideBet(Bet):
    hands_column = SIDE_ROUNDS

    def __init__(self, name: str, lines: Sequence[SideLine]) -> None:
        super().__init__(name, lines)
        # By first card, second card, up card, and whether the dealer has a blackjack.
        self.line_of_cards = first_lines(map(_holds, lines), (DECK, DECK, DECK, 2))
        self.needs = detail_in(self.line_of_cards, 3)

    def ways(self, left: Ints) -> list[int]:
        """Of ordered cards: our two, and as many of the dealer's as the bet looks at."""
        first, second, up = np.ogrid[:DECK, :DECK, :DECK]
        ways = left[first] * (left[second] - (second == first))
        lines, bins = self.line_of_cards, len(self.line_pays)
        if (lines[..., 0] != lines[..., 1]).any():
            ways = ways * (left[up] - (up == first) - (up == second))
            blackjacks = (DEALER_BLACKJACK @ left)[up] - DEALER_BLACKJACK[up, first]
            blackjacks = blackjacks - DEALER_BLACKJACK[up, second]
            ways = np.stack([ways * (left.sum() - 3 - blackjacks), ways * blackjacks], axis=-1)
        elif (lines[:, :, :1, 0] != lines[..., 0]).any():
            ways, lines = ways * (left[up] - (up == first) - (up == second)), lines[..., 0]
        else:
            lines = lines[:, :, :1, 0]
        totals = np.zeros(bins, np.int64)
        np.add.at(totals, lines.reshape(-1), ways.reshape(-1))
        return list(totals.tolist())

    def by_cards(self) -> LinesByCards:
        kinds = 1 + int(ALIKE[self.needs].max())
        blackjack = DEALER_BLACKJACK[:kinds, :kinds].astype(np.int64)
        lines = self.line_of_cards[:kinds, :kinds][:, :, np.arange(kinds)[:, None], blackjack]
        return LinesByCards(ALIKE[self.needs][:DECK], lines)


def three_cards_hold(line: SideLine) -> Array:
    """By first card, second card and up card: whether a line's conditions on those hold."""
    conditions = line.conditions
    holds = two_cards_hold(conditions)[:, :, None] & any_card_matching(
        conditions.get("up", ["any"])
    )
    for key in conditions.keys() & _facts().keys():
        holds = holds & np.isin(_facts()[key], conditions[key])
    if "three_cards" in conditions:
        in_any_order = np.zeros_like(holds)
        for pattern in conditions["three_cards"]:
            for first, second, up in itertools.permutations(cards_matching(pattern, 3)):
                in_any_order |= first[:, None, None] & second[:, None] & up
        holds = holds & in_any_order
    return np.asarray(holds)


def _holds(line: SideLine) -> Array:
    conditions, holds = line.conditions, three_cards_hold(line)
    allowed = conditions.get("dealer_blackjack", (False, True))
    with_blackjack = holds & (True in allowed) & DEALER_BLACKJACK.any(axis=1)
    holds = holds & (False in allowed)
    # Under an up card that can make no blackjack, both halves of the table are the same.
    return np.stack([holds, np.where(DEALER_BLACKJACK.any(axis=1), with_blackjack, holds)], axis=-1)


@functools.cache
def _facts() -> dict[str, Array]:
    """By first card, second card and up card."""
    cards = np.indices((DECK,) * 3)
    values, suits = VALUE[cards], SUIT[cards]
    low, middle, high = np.sort(RANK[cards], axis=0)
    totals = np.array([[hand_of(hard, ace).total for ace in (False, True)] for hard in range(31)])

    def total(values: Array) -> Array:
        return np.asarray(totals[values.sum(axis=0), (values == 1).any(axis=0).astype(np.int64)])

    ace_high = (low == 0) & (middle == 11) & (high == 12)
    return {
        "total": total(values[:2]),
        "three_card_total": total(values),
        "flush": (suits == suits[0]).all(axis=0),
        "straight": ((middle == low + 1) & (high == low + 2)) | ace_high,
        "three_of_a_kind": low == high,
        "matches": (RANK[cards[:2]] == RANK[cards[2]]).sum(axis=0),
        "suited_matches": (cards[:2] == cards[2]).sum(axis=0),
    }
