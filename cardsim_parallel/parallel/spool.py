"""A private temporary folder through which local workers get work and hand back results."""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from cardsim_parallel.parallel.task import Work
from cardsim_parallel.parallel.worker import copies_folder

PREFIX = "cardsim-spool-"
# A small process that removes the folder if this one is killed, which closes its input.
TRACKER = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1])  # spool tracker"


class Spool:
    def __init__(self) -> None:
        _remove_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._lock = FileLock(self.folder / "lock", thread_local=False)
        self._lock.acquire()
        self._tracker = subprocess.Popen(
            [sys.executable, "-IS", "-c", TRACKER, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._free: list[Path] = []
        self._slots = 0
        self._work_files: set[Path] = set()

    def work_file(self, work: Work[Any], in_use: set[Path]) -> Path:
        """Give the file from which workers load the work. A new one replaces those not `in_use`."""
        path = self.folder / work.token
        if path not in self._work_files:
            with path.open("wb") as file:
                pickle.dump((Path.cwd(), sys.path, dict(os.environ)), file)
                work.write(file, same_machine=True)
            for unused in self._work_files - in_use:
                unused.unlink()
                shutil.rmtree(copies_folder(unused), ignore_errors=True)
            self._work_files = (self._work_files & in_use) | {path}
        return path

    def take_slot(self) -> Path:
        """Take a file for one task's results. It is used again once they have been read."""
        if not self._free:
            self._slots += 1
            self._free.append(self.folder / f"slot-{self._slots}")
            self._free[0].touch()
        return self._free.pop()

    def open_slot(self, slot: Path) -> BinaryIO:
        self._free.append(slot)
        return slot.open("rb")

    def close(self) -> None:
        self._lock.release()
        shutil.rmtree(self.folder, ignore_errors=True)
        self._tracker.kill()
        self._tracker.communicate()


def _remove_abandoned() -> None:
    """Clear up after runs that were killed, tracker and all."""
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/lock"):
        with contextlib.suppress(OSError):  # held by a live run, or gone already
            status = lock.parent.lstat()
            ours = sys.platform == "win32" or status.st_uid == os.getuid()
            if ours and time.time() - status.st_mtime > 60:  # a new one may not be locked yet
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent, ignore_errors=True)
