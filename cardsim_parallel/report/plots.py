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


def png(picture: Picture) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw_boards(picture.boards) if picture.boards else draw_panels(picture.panels)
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


def draw_panels(panels: Sequence[Panel]) -> Figure:
    columns = 1 if len(panels) < 4 else 2
    rows = math.ceil(len(panels) / columns)
    labels = [[series.label for series in panel.series if series.label] for panel in panels]
    longest = max((len(label) for panel in labels for label in panel), default=0)
    legend_columns = max(1, 60 // (longest + 6))
    legend_rows = math.ceil((len(set().union(*labels)) + 1) / legend_columns)
    size = (6.8 if columns == 1 else 9, rows * (3.8 if rows == 1 else 3) + 0.25 * legend_rows)
    figure = Figure(figsize=size, layout="constrained")
    legend: dict[str, Any] = {}
    for i, panel in enumerate(panels):
        legend |= _draw_panel(
            figure.add_subplot(rows, columns, i + 1), panel, 60 - 22 * (columns - 1)
        )
    if legend:
        # The space keeps matplotlib from hiding a label that starts with an underscore.
        names = [f" {label}" for label in legend]
        figure.legend(legend.values(), names, loc="outside lower center", ncols=legend_columns)
    return figure


def _draw_panel(axes: Axes, panel: Panel, characters: int) -> dict[str, Any]:
    legend, shown = {}, 0
    for series in panel.series:
        handle = _draw_series(axes, series, shown, panel.log_y)
        shown += series.style != "faint"
        if series.label:
            legend[series.label] = handle
    if panel.level:
        line = axes.axhline(panel.level[1], color="black", linewidth=1, linestyle="--")
        if panel.level[0]:
            legend[panel.level[0]] = line
    axes.set_title(textwrap.fill(panel.title, characters))
    axes.set_xlabel(textwrap.fill(panel.x_label, characters))
    axes.set_ylabel(textwrap.fill(panel.y_label, 32))
    for axis, log, scale in (
        (axes.xaxis, panel.log_x, axes.set_xscale),
        (axes.yaxis, panel.log_y, axes.set_yscale),
    ):
        if log and any(len(series.x) for series in panel.series):
            scale("log")
            axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(_short if log else partial(_plain, axis)))
    if panel.x_names:
        crowded = max(map(len, panel.x_names)) * len(panel.x_names) > characters * 0.8
        names = [textwrap.fill(name, 24) for name in panel.x_names]
        tilt: dict[str, Any] = {"rotation": 35, "ha": "right"} if crowded else {}
        axes.set_xticks(range(len(names)), names, **tilt)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif panel.x_ticks:
        axes.set_xticks(panel.x_ticks, [f"{tick:,.6g}" for tick in panel.x_ticks])
    elif not panel.log_x:
        whole = all((np.asarray(series.x) % 1 == 0).all() for series in panel.series)
        axes.xaxis.set_major_locator(
            MaxNLocator(characters // 7, integer=whole, steps=[1, 2, 5, 10])
        )
    return legend


def _draw_series(axes: Axes, series: Series, index: int, log_y: bool) -> Any:
    colour = palette.CYCLE[index % len(palette.CYCLE)]
    colour = palette.NAMED[series.colour] if series.colour else colour
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    if log_y and series.high is not None and (y == 0).any():  # 0 has no place, but its limit has
        limits = np.asarray(series.high)[y == 0]
        axes.plot(x[y == 0], limits, "v", color=colour, fillstyle="none", markersize=7)
        y = np.where(y == 0, np.nan, y)
    if series.style == "faint":
        return axes.plot(x, y, color="#777777", linewidth=0.5, alpha=0.5)[0]
    if series.style == "line":
        if series.low is not None and series.high is not None:
            axes.fill_between(x, series.low, series.high, color=colour, alpha=0.2, linewidth=0)
        # Dashes are lost on a long, jagged line, which gets a few markers in their place.
        look: dict[str, Any] = {"linestyle": palette.DASHES[index % len(palette.DASHES)]}
        if len(x) > 300:
            look = {
                "marker": palette.MARKERS[index % len(palette.MARKERS)],
                "markevery": len(x) // 6,
            }
        return axes.plot(x, y, color=colour, linewidth=1.3, **look)[0]
    errors = None
    if series.low is not None and series.high is not None:
        errors = np.maximum([y - series.low, series.high - y], 0)
    if series.style == "bars":
        return axes.bar(x, y, yerr=errors, color=colour, capsize=3)
    marker = palette.MARKERS[index % len(palette.MARKERS)]
    look = {"linestyle": "-" if series.style == "joined" else "", "linewidth": 1, "markersize": 4.5}
    return axes.errorbar(x, y, errors, color=colour, marker=marker, capsize=2, **look)


def _plain(axis: Axis, value: float, position: object) -> str:
    """With as many digits as tell the ticks apart, and no more."""
    low, high = axis.get_view_interval()
    return f"{round(value, 4 - math.floor(math.log10(abs(high - low)))) + 0:,.15g}"


def _short(value: float, position: object) -> str:
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}".replace("e-0", "e-")
