"""Counting a bet: the true count is the running count x 52 / unseen cards, before the hand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.bets import counting_kernel as kernel
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.cards.text import RANK_OF, Detail, most_detailed
from cardsim_parallel.casino.tags import SLACK, Tags
from cardsim_parallel.content import Panel, Series, Table, amount, every_digit
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

REACH = 6  # triggers go from below zero up to so many times the largest tag


class CountReturn(NamedTuple):
    frequency: Estimate
    edge: Estimate
    units_per_shoe: Estimate

    def figures(self) -> dict[str, Any]:
        frequency, units = self.frequency.figures("frequency"), self.units_per_shoe
        return frequency | self.edge.figures("ev", "se") | units.figures("units_per_shoe")


def true_counts(tags: Tags, dealt: DealtHands, decks: int) -> Floats:
    """By shoe and hand."""
    cards, (by_card,) = _cards_and_tags(dealt, [tags])
    tables = kernel.tag_tables(by_card, decks)
    return kernel.true_counts(cards, tables, dealt.seen) / tags.scale


def counts_to_compare(tags: Tags, dealt: DealtHands, decks: int) -> Floats:
    """True counts, raised so slightly that rounding cannot leave one just short of a trigger."""
    return true_counts(tags, dealt, decks) + SLACK


def play_counts(counts: Sequence["BetCount"], dealt: DealtHands, batch: BatchBuilder) -> None:
    for first in range(0, len(counts), 2):
        two = counts[first : first + 2]
        cards, by_card = _cards_and_tags(dealt, [count.tags for count in two])
        both = by_card[0] + (by_card[1] << kernel.SECOND_SHIFT if two[1:] else 0)
        bettors = [count.bettor(dealt) for count in two]
        second = bettors[1] if two[1:] else None
        tables = kernel.tag_tables(both, two[0].decks)
        kernel.bet_counts(cards, tables, dealt.seen, bettors[0], second)
        for count, played in zip(two, bettors, strict=True):
            batch.add(f"count bets:{count.name}", played.bets, count.bet.hands_column)
            batch.add(f"count net:{count.name}", played.nets, f"count bets:{count.name}")


def _cards_and_tags(dealt: DealtHands, tags: Sequence[Tags]) -> tuple[Bytes, list[Ints]]:
    """Baccarat's points, and tags by those; or whole cards, if faces have tags of their own."""
    if any(x.tells_tens_apart for x in tags):
        return dealt.cards, [x.by_rank[RANK_OF] for x in tags]
    return dealt.points, [np.roll(x.by_rank[:10], 1) for x in tags]


class BetCount:
    def __init__(self, name: str, bet: Bet, tags: Tags, trigger: float, decks: int) -> None:
        self.name, self.bet, self.tags, self.decks = name, bet, tags, decks
        self.trigger = amount(trigger)
        detail: Detail = "ranks" if self.tags.tells_tens_apart else "values"
        self.needs = most_detailed([self.bet.needs, detail])

        # The other triggers lie whole steps from the chosen one.
        step = math.ceil(self.tags.largest / 4)
        reach = REACH * self.tags.largest
        below = min(max(4, math.floor(self.trigger / step) + 2), 60)
        above = min(max(4, math.floor((reach - self.trigger) / step)), 60)
        self.triggers = [round(self.trigger + i * step, 9) for i in range(-below, above + 1)]
        self.chosen = below
        self._scale = 1 / (self.tags.scale * step)
        self._offset = 1 - self.triggers[0] / step + SLACK

    def is_placed(self, dealt: DealtHands) -> Array:
        """By shoe and hand: whether the count is at its trigger."""
        return counts_to_compare(self.tags, dealt, self.decks) >= self.trigger

    def bettor(self, dealt: DealtHands) -> kernel.Bettor:
        codes = dealt.codes(self.bet)
        return kernel.bettor(self._scale, self._offset, len(self.triggers), codes, self.bet.pays)

    def at_trigger(self, tally: Tally, trigger: int) -> CountReturn:
        bets, net, ticks = f"count bets:{self.name}", f"count net:{self.name}", self.bet.ticks
        edge = tally.ratio(net, bets, trigger) / ticks
        if placed := tally.total(bets, trigger):
            edge = edge.with_error_at_least(self.bet.least_error(placed, self.decks) / placed)
        return CountReturn(
            tally.rate(bets, self.bet.hands_column, trigger).named(
                f"{self.name} count: hands bet", percent=True
            ),
            edge.named(f"{self.name} count: edge", percent=True),
            self.units(tally, trigger),
        )

    def units(self, tally: Tally, trigger: int) -> Estimate:
        units = tally.mean(f"count net:{self.name}", trigger) / self.bet.ticks
        placed = tally.total(f"count bets:{self.name}", trigger)
        least = self.bet.least_error(placed, self.decks) / tally.trials
        units = replace(units, bounds=None).with_error_at_least(least)  # a net of 0 is no share
        return units.named(f"{self.name} count: units a shoe")

    def figures(self, tally: Tally) -> dict[str, Any]:
        return {
            "bet": self.bet.name,
            "trigger": self.trigger,
            **self.at_trigger(tally, self.chosen).figures(),
            "triggers": {
                every_digit(trigger): self.at_trigger(tally, i).figures()
                for i, trigger in enumerate(self.triggers)
            },
        }

    def table(self, tally: Tally) -> Table:
        rows = [
            [
                every_digit(self.triggers[i], "+") + " *" * (i == self.chosen),
                *map(str, self.at_trigger(tally, i)),
            ]
            for i in range(self.chosen - 4, self.chosen + 5)
        ]
        best = max(
            range(len(self.triggers)), key=lambda i: tally.total(f"count net:{self.name}", i)
        )
        note = (
            f"* the chosen trigger. Of all {len(self.triggers)} in summary.json, "
            f"{every_digit(self.triggers[best], '+')} won most; the best of many is a little "
            "flattered."
        )
        header = ["Trigger", "Hands bet", "Edge", "Units a shoe"]
        return Table(f"Count {self.name}, betting {self.bet.name}", header, rows, note)

    def panel(self, tally: Tally) -> Panel:
        units = [self.units(tally, i) for i in range(len(self.triggers))]
        series = Series.of(self.triggers, units, "", "points")
        return Panel(self.name, "Bet at this true count or more", "Units a shoe", [series], ("", 0))
