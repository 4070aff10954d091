"""Seeing a value as `functools.cache` stores it, before its caller can change it."""

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator
from typing import Any

POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


@contextlib.contextmanager
def watching_fills(cached: Any, on_fill: Callable[[Any], None]) -> Iterator[None]:
    """Give `on_fill` each value that this thread makes a cached function work out.

    The cache has no public hook, so its pointer to the function is turned to one of ours. A call
    that the cache answers costs nothing more.
    """
    function = cached.__wrapped__
    pointer = _pointer_to(function, within=cached)
    if pointer is None:  # an outer loop is watching it already
        yield
        return
    thread = threading.get_ident()

    def fill(*arguments: Any, **keywords: Any) -> Any:
        if threading.get_ident() != thread:
            return function(*arguments, **keywords)
        pointer.value = id(function)  # so that a function which calls itself gets no deeper
        try:
            value = function(*arguments, **keywords)
        finally:
            pointer.value = id(fill)
        on_fill(value)
        return value

    # The cache owns a reference to what it points at, and the garbage collector counts on that.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(fill))
    pointer.value = id(fill)
    try:
        yield
    finally:
        pointer.value = id(function)
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(fill))


def _pointer_to(target: object, within: object) -> ctypes.c_size_t | None:
    """Find the field of the compiled object `within` that holds the address of `target`."""
    for offset in range(object.__basicsize__, type(within).__basicsize__, POINTER_BYTES):
        pointer = ctypes.c_size_t.from_address(id(within) + offset)
        if pointer.value == id(target):
            return pointer
    return None
