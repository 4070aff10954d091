"""The best chart, by improving one until no cell changes."""

from collections import defaultdict
from typing import TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.casino.blackjack.analysis.frequencies import held_roughly, held_unsplit
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.chart import PLAIN, Case, Chart, Row
from cardsim_parallel.casino.blackjack.codes import PLAY_NAMES
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, cases_of, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import Indices

MOST_PASSES = 10  # it settles in two to four
# Every cell, the plainer ones first. A cell is replaced only by one that does better.
CELLS = ("H", "S", "Dh", "Ds", "Rh", "Rs")
PAIR_CELLS = (*CELLS, "P", "Rp")
DOUBLED_CELLS = ("S", "Ds", "Rs")
LEAST_GAIN = 1e-9  # of what the hands are worth. Less than this is a tie, but for rounding

Worth: TypeAlias = dict[Hand, list[float]]  # what each play is worth, for each of some hands


def best_chart(solver: Solver, start: Chart) -> Chart:
    """Improve the chart `start` until it is the best for these rules.

    In ordinary blackjack, hands are weighed by how often they come without a split.
    """
    rules = solver.rules
    analysis = ShoeAnalysis(solver, rules.pack.by_value.astype(float))
    strategy = Strategy(start, Indices(), rules.double_after_split)
    if rules.is_ordinary:
        weigh = held_unsplit
        policy = solver.policy_of(strategy)
    else:  # where `start` is far off, and the best play is a nearer beginning
        weigh = held_roughly
        policy = analysis.values().policy
    choices_by_cell = _choices_by_cell(solver)
    for _ in range(MOST_PASSES):
        weighted = weigh(analysis, policy)[..., None] * analysis.values(policy).plays
        worth = np.zeros((len(solver.choices), len(PLAY_NAMES)))  # by choice and play
        np.add.at(worth, solver.choice_of, weighted)
        chart = _improved(solver, strategy, choices_by_cell, worth)
        strategy = Strategy(chart, Indices(), rules.double_after_split)
        before: Array = policy
        policy = solver.policy_of(strategy)
        if (policy == before).all():
            break
    return strategy.chart


def _choices_by_cell(solver: Solver) -> dict[tuple[Row, int], list[int]]:
    """By a chart's plain row and up card: the choices that it or its exceptions decide."""
    is_dealt = np.zeros(len(solver.choices), bool)
    is_dealt[solver.choice_of[solver.hands.dealt]] = True
    by_cell = defaultdict(list)
    for choice, (hand, up) in enumerate(solver.choices):
        total_row, pair_row = rows_of(hand)
        # A pair that a split has dealt is split again, or else played as its total.
        if hand.has_choice and (is_dealt[choice] or not pair_row):
            by_cell[pair_row or total_row, up].append(choice)
    return by_cell


def _improved(
    solver: Solver,
    strategy: Strategy,
    choices_by_cell: dict[tuple[Row, int], list[int]],
    worth: Floats,
) -> Chart:
    """Make a chart of the best cells, where `worth` is by choice and play."""
    plain_cells = {place: cell for place, cell in strategy.chart.items() if place[0].case == PLAIN}
    better = Strategy(plain_cells, Indices(), strategy.double_after_split)
    for (row, up), choices in sorted(
        choices_by_cell.items(), key=lambda item: item[0][0].kind == "pair"
    ):
        by_case: defaultdict[Case, Worth] = defaultdict(dict)
        for choice in choices:
            hand, _up = solver.choices[choice]
            case = cases_of(hand)[0]
            if case.doubles and case.cards == 3:  # which goes without saying
                case = case._replace(cards=0)
            by_case[case][hand] = worth[choice].tolist()
        _enter_cells(better, row, up, by_case)
    return better.chart


def _enter_cells(strategy: Strategy, row: Row, up: int, by_case: dict[Case, Worth]) -> None:
    """Enter in a strategy's chart the best cell for a row, and then each exception that gains."""
    plain = by_case.pop(PLAIN, {})
    if not plain:  # as for 7,7 where 7-7-7 has a bonus. The plain cell then serves the most
        for case, worth in by_case.items():
            if not case.doubles and not case.is_free:
                plain |= worth
    cells: tuple[str, ...] = CELLS
    if row.kind == "pair":
        cells = PAIR_CELLS
    _enter_best(strategy, row, up, cells, plain)

    def breadth(case: Case) -> int:
        """Count the cases that stand behind one. An exception comes after all of them."""
        return len(cases_of(next(iter(by_case[case]))))

    for case in sorted(by_case, key=breadth):
        cells = CELLS
        if case.doubles:
            cells = DOUBLED_CELLS
        _enter_best(strategy, row._replace(case=case), up, cells, by_case[case])


def _enter_best(
    strategy: Strategy, row: Row, up: int, cells: tuple[str, ...], worth: Worth
) -> None:
    """Try these cells at one place in a strategy's chart, and keep the best, if it gains."""

    def total() -> float:
        return sum(plays[strategy.decide(hand, up)] for hand, plays in worth.items())

    chart = strategy.chart
    best = chart.get((row, up))
    most = total()
    # No cell can do better than the best play for each hand, and most already make that.
    bound = 0.0
    for hand, plays in worth.items():
        bound += max(play for play, may in zip(plays, hand.allowed, strict=True) if may)
    least_gain = LEAST_GAIN * max(abs(most), abs(bound))
    if bound <= most + least_gain:
        return
    for cell in cells:
        chart[row, up] = cell
        found = total()
        if found > most + least_gain:
            best = cell
            most = found
    del chart[row, up]
    if best:
        chart[row, up] = best
