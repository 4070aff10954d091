"""Checkpoints now and then, written on a thread, so that waiting for the disk stalls no worker."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeAlias

from cardsim_parallel.basics.background import Background

CHECKPOINT_SECONDS = 1.0
LONGEST_USUAL_SECONDS = 3.0

# Called on the main thread, to take the state as it is. It returns the writing thread's job.
TakeSnapshot: TypeAlias = Callable[[], Callable[[], None]]


class Pacer:
    """Decides when a checkpoint is due, and writes one at a time on its thread."""

    def __init__(self, only_new_results: bool = False) -> None:
        """Start the clock. With `only_new_results`, a longer wait makes no snapshot cheaper."""
        self._only_new_results = only_new_results
        self._thread = Background()
        self._writing: Future[None] | None = None
        self._unsaved: TakeSnapshot | None = None
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def note(self, snapshot: TakeSnapshot) -> None:
        """Note that there are new results, for `save_if_due`."""
        self._unsaved = snapshot

    def save_if_due(self) -> None:
        """Save new results if it is time. Ask while waiting too: the next may be hours off."""
        now = time.monotonic()
        if not self._unsaved or now < self._due:
            return
        if self._writing is not None and not self._writing.done():
            return
        self._raise_any_error()
        take_snapshot = self._unsaved
        self._unsaved = None
        self._writing = self._thread.submit(take_snapshot())
        cost = 0.0
        if not self._only_new_results:
            cost = time.monotonic() - now
        # Snapshots take a hundredth of the time; or up to a fifth, sooner than come too seldom.
        wait = min(100 * cost, max(LONGEST_USUAL_SECONDS, 5 * cost))
        self._due = now + max(CHECKPOINT_SECONDS, wait)

    def close(self) -> None:
        """Wait for the thread: no checkpoint may be written once the folder is unlocked."""
        self._thread.close()

    def finish(self) -> None:
        """Wait for the thread, and raise its error. A failed sync may have lost data."""
        self.close()
        self._raise_any_error()

    def _raise_any_error(self) -> None:
        """Raise the error of the last write, if it had one. It is raised only once."""
        written = self._writing
        self._writing = None
        # On Windows a reader can keep a file from being replaced. The next one may get by.
        with contextlib.suppress(PermissionError):
            if written:
                written.result()
