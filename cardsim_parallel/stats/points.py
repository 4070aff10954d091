"""A figure that is an array is added up as a column for each of its points."""

from collections.abc import Mapping
from typing import Any

DIGITS = 5
SEPARATOR = "\x1f"  # a control character, so that a user's own "x[0]" stays a plain name


def point_name(figure: str, place: int) -> str:
    """Name a point's column. Such names sort in the order of the points."""
    return f"{figure}{SEPARATOR}{place:0{DIGITS}}"


def figure_and_place(column: str) -> tuple[str, int | None]:
    figure, separator, place = column.partition(SEPARATOR)
    return figure, int(place) if separator else None


def shown_name(column: str) -> str:
    figure, place = figure_and_place(column)
    return figure if place is None else f"{figure}[{place}]"


def with_points_gathered(row: Mapping[str, Any]) -> dict[str, Any]:
    """Put the points of each array into lists: one for `x`, one for `x_se`, and so on."""
    gathered: dict[str, Any] = {}
    for key, value in row.items():
        figure, separator, rest = key.partition(SEPARATOR)
        if separator:
            gathered.setdefault(figure + rest[DIGITS:], []).append(value)
        else:
            gathered[key] = value
    return gathered
