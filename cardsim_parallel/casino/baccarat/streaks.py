"""Streaks: maximal runs of one result inside a shoe."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.baccarat.bets import bet_book
from cardsim_parallel.casino.baccarat.codes import RESULTS
from cardsim_parallel.casino.baccarat.roads import COLOURS
from cardsim_parallel.casino.baccarat.rules import LETTERS, WINNERS
from cardsim_parallel.casino.baccarat.settings import BaccaratSettings
from cardsim_parallel.casino.baccarat.streaks_kernel import (
    SKIPPED,
    WAITED_FOR,
    Kinds,
    count_streaks,
)
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.content import Colour, Panel, Picture, Series, Table
from cardsim_parallel.stats.batch import BatchBuilder
from cardsim_parallel.stats.estimate import Estimate, proportion
from cardsim_parallel.stats.tally import Tally, nonzero_bins

SIDE_BETS = ("dragon7", "panda8")
TITLES = {name: name.title() for name in WINNERS} | {"dragon7": "Dragon 7", "panda8": "Panda 8"}
COLOUR_OF: dict[str, Colour | None] = dict(zip(WINNERS, map(COLOURS.get, LETTERS), strict=True))


class Streaks:
    def __init__(self, ties_break: bool, kinds: Sequence[str] = (*WINNERS, *SIDE_BETS)) -> None:
        winner_of = tables().winner_of
        ties = winner_of == WINNERS.index("tie")
        builtin = bet_book(BaccaratSettings(bets=()))
        self.kinds = kinds
        flags, waited = np.where(ties, SKIPPED, 0), np.zeros(RESULTS, np.uint8)
        for i, kind in enumerate(kinds):
            if kind in SIDE_BETS:  # no hand is both
                hits = builtin.bet(kind).pays[:RESULTS] > 0
                flags[hits], waited[hits] = flags[hits] | WAITED_FOR, i
            else:
                hits = winner_of == WINNERS.index(kind)
            flags[hits] |= 1 << i
        bits = 1 << np.arange(len(kinds))
        skips = SKIPPED * np.isin(kinds, () if ties_break else ("banker", "player"))
        self._flags = Kinds(*(x.astype(np.uint8) for x in (flags, waited, bits, bits | skips)))

    def count(self, results: Bytes, hands: Ints, batch: BatchBuilder) -> None:
        counts = count_streaks(results, hands, self._flags)
        for kind, reached, waits, longest, hits in zip(self.kinds, *counts, strict=True):
            longest, hits = longest.astype(np.int64), hits.astype(np.int64)
            # Every hit makes its streak reach some length, and a shoe's first hit ends no wait.
            reached[1], waits[0] = hits.sum() - reached.sum(), 0
            batch.histograms[f"streaks:{kind}"] = np.append(0, reached[1:-1] - reached[2:])
            batch.histograms[f"longest:{kind}"] = np.bincount(longest)
            batch.maxima[f"longest:{kind}"] = longest
            if kind in SIDE_BETS:
                batch.histograms[f"waits:{kind}"] = waits
                batch.add(f"hits:{kind}", hits, "hands")

    def figures(self, tally: Tally) -> dict[str, Any]:
        figures: dict[str, Any] = {"streaks": {}, "longest_streaks": {}, "shoes_with_streak": {}}
        for kind in self.kinds:
            length, shoe = tally.maxima[f"longest:{kind}"]
            figures["streaks"][kind] = nonzero_bins(tally.histograms[f"streaks:{kind}"])
            figures["longest_streaks"][kind] = {"length": length, "shoe": shoe if length else None}
            figures["shoes_with_streak"][kind] = {
                str(at_least): share.figures("share", "se")
                for at_least, share in enumerate(_shoes_with(tally, kind), start=1)
            }
            if kind in SIDE_BETS:
                figures.setdefault("waits", {})[kind] = {
                    **self._hands_per_hit(tally, kind).figures("mean", "se"),
                    "within_a_shoe": nonzero_bins(tally.histograms[f"waits:{kind}"]),
                }
        return figures

    def estimates(self, tally: Tally) -> list[Estimate]:
        return [self._hands_per_hit(tally, kind) for kind in self.kinds if kind in SIDE_BETS]

    def tables(self, tally: Tally) -> list[Table]:
        header = ["Length", *(TITLES[kind] for kind in self.kinds)]
        records = [tally.maxima[f"longest:{kind}"] for kind in self.kinds]
        lengths = range(1, max(record.value for record in records) + 1)
        counts = [nonzero_bins(tally.histograms[f"streaks:{kind}"]) for kind in self.kinds]
        shares = [dict(enumerate(_shoes_with(tally, kind), start=1)) for kind in self.kinds]
        count_rows = [
            [str(n), *(f"{bins[str(n)]:,}" if str(n) in bins else "" for bins in counts)]
            for n in lengths
        ]
        count_rows.append(["Longest", *(str(record.value) for record in records)])
        count_rows.append(["in shoe", *(str(x.trial) if x.value else "" for x in records)])
        share_rows = [[str(n), *(str(kind.get(n, "")) for kind in shares)] for n in lengths]
        return [
            Table("Streaks by length", header, count_rows),
            Table("Shoes with a streak of at least that length", header, share_rows),
        ]

    def pictures(self, tally: Tally) -> list[Picture]:
        def series(histogram: str, kind: str) -> Series:
            counts = tally.histograms[f"{histogram}:{kind}"]
            seen = np.flatnonzero(counts)
            return Series(seen, counts[seen], TITLES[kind], "points", colour=COLOUR_OF.get(kind))

        lengths = [series("streaks", kind) for kind in self.kinds]
        waits = [series("waits", kind) for kind in SIDE_BETS]
        return [
            Picture(
                "streaks",
                "How many streaks of each length were dealt. Each further hand is rarer by about "
                "the same factor, as it is for coin tosses.",
                [Panel("Streak lengths", "Length (hands)", "Streaks", lengths, log_y=True)],
            ),
            Picture(
                "waits",
                "Hands from one Dragon 7 or Panda 8 to the next in the same shoe. The end of the "
                "shoe cuts long waits short.",
                [Panel("Waits within a shoe", "Wait (hands)", "Waits", waits, log_y=True)],
            ),
        ]

    def _hands_per_hit(self, tally: Tally, kind: str) -> Estimate:
        wait = tally.ratio("hands", f"hits:{kind}").named(f"Hands between {TITLES[kind]}s")
        if wait.se and (rate := tally.rate(f"hits:{kind}", "hands").bounds):
            return replace(wait, bounds=(1 / rate[1], 1 / rate[0] if rate[0] else math.inf))
        return wait


def _shoes_with(tally: Tally, kind: str) -> list[Estimate]:
    """The share of shoes with a streak of at least 1, 2, 3... hands."""
    longest = np.trim_zeros(tally.histograms[f"longest:{kind}"], "b")
    at_least = np.cumsum(longest[::-1])[::-1]
    return [proportion(count, tally.trials) for count in at_least[1:].tolist()]
