"""What the ordered map needs of a pool of workers, and the pool that is this process."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from cardsim_parallel.parallel.task import Done, Work, timed

# Waits up to so many seconds for a task: None if it is still running.
Pending: TypeAlias = Callable[[float], Done | None]


class WorkerLost(Exception):
    """A worker died, and the tasks in flight must be submitted again."""


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, work: Work[Any], trials: range) -> Pending: ...

    def abandon(self) -> None:
        """Drop every task in flight. The pool stays usable."""


class ThisProcess:
    workers = 1

    def submit(self, work: Work[Any], trials: range) -> Pending:
        return lambda timeout: timed(work.function, trials)

    def abandon(self) -> None:
        pass
