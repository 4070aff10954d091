"""Pictures as PNG. Import this only to draw: matplotlib is slow to load."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.content import Panel, Picture, Series
from cardsim_parallel.report import palette
from cardsim_parallel.report.boards import draw_boards

DPI = 130
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name or a title is only a $
    "text.usetex": False,
    "font.size": 11,
    "axes.titlesize": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": palette.GRID,
    "legend.frameon": False,
    "legend.fontsize": 10,
}


class NotebookFigure(Figure):
    """A notebook shows an ordinary Figure as a picture only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def png(picture: Picture) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _draw_picture(picture)
        if picture.footnote:
            figure.suptitle(textwrap.fill(picture.footnote, 85), fontsize=9, color="#555555")
        figure.set_dpi(DPI)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.print_png(content, pil_kwargs={"compress_level": 1})  # savefig would draw it twice
    return content.getvalue()


def figure_of(panel: Panel) -> Figure:
    """Draw one panel, for a user to change and save."""
    with matplotlib.rc_context(STYLE):
        figure = draw_panels([panel])
    FigureCanvasAgg(figure)
    return figure


def _draw_picture(picture: Picture) -> Figure:
    if picture.boards:
        return draw_boards(picture.boards)
    return draw_panels(picture.panels)


def draw_panels(panels: Sequence[Panel]) -> Figure:
    """Draw panels in one column or two, above a legend that they share."""
    if len(panels) < 4:
        columns = 1
        width_inches = 6.8
        characters = 60
    else:
        columns = 2
        width_inches = 9
        characters = 38
    rows = math.ceil(len(panels) / columns)
    row_inches = 3.8 if rows == 1 else 3
    legend_rows, legend_columns = _legend_shape(panels)
    height_inches = rows * row_inches + 0.25 * legend_rows
    figure = NotebookFigure(figsize=(width_inches, height_inches), layout="constrained")
    legend: dict[str, Any] = {}
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number)
        legend |= _draw_panel(axes, panel, characters)
    if legend:
        # The space keeps matplotlib from hiding a label that starts with an underscore.
        names = [f" {label}" for label in legend]
        figure.legend(legend.values(), names, loc="outside lower center", ncols=legend_columns)
    return figure


