"""A pool of worker processes on this machine: joblib's loky executor, with a spool for results."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import wait
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cardsim_parallel.errors import RunError
from cardsim_parallel.native.cache import FOLDER_VARIABLE, cache_folder
from cardsim_parallel.parallel import worker
from cardsim_parallel.parallel.pool import Pending, WorkerLost
from cardsim_parallel.parallel.spool import Spool
from cardsim_parallel.parallel.task import Done, Work, read_answer

IDLE_SECONDS = 300
KILL_SECONDS = 5
# Threaded sums round differently from one thread count to the next, and the cores are all busy.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)


class LocalPool:
    """Workers start with the first task, and again after `abandon`."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._running: tuple[Any, Spool] | None = None
        self._futures: set[Any] = set()

    def submit(self, work: Work[Any], trials: range) -> Pending:
        with _failures():
            executor, spool = self._running = self._running or self._start()
            work_file, slot = spool.work_file(work), spool.take_slot()
            with _stops_blocked():  # submitting is what starts the processes
                future = executor.submit(worker.do_task, str(work_file), trials, str(slot))
        self._futures.add(future)

        def collect(timeout: float) -> Done | None:
            if not wait([future], timeout).done:
                return None
            self._futures.discard(future)
            with _failures():
                future.result()
                file = spool.open_slot(slot)
            with file:
                return read_answer(file)

        return collect

    def abandon(self) -> None:
        if self._running:
            (executor, spool), self._running = self._running, None
            # Not shutdown(kill_workers=True) alone, which trips over tasks that are still queued.
            if not all(future.done() for future in self._futures):
                for pid in list(executor._processes):
                    _kill(pid)
                wait(self._futures, KILL_SECONDS)
            self._futures.clear()
            executor.shutdown(kill_workers=True)
            spool.close()

    def _start(self) -> tuple[Any, Spool]:
        if sys.platform != "win32":
            from multiprocessing import resource_tracker

            resource_tracker.ensure_running()  # started later, it would unblock the signals
        cache = {FOLDER_VARIABLE: str(cache_folder())}
        spool = Spool()
        executor = ProcessPoolExecutor(
            self.workers,
            timeout=IDLE_SECONDS,
            initializer=worker.start,
            initargs=(os.getpid(),),
            env=ONE_THREAD | cache,
        )
        return executor, spool


def _kill(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(pid).kill()


@contextlib.contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise WorkerLost from error
    except OSError as error:
        raise RunError(
            f"cannot start workers or use the temporary folder ({error.strerror}); "
            "free some space or point TMPDIR elsewhere"
        ) from error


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
