"""A pool that is an existing dask.distributed cluster."""

import contextlib
import functools
import inspect
import io
import logging
import pickle
import queue
import random
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any, TypeAlias

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.playing import do_task
from cardsim_parallel.parallel.pool import Answer
from cardsim_parallel.parallel.task import Receipt, Task, Work, read_work
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.usercode.libraries import check_same_libraries
from cardsim_parallel.usercode.parts import global_generators
from cardsim_parallel.version import __version__

CONNECT_SECONDS = 5
NO_WORKERS_SECONDS = 60
CENSUS_SECONDS = 2
CLIENT_LOGS = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]

Versions: TypeAlias = tuple[str, str]  # of Python, and of this package
# Text, since a function would travel as bytecode, which crashes another version of Python.
VERSIONS_PROBE = """(
    "{}.{}".format(*__import__("sys").version_info),
    __import__("importlib.util").util.find_spec("cardsim_parallel")
    and getattr(__import__("cardsim_parallel"), "__version__", None),
)"""

# On a worker, each thread has its own copy of the work. A user's code may still share a module's
# state, or the global random states, so only one thread at a time runs it.
_this_thread = threading.local()
_users_code_running = threading.Lock()


class ClusterPool:
    """Dask itself moves the tasks of a lost worker, and gives up on one that keeps killing."""

    on_this_machine = False

    def __init__(self, cluster: Any) -> None:
        """Connect by an address, a Client (which stays open), or a cluster object."""
        self._own_client = not hasattr(cluster, "nthreads")
        if self._own_client:
            self._address = getattr(cluster, "scheduler_address", cluster)
            self._client = _connect(self._address, getattr(cluster, "security", None))
        elif cluster.status == "running":
            self._address, self._client = cluster.scheduler.address, cluster
        else:
            raise InputError("the dask Client given as cluster is closed; open a new one")
        for log in CLIENT_LOGS:
            log.addFilter(self._silence)
        self._running: dict[Any, Task] = {}  # by future
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._sent: tuple[str, Any] = ("", None)
        self._threads = 0
        self._counted = self._last_staffed = time.monotonic() - CENSUS_SECONDS
        try:
            with self._failures():
                found = self._client.run(eval, VERSIONS_PROBE, {})
            for worker, versions in found.items():
                if problem := _mismatch(tuple(versions), _versions()):
                    raise InputError(f"the dask worker at {worker} {problem}")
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
        pickled = b""
        if self._sent[0] != work.token:
            work.write(file := io.BytesIO(), same_machine=False)
            pickled = file.getvalue()
        with self._failures():
            if pickled:
                # As a task's result, unlike scattered data, it outlives the worker that holds it.
                self._sent = work.token, self._client.submit(bytes, pickled, pure=False)
            arguments = _versions(), work.token, self._sent[1], pickle.dumps(task)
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
        self.abandon()
        with contextlib.suppress(OSError):
            if self._own_client:
                self._client.close(timeout=CONNECT_SECONDS)
        for log in CLIENT_LOGS:
            log.removeFilter(self._silence)

    def _silence(self, record: logging.LogRecord) -> bool:
        """Silence the client's tracebacks of failures that we recover from, or word ourselves."""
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


def _connect(address: object, security: object) -> Any:
    if not isinstance(address, str) or not re.fullmatch(
        r"((tcp|tls)://)?[\w.:\[\]-]+:\d{1,5}/?", address
    ):
        raise InputError(
            f"the cluster {address!r} should look like tcp://HOST:8786, or be a dask Client"
        )
    try:
        import distributed
    except ImportError:
        raise InputError(
            'a cluster needs the extra: pip install ".[cluster]" in the cardsim-parallel folder'
        ) from None
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mismatched versions")  # we name those that matter
            return distributed.Client(
                address.rstrip("/"),
                timeout=CONNECT_SECONDS,
                set_as_default=False,
                security=security,
            )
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


def _versions() -> Versions:
    return "{}.{}".format(*sys.version_info), __version__


def _mismatch(found: tuple[str | None, ...], wanted: Versions) -> str | None:
    if found[0] != wanted[0]:
        return (
            f"has Python {found[0]}, and functions cannot be sent to it; use {wanted[0]} on every "
            "machine"
        )
    has = f"cardsim-parallel {found[1]}" if found[1] else "no cardsim-parallel"
    return (
        None if found[1] == wanted[1] else f"has {has}; install version {wanted[1]} on every worker"
    )


@functools.lru_cache(maxsize=1)
def _give_dask_its_own_random(modules: int) -> None:
    """Keep dask's threads off `random`, or they would take an iteration's numbers.

    It is done again whenever the number of imported modules has changed.
    """
    shared, own = global_generators()["random"], random.SystemRandom()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in ("dask", "distributed", "tornado", "zict"):
            for key, value in list(vars(module).items()):
                if value is random:
                    setattr(module, key, own)
                elif inspect.isroutine(value) and getattr(value, "__self__", None) is shared:
                    setattr(module, key, getattr(own, value.__name__))


def _answer(
    versions: Versions, token: str, pickled: bytes, task: bytes
) -> tuple[tuple[Any, ...], bytes]:
    """Do a task on a worker's thread. Returns its receipt and its pickled results."""

    def load() -> Work[Any]:
        if problem := _mismatch(_versions(), versions):  # it joined after the first check
            raise RunError(f"a dask worker {problem}")
        if getattr(_this_thread, "token", None) != token:
            with _users_code_running:  # receiving sets the values of the user's modules
                received = read_work(io.BytesIO(pickled))
            check_same_libraries(received.libraries)
            _this_thread.work, _this_thread.token = received, token
        work: Work[Any] = _this_thread.work
        if work.users_code is not None:
            _give_dask_its_own_random(len(sys.modules))
            held.enter_context(_users_code_running)
            held.enter_context(one_thread())
        return work

    process_history.is_used_worker = True  # it may have run anything, for anyone
    file = io.BytesIO()
    with contextlib.ExitStack() as held:
        return tuple(do_task(load, pickle.loads(task), file)), file.getvalue()
