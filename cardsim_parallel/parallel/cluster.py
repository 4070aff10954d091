"""A pool that is an existing dask.distributed cluster."""

import contextlib
import io
import logging
import pickle
import queue
import re
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.cluster_worker import (
    Ended,
    Heading,
    answer,
    cancel,
    mismatch,
    running_in,
)
from cardsim_parallel.parallel.cluster_worker import versions as _versions
from cardsim_parallel.parallel.pool import Answer, Lost, Running
from cardsim_parallel.parallel.task import Task, Work
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.libraries import library_versions

CONNECT_SECONDS = 5
NO_WORKERS_SECONDS = 60
CENSUS_SECONDS = 2  # between two counts of the workers
ADDRESS_PATTERN = r"((tcp|tls)://)?[\w.:\[\]-]+:\d{1,5}/?"
CLIENT_LOGS = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]

# Text, since a function would travel as bytecode, which crashes another version of Python.
VERSIONS_PROBE = """(
    "{}.{}".format(*__import__("sys").version_info),
    __import__("importlib.util").util.find_spec("cardsim_parallel")
    and getattr(__import__("cardsim_parallel"), "__version__", None),
)"""


class ClusterPool:
    """A `WorkerPool` on a cluster. Dask itself moves the tasks of a worker that it has lost."""

    on_this_machine = False

    def __init__(self, cluster: Any) -> None:
        """Connect by an address, a Client (which stays open), or a cluster object."""
        self._own_client = not hasattr(cluster, "nthreads")
        if self._own_client:
            self._address = getattr(cluster, "scheduler_address", cluster)
            self._client = _connect(self._address, getattr(cluster, "security", None))
        elif cluster.status == "running":
            self._address = cluster.scheduler.address
            self._client = cluster
        else:
            raise InputError("the dask Client given as cluster is closed; open a new one")
        for log in CLIENT_LOGS:
            log.addFilter(self._silence)
        self._running: dict[Any, Task] = {}  # by future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._call = uuid.uuid4().hex
        self._heading: Heading | None = None  # of the work that was last sent
        self._sent: Any = None  # the future that holds that work
        self._threads = 0
        self._counted_at = time.monotonic() - CENSUS_SECONDS  # so that a count is due at once
        self._last_staffed = self._counted_at
        try:
            self._check_versions()
        except BaseException:
            self.close()
            raise

    def _check_versions(self) -> None:
        """Raise InputError if a worker has another version of Python, or of this package."""
        with self._failures():
            found = self._client.run(eval, VERSIONS_PROBE, {})
        for worker, versions in found.items():
            problem = mismatch(tuple(versions), _versions())
            if problem:
                raise InputError(f"the dask worker at {worker} {problem}")

    @property
    def workers(self) -> int:
        self._count_workers()
        return max(1, self._threads)

    def _count_workers(self) -> None:
        """Count the cluster's threads, if that is due. Raises RunError if it has long had none."""
        now = time.monotonic()
        if now - self._counted_at >= CENSUS_SECONDS:
            with self._failures():
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = now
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
        if self._heading is None or self._heading.token != work.token:
            self._send(work)
        request = pickle.dumps((self._heading, task))
        with self._failures():
            future = self._client.submit(answer, _versions(), self._sent, request, pure=False)
        self._running[future] = task
        future.add_done_callback(self._ended.put)  # dask's own waits fail if the timeout is short

    def wait(self, seconds: float) -> list[Answer | Lost]:
        self._count_workers()
        try:
            future = self._ended.get(timeout=seconds)
        except queue.Empty:
            return []
        if future not in self._running:  # abandoned
            return []
        with self._failures():
            try:
                ended: Ended = pickle.loads(future.result(NO_WORKERS_SECONDS))
            except TimeoutError:  # lost with its worker, and being played again
                self._ended.put(future)
                return []
        task = self._running.pop(future)
        if isinstance(ended, Exception):
            raise ended
        if isinstance(ended, Lost):
            return [ended]
        assert ended
        receipt, results = ended
        return [Answer(task, receipt, lambda: io.BytesIO(results))]

    def running(self) -> list[Running]:
        found: list[Running] = []
        for pickled in self._ask_workers(running_in):
            found += pickle.loads(pickled)
        return found

    def cancel(self) -> None:
        self.abandon()  # which ends none of the cluster's workers

    def abandon(self) -> None:
        for future in self._running:
            future.release()
        self._running.clear()
        self._ask_workers(cancel)
        self._call = uuid.uuid4().hex
        self._heading = None

    def close(self) -> None:
        if self._running:
            self.abandon()
        if self._own_client:
            _close(self._client)
        for log in CLIENT_LOGS:
            log.removeFilter(self._silence)

    def _send(self, work: Work[Any]) -> None:
        """Put the work on the cluster, and make the heading that goes with each of its tasks."""
        file = io.BytesIO()
        work.write(file, same_machine=False)
        set_up_by = None
        if work.setup is not None:
            set_up_by = fingerprint(work.setup)
        runs_users_code = work.users_code is not None
        libraries = {}
        if runs_users_code:
            libraries = library_versions(work.users_code)
        self._heading = Heading(
            call=self._call,
            token=work.token,
            runs_users_code=runs_users_code,
            timeout=work.timeout,
            set_up_by=set_up_by,
            libraries=libraries,
        )
        with self._failures():
            # As a task's result, unlike scattered data, it outlives the worker that holds it.
            self._sent = self._client.submit(bytes, file.getvalue(), pure=False)

    def _ask_workers(self, function: Callable[[str], Any]) -> list[Any]:
        """Call a function about this call's user code on each worker, as far as they answer."""
        if self._heading is None or not self._heading.runs_users_code:
            return []
        try:
            options = {"on_error": "ignore", "callback_timeout": CONNECT_SECONDS}
            return list(self._client.run(function, self._call, **options).values())
        except (Exception, CancelledError):
            return []

    def _silence(self, record: logging.LogRecord) -> bool:
        """Silence the client's tracebacks of failures that we recover from, or word ourselves."""
        return False

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        """Turn dask's errors into a RunError."""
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


