"""What travels between the parent and a worker, local or remote."""

import contextlib
import functools
import io
import pickle
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Generic, NamedTuple, TypeAlias, TypeVar

import cloudpickle

from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.pickling import ResultPickler, WorkPickler
from cardsim_parallel.parallel.surroundings import Raised, Surroundings
from cardsim_parallel.usercode.modules import module_states
from cardsim_parallel.usercode.stray_random import RandomWatch

T = TypeVar("T")

ROOM_BYTES = 12_000_000  # a task hands back the rest of its trials once it has written so much


class Task(NamedTuple):
    stream: int  # which of the scheduler's sequences of trials these belong to
    trials: range
    seconds: float  # it hands back the rest of its trials after so long


# The results of a task, from its first trial on: a number of trials, and what they gave.
Pieces: TypeAlias = Generator[tuple[int, T], None, None]


@dataclass
class Work(Generic[T]):
    """What workers do with tasks. It is sent to each worker once."""

    function: Callable[[Task], Pieces[T]]
    # The user's own code that it runs, if any. That code gets the caller's surroundings, and is
    # watched for random numbers that ignore the seed.
    users_code: object = None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    surroundings: Surroundings | None = None

    def pickled(self) -> bytes:
        """For `unpickle_work`."""
        ours, file = self.users_code is None, io.BytesIO()
        try:
            pickle.dump([] if ours else module_states(self.users_code), file)
            WorkPickler(file).dump(replace(self, surroundings=None if ours else Surroundings()))
            return file.getvalue()
        except Exception as error:
            raise InputError(
                f"the work cannot be sent to other processes ({error}); "
                "create such objects inside it, or use workers=1"
            ) from error

    @functools.cached_property
    def random_watch(self) -> RandomWatch | None:
        return None if self.users_code is None else RandomWatch(self.users_code)


class TaskEnding(NamedTuple):
    """What follows a task's pieces in its file."""

    warnings: list[Raised]
    stray_random: set[str]
    error: BaseException | None = None  # that the next trial raised
    trace: str = ""


class Receipt(NamedTuple):
    """What a worker says of the file in which it left a task's results."""

    trials: int  # done; any after them are handed back
    pieces: int
    size: int  # of the pieces, in bytes
    seconds: float
    failed: bool  # the next trial raised an error


class RemoteTraceback(Exception):
    """Where an error arose in a worker."""


def unpickle_work(file: BinaryIO) -> Work[Any]:
    for module in pickle.load(file):
        module.apply()
    work: Work[Any] = pickle.load(file)
    return work


def do_task(load: Callable[[], Work[Any]], task: Task, file: BinaryIO) -> Receipt:
    """In a worker: pickle a task's results into the file, for as long as time and room allow."""
    pickler, ending = ResultPickler(file), TaskEnding([], set())
    trials = count = size = 0
    started = time.perf_counter()
    try:
        work = load()
        with _surrounded(work, ending):
            started, pieces = time.perf_counter(), work.function(task)
            for done, value in pieces:
                try:
                    pickler.dump(value)
                except Exception as error:
                    pieces.throw(error)  # the work knows which trial to blame
                    raise
                trials, count, size = trials + done, count + 1, file.tell()
                if size >= ROOM_BYTES or time.perf_counter() - started >= task.seconds:
                    break
    except BaseException as error:  # sent like a result, so a long traceback cannot clog a pipe
        ending = TaskEnding(ending.warnings, ending.stray_random, *_sendable(error))
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # workers are killed, not asked to go
            stream.flush()
    seconds = time.perf_counter() - started
    file.seek(size)
    cloudpickle.dump(ending, file)
    return Receipt(trials, count, size, seconds, failed=ending.error is not None)


def read_results(file: BinaryIO, receipt: Receipt) -> tuple[list[Any], TaskEnding]:
    """In the parent: the value of each of a task's pieces, and what followed them."""
    values = [pickle.load(file) for _ in range(receipt.pieces)]
    file.seek(receipt.size)
    ending: TaskEnding = pickle.load(file)
    if ending.error:
        ending.error.__cause__ = RemoteTraceback("\n" + ending.trace)
    return values, ending


@contextlib.contextmanager
def _surrounded(work: Work[Any], ending: TaskEnding) -> Iterator[None]:
    if work.surroundings is None or work.random_watch is None:
        yield
        return
    work.random_watch.drawn_from()  # what other work drew is not this one's doing
    with work.surroundings.entered(ending.warnings):
        yield
    ending.stray_random.update(work.random_watch.drawn_from())


def _sendable(error: BaseException) -> tuple[BaseException, str]:
    """The error, or a stand-in if it would not survive pickling, and its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return error, trace
