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
# The kernel, its arguments, their lengths, steps and data, and the numbers of inner dimensions,
# of arguments and of threads.
_ParallelFor = ctypes.CFUNCTYPE(
    None, _Kernel, *[_POINTER] * 4, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
)


def start_threads_if_used(objects: Iterable[object]) -> None:
    """Start them before the first iteration, so that they can be limited and seeded in time."""
    if "numba" not in sys.modules:
        return
    for function in filter(None, map(numba_function, objects)):
        if function.targetoptions.get("parallel"):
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
