"""Pictures of trips."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.content import Panel, Picture, Series
from cardsim_parallel.stats.estimate import Estimate

DRAWN_PATHS = 12
SPREAD_POINTS = 200
MOST_POINTS = 20_000
FEWEST_FOR_SPREAD = 20
MOST_LABELLED_PATHS = 10


class Paths(NamedTuple):
    """Some trips, hand by hand."""

    names: Sequence[str]  # of the systems
    winnings: Floats  # in units, by system, trip and hand. A trip that has ended keeps its last
    lengths: Ints  # in hands, by system and trip

    def line(self, system: int, trip: int, most_points: int) -> tuple[Ints, Floats]:
        """Give one trip's hands and winnings, as far as its end."""
        length = self.lengths[system, trip]
        hands = np.unique(np.linspace(0, length, min(most_points, length + 1)).round().astype(int))
        return hands, self.winnings[system, trip, hands]


def outcomes(names: Sequence[str], figures: Mapping[str, Sequence[Estimate]]) -> Picture:
    """A panel for each kind of figure, with a bar for each system."""
    panels = []
    for title, estimates in figures.items():
        y_label = "Units"
        if estimates[0].percent:
            y_label = "Share of trips (%)"
        bars = Series.of(range(len(names)), estimates, "", "bars")
        panels.append(Panel(title, "System", y_label, [bars], x_names=names))
    return Picture("systems", "The systems on the same cards, with 95% intervals.", panels)


def spread(paths: Paths) -> Picture:
    """Draw a few trips of each system, and the band that most of its trips stay within."""
    trips = paths.lengths.shape[1]
    panels = []
    for system, name in enumerate(paths.names):
        series = []
        for trip in range(min(trips, DRAWN_PATHS)):
            series.append(Series(*paths.line(system, trip, SPREAD_POINTS), "Single trips", "faint"))
        if trips >= FEWEST_FOR_SPREAD:
            hands = np.unique(
                np.linspace(0, paths.lengths[system].max(), SPREAD_POINTS).astype(int)
            )
            low, median, high = np.quantile(paths.winnings[system][:, hands], [0.05, 0.5, 0.95], 0)
            series.append(Series(hands, median, "Median, 5% to 95%", "line", low, high))
        panels.append(Panel(name, "Hand", "Winnings (units)", series, ("", 0)))
    caption = f"The first {trips} trips. In the band, a trip that has ended keeps its result."
    return Picture("bankroll", caption, panels)


def winnings(paths: Paths) -> Picture:
    """Draw every one of some trips."""
    trips = paths.lengths.shape[1]
    panels = []
    for system, name in enumerate(paths.names):
        total = f"{paths.winnings[system, :, -1].sum():.2f}".rstrip("0").rstrip(".")
        title = f"{trips} x {paths.lengths[system].max()} hands, total = {total} units"
        if len(paths.names) > 1:
            title = f"{name}: {title}"
        series = []
        for trip in range(trips):
            label = ""
            if trips <= MOST_LABELLED_PATHS:
                label = f"Player {trip + 1}"
            series.append(Series(*paths.line(system, trip, MOST_POINTS), label))
        panels.append(Panel(title, "Hand", "Winnings (units)", series, ("", 0)))
    caption = "Each player's winnings after every hand, in units of the table minimum."
    return Picture("winnings", caption, panels)


def sitting(paths: Paths, bankroll: int | None, is_whole: bool) -> Picture:
    """Draw each system's one trip. It `is_whole` unless only its start could be kept."""
    start = bankroll or 0
    what = "Bankroll" if bankroll else "Winnings"
    series = []
    for system, name in enumerate(paths.names):
        hands, won = paths.line(system, 0, MOST_POINTS)
        series.append(Series(hands, start + won, name))
    panel = Panel(f"{what} through the sitting", "Hand", f"{what} (units)", series, ("", start))
    caption = "Your shoes in order. Each line ends where that system left the table."
    if not is_whole:
        caption += f" These are the first {paths.lengths.max():,} hands."
    return Picture("sitting", caption, [panel])
