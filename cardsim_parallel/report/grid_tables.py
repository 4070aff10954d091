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


def screen_width() -> int:
    return shutil.get_terminal_size((NOTE_WIDTH, 0)).columns


def short_label(value: Any) -> str:
    """Write a condition's value for a table or an axis."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_nested_label(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested_label, value)) or "none"
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).lower() if isinstance(value, bool) else one_line(str(value))


def small_power(estimate: Estimate) -> int:
    """Give the power of ten to write it with, or 0 if it needs none."""
    if estimate.percent or not estimate.se or estimate.value is None:
        return 0
    size = max(abs(estimate.value), estimate.se)
    return math.floor(math.log10(size)) if 1e-300 < size < SMALL else 0


def usual_cell(estimate: Estimate) -> str:
    if not (power := small_power(estimate)):
        return str(estimate)
    return " ± ".join(f"{x}e{power}" for x in str(estimate / 10.0**power).split(" ± "))


def row_estimate(
    summary: GridSummary, row: Row, key: str, suffix: str = "", place: int | None = None
) -> Estimate:
    """Read a figure, or with "_diff" its difference. For an array, read the point at `place`."""
    numbers = [row.get(key + suffix + end) for end in ("", "_se", "_low", "_high")]
    if place is not None:
        numbers = [x[place] if x and place < len(x) else None for x in numbers]
    value, se, low, high = numbers
    bounds = None if low is None or high is None else (low, high)
    return Estimate(value, se, percent=summary["figures"][key]["percent"], bounds=bounds)


def point_labels(summary: GridSummary, key: str, number: int) -> list[str] | None:
    """Give the labels of an array's points in the row of this number, if it has labels."""
    figure = summary["figures"][key]
    by_row = figure.get("labels_by_row")
    labels: list[str] | None = by_row[number] if by_row else figure.get("labels")
    return labels


def named_points(summary: GridSummary, key: str) -> dict[str, list[int | None]]:
    """Name each point of an array, and give its place in each row; None where a row lacks it."""
    count = len(summary["rows"])
    found: dict[str, list[int | None]] = {}
    for number in range(count):
        labels = point_labels(summary, key, number)
        if labels is None:
            labels = list(map(str, range(summary["figures"][key]["points"])))
        for place, label in enumerate(labels):
            name = one_line(label)
            if name in found and found[name][number] is not None:  # the label comes twice
                name = f"{name} ({place})"
            found.setdefault(name, [None] * count)[number] = place
    return found


def figure_and_suffix(summary: GridSummary, name: str) -> tuple[str, str]:
    """Read the name of a figure, or of its difference, as a user gives it."""
    known = {key: (key, "") for key in summary["figures"]}
    known |= {f"{key}_diff": (key, "_diff") for key in known if f"{key}_diff" in summary["rows"][0]}
    if name not in known:
        raise InputError(f"there is no figure {name!r}; {suggestion(str(name), known)}")
    return known[name]


def figure_cells(
    summary: GridSummary, names: Iterable[str] | None = None, write: CellWriter = usual_cell
) -> list[Column]:
    """Write the figures of these names; by default, those that are shown, and their differences."""
    rows, figures = summary["rows"], summary["figures"]
    if names is None:
        shown = [key for key, figure in figures.items() if figure["shown"]]
        wanted = [(key, end) for key in shown for end in ("", "_diff") if key + end in rows[0]]
    else:
        wanted = [figure_and_suffix(summary, name) for name in names]
    firsts = set(summary.get("compare", {}).get("first_rows", [0]))
    taken, columns = {*summary["conditions"], "Trials", "Failed"}, []
    for key, suffix in wanted:
        title = key if figures[key]["name"] in taken and not suffix else figures[key]["name"]
        taken.add(title)
        for point, places in _shown_points(summary, key).items():
            cells = []
            for number, (row, place) in enumerate(zip(rows, places, strict=True)):
                if (suffix and number in firsts) or (point and place is None):
                    cells.append("")
                else:
                    cells.append(write(row_estimate(summary, row, key, suffix, place)))
            columns.append(Column(title + point, cells, bool(suffix)))
    return columns


