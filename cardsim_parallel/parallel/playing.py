"""Playing a task, in a worker or in this process."""

import contextlib
import gc
import pickle
import sys
import time
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any, BinaryIO, NamedTuple, Protocol

import cloudpickle

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.errors import Interrupted, Refusal
from cardsim_parallel.parallel.caller_settings import CallerSettings
from cardsim_parallel.parallel.output import Output
from cardsim_parallel.parallel.pickling import ResultPickler
from cardsim_parallel.parallel.task import (
    Receipt,
    Task,
    TaskEnding,
    Work,
    YieldedParts,
    task_seconds,
)
from cardsim_parallel.parallel.threads import has_more_threads, numba_has_threads, one_thread
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.refusals import listed
from cardsim_parallel.usercode.writes import OwnWriteError

ROOM_BYTES = 12_000_000  # a task hands back the rest of its trials once it has written so much
MOST_ATTEMPTS = 100  # at one stretch. Each watches more than the last, so two or three are usual
QUICK_SECONDS = 50e-6  # a result that is made so soon is not large
SIZED_DEPTH, SIZED_MEMBERS = 5, 8


class RemoteTraceback(Exception):
    """Where an error arose in a worker."""


class Stretch(NamedTuple):
    trials: int
    seconds: float
    error: BaseException | None  # that the next trial raised


class _Results(Protocol):
    """Where the parts of a stretch wait."""

    size: int

    def add(self, value: Any, seconds: float) -> None: ...

    def clear(self) -> None: ...


class _Pickled:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.count, self.size = file, 0, 0
        self.clear()

    def add(self, value: Any, seconds: float) -> None:
        self._pickler.dump(value)
        self.count, self.size = self.count + 1, self._file.tell()

    def clear(self) -> None:
        self._file.seek(0)
        self._pickler, self.count, self.size = ResultPickler(self._file), 0, 0


class _Held:
    def __init__(self) -> None:
        self.clear()

    def add(self, value: Any, seconds: float) -> None:
        self.values.append(value)
        if seconds > QUICK_SECONDS:
            self.size += _rough_size(value, SIZED_DEPTH + 1)

    def clear(self) -> None:
        self.values: list[Any] = []
        self.size = 0


class _Player:
    """Plays a task's trials, one stretch after another."""

    def __init__(
        self,
        work: Work[Any],
        task: Task,
        stopped: Callable[[], bool] = lambda: False,
        limits: contextlib.ExitStack | None = None,
    ) -> None:
        """Take a task. In this process, `limits` keeps limits on threads until the call ends."""
        self._limits, self._loaded = limits, (len(sys.modules), numba_has_threads())
        self._work, self._task, self._stopped = work, task, stopped
        self._parts: YieldedParts[Any] | None = None
        if work.isolated:
            work.isolated.doomed = task.doomed or {}

    def stretch(self, results: _Results, seconds: float) -> Stretch:
        """Play for so long, or until the results fill their room."""
        isolated = None if self._work.plays_elsewhere else self._work.isolated
        output = self._work.output
        for attempt in range(MOST_ATTEMPTS):
            with contextlib.ExitStack() as stack:
                if isolated:
                    stack.enter_context(isolated.stretch())
                    self._limit_new_threads()  # which `setup` or numba may have started
                if output:
                    stack.enter_context(output.holding(again=attempt > 0))
                played = self._fill(results, seconds)
            if not isolated or not self._must_play_again(isolated):
                self._task = self._task._replace(trials=self._task.trials[played.trials :])
                return played
            self._parts = None
            results.clear()
            if output:
                output.drop()
            with warnings.catch_warnings():  # which forgets the warnings that were "shown" once
                pass
        names = listed(isolated.behaviour.changed or ["something"]) if isolated else ""
        raise Refusal(
            f"{names} keeps changing in ways that cannot be undone. Copy it inside the function, "
            "and let no other thread change it during the loop"
        )

    def _must_play_again(self, isolated: Isolated) -> bool:
        # Threads change only the rounding, which is no reason to repeat a write.
        had_threads = self._limit_new_threads() and not isolated.behaviour.writes
        if had_threads:
            isolated.recent.forget()
        return had_threads or isolated.play_again

    def _limit_new_threads(self) -> bool:
        """Limit any library that the body has loaded with several threads, and say if it had."""
        loaded = len(sys.modules), numba_has_threads()
        if self._limits is None or loaded == self._loaded:
            return False
        self._loaded = loaded
        if not has_more_threads():
            return False
        self._limits.enter_context(one_thread())
        return True

    def _fill(self, results: _Results, seconds: float) -> Stretch:
        output, trials = self._work.output, 0
        started = before = time.perf_counter()
        try:
            self._parts = self._parts or self._work.function(self._task)
            for done, value in self._parts:
                now = time.perf_counter()
                try:
                    results.add(value, now - before)
                except OwnWriteError:  # which is our failure, and no trial's
                    raise
                except Exception as error:
                    self._parts.throw(error)  # the work knows which trial to blame
                    raise
                trials, before = trials + done, now
                size = results.size + (output.size if output else 0)
                if size >= ROOM_BYTES or now - started >= seconds or self._stopped():
                    break
        except OwnWriteError:
            raise
        except (Exception, Interrupted) as error:
            return Stretch(trials, time.perf_counter() - started, error)
        return Stretch(trials, time.perf_counter() - started, None)


