"""What the scheduler needs of a pool of workers."""

from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple, Protocol, TypeAlias

from cardsim_parallel.parallel.task import Receipt, Task, Work


class WorkerLost(Exception):
    """A worker died. Every task that had not been answered must be submitted again."""


class Answer(NamedTuple):
    """A task that has ended. Its results stay pickled until their turn comes."""

    task: Task
    receipt: Receipt
    open_results: Callable[[], BinaryIO]


class WorkerPool(Protocol):
    # If so, its workers share this process's files, and the kernels that it compiles.
    on_this_machine: bool

    @property
    def workers(self) -> int: ...

    def start(self) -> None:
        """Let the workers start up while this process does something else."""

    def submit(self, work: Work[Any], task: Task) -> None: ...

    def wait(self, seconds: float) -> list[Answer]:
        """Wait up to so many seconds for a task to end, and return those that have."""

    def abandon(self) -> None:
        """Drop every task and answer. The pool stays usable."""


class ThisProcess:
    """In place of a pool: the scheduler does the work itself."""

    workers = 1
    on_this_machine = True


Pool: TypeAlias = WorkerPool | ThisProcess
