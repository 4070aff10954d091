"""A study's or a sweep's summary as a table. It needs nothing but that summary."""

import math
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from cardsim_parallel.content import NOTE_WIDTH, Table, one_line
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.stats.estimate import Estimate

GridSummary: TypeAlias = Mapping[str, Any]
Row: TypeAlias = Mapping[str, Any]
CellWriter: TypeAlias = Callable[[Estimate], str]

PAGE_WIDTH = 100  # in characters, for a page or a paper
MOST_POINTS_SHOWN = 8  # a longer array shows its first and its last
SMALL = 0.001  # less than this is written with a power of ten


class Column(NamedTuple):
    """One figure, or its difference, in each row."""

    title: str
    cells: list[str]
    is_difference: bool = False


class Layout(NamedTuple):
    """One way to arrange a table. The fields are those of `Table`."""

    header: list[str]
    rows: list[list[str]]
    left: int


def screen_width() -> int:
    return shutil.get_terminal_size((NOTE_WIDTH, 0)).columns


def short_label(value: Any) -> str:
    """Write a condition's value for a table or an axis."""
    if isinstance(value, Mapping):
        pairs = [f"{key}: {_nested_label(item)}" for key, item in value.items()]
        return ", ".join(pairs) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested_label, value)) or "none"
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, bool):
        return str(value).lower()
    return one_line(str(value))


def distinct(labels: Iterable[str]) -> list[str]:
    """List each label once, in the order in which they first come."""
    return list(dict.fromkeys(labels))


def small_power(estimate: Estimate) -> int:
    """Give the power of ten to write an estimate with, or 0 if it needs none."""
    if estimate.percent or not estimate.se or estimate.value is None:
        return 0
    size = max(abs(estimate.value), estimate.se)
    if 1e-300 < size < SMALL:
        return math.floor(math.log10(size))
    return 0


def unvaried_cell(estimate: Estimate) -> str:
    """Write an estimate that has no error. If it has a limit, that follows its value."""
    text = str(estimate)
    if not text.startswith(("<", ">")):
        return text
    assert estimate.value is not None
    if estimate.percent:
        return f"{100 * estimate.value:g}% ({text})"
    return f"{estimate.value:g} ({text})"


def usual_cell(estimate: Estimate) -> str:
    """Write an estimate ± its error. If they are small, both get the same power of ten."""
    power = small_power(estimate)
    if not estimate.se:
        return unvaried_cell(estimate)
    if not power:
        return str(estimate)
    numbers = str(estimate / 10.0**power).split(" ± ")
    return " ± ".join(f"{number}e{power}" for number in numbers)


def row_estimate(
    summary: GridSummary, row: Row, key: str, suffix: str = "", place: int | None = None
) -> Estimate:
    """Read one estimate from a row of the summary.

    Args:
        summary: The study's or the sweep's.
        row: One of its rows.
        key: The figure's key.
        suffix: "" for the figure itself, or "_diff" for its difference.
        place: For an array, which of its points.
    """
    name = key + suffix
    value = _number_at(row, name, place)
    se = _number_at(row, f"{name}_se", place)
    low = _number_at(row, f"{name}_low", place)
    high = _number_at(row, f"{name}_high", place)
    bounds = None
    if low is not None and high is not None:
        bounds = (low, high)
    return Estimate(value, se, percent=summary["figures"][key]["percent"], bounds=bounds)


def _number_at(row: Row, name: str, place: int | None) -> Any:
    """Read a row's number, or the point at `place` of its array. Give None if it has none."""
    stored = row.get(name)
    if place is None:
        return stored
    if stored and place < len(stored):
        return stored[place]
    return None


def point_labels(summary: GridSummary, key: str, number: int) -> list[str] | None:
    """Give the labels of an array's points in the row of this number, if it has labels."""
    figure = summary["figures"][key]
    labels: list[str] | None = figure.get("labels")
    by_row = figure.get("labels_by_row")
    if by_row:
        labels = by_row[number]
    return labels


def named_points(summary: GridSummary, key: str) -> dict[str, list[int | None]]:
    """Name each point of an array, and give its place in each row; None where a row lacks it."""
    count = len(summary["rows"])
    found: dict[str, list[int | None]] = {}
    for number in range(count):
        labels = point_labels(summary, key, number)
        if labels is None:
            points = summary["figures"][key]["points"]
            labels = [str(place) for place in range(points)]
        for place, label in enumerate(labels):
            name = one_line(label)
            if name in found and found[name][number] is not None:  # the label comes twice
                name = f"{name} ({place})"
            if name not in found:
                found[name] = [None] * count
            found[name][number] = place
    return found


def has_difference(summary: GridSummary, key: str) -> bool:
    """Tell whether the rows hold a paired difference of this figure."""
    return f"{key}_diff" in summary["rows"][0]


