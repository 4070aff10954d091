"""The card that a player takes to the table: the chart with its indices."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from cardsim_parallel.casino.blackjack.chart import ROWS, Row, card_letter
from cardsim_parallel.casino.blackjack.codes import DEALT, DOUBLE, HIT, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.rules import VALUES, Hand, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import NEVER
from cardsim_parallel.casino.blackjack.words import count_text
from cardsim_parallel.content import ChartCell, ColourChart

LETTERS = {STAND: "S", HIT: "H", DOUBLE: "D", SPLIT: "P", SURRENDER: "R"}
COLOURS: dict[str, Any] = {"H": "white", "S": "yellow", "D": "green", "P": "blue", "R": "red"}
MEANINGS = {
    "H": "hit",
    "S": "stand",
    "D": "double, else hit",
    "Ds": "double, else stand",
    "P": "split",
    "R": "surrender, else hit",
    "Rs": "surrender, else stand",
    "Rp": "surrender, else split",
}


def strategy_card(rules: BlackjackSettings, strategy: Strategy, count: Count | None) -> ColourChart:
    """What is really played under these rules, which may be less than the chart asks for."""
    blocks: dict[str, dict[str, list[ChartCell]]] = {}
    for kind, name in {"hard": "Hard", "soft": "Soft", "pair": "Pairs"}.items():
        rows = [row for row in ROWS if row.kind == kind and _two_card_hand(rules, row, 2)]
        cells = {row.label: [_cell(rules, strategy, row, up) for up in VALUES] for row in rows}
        blocks[name] = _with_ends_joined(cells) if kind == "hard" else cells
    every_cell = [cell for block in blocks.values() for row in block.values() for cell in row]
    shown = {re.split("[≥<]", x)[0] for cell in every_cell for x in (cell.text, *cell.remarks)}
    legend = [ChartCell(x, COLOURS[x[0]], [MEANINGS[x]]) for x in MEANINGS if x in shown]
    insurance = strategy.indices.insurance
    note = "Never insure."
    if insurance != NEVER:
        note = f"Insure {'below' if insurance.below else 'from'} {count_text(insurance.count)}."
    if count and strategy.indices.plays:
        note += (
            f" The small print goes by the {count.name.lower()}: S≥+4 is to stand from +4 up, and "
            "H<0 to hit below 0."
        )
    if count:
        note += f" {count.description}"
    return ColourChart("Strategy", list(map(card_letter, VALUES)), blocks, legend, note)


def _two_card_hand(rules: BlackjackSettings, row: Row, up: int) -> Hand | None:
    """A hard 20 is a pair unless it has three cards, and is shown with the 17s anyway."""
    hands = (two_cards(rules, a, b, DEALT, up) for a in VALUES for b in VALUES if a <= b)
    wanted = (x for x in hands if (rows_of(x)[1] or rows_of(x)[0]) == row and x.total < 21)
    return next(wanted, None)


def _cell(rules: BlackjackSettings, strategy: Strategy, row: Row, up: int) -> ChartCell:
    hand = _two_card_hand(rules, row, up)
    assert hand

    def text(player: Strategy, count: Fraction | int) -> str:
        play = player.decide(hand, up, count)
        barred = hand._replace(may_double=False, may_surrender=False)
        otherwise = player.decide(barred, up, count) if play in (DOUBLE, SURRENDER) else HIT
        return LETTERS[play] + LETTERS[otherwise].lower() * (otherwise != HIT)

    runs: list[tuple[Fraction | int, str]] = []
    for count, _ in strategy.stretches(hand, up):
        if not runs or runs[-1][1] != text(strategy, count):
            runs.append((count, text(strategy, count)))
    # The large letter is the chart's own play, where the indices leave any counts to it.
    plain = text(strategy.without_indices(), 0)
    main = next((i for i, (_, play) in enumerate(runs) if play == plain), 0)
    return ChartCell(runs[main][1], COLOURS[runs[main][1][0]], list(_remarks(runs, main)))


def _remarks(runs: list[tuple[Fraction | int, str]], main: int) -> Iterator[str]:
    for i, (count, play) in enumerate(runs):
        if i != main:
            side, index = ("<", runs[i + 1][0]) if i < main else ("≥", count)
            yield f"{play}{side}{count_text(index)}"


def _with_ends_joined(rows: dict[str, list[ChartCell]]) -> dict[str, list[ChartCell]]:
    """Alike rows at either end become one, as 5-8 and 17+ do."""
    labels, cells = list(rows), list(rows.values())
    first = next((i for i, row in enumerate(cells) if row != cells[0]), 1) - 1
    last = max((i for i, row in enumerate(cells) if row != cells[-1]), default=first) + 1
    low = f"{labels[0]}-{labels[first]}" if first else labels[0]
    middle = dict(zip(labels[first + 1 : last], cells[first + 1 : last], strict=True))
    return {low: cells[0], **middle, f"{labels[last]}+": cells[-1]}
