"""A player's decision, from a chart and index plays. The kernel's tables are generated from it."""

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
    chart: Chart
    indices: Indices
    double_after_split: bool

    def decide(self, hand: Hand, up: int, count: Fraction | int = 0) -> int:
        total_row, pair_row = rows_of(hand)
        cell = self.chart[pair_row or total_row, up]
        indices = self.indices.plays.get((pair_row, up), {}) if pair_row else {}

        def wants(play: str, by_chart: bool) -> bool:
            return indices[play].holds(count) if play in indices else by_chart

        chart_splits = self.chart_splits(cell)
        splits = hand.may_split and wants("split", chart_splits)
        instead = self.instead_of_splitting(hand, up, count) if splits else None
        if not splits:  # an index for a total does not apply to a pair that gets split
            indices = self.indices.plays.get((total_row, up), {}) | indices
            cell = self.chart[total_row, up] if chart_splits else cell
        if hand.may_surrender and wants("surrender", cell.startswith("R")):
            return SURRENDER
        if hand.may_hit and wants("hit", False):
            return HIT
        if splits:
            return SPLIT if instead is None else instead
        if hand.may_double and wants("double", cell.startswith("D")):
            return DOUBLE
        return STAND if not hand.may_hit or wants("stand", cell in ("S", "Ds", "Rs")) else HIT

    def chart_splits(self, cell: str) -> bool:
        return cell in ("P", "Rp") or (cell == "Ph" and self.double_after_split)

    def instead_of_splitting(self, hand: Hand, up: int, count: Fraction | int) -> int | None:
        """A pair's own index to double or stand overrules a split that only the chart asks for."""
        indices = self.indices.plays.get((Row("pair", hand.pair or 0), up), {})
        if "split" in indices:
            return None
        if hand.may_double and indices.get("double", NEVER).holds(count):
            return DOUBLE
        return STAND if indices.get("stand", NEVER).holds(count) else None

    def stretches(self, hand: Hand, up: int) -> list[tuple[Fraction | int, int]]:
        """From the lowest count up: each count at which the play may change, and that play."""
        by_row = [self.indices.plays.get((row, up), {}) for row in rows_of(hand) if row]
        counts = {-COUNT_ZERO, *(x.count for indices in by_row for x in indices.values())}
        return [(count, self.decide(hand, up, count)) for count in sorted(counts)]

    def without_indices(self) -> "Strategy":
        return replace(self, indices=Indices())

    def with_index(self, row: Row, up: int, play: str, threshold: Threshold | None) -> "Strategy":
        """With one index play set, or with None, dropped."""
        plays = self.indices.plays
        here = {name: x for name, x in plays.get((row, up), {}).items() if name != play}
        here |= {play: threshold} if threshold else {}
        return replace(self, indices=replace(self.indices, plays=plays | {(row, up): here}))


def check_index_plays(rules: BlackjackSettings, strategy: Strategy) -> None:
    for row, up, play in strategy.indices.own:
        if not has_effect(rules, strategy, row, up, play):
            raise InputError(
                f"game.deviations: {play} on {row} against {card_letter(up)} has no effect; the "
                "rules forbid it, or the chart or another index play always comes first"
            )


def has_effect(rules: BlackjackSettings, strategy: Strategy, row: Row, up: int, play: str) -> bool:
    """Whether one of its index plays can ever change a decision."""
    without = strategy.with_index(row, up, play, None)
    return any(
        decision != without.decide(hand, up, count)
        for hand in _every_hand(rules, up)
        if row in rows_of(hand)
        for count, decision in strategy.stretches(hand, up)
    )


def _every_hand(rules: BlackjackSettings, up: int) -> set[Hand]:
    hands = {two_cards(rules, a, b, x, up) for a in VALUES for b in VALUES for x in SITUATIONS}
    return hands | {Hand(row.number, row.kind == "soft") for row in ROWS if row.kind != "pair"}


def was_corrected(rules: BlackjackSettings, strategy: Strategy) -> bool:
    """Whether 1.0.0 doubled into a possible blackjack, or split a pair in spite of an index."""
    return bool(strategy.indices.left_out) or any(
        (hand := two_cards(rules, row.number, row.number, DEALT, up)).may_split
        and strategy.chart_splits(strategy.chart[row, up])
        and strategy.instead_of_splitting(hand, up, COUNT_ZERO) is not None
        for row, up, _ in strategy.indices.own
        if row.kind == "pair"
    )


def rows_of(hand: Hand) -> tuple[Row, Row | None]:
    """Its total's row, and its pair's."""
    total_row = Row("soft" if hand.soft else "hard", hand.total)
    return total_row, Row("pair", hand.pair) if hand.pair else None


def mimic_dealer(rules: BlackjackSettings) -> Chart:
    def hand(row: Row, up: int) -> Hand:
        if row.kind == "pair":
            return two_cards(rules, row.number, row.number, DEALT, up)
        return Hand(row.number, row.kind == "soft")

    return {
        (row, up): "H" if dealer_hits(rules, hand(row, up)) else "S"
        for row in ROWS
        for up in VALUES
    }
