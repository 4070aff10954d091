"""The best index plays, found one at a time from what each play is worth at each count."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.analysis.by_count import (
    INSURE,
    ValuesByCount,
    values_by_count,
)
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.chart import Row, card_letter
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.rules import Hand
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, has_effect, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import ALWAYS, NEVER, Threshold
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.casino.blackjack.words import count_text, rules_line
from cardsim_parallel.content import Page, Table, amount, number, percent
from cardsim_parallel.messages.progress import Progress

LEAST_GAIN = 1e-6  # of the mean bet: a play that gains less is not worth learning
PLAYS = ("stand", "double", "split", "surrender")


class Found(NamedTuple):
    """An index play, and what it gains."""

    gain: float  # units a round
    play: str
    threshold: Threshold
    row: Row | None = None  # insurance has none
    up: int = ACE_VALUE


def indices_page(
    dealer: Dealer, bets: Bets, by_chart: Strategy, top: int | None, progress: Progress
) -> Page:
    """Find the index plays for the dealer's rules and count, and list them by their gain.

    Args:
        by_chart: The strategy to improve on, without index plays.
        top: The most plays to list, or None for all.
    """
    assert dealer.count
    solver = Solver(dealer.graph)
    values = values_by_count(dealer, bets, solver, solver.policy_of(by_chart), progress)
    every_play = _Search(solver.choices, values, by_chart).every_play()
    ranked = sorted(every_play, key=lambda found: -found.gain)
    listed = _with_effect(dealer.graph, by_chart, ranked[:top])
    deviations = [_as_deviation(found) for found in listed]

    gain_of_all = sum(found.gain for found in ranked)
    gain_so_far = 0.0
    rows = []
    for deviation in deviations:
        gain_so_far += deviation["gain"]
        rows.append(_table_row(deviation, gain_so_far / gain_of_all))
    note = (
        f"Make each play from that {dealer.count.name.lower()} up, and not below it; or the "
        "reverse, where it says below. Gains are in units per 100 rounds, over the chart alone, "
        f"with the config's bets. These {len(rows)} gain {100 * gain_so_far:.3f}."
    )
    if np.ptp(bets.by_count) == 0:
        note += (
            " Those bets are flat. With a ramp, plays at high counts gain far more and the order "
            "changes, so put your ramp in the config first."
        )
    parts: list[str | Table] = [f"Rules: {rules_line(dealer.rules)}"]
    if rows:
        parts.append(Table("", ["Hand", "Play", "Index", "Gain", "So far"], rows, note, left=2))
    else:
        parts.append("No index play gains anything.")
    return Page({"indices": deviations, "gain": gain_so_far}, parts)


def _with_effect(graph: HandGraph, by_chart: Strategy, plays: list[Found]) -> list[Found]:
    """Keep the plays that still change some decision when all of them are made.

    A later play may have covered an earlier one wholly, and `deviations` would refuse that.
    """
    strategy = by_chart
    for found in plays:
        if found.row:
            strategy = strategy.with_index(found.row, found.up, found.play, found.threshold)
    kept = []
    for found in plays:
        if not found.row or has_effect(graph, strategy, found.row, found.up, found.play):
            kept.append(found)
    return kept


def _as_deviation(found: Found) -> dict[str, Any]:
    """Write a play as an entry of a config's `deviations`, with its gain."""
    deviation: dict[str, Any] = {}
    if found.row:
        deviation["hand"] = found.row.label
        deviation["dealer"] = card_letter(found.up)
    deviation["play"] = found.play
    deviation["index"] = amount(float(found.threshold.count))
    if found.threshold.below:
        deviation["below"] = True
    deviation["gain"] = float(found.gain)
    return deviation


def _table_row(deviation: dict[str, Any], share_so_far: float) -> list[str]:
    """Show one play. `share_so_far` is how much of the whole gain it and those above it make."""
    hand = "any v A"
    if "hand" in deviation:
        hand = f"{deviation['hand']} v {deviation['dealer']}"
    side = "from"
    if "below" in deviation:
        side = "below"
    return [
        hand,
        deviation["play"],
        f"{side} {count_text(deviation['index'])}",
        number(100 * deviation["gain"], 4),
        percent(share_so_far, 0),
    ]


