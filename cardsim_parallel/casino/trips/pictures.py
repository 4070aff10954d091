"""Pictures of trips."""

from collections.abc import Mapping, Sequence

import numpy as np

from cardsim_parallel.arrays import Floats
from cardsim_parallel.content import Panel, Picture, Series
from cardsim_parallel.stats.estimate import Estimate

DRAWN_PATHS = 12
SPREAD_POINTS = 200
FEWEST_FOR_SPREAD = 20


def outcomes(names: Sequence[str], figures: Mapping[str, Sequence[Estimate]]) -> Picture:
    """A panel for each kind of figure, with a bar for each system."""
    panels = [
        Panel(
            title,
            "System",
            "Share of trips (%)" if estimates[0].percent else "Units",
            [Series.of(range(len(names)), estimates, "", "bars")],
            x_names=names,
        )
        for title, estimates in figures.items()
    ]
    return Picture("systems", "The systems on the same cards, with 95% intervals.", panels)


def spread(names: Sequence[str], paths: Floats) -> Picture:
    """`paths` is by system, trip and hand."""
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
    trips, hands = paths.shape[1], np.arange(paths.shape[2])
    panels = []
    for name, system in zip(names, paths, strict=True):
        total = f"{system[:, -1].sum():.2f}".rstrip("0").rstrip(".")
        title = (
            f"{name}: " * (len(names) > 1) + f"{trips} x {hands[-1]} hands, total = {total} units"
        )
        series = [
            Series(hands, path, f"Player {number}" if trips <= 10 else "")
            for number, path in enumerate(system, start=1)
        ]
        panels.append(Panel(title, "Hand", "Winnings (units)", series, ("", 0)))
    caption = "Each player's winnings after every hand, in units of the table minimum."
    return Picture("winnings", caption, panels)
