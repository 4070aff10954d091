"""Pickling results in a worker, and reading them in its caller."""

import abc
import copyreg
import functools
import pickle
import sys
import types
from collections.abc import Callable
from typing import IO, Any, BinaryIO, NamedTuple, Protocol, TypeAlias

import cloudpickle
import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.basics.sent_classes import (
    ClassKeepingUnpickler,
    class_id,
    class_with_id,
    has_id,
)
from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.kinds import CACHED_FUNCTION
from cardsim_parallel.usercode.ownership import is_users_class

SENT_WHOLE = ("__main__", USERS_MODULE)  # modules that another process cannot import

SMALL_ARRAY_BYTES = 50_000  # a larger one costs more to copy than to pickle in NumPy's own way

# A script's classes and functions, each by its `id` in the caller. A worker has its copies here.
Originals: TypeAlias = dict[int, Any]

_CODE = (type, types.FunctionType)
_PLAIN_PACKAGES = ("builtins", "numpy", "cardsim_parallel")  # whose unpickling only copies
_USUAL_METACLASSES = (type, abc.ABCMeta, type(Protocol))


def is_code(value: object) -> bool:
    return issubclass(type(value), (*_CODE, CACHED_FUNCTION))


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

    What came from the caller goes back as its key in `originals`. A class that was made here is
    slow to send, and so goes whole only once.
    """

    def __init__(self, file: BinaryIO, originals: Originals) -> None:
        # cloudpickle's own table is a ChainMap, which is slow to ask about every object.
        self.dispatch_table = dict(cloudpickle.Pickler.dispatch_table)
        self._registered = dict(copyreg.dispatch_table)
        super().__init__(file)
        self._keys = {id(copy): key for key, copy in originals.items()}
        self._sent_classes: set[type] = set()
        self._classes_in_dump: list[type] = []  # whose bases may yet name them
        self._by_name: dict[int, Any] = {}  # by id: code that is known to be pickled by its name

    def dump(self, value: Any) -> None:
        if self._registered != copyreg.dispatch_table:  # as when the body has imported a library
            self._registered = dict(copyreg.dispatch_table)
            self.dispatch_table.clear()
            self.dispatch_table.update(cloudpickle.Pickler.dispatch_table)
        self.clear_memo()
        super().dump(value)
        while self._classes_in_dump:
            self._sent_classes.add(self._classes_in_dump.pop())

    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and is_small_plain_array(value):
            # NumPy's own recipe takes several times as long, both to write and to read.
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.data))
        if id(value) in self._keys:
            return _original, (self._keys[id(value)],)
        if type(value) is functools.cached_property:
            return cached_property_recipe(value)
        # Code is all that cloudpickle overrides.
        if not isinstance(value, _CODE) or id(value) in self._by_name:
            return NotImplemented
        if isinstance(value, type) and value in self._sent_classes:
            return class_with_id, (class_id(value),)
        recipe = super().reducer_override(value)
        if recipe is NotImplemented:
            self._by_name[id(value)] = value
        elif isinstance(value, type) and has_id(value):
            keep_slots(value, recipe)
            self._classes_in_dump.append(value)
        return recipe


class ResultUnpickler(ClassKeepingUnpickler):
    """Reads one `dump` of a `ResultPickler`."""

    def __init__(
        self, file: IO[bytes], originals: Originals, before_others_code: Callable[[], object]
    ) -> None:
        """It calls `before_others_code` whenever it may next run a user's or a library's code."""
        super().__init__(file)
        self._originals = originals
        self._before_others_code = before_others_code

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if found is _original or module.partition(".")[0] not in _PLAIN_PACKAGES:
            self._before_others_code()
        if found is _original:
            return self._originals.__getitem__
        return found


def _original(key: int) -> Any:
    """Stand, in a pickle, for the looking up of a key in the caller's `Originals`."""
    raise pickle.UnpicklingError("only a ResultUnpickler can read this")


def keep_slots(kind: type, recipe: tuple[Any, ...]) -> None:
    """Add a class's `__slots__` to the namespace in cloudpickle's recipe, which leaves them out.

    Otherwise the copy's objects would have a `__dict__`, and pickle in another form.
    """
    # A library's metaclass makes its own slots, and may refuse to be given any.
    takes_slots = type(kind) in _USUAL_METACLASSES or is_users_class(type(kind))
    is_named_tuple = NamedTuple in vars(kind).get("__orig_bases__", ())
    if "__slots__" in vars(kind) and takes_slots and not is_named_tuple:
        _, arguments, *_ = recipe
        for argument in arguments:
            if isinstance(argument, dict):
                argument["__slots__"] = vars(kind)["__slots__"]


def cached_property_recipe(value: functools.cached_property[Any]) -> Any:
    """Say how to make one again. Before Python 3.12 it holds a lock, and so does not pickle."""
    return functools.cached_property, (value.func,), {"attrname": value.attrname}
