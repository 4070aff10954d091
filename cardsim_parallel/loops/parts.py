"""The results of some consecutive iterations of a `parfor`, as they travel together."""

import array
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

# A list; or an array that gives the same values, of the same types, when it is iterated.
LoopPart: TypeAlias = Sequence[Any]

FEWEST_PACKED = 20  # numbers
NUMPY_NUMBERS = (np.float64, np.float32, np.int64, np.int32, np.bool_)


class _Floats:
    """Python's floats, which arrive as a view of their bytes. An array would copy those again."""

    def __init__(self, floats: list[float]) -> None:
        self._bytes = array.array("d", floats).tobytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _view_as_floats, (self._bytes,)


def _view_as_floats(content: bytes) -> LoopPart:
    return memoryview(content).cast("d")


def packed(results: list[Any]) -> LoopPart:
    """Make an array of many numbers of one type, which the parent takes in much more quickly."""
    if len(results) < FEWEST_PACKED:
        return results
    kinds = set(map(type, results))
    if kinds == {float}:
        return cast(LoopPart, _Floats(results))
    if len(kinds) == 1 and kinds.pop() in NUMPY_NUMBERS:
        return cast(LoopPart, np.array(results))
    return results


def joined(parts: Iterable[LoopPart]) -> list[Any]:
    results: list[Any] = []
    for part in parts:
        results.extend(part)
    return results