class _Search:
    """Finds the index plays, a family of choices at a time.

    A family is the hands of one total, pairs among them, against one card. An index play bears on
    no choice outside its own family.
    """

    def __init__(
        self, choices: list[tuple[Hand, int]], values: ValuesByCount, by_chart: Strategy
    ) -> None:
        self.choices = choices
        self.values = values
        self.by_chart = by_chart
        self.least_gain = LEAST_GAIN * values.mean_bet

    def every_play(self) -> Iterator[Found]:
        """Give every index play that is worth learning, with insurance last."""
        families: dict[tuple[Row, int], list[int]] = {}
        for choice, (hand, up) in enumerate(self.choices):
            if hand.has_choice and self.values.worth[choice].any():
                total_row, _ = rows_of(hand)
                families.setdefault((total_row, up), []).append(choice)
        for (_, up), family in families.items():
            yield from self._plays_of(family, up)
        against_ace = [up == ACE_VALUE for _, up in self.choices]
        insured = self.values.worth[against_ace, INSURE].sum(axis=0)
        gain, threshold = self._best_threshold(insured, np.zeros_like(insured))
        if gain > self.least_gain:
            yield Found(gain, "insure", threshold)

    def _plays_of(self, family: list[int], up: int) -> list[Found]:
        """Add or move whichever index of a family gains most, until none does."""
        strategy = self.by_chart
        rows = self._rows_of(family, up)
        found: dict[tuple[Row, str], Found] = {}
        while True:
            best = self._best_change(strategy, family, rows, up)
            if best.gain <= self.least_gain:
                return list(found.values())
            assert best.row
            strategy = strategy.with_index(best.row, up, best.play, best.threshold)
            key = (best.row, best.play)
            if key in found:  # an index that moves keeps what it had gained
                best = best._replace(gain=best.gain + found[key].gain)
            found[key] = best

    def _rows_of(self, family: list[int], up: int) -> list[Row]:
        """List the chart's rows for a family's hands, once each."""
        rows = []
        for choice in family:
            hand, _ = self.choices[choice]
            for plain_row in rows_of(hand):
                row = plain_row and self.by_chart.indexed_row(plain_row, hand, up)
                if row and row not in rows:
                    rows.append(row)
        return rows

    def _best_change(
        self, strategy: Strategy, family: list[int], rows: list[Row], up: int
    ) -> Found:
        """Find the one index on these rows that would add most to `strategy`."""
        worth_now = self._worth(strategy, family).sum()
        options = []
        for row in rows:
            for play in PLAYS:
                if play == "split" and (row.kind != "pair" or row != row.plain):
                    continue
                made = self._worth(strategy.with_index(row, up, play, ALWAYS), family)
                not_made = self._worth(strategy.with_index(row, up, play, NEVER), family)
                worth, threshold = self._best_threshold(made, not_made)
                options.append(Found(worth - worth_now, play, threshold, row, up))
        # Gains are rounded, so that floating-point noise does not break a tie.
        return max(options, key=lambda option: round(option.gain / self.least_gain, 3))

    def _worth(self, strategy: Strategy, family: list[int]) -> Floats:
        """Give what a family's hands are worth with a strategy, by step of the count."""
        worth = self.values.worth
        total = np.zeros(worth.shape[2])
        for choice in family:
            hand, up = self.choices[choice]
            choice_worth = np.zeros_like(total)
            for count, play in strategy.stretches(hand, up):
                start = max(int((MAX_COUNT + count) * self.values.steps), 0)
                choice_worth[start:] = worth[choice, play, start:]
            total += choice_worth
        return total

    def _best_threshold(self, made: Floats, not_made: Floats) -> tuple[float, Threshold]:
        """Give the most that can be had by making a play on one side of some count, and where.

        Args:
            made: The worth at each step of the count, if the play is made there.
            not_made: The same, if it is not.
        """
        gains = made - not_made
        from_here = gains[::-1].cumsum()[::-1]
        below_here = np.append(0, gains.cumsum()[:-1])
        counts = np.arange(len(gains)) - MAX_COUNT * self.values.steps
        # Below is only for a play that suits low counts.
        is_below = below_here.max() > from_here.max() + self.least_gain / 2
        totals = from_here
        if is_below:
            totals = below_here
        # The greatest total comes first, and a tie goes to the index nearest 0.
        best = np.lexsort((abs(counts), -totals))[0]
        index = Fraction(int(counts[best]), self.values.steps)
        return float(not_made.sum() + totals[best]), Threshold(index, bool(is_below))
