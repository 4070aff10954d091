"""Turning the first Ctrl-C or SIGTERM into a request to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from cardsim_parallel.errors import RunError
from cardsim_parallel.notices import notify


@dataclass
class StopRequest:
    signal: int | None = None

    def __call__(self) -> bool:
        return self.signal is not None


def pass_on(number: int, notice: str, complete: bool) -> None:
    """Let the signal that stopped a call take its course, now that the results are safe."""
    notify(notice)
    signal.raise_signal(number)
    if not complete:  # the caller's own handler let the program go on
        raise RunError(f"stopped by {signal.Signals(number).name}")


@contextlib.contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """Turn the first Ctrl-C or SIGTERM into a request to stop. Only the main thread can."""
    request = StopRequest()

    def handle(number: int, frame: object) -> None:
        if request() and number == signal.SIGINT:
            raise KeyboardInterrupt
        request.signal = request.signal or number

    on_main = threading.current_thread() is threading.main_thread()
    stops = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    previous = {stop: signal.signal(stop, handle) for stop in stops}
    try:
        yield request
    finally:
        for stop, handler in previous.items():
            signal.signal(stop, signal.SIG_DFL if handler is None else handler)
