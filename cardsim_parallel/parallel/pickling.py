"""Pickling results in a worker."""

import copyreg
import functools
import sys
import types
from typing import Any, BinaryIO

import cloudpickle
import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.basics.sent_classes import callers_classes, class_id, class_with_id, has_id
from cardsim_parallel.usercode.files import USERS_MODULE

SENT_WHOLE = ("__main__", USERS_MODULE)  # modules that another process cannot import

SMALL_ARRAY_BYTES = 50_000  # a larger one costs more to copy than to pickle in NumPy's own way

_CODE = (type, types.FunctionType)


def is_sent_whole(code: Any) -> bool:
    """Tell whether another process could not find a class or a function by its name."""
    if code.__module__ in SENT_WHOLE:
        return True
    found = sys.modules.get(code.__module__)
    for name in getattr(code, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found is not code


def is_small_plain_array(array: Array) -> bool:
    """Tell whether its shape, a usual kind of number and a few bytes are all there is to it."""
    dtype = array.dtype
    is_of_numbers = dtype.isbuiltin == 1 and dtype.kind in "biufc"
    return is_of_numbers and array.flags.carray and array.nbytes < SMALL_ARRAY_BYTES


class ResultPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Each `dump` stands alone, since a body may fill and return one array again and again.

    Only classes are remembered from one to the next, as they are slow to send whole.
    """

    def __init__(self, file: BinaryIO) -> None:
        # cloudpickle's own table is a ChainMap, which is slow to ask about every object.
        self.dispatch_table = dict(cloudpickle.Pickler.dispatch_table)
        self._registered = dict(copyreg.dispatch_table)
        super().__init__(file)
        self._sent_classes: set[type] = set()
        self._by_name: dict[int, Any] = {}  # by id: code that is known to be pickled by its name

    def dump(self, value: Any) -> None:
        if self._registered != copyreg.dispatch_table:  # as when the body has imported a library
            self._registered = dict(copyreg.dispatch_table)
            self.dispatch_table.clear()
            self.dispatch_table.update(cloudpickle.Pickler.dispatch_table)
        self.clear_memo()
        super().dump(value)

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and is_small_plain_array(value):
            # NumPy's own recipe takes several times as long, both to write and to read.
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.data))
        if type(value) is functools.cached_property:
            return cached_property_recipe(value)
        # Code is all that cloudpickle overrides.
        if not isinstance(value, _CODE) or id(value) in self._by_name:
            return NotImplemented
        if isinstance(value, type) and (value in callers_classes or value in self._sent_classes):
            return class_with_id, (class_id(value),)
        recipe = super().reducer_override(value)
        if recipe is NotImplemented:
            self._by_name[id(value)] = value
        elif isinstance(value, type) and has_id(value):
            self._sent_classes.add(value)
        return recipe


def cached_property_recipe(value: functools.cached_property[Any]) -> Any:
    """Say how to make one again. Before Python 3.12 it holds a lock, and so does not pickle."""
    return functools.cached_property, (value.func,), {"attrname": value.attrname}
