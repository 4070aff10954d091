"""Playing a task, in a worker or in this process."""

import contextlib
import functools
import gc
import sys
import time
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any, BinaryIO, NamedTuple, Protocol

import cloudpickle

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.basics.sent_classes import unpickled
from cardsim_parallel.errors import Interrupted, Refusal
from cardsim_parallel.parallel.caller_settings import CallerSettings
from cardsim_parallel.parallel.output import Output
from cardsim_parallel.parallel.pickling import Originals, ResultPickler, ResultUnpickler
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
from cardsim_parallel.usercode.recent import RecentResult
from cardsim_parallel.usercode.refusals import listed
from cardsim_parallel.usercode.writes import OwnWriteError

ROOM_BYTES = 12_000_000  # a task hands back the rest of its trials once it has written so much
MOST_ATTEMPTS = 100  # at one stretch. Each watches more than the last, so two or three are usual
QUICK_SECONDS = 50e-6  # a result that is made so soon is not large
SIZED_DEPTH = 5  # a result's size is estimated from so many levels within it,
SIZED_MEMBERS = 8  # and from so many members at each


class RemoteTraceback(Exception):
    """Where an error arose in a worker."""


class Stretch(NamedTuple):
    """How some unbroken play went."""

    trials: int
    seconds: float
    error: BaseException | None  # that the next trial raised


class _Results(Protocol):
    """Where the parts of a stretch wait."""

    size: int

    def add(self, value: Any, seconds: float) -> None:
        """Keep a part, which took so many seconds to make."""

    def clear(self) -> None: ...


class _Pickled:
    """A worker's parts, each pickled into its file as it comes."""

    def __init__(self, file: BinaryIO) -> None:
        self.originals: Originals = {}  # of the work, once that is loaded
        self.count = 0
        self.size = 0
        self._file = file
        self._pickler: ResultPickler | None = None

    def add(self, value: Any, seconds: float) -> None:
        if self._pickler is None:
            self._pickler = ResultPickler(self._file, self.originals)
        self._pickler.dump(value)
        self.size = self._file.tell()
        self.count += 1

    def clear(self) -> None:
        self._file.seek(0)
        self._pickler = None
        self.count = 0
        self.size = 0


class _Held:
    """The parts of the caller's own process, kept as they are. Their size is only estimated."""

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
        self._limits = limits
        self._loaded = _what_is_loaded()
        self._work = work
        self._task = task  # with only the trials that are left
        self._stopped = stopped
        self._parts: YieldedParts[Any] | None = None
        if work.isolated:
            work.isolated.doomed = task.doomed or {}

    def stretch(self, results: _Results, seconds: float) -> Stretch:
        """Play for so long, or until the results fill their room."""
        isolated = self._work.isolated
        if self._work.plays_elsewhere:
            isolated = None
        output = self._work.output
        for attempt in range(MOST_ATTEMPTS):
            with contextlib.ExitStack() as stack:
                if isolated:
                    stack.enter_context(isolated.stretch())
                    self._limit_new_threads()  # which `setup` or numba may have started
                if output:
                    stack.enter_context(output.holding(again=attempt > 0))
                stretch = self._fill(results, seconds)
            if not isolated or not self._must_play_again(isolated):
                self._task = self._task._replace(trials=self._task.trials[stretch.trials :])
                return stretch
            self._parts = None
            results.clear()
            if output:
                output.drop()
            with warnings.catch_warnings():  # which forgets the warnings that were "shown" once
                pass
        assert isolated  # nothing else is played again
        names = listed(isolated.behaviour.changed or ["something"])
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
        loaded = _what_is_loaded()
        if self._limits is None or loaded == self._loaded:
            return False
        self._loaded = loaded
        if not has_more_threads():
            return False
        self._limits.enter_context(one_thread())
        return True

    def _fill(self, results: _Results, seconds: float) -> Stretch:
        """Make one attempt at a stretch, adding each part to the results."""
        output = self._work.output
        trials = 0
        started = time.perf_counter()
        before = started
        try:
            if self._parts is None:
                self._parts = self._work.function(self._task)
            # This loop runs for every part, so it is not split into functions.
            for done, value in self._parts:
                now = time.perf_counter()
                try:
                    results.add(value, now - before)
                except OwnWriteError:  # which is our failure, and no trial's
                    raise
                except Exception as error:
                    self._parts.throw(error)  # the work knows which trial to blame
                    raise
                trials += done
                before = now
                size = results.size
                if output:
                    size += output.size
                if size >= ROOM_BYTES or now - started >= seconds or self._stopped():
                    break
        except OwnWriteError:
            raise
        except (Exception, Interrupted) as error:
            return Stretch(trials, time.perf_counter() - started, error)
        return Stretch(trials, time.perf_counter() - started, None)


def _what_is_loaded() -> tuple[int, bool]:
    """Give a value that changes whenever a library may have started threads."""
    return len(sys.modules), numba_has_threads()


def play_here(
    work: Work[Any], task: Task, stopped: Callable[[], bool], limits: contextlib.ExitStack
) -> Iterator[tuple[int, list[Any], float]]:
    """Play a task in this process.

    Args:
        work: What plays it.
        task: All of its trials are played, however long that takes.
        stopped: Tells whether to end a stretch early.
        limits: Keeps any limits that are put on threads, until the call ends.

    Yields:
        For each stretch: its number of trials, its parts and its seconds.
    """
    isolated = work.isolated
    if isolated is None:
        for trials, value in work.function(task):
            yield trials, [value], 0.0
        return

    quiet = work.quiet  # its output must not refer back to it, or its data would outlast the call

    def is_live() -> bool:
        """Show output at once for a debugger, and for a first iteration: it is never redone."""
        return not quiet and (isolated.calls == 1 or sys.gettrace() is not None)

    if work.output is None:
        work.output = Output(is_live)
    output = work.output
    player = _Player(work, task, stopped, limits)
    trials_left = len(task.trials)
    while trials_left:
        results = _Held()
        try:
            stretch = player.stretch(results, task_seconds(work.overhead))
        finally:
            if work.quiet:
                output.drop()
            output.show()
        trials_left -= stretch.trials
        if stretch.trials:
            yield stretch.trials, results.values, stretch.seconds
        if stretch.error:
            raise stretch.error


