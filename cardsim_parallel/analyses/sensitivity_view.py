"""The tables, plots and report of `sensitivity`, from its summary."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardsim_parallel.content import Panel, Report, Series, Table, counted, one_line
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.report.grid_pictures import MOST_NAMES, MOST_PLOTTED, in_pictures
from cardsim_parallel.report.grid_tables import usual_cell
from cardsim_parallel.report.views import View
from cardsim_parallel.stats.estimate import Estimate

BAR_WIDTH = 0.38
INDICES = {"total": "Total", "first": "First order"}
SPREAD = ("mean", "sd", "q05", "q95")
MEANING = (
    "First order is the share of a figure's variance that an input causes by itself. Total adds "
    "its interactions with the others."
)


class SensitivityView(View):
    def __init__(self, summary: Mapping[str, Any]) -> None:
        self._summary = summary
        self._rows: dict[str, list[Mapping[str, Any]]] = {}  # by figure, the weightiest first
        for row in summary["rows"]:
            self._rows.setdefault(row["figure"], []).append(row)
        for rows in self._rows.values():
            rows.sort(key=lambda row: -(row["total"] or 0))

    def table(self, width: int) -> Table:
        cells = []
        for figure, rows in self._rows.items():
            for row in rows:
                indices = [_index_cell(row, "first"), _index_cell(row, "total")]
                cells.append([figure, row["input"], *indices])
        notes = [self._spread_note(figure) for figure in list(self._rows)[:MOST_PLOTTED]]
        note = "\n".join([*filter(None, notes), *self._summary["notes"]])
        title = f"Sobol's indices, from {counted(self._summary['trials'], 'trial')}"
        return Table(title, ["Figure", "Input", "First order", "Total"], cells, note, left=2)

    def panel(self, figure: str | None, x: str | None, by: Sequence[str] | None) -> Panel:
        if x is not None or by is not None:
            raise InputError("the inputs run along this plot, so leave out x and by")
        if figure is None:
            figure = next(iter(self._rows), "")
        if figure not in self._rows:
            raise InputError(f"there is no figure {figure!r}; {suggestion(figure, self._rows)}")
        rows = self._rows[figure][:MOST_NAMES]
        series = []
        for shift, (key, label) in zip((-0.5, 0.5), INDICES.items(), strict=True):
            places = np.arange(len(rows)) + shift * BAR_WIDTH
            values, lows, highs = (
                np.array([row[key + suffix] for row in rows], float)
                for suffix in ("", "_low", "_high")
            )
            series.append(Series(places, values, label, "bars", lows, highs, width=BAR_WIDTH))
        names = [one_line(row["input"]) for row in rows]
        title = f"What drives {one_line(figure)}"
        return Panel(title, "Input", "Share of the variance", series, x_names=names)

    def report(self) -> Report:
        plotted = list(self._rows)[:MOST_PLOTTED]
        bars = [self.panel(figure, None, None) for figure in plotted]
        histograms = []
        for figure in plotted:
            if "histogram" in self._summary["figures"][figure]:
                histograms.append(self._histogram(figure))
        caption = f"The inputs that matter most, with 95% intervals. {MEANING}"
        return Report(
            title=f"Sensitivity of {self._summary['function']}",
            warning="",
            sentence=self._sentence(),
            estimates=self.table(0),
            pictures=[
                *in_pictures("indices", caption, bars),
                *in_pictures("histograms", "How the figures are spread.", histograms),
            ],
        )

    def _sentence(self) -> str:
        calls = counted(self._summary["calls"], "call")
        cost = f"The model had {calls}, with seed {self._summary['seed']}."
        for figure, (row, *_) in self._rows.items():
            if row["total"] is not None:
                index = _index_cell(row, "total")
                return (
                    f"{row['input']} matters most to {figure}: its total index is {index}. {cost}"
                )
        return f"No figure has indices. {cost}"

    def _spread_note(self, figure: str) -> str:
        spread = self._summary["figures"][figure]
        if not spread:
            return ""
        cells = {key: usual_cell(Estimate(spread[key], spread[f"{key}_se"])) for key in SPREAD}
        return (
            f"{figure} has a mean of {cells['mean']} and an SD of {cells['sd']}. Its 5% and 95% "
            f"points are {cells['q05']} and {cells['q95']}."
        )

    def _histogram(self, figure: str) -> Panel:
        histogram = self._summary["figures"][figure]["histogram"]
        edges = np.array(histogram["edges"])
        chances = np.array(histogram["counts"]) / sum(histogram["counts"])
        middles = edges[:-1] / 2 + edges[1:] / 2
        bars = Series(middles, chances, style="bars", width=0.9 * (edges[1] - edges[0]))
        name = one_line(figure)
        return Panel(f"Histogram of {name}", name, "Chance in each bar", [bars])


def _index_cell(row: Mapping[str, Any], key: str) -> str:
    if row[key] is None:
        return "-"
    decimals = 3
    if row[f"{key}_se"] < 0.002:
        decimals = 4
    return f"{row[key]:z.{decimals}f} ± {row[f'{key}_se']:.{decimals}f}"
