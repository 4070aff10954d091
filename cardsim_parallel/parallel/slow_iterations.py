"""Naming the iterations that are still running: on the progress bar, and at a stop."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cardsim_parallel.messages.notices import notify
from cardsim_parallel.messages.progress import bars_cleared, is_showing_progress, show_remark

REMARK_SECONDS = 1.0  # between two looks
SLOW_SECONDS = 3.0  # an iteration is far slower than the rest if it takes this,
SLOW_TIMES = 20  # and so many times as long as they do
WORTH_NAMING_SECONDS = 0.2  # at a stop
MOST_NAMED = 8


class Named(NamedTuple):
    """A running iteration, with the words that name it to the user."""

    seconds: float  # that it has been running
    words: str
    usual_seconds: float | None  # that the others have taken


def remark_on_slowest(running: list[Named]) -> None:
    """Name on the progress bar the longest of those that are far slower than the rest, if any."""
    remark = ""
    for seconds, words, usual in sorted(running, key=lambda named: named.seconds):
        if usual is not None and seconds > max(SLOW_SECONDS, SLOW_TIMES * usual):
            remark = f"{words} has run for {seconds:,.0f} s"
    show_remark(remark)


@contextlib.contextmanager
def remarking(running: Callable[[], list[Named]]) -> Iterator[None]:
    """Remark from a thread, while this one is busy playing."""
    if not is_showing_progress():
        yield
        return
    done = threading.Event()

    def watch() -> None:
        while not done.wait(REMARK_SECONDS):
            remark_on_slowest(running())

    thread = threading.Thread(target=watch, name="cardsim-remarks", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def tell_what_was_running(running: list[Named]) -> None:
    """Name, at a stop, the iterations that have been running longest."""
    longest_first = sorted(running, key=lambda named: -named.seconds)
    slow = [named for named in longest_first if named.seconds >= WORTH_NAMING_SECONDS]
    if not slow:
        return
    phrases = [f"{named.words}, for {named.seconds:,.1f} s" for named in slow[:MOST_NAMED]]
    if len(slow) > MOST_NAMED:
        phrases.append(f"{len(slow) - MOST_NAMED} more")
    with bars_cleared():
        notify(f"Still running: {'; '.join(phrases)}. To limit each one's time, give a timeout.")
