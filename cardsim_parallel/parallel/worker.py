"""The life of a local worker process."""

import functools
import gc
import io
import math
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from cardsim_parallel.native.cache import FOLDER_VARIABLE
from cardsim_parallel.parallel.environment import HASH_SEED
from cardsim_parallel.parallel.forking import end_with_parent
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.playing import do_task
from cardsim_parallel.parallel.task import Receipt, Task, Work, read_work
from cardsim_parallel.parallel.threads import ONE_THREAD
from cardsim_parallel.usercode.writes import OwnFile

STOPS = (signal.SIGINT, signal.SIGTERM)
LOKY_WORKER = "joblib.externals.loky.process_executor"
SLOT_BUFFER_BYTES = 2**18
_first_task = True


def start(parent: int) -> None:
    # Ctrl-C and a batch system's SIGTERM reach the whole group. The parent alone answers them.
    # They get an idle handler, since a program started from here would inherit being ignored.
    for stop in STOPS:
        signal.signal(stop, lambda number, frame: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_heed_stops)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    end_with_parent()  # unlike the watchdog, this works while a task holds the GIL
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # loky would retire a worker that has grown by 300 MB, as one with a cached table does.
    vars(sys.modules[LOKY_WORKER])["_MAX_MEMORY_LEAK_SIZE"] = math.inf
    gc.freeze()  # searching what a fork has inherited would copy all of its memory
    gc.set_threshold(200_000)  # collecting during imports costs a quarter of start-up


def answer(work_file: str, task: Task, slot: str) -> Receipt:
    """Do a task, and leave its results in the slot file.

    A worker killed halfway through writing to the executor's pipe would hang the parent for good,
    so the pipe carries only a receipt, which is small enough to be written at once.
    """
    global _first_task
    # Overwriting spares the system allocating pages anew.
    with io.BufferedRandom(OwnFile(slot, "r+"), SLOT_BUFFER_BYTES) as file:
        receipt = do_task(lambda: _load(work_file), task, file)
    if _first_task:
        _first_task = False
        gc.freeze()  # what has been imported by now need never be searched for garbage
    return receipt


def copies_folder(work_file: Path) -> Path:
    """Name the folder where workers share one copy of the work's large arrays."""
    return work_file.with_suffix(".copies")


@functools.lru_cache(maxsize=2)
def _load(work_file: str) -> Work[Any]:
    with Path(work_file).open("rb") as file:
        # A warm worker follows the changes that its parent has made since it started.
        folder, sys.path[:], environment = pickle.load(file)
        os.chdir(folder)
        kept = (*ONE_THREAD, FOLDER_VARIABLE, HASH_SEED)
        own = {name: os.environ[name] for name in kept if name in os.environ}
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment | own)
        work = read_work(file)
    if work.isolated:
        work.isolated.shared_folder = copies_folder(Path(work_file))
    if work.users_code is not None and not work.plays_elsewhere:
        process_history.is_used_worker = True
    return work


def _heed_stops() -> None:
    for stop in STOPS:
        signal.signal(stop, signal.SIG_DFL)


def _exit_with(parent: int) -> None:
    if sys.platform == "win32":
        import psutil

        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
