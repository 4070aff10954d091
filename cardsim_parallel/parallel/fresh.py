"""Playing an iteration alone, in a process that has played nothing."""

import contextlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import connection
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, TypeVar

from cardsim_parallel.basics.sent_classes import class_id
from cardsim_parallel.errors import InputError, Refusal, temporary_folder_error
from cardsim_parallel.parallel.environment import workers_environment
from cardsim_parallel.parallel.forking import answers_in_time, end_copy, fork_if_safe
from cardsim_parallel.parallel.fresh_server import GET_READY, Alone, Reply, serve_in_copy
from cardsim_parallel.parallel.history import process_history
from cardsim_parallel.parallel.output import show_output
from cardsim_parallel.parallel.pickling import is_code
from cardsim_parallel.parallel.playing import read_results
from cardsim_parallel.parallel.task import Task, TaskEnding, Work, YieldedParts
from cardsim_parallel.usercode.callers import Caller, code_of_callers
from cardsim_parallel.usercode.doomed import process_died
from cardsim_parallel.usercode.module_generators import search_new_modules
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.writes import flush_open_files

T = TypeVar("T")

SETTLING_SECONDS = 5.0  # a copy that takes longer has hung
PLAYS_OF_A_CRASH = 2  # since a process may be killed once from outside
# Its arguments are the file that holds the work, and then `sys.path`.
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from cardsim_parallel.parallel.fresh_server import serve_in_new_process as serve; serve()"
)


class Answered(NamedTuple):
    """What a fresh process gave for one iteration."""

    values: list[Any]  # its result; or nothing, if it raised an error
    ending: TaskEnding


