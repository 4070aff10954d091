"""A study's or a sweep's summary as pictures. It needs nothing but that summary."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cardsim_parallel.content import Panel, Picture, Series, Style, one_line
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.report.grid_tables import (
    GridSummary,
    distinct,
    figure_and_suffix,
    has_difference,
    named_points,
    point_labels,
    row_estimate,
    short_label,
)

PANELS_A_PICTURE = 6
MOST_SERIES = 10  # in one panel
MOST_NAMES = 24  # of a condition's values, along an axis
MOST_NAMED_POINTS = 24  # of an array, whose labels fit along an axis
MOST_PLOTTED = 24  # figures
MOST_ERROR_BARS = 300  # a longer curve gets a band, as its bars would merge
LONGEST_LABEL = 21
FEW_TICKS = 3  # so few values are marked on their axis themselves
WIDE_RATIO = 100  # values that span more get a logarithmic axis
COMPARED_APART = 0.025  # of a numeric axis: how far the compared values stand from each other
LIMITS = " A hollow triangle is the upper limit of a figure that is still 0."


class _PlotLayout(NamedTuple):
    """How the rows of a grid are spread over a panel."""

    axis: str  # the key that runs along x, or "Row"
    places: Sequence[Any]  # of each row on it
    series: dict[str, list[int]]  # the rows of each, by its label


def grid_pictures(summary: GridSummary) -> list[Picture]:
    """Plot each figure of the table against the grid, and then any differences."""
    derived = []
    others = []
    for key, figure in summary["figures"].items():
        if not figure["shown"] or "points" in figure:
            continue
        if "derived" in figure:
            derived.append(key)
        else:
            others.append(key)
    keys = derived + others
    figures, differences = _panels(summary, keys[:MOST_PLOTTED])
    pictures = in_pictures(summary["kind"], "Each figure, with 95% intervals.", figures)
    compared = summary.get("compare", {}).get("by", "row")
    caption = f"Paired differences from the first {compared}, with 95% intervals."
    return pictures + in_pictures("differences", caption, differences)


def curve_pictures(summary: GridSummary) -> list[Picture]:
    """Plot each array against its points."""
    keys = [key for key, figure in summary["figures"].items() if "points" in figure]
    caption = "Each array, with the 95% interval of each point."
    if len(summary["rows"]) > MOST_SERIES:
        caption += f" These are the first {MOST_SERIES} rows."
    figures, differences = _panels(summary, keys[:MOST_PLOTTED])
    return in_pictures("curves", caption, figures + differences)


def figure_panel(
    summary: GridSummary, name: str, x: str | None = None, by: Sequence[str] | None = None
) -> Panel:
    """Plot one figure, or its difference. `x` and `by` are as for `Result.plot`."""
    key, suffix = figure_and_suffix(summary, name)
    figure = summary["figures"][key]
    panel = _empty_panel(figure, is_difference=bool(suffix))
    if "points" not in figure:
        panel = _along_grid(panel, summary, key, suffix, _chosen_layout(summary, x, by))
    elif x is not None or by is not None:
        raise InputError(f"{key} is an array, so it runs along its points; leave out x and by")
    elif point_labels(summary, key, 0) is not None and figure["points"] <= MOST_NAMED_POINTS:
        panel = _along_labels(panel, summary, key, suffix)
    else:
        panel = _along_points(panel, summary, key, suffix)
    if suffix:
        return replace(panel, level=("", 0))
    if "target" in figure:
        return replace(panel, level=("", _scale(figure) * figure["target"]))
    return replace(panel, log_y=_spans_decades(panel.series))


def in_pictures(name: str, caption: str, panels: list[Panel]) -> list[Picture]:
    """Share panels out among as many pictures as they need, called NAME, NAME-2 and so on."""
    pictures = []
    for number, start in enumerate(range(0, len(panels), PANELS_A_PICTURE), start=1):
        own_panels = panels[start : start + PANELS_A_PICTURE]
        own_name = name
        if number > 1:
            own_name += f"-{number}"
        own_caption = caption
        if any(_shows_limits(panel) for panel in own_panels):
            own_caption += LIMITS
        pictures.append(Picture(own_name, own_caption, own_panels))
    return pictures


def row_labels(summary: GridSummary, keys: Sequence[str]) -> list[str]:
    """Label each row by its values of those keys that vary."""
    rows = summary["rows"]
    parts_by_row: list[list[str]] = [[] for _ in rows]
    for key in keys:
        labels = _plot_labels([row[key] for row in rows])
        if len(set(labels)) > 1:
            for parts, label in zip(parts_by_row, labels, strict=True):
                parts.append(f"{one_line(key)} = {label}")
    return [", ".join(parts) for parts in parts_by_row]


def _shows_limits(panel: Panel) -> bool:
    """Tell whether a panel has a 0 on a logarithmic axis, which is drawn as its upper limit."""
    return panel.log_y and any(0 in series.y for series in panel.series)


def _panels(summary: GridSummary, keys: list[str]) -> tuple[list[Panel], list[Panel]]:
    """Plot the figures of these keys, and the differences of those that have one."""
    figures = [figure_panel(summary, key) for key in keys]
    compared_keys = [key for key in keys if has_difference(summary, key)]
    differences = [figure_panel(summary, f"{key}_diff") for key in compared_keys]
    return figures, differences


def _empty_panel(figure: Mapping[str, Any], is_difference: bool) -> Panel:
    """Make a figure's panel with its title and y label, but nothing in it yet."""
    title = one_line(figure["name"])
    y_label = title
    if is_difference:
        title += ": difference"
        y_label = "Difference"
    if figure["percent"]:
        y_label += " (%)"
    return Panel(title, "", y_label, [])


