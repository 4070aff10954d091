"""A pool that is an existing dask.distributed cluster."""

import contextlib
import io
import logging
import pickle
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from threadpoolctl import threadpool_limits

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.pool import Pending
from cardsim_parallel.parallel.task import Done, Work, answer, read_answer
from cardsim_parallel.version import __version__

CONNECT_SECONDS = 5
NO_WORKERS_SECONDS = 60
CENSUS_SECONDS = 2
CLIENT_LOG = logging.getLogger("distributed.client")

_loaded: dict[str, Callable[[range], Any]] = {}  # on a worker


class ClusterPool:
    """Dask itself moves the tasks of a lost worker, and gives up on one that keeps killing."""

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
        self._futures: set[Any] = set()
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
        return max(1, self._threads)

    def submit(self, work: Work[Any], trials: range) -> Pending:
        with self._failures():
            if self._sent[0] != work.token:
                # As a task's result, unlike scattered data, it outlives the worker that holds it.
                self._sent = work.token, self._client.submit(bytes, work.pickled, pure=False)
            future = self._client.submit(
                _do_task, __version__, work.token, self._sent[1], trials, pure=False
            )
        self._futures.add(future)
        ready = threading.Event()  # dask's own result(timeout) can fail when the timeout is short
        future.add_done_callback(lambda future: ready.set())

        def collect(timeout: float) -> Done | None:
            if not ready.wait(timeout):
                return None
            with self._failures():
                try:
                    pickled = future.result(NO_WORKERS_SECONDS)
                except TimeoutError:  # lost with its worker, and being played again
                    return None
            self._futures.discard(future)
            return read_answer(io.BytesIO(pickled))

        return collect

    def abandon(self) -> None:
        for future in self._futures:
            future.release()
        self._futures.clear()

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


def _do_task(version: str, token: str, pickled: bytes, trials: range) -> bytes:
    def load() -> Callable[[range], Any]:
        if version != __version__:  # a worker that joined after the first check
            raise RunError(_mismatch("a dask worker", __version__, version))
        if (function := _loaded.get(token)) is None:
            _loaded.clear()
            function = _loaded[token] = pickle.loads(pickled)
            threadpool_limits(1)
        return function

    file = io.BytesIO()
    answer(load, trials, file)
    return file.getvalue()
