"""The names and labels of the points of a figure that is an array.

Such a figure's totals go under its `array_name`. In a stored tally, each point has a name instead.
"""

import functools
import re
from collections.abc import Mapping
from typing import TypeAlias, TypeVar

from cardsim_parallel.errors import InputError

T = TypeVar("T")
PointLabels: TypeAlias = tuple[str, ...]  # of a figure's points

DIGITS = 5
SEPARATOR = "\x1f"  # a control character, so that a user's own "x[0]" stays a plain name


_PLACE = re.compile(f"{SEPARATOR}[0-9]{{{DIGITS}}}")


def array_name(figure: str) -> str:
    """Give the name that the totals of a figure go under, if it is an array."""
    return figure + SEPARATOR


def is_array(name: str) -> bool:
    return SEPARATOR in name


def point_name(array: str, place: int) -> str:
    """Name a point of an array, or of a product of two. Such names sort by their places."""
    return array.replace(SEPARATOR, f"{SEPARATOR}{place:0{DIGITS}}")


def point_names(array: str, length: int) -> list[str]:
    """Give the `point_name` of each point of an array of this length."""
    parts = array.split(SEPARATOR)
    return [place.join(parts) for place in _places(length)]


def gathered_points(by_name: Mapping[str, T]) -> dict[str, list[T]]:
    """Put the points of each array in one list. Anything else gets a list to itself."""
    gathered: dict[str, list[T]] = {}
    for name, value in by_name.items():
        without_place = _PLACE.sub(SEPARATOR, name)
        gathered.setdefault(without_place, []).append(value)
    return gathered


def figure_and_place(name: str) -> tuple[str, int | None]:
    """Take apart the name of a figure, an array or a point. Only a point has a place."""
    figure, _, place = name.partition(SEPARATOR)
    if not place:
        return figure, None
    return figure, int(place)


def figure_name(name: str) -> str:
    """Give the figure's own name, from that of a figure, an array or a point."""
    return name.partition(SEPARATOR)[0]


def shown_name(name: str) -> str:
    """Write a name for the user to read. A point is written as `x[3]`."""
    figure, place = figure_and_place(name)
    if place is None:
        return figure
    return f"{figure}[{place}]"


def other_labels(
    figure: str, one: PointLabels | None, other: PointLabels | None, between: str = "trial"
) -> InputError:
    """Make the error that refuses to add up points whose places have several meanings.

    Args:
        figure: The figure's name.
        one: Its labels in one place, if it has any.
        other: Its labels in another.
        between: What the message calls those places.
    """
    return InputError(
        f"the figure {figure!r} has the labels {_few(one)} in one {between}, and {_few(other)} in "
        "another. Give it the same ones in the same order, as `.reindex(labels, fill_value=0)` "
        "does; or if only their places matter, return `.to_numpy()`"
    )


def check_same_labels(
    one: Mapping[str, PointLabels], other: Mapping[str, PointLabels], between: str = "trial"
) -> None:
    """Raise `other_labels` if a figure that is in both has different labels in each."""
    for figure, labels in one.items():
        if figure in other and other[figure] != labels:
            raise other_labels(figure, labels, other[figure], between)


def _few(labels: PointLabels | None) -> str:
    """Write the first few labels, for a message."""
    labels = labels or ()
    shown = list(labels[:6])
    if len(labels) > len(shown):
        shown.append("...")
    return f"[{', '.join(shown)}]"


@functools.lru_cache(maxsize=16)
def _places(length: int) -> list[str]:
    return [point_name(SEPARATOR, place) for place in range(length)]
