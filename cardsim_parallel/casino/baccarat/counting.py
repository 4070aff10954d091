"""Counting a bet: the true count is the running count x 52 / unseen cards, before the hand."""

import math
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from cardsim_parallel.casino.baccarat.bets import BetBook, builtin_spelling, most_detailed
from cardsim_parallel.casino.baccarat.codes import FIELD_BITS
from cardsim_parallel.casino.baccarat.counting_kernel import Counter, bet_counts
from cardsim_parallel.casino.baccarat.dealer import Dealt
from cardsim_parallel.casino.baccarat.settings import CountSettings, builtin
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.cards.text import DECK, RANK_OF, Detail
from cardsim_parallel.casino.tags import SLACK, read_tags
from cardsim_parallel.errors import InputError, excerpt, suggestion
from cardsim_parallel.report.content import Panel, Series, Table, amount, every_digit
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
        detail: Detail = "ranks" if self.tags.tells_tens_apart else "values"
        self.needs = most_detailed([self.bet.needs, detail])

        # The other triggers lie whole steps from the chosen one.
        step = math.ceil(self.tags.largest / 4)
        reach = REACH * self.tags.largest
        below = min(max(4, math.floor(self.trigger / step) + 2), 60)
        above = min(max(4, math.floor((reach - self.trigger) / step)), 60)
        self.triggers = [round(self.trigger + i * step, 9) for i in range(-below, above + 1)]
        self.chosen = below
        self._counter = self._build_counter(decks, step)

    def _build_counter(self, decks: int, step: int) -> Counter:
        # Unless tens and faces have different tags, the count is kept from the cards' points. Those
        # are at hand already, where the cards themselves would take a second shuffle.
        by_rank = self.tags.by_rank
        tags = by_rank[RANK_OF] if self.tags.tells_tens_apart else np.roll(by_rank[:10], 1)
        second, first = np.divmod(np.arange(256 * len(tags)), 256)
        first_tag = tags.take(first, mode="clip")
        unseen = np.arange(DECK * decks, 0, -1)
        return Counter(
            tags=np.array([0 * first_tag, first_tag, first_tag + tags[second]], np.int32),
            gains=(self.bet.pays << FIELD_BITS) + 1,
            used=tables().used,
            per_seen=DECK / (unseen * self.tags.scale * step),
            offset=1 - self.triggers[0] / step + SLACK,
        )

    def play(self, dealt: Dealt, batch: BatchBuilder) -> None:
        cards = dealt.cards if self.tags.tells_tens_apart else dealt.points
        codes = dealt.codes(self.bet.needs != "values")
        bets, nets = bet_counts(
            cards, dealt.burned, codes, dealt.hands, self._counter, len(self.triggers)
        )
        batch.add(f"count bets:{self.name}", bets, "hands")
        batch.add(f"count net:{self.name}", nets, f"count bets:{self.name}")

    def at_trigger(self, tally: Tally, trigger: int) -> CountReturn:
        bets, net, ticks = f"count bets:{self.name}", f"count net:{self.name}", self.bet.ticks
        return CountReturn(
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
        units = [self.at_trigger(tally, i).units_per_shoe for i in range(len(self.triggers))]
        series = Series.of(self.triggers, units, "", "points")
        return Panel(self.name, "Bet at this true count or more", "Units a shoe", [series], ("", 0))
