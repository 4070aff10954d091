"""Basic strategy. For ordinary rules, validation/strategy_analyser.py derives it independently."""

import functools

from msgspec import structs

from cardsim_parallel.casino.blackjack.chart import Chart
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import read_label
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import CARDS

# Six decks, the dealer stands on soft 17 and peeks, doubling after a split, no surrender.
SIX_DECKS = b"""
hand,   2,  3,  4,  5,  6,  7,  8,  9,  T,  A
5-8,    H,  H,  H,  H,  H,  H,  H,  H,  H,  H
9,      H,  D,  D,  D,  D,  H,  H,  H,  H,  H
10,     D,  D,  D,  D,  D,  D,  D,  D,  H,  H
11,     D,  D,  D,  D,  D,  D,  D,  D,  D,  H
12,     H,  H,  S,  S,  S,  H,  H,  H,  H,  H
13-16,  S,  S,  S,  S,  S,  H,  H,  H,  H,  H
17+,    S,  S,  S,  S,  S,  S,  S,  S,  S,  S
A2-A3,  H,  H,  H,  D,  D,  H,  H,  H,  H,  H
A4-A5,  H,  H,  D,  D,  D,  H,  H,  H,  H,  H
A6,     H,  D,  D,  D,  D,  H,  H,  H,  H,  H
A7,     S,  Ds, Ds, Ds, Ds, S,  S,  H,  H,  H
A8+,    S,  S,  S,  S,  S,  S,  S,  S,  S,  S
22,     P,  P,  P,  P,  P,  P,  H,  H,  H,  H
33,     P,  P,  P,  P,  P,  P,  H,  H,  H,  H
44,     H,  H,  H,  P,  P,  H,  H,  H,  H,  H
55,     D,  D,  D,  D,  D,  D,  D,  D,  H,  H
66,     P,  P,  P,  P,  P,  H,  H,  H,  H,  H
77,     P,  P,  P,  P,  P,  P,  H,  H,  H,  H
88,     P,  P,  P,  P,  P,  P,  P,  P,  P,  P
99,     P,  P,  P,  P,  P,  S,  P,  P,  S,  S
TT,     S,  S,  S,  S,  S,  S,  S,  S,  S,  S
AA,     P,  P,  P,  P,  P,  P,  P,  P,  P,  P
"""

# A change to that chart: the hand, the dealer's cards, the play, and whether the rules call for it.
_Change = tuple[str, str, str, bool]


def basic_strategy(graph: HandGraph) -> Chart:
    """Give the printed chart for common rules; for others, derive one from the nearest of those."""
    rules = graph.rules
    # Losing only the first bet to a blackjack comes to the same as a peek.
    nearest = structs.replace(rules, hole_card=not rules.loses_every_bet, original_bets_only=False)
    chart = _printed_chart(nearest)
    usual_doubles = {10, 11} <= set(rules.hard_doubles or (10, 11))  # which its splits count on
    if rules.surrenders_early or not rules.is_ordinary or not usual_doubles:
        from cardsim_parallel.casino.blackjack.analysis.best_chart import best_chart
        from cardsim_parallel.casino.blackjack.analysis.solver import Solver

        return best_chart(Solver(graph), chart)
    return chart


@functools.cache
def _six_decks() -> Chart:
    return read_chart(SIX_DECKS)


def _printed_chart(rules: BlackjackSettings) -> Chart:
    """Give the six-deck chart, with the changes that these rules call for."""
    chart = dict(_six_decks())
    changes = _changes(rules)
    if rules.surrender == "late":
        changes += _surrenders(rules)
    for label, ups, cell, applies in changes:
        if applies:
            row = read_label(label)[0]
            for up in ups:
                chart[row, CARDS[up.lower()]] = cell
    return chart


def _changes(rules: BlackjackSettings) -> list[_Change]:
    """List the changes for every rule but surrender."""
    decks = rules.decks
    h17 = rules.hit_soft_17
    das = rules.double_after_split
    peek = rules.hole_card
    return [
        ("8", "56", "Dh", decks == 1),
        ("9", "2", "Dh", decks <= 2),
        ("11", "T", "H", not peek),
        ("11", "A", "Dh", peek and (h17 or decks <= 2)),
        ("A2", "4", "Dh", decks == 1),
        ("A2", "5", "H", decks >= 10 or (decks == 9 and not h17)),
        ("A3", "4", "Dh", decks == 1 or (decks == 2 and h17)),
        ("A4", "4", "H", decks >= 27 and not h17),
        ("A6", "2", "Dh", decks == 1),
        ("A7", "2", "Ds", h17 and decks >= 2),
        ("A7", "A", "S", not h17 and decks <= 2),
        ("A8", "6", "Ds", h17 or decks == 1),
        ("22", "2", "H", not das),
        ("22", "3", "H", not das and decks >= 2),
        ("33", "23", "H", not das),
        ("33", "8", "P", das and decks == 1),
        ("44", "4", "P", das and decks == 1),
        ("44", "56", "Dh", not das and decks == 1),
        ("44", "56", "H", not das and decks >= 2),
        ("66", "2", "H", not das and decks >= 3),
        ("66", "7", "P", das and decks <= 2),
        ("77", "8", "P", das and decks <= 2),
        ("77", "T", "S", decks == 1),
        ("88", "TA", "H", not peek),
        ("99", "A", "P", decks == 1 and h17 and das and peek),
        ("AA", "A", "H", not peek and not rules.hit_split_aces),
    ]


def _surrenders(rules: BlackjackSettings) -> list[_Change]:
    """List the changes for late surrender."""
    decks = rules.decks
    h17 = rules.hit_soft_17
    das = rules.double_after_split
    peek = rules.hole_card
    return [
        ("15", "T", "Rh", decks >= 2),
        ("15", "A", "Rh", h17),
        ("16", "9", "Rh", decks >= 4),
        # Standing on the 16s against a ten that cannot surrender would gain 0.0015 points with six
        # decks. Printed charts hit them, and the published edges follow the charts; so do we.
        ("16", "TA", "Rh", True),
        ("17", "A", "Rs", h17),
        ("77", "T", "Rs", decks == 1),
        ("77", "A", "Rh", decks == 1 and h17),
        ("88", "T", "Rh", not peek),
        ("88", "A", "Rh", not peek and (h17 or decks >= 2)),
        ("88", "A", "Rp", peek and h17 and (decks >= 3 or (decks == 2 and not das))),
    ]
