"""The table, plot and report of `solve`, from its summary."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from cardsim_parallel.analyses.target import Target
from cardsim_parallel.content import Panel, Report, Series, Table, counted, one_line
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.grid_pictures import MOST_PLOTTED, MOST_SERIES, in_pictures, row_labels
from cardsim_parallel.report.grid_tables import short_label, usual_cell
from cardsim_parallel.report.views import View
from cardsim_parallel.stats.estimate import Estimate

CLOSE_UP = 6  # the widths of its interval that a close-up shows on each side of an answer
MOST_TABULATED = 10  # rows whose points the report lists
WIDE_RATIO = 100  # figures that span more get a logarithmic axis
CAPTION = (
    "The values tried, with 95% intervals. The black line along the target is the interval of the "
    "answer."
)


class SolvingView(View):
    def __init__(self, summary: Mapping[str, Any]) -> None:
        self._summary = summary
        self._name = summary["unknown"]["name"]
        target = dict(summary["target"])
        self._is_percent = target.pop("percent")
        self._target = Target(**target)
        self._labels = row_labels(summary, summary["conditions"])

    def table(self, width: int) -> Table:
        keys = self._summary["conditions"]
        figure = self._target.figure
        rows = []
        for row in self._summary["rows"]:
            estimate = Estimate(row[figure], row[f"{figure}_se"], percent=self._is_percent)
            cells = [short_label(row[key]) for key in keys]
            cells += [answer_cell(*self._answer(row)), usual_cell(estimate), f"{row['trials']:,}"]
            rows.append(cells)
        header = [*keys, f"{self._name} (95% interval)", figure, "Trials"]
        title = f"Where {self._target} is just met"
        return Table(title, header, rows, "\n".join(self._summary["notes"]), left=len(keys))

    def panel(self, figure: str | None, x: str | None, by: Sequence[str] | None) -> Panel:
        if figure not in (None, self._target.figure) or x is not None or by is not None:
            raise InputError("a solution has one plot, so plot() takes no arguments")
        return self._panel(range(min(len(self._labels), MOST_SERIES)), is_close=False)

    def report(self) -> Report:
        rows = self._summary["rows"]
        panels = [self.panel(None, None, None)]
        for number, row in enumerate(rows[:MOST_PLOTTED]):
            if None not in self._answer(row):
                panels.append(self._panel([number], is_close=True))
        return Report(
            title=f"Solving {self._summary['function']} for {self._name}",
            warning="",
            sentence=self._sentence(),
            estimates=self.table(0),
            pictures=in_pictures("points", CAPTION, panels),
            tables=[self._points_table(number) for number in range(len(rows))[:MOST_TABULATED]],
        )

    def _answer(self, row: Mapping[str, Any]) -> tuple[Any, Any, Any]:
        return row[self._name], row[f"{self._name}_low"], row[f"{self._name}_high"]

    def _sentence(self) -> str:
        row = self._summary["rows"][0]
        where = ""
        if self._labels[0]:
            where = f" with {self._labels[0]}"
        found = f"No {self._name} was found that just meets {self._target}{where}."
        if row[self._name] is not None:
            answer = answer_cell(*self._answer(row))
            found = f"{self._target} is just met at {self._name} = {answer}{where}."
        trials = counted(self._summary["trials"], "trial")
        return f"{found} That took {trials} in all, with seed {self._summary['seed']}."

    def _panel(self, numbers: Sequence[int], is_close: bool) -> Panel:
        """Plot the points of the rows with these numbers: all, or those close to the answer."""
        unit = 100 if self._is_percent else 1
        level = unit * self._target.level
        tried = []
        answers = []
        for number in numbers:
            x, low, high = self._answer(self._summary["rows"][number])
            points = self._summary["points"][number]
            if is_close:
                reach = CLOSE_UP * max(high - low, self._summary["unknown"]["is_whole"] / 2)
                points = [point for point in points if abs(point["at"] - x) <= reach]
            places = [point["at"] for point in points]
            values, lows, highs = (
                [unit * point[key] for point in points] for key in ("value", "low", "high")
            )
            label = "" if is_close else self._labels[number]
            tried.append(Series(places, values, label, "points", lows, highs))
            if low is not None and high is not None:
                answers.append(Series([low, x, high], [level] * 3, "", "span", colour="black"))
        title = f"Where {one_line(str(self._target))}"
        if is_close:
            title = f"Close to the answer. {self._labels[numbers[0]]}"
        y_label = one_line(self._target.figure)
        if self._is_percent:
            y_label += " (%)"
        heights = [height for series in tried for height in series.y]
        is_wide = 0 < level * WIDE_RATIO < max(heights, default=0) and min(heights) >= 0
        x_label = one_line(self._name)
        return Panel(title, x_label, y_label, tried + answers, ("Target", level), log_y=is_wide)

    def _points_table(self, number: int) -> Table:
        rows = []
        for point in self._summary["points"][number]:
            numbers = [f"{point[key]:.4g}" for key in ("value", "low", "high")]
            rows.append([f"{point['at']:.6g}", f"{point['trials']:,}", *numbers])
        header = [self._name, "Trials", self._target.figure, "Low", "High"]
        return Table(f"The values tried. {self._labels[number]}", header, rows, left=0)


def answer_cell(x: float | None, low: float | None, high: float | None) -> str:
    """Write an answer with its interval, to the decimals that this warrants."""
    if x is None:
        return "-"
    width = abs(x) / 50
    if low is not None and high is not None:
        width = high - low
    decimals = 0
    if width and not float(x).is_integer():
        decimals = max(0, 1 - math.floor(math.log10(width)))
    ends = ["?" if end is None else f"{end:,.{decimals}f}" for end in (low, high)]
    return f"{x:,.{decimals}f} ({ends[0]} to {ends[1]})"
