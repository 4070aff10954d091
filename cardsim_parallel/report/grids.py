"""A study's or a sweep's summary as a table and as pictures. It needs nothing but that summary."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from cardsim_parallel.content import Panel, Picture, Series, Table, one_line
from cardsim_parallel.stats.estimate import Estimate

GridSummary = Mapping[str, Any]
Row = Mapping[str, Any]

PANELS_A_PICTURE = 6
MOST_SERIES, MOST_NAMES = 10, 24
MOST_PLOTTED = 24
LONGEST_LABEL = 21


def short_label(value: Any) -> str:
    """A condition's value, for a table or an axis."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_nested_label(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested_label, value)) or "none"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).lower() if isinstance(value, bool) else one_line(str(value))


def plot_labels(values: Sequence[Any]) -> list[str]:
    """Labels that fit a plot. If any must be cut, all are numbered, in the order of the table."""
    labels = list(map(short_label, values))
    if max(map(len, labels)) <= LONGEST_LABEL:
        return labels
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), start=1)}
    return [
        f"#{numbers[x]} {x if len(x) <= LONGEST_LABEL else x[: LONGEST_LABEL - 3] + '...'}"
        for x in labels
    ]


def grid_table(summary: GridSummary) -> Table:
    conditions, rows = summary["conditions"], summary["rows"]
    counts = ["trials", *(["failed"] if summary["failures"] else [])]
    header, columns = [*conditions, *map(str.title, counts)], []
    for key, figure in summary["figures"].items():
        if figure["shown"]:
            header.append(key if figure["name"] in header else figure["name"])
            columns.append([str(row_estimate(summary, row, key)) for row in rows])
            if f"{key}_diff" in rows[0]:
                header.append("Difference")
                columns.append(
                    ["", *(str(row_estimate(summary, x, key, "_diff")) for x in rows[1:])]
                )
    cells = [
        [
            *(short_label(row[key]) for key in conditions),
            *(f"{row[key]:,}" for key in counts),
            *(column[number] for column in columns),
        ]
        for number, row in enumerate(rows)
    ]
    return Table("", header, cells, "\n".join(summary["notes"]), left=len(conditions))


def grid_pictures(summary: GridSummary) -> list[Picture]:
    """Each figure against the grid, and then any differences. A sweep's are those of its table."""
    rows, is_study = summary["rows"], summary["kind"] == "study"
    keys = [key for key, figure in summary["figures"].items() if is_study or figure["shown"]]
    keys = keys[:MOST_PLOTTED]
    figures = [_panel(summary, key, "") for key in keys]
    differences = [_panel(summary, key, "_diff") for key in keys if f"{key}_diff" in rows[0]]
    return [
        *_pictures(summary["kind"], "Each figure, with 95% intervals.", figures),
        *_pictures(
            "differences", "Paired differences from the first row, with 95% intervals.", differences
        ),
    ]


def _pictures(name: str, caption: str, panels: list[Panel]) -> list[Picture]:
    starts = range(0, len(panels), PANELS_A_PICTURE)
    return [
        Picture(
            f"{name}-{number}" if start else name, caption, panels[start : start + PANELS_A_PICTURE]
        )
        for number, start in enumerate(starts, start=1)
    ]


def row_estimate(summary: GridSummary, row: Row, key: str, suffix: str = "") -> Estimate:
    low, high = row.get(f"{key}{suffix}_low"), row.get(f"{key}{suffix}_high")
    return Estimate(
        row[f"{key}{suffix}"],
        row[f"{key}{suffix}_se"],
        percent=summary["figures"][key]["percent"],
        bounds=None if low is None or high is None else (low, high),
    )


def _panel(summary: GridSummary, key: str, suffix: str) -> Panel:
    rows, figure = summary["rows"], summary["figures"][key]
    axis, values, groups = _layout(summary)
    labels = plot_labels(values)
    ticks = list(dict.fromkeys(labels))
    numbers = all(type(x) in (int, float) and math.isfinite(x) for x in values) and len(ticks) > 3
    series = []
    for n, (label, members) in enumerate(groups.items()):
        if numbers:
            members = sorted(members, key=values.__getitem__)
            x = [values[i] for i in members]
        else:  # side by side, so that error bars do not hide each other
            shift = (n - (len(groups) - 1) / 2) * min(0.1, 0.6 / len(groups))
            x = [ticks.index(labels[i]) + shift for i in members]
        estimates = [row_estimate(summary, rows[i], key, suffix) for i in members]
        series.append(
            Series.of(x, estimates, label, "joined" if numbers and axis != "Row" else "points")
        )
    unit = " (%)" if figure["percent"] else ""
    name = one_line(figure["name"])
    return Panel(
        name + (": difference" if suffix else ""),
        one_line(axis),
        ("Difference" if suffix else name) + unit,
        series,
        level=("", 0) if suffix else None,
        log_x=numbers and axis != "Row" and _spreads_by_ratio(values),
        x_names=() if numbers else ticks,
    )


def _layout(summary: GridSummary) -> tuple[str, Sequence[Any], dict[str, list[int]]]:
    """The axis's name, each row's place on it, and the rows of each series, by its label.

    The condition with the most values runs along the axis, and the others make a series each.
    """
    rows = summary["rows"]
    counts = {key: len({short_label(row[key]) for row in rows}) for key in summary["conditions"]}
    if counts:
        axis = max(counts, key=counts.__getitem__)
        others = [key for key in counts if key != axis and counts[key] > 1]
        groups: dict[str, list[int]] = {}
        labels = {key: plot_labels([row[key] for row in rows]) for key in others}
        for i in range(len(rows)):
            label = ", ".join(f"{one_line(key)} = {labels[key][i]}" for key in others)
            groups.setdefault(label, []).append(i)
        values = [row[axis] for row in rows]
        fits = counts[axis] <= MOST_NAMES or all(type(x) in (int, float) for x in values)
        if fits and len(groups) <= MOST_SERIES:
            return axis, values, groups
    return "Row", range(1, len(rows) + 1), {"": list(range(len(rows)))}


def _spreads_by_ratio(values: Sequence[float]) -> bool:
    """Whether a logarithmic axis spaces them more evenly than a plain one."""

    def unevenness(points: list[float]) -> float:
        return max(b - a for a, b in itertools.pairwise(points)) / (points[-1] - points[0])

    points = sorted(set(values))
    wide = points[0] > 0 and points[-1] > 20 * points[0]
    return wide and unevenness(list(map(math.log, points))) < unevenness(points)


def _nested_label(value: Any) -> str:
    return (
        f"({short_label(value)})"
        if isinstance(value, Mapping | list | tuple)
        else short_label(value)
    )
