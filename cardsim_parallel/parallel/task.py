"""What travels between the parent and a worker, local or remote."""

import pickle
import sys
import time
import traceback
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Generic, NamedTuple, TypeAlias, TypeVar

import cloudpickle

from cardsim_parallel.errors import InputError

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
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def pickled(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self.function))
        except Exception as error:
            raise InputError(
                f"the work cannot be sent to other processes ({error}); "
                "create such objects inside it, or use workers=1"
            ) from error


class Receipt(NamedTuple):
    """What a worker says of the file in which it left a task's results."""

    trials: int  # done; any after them are handed back
    pieces: int
    size: int  # of the pieces, in bytes
    seconds: float
    failed: bool  # the next trial raised an error, which follows the pieces in the file


class RemoteTraceback(Exception):
    """Where an error arose in a worker."""


def do_task(
    load: Callable[[], Callable[[Task], Pieces[Any]]], task: Task, file: BinaryIO
) -> Receipt:
    """In a worker: pickle a task's results into the file, for as long as time and room allow."""
    pickler = cloudpickle.Pickler(file)
    trials = count = size = 0
    started, failed = time.perf_counter(), False
    try:
        pieces = load()(task)
        started = time.perf_counter()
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
        file.seek(size)
        cloudpickle.dump(_sendable(error), file)
        failed = True
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # workers are killed, not asked to go
            stream.flush()
    return Receipt(trials, count, size, time.perf_counter() - started, failed)


def read_results(file: BinaryIO, receipt: Receipt) -> tuple[list[Any], BaseException | None]:
    """In the parent: the values of a task's pieces, and the error that ended it, if one did."""
    unpickler = pickle.Unpickler(file)
    values = [unpickler.load() for _ in range(receipt.pieces)]
    if not receipt.failed:
        return values, None
    file.seek(receipt.size)
    error, trace = pickle.load(file)
    error.__cause__ = RemoteTraceback("\n" + trace)
    return values, error


def _sendable(error: BaseException) -> tuple[BaseException, str]:
    """The error, or a stand-in if it would not survive pickling, and its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return error, trace
