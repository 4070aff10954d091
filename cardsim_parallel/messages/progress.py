"""Progress on stderr: a bar in a terminal or notebook, and plain lines in a log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import IO, Any, Protocol, TypeAlias

from cardsim_parallel.messages.notices import notify

PLAIN_LINE_SECONDS = 10
UNASKED_SECONDS = 2.0  # a bar that was not asked for waits so long
ESTIMATE_SECONDS = 0.5  # between two looks at the estimate

_bars: list[Any] = []  # that are on the screen
_logs: list["_PlainLines"] = []


class Advance(Protocol):
    def __call__(self, finished: int, needless: int = 0) -> object:
        """Count `finished` more trials as done, and take `needless` ones off the total."""


# For work that knows no terminal: it says how many steps it has, and what a step is called.
Progress: TypeAlias = Callable[[int, str], contextlib.AbstractContextManager[Advance]]


@contextlib.contextmanager
def progress_bar(
    done: int, total: int, unit: str, shown: bool | None, estimate: Callable[[], str] = str
) -> Iterator[Advance]:
    """Show progress for the length of a block, and yield the function that advances it.

    Args:
        done: How many steps are finished already.
        total: How many there are in all.
        unit: What one step is called, such as "shoe".
        shown: If False, nothing is shown. If None, only a terminal or a notebook gets a bar, and
            only after a while.
        estimate: Words the answer so far, for a bar to show.
    """
    can_draw = bool(sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if shown is None and can_draw:
        with _drawn_bar(done, total, unit, estimate, UNASKED_SECONDS) as advance:
            yield advance
    elif not shown:
        yield lambda finished, needless=0: None
    elif can_draw:
        with _drawn_bar(done, total, unit, estimate, delay=0.0) as advance:
            yield advance
    else:
        lines = _PlainLines(done, total, unit)
        _logs.append(lines)
        try:
            yield lines
        finally:
            _logs.remove(lines)


@contextlib.contextmanager
def _drawn_bar(
    done: int, total: int, unit: str, estimate: Callable[[], str], delay: float
) -> Iterator[Advance]:
    """Draw a bar in a terminal or a notebook, once `delay` seconds have passed."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        """A class of our own, so that the user's bars keep tqdm's usual lock."""

        open_line: IO[str] | None = None  # a terminal on which a print has not ended its line
        monitor_interval = 0  # it needs no thread to watch it
        due_at = time.monotonic() + delay
        next_estimate = due_at

        @property
        def is_drawn(self) -> bool:
            return time.monotonic() >= self.due_at

    Bar.set_lock(threading.RLock())  # the usual one is a semaphore, which a kill would leak
    scaled = total >= 10_000
    with Bar(
        total=total,
        initial=done,
        unit=f" {unit}s",
        unit_scale=scaled,
        miniters=1,
        dynamic_ncols=True,
        delay=delay,
    ) as bar:

        def advance(finished: int, needless: int = 0) -> None:
            if bar.open_line:  # drawing the bar would overwrite it
                print(file=bar.open_line, flush=True)
                bar.open_line = None
            if time.monotonic() >= bar.next_estimate:
                bar.set_description_str(estimate(), refresh=False)
                bar.next_estimate = time.monotonic() + ESTIMATE_SECONDS
            bar.total = (bar.total or 0) - needless
            bar.update(finished)

        _bars.append(bar)
        try:
            yield advance
        finally:
            _bars.remove(bar)
            if bar.is_drawn:
                bar.set_description_str(estimate(), refresh=False)
                bar.delay = 0  # or tqdm might leave its line open


def is_showing_progress() -> bool:
    return bool(_bars or _logs)


def is_drawing_a_bar() -> bool:
    return any(bar.is_drawn for bar in _bars[-1:])


def show_remark(remark: str) -> None:
    """Show a remark beside the progress, until an empty one takes its place."""
    # Only the newest shows it. Slices are safe while another thread takes that one away.
    for bar in _bars[-1:]:
        if bar.is_drawn and not bar.open_line:
            bar.set_postfix_str(remark)  # which also draws it, though no result has come
    for lines in _logs[-1:]:
        lines.remark = remark
        if remark:
            lines(finished=0)  # which prints a line, if one is due


@contextlib.contextmanager
def bars_cleared(stream: IO[str] | None = None, text: str = "\n") -> Iterator[None]:
    """Take the bars off the screen while a text is written to a stream, or a line to any."""
    bars = []
    if text and (stream is None or stream.isatty()):
        bars = [bar for bar in _bars if bar.is_drawn]
    for bar in bars:
        if not bar.open_line:
            bar.clear()
    yield
    for bar in bars:
        if text.endswith("\n"):
            bar.open_line = None
        else:
            bar.open_line = stream
        if stream:
            stream.flush()
        if not bar.open_line:
            bar.refresh()


class _PlainLines:
    """For a log file: a line now and then."""

    def __init__(self, done: int, total: int, unit: str) -> None:
        self.done = done
        self.total = total
        self.unit = unit
        self.remark = ""
        self.printed = time.monotonic()
        self._since: tuple[float, int] | None = None  # the time and `done` at the first result

    def __call__(self, finished: int, needless: int = 0) -> None:
        self.done += finished
        self.total -= needless
        now = time.monotonic()
        # The rate is taken from the first result on, since the wait for it includes start-up.
        if self._since is None:
            self._since = (now, self.done)
        if now - self.printed >= PLAIN_LINE_SECONDS:
            self.printed = now
            start, done_then = self._since
            notify(self._line(self.done - done_then, now - start))

    def _line(self, steps: int, seconds: float) -> str:
        """Write how far it is. The rate comes from so many `steps` done in so many `seconds`."""
        line = f"{self.done:,} of {self.total:,} {self.unit}s"
        if steps > 0 and seconds >= PLAIN_LINE_SECONDS / 2:
            rate = steps / seconds
            seconds_left = (self.total - self.done) / rate
            line += f", {_rate_text(rate)}/s, {seconds_left:,.0f} s left"
        if self.remark:
            line += f"; {self.remark}"
        return line


def _rate_text(rate: float) -> str:
    if rate >= 10:
        return f"{rate:,.0f}"
    return f"{rate:.2g}"
