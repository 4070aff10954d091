"""Telling what numba has made of a user's code, without importing numba."""

import functools
import sys
from typing import Any


def is_numba_code(value: object) -> bool:
    """Tell whether it is one of numba's functions or types, whose inside is the compiler's own."""
    module = type(value).__module__
    if not isinstance(module, str) or not module.startswith("numba."):
        return False
    return not module.startswith("numba.typed") and not numba_fields(value)


def numba_function(value: object) -> Any:
    """Give the dispatcher of a function under `numba.njit` or `numba.vectorize`, or None."""
    if not is_numba_code(value) or not callable(value):
        return None
    dispatcher = getattr(value, "_dispatcher", value)
    if hasattr(dispatcher, "overloads"):
        return dispatcher
    return None


def numba_fields(value: object) -> list[str]:
    """Give the fields of an instance of a jitclass. Anything else has none."""
    if not str(type(value).__module__).startswith("numba.experimental.jitclass"):
        return []
    if isinstance(value, type):
        return []
    numba_type = getattr(value, "_numba_type_", None)
    return list(getattr(numba_type, "struct", ()))


def is_jitclass(value: object) -> bool:
    return isinstance(value, type) and is_numba_code(value) and "class_type" in vars(value)


def code_within(value: Any) -> list[Any]:
    """List the user's functions and classes that a piece of numba's code was made from."""
    if is_jitclass(value):
        return [*value.__bases__, *value.class_type.jit_methods.values()]
    dispatcher = numba_function(value)
    if dispatcher:
        return [dispatcher.py_func]
    return [getattr(value, "__wrapped__", None)]


def overloads_of(function: object) -> list[Any]:
    """List what `register_jitable` or `overload` has told numba of a plain function."""
    templates = sys.modules.get("numba.core.typing.templates")
    if templates is None:
        return []
    by_id = _overloads_by_id(len(templates.builtin_registry.globals))
    return by_id.get(id(function), [])


def compiled_overloads(function: object) -> list[Any]:
    """List the dispatchers that numba has made for such a function so far."""
    found = []
    for overload in overloads_of(function):
        for dispatcher, _ in overload._impl_cache.values():
            if dispatcher is not None:
                found.append(dispatcher)
    return found


@functools.lru_cache(maxsize=1)
def _overloads_by_id(count: int) -> dict[int, list[Any]]:
    """Index numba's list of them. That is done again whenever its `count` has grown."""
    found: dict[int, list[Any]] = {}
    for function, kind in sys.modules["numba.core.typing.templates"].builtin_registry.globals:
        for template in getattr(kind, "templates", ()):
            if hasattr(template, "_overload_func"):
                found.setdefault(id(function), []).append(template)
    return found
