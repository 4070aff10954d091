"""The best index plays, found one at a time from what each play is worth at each count."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Floats
from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.analysis.by_count import (
    INSURE,
    ValuesByCount,
    values_by_count,
)
from cardsim_parallel.casino.blackjack.analysis.policy import Choices
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.chart import Row, card_letter
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.rules import ACE_VALUE
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy, has_effect, rows_of
from cardsim_parallel.casino.blackjack.strategy.deviations import ALWAYS, NEVER, Threshold
from cardsim_parallel.casino.blackjack.words import count_text, rules_line
from cardsim_parallel.content import Page, Table, amount, number, percent
from cardsim_parallel.progress import Progress

LEAST_GAIN = 1e-6  # of the mean bet: a play that gains less is not worth learning
PLAYS = ("stand", "double", "split", "surrender")


class Found(NamedTuple):
    gain: float  # units a round
    play: str
    threshold: Threshold
    row: Row | None = None  # insurance has none
    up: int = ACE_VALUE


def indices_page(
    dealer: Dealer, bets: Bets, by_chart: Strategy, top: int | None, progress: Progress
) -> Page:
    assert dealer.count
    choices = Choices(dealer.rules)
    values = values_by_count(dealer, bets, choices, choices.policy_of(by_chart), progress)
    found = sorted(_Search(choices, values, by_chart).every_play(), key=lambda x: -x.gain)
    strategy, listed = by_chart, found[:top]
    for x in listed:
        strategy = strategy.with_index(x.row, x.up, x.play, x.threshold) if x.row else strategy
    # A later play may have covered an earlier one wholly, and `deviations` would refuse that.
    listed = [
        x for x in listed if not x.row or has_effect(dealer.rules, strategy, x.row, x.up, x.play)
    ]
    plays, gains = list(map(_as_deviation, listed)), np.cumsum([0] + [x.gain for x in listed])
    whole = sum(x.gain for x in found)
    rows = [
        [
            f"{play['hand']} v {play['dealer']}" if "hand" in play else "any v A",
            play["play"],
            f"{'below' if 'below' in play else 'from'} {count_text(play['index'])}",
            number(100 * play["gain"], 4),
            percent(so_far / whole, 0),
        ]
        for play, so_far in zip(plays, gains[1:], strict=True)
    ]
    note = (
        f"Make each play from that {dealer.count.name.lower()} up, and not below it; or the "
        "reverse, where it says below. Gains are in units per 100 rounds, over the chart alone, "
        f"with the config's bets. These {len(rows)} gain {100 * gains[-1]:.3f}."
    )
    if np.ptp(bets.by_count) == 0:
        note += (
            " Those bets are flat. With a ramp, plays at high counts gain far more and the order "
            "changes, so put your ramp in the config first."
        )
    header = ["Hand", "Play", "Index", "Gain", "So far"]
    table = Table("", header, rows, note, left=2) if rows else "No index play gains anything."
    return Page(
        {"indices": plays, "gain": float(gains[-1])}, [f"Rules: {rules_line(dealer.rules)}", table]
    )


def _as_deviation(found: Found) -> dict[str, Any]:
    return {
        **({"hand": found.row.label, "dealer": card_letter(found.up)} if found.row else {}),
        "play": found.play,
        "index": amount(float(found.threshold.count)),
        **({"below": True} if found.threshold.below else {}),
        "gain": float(found.gain),
    }


class _Search:
    def __init__(self, choices: Choices, values: ValuesByCount, by_chart: Strategy) -> None:
        self.choices, self.values, self.by_chart = choices, values, by_chart
        self.least = LEAST_GAIN * values.mean_bet

    def every_play(self) -> Iterator[Found]:
        # The hands of one total, pairs among them, against one card: no play bears on any others.
        families: dict[tuple[Row, int], list[int]] = {}
        for choice, (hand, up) in enumerate(self.choices.every):
            if hand.may_hit and self.values.worth[choice].any():
                families.setdefault((rows_of(hand)[0], up), []).append(choice)
        for (_, up), family in families.items():
            yield from self._plays_of(family, up)
        against_ace = [up == ACE_VALUE for _, up in self.choices.every]
        insured = self.values.worth[against_ace, INSURE].sum(axis=0)
        gain, threshold = self._best_threshold(insured, 0 * insured)
        if gain > self.least:
            yield Found(gain, "insure", threshold)

    def _plays_of(self, family: list[int], up: int) -> list[Found]:
        """Add or move whichever index gains most, until none does."""
        strategy = self.by_chart
        rows = dict.fromkeys(
            row for x in family for row in rows_of(self.choices.every[x][0]) if row
        )
        found: dict[tuple[Row, str], Found] = {}
        while True:
            now, options = self._worth(strategy, family).sum(), []
            for row, play in ((row, play) for row in rows for play in PLAYS):
                if play != "split" or row.kind == "pair":
                    made, not_made = (
                        self._worth(strategy.with_index(row, up, play, x), family)
                        for x in (ALWAYS, NEVER)
                    )
                    worth, threshold = self._best_threshold(made, not_made)
                    options.append(Found(worth - now, play, threshold, row, up))
            best = max(options, key=lambda option: round(option.gain / self.least, 3))
            if best.gain <= self.least:
                return list(found.values())
            assert best.row
            strategy = strategy.with_index(best.row, up, best.play, best.threshold)
            earlier = found.get((best.row, best.play))
            found[best.row, best.play] = best._replace(
                gain=best.gain + (earlier.gain if earlier else 0)
            )

    def _worth(self, strategy: Strategy, family: list[int]) -> Floats:
        """By step of the count."""
        worth, steps = self.values.worth, self.values.steps
        total = np.zeros(worth.shape[2])
        for choice in family:
            own = np.zeros_like(total)
            for count, play in strategy.stretches(*self.choices.every[choice]):
                start = max(int((MAX_COUNT + count) * steps), 0)
                own[start:] = worth[choice, play, start:]
            total += own
        return total

    def _best_threshold(self, made: Floats, not_made: Floats) -> tuple[float, Threshold]:
        """The most that can be had by making a play on one side of some count, and where."""
        gains = made - not_made
        from_here, below_here = gains[::-1].cumsum()[::-1], np.append(0, gains.cumsum()[:-1])
        counts = np.arange(len(gains)) - MAX_COUNT * self.values.steps
        # Below is only for a play that suits low counts. A tie goes to the index nearest 0.
        is_below = below_here.max() > from_here.max() + self.least / 2
        totals = below_here if is_below else from_here
        best = np.lexsort((abs(counts), -totals))[0]
        index = Fraction(int(counts[best]), self.values.steps)
        return float(not_made.sum() + totals[best]), Threshold(index, bool(is_below))