def grid_table(
    summary: GridSummary, width: int = PAGE_WIDTH, columns: Sequence[Column] | None = None
) -> Table:
    """Give a row to each condition; or, if a study's table would be too wide, to each figure."""
    columns = figure_cells(summary) if columns is None else columns
    counts = [
        Column(key.title(), [f"{row[key]:,}" for row in summary["rows"]])
        for key in ("trials", *(["failed"] if summary["failures"] else []))
    ]
    layouts = [_row_a_condition]
    if summary["kind"] == "study" and len(columns) > 1:
        layouts += [_side_by_side, _row_a_figure] if "compare" in summary else [_row_a_figure]
    for layout in layouts:
        header, cells, left = layout(summary, counts, columns)
        if (
            sum(max(map(len, column)) + 2 for column in zip(header, *cells, strict=True))
            <= width + 2
        ):
            break
    notes = list(summary["notes"])
    if any(x.get("points", 0) > MOST_POINTS_SHOWN for x in summary["figures"].values()):
        notes.append("A long array shows its first and last points. The rows have them all.")
    return Table("", header, cells, "\n".join(notes), left)


def report_tables(summary: GridSummary) -> list[Table]:
    """Give its table. A comparison by a key gets a second one, for its many differences."""
    columns = figure_cells(summary)
    differences = [Column(x.title, x.cells) for x in columns if x.is_difference]
    if "compare" not in summary or not differences:
        return [grid_table(summary, columns=columns)]
    figures = grid_table(summary, columns=[x for x in columns if not x.is_difference])
    title = f"Paired differences from the first {summary['compare']['by']}"
    return [figures, replace(grid_table(summary, columns=differences), title=title, note="")]


Layout: TypeAlias = tuple[list[str], list[list[str]], int]  # the header, the rows, and `Table.left`


def _row_a_condition(
    summary: GridSummary, counts: list[Column], columns: Sequence[Column]
) -> Layout:
    header, earlier = list(summary["conditions"]), ""
    for column in (*counts, *columns):
        follows = column.is_difference and column.title == earlier
        header.append("Difference" if follows else _full_title(column))
        earlier = column.title
    cells = [
        [*_labels(row, summary["conditions"]), *(x.cells[number] for x in (*counts, *columns))]
        for number, row in enumerate(summary["rows"])
    ]
    return header, cells, len(summary["conditions"])


def _side_by_side(summary: GridSummary, counts: list[Column], columns: Sequence[Column]) -> Layout:
    """Give a column to each value of the compared key, and a row to each figure."""
    compared, rows = summary["compare"]["by"], summary["rows"]
    others = [key for key in summary["conditions"] if key != compared]
    numbers: dict[tuple[str, ...], dict[str, int]] = {}
    for number, row in enumerate(rows):
        numbers.setdefault(_labels(row, others), {})[short_label(row[compared])] = number
    if sum(map(len, numbers.values())) < len(rows):  # some rows look alike
        return _row_a_figure(summary, counts, columns)
    values = list(dict.fromkeys(short_label(row[compared]) for row in rows))
    cells = [
        [*labels, _full_title(column), *(column.cells[own[x]] if x in own else "" for x in values)]
        for labels, own in numbers.items()
        for column in (*counts, *sorted(columns, key=lambda x: x.is_difference))
    ]
    are_names = all(isinstance(row[compared], str) for row in rows)
    titles = values if are_names else [f"{compared} = {value}" for value in values]
    return [*others, "Figure", *titles], cells, len(others) + 1


def _row_a_figure(summary: GridSummary, counts: list[Column], columns: Sequence[Column]) -> Layout:
    cells = [
        [*_labels(row, summary["conditions"]), _full_title(column), column.cells[number]]
        for number, row in enumerate(summary["rows"])
        for column in (*counts, *columns)
        if column.cells[number]
    ]
    return [*summary["conditions"], "Figure", "Estimate"], cells, len(summary["conditions"]) + 1


def _shown_points(summary: GridSummary, key: str) -> dict[str, list[int | None]]:
    """Give what follows a figure's name in each of its columns, and that point's place by row."""
    figure = summary["figures"][key]
    count = len(summary["rows"])
    if "points" not in figure:
        return {"": [None] * count}
    if point_labels(summary, key, 0) is None and figure["points"] > MOST_POINTS_SHOWN:
        return {f"[{place}]": [place] * count for place in (0, figure["points"] - 1)}
    points = [(f"[{name}]", places) for name, places in named_points(summary, key).items()]
    if figure["points"] > MOST_POINTS_SHOWN:
        return dict([points[0], points[-1]])
    return dict(points)


def _labels(row: Row, keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(short_label(row[key]) for key in keys)


def _full_title(column: Column) -> str:
    return f"{column.title}: difference" if column.is_difference else column.title


def _nested_label(value: Any) -> str:
    label = short_label(value)
    return f"({label})" if isinstance(value, Mapping | list | tuple) else label
