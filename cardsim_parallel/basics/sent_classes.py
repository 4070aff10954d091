"""Unpickling classes that travel whole, as a script's do, since nothing else could import them.

cloudpickle gives each such class an id. If a process has a class of that id, cloudpickle uses it,
but first overwrites it with the copy, whose methods do not see the script's globals.
"""

import contextlib
import functools
import io
import pickle
import weakref
from collections.abc import Callable
from typing import Any

from cloudpickle import cloudpickle

# The functions that cloudpickle's pickles name: to make a bare class, and to fill it.
_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")
_FILLER = "_class_setstate"

_Fill = Callable[[type, Any], object]

_bare_classes: weakref.WeakSet[type] = weakref.WeakSet()  # made, and not yet filled
_filled_names: weakref.WeakKeyDictionary[type, set[str]] = weakref.WeakKeyDictionary()


def class_id(kind: type) -> str:
    """Give a class's id. If it has none yet, it gets one."""
    found: str = cloudpickle._get_or_create_tracker_id(kind)
    return found


def has_id(kind: type) -> bool:
    return kind in cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS


def class_with_id(wanted: str) -> type:
    found: type = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID[wanted]
    return found


class ClassKeepingUnpickler(pickle.Unpickler):
    """It leaves as it is any class that this process has already."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name in _MAKERS:
            return functools.partial(_found_or_bare, found)
        if module.startswith("cloudpickle") and name == _FILLER:
            return functools.partial(_fill_if_bare, found)
        return found


class ClassUpdatingUnpickler(pickle.Unpickler):
    """In a worker, it brings a class from an earlier call up to date."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name == _FILLER:
            return functools.partial(_fill_again, found)
        return found


def unpickled(content: bytes) -> Any:
    """Do as `pickle.loads` does, but overwrite no class."""
    return ClassKeepingUnpickler(io.BytesIO(content)).load()


def _found_or_bare(make: Callable[..., type], *arguments: Any) -> type:
    """Give the class that has the id among these arguments, or else make a bare one."""
    sent_id = arguments[-2]  # for both makers. Stored pickles fix that order
    kind: type | None = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.get(sent_id)
    if kind is None:
        kind = make(*arguments)
        _bare_classes.add(kind)
    return kind


def _fill_if_bare(fill: _Fill, kind: type, state: Any) -> None:
    if kind in _bare_classes:
        _bare_classes.remove(kind)
        _fill_again(fill, kind, state)


def _fill_again(fill: _Fill, kind: type, state: Any) -> None:
    """Fill a class, and remove the attributes that only an earlier copy had."""
    attributes, _ = state
    for name in _filled_names.get(kind, set()).difference(attributes):
        with contextlib.suppress(AttributeError, TypeError):  # it is gone, or is like `__doc__`
            delattr(kind, name)
    _filled_names[kind] = set(attributes)
    fill(kind, state)
