"""Telling apart the kinds of value that a user's code can reach, without importing a library."""

import ctypes
import datetime
import decimal
import enum
import fractions
import functools
import io
import mmap
import pathlib
import random
import re
import sys
import types
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from cardsim_parallel.usercode.ownership import is_users_class
from cardsim_parallel.usercode.parts import SCALARS

T = TypeVar("T")

CACHED_FUNCTION = type(functools.cache(len))
WEAK_DICTS = (weakref.WeakKeyDictionary, weakref.WeakValueDictionary)

_IMMUTABLE = (
    np.number,
    np.bool_,
    np.character,
    np.datetime64,
    np.dtype,
    np.ufunc,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    datetime.tzinfo,
    decimal.Decimal,
    fractions.Fraction,
    enum.Enum,
    pathlib.PurePath,
    re.Pattern,
    types.CodeType,
    types.FrameType,
    types.TracebackType,
    random.SystemRandom,
)
_MADE_OF_OBJECTS = (types.SimpleNamespace, functools.partial, BaseException)
# Their objects stand for something outside the program's data, so putting one back would break it.
_RESOURCE_PACKAGES = {
    "logging",
    "loguru",
    "structlog",
    "tqdm",
    "rich",
    "ipywidgets",
    "IPython",
    "ipykernel",
    "_thread",
    "threading",
    "queue",
    "_queue",
    "multiprocessing",
    "concurrent",
    "asyncio",
    "socket",
    "subprocess",
    "os",
    "mmap",
    "distributed",
    "joblib",
    "cachetools",
    "unittest.mock",
    "weakref",
    "_weakrefset",
}


def for_each_class(function: Callable[[type], T]) -> Callable[[Any], T]:
    """Remember its answer for each class."""
    return functools.lru_cache(maxsize=4096)(function)


def is_from(value: object, module: str, name: str) -> bool:
    """Do what `isinstance` does, for a class of a library that may not have been imported."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


@for_each_class
def is_immutable(kind: type) -> bool:
    return kind in SCALARS or issubclass(kind, _IMMUTABLE)


@for_each_class
def slots_of(kind: type) -> dict[str, Any]:
    """Give the descriptor of each of its `__slots__`, inherited ones too."""
    slots = {}
    for base in kind.__mro__:
        if "__slots__" not in vars(base):
            continue
        for name, member in vars(base).items():
            if isinstance(member, types.MemberDescriptorType):
                slots[name] = member
    return slots


def own_dict(value: object) -> dict[str, Any] | None:
    """Give its `__dict__`, without calling a `__getattr__`."""
    try:
        found = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return None
    if isinstance(found, dict):
        return found
    return None


def is_resource(value: Any) -> bool:
    """Tell whether it is a logger, file, lock, connection, proxy, progress bar or the like."""
    kind = type(value)
    if kind is np.ndarray and value.base is None:
        return False
    if _is_resource_class(kind):
        return True
    if isinstance(value, np.ndarray):
        return _is_shared_memory(value)
    if is_users_class(kind) or isinstance(value, types.SimpleNamespace | types.FunctionType):
        return False
    # A library's connection or session holds a lock, a socket or a file.
    held = (own_dict(value) or {}).values()
    return any(type(x).__module__ in ("_thread", "socket", "ssl", "_io") for x in held)


def is_iterator(value: object) -> bool:
    return issubclass(type(value), Iterator) and not is_resource(value)


def hides_its_state(value: object) -> bool:
    """Tell whether it is a library's object with a state that no attribute shows."""
    kind = type(value)
    if kind.__hash__ is not None and kind.__hash__ is not object.__hash__:
        return False  # what is hashed by its value does not change
    attributes = own_dict(value) or {}
    held = attributes.values()
    if has_compiled_fields(kind):
        is_function = "__wrapped__" in attributes
        is_shared = any(_is_resource_class(type(member)) for member in held)  # as a RawValue is
        return not is_function and not is_shared
    return ctypes.c_void_p in map(type, held)  # a handle on something in a C library


def mapped_file(array: np.ndarray[Any, Any]) -> np.memmap[Any, Any] | None:
    """Give the memmap that this array is, or is a view of."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
        return array
    return None


@for_each_class
def has_compiled_fields(kind: type) -> bool:
    """Tell whether its objects are larger than their attributes and slots account for."""
    if issubclass(kind, _MADE_OF_OBJECTS) or kind.__module__ == "builtins":
        return False
    pointers = len(slots_of(kind))
    if kind.__weakrefoffset__ > 0:
        pointers += 1
    if kind.__dictoffset__ > 0:
        pointers += 1
    return kind.__basicsize__ > object.__basicsize__ + pointers * ctypes.sizeof(ctypes.c_void_p)


@for_each_class
def _is_resource_class(kind: type) -> bool:
    if issubclass(kind, io.IOBase):
        return True
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if base.__module__ in _RESOURCE_PACKAGES or package in _RESOURCE_PACKAGES:
            return True
    is_compiled = not kind.__dictoffset__ and not slots_of(kind)
    return is_compiled and hasattr(kind, "close") and kind is not types.GeneratorType


def _is_shared_memory(array: np.ndarray[Any, Any]) -> bool:
    """Tell whether a write to this array would show in a file, or in another process."""
    file = mapped_file(array)
    if file is not None:
        return file.mode != "c"  # which keeps changes to itself
    return isinstance(_owner_of_memory(array), mmap.mmap)


def _owner_of_memory(view: object) -> object:
    """Follow arrays and memoryviews to what they view. An array with its own memory gives None."""
    while True:
        if isinstance(view, np.ndarray):
            view = view.base
        elif isinstance(view, memoryview):
            view = view.obj
        else:
            return view
