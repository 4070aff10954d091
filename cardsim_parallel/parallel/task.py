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
from cardsim_parallel.parallel.surroundings import Raised, Surroundings
from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.stray_random import RandomWatch

T = TypeVar("T")

_CACHED_FUNCTION = type(functools.cache(len))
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
        surroundings = None if self.users_code is None else Surroundings()
        try:
            _WorkPickler(file := io.BytesIO()).dump(replace(self, surroundings=surroundings))
            return file.getvalue()
        except Exception as error:
            raise InputError(
                f"the work cannot be sent to other processes ({error}); "
                "create such objects inside it, or use workers=1"
            ) from error

    @functools.cached_property
    def random_watch(self) -> RandomWatch | None:
        return None if self.users_code is None else RandomWatch(self.users_code)


class _WorkPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle sends a script's `@functools.cache` function by a name that workers lack."""
        if type(value) is _CACHED_FUNCTION and value.__module__ in ("__main__", USERS_MODULE):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class Afterword(NamedTuple):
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


def do_task(load: Callable[[], Work[Any]], task: Task, file: BinaryIO) -> Receipt:
    """In a worker: pickle a task's results into the file, for as long as time and room allow."""
    pickler, afterword = cloudpickle.Pickler(file), Afterword([], set())
    trials = count = size = 0
    started = time.perf_counter()
    try:
        work = load()
        with _surrounded(work, afterword):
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
        afterword = Afterword(afterword.warnings, afterword.stray_random, *_sendable(error))
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # workers are killed, not asked to go
            stream.flush()
    seconds = time.perf_counter() - started
    file.seek(size)
    cloudpickle.dump(afterword, file)
    return Receipt(trials, count, size, seconds, failed=afterword.error is not None)


def read_results(file: BinaryIO, receipt: Receipt) -> tuple[list[Any], Afterword]:
    """In the parent: the value of each of a task's pieces, and what followed them."""
    unpickler = pickle.Unpickler(file)
    values = [unpickler.load() for _ in range(receipt.pieces)]
    file.seek(receipt.size)
    afterword: Afterword = pickle.load(file)
    if afterword.error:
        afterword.error.__cause__ = RemoteTraceback("\n" + afterword.trace)
    return values, afterword


@contextlib.contextmanager
def _surrounded(work: Work[Any], afterword: Afterword) -> Iterator[None]:
    if work.surroundings is None or work.random_watch is None:
        yield
        return
    work.random_watch.drawn_from()  # what other work drew is not this one's doing
    with work.surroundings.entered(afterword.warnings):
        yield
    afterword.stray_random.update(work.random_watch.drawn_from())


def _sendable(error: BaseException) -> tuple[BaseException, str]:
    """The error, or a stand-in if it would not survive pickling, and its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return error, trace
