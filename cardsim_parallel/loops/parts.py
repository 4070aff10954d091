"""The results of some consecutive iterations of a `parfor`, as they travel together.

Results of one form travel as columns, since pickle is slow with each array and each object.
"""

import array
import gc
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.loops.plain_kinds import is_record, is_tuple
from cardsim_parallel.parallel.pickling import is_small_plain_array
from cardsim_parallel.usercode.kinds import slots_of
from cardsim_parallel.usercode.parts import SCALARS

# A list; or an array or a view that gives the same values, of the same types, when it is iterated.
LoopPart: TypeAlias = Sequence[Any]

FEWEST_PACKED = 20  # results
NUMPY_NUMBERS = (np.float64, np.float32, np.int64, np.int32, np.bool_)


class _Recipe:
    """It arrives as what its function makes of its arguments."""

    def __init__(self, function: Callable[..., LoopPart], *arguments: Any) -> None:
        self._function = function
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._function, self._arguments


def packed(results: list[Any]) -> LoopPart:
    """Join many results of one form. What this gives is only to be pickled, and arrives as them."""
    if len(results) < FEWEST_PACKED:
        return results
    kinds = set(map(type, results))
    if len(kinds) > 1:
        return results
    (kind,) = kinds
    if kind in NUMPY_NUMBERS:
        return cast(LoopPart, np.array(results))
    return cast(LoopPart, _recipe_for(results, kind) or results)


def joined(parts: Iterable[LoopPart]) -> list[Any]:
    results: list[Any] = []
    for part in parts:
        results.extend(part)
    return results


def _recipe_for(values: list[Any], kind: type) -> _Recipe | None:
    """Say how to make some values of one type again, if there is a quicker way than pickle's."""
    if kind is float:
        return _Recipe(_floats, array.array("d", values).tobytes())
    if kind is np.ndarray and _can_be_rows(values):
        return _Recipe(_rows_apart, np.array(values))
    if kind in (tuple, list, dict) and _holds_only_scalars(values[0]):
        return None  # pickle is quick with those
    if (kind is list or is_tuple(kind)) and _can_be_columns(values):
        return _Recipe(_sequences, kind, _columns(values))
    if kind is dict and _can_be_columns(values) and _have_same_names(values):
        return _Recipe(_dicts, tuple(values[0]), _columns(map(dict.values, values)))
    if is_record(kind) and kind.__dictoffset__ and not slots_of(kind):
        return _Recipe(_records, kind, packed(list(map(vars, values))))
    return None


def _holds_only_scalars(container: Any) -> bool:
    return all(type(member) in SCALARS for member in gc.get_referents(container))


def _can_be_rows(arrays: list[Array]) -> bool:
    first = arrays[0]
    if not first.ndim or not is_small_plain_array(first):
        return False
    form_of = operator.attrgetter("shape", "dtype", "dtype.isbuiltin", "flags.carray")
    return len(set(map(form_of, arrays))) == 1


def _can_be_columns(containers: list[Any]) -> bool:
    """Tell whether they have one length, and are more than they are long."""
    lengths = set(map(len, containers))
    return len(lengths) == 1 and 0 < lengths.pop() < len(containers)


def _have_same_names(dicts: list[dict[Any, Any]]) -> bool:
    """Tell whether their keys are the same texts. Other keys may be equal, and yet differ."""
    kinds = set(map(type, itertools.chain.from_iterable(dicts)))
    return kinds == {str} and len(set(map(tuple, dicts))) == 1


def _columns(rows: Iterable[Iterable[Any]]) -> list[LoopPart]:
    return [packed(list(column)) for column in zip(*rows, strict=True)]


def _floats(content: bytes) -> LoopPart:
    """Give a view of the bytes. An array would copy them again."""
    return memoryview(content).cast("d")


def _rows_apart(table: Array) -> LoopPart:
    return list(map(np.ndarray.copy, table))


def _sequences(kind: type, columns: list[LoopPart]) -> LoopPart:
    rows = zip(*columns, strict=True)
    if kind is list:
        return list(map(list, rows))
    return [tuple.__new__(kind, row) for row in rows]  # a subclass's own may take other arguments


def _dicts(keys: tuple[str, ...], columns: list[LoopPart]) -> LoopPart:
    dicts: list[dict[str, Any]] = [{} for _ in columns[0]]
    for key, column in zip(keys, columns, strict=True):
        for own, value in zip(dicts, column, strict=True):
            own[key] = value
    return dicts


def _records(kind: Any, attributes: LoopPart) -> LoopPart:
    records = []
    for own in attributes:
        record = kind.__new__(kind)
        vars(record).update(own)
        records.append(record)
    return records
