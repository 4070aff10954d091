"""A pool that is an existing dask.distributed cluster."""

import contextlib
import io
import logging
import pickle
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.pool import Answer
from cardsim_parallel.parallel.task import Receipt, Task, Work, do_task
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.version import __version__

CONNECT_SECONDS = 5
NO_WORKERS_SECONDS = 60
CENSUS_SECONDS = 2
CLIENT_LOG = logging.getLogger("distributed.client")

# On a worker, each thread has its own copy of the work. A user's code may still share a module's
# state, or the global random states, so only one thread at a time runs it.
_this_thread = threading.local()
_users_code_running = threading.Lock()


class ClusterPool:
    """Dask itself moves the tasks of a lost worker, and gives up on one that keeps killing."""

    shares_cache = False

    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"((tcp|tls)://)?[\w.:\[\]-]+:\d{1,5}/?", address):
            raise InputError(f"the cluster address {address!r} should look like tcp://HOST:8786")
        try:
            import distributed
        except ImportError:
            raise InputError(
                'a cluster needs the extra: pip install ".[cluster]" in the cardsim-parallel folder'
            ) from None
        self._address = address
        self._client: Any
        try:
            self._client = distributed.Client(
                address.rstrip("/"), timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError):
            raise InputError(
                f"no dask scheduler answers at {address}; start one with `dask scheduler`"
            ) from None
        CLIENT_LOG.addFilter(self._hush)
        self._running: dict[Any, Task] = {}  # by future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._sent: tuple[str, Any] = ("", None)
        self._threads = 0
        self._counted = self._last_staffed = time.monotonic() - CENSUS_SECONDS
        try:
            for worker, version in self._client.run(_version_probe()).items():
                if version != __version__:
                    raise InputError(
                        _mismatch(f"the dask worker at {worker}", version, __version__)
                    )
        except BaseException:
            self.close()
            raise

    @property
    def workers(self) -> int:
        self._count_workers()
        return max(1, self._threads)

    def _count_workers(self) -> None:
        now = time.monotonic()
        if now - self._counted >= CENSUS_SECONDS:
            with self._failures():
                self._threads, self._counted = sum(self._client.nthreads().values()), now
            if self._threads:
                self._last_staffed = now
            elif now - self._last_staffed > NO_WORKERS_SECONDS:
                raise RunError(
                    f"the cluster at {self._address} has had no workers for "
                    f"{NO_WORKERS_SECONDS} s; start some with `dask worker`"
                )

    def start(self) -> None:
        pass  # its workers are running already

    def submit(self, work: Work[Any], task: Task) -> None:
        pickled = None if self._sent[0] == work.token else work.pickled()
        with self._failures():
            if pickled:
                # As a task's result, unlike scattered data, it outlives the worker that holds it.
                self._sent = work.token, self._client.submit(bytes, pickled, pure=False)
            arguments = __version__, work.token, self._sent[1], pickle.dumps(task)
            future = self._client.submit(_answer, *arguments, pure=False)
        self._running[future] = task
        future.add_done_callback(self._ended.put)  # dask's own waits fail if the timeout is short

    def wait(self, seconds: float) -> list[Answer]:
        self._count_workers()
        try:
            future = self._ended.get(timeout=seconds)
        except queue.Empty:
            return []
        if future not in self._running:  # abandoned
            return []
        with self._failures():
            try:
                receipt, results = future.result(NO_WORKERS_SECONDS)
            except TimeoutError:  # lost with its worker, and being played again
                self._ended.put(future)
                return []
        return [Answer(self._running.pop(future), Receipt(*receipt), lambda: io.BytesIO(results))]

    def abandon(self) -> None:
        for future in self._running:
            future.release()
        self._running.clear()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._client.close(timeout=CONNECT_SECONDS)
        CLIENT_LOG.removeFilter(self._hush)

    def _hush(self, record: logging.LogRecord) -> bool:
        """The client logs tracebacks for failures that we recover from, or word ourselves."""
        return False

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise RunError(
                "a task killed the cluster's workers again and again; they may be running out "
                "of memory, or crashing in compiled code"
            ) from None
        except (Exception, CancelledError) as error:
            raise RunError(f"the cluster at {self._address} failed: {error!r}") from error


def _version_probe() -> Callable[[], str | None]:
    # A nested function travels by value, so it runs even where this package is missing.
    def probe() -> str | None:
        try:
            import cardsim_parallel
        except ImportError:
            return None
        return cardsim_parallel.__version__

    return probe


def _mismatch(worker: str, found: str | None, wanted: str) -> str:
    has = f"cardsim-parallel {found}" if found else "no cardsim-parallel"
    return f"{worker} has {has}; install version {wanted} on every worker"


def _answer(version: str, token: str, pickled: bytes, task: bytes) -> tuple[tuple[Any, ...], bytes]:
    """On a worker, in one of its threads: a task's receipt, and its pickled results."""

    def load() -> Work[Any]:
        if version != __version__:  # a worker that joined after the first check
            raise RunError(_mismatch("a dask worker", __version__, version))
        if getattr(_this_thread, "token", None) != token:
            _this_thread.work, _this_thread.token = pickle.loads(pickled), token
        work: Work[Any] = _this_thread.work
        if work.users_code is not None:
            held.enter_context(_users_code_running)
            held.enter_context(one_thread())
        return work

    file = io.BytesIO()
    with contextlib.ExitStack() as held:
        return tuple(do_task(load, pickle.loads(task), file)), file.getvalue()