def play_here(
    work: Work[Any], task: Task, stopped: Callable[[], bool], limits: contextlib.ExitStack
) -> Iterator[tuple[int, list[Any], float]]:
    """Play a task in this process. Yields numbers of trials, their values and their seconds."""
    isolated = work.isolated
    if isolated is None:
        for trials, value in work.function(task):
            yield trials, [value], 0.0
        return

    quiet = work.quiet  # its output must not refer back to it, or its data would outlast the call

    def is_live() -> bool:
        """Show output at once for a debugger, and for a first iteration: it is never redone."""
        return not quiet and (isolated.calls == 1 or sys.gettrace() is not None)

    output = work.output = work.output or Output(is_live)
    player, left = _Player(work, task, stopped, limits), len(task.trials)
    while left:
        results = _Held()
        try:
            played = player.stretch(results, task_seconds(work.overhead))
        finally:
            if work.quiet:
                output.drop()
            output.show()
        left -= played.trials
        if played.trials:
            yield played.trials, results.values, played.seconds
        if played.error:
            raise played.error


def do_task(load: Callable[[], Work[Any]], task: Task, file: BinaryIO) -> Receipt:
    """Play a task in a worker, pickling its results into the file while time and room allow."""
    results = _Pickled(file)
    output = None
    isolated = None
    costs = None
    overhead = 0.0
    samples = []
    try:
        work = load()
        isolated = work.isolated
        if isolated:
            isolated.recent.are_sent_at_once = True
        with contextlib.ExitStack() as stack:
            if work.caller_settings:
                output = work.output = work.output or Output()
                stack.enter_context(work.caller_settings.entered(output))
                _set_up(work, output)
            if isolated and not task.trials:
                isolated.get_ready()
                played = Stretch(0, 0.0, None)
            else:
                played = _Player(work, task).stretch(results, task.seconds)
        samples = work.samples(played.seconds)
        costs = work.costs
        overhead = work.overhead
        if output and work.quiet:
            output.drop()
    except OwnWriteError:
        raise
    except BaseException as error:  # sent like a result, so a long traceback cannot clog a pipe
        results.clear()
        played = Stretch(0, 0.0, error)
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # workers are killed, not asked to go
            stream.flush()
    ending = TaskEnding(isolated.behaviour if isolated else Behaviour(), samples)
    if played.error:
        ending = TaskEnding(ending.behaviour, samples, *_sendable(played.error))
    file.seek(results.size)
    cloudpickle.dump(ending, file)
    output_size = output.move_to(file) if output else 0
    growing_size = results.size
    growing_seconds = played.seconds
    if costs:
        growing_size = int(costs.trial_size * played.trials)
        growing_seconds -= costs.fixed_seconds
    return Receipt(
        trials=played.trials,
        parts=results.count,
        size=results.size,
        growing_size=growing_size + output_size,
        output_size=output_size,
        whole_size=file.tell(),
        seconds=played.seconds,
        growing_seconds=growing_seconds,
        overhead=overhead,
        failed=played.error is not None,
    )


def _set_up(work: Work[Any], output: Output) -> None:
    """Call the user's `setup` in a worker, if that is due. What it sets holds for later tasks."""
    if work.isolated and work.isolated.needs_setup and not work.plays_elsewhere:
        with output.holding():
            work.isolated.set_up()
        work.caller_settings = CallerSettings()


@collector_paused()
def read_results(file: IO[bytes], receipt: Receipt) -> tuple[list[Any], TaskEnding]:
    """Read, in the parent, the value of each of a task's parts, and what followed them.

    The file is left where the task's output starts.
    """
    values = [pickle.load(file) for _ in range(receipt.parts)]
    file.seek(receipt.size)
    ending: TaskEnding = pickle.load(file)
    if ending.error and ending.error.__cause__ is None:
        ending.error.__cause__ = RemoteTraceback("\n" + ending.trace)
    return values, ending


def _sendable(error: BaseException) -> tuple[BaseException, str]:
    """Give the error, or a stand-in if it would not survive pickling, and its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = type(type(error).__name__, (RuntimeError,), {})(str(error))
    return error, trace


def _rough_size(value: Any, depth: int) -> int:
    """Estimate its bytes from the first few members of each part."""
    if isinstance(size := getattr(type(value), "nbytes", None) and value.nbytes, int):
        return size
    if is_immutable(type(value)):
        return sys.getsizeof(value)
    if not depth or isinstance(value, type | types.FunctionType | types.ModuleType):
        return 0
    members = gc.get_referents(value)
    first = members[:SIZED_MEMBERS]
    return sum(8 + _rough_size(x, depth - 1) for x in first) * len(members) // max(len(first), 1)