def _legend_shape(panels: Sequence[Panel]) -> tuple[int, int]:
    """Give the rows and columns of a legend for every labelled series, and one level."""
    labels: set[str] = set()
    for panel in panels:
        labels.update(series.label for series in panel.series if series.label)
    longest = max(map(len, labels), default=0)
    columns = max(1, 60 // (longest + 6))
    rows = math.ceil((len(labels) + 1) / columns)
    return rows, columns


def _draw_panel(axes: Axes, panel: Panel, characters: int) -> dict[str, Any]:
    """Draw a panel that is so many `characters` wide. Return its legend's handles, by label."""
    legend = {}
    look_number = 0
    for series in panel.series:
        handle = _draw_series(axes, series, look_number, panel.log_y)
        if series.style != "faint":  # those are all grey
            look_number += 1
        if series.label:
            legend[series.label] = handle
    if panel.level:
        label, height = panel.level
        line = axes.axhline(height, color="black", linewidth=1, linestyle="--")
        if label:
            legend[label] = line
    axes.set_title(textwrap.fill(panel.title, characters))
    axes.set_xlabel(textwrap.fill(panel.x_label, characters))
    axes.set_ylabel(textwrap.fill(panel.y_label, 32))
    _set_scales(axes, panel)
    _set_x_ticks(axes, panel, characters)
    return legend


def _set_scales(axes: Axes, panel: Panel) -> None:
    """Make each axis plain or logarithmic, with numbers written to suit."""
    has_points = any(len(series.x) for series in panel.series)
    if panel.log_x and has_points:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(_formatter(axes.xaxis, panel.log_x))
    if panel.log_y and has_points:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(_formatter(axes.yaxis, panel.log_y))


def _set_x_ticks(axes: Axes, panel: Panel, characters: int) -> None:
    """Mark the x axis with the panel's names, or its own ticks, or else round numbers."""
    if panel.x_names:
        longest = max(map(len, panel.x_names))
        is_crowded = longest * len(panel.x_names) > characters * 0.8
        names = [textwrap.fill(name, 24) for name in panel.x_names]
        if is_crowded:
            axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
        else:
            axes.set_xticks(range(len(names)), names)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif panel.x_ticks:
        axes.set_xticks(panel.x_ticks, [f"{tick:,.6g}" for tick in panel.x_ticks])
    elif not panel.log_x:
        are_whole = all((np.asarray(series.x) % 1 == 0).all() for series in panel.series)
        locator = MaxNLocator(characters // 7, integer=are_whole, steps=[1, 2, 5, 10])
        axes.xaxis.set_major_locator(locator)


def _draw_series(axes: Axes, series: Series, look_number: int, log_y: bool) -> Any:
    """Draw a series, and return its handle. `look_number` picks its colour, marker and dashes."""
    colour = _in_turn(palette.CYCLE, look_number)
    if series.colour:
        colour = palette.NAMED[series.colour]
    x = np.asarray(series.x, float)
    y = np.asarray(series.y, float)
    is_zero = y == 0
    if log_y and series.high is not None and is_zero.any():  # 0 has no place, but its limit has
        limits = np.asarray(series.high)[is_zero]
        axes.plot(x[is_zero], limits, "v", color=colour, fillstyle="none", markersize=7)
        y = np.where(is_zero, np.nan, y)
    if series.style == "faint":
        return axes.plot(x, y, color="#777777", linewidth=0.5, alpha=0.5)[0]
    if series.style == "span":
        return axes.plot(x, y, color=colour, linewidth=3, marker="|", markersize=14, zorder=5)[0]
    if series.style == "line":
        if series.low is not None and series.high is not None:
            axes.fill_between(x, series.low, series.high, color=colour, alpha=0.2, linewidth=0)
        return axes.plot(x, y, color=colour, linewidth=1.3, **_line_look(look_number, len(x)))[0]
    errors = _error_bars(series, y)
    if series.style == "bars":
        return axes.bar(x, y, series.width, yerr=errors, color=colour, capsize=3)
    linestyle = ""
    if series.style == "joined":
        linestyle = "-"
    return axes.errorbar(
        x,
        y,
        errors,
        color=colour,
        marker=_in_turn(palette.MARKERS, look_number),
        capsize=2,
        linestyle=linestyle,
        linewidth=1,
        markersize=4.5,
    )


def _line_look(look_number: int, points: int) -> dict[str, Any]:
    """Give what tells a line of so many points from the others, besides its colour."""
    # Dashes are lost on a long, jagged line, which gets a few markers in their place.
    if points > 300:
        return {"marker": _in_turn(palette.MARKERS, look_number), "markevery": points // 6}
    return {"linestyle": _in_turn(palette.DASHES, look_number)}


def _error_bars(series: Series, y: Array) -> Array | None:
    """Give how far the bars reach below and above each y, if the series has intervals."""
    if series.low is None or series.high is None:
        return None
    lengths: Array = np.maximum([y - series.low, series.high - y], 0)
    return lengths


def _in_turn(choices: Sequence[str], number: int) -> str:
    return choices[number % len(choices)]


def _formatter(axis: Axis, is_log: bool) -> FuncFormatter:
    if is_log:
        return FuncFormatter(_short)
    return FuncFormatter(partial(_plain, axis))


def _plain(axis: Axis, value: float, position: object) -> str:
    """Write a tick with as many digits as tell the ticks apart, and no more."""
    low, high = axis.get_view_interval()
    decimals = 4 - math.floor(math.log10(abs(high - low)))
    rounded = round(value, decimals) + 0  # adding 0 turns -0.0 into 0.0
    return f"{rounded:,.15g}"


def _short(value: float, position: object) -> str:
    """Write a tick of a logarithmic axis, such as 10k or 1e-5."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}".replace("e-0", "e-")
