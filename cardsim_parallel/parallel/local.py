"""A pool of worker processes on this machine: joblib's loky executor, with a spool for results."""

import contextlib
import functools
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker as loky_tracker

from cardsim_parallel.errors import RunError
from cardsim_parallel.parallel import worker
from cardsim_parallel.parallel.environment import workers_environment
from cardsim_parallel.parallel.pool import Answer, WorkerLost
from cardsim_parallel.parallel.spool import Spool
from cardsim_parallel.parallel.task import Task, Work

KILL_SECONDS = 5
LOW_PRIORITY = 15


class LocalPool:
    """Workers start when first needed, and again after a death or `abandon`.

    If it `may_fork`, they begin as copies of this process, which spares them every import. That is
    safe only on Linux, with one thread, and with none of a user's libraries loaded.
    """

    on_this_machine = True

    def __init__(self, workers: int, may_fork: bool = False) -> None:
        self.workers, self._may_fork = workers, may_fork and sys.platform == "linux"
        self.set_up_by: str | None = None  # the fingerprint of the `setup` that its workers run
        self._executor: Any = None
        self._spool: Spool | None = None
        self._running: dict[Any, tuple[Task, Path, Path]] = {}  # by future: its work file and slot

    def start(self) -> None:
        if self._executor is None:
            with contextlib.suppress(WorkerLost), self._failures():
                self._send(int)

    def submit(self, work: Work[Any], task: Task) -> None:
        with self._failures():
            spool = self._spool = self._spool or Spool()
            work_file = spool.work_file(work, in_use={x[1] for x in self._running.values()})
            slot = spool.take_slot()
            future = self._send(worker.answer, str(work_file), task, str(slot))
        self._running[future] = task, work_file, slot

    def wait(self, seconds: float) -> list[Answer]:
        ended = wait(self._running, seconds, FIRST_COMPLETED).done
        answers = []
        # The tasks that succeeded go first. A death will still be there at the next call.
        for future in [future for future in ended if not future.exception()] or ended:
            with self._failures():
                receipt = future.result()
            task, _, slot = self._running.pop(future)
            assert self._spool
            answers.append(Answer(task, receipt, functools.partial(self._spool.open_slot, slot)))
        return answers

    def abandon(self) -> None:
        self._stop_workers()
        if self._spool:
            self._spool.close()
            self._spool = None

    def _send(self, *call: object) -> Any:
        if self._executor is None:
            forks = self._may_fork and threading.active_count() == 1
            if sys.platform != "win32" and not forks:
                from multiprocessing import resource_tracker

                resource_tracker.ensure_running()  # started later, it would unblock the signals
                _start_tracker_quietly()
            self._executor = ProcessPoolExecutor(
                self.workers,
                context=multiprocessing.get_context("fork") if forks else None,
                initializer=worker.start,
                initargs=(os.getpid(),),
                env=workers_environment(),
            )
        executor = self._executor

        def submit() -> Any:
            with _stops_blocked():  # submitting is what starts the processes
                return executor.submit(*call)

        # Linux kills a worker when the thread that started it ends, so that must be one that lasts.
        on_main = threading.current_thread() is threading.main_thread()
        return submit() if on_main else _on_lasting_thread(submit)

    def _stop_workers(self) -> None:
        if self._executor:
            executor, self._executor = self._executor, None
            # Not shutdown(kill_workers=True) alone, which trips over tasks that are still queued.
            # `_processes` is private, so pyproject.toml bounds joblib's version.
            for pid in list(executor._processes):
                _kill(pid)
            wait(self._running, KILL_SECONDS)
            self._running.clear()
            executor.shutdown(kill_workers=True)

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except BrokenProcessPool as error:
            self._stop_workers()
            raise WorkerLost from error
        except OSError as error:
            raise RunError(
                f"cannot start workers or use the temporary folder ({error.strerror}); "
                "free some space or point TMPDIR elsewhere"
            ) from error


def _start_tracker_quietly() -> None:
    """Start loky's tracker at a low priority, since it has nothing to do until we end."""
    loky_tracker.ensure_running()
    if sys.platform != "win32" and (pid := loky_tracker._resource_tracker._pid):
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, LOW_PRIORITY)


def _kill(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # And any programs that it started.
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()


def _on_lasting_thread(call: Callable[[], Any]) -> Any:
    done: Future[Any] = Future()
    _lasting_thread(os.getpid()).put((call, done))
    return done.result()


@functools.cache
def _lasting_thread(pid: int) -> "queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]":
    """Start a thread that never ends, and give its queue of calls. A fork starts its own."""
    calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            call, done = calls.get()
            try:
                done.set_result(call())
            except BaseException as error:
                done.set_exception(error)

    threading.Thread(target=serve, name="cardsim-starter", daemon=True).start()
    return calls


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
