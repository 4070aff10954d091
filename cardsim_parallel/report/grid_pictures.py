"""A study's or a sweep's summary as pictures. It needs nothing but that summary."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cardsim_parallel.content import Panel, Picture, Series, Style, one_line
from cardsim_parallel.report.grid_tables import (
    GridSummary,
    figure_and_suffix,
    named_points,
    point_labels,
    row_estimate,
    short_label,
)

PANELS_A_PICTURE = 6
MOST_SERIES, MOST_NAMES = 10, 24
MOST_NAMED_POINTS = 24  # of an array, whose labels fit along an axis
MOST_PLOTTED = 24
MOST_ERROR_BARS = 300  # a longer curve gets a band, as its bars would merge
LONGEST_LABEL = 21
FEW_TICKS = 3  # so few values are marked on their axis themselves
WIDE_RATIO = 100  # values that span more get a logarithmic axis
COMPARED_APART = 0.025  # of a numeric axis: how far the compared values stand from each other
LIMITS = " A hollow triangle is the upper limit of a figure that is still 0."


class _Layout(NamedTuple):
    axis: str
    places: Sequence[Any]  # of each row on it
    series: dict[str, list[int]]  # the rows of each, by its label


def grid_pictures(summary: GridSummary) -> list[Picture]:
    """Plot each figure of the table against the grid, and then any differences."""
    keys = [key for key, x in summary["figures"].items() if x["shown"] and "points" not in x]
    keys = sorted(keys, key=lambda key: "derived" not in summary["figures"][key])[:MOST_PLOTTED]
    compared = summary.get("compare", {}).get("by", "row")
    figures, differences = _panels(summary, keys)
    return [
        *in_pictures(summary["kind"], "Each figure, with 95% intervals.", figures),
        *in_pictures(
            "differences",
            f"Paired differences from the first {compared}, with 95% intervals.",
            differences,
        ),
    ]


def curve_pictures(summary: GridSummary) -> list[Picture]:
    """Plot each array against its points."""
    keys = [key for key, figure in summary["figures"].items() if "points" in figure][:MOST_PLOTTED]
    caption = "Each array, with the 95% interval of each point."
    if len(summary["rows"]) > MOST_SERIES:
        caption += f" These are the first {MOST_SERIES} rows."
    figures, differences = _panels(summary, keys)
    return in_pictures("curves", caption, figures + differences)


def figure_panel(summary: GridSummary, name: str) -> Panel:
    """Plot one figure, or its difference."""
    key, suffix = figure_and_suffix(summary, name)
    figure = summary["figures"][key]
    title, scale = one_line(figure["name"]), 100 if figure["percent"] else 1
    y_label = ("Difference" if suffix else title) + (" (%)" if figure["percent"] else "")
    panel = Panel(title + (": difference" if suffix else ""), "", y_label, [])
    draw = _along_grid
    if "points" in figure:
        is_named = (
            point_labels(summary, key, 0) is not None and figure["points"] <= MOST_NAMED_POINTS
        )
        draw = _along_labels if is_named else _along_points
    panel = draw(panel, summary, key, suffix)
    if suffix or "target" in figure:
        return replace(panel, level=("", 0 if suffix else scale * figure["target"]))
    return replace(panel, log_y=_spans_decades(panel.series))


def in_pictures(name: str, caption: str, panels: list[Panel]) -> list[Picture]:
    pictures = []
    for number, start in enumerate(range(0, len(panels), PANELS_A_PICTURE), start=1):
        own = panels[start : start + PANELS_A_PICTURE]
        has_limits = any(x.log_y and 0 in series.y for x in own for series in x.series)
        numbered = f"{name}-{number}" if start else name
        pictures.append(Picture(numbered, caption + LIMITS * has_limits, own))
    return pictures


def row_labels(summary: GridSummary, keys: Sequence[str]) -> list[str]:
    """Label each row by its values of those keys that vary."""
    rows, parts = summary["rows"], []
    for key in keys:
        if len(set(labels := _plot_labels([row[key] for row in rows]))) > 1:
            parts.append([f"{one_line(key)} = {label}" for label in labels])
    return [", ".join(part[number] for part in parts) for number in range(len(rows))]


def _panels(summary: GridSummary, keys: list[str]) -> tuple[list[Panel], list[Panel]]:
    differences = [f"{key}_diff" for key in keys if f"{key}_diff" in summary["rows"][0]]
    return [figure_panel(summary, x) for x in keys], [figure_panel(summary, x) for x in differences]


def _along_points(panel: Panel, summary: GridSummary, key: str, suffix: str) -> Panel:
    series, labels = [], row_labels(summary, summary["conditions"])
    scale = 100 if summary["figures"][key]["percent"] else 1
    for row, label in zip(summary["rows"][:MOST_SERIES], labels, strict=False):
        places = range(len(row[key + suffix] or ()))
        low, y, high = (
            _drawn_points(row[key + suffix + end], scale) for end in ("_low", "", "_high")
        )
        series.append(Series(places, y, label, "line" if places[3:] else "joined", low, high))
    return replace(panel, x_label="Point", series=series)


def _drawn_points(points: list[float | None] | None, scale: float) -> list[float]:
    return [math.nan if point is None else scale * point for point in points or ()]


def _along_labels(panel: Panel, summary: GridSummary, key: str, suffix: str) -> Panel:
    points = named_points(summary, key)
    rows = summary["rows"][:MOST_SERIES]
    series = []
    for number, label in enumerate(row_labels(summary, summary["conditions"])[: len(rows)]):
        beside = 0.5 * (number - (len(rows) - 1) / 2) / len(rows)
        x = []
        estimates = []
        for position, places in enumerate(points.values()):
            if places[number] is not None:
                x.append(position + beside)
                estimates.append(row_estimate(summary, rows[number], key, suffix, places[number]))
        series.append(Series.of(x, estimates, label, "points"))
    return replace(panel, series=series, x_names=list(points))


def _along_grid(panel: Panel, summary: GridSummary, key: str, suffix: str) -> Panel:
    layout, series = _layout(summary), []
    places, labels = layout.places, _plot_labels(layout.places)
    ticks = list(dict.fromkeys(labels))
    is_numeric = _are_numbers(places) and len(ticks) > 1
    is_curve = is_numeric and layout.axis != "Row"
    log_x = is_curve and _spreads_by_ratio(places)
    for number, (label, rows) in enumerate(layout.series.items()):
        # Side by side, so that error bars do not hide each other.
        beside = (number - (len(layout.series) - 1) / 2) * min(1, 6 / len(layout.series))
        if is_numeric:
            rows = sorted(rows, key=places.__getitem__)
            share = beside * min(COMPARED_APART, 0.1 / len(ticks)) if "compare" in summary else 0
            x = _shifted([places[row] for row in rows], share, places, log_x)
        else:
            x = [ticks.index(labels[row]) + 0.1 * beside for row in rows]
        estimates = [row_estimate(summary, summary["rows"][row], key, suffix) for row in rows]
        style: Style = "joined" if is_curve else "points"
        if is_curve and len(rows) > MOST_ERROR_BARS:
            style = "line"
        series.append(Series.of(x, estimates, label, style))
    panel = replace(panel, x_label=one_line(layout.axis), series=series, log_x=log_x)
    if not is_numeric:
        return replace(panel, x_names=ticks)
    return replace(panel, x_ticks=sorted(set(places)) if len(ticks) <= FEW_TICKS else ())


def _shifted(x: list[float], share: float, axis: Sequence[float], log: bool) -> list[float]:
    """Move points along by a share of the whole axis."""
    low, high = min(axis), max(axis)
    return [each * (high / low) ** share if log else each + share * (high - low) for each in x]


def _layout(summary: GridSummary) -> _Layout:
    """Choose the axis: a numeric key if any varies, but not the compared one, with most values."""
    rows, compared = summary["rows"], summary.get("compare", {}).get("by")
    counts = {key: len({short_label(row[key]) for row in rows}) for key in summary["conditions"]}

    def preference(key: str) -> tuple[bool, bool, bool, int]:
        is_numeric = _are_numbers([row[key] for row in rows])
        return counts[key] > 1, key != compared, is_numeric, counts[key]

    for axis in sorted(counts, key=preference, reverse=True):
        series: dict[str, list[int]] = {}
        for number, label in enumerate(row_labels(summary, [x for x in counts if x != axis])):
            series.setdefault(label, []).append(number)
        places = [row[axis] for row in rows]
        if (counts[axis] <= MOST_NAMES or _are_numbers(places)) and len(series) <= MOST_SERIES:
            return _Layout(axis, places, series)
    return _Layout("Row", range(1, len(rows) + 1), {"": list(range(len(rows)))})


def _plot_labels(values: Sequence[Any]) -> list[str]:
    """Give labels that fit a plot. If any must be cut, all are numbered in the table's order."""
    labels = list(map(short_label, values))
    if max(map(len, labels)) <= LONGEST_LABEL:
        return labels
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), start=1)}
    return [
        f"#{numbers[x]} {x if len(x) <= LONGEST_LABEL else x[: LONGEST_LABEL - 3] + '...'}"
        for x in labels
    ]


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(x) in (int, float) and math.isfinite(x) for x in values)


def _spreads_by_ratio(values: Sequence[float]) -> bool:
    """Tell whether a logarithmic axis spaces them more evenly than a plain one."""

    def unevenness(points: list[float]) -> float:
        return max(b - a for a, b in itertools.pairwise(points)) / (points[-1] - points[0])

    points = sorted(set(values))
    wide = points[0] > 0 and points[-1] > 20 * points[0]
    return wide and unevenness(list(map(math.log, points))) < unevenness(points)


def _spans_decades(series: Sequence[Series]) -> bool:
    """Tell whether most of it would be lost at the foot of a plain axis, and none is negative."""
    values = [y for each in series for y in each.y if not math.isnan(y)]
    lows = [low for each in series for low in (() if each.low is None else each.low)]
    if not any(values) or min(values) < 0 or any(low < 0 for low in lows):
        return False
    positive = [y for y in values if y > 0]
    low_ones = sum(y < max(positive) / 20 for y in positive)
    return max(positive) > WIDE_RATIO * min(positive) and 4 * low_ones >= len(positive)
