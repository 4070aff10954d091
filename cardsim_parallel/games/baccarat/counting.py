"""Counting a bet: the true count is the running count x 52 / unseen cards, before the hand."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from cardsim_parallel.cards.tags import read_tags
from cardsim_parallel.cards.text import DECK, RANK_OF, Detail
from cardsim_parallel.display import Panel, Series, Table, amount
from cardsim_parallel.errors import InputError, excerpt, suggestion
from cardsim_parallel.games.baccarat.bets import BetBook, builtin_spelling, most_detailed
from cardsim_parallel.games.baccarat.dealer import Dealt
from cardsim_parallel.games.baccarat.settings import CountSettings, builtin
from cardsim_parallel.results.batch import BatchBuilder
from cardsim_parallel.results.estimate import Estimate
from cardsim_parallel.results.tally import Tally

REACH = 8  # triggers go up to so many times the largest tag, and down half as far
# A count that equals a trigger must meet it in spite of rounding. One that falls short does so
# by far more than this.
SLACK = 1e-11


class Yield(NamedTuple):
    frequency: Estimate
    edge: Estimate
    units_per_shoe: Estimate

    def figures(self) -> dict[str, Any]:
        frequency, units = self.frequency.figures("frequency"), self.units_per_shoe
        return frequency | self.edge.figures("ev", "se") | units.figures("units_per_shoe")


class Count:
    def __init__(self, entry: str | CountSettings, book: BetBook, decks: int) -> None:
        given = CountSettings(entry) if isinstance(entry, str) else entry
        known = builtin()["counts"]
        own = {key: value for key, value in structs.asdict(given).items() if value is not None}
        if isinstance(entry, str):
            own["name"] = builtin_spelling(entry)
        settings = known.get(builtin_spelling(given.name), {}) | own
        if missing := [key for key in ("bet", "trigger", "tags") if key not in settings]:
            raise InputError(
                f"{excerpt(given.name)} is not a built-in count ({suggestion(given.name, known)}); "
                f"a count of your own needs {', '.join(missing)}"
            )
        self.name: str = settings["name"]
        self.bet, self.tags = book.find(settings["bet"]), read_tags(settings["tags"])
        self.trigger = amount(settings["trigger"])
        by_rank: Detail = "ranks" if self.tags.tells_tens_apart else "values"
        self.needs = most_detailed([self.bet.needs, by_rank])

        # The other triggers lie whole steps from the chosen one.
        step = math.ceil(self.tags.largest / 4)
        reach = REACH * self.tags.largest
        below = min(max(4, math.floor((self.trigger + reach / 2) / step)), 60)
        above = min(max(4, math.floor((reach - self.trigger) / step)), 60)
        self.triggers = [round(self.trigger + i * step, 9) for i in range(-below, above + 1)]
        self.chosen = below
        unseen = np.maximum(np.arange(DECK * decks + 1), 1)
        self._per_unseen = DECK / (unseen * self.tags.scale * step)
        self._offset = 1 - self.triggers[0] / step + SLACK

    def play(self, dealt: Dealt, batch: BatchBuilder) -> None:
        from cardsim_parallel.games.baccarat.counting_kernel import Counter, bet_counts

        if self.tags.tells_tens_apart:
            cards, tags = dealt.cards, self.tags.by_rank[RANK_OF]
        else:  # points will do, which spares dealing the shoes again
            cards, tags = dealt.points, np.roll(self.tags.by_rank[:10], 1)
        counter = Counter(tags, self.bet.pays, self._per_unseen, self._offset)
        bets, nets = np.zeros((2, len(cards), len(self.triggers)), np.int64)
        codes, steps = dealt.codes(self.bet.needs != "values"), dealt.dealer.tables.progress
        bet_counts(cards, dealt.burned, codes, dealt.hands, steps, counter, bets, nets)
        batch.add(f"count bets:{self.name}", bets, "hands")
        batch.add(f"count net:{self.name}", nets, f"count bets:{self.name}")

    def at(self, tally: Tally, trigger: int) -> Yield:
        bets, net, ticks = f"count bets:{self.name}", f"count net:{self.name}", self.bet.ticks
        return Yield(
            tally.ratio(bets, "hands", trigger).named(
                f"{self.name} count: hands bet", percent=True
            ),
            (tally.ratio(net, bets, trigger) / ticks).named(
                f"{self.name} count: edge", percent=True
            ),
            (tally.mean(net, trigger) / ticks).named(f"{self.name} count: units a shoe"),
        )

    def figures(self, tally: Tally) -> dict[str, Any]:
        return {
            "bet": self.bet.name,
            "trigger": self.trigger,
            **self.at(tally, self.chosen).figures(),
            "triggers": {
                f"{trigger:g}": self.at(tally, i).figures()
                for i, trigger in enumerate(self.triggers)
            },
        }

    def table(self, tally: Tally) -> Table:
        rows = [
            [f"{self.triggers[i]:+g}" + " *" * (i == self.chosen), *map(str, self.at(tally, i))]
            for i in range(self.chosen - 4, self.chosen + 5)
        ]
        best = max(
            range(len(self.triggers)), key=lambda i: tally.total(f"count net:{self.name}", i)
        )
        note = (
            f"* the chosen trigger. Of all {len(self.triggers)} in summary.json, "
            f"{self.triggers[best]:+g} won most; the best of many is a little flattered."
        )
        header = ["Trigger", "Hands bet", "Edge", "Units a shoe"]
        return Table(f"Count {self.name}, betting {self.bet.name}", header, rows, note)

    def panel(self, tally: Tally) -> Panel:
        units = [self.at(tally, i).units_per_shoe for i in range(len(self.triggers))]
        series = Series.of(self.triggers, units, "", "points")
        return Panel(self.name, "Bet at this true count or more", "Units a shoe", [series], ("", 0))
