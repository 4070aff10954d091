"""A player's decision, from a chart and index plays. The kernel's tables are generated from it."""

import itertools
from dataclasses import dataclass, replace
from fractions import Fraction

from cardsim_parallel.casino.blackjack.chart import ROWS, Chart, Row, card_letter
from cardsim_parallel.casino.blackjack.codes import (
    COUNT_ZERO,
    DEALT,
    DOUBLE,
    HIT,
    SITUATIONS,
    SPLIT,
    STAND,
    SURRENDER,
)
from cardsim_parallel.casino.blackjack.rules import VALUES, Hand, dealer_hits, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.deviations import NEVER, Indices, Threshold
from cardsim_parallel.errors import InputError


@dataclass(frozen=True)
class Strategy:
    """A chart, and the index plays that overrule it at some counts."""

    chart: Chart
    indices: Indices
    double_after_split: bool

    def decide(self, hand: Hand, up: int, count: Fraction | int = 0) -> int:
        """Choose the play for a hand against the dealer's `up` card, as codes.py numbers plays."""
        total_row, pair_row = rows_of(hand)
        cell = self.chart[pair_row or total_row, up]
        thresholds: dict[str, Threshold] = {}
        if pair_row:
            thresholds = self._thresholds(pair_row, up)

        def wants(play: str, by_chart: bool) -> bool:
            if play in thresholds:
                return thresholds[play].holds(count)
            return by_chart

        chart_splits = self.chart_splits(cell)
        splits = hand.may_split and wants("split", chart_splits)
        if not splits:  # an index for a total does not apply to a pair that gets split
            thresholds = self._thresholds(total_row, up) | thresholds
            if chart_splits:
                cell = self.chart[total_row, up]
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
        thresholds = self._thresholds(Row("pair", hand.pair or 0), up)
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
                for threshold in self._thresholds(row, up).values():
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


def check_index_plays(rules: BlackjackSettings, strategy: Strategy) -> None:
    """Refuse any of the user's own index plays that can never change a decision."""
    for row, up, play in strategy.indices.own:
        if not has_effect(rules, strategy, row, up, play):
            raise InputError(
                f"game.deviations: {play} on {row} against {card_letter(up)} has no effect; the "
                "rules forbid it, or the chart or another index play always comes first"
            )


def has_effect(rules: BlackjackSettings, strategy: Strategy, row: Row, up: int, play: str) -> bool:
    """Tell whether one of a strategy's index plays can ever change a decision."""
    without = strategy.with_index(row, up, play, None)
    for hand in _every_hand(rules, up):
        if row not in rows_of(hand):
            continue
        for count, decision in strategy.stretches(hand, up):
            if decision != without.decide(hand, up, count):
                return True
    return False


def _every_hand(rules: BlackjackSettings, up: int) -> set[Hand]:
    """Gather every hand of two cards, and every total of more, against this up card."""
    hands = set()
    for first, second, situation in itertools.product(VALUES, VALUES, SITUATIONS):
        hands.add(two_cards(rules, first, second, situation, up))
    for row in ROWS:
        if row.kind != "pair":
            hands.add(Hand(row.number, soft=row.kind == "soft"))
    return hands


def was_corrected(rules: BlackjackSettings, strategy: Strategy) -> bool:
    """Tell whether 1.0.0 doubled into a possible blackjack, or split in spite of an index."""
    if strategy.indices.left_out:
        return True
    for row, up, _ in strategy.indices.own:
        if row.kind != "pair":
            continue
        hand = two_cards(rules, row.number, row.number, DEALT, up)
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


def mimic_dealer(rules: BlackjackSettings) -> Chart:
    """Make the chart of a player who hits and stands just as the dealer does."""
    chart: Chart = {}
    for row, up in itertools.product(ROWS, VALUES):
        if row.kind == "pair":
            hand = two_cards(rules, row.number, row.number, DEALT, up)
        else:
            hand = Hand(row.number, soft=row.kind == "soft")
        if dealer_hits(rules, hand):
            chart[row, up] = "H"
        else:
            chart[row, up] = "S"
    return chart
