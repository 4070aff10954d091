"""The life of a local worker process."""

import contextlib
import gc
import io
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.native.cache import FOLDER_VARIABLE
from cardsim_parallel.parallel.environment import HASH_SEED, WORKER_MARK
from cardsim_parallel.parallel.forking import end_with_parent
from cardsim_parallel.parallel.fresh import close_fresh_process
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.playing import do_task
from cardsim_parallel.parallel.task import Receipt, Task, Work, read_work
from cardsim_parallel.parallel.threads import ONE_THREAD
from cardsim_parallel.usercode.beacon import UNWANTED, Beacon
from cardsim_parallel.usercode.libraries import check_same_libraries
from cardsim_parallel.usercode.writes import OwnFile

STOPS = (signal.SIGINT, signal.SIGTERM)
SLOT_BUFFER_BYTES = 2**18
WORKS_KEPT = 2

_works: dict[Path, Work[Any]] = {}  # by file, the latest last


class Order(NamedTuple):
    """A task for a worker.

    Attributes:
        slot: The file in which to leave its results.
        claim: For a task that waits behind another: a file that the worker removes as it begins.
            If the parent has removed it first, the task has gone to another worker.
    """

    task: Task
    work_file: Path
    slot: Path
    claim: Path | None

    def take_claim(self) -> bool:
        """Claim the task for this process. Returns False if the other one has claimed it."""
        try:
            if self.claim:
                self.claim.unlink()
        except FileNotFoundError:
            return False
        return True


class Forget(NamedTuple):
    """In place of an order: the call has ended, and these slots are no longer used."""

    slots: list[Path]


def serve(pipe: Any, parent: int, beacon_file: Path, start_method: str | None) -> None:
    """Do what the parent orders, until it kills this process.

    Args:
        pipe: Brings orders, and takes a receipt for each.
        parent: Its process id.
        beacon_file: Where this process shows which iteration it is playing.
        start_method: The parent's, for a user's code that uses multiprocessing.
    """
    _settle_in(parent)
    multiprocessing.set_start_method(start_method, force=True)  # loky's is no use to a user's code
    beacon = Beacon(beacon_file)
    while True:
        try:
            order = pipe.recv()
        except (EOFError, OSError):
            os._exit(0)
        if isinstance(order, Forget):
            _forget_works(keep=0)
            for slot in order.slots:
                with contextlib.suppress(OSError):  # the parent may have removed the whole folder
                    slot.unlink()
        elif order.take_claim():
            pipe.send(_answer(order, beacon))


def _settle_in(parent: int) -> None:
    # Ctrl-C and a batch system's SIGTERM reach the whole group. The parent alone answers them.
    # They get an idle handler, since a program started from here would inherit being ignored.
    for stop in STOPS:
        signal.signal(stop, lambda number, frame: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_heed_stops)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    end_with_parent()  # unlike the watchdog, this works while a task holds the GIL
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    gc.freeze()  # searching what a fork has inherited would copy all of its memory
    gc.set_threshold(200_000)  # collecting during imports costs a quarter of start-up


def _answer(order: Order, beacon: Beacon) -> Receipt | OSError:
    """Do a task, and leave its results in the slot file.

    The pipe carries only a receipt, so that a worker never waits for a parent that is busy.
    """
    try:
        # Overwriting spares the system allocating pages anew.
        with io.BufferedRandom(OwnFile(order.slot, "r+"), SLOT_BUFFER_BYTES) as file:
            return do_task(
                lambda: _work_in(order.work_file, beacon),
                order.task,
                file,
                is_unwanted=lambda: bool(beacon.cells[UNWANTED]),
            )
    except OSError as error:
        return error


def copies_folder(work_file: Path) -> Path:
    """Name the folder where workers share one copy of the work's large arrays."""
    return work_file.with_suffix(".copies")


def _work_in(work_file: Path, beacon: Beacon) -> Work[Any]:
    """Give the work that the file holds, loading it unless it has been kept."""
    work = _works.pop(work_file, None)
    if work is None:
        _forget_works(keep=WORKS_KEPT - 1)
        work = _load(work_file)
    _works[work_file] = work
    if work.isolated:
        work.isolated.beacon = beacon
    return work


def _forget_works(keep: int) -> None:
    """Keep only so many, and free the others' data, which a script's functions hold in cycles."""
    if len(_works) <= keep:
        return
    while len(_works) > keep:
        oldest_file = next(iter(_works))
        isolated = _works.pop(oldest_file).isolated
        if isolated:
            isolated.let_go()
        del isolated
    if not keep:
        close_fresh_process()
        gc.collect()
        gc.freeze()  # what has been imported by now need never be searched again


def _load(work_file: Path) -> Work[Any]:
    with work_file.open("rb") as file:
        # A warm worker follows the changes that its parent has made since it started.
        folder, import_path, environment = pickle.load(file)
        sys.path[:] = import_path
        os.chdir(folder)
        _take_environment(environment)
        with collector_paused():  # which would double the time that a large graph takes
            work = read_work(file)
    check_same_libraries(work.libraries)
    if work.isolated:
        work.isolated.shared_folder = copies_folder(work_file)
    if work.users_code is not None and not work.plays_elsewhere:
        process_history.is_used_worker = True
    return work


def _take_environment(environment: dict[str, str]) -> None:
    """Take the parent's environment variables, but keep those that are set for a worker."""
    kept = (*ONE_THREAD, FOLDER_VARIABLE, HASH_SEED, WORKER_MARK)
    own = {name: os.environ[name] for name in kept if name in os.environ}
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment | own)


def _heed_stops() -> None:
    for stop in STOPS:
        signal.signal(stop, signal.SIG_DFL)


def _exit_with(parent: int) -> None:
    """Wait for the process with this id to end, and then end this one."""
    if sys.platform == "win32":
        import psutil

        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
