"""Finding numba's generators on the thread that runs `prange` under its `workqueue` layer.

Each thread has its own. The other layers run a loop of one thread on the thread that calls it.
"""

import ctypes
import functools
import os
import sys
from collections.abc import Iterable

from cardsim_parallel.usercode.numba_objects import numba_function

_POINTER = ctypes.c_void_p
_Kernel = ctypes.CFUNCTYPE(None, _POINTER, _POINTER, _POINTER, _POINTER)
_ParallelFor = ctypes.CFUNCTYPE(
    None,  # what it returns
    _Kernel,
    _POINTER,  # the kernel's arguments
    _POINTER,  # their lengths
    _POINTER,  # their steps
    _POINTER,  # their data
    ctypes.c_size_t,  # the number of inner dimensions
    ctypes.c_size_t,  # the number of arguments
    ctypes.c_int,  # the number of threads
)


def start_threads_if_used(objects: Iterable[object]) -> None:
    """Start numba's threads, if any of these objects is a parallel function.

    That is done before the first iteration, so that they can be limited and seeded in time.
    """
    if "numba" not in sys.modules:
        return
    for value in objects:
        function = numba_function(value)
        if function and function.targetoptions.get("parallel"):
            sys.modules["numba"].get_num_threads()
            return


def threading_layer() -> str | None:
    """Name the layer, once numba has started its threads."""
    return getattr(sys.modules.get("numba.np.ufunc.parallel"), "_threading_layer", None)


def pool_thread_states() -> tuple[int, ...]:
    """Give the addresses of `np.random` and `random` there, if there is such a thread."""
    if threading_layer() != "workqueue":
        return ()
    return _ask_the_thread(os.getpid())


@functools.cache
def _ask_the_thread(pid: int) -> tuple[int, ...]:
    """Run a kernel there. A forked process, with another `pid`, has another thread."""
    helpers = sys.modules["numba._helperlib"]
    found: list[int] = []

    def kernel(*_: object) -> None:
        found[:] = helpers.rnd_get_np_state_ptr(), helpers.rnd_get_py_state_ptr()

    one = (ctypes.c_size_t * 1)(1)
    parallel_for = _ParallelFor(sys.modules["numba.np.ufunc.workqueue"].parallel_for)
    parallel_for(_Kernel(kernel), None, one, None, None, 0, 0, 1)
    return tuple(found)
