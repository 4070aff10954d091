"""Classes that travel whole, as a script's do, since no other process could import them.

cloudpickle gives each an id, by which it finds the class again where that began. But it then
overwrites that class with the copy, whose methods no longer see the script's globals.
"""

import functools
import pickle
import weakref
from collections.abc import Callable
from typing import Any

from cloudpickle import cloudpickle

# The functions that cloudpickle's pickles name: to make a bare class, and to fill it.
_MAKERS = ("_make_skeleton_class", "_make_skeleton_enum")
_FILLER = "_class_setstate"

# The process that gets our results has these already, so each can go back as only its id.
callers_classes: weakref.WeakSet[type] = weakref.WeakSet()
_bare_classes: weakref.WeakSet[type] = weakref.WeakSet()


def class_id(kind: type) -> str:
    """Give a class's id. If it has none yet, it gets one."""
    found: str = cloudpickle._get_or_create_tracker_id(kind)
    return found


def has_id(kind: type) -> bool:
    return kind in cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS


def class_with_id(wanted: str) -> type:
    found: type = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID[wanted]
    return found


def note_inherited_classes() -> None:
    """Call this in a new fork. Its parent has every class that has an id."""
    callers_classes.update(cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS)


class ResultUnpickler(pickle.Unpickler):
    """It leaves as it is any class that this process has already."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name in _MAKERS:
            return functools.partial(_found_or_bare, found)
        if module.startswith("cloudpickle") and name == _FILLER:
            return functools.partial(_fill_if_bare, found)
        return found


class CallersUnpickler(pickle.Unpickler):
    """It reads what a caller has sent, and notes that the caller has those classes."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module.startswith("cloudpickle") and name in _MAKERS:
            return functools.partial(_callers_class, found)
        return found


def _found_or_bare(make: Callable[..., type], *arguments: Any) -> type:
    """Give the class that has the id among these arguments, or else make a bare one."""
    *_, sent_id, _ = arguments
    kind: type | None = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.get(sent_id)
    if kind is None:
        kind = make(*arguments)
        _bare_classes.add(kind)
    return kind


def _fill_if_bare(fill: Callable[[type, Any], object], kind: type, state: Any) -> None:
    if kind in _bare_classes:
        _bare_classes.remove(kind)
        fill(kind, state)


def _callers_class(make: Callable[..., type], *arguments: Any) -> type:
    kind = make(*arguments)
    callers_classes.add(kind)
    return kind
