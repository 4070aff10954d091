"""One worker process, as its parent sees it: starting it, timing its iteration, and ending it."""

import contextlib
import functools
import multiprocessing
import multiprocessing.util
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.backend.process import LokyProcess

from cardsim_parallel.basics.background import Background
from cardsim_parallel.parallel import worker
from cardsim_parallel.parallel.environment import WORKER_MARK, workers_environment
from cardsim_parallel.usercode.beacon import UNWANTED, Beacon, Position

LOW_PRIORITY = 15
KILL_SECONDS = 5
# No more than this passes between two looks, so that a suspended job does not time out on waking.
LONGEST_STEP_SECONDS = 0.5


class WorkerProcess:
    """It is started by joblib's loky, and needs no `if __name__ == "__main__"` in the script.

    Attributes:
        connection: Takes orders, and gives a receipt for each.
        position: The iteration that it was playing at the last `look`.
        seconds: How long that had been running, without imports and compiling.
    """

    def __init__(self, folder: Path, forks: bool) -> None:
        """Start it. One that `forks` begins as a copy of this process, and imports nothing."""
        self._mark = uuid.uuid4().hex
        self._beacon_file = folder / f"beacon-{self._mark}"
        Beacon.make_file(self._beacon_file)
        self._beacon = Beacon(self._beacon_file)
        self.position: Position | None = None
        self.seconds = 0.0
        self._looked_at = time.monotonic()
        self.connection, theirs = multiprocessing.Pipe()
        start_method = multiprocessing.get_start_method(allow_none=True)
        arguments = (theirs, os.getpid(), self._beacon_file, start_method)
        self._process: Any
        if forks:
            context = multiprocessing.get_context("fork")
            self._process = context.Process(target=worker.serve, args=arguments)
        else:
            _start_trackers()
            environment = workers_environment() | {WORKER_MARK: self._mark}
            self._process = LokyProcess(target=worker.serve, args=arguments, env=environment)
        _start(self._process)
        theirs.close()
        # Python's exit waits for every child, so this one must be ended before that.
        self._end = multiprocessing.util.Finalize(self, _kill, [self._process], exitpriority=10)

    @property
    def exit_code(self) -> int | None:
        """None while it lives. The negative of a signal, if it died of one."""
        code: int | None = self._process.exitcode
        return code

    def wait_for_death(self) -> None:
        """Its pipe closes a moment before its exit code is known."""
        _wait_for_exit(self._process)

    def look(self) -> None:
        """Bring `position` and `seconds` up to date."""
        now = time.monotonic()
        position = self._beacon.position()
        if position != self.position or position is None:
            self.seconds = 0.0
        elif not self._beacon.is_paused:
            self.seconds += min(now - self._looked_at, LONGEST_STEP_SECONDS)
        self.position = position
        self._looked_at = now

    def set_unwanted(self, is_unwanted: bool) -> None:
        """Ask it to cut its tasks short, or to play them in full again."""
        self._beacon.cells[UNWANTED] = int(is_unwanted)

    def kill(self, may_have_orphans: bool) -> None:
        """End it, and the programs that it has started. Some may have lost their parent."""
        self._end()
        if may_have_orphans:
            _kill_marked(self._mark)
        self.connection.close()
        self._beacon.close()
        with contextlib.suppress(OSError):
            self._beacon_file.unlink()


def _kill(process: Any) -> None:
    if process.exitcode is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            for each in [parent, *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    each.kill()
    _wait_for_exit(process)


def _wait_for_exit(process: Any) -> None:
    deadline = time.monotonic() + KILL_SECONDS
    while process.exitcode is None and time.monotonic() < deadline:
        time.sleep(0.001)  # `join` could wait for a pipe that one of its children holds


def _kill_marked(mark: str) -> None:
    """Kill the processes that have inherited a worker's environment."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(WORKER_MARK) == mark:
                process.kill()


def _start(process: Any) -> None:
    def start() -> None:
        with _stops_blocked():
            process.start()

    # Linux kills a worker when the thread that started it ends, so that must be one that lasts.
    if threading.current_thread() is threading.main_thread():
        start()
    else:
        _lasting_thread(os.getpid()).submit(start).result()


def _start_trackers() -> None:
    """Start the helpers that loky needs, before signals are blocked, which they would undo."""
    if sys.platform == "win32":
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()
    loky_tracker.ensure_running()
    # It has nothing to do until we end, and its imports would slow the workers' own.
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, loky_tracker._resource_tracker._pid, LOW_PRIORITY)


@functools.cache
def _lasting_thread(pid: int) -> Background:
    """Give a thread that never ends. A fork gets its own."""
    return Background()


@contextlib.contextmanager
def _stops_blocked() -> Iterator[None]:
    """Children inherit the mask, so Ctrl-C cannot reach one that is still starting."""
    if sys.platform == "win32":
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
