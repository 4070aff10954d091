"""Copying this process, where that is safe."""

import contextlib
import ctypes
import gc
import os
import signal
import stat
import sys
import threading
import warnings
from multiprocessing import connection
from pathlib import Path
from types import FrameType

from cardsim_parallel.usercode.numba_threads import threading_layer
from cardsim_parallel.usercode.ownership import in_library

PR_SET_PDEATHSIG = 1
LOOK_SECONDS = 0.05  # between two looks at a copy that is late
# jemalloc, which comes with pyarrow, looks after its own thread at a fork.
_HARMLESS_THREADS = ("jemalloc_bg_thd",)


def fork_if_safe(must_not_hang: bool) -> int | None:
    """Do as `os.fork` does; or give None, if a copy might go wrong.

    A copy has none of the other threads. It hangs if it needs one of them, or a lock that one held.

    Args:
        must_not_hang: Also decline if a compiled library has threads, though most never matter.
    """
    if sys.platform != "linux" or _other_thread_runs_users_code():
        return None
    if must_not_hang and threading_layer() == "omp":  # numba would end the copy that used it
        return None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            pid = os.fork()
        except OSError:  # there is no memory for it
            return None
    if pid == 0:
        end_with_parent()
        return 0
    # JAX and Polars say so themselves. Libraries that can cope have by now stopped their threads.
    is_warned = any(issubclass(warning.category, RuntimeWarning) for warning in caught)
    if is_warned or (must_not_hang and _has_native_threads()):
        end_copy(pid)
        return None
    return pid


def end_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def end_copy(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def answers_in_time(pid: int, pipe: int, seconds: float) -> bool:
    """Wait for a copy to write to its pipe. Time that it spends waiting for a core is free."""
    if connection.wait([pipe], seconds):
        return True
    # Look twice: as a copy hands over to a copy of its own, one look can find neither awake.
    while _is_held_up(pid, seconds) or _is_held_up(pid, seconds):
        if connection.wait([pipe], LOOK_SECONDS):
            return True
    return bool(connection.wait([pipe], 0))


def _is_held_up(pid: int, seconds: float) -> bool:
    """Tell whether a copy, or one of its own, wants a core or the disk and has not had its seconds.

    One that hangs is asleep, or else has spun for all that time.
    """
    import psutil  # which is slow to import, and seldom needed

    with contextlib.suppress(psutil.Error):  # it has just ended
        copy = psutil.Process(pid)
        for process in [copy, *copy.children()]:
            if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                times = process.cpu_times()
                if times.user + times.system < seconds:
                    return True
    return False


def settle_in_copy() -> None:
    """Leave alone what has been inherited: its garbage is the parent's, and so is Ctrl-C."""
    gc.freeze()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, lambda number, frame: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # by which numba ends a copy that it cannot serve


def part_files_from_parent(kept: list[int], may_write: bool) -> None:
    """Give a copy its own place in each file that it reads, which it would otherwise share.

    Args:
        kept: Descriptors to leave as they are.
        may_write: If false, no file, pipe or socket that is open takes a write from here.
    """
    for path in Path("/proc/self/fd").iterdir():
        descriptor = int(path.name)
        with contextlib.suppress(OSError):  # such as that of this very listing
            if descriptor not in kept:
                _part_file(path, descriptor, may_write)


def _part_file(path: Path, descriptor: int, may_write: bool) -> None:
    """Replace one descriptor, if it needs that. `path` is its link in /proc/self/fd."""
    mode = os.fstat(descriptor).st_mode
    is_for_writing = path.lstat().st_mode & stat.S_IWUSR
    if may_write and (is_for_writing or not stat.S_ISREG(mode)):
        return
    if descriptor <= 2:  # stdin, stdout or stderr
        own = os.open(os.devnull, os.O_RDWR)
    elif stat.S_ISREG(mode):
        own = os.open(path, os.O_RDONLY)
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(own, position, os.SEEK_SET)
    elif stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
        own = os.open(os.devnull, os.O_RDONLY)
    else:
        return
    os.dup2(own, descriptor)
    os.close(own)


def _other_thread_runs_users_code() -> bool:
    tops = sys._current_frames()
    del tops[threading.get_ident()]  # our own frame would hold itself, and so the caller's data
    for top in tops.values():
        frame: FrameType | None = top
        while frame:
            if not in_library(frame.f_code.co_filename):
                return True
            frame = frame.f_back
    return False


def _has_native_threads() -> bool:
    """Tell whether this process has threads that Python does not know of, and that may matter."""
    count = 0
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # it has just ended
            name = (task / "comm").read_text().strip()
            if name not in _HARMLESS_THREADS:
                count += 1
    return count > len(sys._current_frames())
