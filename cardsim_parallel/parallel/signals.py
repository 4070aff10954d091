"""Turning the first Ctrl-C or SIGTERM into a request to stop."""

import _thread
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

from cardsim_parallel.errors import Interrupted, RunError
from cardsim_parallel.messages.notices import notify

GRACE_SECONDS = 0.5  # for an iteration in this process to end by itself
REMINDER_SECONDS = 0.1
# Our functions that call a user's function directly, and the one that waits for it with `fresh`.
_CALL_IT = (
    "Isolated.call",
    "Isolated._call_in_full",
    "DrawWatch.call",
    "call_with_size",
    "watching_fills.<locals>.fill",
    "_watched_import",
)
_WAITS_FOR_IT = "FreshProcess._ask"
_WAITS_FOR_WORKERS = "_wait_for_pipes"


@dataclass
class StopRequest:
    """The signal that has asked for a stop, if any. Call it to learn whether one has."""

    signal: int | None = None

    def __call__(self) -> bool:
        return self.signal is not None


def pass_on(number: int, notice: str, complete: bool) -> None:
    """Let the signal that stopped a call take its course, now that the results are safe.

    Args:
        number: Of the signal.
        notice: What to tell the user first.
        complete: Whether the call has all of its results. If not, this never returns.
    """
    notify(notice)
    signal.raise_signal(number)
    if not complete:  # the caller's own handler let the program go on
        raise RunError(f"stopped by {signal.Signals(number).name}")


def has_default_handlers() -> bool:
    """Tell whether Ctrl-C and SIGTERM would simply end this program."""
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return is_usual and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@contextlib.contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """Turn the first Ctrl-C or SIGTERM into a request to stop. Only the main thread can.

    An iteration that this thread goes on playing for long after that is ended by `Interrupted`.
    """
    request = StopRequest()
    reminder = _Reminder()

    def handle(number: int, frame: FrameType | None) -> None:
        if not request():
            request.signal = number
            _thread.start_new_thread(reminder.keep_sending, ())  # this way takes no lock
            if frame and frame.f_code.co_qualname == _WAITS_FOR_WORKERS:
                raise Interrupted  # or Python would go on waiting
        elif number == signal.SIGINT:
            raise KeyboardInterrupt
        elif _is_in_an_iteration(frame):
            raise Interrupted

    previous = {}
    if threading.current_thread() is threading.main_thread():
        for stop in (signal.SIGINT, signal.SIGTERM):
            previous[stop] = signal.signal(stop, handle)
    try:
        yield request
    finally:
        reminder.end()
        for stop, handler in previous.items():
            if handler is None:  # it was not set from Python
                handler = signal.SIG_DFL
            signal.signal(stop, handler)


class _Reminder:
    """Sends SIGTERM to the main thread again and again, until the call has stopped."""

    def __init__(self) -> None:
        self._has_ended = False
        self._lock = threading.Lock()

    def keep_sending(self) -> None:
        time.sleep(GRACE_SECONDS)
        while True:
            with self._lock:
                if self._has_ended:
                    return
                if sys.platform == "win32":
                    _thread.interrupt_main(signal.SIGTERM)
                else:  # which also ends a sleep or a wait
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            time.sleep(REMINDER_SECONDS)

    def end(self) -> None:
        with self._lock:
            self._has_ended = True


def _is_in_an_iteration(frame: FrameType | None) -> bool:
    """Tell whether a user's function is running, and not our code, which must not be cut off."""
    top = frame
    while frame and not frame.f_globals.get("__name__", "").startswith("cardsim_parallel."):
        frame = frame.f_back
    if frame is None:
        return False
    name = frame.f_code.co_qualname
    return name == _WAITS_FOR_IT or (name in _CALL_IT and frame is not top)
