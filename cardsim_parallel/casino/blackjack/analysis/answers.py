"""What `exact` says."""

from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.blackjack.analysis.multisets import LETTERS, RANKS, TEN
from cardsim_parallel.casino.blackjack.analysis.partial_shoe import (
    blamed_for_shoe,
    check_size,
    is_enough,
    kinds_less,
    shoe_less,
    shoe_words,
)
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis, Values
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.blackjack.words import rules_line
from cardsim_parallel.casino.cards.text import parse_cards
from cardsim_parallel.casino.tags import correlation
from cardsim_parallel.content import Page, Table, number, percent
from cardsim_parallel.errors import error_context


def chart_ev(solver: Solver, strategy: Strategy) -> float:
    """Give the player's edge with this strategy, off the top of a full shoe."""
    analysis = ShoeAnalysis(solver, solver.rules.pack.by_value.astype(float))
    return analysis.values(solver.policy_of(strategy), every_split=False).ev


def exact_page(solver: Solver, strategy: Strategy, count: Count | None, removed_text: str) -> Page:
    """Give the exact edge of the next round, and the effect on it of removing each card.

    Args:
        strategy: The chart, without index plays.
        count: A count to rate against those effects, if the config has one.
        removed_text: The cards gone from the shoe, as the user wrote them.
    """
    rules = solver.rules
    with error_context(blamed_for_shoe(removed_text)):
        removed = parse_cards(removed_text, "values")
        shoe = shoe_less(removed, rules.pack)
        kinds = kinds_less(removed, solver.graph)
        analysis = ShoeAnalysis(solver, shoe, kinds)
        best = analysis.values()
        by_chart = analysis.values(solver.policy_of(strategy), every_split=False)
        for policy in (best.policy, by_chart.policy):
            check_size(solver, shoe, policy, RANKS)
    effects = _effects_of_removal(solver, shoe, kinds, best)
    data: dict[str, Any] = {
        "decks": rules.decks,
        "cards": int(shoe.sum()),
        "ev": by_chart.ev,
        "optimal_ev": best.ev,
        "effects_of_removal": effects,
    }
    rows = [
        [f"By the chart ({rules.strategy})", percent(by_chart.ev, 6, "+")],
        ["With the best play for each hand's very cards", percent(best.ev, 6, "+")],
    ]
    parts: list[str | Table] = [
        f"One seat's next round, from {shoe_words(shoe, rules.pack)}\nRules: {rules_line(rules)}",
        Table("", ["", "Player's edge"], rows),
        _effects_table(effects),
    ]
    if count:
        lines = []
        for name, value in _correlations(count, effects, shoe).items():
            data[f"{name}_correlation"] = value
            lines.append(f"The count's {name} correlation: {number(value, 3)}")
        parts.append("\n".join(lines))
    return Page(data, parts)


def _effects_of_removal(
    solver: Solver, shoe: Floats, kinds: Ints, best: Values
) -> dict[str, float | None]:
    """By a card's letter: how the edge of the best play changes when one such card is removed.

    It is None where the shoe has no such card, or would be too small without it.
    """
    effects: dict[str, float | None] = {}
    for letter, smaller_shoe in zip(LETTERS, shoe - np.eye(10), strict=True):
        if smaller_shoe.min() >= 0 and is_enough(solver, smaller_shoe, best.policy, RANKS):
            analysis = ShoeAnalysis(solver, smaller_shoe, kinds)
            effects[letter] = analysis.values(best.policy, every_split=False).ev - best.ev
        else:
            effects[letter] = None
    return effects


def _effects_table(effects: dict[str, float | None]) -> Table:
    cells = []
    for effect in effects.values():
        points = None
        if effect is not None:
            points = 100 * effect
        cells.append(number(points, 4, "+"))
    title = "Effect on the best play's edge of removing one card, in percentage points"
    return Table(title, LETTERS, [cells], left=0)


def _correlations(
    count: Count, effects: dict[str, float | None], shoe: Floats
) -> dict[str, float | None]:
    """Rate the count's tags against each card's effect on the edge, and on insurance."""
    is_known = np.array([effect is not None for effect in effects.values()])
    is_in_shoe = shoe != 0
    betting = None
    if is_known[is_in_shoe].all():
        on_bets = np.array([effect or 0 for effect in effects.values()])
        betting = correlation(count.betting_tags, on_bets, shoe)
    on_insurance = -np.eye(10)[TEN]
    insurance = correlation(count.tags.by_rank[:10], on_insurance, shoe)
    return {"betting": betting, "insurance": insurance}
