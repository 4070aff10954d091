"""A player's decision, from a chart and index plays. The kernel's tables are generated from it."""

import functools
import itertools
from dataclasses import dataclass, replace
from fractions import Fraction

from cardsim_parallel.casino.blackjack.chart import PLAIN, ROWS, Case, Chart, Row, card_letter
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO, DOUBLE, HIT, SPLIT, STAND, SURRENDER
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.strategy.deviations import NEVER, Indices, Threshold
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE, VALUES, Total, dealer_hits
from cardsim_parallel.errors import InputError


@dataclass(frozen=True)
class Strategy:
    """A chart, and the index plays that overrule it at some counts."""

    chart: Chart
    indices: Indices
    double_after_split: bool

    def decide(self, hand: Hand, up: int, count: Fraction | int = 0) -> int:
        """Choose the play for a hand against the dealer's `up` card, as codes.py numbers plays."""
        if not hand.has_choice:
            return STAND
        total_row, pair_row = rows_of(hand)
        cell = self.cell(pair_row or total_row, hand, up)
        thresholds: dict[str, Threshold] = {}
        if pair_row:
            thresholds = self._indexed(pair_row, hand, up)

        def wants(play: str, by_chart: bool) -> bool:
            if play in thresholds:
                return thresholds[play].holds(count)
            return by_chart

        chart_splits = self.chart_splits(cell)
        splits = hand.may_split and wants("split", chart_splits)
        if not splits:  # an index for a total does not apply to a pair that gets split
            thresholds = self._indexed(total_row, hand, up) | thresholds
            if chart_splits:
                cell = self.cell(total_row, hand, up)
        if hand.may_surrender and wants("surrender", cell.startswith("R")):
            return SURRENDER
        if hand.may_hit and wants("hit", False):
            return HIT
        if splits:
            instead = self.instead_of_splitting(hand, up, count)
            if instead is not None:
                return instead
            return SPLIT
        if hand.may_double and wants("double", cell.startswith("D")):
            return DOUBLE
        if not hand.may_hit or wants("stand", cell in ("S", "Ds", "Rs")):
            return STAND
        return HIT

    def cell(self, row: Row, hand: Hand, up: int) -> str:
        """Give the chart's cell for a hand in one of its plain rows: an exception, if one fits."""
        for case in cases_of(hand):
            cell = self.chart.get((Row(row.kind, row.number, case), up))
            if cell:
                return cell
        return "S"  # a doubled hand, which has no plain row

    def indexed_row(self, row: Row, hand: Hand, up: int) -> Row:
        """Give the row whose index plays bear on a hand: this plain one, or one of its cases.

        An index holds where its own cell decides. One for an ordinary bet is not for a free one.
        """
        for case in cases_of(hand):
            if case.is_free == hand.is_free:
                found = Row(row.kind, row.number, case)
                if (found, up) in self.chart or self._thresholds(found, up):
                    break
        return found

    def _indexed(self, row: Row, hand: Hand, up: int) -> dict[str, Threshold]:
        """Give the index plays that bear on a hand in one of its plain rows."""
        if not self.indices.plays:
            return {}
        return self._thresholds(self.indexed_row(row, hand, up), up)

    def _thresholds(self, row: Row, up: int) -> dict[str, Threshold]:
        """Give the index plays of one cell of the chart, by the play's name."""
        return self.indices.plays.get((row, up), {})

    def chart_splits(self, cell: str) -> bool:
        """Tell whether a cell of the chart asks for a split under these rules."""
        return cell in ("P", "Rp") or (cell == "Ph" and self.double_after_split)

    def instead_of_splitting(self, hand: Hand, up: int, count: Fraction | int) -> int | None:
        """Give the play that replaces a split at this count, or None if the pair is split.

        A pair's own index to double or stand overrules a split that only the chart asks for.
        """
        thresholds = self._indexed(Row("pair", hand.pair or 0), hand, up)
        if "split" in thresholds:
            return None
        if hand.may_double and thresholds.get("double", NEVER).holds(count):
            return DOUBLE
        if thresholds.get("stand", NEVER).holds(count):
            return STAND
        return None

    def stretches(self, hand: Hand, up: int) -> list[tuple[Fraction | int, int]]:
        """List, from the lowest up, each count at which the play may change, and that play."""
        counts: set[Fraction | int] = {-COUNT_ZERO}
        for row in rows_of(hand):
            if row:
                for threshold in self._indexed(row, hand, up).values():
                    counts.add(threshold.count)
        return [(count, self.decide(hand, up, count)) for count in sorted(counts)]

    def without_indices(self) -> "Strategy":
        return replace(self, indices=Indices())

    def with_index(self, row: Row, up: int, play: str, threshold: Threshold | None) -> "Strategy":
        """Make a copy with one index play set, or dropped if `threshold` is None."""
        thresholds = dict(self._thresholds(row, up))
        thresholds.pop(play, None)
        if threshold:
            thresholds[play] = threshold
        plays = self.indices.plays | {(row, up): thresholds}
        return replace(self, indices=replace(self.indices, plays=plays))


