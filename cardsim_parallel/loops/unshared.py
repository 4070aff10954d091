"""Telling whether results are a loop's alone, so that no later iteration can have changed them.

A body may fill and return one object again and again. Python's count of references shows that.
"""

import collections
import copyreg
import gc
import operator
import sys
import types
from typing import Any

import numpy as np

from cardsim_parallel.usercode.kinds import has_compiled_fields, is_immutable

MEMBER_BYTES = 40  # of a container's member, with a number in it
MOST_LEVELS = 12
# The value's holder, its level, the values of its kind there, and the argument that is counted.
OWN_REFERENCES = 4
# Python's garbage collector can list all that one of these holds.
_CONTAINERS = frozenset(
    [
        tuple,
        list,
        dict,
        set,
        frozenset,
        collections.Counter,
        collections.defaultdict,
        collections.OrderedDict,
    ]
)
_WAYS_TO_PICKLE = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")


def is_record(kind: type) -> bool:
    """Tell whether its objects are only their attributes, as a dataclass's are."""
    if kind is types.SimpleNamespace:
        return True
    is_compiled = kind.__module__ == "builtins" or has_compiled_fields(kind)
    return not is_compiled and not hasattr(kind, "__getnewargs__") and _is_pickled_plainly(kind)


def is_tuple(kind: type) -> bool:
    """Tell whether its objects are only their members, as a named tuple's are."""
    return issubclass(kind, tuple) and not kind.__dictoffset__ and _is_pickled_plainly(kind)


def unshared_size(results: list[Any]) -> int | None:
    """Estimate the bytes of some results; or give None, if something else may reach into one.

    It goes through all of them together, a level at a time, which is quick.
    """
    size = 0
    level = results.copy()
    for _ in range(MOST_LEVELS):
        if not level:
            return size
        size += MEMBER_BYTES * len(level)
        next_level: list[Any] = []
        for kind in set(map(type, level)):
            if kind is str or kind is bytes:
                size += sum(map(len, _of_kind(level, kind)))
            if is_immutable(kind) or issubclass(kind, type):
                continue
            values = _of_kind(level, kind)
            if _are_shared(values):
                return None
            if kind is np.ndarray and not _hold_objects(values):
                size += sum(map(operator.attrgetter("nbytes"), values))
                next_level += map(operator.attrgetter("base"), values)
            elif kind in _CONTAINERS or is_tuple(kind) or is_record(kind):
                next_level += gc.get_referents(*values)
            else:
                return None
        level = next_level
    return None


def _of_kind(values: list[Any], kind: type) -> list[Any]:
    return [value for value in values if type(value) is kind]


def _are_shared(values: list[Any]) -> bool:
    """Tell whether any of some values, all of one type, has a second holder and can be changed."""
    if max(map(sys.getrefcount, values)) <= OWN_REFERENCES:
        return False
    if not is_tuple(type(values[0])):
        return True
    # Such as a constant, or an item of the loop.
    member_kinds = set(map(type, gc.get_referents(*values)))
    return not all(is_immutable(kind) or issubclass(kind, type) for kind in member_kinds)


def _hold_objects(arrays: list[Any]) -> bool:
    dtypes = set(map(operator.attrgetter("dtype"), arrays))
    return any(dtype.hasobject for dtype in dtypes)


def _is_pickled_plainly(kind: type) -> bool:
    for name in _WAYS_TO_PICKLE:
        if getattr(kind, name, None) is not getattr(object, name, None):
            return False
    return kind not in copyreg.dispatch_table