def _connect(address: object, security: object) -> Any:
    """Open a dask Client. Raises InputError, with the cure, if that cannot be done."""
    if not isinstance(address, str) or not re.fullmatch(ADDRESS_PATTERN, address):
        raise InputError(
            f"the cluster {address!r} should look like tcp://HOST:8786, or be a dask Client"
        )
    try:
        import distributed
    except ImportError:
        raise InputError(
            'a cluster needs the extra: pip install ".[cluster]" in the cardsim-parallel folder'
        ) from None
    # It is made in two steps, so that one which fails can be closed. Left to the garbage collector,
    # it may be closed on the thread that a later client is starting, and stall that.
    client: distributed.Client = object.__new__(distributed.Client)
    try:
        with contextlib.ExitStack() as on_failure, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatched versions")  # we name those that matter
            on_failure.callback(_close, client)
            distributed.Client.__init__(
                client,
                address.rstrip("/"),
                timeout=CONNECT_SECONDS,
                set_as_default=False,
                security=security,
            )
            on_failure.pop_all()
        return client
    except TypeError:
        if not address.startswith("tls"):
            raise
        raise InputError(
            f"{address} needs certificates; set them in dask's configuration, under "
            "distributed.comm.tls, or from Python give a Client that has them"
        ) from None
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"no dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from None


def _close(client: Any) -> None:
    """Close a dask Client and end its thread, however far it got with connecting."""
    if not hasattr(client, "_loop_runner"):  # it failed before it opened anything
        return
    with contextlib.suppress(OSError):  # such as a timeout, on a busy machine
        client.close(timeout=CONNECT_SECONDS)
    # Or the garbage collector would try again, on whichever thread it happens to run.
    client.status = "closed"
    # After a refused connection or a timeout, dask leaves its thread running.
    with contextlib.suppress(OSError):
        client._loop_runner.stop()
