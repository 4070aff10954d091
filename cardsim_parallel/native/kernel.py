"""Kernels: plain Python functions that run as machine code.

A kernel takes C-contiguous arrays, numbers, None, and NamedTuples of those. It returns an integer
or nothing. It cannot allocate and does not check its indices, so each has one wrapper beside it,
which makes its arrays and checks their sizes with `require`.

It is compiled for the types of its arguments when first called. After that its machine code is
loaded with llvmlite alone, which takes a tenth of the time of starting numba.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import re
import struct
import sys
import threading
import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from importlib import resources
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.native import cache
from cardsim_parallel.native.target import (
    CHECK_BOUNDS,
    ENTRY,
    globals_read,
    load_llvm,
    processor,
    target_machine,
)

Function = TypeVar("Function", bound=Callable[..., Any])
# A kernel's machine code for one set of argument types, and how its arguments are packed.
Version: TypeAlias = tuple[Callable[..., int], struct.Struct]

RETURNED = (0, -2)  # numba's statuses for a function that returned a value, or None

_OPTIMISER_SETTING = re.compile(r"NUMBA_(OPT|.*VECTORIZE|CPU_|ENABLE_AVX|DEBUGINFO|.*REFPRUNE)")
_from_buffer: Any = (ctypes.c_char * 0).from_buffer
_loading = threading.Lock()
# A list of one, which is emptied when its notice is given, so that it is given only once.
_announcer: ContextVar[list[Notify] | None] = ContextVar("announcer", default=None)


def kernel(function: Function) -> Function:
    """Mark a function that Python calls."""
    return cast(Function, Kernel(function))


def helper(function: Function) -> Function:
    """Mark a function that kernels call. It is compiled into each of them."""
    vars(function)["is_helper"] = True
    return function


def require(*conditions: object) -> None:
    """Check what a kernel takes for granted, in its wrapper.

    A failure is a fault of ours, which would have corrupted memory.
    """
    for number, holds in enumerate(conditions, start=1):
        if not holds:
            raise AssertionError(f"a kernel was called without its condition number {number}")


@contextlib.contextmanager
def announcing_compilation(notify: Notify) -> Iterator[None]:
    """Say so, once, if a kernel called in this block has to be compiled."""
    token = _announcer.set([notify])
    try:
        yield
    finally:
        _announcer.reset(token)


class Kernel:
    """A function that runs as machine code, in a version for each set of argument types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._versions: dict[tuple[object, ...], Version] = {}

    def __call__(self, *arguments: object) -> int:
        kinds: list[object] = []
        values: list[float] = []
        _flatten(arguments, kinds, values)
        version = self._versions.get(tuple(kinds))
        if version is None:
            version = self._load(arguments, kinds, values)
        entry, layout = version
        result = ctypes.c_int64()
        status = entry(result, layout.pack(*values))
        if status not in RETURNED:
            raise IndexError(f"the kernel {self.function.__name__} went outside an array")
        return result.value

    def _load(
        self, arguments: tuple[object, ...], kinds: list[object], values: list[float]
    ) -> Version:
        """Load the version for these arguments from the cache, compiling it if it is not there."""
        with _loading:
            description = repr([_environment(), _describe(self.function), kinds])
            key = hashlib.sha256(description.encode()).hexdigest()[:24]
            code = cache.read(key)
            if code is None:
                _announce_compilation()
                from cardsim_parallel.native.compiler import compile_kernel

                code = compile_kernel(self.function, arguments, len(values))
                cache.write(key, code)
            layout = _layout(values)
            version = (_link(code), layout)
            self._versions[tuple(kinds)] = version
            return version


def _announce_compilation() -> None:
    waiting = _announcer.get()
    if waiting:
        notify = waiting.pop()
        notify("Compiling the kernels, which takes a few seconds.")


def _layout(values: list[float]) -> struct.Struct:
    """Say how to pack values like these: each as a double, or as a 64-bit integer."""
    codes = ""
    for value in values:
        if isinstance(value, float):
            codes += "d"
        else:
            codes += "q"
    return struct.Struct(codes)


def _flatten(arguments: tuple[Any, ...], kinds: list[object], values: list[float]) -> None:
    """Spread arguments out into the 64-bit values that numba's calling convention passes.

    Args:
        arguments: A kernel's arguments, or the fields of a NamedTuple among them.
        kinds: Their types are appended to this. It tells a kernel's versions apart.
        values: Their values are appended to this.
    """
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            try:  # the quickest way to an array's address
                address = ctypes.addressof(_from_buffer(argument))
            except TypeError:  # it is read-only, or worse
                if not argument.flags.c_contiguous:
                    raise TypeError("a kernel's arrays must be contiguous") from None
                address = argument.ctypes.data
            kinds += argument.dtype, argument.ndim
            # The two zeros are pointers that only numba's own memory management uses.
            values += 0, 0, argument.size, argument.itemsize, address
            values += argument.shape + argument.strides
        elif isinstance(argument, tuple):
            kinds.append(cast(Any, argument)._fields)
            _flatten(argument, kinds, values)
        elif argument is None:
            kinds.append(None)
            values.append(0)
        else:
            kinds.append(isinstance(argument, float))
            values.append(argument)


def _link(code: bytes) -> Callable[..., int]:
    """Turn machine code into a function. ctypes releases the GIL while it runs."""
    llvm = load_llvm()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(ctypes.c_int64), ctypes.c_char_p)
    function = prototype(engine.get_function_address(ENTRY))
    vars(function)["engine"] = engine  # which owns the code's memory
    return function


def _describe(value: Any) -> object:
    """Describe all that a kernel's machine code depends on, so that stale code is never loaded."""
    if isinstance(value, types.FunctionType):
        code = value.__code__
        read = {name: _describe(item) for name, item in globals_read(value).items()}
        return code.co_code, code.co_consts, code.co_names, code.co_varnames, read
    if isinstance(value, type | types.ModuleType):
        return value.__name__, getattr(value, "_fields", ())
    return type(value).__name__, value


@functools.cache
def _environment() -> object:
    """Describe what all machine code depends on: our compiler, the platform and the settings."""
    ours = resources.files(__package__)
    sources = [(ours / name).read_bytes() for name in ("kernel.py", "compiler.py", "target.py")]
    llvm = load_llvm()
    platform = sys.implementation.cache_tag, llvm.get_process_triple(), llvm.llvm_version_info
    # numba reads some settings for its optimiser once, as it loads, so we cannot overrule them.
    numba_settings = {
        name: os.environ[name] for name in sorted(os.environ) if _OPTIMISER_SETTING.match(name)
    }
    sources_hash = hashlib.sha256(b"".join(sources)).hexdigest()
    return sources_hash, platform, processor(), CHECK_BOUNDS, numba_settings
