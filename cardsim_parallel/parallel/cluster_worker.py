"""What a dask worker does with a task.

A user's code is played in a process of its own, one for each of the worker's threads. So it can
hang, crash or be stopped without harm to the cluster, and shares no state with dask.
"""

import io
import multiprocessing
import pickle
import sys
import threading
from typing import IO, Any, NamedTuple, TypeAlias

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.local import LOOK_SECONDS, LocalPool
from cardsim_parallel.parallel.playing import do_task
from cardsim_parallel.parallel.pool import Lost, Running
from cardsim_parallel.parallel.task import Receipt, Task, Work, read_work
from cardsim_parallel.usercode.libraries import check_same_libraries
from cardsim_parallel.version import __version__

Versions: TypeAlias = tuple[str, str]  # of Python, and of this package
# A task's receipt and its results; or why it has none. None if its call was cancelled.
Ended: TypeAlias = tuple[Receipt, bytes] | Lost | InputError | RunError | None


class Heading(NamedTuple):
    """What a worker must know of some work without unpickling it."""

    call: str  # by which its tasks can be asked after, or cancelled
    token: str
    runs_users_code: bool
    timeout: float | None
    set_up_by: str | None
    libraries: dict[str, str]


class _PickledWork(NamedTuple):
    token: str
    timeout: float | None
    content: bytes

    def write(self, file: IO[bytes], same_machine: bool) -> None:
        file.write(self.content)


class _ThisThread(threading.local):
    token = ""
    work: Work[Any] | None = None  # of a built-in game
    call = ""
    pool: LocalPool | None = None


_this_thread = _ThisThread()
_running: dict[int, tuple[str, list[Running]]] = {}  # by thread: its call, and what it last saw
_cancelled: set[str] = set()  # calls


def versions() -> Versions:
    major, minor = sys.version_info[:2]
    return f"{major}.{minor}", __version__


def mismatch(found: tuple[str | None, ...], wanted: Versions) -> str | None:
    """Say what is wrong with the versions that a worker was found to have; or give None."""
    found_python, found_package = found
    wanted_python, wanted_package = wanted
    if found_python != wanted_python:
        return (
            f"has Python {found_python}, and functions cannot be sent to it; use {wanted_python} "
            "on every machine"
        )
    if found_package == wanted_package:
        return None
    if found_package:
        installed = f"cardsim-parallel {found_package}"
    else:
        installed = "no cardsim-parallel"
    return f"has {installed}; install version {wanted_package} on every worker"


def answer(wanted: Versions, pickled_work: bytes, request: bytes) -> bytes:
    """Do a task on a worker's thread, and give its `Ended`, pickled.

    Args:
        wanted: The caller's versions, which this worker must have too.
        pickled_work: As `Work.write` wrote it.
        request: The work's `Heading` and the task, pickled as a pair.
    """
    problem = mismatch(versions(), wanted)
    if problem:  # it joined after the first check
        return pickle.dumps(RunError(f"a dask worker {problem}"))
    heading, task = pickle.loads(request)
    ended: Ended
    try:
        if heading.runs_users_code:
            ended = _play_in_a_process(heading, pickled_work, task)
        else:
            ended = _play_here(heading, pickled_work, task)
    except (InputError, RunError) as error:
        ended = error
    return pickle.dumps(ended)


def running_in(call: str) -> bytes:
    """Pickle a list of the iterations of a call that this worker is playing."""
    found = []
    for its_call, running in list(_running.values()):  # a copy, since other threads change it
        if its_call == call:
            found += running
    return pickle.dumps(found)


def cancel(call: str) -> None:
    _cancelled.add(call)


def _play_here(heading: Heading, pickled_work: bytes, task: Task) -> Ended:
    def load() -> Work[Any]:
        if _this_thread.work is None or _this_thread.token != heading.token:
            _this_thread.work = read_work(io.BytesIO(pickled_work))
            _this_thread.token = heading.token
        return _this_thread.work

    file = io.BytesIO()
    receipt = do_task(load, task, file)
    return receipt, file.getvalue()


def _play_in_a_process(heading: Heading, pickled_work: bytes, task: Task) -> Ended:
    loaded = {name: version for name, version in heading.libraries.items() if name in sys.modules}
    check_same_libraries(loaded)  # its process checks the others, as it imports them
    pool = _pool_for(heading)
    try:
        pool.submit(_PickledWork(heading.token, heading.timeout, pickled_work), task)
        while heading.call not in _cancelled:
            for ended in pool.wait(LOOK_SECONDS):
                if isinstance(ended, Lost):
                    return ended
                with ended.open_results() as file:
                    return ended.receipt, file.read(ended.receipt.whole_size)
            _running[threading.get_ident()] = (heading.call, pool.running())
    except RunError:
        pool.abandon()
        raise
    finally:
        _running.pop(threading.get_ident(), None)
    pool.abandon()
    return None


def _pool_for(heading: Heading) -> LocalPool:
    """Give this thread's pool. Its process is replaced if an earlier call may have spoiled it."""
    multiprocessing.current_process().daemon = False  # or a nanny's worker could start none
    pool = _this_thread.pool or LocalPool(1)
    if _this_thread.call in _cancelled or pool.set_up_by not in (None, heading.set_up_by):
        pool.abandon()
    pool.set_up_by = heading.set_up_by
    _this_thread.pool = pool
    _this_thread.call = heading.call
    return pool
