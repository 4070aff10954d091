"""The results of some consecutive iterations of a `parfor`, as they travel together."""

import array
import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.parallel.pickling import is_small_plain_array

# A list; or an array or a view that gives the same values, of the same types, when it is iterated.
LoopPart: TypeAlias = Sequence[Any]

FEWEST_PACKED = 20  # results
NUMPY_NUMBERS = (np.float64, np.float32, np.int64, np.int32, np.bool_)


class _Floats:
    """Python's floats, which arrive as a view of their bytes. An array would copy those again."""

    def __init__(self, floats: list[float]) -> None:
        self._bytes = array.array("d", floats).tobytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _view_as_floats, (self._bytes,)


def _view_as_floats(content: bytes) -> LoopPart:
    return memoryview(content).cast("d")


class _Arrays:
    """Plain arrays of one shape and type, which travel as the rows of one."""

    def __init__(self, arrays: list[Array]) -> None:
        self._table = np.array(arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rows_apart, (self._table,)


def _rows_apart(table: Array) -> LoopPart:
    return list(map(np.ndarray.copy, table))


def packed(results: list[Any]) -> LoopPart:
    """Join many numbers, or plain arrays, of one type. The parent takes those in more quickly."""
    if len(results) < FEWEST_PACKED:
        return results
    kinds = set(map(type, results))
    if kinds == {float}:
        return cast(LoopPart, _Floats(results))
    if kinds == {np.ndarray} and _can_be_rows(results):
        return cast(LoopPart, _Arrays(results))
    if len(kinds) == 1 and kinds.pop() in NUMPY_NUMBERS:
        return cast(LoopPart, np.array(results))
    return results


def _can_be_rows(arrays: list[Array]) -> bool:
    first = arrays[0]
    if not first.ndim or not is_small_plain_array(first):
        return False
    forms = set(map(operator.attrgetter("shape", "dtype", "flags.carray"), arrays))
    return len(forms) == 1


def joined(parts: Iterable[LoopPart]) -> list[Any]:
    results: list[Any] = []
    for part in parts:
        results.extend(part)
    return results
