"""Calls on other threads.

`ThreadPoolExecutor` takes none once the main thread has ended, though a job may go on in another.
"""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Background:
    """Makes calls in their order, on up to so many threads, which last until `close`."""

    def __init__(self, most_threads: int = 1) -> None:
        self._most_threads = most_threads
        self._threads: list[threading.Thread] = []
        # Each call with its Future; and in the end, a None for each thread.
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._calls = queue.SimpleQueue()

    def submit(self, call: Callable[[], T]) -> Future[T]:
        if len(self._threads) < self._most_threads:
            thread = threading.Thread(target=self._serve, name="cardsim-background", daemon=True)
            thread.start()
            self._threads.append(thread)
        future: Future[T] = Future()
        self._calls.put((call, future))
        return future

    def close(self) -> None:
        """Wait until every call has been made. If Ctrl-C cuts that short, it can be repeated."""
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join()
        self._threads = []
        self._calls = queue.SimpleQueue()

    def _serve(self) -> None:
        for call, future in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
            del call, future  # which may hold much, while this waits for the next