def _scale(figure: Mapping[str, Any]) -> int:
    """Give what a figure is multiplied by to be shown."""
    if figure["percent"]:
        return 100
    return 1


def _along_points(panel: Panel, summary: GridSummary, key: str, suffix: str) -> Panel:
    """Fill a panel with a curve for each row: an array against the numbers of its points."""
    name = key + suffix
    scale = _scale(summary["figures"][key])
    labels = row_labels(summary, summary["conditions"])
    series = []
    for row, label in zip(summary["rows"][:MOST_SERIES], labels, strict=False):
        y = _drawn_points(row[name], scale)
        low = _drawn_points(row[f"{name}_low"], scale)
        high = _drawn_points(row[f"{name}_high"], scale)
        style: Style = "joined"
        if len(y) > 3:
            style = "line"
        series.append(Series(range(len(y)), y, label, style, low, high))
    return replace(panel, x_label="Point", series=series)


def _drawn_points(points: list[float | None] | None, scale: float) -> list[float]:
    """Scale an array's points. A missing one becomes NaN, which leaves a gap."""
    if points is None:
        return []
    drawn = []
    for point in points:
        if point is None:
            drawn.append(math.nan)
        else:
            drawn.append(scale * point)
    return drawn


def _along_labels(panel: Panel, summary: GridSummary, key: str, suffix: str) -> Panel:
    """Fill a panel with a series for each row: an array against the labels of its points."""
    points = named_points(summary, key)
    rows = summary["rows"][:MOST_SERIES]
    labels = row_labels(summary, summary["conditions"])
    series = []
    for number, row in enumerate(rows):
        beside = 0.5 * _from_middle(number, len(rows)) / len(rows)
        x = []
        estimates = []
        for position, place_by_row in enumerate(points.values()):
            place = place_by_row[number]
            if place is not None:
                x.append(position + beside)
                estimates.append(row_estimate(summary, row, key, suffix, place))
        series.append(Series.of(x, estimates, labels[number], "points"))
    return replace(panel, series=series, x_names=list(points))


def _along_grid(
    panel: Panel, summary: GridSummary, key: str, suffix: str, layout: _PlotLayout
) -> Panel:
    """Fill a panel with a figure against one key of the grid. The other keys make the series."""
    places = layout.places
    labels = _plot_labels(places)
    ticks = distinct(labels)
    is_numeric = _are_numbers(places) and len(ticks) > 1
    is_curve = is_numeric and layout.axis != "Row"
    log_x = is_curve and _spreads_by_ratio(places)
    series_count = len(layout.series)
    series = []
    for number, (label, rows) in enumerate(layout.series.items()):
        # Side by side, so that error bars do not hide each other.
        beside = _from_middle(number, series_count) * min(1, 6 / series_count)
        if is_numeric:
            rows = sorted(rows, key=lambda row: places[row])
            share: float = 0
            if "compare" in summary:
                share = beside * min(COMPARED_APART, 0.1 / len(ticks))
            x = _shifted([places[row] for row in rows], share, places, log_x)
        else:
            x = [ticks.index(labels[row]) + 0.1 * beside for row in rows]
        estimates = [row_estimate(summary, summary["rows"][row], key, suffix) for row in rows]
        series.append(Series.of(x, estimates, label, _grid_style(is_curve, len(rows))))
    panel = replace(panel, x_label=one_line(layout.axis), series=series, log_x=log_x)
    if not is_numeric:
        return replace(panel, x_names=ticks)
    if len(ticks) <= FEW_TICKS:
        return replace(panel, x_ticks=sorted(set(places)))
    return panel


def _grid_style(is_curve: bool, points: int) -> Style:
    if not is_curve:
        return "points"
    if points > MOST_ERROR_BARS:
        return "line"
    return "joined"


def _from_middle(number: int, count: int) -> float:
    """Give how far the item of this number, from 0, stands from the middle of `count` items."""
    return number - (count - 1) / 2


