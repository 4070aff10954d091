"""Which iteration a process is playing, kept where another process can read it.

A process that hangs in compiled code, or has crashed, can no longer say so itself.
"""

import contextlib
import functools
import mmap
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Ints

IDLE = -1
# Its cells, of 64 bits each. The key of the caller follows them.
ITERATION = 0
BATCH = 1
PAUSES = 2
UNWANTED = 3  # the parent sets it, to end the task at its next part
KEY = slice(32, 72)
SIZE = 72


class Position(NamedTuple):
    """The iteration that a process is playing."""

    key: str  # of the caller
    i: int
    batch: int  # which tells one play of that iteration from another


class Beacon:
    """Written by the process that plays. Setting `cells[ITERATION]` is all that an iteration pays.

    Attributes:
        entered_at: When the latest batch began, by the clock of the process that plays it.
    """

    def __init__(self, file: Path | None = None) -> None:
        """Use a file that `make_file` has made; or without one, this process's own memory."""
        self._memory: Any = bytearray(_blank())
        if file:
            with file.open("r+b") as opened:
                self._memory = mmap.mmap(opened.fileno(), SIZE)
        self.cells = memoryview(self._memory).cast("q")
        self.entered_at = 0.0
        self._is_shared = file is not None
        self._key = ""

    @staticmethod
    def make_file(file: Path) -> None:
        file.write_bytes(_blank())

    def close(self) -> None:
        self.cells.release()
        if self._is_shared:
            self._memory.close()

    def enter(self, key: str) -> None:
        """Begin a batch of this caller's iterations."""
        self.cells[ITERATION] = IDLE
        self.cells[BATCH] += 1
        self.entered_at = time.monotonic()
        if key != self._key:
            self._key = key
            self._memory[KEY] = key.encode().ljust(KEY.stop - KEY.start)

    def leave(self) -> None:
        self.cells[ITERATION] = IDLE

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Do within this what must not count against an iteration's time."""
        self.cells[PAUSES] += 1
        try:
            yield
        finally:
            self.cells[PAUSES] -= 1

    def pause_while_numba_compiles(self) -> None:
        events = sys.modules.get("numba.core.event")
        if events and self._is_shared:
            _listen_to_numba(self, events)

    def iteration_cell(self) -> Ints:
        """Give the cell as an array, for a compiled loop to write."""
        return np.frombuffer(self._memory, np.int64, count=1, offset=8 * ITERATION)

    @property
    def is_paused(self) -> bool:
        return self.cells[PAUSES] > 0

    def position(self) -> Position | None:
        """Give the iteration that is running, or None between iterations."""
        i = self.cells[ITERATION]
        if i == IDLE:
            return None
        key = bytes(self._memory[KEY]).decode().strip()
        return Position(key, i, self.cells[BATCH])


def _blank() -> bytes:
    return np.array([IDLE, 0, 0, 0], np.int64).tobytes().ljust(SIZE)


@functools.cache
def _listen_to_numba(beacon: Beacon, events: Any) -> None:
    """Pause the beacon whenever numba compiles. The cache keeps it from being registered twice."""

    class Listener(events.Listener):  # type: ignore[misc]
        def on_start(self, event: object) -> None:
            beacon.cells[PAUSES] += 1

        def on_end(self, event: object) -> None:
            beacon.cells[PAUSES] -= 1

    events.register("numba:compiler_lock", Listener())
