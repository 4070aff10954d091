"""Seeing which iterations give a warning.

Python shows most warnings only once, and then passes over them before any hook is called. So after
an iteration has warned, Python is made to forget that, and the repeats are held back here instead.
That holds even if a filter asks for them all, as statsmodels' does: thousands would bury the table
that counts them.
"""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from cardsim_parallel.usercode.beacon import IDLE, ITERATION, Beacon

MOST_REMEMBERED = 10_000  # different warnings that have been shown


class WarningWatch:
    """Watches the iterations of one function, in one process.

    Attributes:
        unsettled: It is not empty from a warning until `settle` is called. It is a list that a
            loop can hold, and test after each iteration at almost no cost.
    """

    def __init__(self) -> None:
        self.unsettled: list[int] = []
        self._shown: set[tuple[object, ...]] = set()

    @contextlib.contextmanager
    def watching(self, beacon: Beacon) -> Iterator[dict[int, dict[str, str]]]:
        """Give a table that gets, by `i` and by kind, the first message of each warning.

        The beacon tells which iteration is running. Warnings that are filtered out do not count.
        """
        by_iteration: dict[int, dict[str, str]] = {}
        show = warnings.showwarning

        def note(message: Any, category: type[Warning], file: str, line: int, *rest: Any) -> None:
            i = beacon.cells[ITERATION]
            # Imports and compiling come once in a process, in whichever iteration is its first.
            is_numbas = category.__module__.startswith("numba")
            if i != IDLE and not beacon.is_paused and not is_numbas:
                by_iteration.setdefault(i, {}).setdefault(category.__name__, str(message))
                self.unsettled.append(i)
            if self._is_new(str(message), category, file, line):
                show(message, category, file, line, *rest)

        hook: Any = note
        self.settle()
        warnings.showwarning = hook
        try:
            yield by_iteration
        finally:
            if warnings.showwarning is hook:
                warnings.showwarning = show

    def settle(self) -> None:
        """Let the next iteration give the same warnings again."""
        self.unsettled.clear()
        with warnings.catch_warnings():  # which makes Python forget those that it has shown
            pass

    def forget_shown(self) -> None:
        """Call this when output has been thrown away, so that its warnings are shown again."""
        self._shown.clear()

    def _is_new(self, text: str, category: type[Warning], file: str, line: int) -> bool:
        warning = (text, category, file, line)
        if warning in self._shown:
            return False
        if len(self._shown) < MOST_REMEMBERED:
            self._shown.add(warning)
        return True