def figure_and_suffix(summary: GridSummary, name: str) -> tuple[str, str]:
    """Read a user's name for a figure or its difference into its key, and "" or "_diff"."""
    known = {key: (key, "") for key in summary["figures"]}
    for key in summary["figures"]:
        if has_difference(summary, key):
            known[f"{key}_diff"] = (key, "_diff")
    if name not in known:
        raise InputError(f"there is no figure {name!r}; {suggestion(str(name), known)}")
    return known[name]


def figure_cells(
    summary: GridSummary, names: Iterable[str] | None = None, write: CellWriter = usual_cell
) -> list[Column]:
    """Write figures as columns of cells. An array gets a column for each point that is shown.

    Args:
        summary: The study's or the sweep's.
        names: Which figures and differences. By default, those that are shown, each followed by
            its difference.
        write: What turns an estimate into the text of a cell.
    """
    first_rows = set(summary.get("compare", {}).get("first_rows", [0]))
    taken_titles = {*summary["conditions"], "Trials", "Failed", "Warned"}
    columns = []
    for key, suffix in _wanted_figures(summary, names):
        is_difference = bool(suffix)
        title = summary["figures"][key]["name"]
        if title in taken_titles and not is_difference:
            title = key
        taken_titles.add(title)
        for point, places in _shown_points(summary, key).items():
            cells = []
            for number, (row, place) in enumerate(zip(summary["rows"], places, strict=True)):
                is_compared_with_itself = is_difference and number in first_rows
                lacks_the_point = point != "" and place is None
                if is_compared_with_itself or lacks_the_point:
                    cells.append("")
                else:
                    cells.append(write(row_estimate(summary, row, key, suffix, place)))
            columns.append(Column(title + point, cells, is_difference))
    return columns


def _wanted_figures(summary: GridSummary, names: Iterable[str] | None) -> list[tuple[str, str]]:
    """Give the key and suffix of each of these names, or else of all that is shown."""
    if names is not None:
        return [figure_and_suffix(summary, name) for name in names]
    wanted = []
    for key, figure in summary["figures"].items():
        if not figure["shown"]:
            continue
        if key in summary["rows"][0]:
            wanted.append((key, ""))
        if has_difference(summary, key):
            wanted.append((key, "_diff"))
    return wanted


def grid_table(
    summary: GridSummary, width: int = PAGE_WIDTH, columns: Sequence[Column] | None = None
) -> Table:
    """Give a row to each condition; or, if a study's table would be too wide, to each figure.

    Args:
        summary: The study's or the sweep's.
        width: How many characters the table should fit in.
        columns: What to show after the counts of trials. By default, `figure_cells(summary)`.
    """
    if columns is None:
        columns = figure_cells(summary)
    layout = _fitting_layout(summary, columns, width)
    notes = list(summary["notes"])
    if any(figure.get("points", 0) > MOST_POINTS_SHOWN for figure in summary["figures"].values()):
        notes.append("A long array shows its first and last points. The rows have them all.")
    return Table("", layout.header, layout.rows, "\n".join(notes), layout.left)


def report_tables(summary: GridSummary) -> list[Table]:
    """Give a report's table. A comparison by a key gets a second one, for its many differences."""
    columns = figure_cells(summary)
    figures = [column for column in columns if not column.is_difference]
    # In a table of their own they need not be marked as differences.
    differences = [Column(column.title, column.cells) for column in columns if column.is_difference]
    if "compare" not in summary or not differences:
        return [grid_table(summary, columns=columns)]
    figures_table = grid_table(summary, columns=figures)
    differences_table = grid_table(summary, columns=differences)
    title = f"Paired differences from the first {summary['compare']['by']}"
    return [figures_table, replace(differences_table, title=title, note="")]


def _fitting_layout(summary: GridSummary, columns: Sequence[Column], width: int) -> Layout:
    """Choose the first layout that fits in a width, or else the last that suits the summary."""
    counts = _count_columns(summary)
    layout = _row_a_condition(summary, counts, columns)
    has_other_layouts = summary["kind"] == "study" and len(columns) > 1
    if not has_other_layouts or _width(layout) <= width:
        return layout
    for keys in _keys_to_set_across(summary):
        across = _side_by_side(summary, counts, columns, keys)
        if across and _width(across) <= width:
            return across
    return _row_a_figure(summary, counts, columns)


def _keys_to_set_across(summary: GridSummary) -> list[list[str]]:
    """List the keys whose values might head the columns, the best choice first."""
    conditions = summary["conditions"]
    choices = []
    if "compare" in summary:
        choices.append([summary["compare"]["by"]])
    if len(summary["rows"]) > 1:
        choices.append(conditions)
        for key in reversed(conditions):
            if len(distinct(short_label(row[key]) for row in summary["rows"])) > 1:
                choices.append([key])
    return choices


def _width(layout: Layout) -> int:
    """Count the characters across a table that has two spaces between its columns."""
    columns = zip(layout.header, *layout.rows, strict=True)
    widths = [max(map(len, cells)) for cells in columns]
    return sum(widths) + 2 * (len(widths) - 1)


