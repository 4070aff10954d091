"""What travels between the parent and a worker, local or remote."""

import pickle
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

import cloudpickle

from cardsim_parallel.errors import InputError

T = TypeVar("T")


@dataclass
class Work(Generic[T]):
    """A function of a range of trials. It is pickled once, and each worker unpickles it once."""

    function: Callable[[range], T]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @cached_property
    def pickled(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self.function))
        except Exception as error:
            raise InputError(
                f"the work cannot be sent to other processes ({error}); "
                "create such objects inside it, or use workers=1"
            ) from error


class Done(NamedTuple):
    value: Any
    seconds: float
    size: int = 0  # bytes, where the value had to travel


class RemoteTraceback(Exception):
    """Where an error arose in a worker."""


class Failed(NamedTuple):
    """An error is sent back like a result, so a long traceback cannot clog a pipe either."""

    error: BaseException
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "Failed":
        trace = "".join(traceback.format_exception(error))
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            error = RuntimeError(f"{type(error).__name__}: {error}")
        return cls(error, trace)


def timed(function: Callable[[range], Any], trials: range) -> Done:
    start = time.perf_counter()
    value = function(trials)
    return Done(value, time.perf_counter() - start)


def answer(load: Callable[[], Callable[[range], Any]], trials: range, file: BinaryIO) -> None:
    """Do a task in a worker, and pickle whatever came of it over the file's old contents."""
    try:
        cloudpickle.dump(timed(load(), trials), file)
    except BaseException as error:
        file.seek(0)
        cloudpickle.dump(Failed.of(error), file)
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # workers are killed, not asked to go
            stream.flush()


def read_answer(file: BinaryIO) -> Done:
    outcome: Done | Failed = pickle.load(file)
    if isinstance(outcome, Failed):
        raise outcome.error from RemoteTraceback("\n" + outcome.trace)
    return outcome._replace(size=file.tell())
