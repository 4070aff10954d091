"""A player's decision, from a chart and index plays. The kernel's tables are generated from it."""

from dataclasses import dataclass, replace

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
from cardsim_parallel.casino.blackjack.counting import NEVER, Indices
from cardsim_parallel.casino.blackjack.rules import VALUES, Hand, dealer_hits, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.errors import InputError


@dataclass(frozen=True)
class Strategy:
    chart: Chart
    indices: Indices
    double_after_split: bool

    def decide(self, hand: Hand, up: int, count: int) -> int:
        total_row, pair_row = _rows(hand)
        cell = self.chart[pair_row or total_row, up]
        indices = self.indices.plays.get((pair_row, up), {}) if pair_row else {}

        def wants(play: str, by_chart: bool) -> bool:
            return count >= indices[play] if play in indices else by_chart

        chart_splits = cell in ("P", "Rp") or (cell == "Ph" and self.double_after_split)
        splits = hand.may_split and wants("split", chart_splits)
        instead = self.instead_of_splitting(hand, up, count) if splits else None
        if not splits:  # an index for a total does not apply to a pair that gets split
            indices = self.indices.plays.get((total_row, up), {}) | indices
            cell = self.chart[total_row, up] if chart_splits else cell
        if hand.may_surrender and wants("surrender", cell.startswith("R")):
            return SURRENDER
        if splits:
            return SPLIT if instead is None else instead
        if hand.may_double and wants("double", cell.startswith("D")):
            return DOUBLE
        return STAND if not hand.may_hit or wants("stand", cell in ("S", "Ds", "Rs")) else HIT

    def instead_of_splitting(self, hand: Hand, up: int, count: int) -> int | None:
        """A pair's own index to double or stand overrules a split that only the chart asks for."""
        indices = self.indices.plays.get((Row("pair", hand.pair or 0), up), {})
        if "split" in indices:
            return None
        if hand.may_double and count >= indices.get("double", NEVER):
            return DOUBLE
        return STAND if count >= indices.get("stand", NEVER) else None

    def turning_points(self, hand: Hand, up: int) -> list[int]:
        """The counts at which the decision may change."""
        by_row = [self.indices.plays.get((row, up), {}) for row in _rows(hand) if row]
        return sorted({index for indices in by_row for index in indices.values()})


def check_index_plays(rules: BlackjackSettings, strategy: Strategy) -> None:
    """Refuse an index play of the user's that can never change a decision."""
    hands = [two_cards(rules, a, b, where) for a in VALUES for b in VALUES for where in SITUATIONS]
    hands += [Hand(row.number, row.kind == "soft") for row in ROWS if row.kind != "pair"]
    plays = strategy.indices.plays
    for row, up, play in strategy.indices.own:
        others = {name: index for name, index in plays[row, up].items() if name != play}
        without = replace(
            strategy, indices=strategy.indices._replace(plays=plays | {(row, up): others})
        )
        if not any(
            strategy.decide(hand, up, count) != without.decide(hand, up, count)
            for hand in hands
            if row in _rows(hand)
            for count in (-COUNT_ZERO, *strategy.turning_points(hand, up))
        ):
            raise InputError(
                f"game.deviations: {play} on {row} against {card_letter(up)} has no effect; the "
                "rules forbid it, or the chart or another index play always comes first"
            )


def was_corrected(rules: BlackjackSettings, strategy: Strategy) -> bool:
    """Whether 1.0.0 doubled into a possible blackjack, or split a pair in spite of an index."""
    pairs = [
        (two_cards(rules, row.number, row.number, DEALT), up)
        for row, up, _ in strategy.indices.own
        if row.kind == "pair"
    ]
    return bool(strategy.indices.left_out) or any(
        hand.may_split
        and strategy.chart[Row("pair", hand.pair or 0), up]
        in ("P", "Rp", *["Ph"] * rules.double_after_split)
        and strategy.instead_of_splitting(hand, up, COUNT_ZERO) is not None
        for hand, up in pairs
    )


def _rows(hand: Hand) -> tuple[Row, Row | None]:
    total_row = Row("soft" if hand.soft else "hard", hand.total)
    return total_row, Row("pair", hand.pair) if hand.pair else None


def mimic_dealer(rules: BlackjackSettings) -> Chart:
    def hand(row: Row) -> Hand:
        if row.kind == "pair":
            return two_cards(rules, row.number, row.number, DEALT)
        return Hand(row.number, row.kind == "soft")

    return {
        (row, up): "H" if dealer_hits(rules, hand(row)) else "S" for row in ROWS for up in VALUES
    }