def _count_columns(summary: GridSummary) -> list[Column]:
    """Write how many trials each row has; and how many failed, lacked a figure or warned."""
    rows = summary["rows"]
    lacking = summary.get("lacking") or [0 for _ in rows]
    by_title = {}
    if summary["failures"]:
        by_title["Failed"] = [row["failed"] - n for row, n in zip(rows, lacking, strict=True)]
        by_title["Lack a figure"] = lacking
    if summary.get("warnings"):
        by_title["Warned"] = [row[summary["warned_column"]] for row in rows]
    counts = [Column("Trials", [f"{row['trials']:,}" for row in rows])]
    for title, numbers in by_title.items():
        if any(numbers):
            counts.append(Column(title, ["-" if n is None else f"{n:,}" for n in numbers]))
    return counts


def _row_a_condition(
    summary: GridSummary, counts: list[Column], columns: Sequence[Column]
) -> Layout:
    """Give a row to each condition, and a column to each figure."""
    conditions = summary["conditions"]
    all_columns = [*counts, *columns]
    header = list(conditions)
    previous_title = ""
    for column in all_columns:
        if column.is_difference and column.title == previous_title:
            header.append("Difference")
        else:
            header.append(_full_title(column))
        previous_title = column.title
    table_rows = []
    for number, row in enumerate(summary["rows"]):
        cells = [column.cells[number] for column in all_columns]
        table_rows.append([*_labels(row, conditions), *cells])
    return Layout(header, table_rows, len(conditions))


def _side_by_side(
    summary: GridSummary, counts: list[Column], columns: Sequence[Column], keys: list[str]
) -> Layout | None:
    """Give a column to each value of some keys, and a row to each figure.

    It gives None if some rows of the summary look alike.
    """
    rows = summary["rows"]
    others = [key for key in summary["conditions"] if key not in keys]
    named = {key for key in keys if all(isinstance(row[key], str) for row in rows)}
    titles = [_title_of(row, keys, named) for row in rows]
    # The number of each row, by the labels of its other keys, and then by the title of its column.
    groups: dict[tuple[str, ...], dict[str, int]] = {}
    for number, row in enumerate(rows):
        groups.setdefault(_labels(row, others), {})[titles[number]] = number
    if sum(map(len, groups.values())) < len(rows):
        return None

    values = distinct(titles)
    figures = [column for column in columns if not column.is_difference]
    differences = [column for column in columns if column.is_difference]
    table_rows = []
    for labels, group in groups.items():
        for column in counts + figures + differences:
            cells = _cells_by_value(column, group, values)
            table_rows.append([*labels, _full_title(column), *cells])

    return Layout([*others, "Figure", *values], table_rows, len(others) + 1)


def _title_of(row: Row, keys: list[str], named: set[str]) -> str:
    """Write a row's values of some keys. Those of the `named` keys explain themselves."""
    parts = []
    for key in keys:
        if key in named:
            parts.append(short_label(row[key]))
        else:
            parts.append(f"{key} = {short_label(row[key])}")
    return ", ".join(parts)


def _cells_by_value(column: Column, row_numbers: dict[str, int], values: list[str]) -> list[str]:
    """Give a column's cell for each of the values across, or an empty one where that has no row."""
    cells = []
    for value in values:
        if value in row_numbers:
            cells.append(column.cells[row_numbers[value]])
        else:
            cells.append("")
    return cells


def _row_a_figure(summary: GridSummary, counts: list[Column], columns: Sequence[Column]) -> Layout:
    """Give a row to each figure of each condition."""
    conditions = summary["conditions"]
    table_rows = []
    for number, row in enumerate(summary["rows"]):
        labels = _labels(row, conditions)
        for column in (*counts, *columns):
            cell = column.cells[number]
            if cell:
                table_rows.append([*labels, _full_title(column), cell])
    return Layout([*conditions, "Figure", "Estimate"], table_rows, len(conditions) + 1)


def _shown_points(summary: GridSummary, key: str) -> dict[str, list[int | None]]:
    """Give what follows a figure's name in each of its columns, and that point's place by row."""
    figure = summary["figures"][key]
    count = len(summary["rows"])
    if "points" not in figure:
        return {"": [None] * count}
    is_long = figure["points"] > MOST_POINTS_SHOWN
    if is_long and point_labels(summary, key, 0) is None:
        last = figure["points"] - 1
        return {"[0]": [0] * count, f"[{last}]": [last] * count}
    points = named_points(summary, key)
    names = list(points)
    if is_long:
        names = [names[0], names[-1]]
    return {f"[{name}]": points[name] for name in names}


def _labels(row: Row, keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(short_label(row[key]) for key in keys)


def _full_title(column: Column) -> str:
    if column.is_difference:
        return f"{column.title}: difference"
    return column.title


def _nested_label(value: Any) -> str:
    """Write a value that lies inside another, in brackets if it has parts of its own."""
    label = short_label(value)
    if isinstance(value, Mapping | list | tuple):
        return f"({label})"
    return label
