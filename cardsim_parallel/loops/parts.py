"""The results of some consecutive iterations of a `parfor`, as they travel together."""

import array
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

# A list; or an array that gives the same values, of the same types, when it is iterated.
LoopPart: TypeAlias = Sequence[Any]

FEWEST_PACKED = 20  # numbers
NUMPY_NUMBERS = (np.float64, np.float32, np.int64, np.int32, np.bool_)


def packed(results: list[Any]) -> LoopPart:
    """Make an array of many numbers of one type, which the parent takes in much more quickly."""
    if len(results) < FEWEST_PACKED:
        return results
    kinds = set(map(type, results))
    if kinds == {float}:
        return array.array("d", results)
    if len(kinds) == 1 and kinds.pop() in NUMPY_NUMBERS:
        return cast(LoopPart, np.array(results))
    return results


def joined(parts: Iterable[LoopPart]) -> list[Any]:
    results: list[Any] = []
    for part in parts:
        results.extend(part)
    return results
