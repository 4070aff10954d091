"""How kernels are compiled. Only kernel modules import this, since numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from cardsim_parallel.kernel_cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned index spares numba its test for a negative one: write cards[at(i)] in hot loops.
at: Callable[[Any], int] = cast(Any, numba.uintp)

# nogil lets a worker's watchdog run. Without the runtime (_nrt) kernels cannot allocate, and in
# return pass arrays to their helpers without counting references.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    config: Any = numba.config
    users_folder, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = users_folder


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into their own code."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
