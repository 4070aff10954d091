"""What the scheduler needs of a pool of workers."""

from collections.abc import Callable
from typing import IO, Any, BinaryIO, NamedTuple, Protocol, TypeAlias

from cardsim_parallel.parallel.task import Receipt, Task, Work


class Sendable(Protocol):
    """A Work, or one that has been pickled already."""

    @property
    def token(self) -> str: ...

    @property
    def timeout(self) -> float | None: ...

    def write(self, file: IO[bytes], same_machine: bool) -> None: ...


class Lost(NamedTuple):
    """A task whose worker died, or was killed for its time limit. It must be submitted again."""

    task: Task
    where: tuple[str, int] | None  # the key of the caller, and the iteration that it was playing
    error: Exception


class Running(NamedTuple):
    """An iteration that a worker is playing."""

    task: Task
    key: str  # of its caller
    i: int
    seconds: float


class Answer(NamedTuple):
    """A task that has ended. Its results stay pickled until their turn comes."""

    task: Task
    receipt: Receipt
    open_results: Callable[[], BinaryIO]


class WorkerPool(Protocol):
    """Workers in other processes, on this machine or on a cluster."""

    # If so, its workers share this process's files, and the kernels that it compiles.
    on_this_machine: bool

    @property
    def workers(self) -> int: ...

    def start(self) -> None:
        """Let the workers start up while this process does something else."""

    def submit(self, work: Work[Any], task: Task) -> None: ...

    def wait(self, seconds: float) -> list[Answer | Lost]:
        """Wait up to so many seconds for a task to end, and return those that have."""

    def running(self) -> list[Running]: ...

    def cancel(self) -> None:
        """Drop every task, but keep the workers that can soon leave off."""

    def abandon(self) -> None:
        """Drop every task and answer. The pool stays usable."""


class ThisProcess:
    """In place of a pool: the scheduler does the work itself."""

    workers = 1
    on_this_machine = True


Pool: TypeAlias = WorkerPool | ThisProcess
