"""Progress on stderr: a bar in a terminal or notebook, and plain lines in a log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from cardsim_parallel.notices import notify

PLAIN_LINE_SECONDS = 10


@contextlib.contextmanager
def progress_bar(
    done: int, total: int, unit: str, shown: bool
) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with the number of trials just finished."""
    if not shown:
        yield lambda trials: None
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        from tqdm import tqdm

        tqdm.set_lock(threading.RLock())  # its own lock is a semaphore, which a kill would leak
        with tqdm(
            total=total,
            initial=done,
            unit=f" {unit}s",
            unit_scale=total >= 10_000,
            miniters=1,
            dynamic_ncols=True,
        ) as bar:
            yield bar.update
    else:
        yield _PlainLines(done, total, unit)


class _PlainLines:
    """For a log file: a line now and then."""

    def __init__(self, done: int, total: int, unit: str) -> None:
        self.first = self.done = done
        self.total, self.unit = total, unit
        self.started = self.printed = time.monotonic()

    def __call__(self, trials: int) -> None:
        self.done += trials
        now = time.monotonic()
        if now - self.printed >= PLAIN_LINE_SECONDS:
            self.printed = now
            rate = (self.done - self.first) / (now - self.started)
            left = (self.total - self.done) / rate
            notify(
                f"{self.done:,} of {self.total:,} {self.unit}s, {rate:,.0f}/s, {left:,.0f} s left"
            )
