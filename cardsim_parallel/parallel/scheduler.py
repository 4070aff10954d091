"""The scheduler: it keeps every worker busy, and delivers results in order of trial.

Trials come in numbered *queues*, such as the conditions of a study. Each queue's results are
delivered in order, and queues do not wait for each other.

What a trial costs is not known ahead, and may change at any time. So a task is sized from the last
one, and hands back whatever it then has no time or room for. Results that end before their turn
wait, pickled; only when too many bytes wait does a worker go idle. A task whose worker is lost is
played again, without any iteration that is to blame.
"""

import bisect
import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from cardsim_parallel.basics.arrays import round_up
from cardsim_parallel.errors import Interrupted, RunError
from cardsim_parallel.messages.progress import is_drawing_a_bar, is_showing_progress
from cardsim_parallel.parallel.behaviour import BehaviourNotices, advise_once
from cardsim_parallel.parallel.check import ResultCheck
from cardsim_parallel.parallel.fresh import close_fresh_process
from cardsim_parallel.parallel.losses import Losses
from cardsim_parallel.parallel.output import show_output
from cardsim_parallel.parallel.playing import play_here, read_results
from cardsim_parallel.parallel.pool import Answer, Lost, Pool, Running, ThisProcess, WorkerPool
from cardsim_parallel.parallel.slow_iterations import (
    REMARK_SECONDS,
    Named,
    remark_on_slowest,
    remarking,
    tell_what_was_running,
)
from cardsim_parallel.parallel.task import TASK_SECONDS, Task, TaskEnding, Work, task_seconds
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.recent import RecentResult

T = TypeVar("T")

TASK_BYTES = 8_000_000
SHORTEST_SECONDS = 0.003  # a shorter task costs more to send than to do
SOONEST_HAND_BACK = 0.02
FIRST_TRIALS_SLOWER = 100  # times, than the later ones may be
WELL_TIMED_SECONDS = 0.03  # of play, after which the first trials' slowness has faded
LEAST_REST = 0.25  # of a task; less than so much is not left over for a task of its own
TASKS_PER_WORKER = 2  # one running, and one ready
WAITING_BYTES_PER_WORKER = 16_000_000
LEAST_WAITING_BYTES = 16_000  # what even an empty result is taken to cost, since it takes a file
POLL_SECONDS = 0.25  # between two looks at workers that send nothing
ATTEND_SECONDS = 0.01
LEAST_SHARE_OF_CALL = 0.02  # that its last tasks take; workers that end so far apart lose little
LONGEST_USUAL_SECONDS = 0.5
SHARE_OF_REST = 0.2  # of a call, that a task may take although little has been played
BAR_SECONDS = 0.05  # between the ends of any two workers' tasks, so that a bar moves evenly
WRITES_REPEATED = (
    "Some iterations are played again, to compare what they give. The function writes to a "
    "file, a socket or another program, so it has written for those iterations again."
)


class TrialCost(NamedTuple):
    """The seconds that one trial takes, and the bytes that it gives."""

    seconds: float
    size: float = 0.0


class TaskParts(NamedTuple, Generic[T]):
    """What some consecutive trials of a queue gave."""

    queue: int
    trials: range
    parts: list[T]


class _Span(NamedTuple):
    """Trials that no worker has yet."""

    queue: int
    start: int
    stop: int
    # Of trials that were handed back, one worker's share. A task of so many is never too short.
    enough: float = math.inf


@dataclass
class _Pace:
    """The trials and seconds of a queue's tasks, with less weight for each the older it is."""

    trials: float = 0.0
    seconds: float = 0.0

    def with_task(self, trials: int, seconds: float, workers: int) -> float:
        """Add a task, and give the seconds for a trial over about the last task of each worker."""
        kept = 1 - 1 / workers
        self.trials = kept * self.trials + trials
        self.seconds = kept * self.seconds + seconds
        return max(self.seconds / self.trials, 1e-10)


@dataclass
class _Queue:
    work: Work[Any]
    next_trial: int  # to deliver
    block: int  # tasks end at multiples of this
    cost: TrialCost | None
    waiting: dict[int, Answer] = field(default_factory=dict)  # by first trial
    known: dict[int, TaskParts[Any]] = field(default_factory=dict)  # from an earlier call; likewise
    pace: _Pace = field(default_factory=_Pace)
    losses: Losses = field(default_factory=Losses)


