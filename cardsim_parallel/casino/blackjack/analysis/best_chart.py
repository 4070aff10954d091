"""The best total-dependent chart, by improving one until no cell changes."""

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.casino.blackjack.analysis.hands import SIZE
from cardsim_parallel.casino.blackjack.analysis.policy import Choices
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis, full_shoe
from cardsim_parallel.casino.blackjack.chart import Chart, Row
from cardsim_parallel.casino.blackjack.codes import PLAY_NAMES
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import Indices

MOST_PASSES = 10  # it settles in two to four
# Every cell, the plainer ones first. A cell is replaced only by one that does better.
CELLS = ("H", "S", "Dh", "Ds", "Rh", "Rs")
PAIR_CELLS = (*CELLS, "P", "Rp")


def best_chart(rules: BlackjackSettings, start: Chart) -> Chart:
    """Improve the chart `start` until it is the best for these rules.

    Hands are weighed by how often they come without a split.
    """
    choices = Choices(rules)
    analysis = ShoeAnalysis(rules, choices, full_shoe(rules.decks))
    chart = dict(start)
    choices_by_cell = _choices_by_cell(choices)
    for _ in range(MOST_PASSES):
        strategy = Strategy(chart, Indices(), rules.double_after_split)
        policy = choices.policy_of(strategy)
        weighted = analysis.held(policy)[..., None] * analysis.values(policy).plays
        worth = np.zeros((len(choices.every), len(PLAY_NAMES)))  # by choice and play
        np.add.at(worth, choices.unsplit, weighted)
        better = {}
        for (row, up), cell_choices in choices_by_cell.items():
            worth_by_hand = {}
            for choice in cell_choices:
                hand, _up = choices.every[choice]
                worth_by_hand[hand] = worth[choice]
            better[row, up] = _best_cell(strategy, row, up, worth_by_hand)
        if all(chart[place] == cell for place, cell in better.items()):
            break
        chart |= better
    return chart


def _choices_by_cell(choices: Choices) -> dict[tuple[Row, int], list[int]]:
    """By a chart's row and up card: the choices of unsplit hands that its cell decides."""
    by_cell: dict[tuple[Row, int], list[int]] = {}
    for choice in np.unique(choices.unsplit[SIZE >= 2]).tolist():
        hand, up = choices.every[choice]
        total_row, pair_row = rows_of(hand)
        row = pair_row or total_row
        by_cell.setdefault((row, up), []).append(choice)
    return by_cell


def _best_cell(strategy: Strategy, row: Row, up: int, worth: dict[Hand, Floats]) -> str:
    """Try every cell at one place in the strategy's chart, and give the best.

    Args:
        worth: For each hand that the cell decides, what each play is worth.
    """
    current = strategy.chart[row, up]

    def worth_with(cell: str) -> float:
        strategy.chart[row, up] = cell
        total = sum(plays[strategy.decide(hand, up)] for hand, plays in worth.items())
        strategy.chart[row, up] = current
        return float(total)

    # The current cell comes first, so that it wins a tie.
    if row.kind == "pair":
        return max([current, *PAIR_CELLS], key=worth_with)
    return max([current, *CELLS], key=worth_with)
