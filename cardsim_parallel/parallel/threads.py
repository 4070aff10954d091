"""One thread for numerical libraries, in a worker or in this process.

Threaded sums round differently from one thread count to the next, and the cores are all busy.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

# A worker's environment. It also covers libraries that are first imported later.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "NUMEXPR_NUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
}

_lock = threading.Lock()
_users = 0  # how many blocks of `one_thread` are open
_restore = contextlib.ExitStack()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Limit libraries to one thread. Of several threads here, the last to leave lifts that."""
    global _users
    libraries = _libraries(len(sys.modules))
    with contextlib.ExitStack() as own:
        with _lock:
            for library in libraries.select(user_api="blas").lib_controllers:
                _restore.callback(_set_threads, library, library.num_threads)
                _set_threads(library, 1)
            numexpr = sys.modules.get("numexpr")
            if numexpr:
                threads_before = numexpr.set_num_threads(1)
                _restore.callback(numexpr.set_num_threads, threads_before)
            _users += 1
        own.callback(_leave)
        # These two limits belong to the thread that sets them.
        own.enter_context(libraries.select(user_api="openmp").limit(limits=1))
        if numba_has_threads():
            numba = sys.modules["numba"]
            own.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        yield


def has_more_threads() -> bool:
    """Tell, within `one_thread`, whether a library has since started with several threads."""
    counts = [library.num_threads for library in _libraries(len(sys.modules)).lib_controllers]
    numexpr = sys.modules.get("numexpr")
    if numexpr:
        counts.append(numexpr.get_num_threads())
    if numba_has_threads():
        counts.append(sys.modules["numba"].get_num_threads())
    return max(counts, default=1) > 1


def numba_has_threads() -> bool:
    """Tell whether numba has started them. Asking it for their number would."""
    return getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False)


@functools.lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Find the libraries. That is slow, so it is done again only after more imports."""
    return ThreadpoolController()


def _set_threads(library: Any, threads: int) -> None:
    """Recent threadpoolctl heeds only the first thread that set OpenBLAS's limit, unless told."""
    if library.num_threads == threads:  # after a fork, setting it would start its threads again
        return
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(threads)
    release(force=True)


def _leave() -> None:
    global _users
    with _lock:
        _users -= 1
        if not _users:
            _restore.close()
