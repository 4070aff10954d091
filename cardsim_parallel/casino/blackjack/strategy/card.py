"""The card that a player takes to the table: the chart with its indices."""

import itertools
import re
from fractions import Fraction
from typing import Any, NamedTuple

from cardsim_parallel.casino.blackjack.chart import ROWS, Row, card_letter
from cardsim_parallel.casino.blackjack.codes import DEALT, DOUBLE, HIT, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.rules import VALUES, Hand, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import NEVER, Threshold
from cardsim_parallel.casino.blackjack.words import count_text
from cardsim_parallel.content import ChartCell, ColourChart

LETTERS = {STAND: "S", HIT: "H", DOUBLE: "D", SPLIT: "P", SURRENDER: "R"}
COLOURS: dict[str, Any] = {"H": "white", "S": "yellow", "D": "green", "P": "blue", "R": "red"}
COLOURS |= {"I": "white", "N": "white"}
MEANINGS = {
    "H": "hit",
    "S": "stand",
    "D": "double, else hit",
    "Ds": "double, else stand",
    "P": "split",
    "R": "surrender, else hit",
    "Rs": "surrender, else stand",
    "Rp": "surrender, else split",
    "I": "insure",
    "N": "do not insure",
}


class _Run(NamedTuple):
    """Neighbouring counts at which a hand is played the same way."""

    start: Fraction | int  # the lowest of them
    play: str  # as the card writes it


def strategy_card(rules: BlackjackSettings, strategy: Strategy, count: Count | None) -> ColourChart:
    """Chart what is really played under these rules, which may be less than the chart asks for."""
    blocks = {
        "Hard": _with_ends_joined(_block(rules, strategy, "hard")),
        "Soft": _block(rules, strategy, "soft"),
        "Pairs": _block(rules, strategy, "pair"),
    }
    if strategy.indices.insurance != NEVER:
        blocks["Ins."] = {"Any": _insurance_row(strategy.indices.insurance)}
    columns = [card_letter(up) for up in VALUES]
    return ColourChart("Strategy", columns, blocks, _legend(blocks), _note(strategy, count))


def _block(rules: BlackjackSettings, strategy: Strategy, kind: str) -> dict[str, list[ChartCell]]:
    """Make the cells of each row of one kind that two cards can be in, by the row's label."""
    block = {}
    for row in ROWS:
        if row.kind == kind and _two_card_hand(rules, row, up=2):  # any up card would do
            block[row.label] = [_cell(rules, strategy, row, up) for up in VALUES]
    return block


def _insurance_row(when: Threshold) -> list[ChartCell]:
    sign = "<" if when.below else "≥"
    blanks = [ChartCell("", "white")] * (len(VALUES) - 1)
    return [*blanks, ChartCell("N", "white", [f"I{sign}{count_text(when.count)}"])]


def _legend(blocks: dict[str, dict[str, list[ChartCell]]]) -> list[ChartCell]:
    """Explain the plays that the card shows, in its large letters or its small print."""
    shown = set()
    for block in blocks.values():
        for row in block.values():
            for cell in row:
                shown.add(cell.text)
                shown.update(re.split("[≥<]", remark)[0] for remark in cell.remarks)
    legend = []
    for play, meaning in MEANINGS.items():
        if play in shown:
            legend.append(ChartCell(play, COLOURS[play[0]], [meaning]))
    return legend


def _note(strategy: Strategy, count: Count | None) -> str:
    """Say when to insure, how to read the small print, and how the count is kept."""
    insurance = strategy.indices.insurance
    if insurance == NEVER:
        note = "Never insure."
    elif insurance.below:
        note = f"Insure below {count_text(insurance.count)}."
    else:
        note = f"Insure from {count_text(insurance.count)}."
    if count and strategy.indices.plays:
        note += (
            f" The small print goes by the {count.name.lower()}: S≥+4 is to stand from +4 up, and "
            "H<0 to hit below 0."
        )
    if count:
        note += f" {count.description}"
    return note


def _two_card_hand(rules: BlackjackSettings, row: Row, up: int) -> Hand | None:
    """Find two cards, short of a natural, that are played by this row. None if there are none.

    A hard 20 is a pair unless it has three cards, and is shown with the 17s anyway.
    """
    for first, second in itertools.combinations_with_replacement(VALUES, 2):
        hand = two_cards(rules, first, second, DEALT, up)
        total_row, pair_row = rows_of(hand)
        own_row = pair_row or total_row
        if own_row == row and hand.total < 21:
            return hand
    return None


def _cell(rules: BlackjackSettings, strategy: Strategy, row: Row, up: int) -> ChartCell:
    """Make one cell: a large letter, with the plays at other counts in small print."""
    hand = _two_card_hand(rules, row, up)
    assert hand
    runs: list[_Run] = []
    for count, _ in strategy.stretches(hand, up):
        play = _play_text(strategy, hand, up, count)
        if not runs or runs[-1].play != play:
            runs.append(_Run(count, play))
    # The large letter is the chart's own play, where the indices leave any counts to it.
    charts_play = _play_text(strategy.without_indices(), hand, up, 0)
    plays = [run.play for run in runs]
    main = 0
    if charts_play in plays:
        main = plays.index(charts_play)
    main_play = plays[main]
    return ChartCell(main_play, COLOURS[main_play[0]], _remarks(runs, main))


def _play_text(strategy: Strategy, hand: Hand, up: int, count: Fraction | int) -> str:
    """Write the play at this count as a key of MEANINGS."""
    play = strategy.decide(hand, up, count)
    if play in (DOUBLE, SURRENDER):
        barred = hand._replace(may_double=False, may_surrender=False)
        otherwise = strategy.decide(barred, up, count)
        if otherwise != HIT:
            return LETTERS[play] + LETTERS[otherwise].lower()
    return LETTERS[play]


def _remarks(runs: list[_Run], main: int) -> list[str]:
    """Write the small print, such as H<0 or S≥+4, for every run but `runs[main]`."""
    remarks = []
    for i, run in enumerate(runs):
        if i < main:
            next_run = runs[i + 1]
            remarks.append(f"{run.play}<{count_text(next_run.start)}")
        elif i > main:
            remarks.append(f"{run.play}≥{count_text(run.start)}")
    return remarks


def _with_ends_joined(rows: dict[str, list[ChartCell]]) -> dict[str, list[ChartCell]]:
    """Join the alike rows at either end into one, as 5-8 and 17+ are."""
    labels = list(rows)
    cells = list(rows.values())
    unlike_first = [i for i, row in enumerate(cells) if row != cells[0]]
    unlike_last = [i for i, row in enumerate(cells) if row != cells[-1]]
    if unlike_first:
        low_end = unlike_first[0] - 1
        high_start = unlike_last[-1] + 1
    else:  # every row is alike
        low_end = 0
        high_start = 1
    low_label = labels[0]
    if low_end > 0:
        low_label += f"-{labels[low_end]}"
    joined = {low_label: cells[0]}
    for label in labels[low_end + 1 : high_start]:
        joined[label] = rows[label]
    joined[f"{labels[high_start]}+"] = cells[-1]
    return joined
