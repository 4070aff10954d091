"""Iterations that have hung or crashed. When their task is played again, they fail uncalled."""

import signal
from collections.abc import Mapping
from typing import TypeAlias

from cardsim_parallel.errors import TOO_LONG

# The error of each, by the key of its caller and its `i`.
Doomed: TypeAlias = Mapping[tuple[str, int], Exception]


class ProcessDied(Exception):
    """An iteration has killed its process twice."""


def timed_out(seconds: float) -> TimeoutError:
    return TimeoutError(f"{TOO_LONG}{seconds:g} s")


def process_died(exit_code: int | None) -> ProcessDied:
    """Word the death of a process. A negative `exit_code` is the signal that killed it."""
    if exit_code is None or exit_code >= 0:
        return ProcessDied(f"its process died, with exit code {exit_code}")
    try:
        name = signal.Signals(-exit_code).name
    except ValueError:
        name = f"signal {-exit_code}"
    message = f"its process died of {name}"
    if name == "SIGKILL":
        message += "; it may have run out of memory"
    return ProcessDied(message)


def first_doomed(doomed: Doomed, key: str, calls: range) -> int:
    """Give the first of a caller's iterations that is doomed, or else the end of them."""
    doomed_calls = [i for owner, i in doomed if owner == key and i in calls]
    return min(doomed_calls, default=calls.stop)


def check_not_doomed(doomed: Doomed, key: str, i: int) -> None:
    if (key, i) in doomed:
        raise doomed[key, i].with_traceback(None)
