"""Side bets on our first two cards, the up card and the dealer's blackjack."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import Bet, LinesByCards, first_lines
from cardsim_parallel.casino.bets.two_cards import (
    RANK,
    SUIT,
    any_card_matching,
    cards_matching,
    two_cards_hold,
)
from cardsim_parallel.casino.blackjack.bonuses import totals_of_cards
from cardsim_parallel.casino.blackjack.settings import SideLine
from cardsim_parallel.casino.cards.text import ALIKE, DECK, VALUE_OF, detail_in

SIDE_ROUNDS = "side rounds"  # in the tally
VALUE = VALUE_OF[:DECK].astype(np.int64)
_ACE_THEN_TEN = np.outer(VALUE == 1, VALUE == 10)
DEALER_BLACKJACK = _ACE_THEN_TEN | _ACE_THEN_TEN.T  # by the up card and the dealer's second card


class SideBet(Bet):
    """A bet that our two cards and the dealer's first two settle."""

    hands_column = SIDE_ROUNDS

    def __init__(self, name: str, lines: Sequence[SideLine]) -> None:
        super().__init__(name, lines)
        # By first card, second card, up card, and whether the dealer has a blackjack.
        self.line_of_cards = first_lines(map(_holds, lines), (DECK, DECK, DECK, 2))
        self.needs = detail_in(self.line_of_cards, 3)

    def ways(self, left: Ints) -> list[int]:
        """Count the deals that meet each line, from a shoe with so many of each card `left`.

        A deal is ordered cards: our two, and as many of the dealer's as the bet looks at.
        """
        first, second, up = np.ogrid[:DECK, :DECK, :DECK]
        ways = left[first] * (left[second] - (second == first))
        ups_left = left[up] - (up == first) - (up == second)
        without_blackjack = self.line_of_cards[..., 0]
        with_blackjack = self.line_of_cards[..., 1]
        under_one_up_card = without_blackjack[:, :, :1]
        if (without_blackjack != with_blackjack).any():  # both of the dealer's cards matter
            lines = self.line_of_cards
            ways = ways * ups_left
            # The second cards that would make a blackjack, less any that we hold.
            blackjacks = (DEALER_BLACKJACK @ left)[up] - DEALER_BLACKJACK[up, first]
            blackjacks = blackjacks - DEALER_BLACKJACK[up, second]
            others = left.sum() - 3 - blackjacks
            ways = np.stack([ways * others, ways * blackjacks], axis=-1)
        elif (under_one_up_card != without_blackjack).any():  # only the up card does
            lines = without_blackjack
            ways = ways * ups_left
        else:
            lines = under_one_up_card
        totals = np.zeros(len(self.line_pays), np.int64)
        np.add.at(totals, lines.reshape(-1), ways.reshape(-1))
        return list(totals.tolist())

    def by_cards(self) -> LinesByCards:
        """Give the line by the kinds of our two cards and the dealer's two."""
        kind_of = ALIKE[self.needs]
        kinds = 1 + int(kind_of.max())
        up = np.arange(kinds)[:, None]
        is_blackjack = DEALER_BLACKJACK[:kinds, :kinds].astype(np.int64)
        lines = self.line_of_cards[:kinds, :kinds]
        return LinesByCards(kind_of[:DECK], lines[:, :, up, is_blackjack])


def three_cards_hold(line: SideLine) -> Array:
    """By first card, second card and up card: whether a line's conditions on those hold."""
    conditions = line.conditions
    ours_hold = two_cards_hold(conditions)
    up_holds = any_card_matching(conditions.get("up", ["any"]))
    holds = ours_hold[:, :, None] & up_holds
    for key, fact in _facts().items():
        if key in conditions:
            holds = holds & np.isin(fact, conditions[key])
    if "three_cards" in conditions:
        in_any_order = np.zeros_like(holds)
        for pattern in conditions["three_cards"]:
            for first, second, up in itertools.permutations(cards_matching(pattern, 3)):
                in_any_order |= first[:, None, None] & second[:, None] & up
        holds = holds & in_any_order
    return np.asarray(holds)


def _holds(line: SideLine) -> Array:
    """As `SideBet.line_of_cards` is laid out: whether a line's conditions hold."""
    cards_hold = three_cards_hold(line)
    allowed = line.conditions.get("dealer_blackjack", (False, True))
    without_blackjack = cards_hold & (False in allowed)
    with_blackjack = cards_hold & (True in allowed)
    # Under an up card that can make no blackjack, both halves of the table are the same.
    can_make_blackjack = DEALER_BLACKJACK.any(axis=1)
    with_blackjack = np.where(can_make_blackjack, with_blackjack, without_blackjack)
    return np.stack([without_blackjack, with_blackjack], axis=-1)


@functools.cache
def _facts() -> dict[str, Array]:
    """By a condition's key: the fact that it tests, by first card, second card and up card."""
    cards = np.indices((DECK, DECK, DECK))
    ours = cards[:2]
    up = cards[2]
    suits = SUIT[cards]
    low, middle, high = np.sort(RANK[cards], axis=0)
    is_in_a_row = (middle == low + 1) & (high == low + 2)
    is_ace_high = (low == 0) & (middle == 11) & (high == 12)
    return {
        "total": totals_of_cards(ours),
        "three_card_total": totals_of_cards(cards),
        "flush": (suits == suits[0]).all(axis=0),
        "straight": is_in_a_row | is_ace_high,
        "three_of_a_kind": low == high,
        "matches": (RANK[ours] == RANK[up]).sum(axis=0),
        "suited_matches": (ours == up).sum(axis=0),
    }