class FreshProcess:
    """A process that has played nothing, and that plays each iteration in a fork of itself.

    Attributes:
        keys: The place of each of its callers, by the caller's key.
        is_copy: Whether it is a fork of this process, and not newly started.
        has_played: Whether it could not fork, and so has played an iteration itself.
        is_alive: False once it has died, run out of time or been closed.
        exit_code: Of the last process that died while it played, if that is known.
    """

    def __init__(
        self,
        work: Work[Any],
        requests: IO[bytes],
        replies: IO[bytes],
        process: int | subprocess.Popen[bytes],
        clean_up: contextlib.ExitStack,
    ) -> None:
        """Take charge of a process that `copy_of_this` or `started` has made.

        Args:
            work: What it plays.
            requests: The pipe that takes its tasks.
            replies: The pipe that gives a `Reply` for each.
            process: The id of a fork of this process, or else the process that was started.
            clean_up: Ends it and clears it away, when closed.
        """
        alone = work.function
        assert isinstance(alone, Alone)
        self.is_copy = isinstance(process, int)
        self.has_played = False
        self.is_alive = True
        self.exit_code: int | None = None
        self.keys = {caller.key: place for place, caller in enumerate(alone.callers)}
        self._shows_output = not alone.is_replay
        self._originals = work.originals
        self._requests = requests
        self._replies = replies
        self._process = process
        self._clean_up = clean_up

    @classmethod
    def copy_of_this(cls, alone: Alone) -> "FreshProcess | None":
        """Fork this process as it is now; or give None, if that is not safe."""
        work = _work_of(alone)
        if not alone.is_replay:
            reach = Reach(work.users_code, quick=True)
            flush_open_files(reach)  # or each copy would write it too
            for value in reach.objects:
                if isinstance(value, type):
                    class_id(value)  # by which the copy's errors and warnings will name it
                if is_code(value):
                    work.originals[id(value)] = value
        search_new_modules()  # which is slow, and which both processes need
        request_out, request_in = os.pipe()
        reply_out, reply_in = os.pipe()
        pid = fork_if_safe(must_not_hang=not alone.is_replay)
        if pid == 0:
            os.close(request_in)
            serve_in_copy(work, request_out, reply_in)
        os.close(request_out)
        os.close(reply_in)
        if pid is not None and not _has_settled_in(reply_out):
            end_copy(pid)
            pid = None
        if pid is None:
            os.close(request_in)
            os.close(reply_out)
            return None
        clean_up = contextlib.ExitStack()
        clean_up.callback(end_copy, pid)
        return cls(
            work,
            requests=os.fdopen(request_in, "wb"),
            replies=os.fdopen(reply_out, "rb"),
            process=pid,
            clean_up=clean_up,
        )

    @classmethod
    def started(cls, alone: Alone, hash_seed: str | None = None) -> "FreshProcess":
        """Start a new one, as a worker is started. It starts up while the caller goes on."""
        work = _work_of(alone)
        with contextlib.ExitStack() as clean_up:
            folder = clean_up.enter_context(tempfile.TemporaryDirectory(prefix="cardsim-fresh-"))
            work_file = Path(folder, "work")
            with work_file.open("wb") as file:
                work.write(file, same_machine=True)
            stderr = None
            if alone.is_replay:
                stderr = subprocess.DEVNULL
            child = subprocess.Popen(
                [sys.executable, "-c", _START, str(work_file), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=os.environ | workers_environment(hash_seed),
                start_new_session=True,  # so that Ctrl-C reaches only the caller
            )
            clean_up.callback(child.wait)
            clean_up.callback(child.kill)
            assert child.stdin and child.stdout
            return cls(
                work,
                requests=child.stdin,
                replies=child.stdout,
                process=child,
                clean_up=clean_up.pop_all(),
            )

    def get_ready(self, seconds: float | None = None) -> Answered | None:
        """Wait until it has started and called `setup`. Returns as `play` does."""
        return self._ask(GET_READY, seconds)

    def play(self, key: str, i: int, seconds: float | None = None) -> Answered | None:
        """Play an iteration of the caller with this key.

        Returns None if its process died, or was not done in so many seconds.
        """
        task = Task(queue=self.keys[key], trials=range(i, i + 1), seconds=0.0)
        return self._ask(task, seconds)

    def close(self) -> None:
        self.is_alive = False
        self._clean_up.close()
        for pipe in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                pipe.close()

    def _ask(self, task: Task, seconds: float | None) -> Answered | None:
        if not self.is_alive:
            return None
        try:
            pickle.dump(task, self._requests)
            self._requests.flush()
            with self._time_limit(seconds):
                reply: Reply = pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            if not isinstance(self._process, int):
                self.exit_code = self._process.wait()
            return None
        if task != GET_READY and not reply.was_copy:
            self.has_played = True
        if reply.receipt is None:
            self.exit_code = reply.exit_code
            return None
        file = io.BytesIO(reply.results)
        values, ending = read_results(file, reply.receipt, self._originals)
        if self._shows_output:
            show_output(file, reply.receipt.output_size)
        return Answered(values, ending)

    @contextlib.contextmanager
    def _time_limit(self, seconds: float | None) -> Iterator[None]:
        """Have a block that reads the reply fail, if that does not come in so many seconds."""
        if seconds is None:
            yield
        elif isinstance(self._process, int):
            if not answers_in_time(self._process, self._replies.fileno(), seconds):
                raise TimeoutError
            yield
        else:  # on Windows, its pipe cannot be watched
            with _calling_after(seconds, self._process.kill):
                yield


class InFreshProcesses(Generic[T]):
    """Plays tasks with `fresh=True`: their callers have each iteration played elsewhere."""

    def __init__(
        self, function: Callable[[Task], YieldedParts[T]], callers: Sequence[Caller]
    ) -> None:
        self._function = function
        self._callers = callers

    def __call__(self, task: Task) -> YieldedParts[T]:
        self._callers[0].isolated.elsewhere = self._result
        return self._function(task)

    def _result(self, key: str, i: int) -> Any:
        """Give the result of an iteration in a fresh process, or raise its error."""
        isolated = self._callers[0].isolated
        for _ in range(PLAYS_OF_A_CRASH):
            with isolated.beacon.paused():
                process = self._process()
            answered = process.play(key, i)
            if answered is not None:
                break
        else:
            raise process_died(process.exit_code)
        isolated.behaviour = answered.ending.behaviour
        if answered.ending.error:
            raise answered.ending.error
        return answered.values[0]

    def _process(self) -> FreshProcess:
        """Give this thread's process. Where that cannot fork, each iteration starts another."""
        current = _current.process
        if current and _current.owner is self and current.is_alive and not current.has_played:
            return current
        close_fresh_process()
        alone = Alone(self._callers, is_replay=False)
        process = None
        if process_history.may_be_copied(code_of(self._callers[0].isolated.function)):
            process = FreshProcess.copy_of_this(alone)
        try:
            _current.process = process or FreshProcess.started(alone)
        except InputError as error:  # which is no fault of this iteration's
            raise Refusal(str(error)) from error
        except OSError as error:
            raise temporary_folder_error(error) from error
        _current.owner = self
        ready = _current.process.get_ready()
        if ready is None or ready.ending.error:
            close_fresh_process()
            cause = None
            if ready is not None:
                cause = ready.ending.error
            if isinstance(cause, Refusal):
                raise cause
            raise Refusal(f"no fresh process could be started ({cause or 'it died'})") from cause
        return _current.process


class _Current(threading.local):
    process: FreshProcess | None = None
    owner: object = None  # the `InFreshProcesses` that it serves


_current = _Current()


def close_fresh_process() -> None:
    if _current.process:
        _current.process.close()
    _forget_fresh_process()


def _forget_fresh_process() -> None:
    _current.process = None
    _current.owner = None


def _has_settled_in(replies: int) -> bool:
    """Wait for the byte by which a copy says that it no longer shares its place in any file."""
    return bool(connection.wait([replies], SETTLING_SECONDS) and os.read(replies, 1))


def _work_of(alone: Alone) -> Work[Any]:
    isolated = alone.callers[0].isolated
    return Work(alone, code_of_callers(alone.callers), isolated, quiet=alone.is_replay)


@contextlib.contextmanager
def _calling_after(seconds: float, function: Callable[[], object]) -> Iterator[None]:
    """Call the function from another thread, if the block is still running after so long."""
    timer = threading.Timer(seconds, function)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


if hasattr(os, "register_at_fork"):  # a copy must not use or close its parent's process
    os.register_at_fork(after_in_child=_forget_fresh_process)
