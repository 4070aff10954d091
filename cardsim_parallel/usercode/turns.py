"""Threads take turns at running iterations, since they share variables and global generators."""

import contextlib
import sys
import threading
from collections.abc import Iterator

POLL_SECONDS = 0.02

_changed = threading.Condition()
_holders: list[int] = []  # threads. The last one has the turn, and the others wait for it


@contextlib.contextmanager
def taking_turn() -> Iterator[None]:
    """Wait until no other thread runs a loop. A loop within a loop has the turn already.

    A body that waits for another thread lends its turn, since that thread may run a loop too.
    """
    me = threading.get_ident()
    with _changed:
        while _holders and _holders[-1] != me and not _waits_for_a_thread(_holders[-1]):
            _changed.wait(POLL_SECONDS)
        _holders.append(me)
    try:
        yield
    finally:
        with _changed:
            _remove_last(_holders, me)
            _changed.notify_all()


def is_within_a_loop() -> bool:
    return threading.get_ident() in _holders


def _remove_last(threads: list[int], thread: int) -> None:
    """Remove a thread's latest entry. It has one for each loop that it is within."""
    places = [place for place, other in enumerate(threads) if other == thread]
    del threads[places[-1]]


def _waits_for_a_thread(thread: int) -> bool:
    """Tell whether this thread is blocked in one of the waits of `threading`, or is gone."""
    frame = sys._current_frames().get(thread)
    if frame is None:  # it belongs to the process that this one was forked from
        return True
    is_waiting = frame.f_code.co_name in ("wait", "join", "_wait_for_tstate_lock")
    return is_waiting and frame.f_globals is vars(threading)
