"""Counting a bet: the true count is the running count for each unseen deck, before the hand."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.bets import counting_kernel as kernel
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import RANK_OF, Detail, most_detailed
from cardsim_parallel.casino.tags import SLACK, Tags
from cardsim_parallel.content import Panel, Series, Table, amount, every_digit
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally

REACH = 6  # triggers go from below zero up to so many times the largest tag
STEPS_SHOWN = 4  # triggers on each side of the chosen one, in a table
MOST_STEPS = 60  # triggers on each side of the chosen one, in all


class CountReturn(NamedTuple):
    """How a count does at one trigger."""

    frequency: Estimate
    edge: Estimate
    units_per_shoe: Estimate

    def figures(self) -> dict[str, Any]:
        return {
            **self.frequency.figures("frequency"),
            **self.edge.figures("ev", "se"),
            **self.units_per_shoe.figures("units_per_shoe"),
        }


def true_counts(tags: Tags, dealt: DealtHands, pack: Pack) -> Floats:
    """Give the true count before each hand, by shoe and hand."""
    cards, by_card = _cards_and_tags(dealt, [tags])
    tables = kernel.tag_tables(by_card[0], tags.at_shuffle(pack), pack)
    return kernel.true_counts(cards, tables, dealt.seen) / tags.scale


def counts_to_compare(tags: Tags, dealt: DealtHands, pack: Pack) -> Floats:
    """True counts, raised so slightly that rounding cannot leave one just short of a trigger."""
    return true_counts(tags, dealt, pack) + SLACK


def play_counts(counts: Sequence["BetCount"], dealt: DealtHands, batch: BatchBuilder) -> None:
    """Bet each count at all of its triggers, and add its hands bet and ticks won to `batch`."""
    for start in range(0, len(counts), 2):
        _play_together(counts[start : start + 2], dealt, batch)


def _play_together(counts: Sequence["BetCount"], dealt: DealtHands, batch: BatchBuilder) -> None:
    """Play one count, or two, in a single pass of the kernel."""
    cards, by_card = _cards_and_tags(dealt, [count.tags for count in counts])
    bettors = [count.bettor(dealt) for count in counts]
    pack = counts[0].pack
    packed_tags = by_card[0]
    packed_start = counts[0].tags.at_shuffle(pack)
    second = None
    if len(counts) == 2:
        packed_tags = packed_tags + (by_card[1] << kernel.SECOND_SHIFT)
        packed_start += counts[1].tags.at_shuffle(pack) << kernel.SECOND_SHIFT
        second = bettors[1]
    tables = kernel.tag_tables(packed_tags, packed_start, pack)
    kernel.bet_counts(cards, tables, dealt.seen, bettors[0], second)
    for count, played in zip(counts, bettors, strict=True):
        batch.add(count.bets_column, played.bets, count.bet.hands_column)
        batch.add(count.net_column, played.nets, count.bets_column)


def _cards_and_tags(dealt: DealtHands, systems: Sequence[Tags]) -> tuple[Bytes, list[Ints]]:
    """Give the cards to count, and for each system of tags, a table to look those cards up in.

    The cards are baccarat's points, unless some faces have tags of their own.
    """
    if any(tags.tells_tens_apart for tags in systems):
        return dealt.cards, [tags.by_rank[RANK_OF] for tags in systems]
    # Ranks run from A to T, but in points the ten comes first, as 0.
    return dealt.points, [np.roll(tags.by_rank[:10], 1) for tags in systems]


class BetCount:
    """A bet that is made only when the true count is at its trigger or above.

    It is played at several triggers at once. The methods take a `trigger` as a place in `triggers`.

    Attributes:
        triggers: The true counts that are tried, from the lowest.
        chosen: The place among them of the trigger that the user chose.
        bets_column: The tally column of the hands bet, by trigger.
        net_column: The tally column of the ticks won, by trigger.
    """

    def __init__(self, name: str, bet: Bet, tags: Tags, trigger: float, pack: Pack) -> None:
        self.name = name
        self.bet = bet
        self.tags = tags
        self.pack = pack
        self.trigger = amount(trigger)
        self.bets_column = f"count bets:{name}"
        self.net_column = f"count net:{name}"
        tags_need: Detail = "values"
        if self.tags.tells_tens_apart:
            tags_need = "ranks"
        self.needs = most_detailed([self.bet.needs, tags_need])

        # The other triggers lie whole steps from the chosen one.
        step = math.ceil(self.tags.largest / 4)
        reach = REACH * self.tags.largest
        steps_to_zero = math.floor(self.trigger / step)
        steps_to_reach = math.floor((reach - self.trigger) / step)
        below = min(max(STEPS_SHOWN, steps_to_zero + 2), MOST_STEPS)
        above = min(max(STEPS_SHOWN, steps_to_reach), MOST_STEPS)
        self.triggers = [round(self.trigger + i * step, 9) for i in range(-below, above + 1)]
        self.chosen = below
        # With these, the kernel turns a true count into the number of triggers that it meets.
        self._scale = 1 / (self.tags.scale * step)
        self._offset = 1 - self.triggers[0] / step + SLACK

    def is_placed(self, dealt: DealtHands) -> Array:
        """By shoe and hand: whether the count is at its trigger."""
        return counts_to_compare(self.tags, dealt, self.pack) >= self.trigger

    def bettor(self, dealt: DealtHands) -> kernel.Bettor:
        """Give this count in the form that the kernel plays, with room for its results."""
        codes = dealt.codes(self.bet)
        return kernel.bettor(self._scale, self._offset, len(self.triggers), codes, self.bet.pays)

    def at_trigger(self, tally: Tally, trigger: int) -> CountReturn:
        """Estimate how often the count bets at one trigger, its edge, and its gain."""
        edge = tally.ratio(self.net_column, self.bets_column, trigger) / self.bet.ticks
        placed = tally.total(self.bets_column, trigger)
        if placed:
            edge = edge.with_error_at_least(self.bet.least_error(placed, self.pack) / placed)
        frequency = tally.rate(self.bets_column, self.bet.hands_column, trigger)
        return CountReturn(
            frequency.named(f"{self.name} count: hands bet", percent=True),
            edge.named(f"{self.name} count: edge", percent=True),
            self.units(tally, trigger),
        )

    def units(self, tally: Tally, trigger: int) -> Estimate:
        """Estimate the units won in a shoe, at one trigger."""
        units = tally.mean(self.net_column, trigger) / self.bet.ticks
        placed = tally.total(self.bets_column, trigger)
        least = self.bet.least_error(placed, self.pack) / tally.trials
        units = replace(units, bounds=None).with_error_at_least(least)  # a net of 0 is no share
        return units.named(f"{self.name} count: units a shoe")

    def figures(self, tally: Tally) -> dict[str, Any]:
        """Give the count's part of summary.json."""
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
        """Make a table of the chosen trigger and those near it."""
        rows = []
        for i in range(self.chosen - STEPS_SHOWN, self.chosen + STEPS_SHOWN + 1):
            label = every_digit(self.triggers[i], "+")
            if i == self.chosen:
                label += " *"
            cells = [str(estimate) for estimate in self.at_trigger(tally, i)]
            rows.append([label, *cells])
        nets = [tally.total(self.net_column, i) for i in range(len(self.triggers))]
        best = nets.index(max(nets))
        note = (
            f"* the chosen trigger. Of all {len(self.triggers)} in summary.json, "
            f"{every_digit(self.triggers[best], '+')} won most; the best of many is a little "
            "flattered."
        )
        header = ["Trigger", "Hands bet", "Edge", "Units a shoe"]
        return Table(f"Count {self.name}, betting {self.bet.name}", header, rows, note)

    def panel(self, tally: Tally) -> Panel:
        """Make a plot of the units won in a shoe, at every trigger."""
        units = [self.units(tally, i) for i in range(len(self.triggers))]
        series = Series.of(self.triggers, units, "", "points")
        return Panel(self.name, "Bet at this true count or more", "Units a shoe", [series], ("", 0))
