"""The best total-dependent chart, by improving one until no cell changes."""

import numpy as np

from cardsim_parallel.arrays import Floats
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
    """Hands are weighed by how often they come without a split."""
    choices = Choices(rules)
    analysis, chart = ShoeAnalysis(rules, choices, full_shoe(rules.decks)), dict(start)
    by_cell: dict[tuple[Row, int], list[int]] = {}
    for choice in np.unique(choices.unsplit[SIZE >= 2]).tolist():
        hand, up = choices.every[choice]
        total_row, pair_row = rows_of(hand)
        by_cell.setdefault((pair_row or total_row, up), []).append(choice)
    for _ in range(MOST_PASSES):
        strategy = Strategy(chart, Indices(), rules.double_after_split)
        policy = choices.policy_of(strategy)
        weighted = analysis.held(policy)[..., None] * analysis.values(policy).plays
        worth = np.zeros((len(choices.every), len(PLAY_NAMES)))  # by choice and play
        np.add.at(worth, choices.unsplit, weighted)
        better = {
            (row, up): _best_cell(strategy, row, up, {choices.every[x][0]: worth[x] for x in faced})
            for (row, up), faced in by_cell.items()
        }
        if better.items() <= chart.items():
            break
        chart |= better
    return chart


def _best_cell(strategy: Strategy, row: Row, up: int, worth: dict[Hand, Floats]) -> str:
    now = strategy.chart[row, up]

    def total(cell: str) -> float:
        strategy.chart[row, up] = cell
        found = sum(plays[strategy.decide(hand, up)] for hand, plays in worth.items())
        strategy.chart[row, up] = now
        return float(found)

    return max([now, *(PAIR_CELLS if row.kind == "pair" else CELLS)], key=total)
