"""Checkpoints now and then, written on a thread, so that waiting for the disk stalls no worker."""

import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

CHECKPOINT_SECONDS = 1.0
# The share of the time that taking snapshots may cost. Large ones come less often.
MOST_OF_THE_TIME = 0.01


class Pacer:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def save_if_due(self, snapshot: Callable[[], Callable[[], None]]) -> None:
        """`snapshot` is called here, and returns what the thread is to do."""
        now = time.monotonic()
        if now >= self._due and (self._writing is None or self._writing.done()):
            self._raise_any_error()
            self._writing = self._thread.submit(snapshot())
            self._due = now + max(CHECKPOINT_SECONDS, (time.monotonic() - now) / MOST_OF_THE_TIME)

    def close(self) -> None:
        """Wait for the thread: no checkpoint may be written once the folder is unlocked."""
        self._thread.shutdown()

    def finish(self) -> None:
        """Before the last save. A sync that failed may have lost data, though the next succeeds."""
        self.close()
        self._raise_any_error()

    def _raise_any_error(self) -> None:
        written, self._writing = self._writing, None
        # On Windows a reader can keep a file from being replaced. The next one may get by.
        with contextlib.suppress(PermissionError):
            if written:
                written.result()