class Scheduler(Generic[T]):
    """It plays one call.

    Attributes:
        early: With `keeps_early`, once the results are closed: those that ended before their turn.
    """

    def __init__(
        self,
        pool: Pool,
        describe: Callable[[int, range], str],
        stopped: Callable[[], bool] = lambda: False,
        while_waiting: Callable[[], bool | None] = lambda: None,
        check: ResultCheck | None = None,
        is_replay: bool = False,
        keeps_early: bool = False,
        may_close_early: bool = False,
        in_turns: bool = False,
    ) -> None:
        """Start with no work.

        Args:
            pool: Where the tasks are played.
            describe: Words some trials of a queue, given by its number, for an error message.
            stopped: Tells whether the call has been asked to stop.
            while_waiting: Called often while there are workers, each time that they have tasks. If
                it says that it has more to do, it is called again without waiting.
            check: Is told of each task's last results, after those have been delivered.
            is_replay: Whether these trials have been played before.
            keeps_early: Whether to keep in `early` the results whose turn never came.
            may_close_early: Whether the caller may want only the first results. Tasks then start
                short, and closing the results spares the workers, where it can.
            in_turns: Whether the queues advance together. Otherwise the first go first.
        """
        self._check = check
        self._is_replay = is_replay
        self._while_waiting = while_waiting
        self._pool = pool
        self._describe = describe
        self._stopped = stopped
        self._queues: dict[int, _Queue] = {}
        self._todo: list[_Span] = []
        self._todo_trials = 0
        self._running: list[Task] = []
        self._latest_cost: TrialCost | None = None  # the best guess for a queue not yet timed
        self._ready: list[int] = []  # the queues that may have results to deliver
        self._next_remark = 0.0
        self._next_attendance = 0.0
        self._queue_here = 0  # that this process is playing
        self._keeps_early = keeps_early
        self._may_close_early = may_close_early
        self._in_turns = in_turns
        self.early: list[TaskParts[T]] = []
        self._overhead = 0.0  # the seconds that a task takes besides its trials
        self._seconds_of_trials = 0.0  # of all tasks so far, without what any task costs
        self.notices = BehaviourNotices()
        self.seconds_played = 0.0  # by all workers, without their start

    def add(
        self,
        queue: int,
        work: Work[T],
        trials: range,
        cost: TrialCost | None = None,
        block: int = 1,
        known: Sequence[TaskParts[T]] = (),
    ) -> None:
        """Start a queue, or lengthen one from where it ended. This may be done between results.

        Args:
            queue: Its number.
            work: What plays its tasks. This, `cost` and `block` count only for a new queue.
            trials: Those to add.
            cost: A first guess, by which its first tasks are sized.
            block: Its tasks end at multiples of this.
            known: Parts from an earlier call. Those that lie within these trials are delivered in
                their turn, and not played.
        """
        own = self._queues.setdefault(queue, _Queue(work, trials.start, block, cost))
        start = trials.start
        for task_parts in sorted(known, key=lambda task_parts: task_parts.trials.start):
            if start <= task_parts.trials.start and task_parts.trials.stop <= trials.stop:
                self._put(_Span(queue, start, task_parts.trials.start))
                own.known[task_parts.trials.start] = task_parts
                start = task_parts.trials.stop
        self._put(_Span(queue, start, trials.stop))
        if own.known:
            self._ready.append(queue)

    def results(self) -> contextlib.closing[Generator[TaskParts[T], None, None]]:
        """Use as `with scheduler.results() as results`. They end early once `stopped()`.

        An error in the work is raised in its turn, after the results of all earlier trials.
        """
        pool = self._pool
        if isinstance(pool, ThisProcess):
            return contextlib.closing(self._here())
        return contextlib.closing(self._on(pool))

    @property
    def is_playing(self) -> bool:
        """Whether trials may yet be played. Otherwise the last results are only being read."""
        return bool(self._running or self._todo) or isinstance(self._pool, ThisProcess)

    def attend(self) -> None:
        """Call this often while taking in many parts, so that no worker waits for a task."""
        pool = self._pool
        if not isinstance(pool, ThisProcess) and time.monotonic() > self._next_attendance:
            self._keep_busy(pool, 0)

    def _here(self) -> Generator[TaskParts[T], None, None]:
        """Play every queue in this process, and yield the results."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._keep_early)
            stack.callback(close_fresh_process)
            stack.enter_context(remarking(self._running_here))
            try:
                while (self._ready or self._todo) and not self._stopped():
                    if self._ready:
                        yield from self._deliver(self._ready.pop())
                    else:
                        yield from self._play_here(self._todo.pop(0), stack)
            except Interrupted:
                if not self._stopped():  # it is meant for a loop around this one
                    raise
            except KeyboardInterrupt:
                tell_what_was_running(self._running_here())
                raise
            if self._stopped():
                tell_what_was_running(self._running_here())

    def _play_here(self, span: _Span, limits: contextlib.ExitStack) -> Iterator[TaskParts[T]]:
        queue = self._queues[span.queue]
        work = queue.work
        self._queue_here = span.queue
        task = Task(span.queue, range(span.start, span.stop), TASK_SECONDS)
        for count, values, seconds in play_here(work, task, self._stopped, limits):
            self.seconds_played += seconds
            self._latest_cost = TrialCost(seconds / max(count, 1))
            if work.isolated:
                behaviour = work.isolated.behaviour
            else:
                behaviour = Behaviour()
            recent_results = work.samples(seconds)  # before a `reduce` can change the results
            self._tell(work, behaviour)
            trials = range(queue.next_trial, queue.next_trial + count)
            queue.next_trial = trials.stop
            yield TaskParts(span.queue, trials, values)
            self._note(recent_results, behaviour)
            if self._stopped():
                return
            if self._is_anothers_turn(span._replace(start=trials.stop)):
                self._put(span._replace(start=trials.stop))
                break
        yield from self._deliver(span.queue)

    def _is_anothers_turn(self, rest: _Span) -> bool:
        """Tell whether this process should leave the rest of its span for later."""
        if not self._in_turns or not self._todo or rest.start % self._queues[rest.queue].block:
            return False
        return self._urgency(self._todo[0]) < self._urgency(rest)

    def _on(self, pool: WorkerPool) -> Generator[TaskParts[T], None, None]:
        """Play every queue on the pool's workers, and yield the results."""
        is_interrupted = False
        has_chores = None
        try:
            while (self._ready or self._todo or self._running) and not self._stopped():
                if self._ready or (has_chores and self._running):
                    self._keep_busy(pool, 0)
                else:
                    self._keep_busy(pool, POLL_SECONDS)
                if self._running:
                    has_chores = self._while_waiting()
                self._remark(pool)
                while self._ready and not self._stopped():
                    for task_parts in self._deliver(self._ready.pop()):
                        yield task_parts
                        if self._stopped():
                            return
                        self.attend()  # however slow the caller is
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            is_waiting = any(queue.waiting for queue in self._queues.values())
            try:
                if self._running and (is_interrupted or self._stopped()):
                    tell_what_was_running(self._running_on(pool))
                self._keep_early()
            finally:
                if self._may_close_early and not is_interrupted:
                    self._cancel(pool)
                elif self._running or is_waiting:
                    pool.abandon()

    def _cancel(self, pool: WorkerPool) -> None:
        for queue in self._queues.values():
            for answer in queue.waiting.values():
                answer.open_results().close()  # which frees its room
        if self._running:
            pool.cancel()

    def _keep_busy(self, pool: WorkerPool, seconds: float) -> None:
        """Wait up to so long for tasks to end, and replace them."""
        self._submit(pool)
        for ended in pool.wait(seconds):
            self._running.remove(ended.task._replace(doomed=None))
            if isinstance(ended, Lost):
                trials = self._describe(ended.task.queue, ended.task.trials)
                self._queues[ended.task.queue].losses.note(ended, trials)
                self._send(pool, ended.task)
            else:
                self._accept(ended, pool.workers)
                self._ready.append(ended.task.queue)
        self._submit(pool)
        self._next_attendance = time.monotonic() + ATTEND_SECONDS

    def _submit(self, pool: WorkerPool) -> None:
        while len(self._running) < TASKS_PER_WORKER * pool.workers:
            task = self._next_task(pool.workers)
            if task is None:
                return
            self._send(pool, task)

    def _send(self, pool: WorkerPool, task: Task) -> None:
        queue = self._queues[task.queue]
        self._running.append(task._replace(doomed=None))
        pool.submit(queue.work, queue.losses.told(task))

    def _next_task(self, workers: int) -> Task | None:
        """Cut a task from the trials that no worker has; or give None, if none can begin now."""
        span = self._first_span_with_room(workers)
        if span is None:
            return None
        queue = self._queues[span.queue]
        cost = queue.cost or self._latest_cost
        longest = self._longest_task_seconds(cost, workers)
        trials = self._trials_for_a_task(span, cost, longest, workers)
        end = min(round_up(span.start + trials, queue.block), span.stop)
        if span.stop - end < trials * LEAST_REST:
            end = span.stop
        expected = 0.0
        if cost:
            expected = min((end - span.start) * cost.seconds, longest)
        if len(self._running) >= workers and not self._may_wait(trials, expected, workers):
            return None
        self._remove(span)
        self._put(span._replace(start=end))
        leeway = min(expected, max(TASK_SECONDS, expected / 4))
        patience = max(expected + leeway, SOONEST_HAND_BACK)
        return Task(span.queue, range(span.start, end), patience)

    def _may_wait(self, trials: int, seconds: float, workers: int) -> bool:
        """Tell whether a task of this size may be sent now, to wait behind another."""
        if self._seconds_of_trials < WELL_TIMED_SECONDS:  # its size is only a guess
            return False
        # The last tasks shrink. One that waited could be overtaken, and so end long after the rest.
        is_among_last = trials >= self._todo_trials // workers
        return not is_among_last or seconds < SOONEST_HAND_BACK

    def _longest_task_seconds(self, cost: TrialCost | None, workers: int) -> float:
        """Give a long call long tasks, since each costs this process about a millisecond."""
        seconds = self.seconds_played
        if cost and not self._may_close_early:
            seconds += SHARE_OF_REST * self._todo_trials * cost.seconds
        usual = min(seconds / workers, LONGEST_USUAL_SECONDS)
        if is_drawing_a_bar():
            usual = min(usual, BAR_SECONDS * workers)
        return max(usual, task_seconds(self._overhead))

    def _first_span_with_room(self, workers: int) -> _Span | None:
        """Find the first span that does not have too many bytes waiting before it."""
        room = WAITING_BYTES_PER_WORKER * workers
        for span in self._todo:
            if self._bytes_waiting_before(span) < room:
                return span
        return None

    def _trials_for_a_task(
        self, span: _Span, cost: TrialCost | None, longest: float, workers: int
    ) -> int:
        """Choose how many trials a task gets, so that it takes at most `longest` seconds."""
        if cost is None:
            return 1
        share_of_call = LEAST_SHARE_OF_CALL * self.seconds_played / workers
        shortest = max(SHORTEST_SECONDS, 5 * self._overhead, min(share_of_call, TASK_SECONDS))
        fewest = min(shortest / cost.seconds, span.enough)
        # Tasks shrink near the end, so that the workers finish together.
        share = max(self._todo_trials / workers, fewest)
        most_in_time = longest / cost.seconds
        if self._overhead > max(self._seconds_of_trials, SOONEST_HAND_BACK):
            # Little has been timed, and a task that proves too short would waste its overhead.
            most_in_time *= FIRST_TRIALS_SLOWER
        most_in_room = TASK_BYTES / max(cost.size, 1)
        return max(1, int(min(share, most_in_time, most_in_room)))

    def _bytes_waiting_before(self, span: _Span) -> int:
        """Add up the results that wait before a span. Later ones cannot leave until it is done."""
        waiting = self._queues[span.queue].waiting
        total = 0
        for start, answer in waiting.items():
            if start < span.start:
                size = answer.receipt.size + answer.receipt.output_size
                total += max(size, LEAST_WAITING_BYTES)
        return total

    def _accept(self, answer: Answer, workers: int) -> None:
        """Keep an answer until its turn, and learn from it what the queue's trials cost."""
        task = answer.task
        receipt = answer.receipt
        queue = self._queues[task.queue]
        queue.waiting[task.trials.start] = answer
        if receipt.failed:  # nothing after the error is wanted
            for span in list(self._todo):
                if span.queue == task.queue and span.start > task.trials.start:
                    self._remove(span)
            return
        size = receipt.growing_size / receipt.trials
        seconds = queue.pace.with_task(receipt.trials, receipt.growing_seconds, workers)
        queue.cost = TrialCost(seconds, size)
        self._latest_cost = queue.cost
        self._overhead = receipt.overhead
        self.seconds_played += receipt.seconds
        self._seconds_of_trials += receipt.growing_seconds
        # The trials that it had no time for may be far dearer than any so far, so all share them.
        rest = task.trials[receipt.trials :]
        self._put(_Span(task.queue, rest.start, rest.stop, math.ceil(len(rest) / workers)))

    def _deliver(self, number: int) -> Iterator[TaskParts[T]]:
        """Yield the results of a queue whose turn has come."""
        queue = self._queues[number]
        while queue.next_trial in queue.known or queue.next_trial in queue.waiting:
            if queue.next_trial in queue.known:
                task_parts = queue.known.pop(queue.next_trial)
                queue.next_trial = task_parts.trials.stop
                yield task_parts
                continue
            task_parts, ending = self._read(queue.waiting.pop(queue.next_trial))
            queue.next_trial = task_parts.trials.stop
            queue.losses.forget_before(queue.next_trial)
            if task_parts.trials:
                self._tell(queue.work, ending.behaviour)
                yield task_parts
                self._note(ending.samples, ending.behaviour)
            if ending.error:
                raise ending.error

    def _read(self, answer: Answer) -> tuple[TaskParts[T], TaskEnding]:
        """Read a task's results, and show what it printed."""
        task = answer.task
        originals = self._queues[task.queue].work.originals
        with answer.open_results() as file:
            try:
                values, ending = read_results(file, answer.receipt, originals)
            except Exception as error:
                which = self._describe(task.queue, task.trials)
                raise RunError(
                    f"a result of {which} cannot be unpickled ({error!r}); return plain values"
                ) from error
            show_output(file, answer.receipt.output_size)
        return TaskParts(task.queue, task.trials[: answer.receipt.trials], values), ending

    def _keep_early(self) -> None:
        """Put in `early` the results that are still waiting for their turn, if that is wanted."""
        if not self._keeps_early:
            return
        for queue in self._queues.values():
            self.early += queue.known.values()
            for answer in queue.waiting.values():
                if answer.receipt.trials:
                    # Whatever has ended the call matters more than a failure here.
                    with contextlib.suppress(Exception):
                        task_parts, _ = self._read(answer)
                        self.early.append(task_parts)

    def _remark(self, pool: WorkerPool) -> None:
        if is_showing_progress() and time.monotonic() > self._next_remark:
            remark_on_slowest(self._running_on(pool))
            self._next_remark = time.monotonic() + REMARK_SECONDS

    def _running_on(self, pool: WorkerPool) -> list[Named]:
        """Name the iterations that the pool's workers are playing."""
        return [self._named(running) for running in pool.running()]

    def _running_here(self) -> list[Named]:
        """Name the iteration that this process is playing, if there is one."""
        queue = self._queues.get(self._queue_here)
        if queue is None or queue.work.isolated is None:
            return []
        beacon = queue.work.isolated.beacon
        position = beacon.position()
        if position is None:
            return []
        task = Task(self._queue_here, range(0), 0.0)
        seconds = time.monotonic() - beacon.entered_at
        return [self._named(Running(task, position.key, position.i, seconds))]

    def _named(self, running: Running) -> Named:
        queue = self._queues[running.task.queue]
        callers = [caller for caller in queue.work.callers if caller.key == running.key]
        if callers:
            words = callers[0].describe(running.i)
        else:
            words = f"i={running.i}"
        cost = queue.cost or self._latest_cost
        usual_seconds = None
        if cost:
            usual_seconds = cost.seconds * queue.block
        return Named(running.seconds, words, usual_seconds)

    def _tell(self, work: Work[Any], behaviour: Behaviour) -> None:
        """Tell the user what their function has been seen to do."""
        if work.isolated and not work.quiet:
            self.notices.tell(work.isolated.function, behaviour)
        if work.isolated and behaviour.writes and self._is_replay:
            advise_once(code_of(work.isolated.function), WRITES_REPEATED)

    def _note(self, recent_results: list[RecentResult], behaviour: Behaviour) -> None:
        """Pass a task's last results to the check, if there is one."""
        if self._check and not self._stopped():
            self._check.note(recent_results, behaviour)

    def _urgency(self, span: _Span) -> tuple[int, int]:
        """Give the key by which spans sort in the order in which they are wanted."""
        if self._in_turns:
            return span.start, span.queue
        return span.queue, span.start

    def _put(self, span: _Span) -> None:
        if span.start < span.stop:
            bisect.insort(self._todo, span, key=self._urgency)
            self._todo_trials += span.stop - span.start

    def _remove(self, span: _Span) -> None:
        self._todo.remove(span)
        self._todo_trials -= span.stop - span.start