def do_task(
    load: Callable[[], Work[Any]],
    task: Task,
    file: BinaryIO,
    is_unwanted: Callable[[], bool] = lambda: False,
) -> Receipt:
    """Play a task in a worker, pickling its results into the file while time and room allow.

    The file gets the task's parts, then its `TaskEnding`, and then its output. `load` gives the
    work. It is called here, so that an error in loading is sent back like any other. The task
    ends early once it `is_unwanted`.
    """
    results = _Pickled(file)
    output = None
    isolated = None
    costs = None
    overhead = 0.0
    recent_results = []
    try:
        work = load()
        results.originals = work.originals
        isolated = work.isolated
        if isolated:
            isolated.recent.are_sent_at_once = True
        with contextlib.ExitStack() as stack:
            if work.caller_settings:
                if work.output is None:
                    work.output = Output()
                output = work.output
                stack.enter_context(work.caller_settings.entered(output))
                _set_up(work, output)
            if isolated and not task.trials:
                isolated.get_ready()
                stretch = Stretch(0, 0.0, None)
            else:
                stretch = _Player(work, task, is_unwanted).stretch(results, task.seconds)
        recent_results = work.samples(stretch.seconds)
        costs = work.costs
        overhead = work.overhead
        if output and work.quiet:
            output.drop()
    except OwnWriteError:
        raise
    except BaseException as error:  # sent like a result, so a long traceback cannot clog a pipe
        results.clear()
        stretch = Stretch(0, 0.0, error)
    finally:
        for stream in (sys.stdout, sys.stderr):  # workers are killed, not asked to go
            if stream:
                stream.flush()
    ending = _task_ending(isolated, recent_results, stretch.error)
    file.seek(results.size)
    cloudpickle.dump(ending, file)
    output_size = 0
    if output:
        output_size = output.move_to(file)
    growing_size = results.size
    growing_seconds = stretch.seconds
    if costs:
        growing_size = int(costs.trial_size * stretch.trials)
        growing_seconds -= costs.fixed_seconds
    return Receipt(
        trials=stretch.trials,
        parts=results.count,
        size=results.size,
        growing_size=growing_size + output_size,
        output_size=output_size,
        whole_size=file.tell(),
        seconds=stretch.seconds,
        growing_seconds=growing_seconds,
        overhead=overhead,
        failed=stretch.error is not None,
    )


def _task_ending(
    isolated: Isolated | None, recent_results: list[RecentResult], error: BaseException | None
) -> TaskEnding:
    if isolated:
        behaviour = isolated.behaviour
    else:
        behaviour = Behaviour()
    if not error:
        return TaskEnding(behaviour, recent_results)
    sendable_error, trace = _sendable(error)
    return TaskEnding(behaviour, recent_results, sendable_error, trace)


def _set_up(work: Work[Any], output: Output) -> None:
    """Call the user's `setup` in a worker, if that is due. What it sets holds for later tasks."""
    if work.isolated and work.isolated.needs_setup and not work.plays_elsewhere:
        with output.holding():
            work.isolated.set_up()
        work.caller_settings = CallerSettings()


@collector_paused()
def read_results(
    file: IO[bytes], receipt: Receipt, originals: Originals
) -> tuple[list[Any], TaskEnding]:
    """Read, in the parent, the value of each of a task's parts, and what followed them.

    The file is left where the task's output starts.
    """
    with contextlib.ExitStack() as stack:
        # Making a result again may compute, and must round as in a worker. Others are spared the
        # limit, since setting it after a fork starts threads that spin.
        @functools.cache
        def limit_threads() -> None:
            stack.enter_context(one_thread())

        def load() -> Any:
            return ResultUnpickler(file, originals, limit_threads).load()

        values = [load() for _ in range(receipt.parts)]
        file.seek(receipt.size)
        ending: TaskEnding = load()
    if ending.error and ending.error.__cause__ is None:
        ending.error.__cause__ = RemoteTraceback("\n" + ending.trace)
    return values, ending


def _sendable(error: BaseException) -> tuple[BaseException, str]:
    """Give the error, or a stand-in if it would not survive pickling, and its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        unpickled(cloudpickle.dumps(error))
    except Exception:
        stand_in_class = type(type(error).__name__, (RuntimeError,), {})
        error = stand_in_class(str(error))
    return error, trace


def _rough_size(value: Any, depth: int) -> int:
    """Estimate a value's bytes from its first few members, and theirs, to so many levels."""
    size = getattr(type(value), "nbytes", None)  # of the class, so that no `__getattr__` is run
    if size:
        size = value.nbytes
    if isinstance(size, int):
        return size
    if is_immutable(type(value)):
        return sys.getsizeof(value)
    if not depth or isinstance(value, type | types.FunctionType | types.ModuleType):
        return 0
    members = gc.get_referents(value)
    if not members:
        return 0
    first_members = members[:SIZED_MEMBERS]
    size_of_first = 0
    for member in first_members:
        size_of_first += 8 + _rough_size(member, depth - 1)  # a pointer takes 8 bytes
    return size_of_first * len(members) // len(first_members)
