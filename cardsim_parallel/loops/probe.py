"""Playing the first stored iterations of a `parfor` again, before going on with them.

A fingerprint cannot see a file, an environment variable or a library. What the body gives can.
"""

import dataclasses
import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from cardsim_parallel.errors import IterationError, RunError
from cardsim_parallel.notices import notify
from cardsim_parallel.usercode.changes import Outline, changed_figure, gives_other_results
from cardsim_parallel.usercode.kinds import is_users_class, own_dict

OUTLINED = 100  # iterations
SURELY_PLAYED = 10  # if there is time. Beyond them, at most a tenth of those stored
PROBE_SECONDS = 0.5
MOST_PARTS, MOST_MEMBERS, MOST_NUMBERS, DEEPEST = 24, 12, 10_000, 4

# Plays these iterations. It returns their results, and the seconds that they took.
Play = Callable[[range], tuple[list[Any], float]]


def outline(result: Any) -> Outline:
    """Describe a result by a few numbers and texts, which can be compared to within rounding."""
    return dict(islice(_parts("result", result, DEEPEST), MOST_PARTS))


def probe(
    stored: list[list[Outline]], done: int, play: Play, accept_changed: bool
) -> list[Outline] | None:
    """Raise ChangedCode unless the body gives one of the stored versions of its first results.

    If a change is accepted, returns the outlines of the new version.
    """
    most = min(max(map(len, stored), default=0), max(SURELY_PLAYED, done // 10), done)
    if not most:
        return None
    try:
        results, seconds = play(range(1))
        count = max(1, min(most, int(PROBE_SECONDS / max(seconds, 1e-9))))
        now = list(map(outline, results + play(range(1, count))[0]))
    except RunError:
        if accept_changed:
            return []
        raise
    versions = {i: [x[i] if i < len(x) else None for x in stored] for i in range(count)}

    def play_again() -> dict[int, Outline]:
        return dict(enumerate(map(outline, play(range(count))[0])))

    if (name := changed_figure(versions, dict(enumerate(now)), play_again, notify)) is None:
        return None
    if not accept_changed:
        raise gives_other_results("the loop's body", name)
    return now


def _parts(name: str, value: Any, depth: int) -> Iterator[tuple[str, str | tuple[float, float]]]:
    if isinstance(value, IterationError):  # its message may hold an address
        yield name, "an error"
    elif value is None or isinstance(value, str | bytes):
        yield name, ascii(value[:200] if value else value)
    elif isinstance(value, numbers.Integral):
        yield name, f"{int(value):x}"[-200:]
    elif (flat := _numbers_in(value)) is not None:
        yield name, _weighted_mean(flat)
    elif depth and (members := _members(value)):
        for step, member in islice(members, MOST_MEMBERS):
            yield from _parts(name + step, member, depth - 1)
    else:
        yield name, type(value).__name__


def _numbers_in(value: Any) -> np.ndarray[Any, Any] | None:
    """Sample its numbers evenly, if it is a number, an array or a long list of them."""
    if isinstance(value, list | tuple) and len(value) > MOST_MEMBERS:
        value = value[:: 1 + len(value) // MOST_NUMBERS]
        if not all(isinstance(x, int | float | np.number) for x in value):
            return None
    elif isinstance(value, numbers.Number) and not isinstance(value, np.number):
        value = complex(value)  # type: ignore[call-overload]
    elif not isinstance(getattr(value, "dtype", None), np.dtype):
        return None
    array = np.asarray(value.data if hasattr(value, "nnz") else value)
    if array.dtype.kind not in "biufc":
        return None
    sample = np.asarray(array.flat[:: 1 + array.size // MOST_NUMBERS], complex)
    return np.asarray(sample.real + sample.imag / 2)


def _weighted_mean(flat: np.ndarray[Any, Any]) -> str | tuple[float, float]:
    """Average with rising weights, which tell apart the same numbers in another order."""
    with np.errstate(all="ignore"):
        finite = np.where(np.isfinite(flat), flat, 0) / max(len(flat), 1)
        mean = float((finite * np.linspace(1, 2, len(flat))).sum())
        size = float(np.abs(finite).sum())
    return (mean, size) if math.isfinite(mean) and math.isfinite(size) else "huge"


def _members(value: Any) -> Iterator[tuple[str, Any]] | None:
    if isinstance(value, Mapping) or hasattr(value, "itertuples"):
        keyed = (x for x in value.items() if isinstance(x[0], str | int | float))
        return ((f"[{key!r}]", member) for key, member in keyed)
    if isinstance(value, Sequence):
        return ((f"[{place}]", member) for place, member in enumerate(value))
    if dataclasses.is_dataclass(value):
        return ((f".{x.name}", getattr(value, x.name, None)) for x in dataclasses.fields(value))
    if attributes := own_dict(value):
        public = (x for x in attributes.items() if is_users_class(type(value)) or x[0][0] != "_")
        return ((f".{key}", member) for key, member in public)
    return None
