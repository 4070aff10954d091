"""The histogram of each figure whose quantile or shortfall a study derives."""

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.content import Panel, Picture, Series, one_line
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.report.grid_pictures import MOST_PLOTTED, MOST_SERIES, in_pictures, row_labels
from cardsim_parallel.stats.bins import Distribution
from cardsim_parallel.studies.simulation import simulation_of

BARS = 60
LEFT_OUT = 0.0005  # the share of the trials at each end, so that a stray one cannot spoil the scale
CAPTION = (
    "How the figures behind the quantiles and shortfalls are spread, with any weights. The "
    f"furthest {LEFT_OUT:.2%} at each end is left out, unless a level lies out there."
)


def histogram_pictures(state: JobState) -> list[Picture]:
    summary = state.summary()
    found: dict[tuple[str, str | None], dict[int, Distribution]] = {}  # by figure and weight
    reach = LEFT_OUT
    for row, run in enumerate(state.condition_runs[:MOST_SERIES]):
        simulation = simulation_of(run.plan)
        for formula in simulation.formulas(run.tally).values():
            for tail, need in formula.tails.items():
                distribution = run.tally.for_formulas.get(need)
                if isinstance(distribution, Distribution) and distribution.fine.digits.any():
                    found.setdefault((tail.figure, tail.weight), {})[row] = distribution
                    reach = min(reach, float(min(tail.level, 1 - tail.level)) / 10)
    labels, panels = row_labels(summary, summary["conditions"]), []
    for (figure, _), by_row in list(found.items())[:MOST_PLOTTED]:
        edges = _edges(list(by_row.values()), reach)
        series = [_steps(x, edges, labels[row]) for row, x in by_row.items()]
        title = f"Histogram of {one_line(figure)}"
        panels.append(Panel(title, one_line(figure), "Chance in each bar", series, log_y=True))
    first = f" These are the first {MOST_SERIES} rows." * (len(labels) > MOST_SERIES)
    return in_pictures("histograms", CAPTION + first, panels)


def _edges(distributions: list[Distribution], left_out: float) -> Floats:
    """Give the edges of bars that all of them share. Whole numbers get bars of a whole width."""
    ends: list[float] = []
    for found in distributions:
        weights, lowest, highest = found.fine.weights[:, 0], found.fine.lowest, found.fine.highest
        from_foot, from_top = np.cumsum(weights), np.cumsum(weights[::-1])
        ends.append(lowest[np.argmax(from_foot > left_out * found.count)])
        ends.append(highest[::-1][np.argmax(from_top > left_out * found.count)])
    low, high = min(ends), max(ends)
    if low == high or all((found.fine.lowest % 1 == 0).all() for found in distributions):
        width = np.ceil((high - low + 1) / BARS)
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, BARS + 1)


def _steps(found: Distribution, edges: Floats, label: str) -> Series:
    middles = found.fine.lowest / 2 + found.fine.highest / 2
    inside = (edges[0] <= middles) & (middles <= edges[-1])
    bars = np.minimum(np.searchsorted(edges, middles[inside], "right") - 1, len(edges) - 2)
    chances = np.bincount(bars, found.fine.weights[inside, 0], len(edges) - 1) / found.count
    heights = np.where(chances > 0, chances, np.nan)
    return Series(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), label)
