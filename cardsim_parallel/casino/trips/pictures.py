"""Pictures of trips."""

from collections.abc import Mapping, Sequence

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.content import Panel, Picture, Series
from cardsim_parallel.stats.estimate import Estimate

DRAWN_PATHS = 12
SPREAD_POINTS = 200
FEWEST_FOR_SPREAD = 20
MOST_LABELLED_PATHS = 10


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


def spread(names: Sequence[str], paths: Floats) -> Picture:
    """Draw a few trips of each system, and the band that most of its trips stay within.

    `paths` holds winnings by system, trip and hand.
    """
    trips, length = paths.shape[1:]
    hands = np.unique(np.linspace(0, length - 1, SPREAD_POINTS).astype(int))
    panels = []
    for name, thinned in zip(names, paths[:, :, hands], strict=True):
        series = [Series(hands, path, "Single trips", "faint") for path in thinned[:DRAWN_PATHS]]
        if trips >= FEWEST_FOR_SPREAD:
            low, median, high = np.quantile(thinned, [0.05, 0.5, 0.95], axis=0)
            series.append(Series(hands, median, "Median, 5% to 95%", "line", low, high))
        panels.append(Panel(name, "Hand", "Winnings (units)", series, ("", 0)))
    caption = f"Bankroll paths in the first {trips} trips. A trip that has ended keeps its result."
    return Picture("bankroll", caption, panels)


def winnings(names: Sequence[str], paths: Floats) -> Picture:
    """Draw every trip in `paths`, which holds winnings by system, trip and hand."""
    trips = paths.shape[1]
    hands = np.arange(paths.shape[2])
    panels = []
    for name, own_paths in zip(names, paths, strict=True):
        total = f"{own_paths[:, -1].sum():.2f}".rstrip("0").rstrip(".")
        title = f"{trips} x {hands[-1]} hands, total = {total} units"
        if len(names) > 1:
            title = f"{name}: {title}"
        series = []
        for number, path in enumerate(own_paths, start=1):
            label = ""
            if trips <= MOST_LABELLED_PATHS:
                label = f"Player {number}"
            series.append(Series(hands, path, label))
        panels.append(Panel(title, "Hand", "Winnings (units)", series, ("", 0)))
    caption = "Each player's winnings after every hand, in units of the table minimum."
    return Picture("winnings", caption, panels)
