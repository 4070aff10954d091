"""The names and labels of the points of a figure that is an array.

Such a figure's totals go under its `array_name`. In a stored tally, each point has a name instead.
"""

import functools
import re
from collections.abc import Mapping
from typing import TypeAlias, TypeVar

from cardsim_parallel.errors import InputError

T = TypeVar("T")
Labels: TypeAlias = tuple[str, ...]  # of a figure's points

DIGITS = 5
SEPARATOR = "\x1f"  # a control character, so that a user's own "x[0]" stays a plain name


_PLACE = re.compile(f"{SEPARATOR}[0-9]{{{DIGITS}}}")


def array_name(figure: str) -> str:
    return figure + SEPARATOR


def is_array(name: str) -> bool:
    return SEPARATOR in name


def point_name(array: str, place: int) -> str:
    """Name a point of an array, or of a product of two. Such names sort by their places."""
    return array.replace(SEPARATOR, f"{SEPARATOR}{place:0{DIGITS}}")


def point_names(array: str, length: int) -> list[str]:
    parts = array.split(SEPARATOR)
    return [place.join(parts) for place in _places(length)]


def gathered_points(by_name: Mapping[str, T]) -> dict[str, list[T]]:
    """Put the points of each array in one list. Anything else gets a list to itself."""
    gathered: dict[str, list[T]] = {}
    for name, value in by_name.items():
        gathered.setdefault(_PLACE.sub(SEPARATOR, name), []).append(value)
    return gathered


def figure_and_place(name: str) -> tuple[str, int | None]:
    """Take apart the name of a figure, an array or a point. Only a point has a place."""
    figure, _, place = name.partition(SEPARATOR)
    return figure, int(place) if place else None


def figure_name(name: str) -> str:
    return name.partition(SEPARATOR)[0]


def shown_name(name: str) -> str:
    figure, place = figure_and_place(name)
    return figure if place is None else f"{figure}[{place}]"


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


@functools.lru_cache(maxsize=16)
def _places(length: int) -> list[str]:
    return [point_name(SEPARATOR, place) for place in range(length)]
