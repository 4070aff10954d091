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
    seconds: float  # that it has been running
    words: str
    usual_seconds: float | None  # that the others have taken


def remark_on_slowest(running: list[Named]) -> None:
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
    longest = sorted(running, key=lambda named: -named.seconds)
    named = [x for x in longest if x.seconds >= WORTH_NAMING_SECONDS]
    if not named:
        return
    parts = [f"{x.words}, for {x.seconds:,.1f} s" for x in named[:MOST_NAMED]]
    if named[MOST_NAMED:]:
        parts.append(f"{len(named) - MOST_NAMED} more")
    with bars_cleared():
        notify(f"Still running: {'; '.join(parts)}. To limit each one's time, give a timeout.")
