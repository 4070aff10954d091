"""Reading a strategy chart as people save it.

chart_tables.py finds the tables, chart_entries.py names each cell by hand and dealer's card, and
chart_merge.py makes one chart of them.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from cardsim_parallel.casino.blackjack.chart import Chart, card_letter
from cardsim_parallel.casino.blackjack.strategy.files.chart_entries import name_cells
from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import (
    read_heading,
    read_section,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_merge import Merger
from cardsim_parallel.casino.blackjack.strategy.files.chart_tables import Remarks, find_tables
from cardsim_parallel.errors import InputError

MOST_FAULTS = 6  # in one message
MOST_ENTRIES = 20_000  # a range such as 4-21 makes many of one cell


@dataclass(frozen=True)
class ChartReading:
    """A chart, with what there is to say of how its file was read."""

    chart: Chart
    amended: Chart = field(default_factory=dict)  # the cells that a yes-or-no table changed
    standing: Chart = field(default_factory=dict)  # those whose fallback was taken to be a stand
    unused: list[str] = field(default_factory=list)  # lines with plays, which were passed over

    def was_corrected(self, may_surrender: bool) -> bool:
        """Tell whether 1.1.0 played otherwise. It dropped yes-or-no tables, and hit by default."""
        if self.standing:
            return True
        return any(may_surrender or not play.startswith("R") for play in self.amended.values())

    def notices(self) -> Iterator[str]:
        """Say what was read into the chart, and what was left out of it."""
        if self.amended:
            yield f"The chart's tables are merged, which gives: {_cells(self.amended)}."
        if self.standing:
            yield (
                "The chart does not say what to do where these are not allowed, so they stand: "
                f"{_cells(self.standing)}. To hit there, write Dh or Rh."
            )
        if self.unused:
            yield f"These plays in the chart's file are not used: {'; '.join(self.unused)}."


def read_chart_file(content: bytes) -> ChartReading:
    """Read a chart, or refuse it with its faults listed together."""
    remarks = Remarks()
    tables = find_tables(content, remarks)
    entries = list(itertools.islice(name_cells(tables, remarks), MOST_ENTRIES))
    if len(entries) == MOST_ENTRIES:
        raise InputError(f"line {entries[-1].line} is past the limit of {MOST_ENTRIES:,} plays")
    merged = Merger(entries, remarks)
    if remarks.faults:
        raise InputError(_list_faults(remarks))
    return ChartReading(merged.chart, merged.amended, merged.standing, remarks.unused)


def heads_a_table(name: str) -> bool:
    """Tell whether a sheet's name says which part of a chart it holds."""
    return bool(read_section(name.lower())) or read_heading(name.lower()).is_sure


def read_chart(content: bytes) -> Chart:
    """Read a chart, without what there is to say of it."""
    return read_chart_file(content).chart


def _list_faults(remarks: Remarks) -> str:
    """Write the first few distinct faults, one to a line, and the first line passed over."""
    faults = list(dict.fromkeys(remarks.faults))
    shown = faults[:MOST_FAULTS]
    if len(faults) > MOST_FAULTS:
        shown.append(f"and {len(faults) - MOST_FAULTS} more")
    if remarks.unused:
        shown.append(f"passed over: {remarks.unused[0]}")
    return "\n".join(shown)


def _cells(cells: Chart) -> str:
    """Write cells as "Rh on hard 16 v 9, T, A"."""
    groups: dict[str, list[str]] = {}
    for (row, up), play in cells.items():
        groups.setdefault(f"{play} on {row}", []).append(card_letter(up))
    return "; ".join(f"{name} v {', '.join(ups)}" for name, ups in groups.items())
