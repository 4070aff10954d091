"""Streaks: maximal runs of one result inside a shoe."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Ints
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
COLOUR_OF: dict[str, Colour] = {
    winner: COLOURS[letter] for winner, letter in zip(WINNERS, LETTERS, strict=True)
}


class Streaks:
    """Counts streaks in batches of shoes, and reports them from a tally.

    Args:
        ties_break: Whether a tie ends a streak of Banker or Player. Otherwise it is passed over.
        kinds: The winners and side bets whose streaks are counted.
    """

    def __init__(self, ties_break: bool, kinds: Sequence[str] = (*WINNERS, *SIDE_BETS)) -> None:
        self.kinds = kinds
        self._flags = _flag_tables(kinds, ties_break)

    def count(self, results: Bytes, hands: Ints, batch: BatchBuilder) -> None:
        """Add the streaks and waits of these shoes to the batch."""
        counts = count_streaks(results, hands, self._flags)
        for row, kind in enumerate(self.kinds):
            reached = counts.reached[row]
            waits = counts.waits[row]
            longest = counts.longest[row].astype(np.int64)
            hits = counts.hits[row].astype(np.int64)
            # The kernel counts from length 2, but every hit makes its streak reach some length.
            reached[1] = hits.sum() - reached.sum()
            waits[0] = 0  # a shoe's first hit ends no wait
            ended_at = reached[1:-1] - reached[2:]  # by length, from 1
            batch.histograms[f"streaks:{kind}"] = np.append(0, ended_at)
            batch.histograms[f"longest:{kind}"] = np.bincount(longest)
            batch.maxima[f"longest:{kind}"] = longest
            if kind in SIDE_BETS:
                batch.histograms[f"waits:{kind}"] = waits
                batch.add(f"hits:{kind}", hits, "hands")

    def figures(self, tally: Tally) -> dict[str, Any]:
        figures: dict[str, Any] = {"streaks": {}, "longest_streaks": {}, "shoes_with_streak": {}}
        for kind in self.kinds:
            length, shoe = tally.maxima[f"longest:{kind}"]
            longest: dict[str, int | None] = {"length": length, "shoe": None}
            if length:
                longest["shoe"] = shoe
            figures["streaks"][kind] = nonzero_bins(tally.histograms[f"streaks:{kind}"])
            figures["longest_streaks"][kind] = longest
            figures["shoes_with_streak"][kind] = {
                str(at_least): share.figures("share", "se")
                for at_least, share in enumerate(_shoes_with(tally, kind), start=1)
            }
            if kind in SIDE_BETS:
                waits = figures.setdefault("waits", {})
                waits[kind] = {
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
        count_rows = self._count_rows(tally, lengths)
        longest_row = ["Longest"]
        shoe_row = ["in shoe"]
        for record in records:
            longest_row.append(str(record.value))
            if record.value:
                shoe_row.append(str(record.trial))
            else:
                shoe_row.append("")
        count_rows += [longest_row, shoe_row]
        share_rows = self._share_rows(tally, lengths)
        return [
            Table("Streaks by length", header, count_rows),
            Table("Shoes with a streak of at least that length", header, share_rows),
        ]

    def _count_rows(self, tally: Tally, lengths: range) -> list[list[str]]:
        """Make a row for each length: how many streaks of each kind were just so long."""
        counts_by_kind = [nonzero_bins(tally.histograms[f"streaks:{kind}"]) for kind in self.kinds]
        rows = []
        for length in lengths:
            label = str(length)
            row = [label]
            for counts in counts_by_kind:
                if label in counts:
                    row.append(f"{counts[label]:,}")
                else:
                    row.append("")
            rows.append(row)
        return rows

    def _share_rows(self, tally: Tally, lengths: range) -> list[list[str]]:
        """Make a row for each length: the share of shoes in which each kind reached it."""
        shares_by_kind = [_shoes_with(tally, kind) for kind in self.kinds]
        rows = []
        for length in lengths:
            row = [str(length)]
            for shares in shares_by_kind:
                if length <= len(shares):
                    row.append(str(shares[length - 1]))
                else:
                    row.append("")
            rows.append(row)
        return rows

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
        """Estimate a side bet's mean wait. Its bounds, if any, are its hit rate's, inverted."""
        wait = tally.ratio("hands", f"hits:{kind}").named(f"Hands between {TITLES[kind]}s")
        if not wait.se:
            return wait
        rate_bounds = tally.rate(f"hits:{kind}", "hands").bounds
        if not rate_bounds:
            return wait
        lowest_rate, highest_rate = rate_bounds
        longest_wait = math.inf
        if lowest_rate:
            longest_wait = 1 / lowest_rate
        return replace(wait, bounds=(1 / highest_rate, longest_wait))


def _flag_tables(kinds: Sequence[str], ties_break: bool) -> Kinds:
    """Tell the kernel which results lengthen each kind of streak, and which leave it standing."""
    winner_of = tables().winner_of
    builtin = bet_book(BaccaratSettings(bets=()))
    flags = np.zeros(RESULTS, np.uint8)
    flags[winner_of == WINNERS.index("tie")] = SKIPPED
    waited_kind = np.zeros(RESULTS, np.uint8)
    bits = np.zeros(len(kinds), np.uint8)
    survives = np.zeros(len(kinds), np.uint8)
    for row, kind in enumerate(kinds):
        if kind in SIDE_BETS:
            hits = builtin.bet(kind).pays[:RESULTS] > 0
            flags[hits] |= WAITED_FOR
            waited_kind[hits] = row  # no hand wins both side bets
        else:
            hits = winner_of == WINNERS.index(kind)
        bit = 1 << row
        flags[hits] |= bit
        bits[row] = bit
        survives[row] = bit
        if kind in ("banker", "player") and not ties_break:
            survives[row] |= SKIPPED
    return Kinds(flags, waited_kind, bits, survives)


def _shoes_with(tally: Tally, kind: str) -> list[Estimate]:
    """The share of shoes with a streak of at least 1, 2, 3... hands."""
    longest = np.trim_zeros(tally.histograms[f"longest:{kind}"], "b")
    at_least = np.cumsum(longest[::-1])[::-1]
    return [proportion(count, tally.trials) for count in at_least[1:].tolist()]
