"""The card that a player takes to the table: the chart with its indices."""

import itertools
import re
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from cardsim_parallel.casino.blackjack.chart import (
    PLAIN,
    ROWS,
    Case,
    Row,
    card_letter,
    exception_rows,
)
from cardsim_parallel.casino.blackjack.codes import DOUBLE, HIT, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, cases_of, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import NEVER, Threshold
from cardsim_parallel.casino.blackjack.totals import VALUES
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
# The blocks for hands whose bet is not an ordinary one.
FREE = "Free"
DOUBLED = "Dbld"
CASE_WORDS = {
    FREE: "Where a free bet is played differently, see Free.",
    DOUBLED: "Once doubled, see Dbld, or else stand. There R is to rescue, and D to double again.",
}
BLANK = ChartCell("", "white")

Block: TypeAlias = dict[str, list[ChartCell]]  # by a row's label


class _Run(NamedTuple):
    """Neighbouring counts at which a hand is played the same way."""

    start: Fraction | int  # the lowest of them
    play: str  # as the card writes it


def strategy_card(graph: HandGraph, strategy: Strategy, count: Count | None) -> ColourChart:
    """Chart what is really played under these rules, which may be less than the chart asks for."""
    cells = _Cells(graph, strategy)
    blocks = {
        "Hard": _with_ends_joined(cells.block(PLAIN, ["hard"])),
        "Soft": cells.block(PLAIN, ["soft"]),
        "Pairs": cells.block(PLAIN, ["pair"]),
        FREE: cells.block(Case(is_free=True), ["hard", "soft"]),
        DOUBLED: cells.block(Case(doubles=1), ["hard", "soft"]),
    }
    if strategy.indices.insurance != NEVER:
        blocks["Ins."] = {"Any": _insurance_row(strategy.indices.insurance)}
    blocks = {name: block for name, block in blocks.items() if block}
    notes = [_note(strategy, count)]
    if cells.marks:
        meanings = "; ".join(f"{mark}, {meaning}" for meaning, mark in cells.marks.items())
        notes.insert(0, f"A play in small print is for hands that are marked so: {meanings}.")
    notes += [words for name, words in CASE_WORDS.items() if name in blocks]
    columns = [card_letter(up) for up in VALUES]
    return ColourChart("Strategy", columns, blocks, _legend(blocks), " ".join(notes))


class _Cells:
    """Makes a card's cells. A chart's exceptions go into their small print, each with a mark.

    Attributes:
        marks: Those used so far, by what each means.
    """

    def __init__(self, graph: HandGraph, strategy: Strategy) -> None:
        self.graph = graph
        self.strategy = strategy
        self.marks: dict[str, str] = {}
        self._places = {*strategy.chart, *strategy.indices.plays}
        self._exceptions = exception_rows(self._places)
        self._bonus_marks: dict[str, str] = {}

    def block(self, heading: Case, kinds: list[str]) -> Block:
        """Make the rows of these kinds, for ordinary bets, free ones or doubled ones."""
        block = {}
        for row in ROWS:
            if row.kind not in kinds:
                continue
            exceptions = []
            for other in self._exceptions:
                if other.plain == row and _heading_of(other.case) == heading:
                    exceptions.append(other)
            is_always_shown = heading == PLAIN and _two_card_hand(self.graph, row, up=2)
            if is_always_shown or exceptions:
                cells = [self._cell(row._replace(case=heading), exceptions, up) for up in VALUES]
                if any(cell != BLANK for cell in cells):
                    block[row.label] = cells
        return block

    def _cell(self, row: Row, exceptions: list[Row], up: int) -> ChartCell:
        hand = None
        if row.case == PLAIN:
            hand = _two_card_hand(self.graph, row, up)
        hand = hand or self._plainest_hand(row, up)
        if not hand:
            return BLANK
        cell = _cell(self.strategy, hand, up)
        remarks = list(cell.remarks)
        for exception in exceptions:
            if exception == row or (exception, up) not in self._places:
                continue
            hand = self._plainest_hand(exception, up)
            if hand:
                special = _cell(self.strategy, hand, up)
                mark = self._mark(exception.case, row.case)
                remarks += [f"{play} {mark}" for play in [special.text, *special.remarks]]
        return cell._replace(remarks=remarks)

    def _plainest_hand(self, row: Row, up: int) -> Hand | None:
        """Find the hand that is most nearly of a row's case and no more, with the most plays."""
        fitting = []
        for hand in self.graph.hands_against(up):
            if hand.has_choice and row.plain in rows_of(hand) and row.case in cases_of(hand):
                fitting.append(hand)

        def distance(hand: Hand) -> tuple[int, ...]:
            is_other_row = bool(hand.pair) != (row.kind == "pair")
            return is_other_row, cases_of(hand).index(row.case), -sum(hand.allowed)

        return min(fitting, key=distance, default=None)

    def _mark(self, case: Case, heading: Case) -> str:
        """Write in a few characters what a case adds to its block's heading."""
        marks = []
        if case.doubles > heading.doubles:
            marks.append(f"x{case.doubles}")
            self.marks.setdefault("doubled so many times or more", marks[-1])
        if case.is_free and not heading.is_free:
            marks.append("f")
            self.marks["a free bet"] = "f"
        if case.bonus:
            mark = self._bonus_marks.setdefault(case.bonus, "*" * (len(self._bonus_marks) + 1))
            marks.append(mark)
            self.marks[f"{case.bonus} is possible"] = mark
        if case.cards:
            marks.append(f"{case.cards}+")
            self.marks.setdefault("so many cards or more", marks[-1])
        return " ".join(marks)


def _heading_of(case: Case) -> Case:
    """Give the case of the block that an exception is shown in."""
    if case.doubles:
        return Case(doubles=1)
    return Case(is_free=case.is_free)


def _insurance_row(when: Threshold) -> list[ChartCell]:
    sign = "<" if when.below else "≥"
    blanks = [BLANK] * (len(VALUES) - 1)
    return [*blanks, ChartCell("N", "white", [f"I{sign}{count_text(when.count)}"])]


def _legend(blocks: dict[str, Block]) -> list[ChartCell]:
    """Explain the plays that the card shows, in its large letters or its small print."""
    shown = set()
    for block in blocks.values():
        for row in block.values():
            for cell in row:
                shown.add(cell.text)
                shown.update(re.split("[≥< ]", remark)[0] for remark in cell.remarks)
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


def _two_card_hand(graph: HandGraph, row: Row, up: int) -> Hand | None:
    """Find two cards, short of a natural, that are played by this row. None if there are none.

    A hard 20 is a pair unless it has three cards, and is shown with the 17s anyway.
    """
    for first, second in itertools.combinations_with_replacement(VALUES, 2):
        hand = graph.dealt(first, second, up)
        total_row, pair_row = rows_of(hand)
        own_row = pair_row or total_row
        if own_row == row and hand.total < 21:
            return hand
    return None


def _cell(strategy: Strategy, hand: Hand, up: int) -> ChartCell:
    """Make one cell: a large letter, with the plays at other counts in small print."""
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
    if play in (DOUBLE, SURRENDER) and not hand.doubles:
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


def _with_ends_joined(rows: Block) -> Block:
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