def check_index_plays(graph: HandGraph, strategy: Strategy) -> None:
    """Refuse any of the user's own index plays that can never change a decision."""
    for row, up, play in strategy.indices.own:
        if not has_effect(graph, strategy, row, up, play):
            raise InputError(
                f"game.deviations: {play} on {row} against {card_letter(up)} has no effect; the "
                "rules forbid it, or the chart or another index play always comes first"
            )


def has_effect(graph: HandGraph, strategy: Strategy, row: Row, up: int, play: str) -> bool:
    """Tell whether one of a strategy's index plays can ever change a decision."""
    without = strategy.with_index(row, up, play, None)
    for hand in graph.hands_against(up):
        if row.plain not in rows_of(hand):
            continue
        for count, decision in strategy.stretches(hand, up):
            if decision != without.decide(hand, up, count):
                return True
    return False


def was_corrected(graph: HandGraph, strategy: Strategy) -> bool:
    """Tell whether 1.0.0 doubled into a possible blackjack, or split in spite of an index."""
    if strategy.indices.left_out:
        return True
    for row, up, _ in strategy.indices.own:
        if row.kind != "pair" or row.case != PLAIN:
            continue
        hand = graph.dealt(row.number, row.number, up)
        would_split = hand.may_split and strategy.chart_splits(strategy.chart[row, up])
        if would_split and strategy.instead_of_splitting(hand, up, COUNT_ZERO) is not None:
            return True
    return False


def rows_of(hand: Hand) -> tuple[Row, Row | None]:
    """Give the chart's row for a hand's total, and its row as a pair, or None if it is not one."""
    if hand.soft:
        total_row = Row("soft", hand.total)
    else:
        total_row = Row("hard", hand.total)
    if hand.pair:
        return total_row, Row("pair", hand.pair)
    return total_row, None


@functools.lru_cache(maxsize=4096)
def cases_of(hand: Hand) -> tuple[Case, ...]:
    """List the cases that a hand is of. Where a chart has several of them, the first decides."""
    doubles = list(range(hand.doubles, 0, -1)) or [0]
    is_free = [False]
    if hand.is_free:
        is_free = [True, False]
    bonuses = [*hand.bonuses, ""]
    cards = [*range(hand.cards, 2, -1), 0]
    return tuple(itertools.starmap(Case, itertools.product(doubles, is_free, bonuses, cards)))


def mimic_dealer(graph: HandGraph) -> Chart:
    """Make the chart of a player who hits and stands just as the dealer does."""
    chart: Chart = {}
    for row, up in itertools.product(ROWS, VALUES):
        total = Total(row.number, soft=row.kind == "soft")
        if row == Row("pair", ACE_VALUE):
            total = Total(12, soft=True)
        elif row.kind == "pair":
            total = Total(2 * row.number, soft=False)
        if dealer_hits(graph.rules, total):
            chart[row, up] = "H"
        else:
            chart[row, up] = "S"
    return chart