def _shifted(x: list[float], share: float, axis: Sequence[float], log: bool) -> list[float]:
    """Move points along by a share of the whole axis, which spans the values in `axis`."""
    low = min(axis)
    high = max(axis)
    if log:
        return [place * (high / low) ** share for place in x]
    return [place + share * (high - low) for place in x]


def _chosen_layout(summary: GridSummary, x: str | None, by: Sequence[str] | None) -> _PlotLayout:
    """Put the key `x` on the axis, and give a curve to each value of the keys `by`."""
    if x is None and by is None:
        return _layout(summary)
    conditions = summary["conditions"]
    for key in [x, *(by or ())]:
        if key is not None and key not in conditions:
            raise InputError(f"the grid has no key {key!r}; {suggestion(str(key), conditions)}")
    varying = [key for key in conditions if any(row_labels(summary, [key]))]
    left = [key for key in varying if key != x and key not in (by or ())]
    if x is None:
        if not left:
            raise InputError("by takes every key that varies, and so leaves none for the axis")
        x = left.pop(0)
    if by is None:
        by = left
    elif x in by:
        raise InputError(f"{x!r} cannot be both x and one of by")
    elif left:
        raise InputError(f"{left[0]!r} varies too, so a curve would mix its values; add it to by")
    return _PlotLayout(x, [row[x] for row in summary["rows"]], _series_by(summary, by))


def _series_by(summary: GridSummary, keys: Sequence[str]) -> dict[str, list[int]]:
    """Gather the numbers of the rows that are alike in some keys, by their label."""
    series: dict[str, list[int]] = {}
    for number, label in enumerate(row_labels(summary, keys)):
        series.setdefault(label, []).append(number)
    return series


def _layout(summary: GridSummary) -> _PlotLayout:
    """Choose the axis: a numeric key if any varies, but not the compared one, with most values."""
    rows = summary["rows"]
    compared = summary.get("compare", {}).get("by")
    value_counts = {}
    for key in summary["conditions"]:
        value_counts[key] = len({short_label(row[key]) for row in rows})

    def preference(key: str) -> tuple[bool, bool, bool, int]:
        varies = value_counts[key] > 1
        is_numeric = _are_numbers([row[key] for row in rows])
        return varies, key != compared, is_numeric, value_counts[key]

    for axis in sorted(value_counts, key=preference, reverse=True):
        series = _series_by(summary, [key for key in value_counts if key != axis])
        places = [row[axis] for row in rows]
        fits_an_axis = value_counts[axis] <= MOST_NAMES or _are_numbers(places)
        if fits_an_axis and len(series) <= MOST_SERIES:
            return _PlotLayout(axis, places, series)
    # No key will do, so all rows make one series, against their numbers.
    every_row = list(range(len(rows)))
    return _PlotLayout("Row", range(1, len(rows) + 1), {"": every_row})


def _plot_labels(values: Sequence[Any]) -> list[str]:
    """Give labels that fit a plot. If any must be cut, all are numbered in the table's order."""
    labels = [short_label(value) for value in values]
    if max(map(len, labels)) <= LONGEST_LABEL:
        return labels
    numbers = {label: number for number, label in enumerate(distinct(labels), start=1)}
    return [f"#{numbers[label]} {_cut_to_fit(label)}" for label in labels]


def _cut_to_fit(label: str) -> str:
    if len(label) <= LONGEST_LABEL:
        return label
    return label[: LONGEST_LABEL - 3] + "..."


def _are_numbers(values: Sequence[Any]) -> bool:
    """Tell whether all are finite numbers. True and False are not."""
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _spreads_by_ratio(values: Sequence[float]) -> bool:
    """Tell whether a logarithmic axis spaces values more evenly than a plain one."""
    points = sorted(set(values))
    is_wide = points[0] > 0 and points[-1] > 20 * points[0]
    if not is_wide:
        return False
    logarithms = [math.log(point) for point in points]
    return _unevenness(logarithms) < _unevenness(points)


def _unevenness(points: list[float]) -> float:
    """Give the widest gap between sorted points, as a share of their whole span."""
    widest_gap = max(right - left for left, right in itertools.pairwise(points))
    return widest_gap / (points[-1] - points[0])


def _spans_decades(series: Sequence[Series]) -> bool:
    """Tell whether many points would be lost at the foot of a plain axis, and none is negative."""
    values: list[float] = []
    lows: list[float] = []
    for one_series in series:
        values.extend(y for y in one_series.y if not math.isnan(y))
        if one_series.low is not None:
            lows.extend(one_series.low)
    if not any(values) or min(values) < 0 or any(low < 0 for low in lows):
        return False
    positive = [y for y in values if y > 0]
    highest = max(positive)
    at_the_foot = [y for y in positive if y < highest / 20]
    is_wide = highest > WIDE_RATIO * min(positive)
    return is_wide and 4 * len(at_the_foot) >= len(positive)
