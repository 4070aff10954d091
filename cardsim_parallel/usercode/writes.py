"""Seeing that a user's code writes to a file, a socket or another program.

Such code must not be played twice. The system's counters show any write afterwards, at no cost.
Python's audit events show most beforehand, but slow the process a little for good. So they are
heeded only where the code looks as if it may write, or there are no counters.
"""

import contextlib
import functools
import io
import mmap
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cardsim_parallel.usercode.kinds import is_resource, mapped_file
from cardsim_parallel.usercode.reach import Reach

if sys.platform != "win32":
    import resource

COUNTERS = "/proc/thread-self/io"
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_WRITING_EVENTS = frozenset(
    [
        "open",
        "os.link",
        "os.mkdir",
        "os.remove",
        "os.rename",
        "os.rmdir",
        "os.symlink",
        "os.truncate",
        "sqlite3.connect",
        "socket.connect",
        "socket.sendmsg",
        "socket.sendto",
        "os.exec",
        "os.fork",
        "os.posix_spawn",
        "os.spawn",
        "os.system",
        "subprocess.Popen",
    ]
)
_HINTS = re.compile(
    "open|write|save|dump|export|^to_(?!numpy|list|dict)|send|connect|post|requests|system|"
    "subprocess|shutil|tempfile|mkdir|makedirs|unlink|rename|touch"
)


class _WriteState(threading.local):
    """For each thread, the writes that are not the user's, and whom to tell of one that is."""

    own_bytes = 0  # written by us, or by imports
    own_children = 0  # the same, of the count that grows as programs end
    is_writing_own = False
    before_write: Callable[[], None] | None = None


_thread = _WriteState()


class WriteWatch:
    """Watches the thread that plays a stretch.

    Attributes:
        has_written: Whether any iteration is known to have written, or to be able to unseen.
        wrote_in_stretch: The same, within the current stretch.
    """

    def __init__(self) -> None:
        self.has_written = False
        self.wrote_in_stretch = False
        self._is_usual = False
        self._counted = (0, 0)

    @property
    def expects_writes(self) -> bool:
        return self._is_usual or self.wrote_in_stretch

    def study(self, reach: Reach) -> None:
        """Look at what the code holds and names, before it runs."""
        if any(map(_is_open_for_writing, reach.objects)):
            self.note_write()
        if not _has_counters() or any(map(_HINTS.search, reach.names)):
            _heed_audit_events()

    @contextlib.contextmanager
    def watching(self, before_write: Callable[[], None]) -> Iterator[None]:
        """Watch a stretch. `before_write` is called where a write is seen coming, and may raise."""
        self.wrote_in_stretch = False
        self._counted = _users_counts()
        outer = _thread.before_write
        _thread.before_write = before_write
        try:
            yield
        finally:
            _thread.before_write = outer

    def look(self, is_first: bool = False) -> bool:
        """Read the counters, and tell whether this stretch has written.

        A write by its first iteration may be a library's, which fills a cache on disk just once.
        """
        counted = _users_counts()
        if counted != self._counted:
            self._counted = counted
            self.has_written = True
            self.wrote_in_stretch = True
            if not is_first:
                self._is_usual = True
        return self.wrote_in_stretch

    def note_write(self) -> None:
        """Take it that the code writes, in this stretch and in every later one."""
        self.has_written = True
        self._is_usual = True


@contextlib.contextmanager
def our_own_writes() -> Iterator[None]:
    """Write within this, and it is not taken for the user's doing."""
    if _thread.is_writing_own or _thread.before_write is None:
        yield
        return
    _thread.is_writing_own = True
    bytes_before, children_before = _counts()
    try:
        yield
    finally:
        bytes_after, children_after = _counts()
        _thread.own_bytes += bytes_after - bytes_before
        _thread.own_children += children_after - children_before
        _thread.is_writing_own = False


class OwnWriteError(OSError):
    """A write of ours has failed, which is no fault of the user's code."""


class OwnFile(io.FileIO):
    """A file that we write to between iterations."""

    def write(self, content: Any) -> int:
        try:
            with our_own_writes():
                return super().write(content)
        except OSError as error:
            raise OwnWriteError(*error.args) from None


def flush_open_files(reach: Reach) -> None:
    for value in reach.objects:
        if isinstance(value, io.IOBase) and _is_open_for_writing(value):
            value.flush()


def exit_before_any_write() -> None:
    """Make this process end, if any thread of it is about to write."""

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event in _WRITING_EVENTS and _is_users_write(event, details):
            os._exit(1)

    sys.addaudithook(hear)


@functools.cache
def _heed_audit_events() -> None:
    """Have `before_write` called for the writes that Python announces. This lasts for good."""

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event in _WRITING_EVENTS and _thread.before_write and _is_users_write(event, details):
            _thread.before_write()

    sys.addaudithook(hear)


def _is_users_write(event: str, details: tuple[Any, ...]) -> bool:
    """Tell whether one of the `_WRITING_EVENTS` is the user's, and may leave a trace."""
    if _thread.is_writing_own:
        return False
    if event == "open":
        path, _, flags = details
        return bool(flags & _WRITING_FLAGS) and path != os.devnull
    if event == "sqlite3.connect":
        database = details[0]
        return bool(database != ":memory:")
    return True


def _is_open_for_writing(value: Any) -> bool:
    """Tell whether it takes writes that neither counters nor events would show in time."""
    if type(value) in (list, dict, tuple) or not is_resource(value):
        return False
    if isinstance(value, np.ndarray):
        file = mapped_file(value)
        return value.flags.writeable and (file is None or file.mode != "r")
    if isinstance(value, io.IOBase):
        try:
            return value.writable() and value.fileno() > 2  # not one of the standard streams
        except (OSError, ValueError):  # it is in memory, or closed
            return False
    is_shared = isinstance(value, mmap.mmap) or type(value).__module__.startswith("multiprocessing")
    return is_shared or hasattr(type(value), "sendall")


def _users_counts() -> tuple[int, int]:
    """Give `_counts`, without what was our own doing."""
    written, children = _counts()
    return written - _thread.own_bytes, children - _thread.own_children


def _counts() -> tuple[int, int]:
    """Give the bytes that this thread has written, and a number that grows as programs end."""
    children = 0
    if sys.platform != "win32":
        children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    written = 0
    if _has_counters():
        written = _bytes_written()
    return written, children


@functools.cache
def _has_counters() -> bool:
    return Path(COUNTERS).exists()  # only Linux has them


def _bytes_written() -> int:
    file = os.open(COUNTERS, os.O_RDONLY)
    try:
        return int(os.read(file, 200).split()[3])  # after "rchar: N wchar:"
    finally:
        os.close(file)
