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
    """Draw a panel for each such figure, with a series for each of the first rows."""
    summary = state.summary()
    distributions, left_out = _distributions(state)
    labels = row_labels(summary, summary["conditions"])
    panels = []
    for (figure, _), by_row in list(distributions.items())[:MOST_PLOTTED]:
        edges = _edges(list(by_row.values()), left_out)
        series = [_steps(distribution, edges, labels[row]) for row, distribution in by_row.items()]
        title = f"Histogram of {one_line(figure)}"
        panels.append(Panel(title, one_line(figure), "Chance in each bar", series, log_y=True))
    caption = CAPTION
    if len(labels) > MOST_SERIES:
        caption += f" These are the first {MOST_SERIES} rows."
    return in_pictures("histograms", caption, panels)


def _distributions(
    state: JobState,
) -> tuple[dict[tuple[str, str | None], dict[int, Distribution]], float]:
    """Collect the distributions to draw, by figure and weight, and then by row.

    Also gives the share to leave out at each end, which is small enough to show every level.
    """
    found: dict[tuple[str, str | None], dict[int, Distribution]] = {}
    left_out = LEFT_OUT
    for row, run in enumerate(state.condition_runs[:MOST_SERIES]):
        simulation = simulation_of(run.plan)
        for formula in simulation.formulas(run.tally).values():
            for tail, need in formula.tails.items():
                distribution = run.tally.for_formulas.get(need)
                if isinstance(distribution, Distribution) and distribution.fine.digits.any():
                    by_row = found.setdefault((tail.figure, tail.weight), {})
                    by_row[row] = distribution
                    beyond_level = float(min(tail.level, 1 - tail.level))
                    left_out = min(left_out, beyond_level / 10)
    return found, left_out


def _edges(distributions: list[Distribution], left_out: float) -> Floats:
    """Give the edges of bars that all of them share. Whole numbers get bars of a whole width."""
    ends: list[float] = []
    for distribution in distributions:
        bins = distribution.fine
        weights = bins.weights[:, 0]
        weight_left_out = left_out * distribution.count
        from_foot = np.cumsum(weights)
        from_top = np.cumsum(weights[::-1])
        ends.append(bins.lowest[np.argmax(from_foot > weight_left_out)])
        ends.append(bins.highest[::-1][np.argmax(from_top > weight_left_out)])
    low = min(ends)
    high = max(ends)
    if low == high or all(map(_is_of_whole_numbers, distributions)):
        width = np.ceil((high - low + 1) / BARS)
        return np.asarray(low - 0.5 + width * np.arange((high - low) // width + 2))
    return np.linspace(low, high, BARS + 1)


def _is_of_whole_numbers(distribution: Distribution) -> bool:
    return bool((distribution.fine.lowest % 1 == 0).all())


def _steps(distribution: Distribution, edges: Floats, label: str) -> Series:
    """Give the outline of a distribution's bars. It has a gap where a bar is empty."""
    bins = distribution.fine
    bar_count = len(edges) - 1
    middles = bins.lowest / 2 + bins.highest / 2
    inside = (edges[0] <= middles) & (middles <= edges[-1])
    bars = np.searchsorted(edges, middles[inside], "right") - 1
    bars = np.minimum(bars, bar_count - 1)  # the last edge belongs to the last bar
    chances = np.bincount(bars, bins.weights[inside, 0], bar_count) / distribution.count
    heights = np.where(chances > 0, chances, np.nan)
    return Series(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), label)
