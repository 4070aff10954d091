"""A figure that is an array is added up as a column for each of its points."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from cardsim_parallel.errors import InputError

Labels: TypeAlias = tuple[str, ...]  # of a figure's points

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


def other_labels(
    figure: str, one: Labels | None, other: Labels | None, between: str = "trial"
) -> InputError:
    """Refuse to add up points by their places, where a place has several meanings."""
    return InputError(
        f"the figure {figure!r} has the labels {_few(one)} in one {between}, and {_few(other)} in "
        "another. Give it the same ones in the same order, as `.reindex(labels, fill_value=0)` "
        "does; or if only their places matter, return `.to_numpy()`"
    )


def check_same_labels(
    one: Mapping[str, Labels], other: Mapping[str, Labels], between: str = "trial"
) -> None:
    for figure in one:
        if other.get(figure, one[figure]) != one[figure]:
            raise other_labels(figure, one[figure], other[figure], between)


def _few(labels: Labels | None) -> str:
    shown = list((labels or ())[:6])
    if labels and labels[6:]:
        shown.append("...")
    return f"[{', '.join(shown)}]"
