"""Progress on stderr: a bar in a terminal or notebook, and plain lines in a log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import IO, Any, Protocol, TypeAlias

from cardsim_parallel.notices import notify

PLAIN_LINE_SECONDS = 10

_bars: list[Any] = []  # that are on the screen
_logs: list["_PlainLines"] = []


class Advance(Protocol):
    def __call__(self, finished: int, needless: int = 0) -> object:
        """So many more trials are finished, and so many will now never be played."""


# For work that knows no terminal: it says how many steps it has, and what a step is called.
Progress: TypeAlias = Callable[[int, str], contextlib.AbstractContextManager[Advance]]


@contextlib.contextmanager
def progress_bar(done: int, total: int, unit: str, shown: bool) -> Iterator[Advance]:
    if not shown:
        yield lambda finished, needless=0: None
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[type-arg]
            """A class of our own, so that the user's bars keep tqdm's usual lock."""

            open_line: IO[str] | None = None  # a terminal on which a print has not ended its line

        Bar.set_lock(threading.RLock())  # the usual one is a semaphore, which a kill would leak
        scaled = total >= 10_000
        with Bar(
            total=total,
            initial=done,
            unit=f" {unit}s",
            unit_scale=scaled,
            miniters=1,
            dynamic_ncols=True,
        ) as bar:

            def advance(finished: int, needless: int = 0) -> None:
                if bar.open_line:  # drawing the bar would overwrite it
                    print(file=bar.open_line, flush=True)
                    bar.open_line = None
                bar.total = (bar.total or 0) - needless
                bar.update(finished)

            _bars.append(bar)
            try:
                yield advance
            finally:
                _bars.remove(bar)
    else:
        lines = _PlainLines(done, total, unit)
        _logs.append(lines)
        try:
            yield lines
        finally:
            _logs.remove(lines)


def is_showing_progress() -> bool:
    return bool(_bars or _logs)


def show_remark(remark: str) -> None:
    """Show a remark beside the progress, until an empty one takes its place."""
    for bar in _bars[-1:]:
        if (remark or bar.postfix) and not bar.open_line:
            bar.set_postfix_str(remark)
    for lines in _logs[-1:]:
        lines.remark = remark
        if remark:
            lines(0)


@contextlib.contextmanager
def bars_cleared(stream: IO[str] | None = None, text: str = "\n") -> Iterator[None]:
    """Take the bars off the screen while a text is written to a stream, or a line to any."""
    bars = list(_bars) if text and (stream is None or stream.isatty()) else []
    for bar in bars:
        if not bar.open_line:
            bar.clear()
    yield
    for bar in bars:
        bar.open_line = None if text.endswith("\n") else stream
        if stream:
            stream.flush()
        if not bar.open_line:
            bar.refresh()


class _PlainLines:
    """For a log file: a line now and then."""

    def __init__(self, done: int, total: int, unit: str) -> None:
        self.done, self.total, self.unit = done, total, unit
        self.remark = ""
        self.printed = time.monotonic()
        self._since: tuple[float, int] | None = None

    def __call__(self, finished: int, needless: int = 0) -> None:
        self.done, self.total = self.done + finished, self.total - needless
        now = time.monotonic()
        # The rate is taken from the first result on, since the wait for it includes start-up.
        start, done_then = self._since = self._since or (now, self.done)
        if now - self.printed >= PLAIN_LINE_SECONDS:
            self.printed = now
            line = f"{self.done:,} of {self.total:,} {self.unit}s"
            if self.done > done_then and now - start >= PLAIN_LINE_SECONDS / 2:
                rate = (self.done - done_then) / (now - start)
                speed = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
                line += f", {speed}/s, {(self.total - self.done) / rate:,.0f} s left"
            notify(f"{line}; {self.remark}" if self.remark else line)
