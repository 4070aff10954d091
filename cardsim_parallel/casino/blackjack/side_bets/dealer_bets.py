"""Side bets on the dealer's final hand."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.bets.bet import Bet, LinesByTerms, first_lines, never_pays
from cardsim_parallel.casino.bets.two_cards import any_card_matching
from cardsim_parallel.casino.blackjack.settings import MOST_DEALER_CARDS, SideLine
from cardsim_parallel.casino.blackjack.side_bets.bets import SIDE_ROUNDS, three_cards_hold
from cardsim_parallel.casino.blackjack.side_bets.dealer_kernel import (
    FIRST_TOTAL,
    MIXED,
    SUITED,
    DealerTable,
)
from cardsim_parallel.casino.blackjack.side_bets.dealer_terms import TermCounter, terms_of
from cardsim_parallel.casino.cards.text import DECK, MAX_DECKS, Detail, detail_in, most_detailed

FINAL_HAND_KEYS = {
    "dealer_total",
    "dealer_cards",
    "dealer_last",
    "dealer_suited",
    "dealer_same_colour",
}
HIGHEST_TOTAL = 26


class _Priced(NamedTuple):
    table: DealerTable
    terms: LinesByTerms
    counter: TermCounter


class DealerBet(Bet):
    """A bet on the dealer's final hand. It may also ask about our two cards and the up card."""

    hands_column = SIDE_ROUNDS

    def __init__(self, name: str, lines: Sequence[SideLine], hit_soft_17: bool) -> None:
        super().__init__(name, lines)
        # A worker gets only these and the table, and never needs the terms.
        self._key = (tuple(lines), hit_soft_17)
        self.table = _priced(*self._key).table
        self.needs = _detail_needed(self.table)

    def ways(self, left: Ints) -> list[int]:
        """Count the deals that meet each line, from a shoe with so many of each card `left`.

        A deal is ordered cards: as many as the longest hand that the bet tells apart.
        """
        return _priced(*self._key).counter.ways(left)

    def by_cards(self) -> LinesByTerms:
        return _priced(*self._key).terms


def _detail_needed(table: DealerTable) -> Detail:
    """Say how much must be known of each card to settle a bet."""
    as_if_mixed = table.class_of_ending[:, [MIXED]]
    if (table.class_of_ending != as_if_mixed).any():
        return "suits"
    for_start = detail_in(table.class_of_start, 3)
    for_ending = detail_in(table.class_of_ending, 1)
    return most_detailed((for_start, for_ending))


@functools.lru_cache(maxsize=128)
def _priced(lines: tuple[SideLine, ...], hit_soft_17: bool) -> _Priced:
    """Work out a bet's table and its exact chances. Refuse a line that no shoe can meet."""
    class_of_start, starts = _classes([three_cards_hold(line) for line in lines])
    class_of_ending, endings = _classes([_ending_holds(line) for line in lines])
    holding = (np.outer(start, ending) for start, ending in zip(starts, endings, strict=True))
    line_of = first_lines(holding, (starts.shape[1], endings.shape[1]), refuse_idle=False)
    table = DealerTable(class_of_start, class_of_ending, line_of)
    terms = terms_of(table, loss=len(lines), hit_soft_17=hit_soft_17)
    counter = TermCounter(terms, len(lines))
    ways_in_largest_shoe = counter.ways(np.full(DECK, MAX_DECKS))
    for line in range(len(lines)):
        if not ways_in_largest_shoe[line]:
            raise never_pays(line)
    return _Priced(table, terms, counter)


def _ending_holds(line: SideLine) -> Array:
    """As `DealerTable.class_of_ending` is laid out: whether the line's conditions on those hold."""
    last, likeness, total, cards = np.ogrid[
        :DECK, : SUITED + 1, FIRST_TOTAL : HIGHEST_TOTAL + 1, : MOST_DEALER_CARDS + 1
    ]
    conditions = line.conditions
    totals = conditions.get("dealer_total", range(HIGHEST_TOTAL + 1))
    holds = np.isin(total, [wanted for wanted in totals if wanted != "bust"])
    if "bust" in totals:
        holds = holds | (total > 21)
    last_holds = any_card_matching(conditions.get("dealer_last", ["any"]))
    holds = holds & last_holds[last]
    facts = {
        "dealer_cards": cards,
        "dealer_suited": likeness == SUITED,
        "dealer_same_colour": likeness != MIXED,
        "dealer_blackjack": (total == 21) & (cards == 2),
    }
    for key, fact in facts.items():
        # A fact that the line does not ask about allows every value, and still adds its axis.
        allowed = conditions.get(key, fact)
        holds = holds & np.isin(fact, allowed)
    return np.asarray(holds)


def _classes(holding: list[Array]) -> tuple[Array, Array]:
    """Sort cases into classes, within which the same lines hold.

    Args:
        holding: For each line, whether it holds in each case.

    Returns:
        The class of each case; and by line and class, whether the line holds.
    """
    classes = np.zeros(holding[0].size, np.int64)
    for holds in holding:
        # Each class is split by whether this line holds, and the parts are numbered from 0.
        split = 2 * classes + holds.reshape(-1)
        _, examples, classes = np.unique(split, return_index=True, return_inverse=True)
    by_class = np.array([holds.reshape(-1)[examples] for holds in holding])
    return classes.reshape(holding[0].shape).astype(np.int32), by_class
