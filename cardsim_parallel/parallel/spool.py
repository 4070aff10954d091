"""A private temporary folder through which local workers get work and hand back results."""

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from cardsim_parallel.basics.lease import Lease, is_abandoned
from cardsim_parallel.parallel.pool import Sendable
from cardsim_parallel.parallel.worker import copies_folder

PREFIX = "cardsim-work-"
KEPT_SLOT_BYTES = 10**6


class Spool:
    """The folder of one pool. It holds work files, slots for results, and claims on tasks."""

    def __init__(self) -> None:
        _remove_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._lease = Lease(self.folder, is_temporary=True)
        self._free: list[Path] = []
        self._slots = 0
        self._claims = 0
        self._work_files: dict[str, Path] = {}  # by token

    def work_file(self, work: Sendable, in_use: Iterable[Path]) -> Path:
        """Give the file from which workers load the work. A new one replaces those not `in_use`."""
        if work.token in self._work_files:
            return self._work_files[work.token]
        path = self.folder / work.token
        with path.open("wb") as file:
            pickle.dump((Path.cwd(), sys.path, dict(os.environ)), file)
            work.write(file, same_machine=True)
        for unused in set(self._work_files.values()).difference(in_use):
            del self._work_files[unused.name]
            _remove_work(unused)
        self._work_files[work.token] = path
        return path

    def take_slot(self) -> Path:
        """Take a file for one task's results. It is used again once they have been read."""
        if not self._free:
            self._slots += 1
            slot = self.folder / f"slot-{self._slots}"
            self._free.append(slot)
            slot.touch()
        return self._free.pop()

    def open_slot(self, slot: Path) -> BinaryIO:
        """Open a slot's results, and free it. They must be read before a slot is next taken."""
        self.free_slot(slot)
        return slot.open("rb")

    def free_slot(self, slot: Path) -> None:
        self._free.append(slot)

    def new_claim(self) -> Path:
        """Make a file that just one process will succeed in removing."""
        self._claims += 1
        claim = self.folder / f"claim-{self._claims}"
        claim.touch(exist_ok=False)
        return claim

    def clear(self) -> list[Path]:
        """Remove the work of a call that has ended, and give up the slots that have grown large.

        Returns those, for workers to remove. Freeing their pages is slow, and they are idle.
        """
        large_slots = []
        with contextlib.suppress(OSError):
            while self._work_files:
                _, work_file = self._work_files.popitem()
                _remove_work(work_file)
            for slot in list(self._free):
                if slot.stat().st_size > KEPT_SLOT_BYTES:
                    self._free.remove(slot)
                    large_slots.append(slot)
        return large_slots

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._lease.release()


def _remove_work(work_file: Path) -> None:
    work_file.unlink()
    shutil.rmtree(copies_folder(work_file), ignore_errors=True)


def _remove_abandoned() -> None:
    """Clear up after runs that were killed, tracker and all. Other machines may share TMPDIR."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):  # it is gone already
            is_ours = sys.platform == "win32" or folder.lstat().st_uid == os.getuid()
            if is_ours and is_abandoned(folder):
                shutil.rmtree(folder, ignore_errors=True)
