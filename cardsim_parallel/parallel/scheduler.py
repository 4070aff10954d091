"""The scheduler: it keeps every worker busy, and delivers results in order of trial.

Trials come in numbered *queues*, such as the conditions of a study. Each queue's results are
delivered in order, and queues do not wait for each other.

What a trial costs is not known ahead, and may change at any point. So a task is sized from the last
one, and hands back whatever it then has no time or room for. Results that end before their turn
wait, pickled; only when too many bytes wait does a worker go idle.
"""

import bisect
import contextlib
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from cardsim_parallel.arrays import round_up
from cardsim_parallel.errors import RunError
from cardsim_parallel.parallel.behaviour import BehaviourNotices, advise_once
from cardsim_parallel.parallel.check import ResultCheck
from cardsim_parallel.parallel.fresh import close_fresh_process
from cardsim_parallel.parallel.output import show_output
from cardsim_parallel.parallel.playing import play_here, read_results
from cardsim_parallel.parallel.pool import Answer, Pool, ThisProcess, WorkerLost, WorkerPool
from cardsim_parallel.parallel.task import TASK_SECONDS, Task, Work, task_seconds
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.recent import Sample

T = TypeVar("T")

TASK_BYTES = 8_000_000
SHORTEST_SECONDS = 0.003  # a shorter task costs more to send than to do
SOONEST_HAND_BACK = 0.02
TASKS_PER_WORKER = 2  # one running, and one ready
WAITING_BYTES_PER_WORKER = 16_000_000
LEAST_WAITING_BYTES = 16_000  # what even an empty result is taken to cost, since it takes a file
POLL_SECONDS = 0.05
MAX_DEATHS = 3
WRITES_REPEATED = (
    "Some iterations are played again, to compare what they give. The function writes to a "
    "file, a socket or another program, so it has written for those iterations again."
)


class TrialCost(NamedTuple):
    """Of one trial."""

    seconds: float
    size: float = 0.0


class Delivery(NamedTuple, Generic[T]):
    queue: int
    trials: range
    values: list[T]  # one for each piece


class _Span(NamedTuple):
    """Trials that no worker has yet. Spans sort in the order in which they are wanted."""

    queue: int
    start: int
    stop: int


@dataclass
class _Queue:
    work: Work[Any]
    next_trial: int  # to deliver
    block: int  # tasks end at multiples of this
    cost: TrialCost | None
    waiting: dict[int, Answer] = field(default_factory=dict)  # by first trial


class Scheduler(Generic[T]):
    def __init__(
        self,
        pool: Pool,
        describe: Callable[[int, range], str],
        stopped: Callable[[], bool] = lambda: False,
        while_waiting: Callable[[], object] = lambda: None,
        check: ResultCheck | None = None,
        is_replay: bool = False,
    ) -> None:
        """Start with no work. `describe` words a queue's trials for an error message.

        `while_waiting` is called often while there are workers, each time that they have tasks.
        `check` is told of each task's last results, after those have been delivered.
        `is_replay` says that these trials have been played before.
        """
        self._check = check
        self._is_replay = is_replay
        self._while_waiting = while_waiting
        self._pool, self._describe, self._stopped = pool, describe, stopped
        self._queues: dict[int, _Queue] = {}
        self._todo: list[_Span] = []
        self._todo_trials = 0
        self._running: list[Task] = []
        self._latest_cost: TrialCost | None = None  # the best guess for a queue not yet timed
        # A death takes down every running task. Those then run one at a time, so that a task which
        # kills its worker is told from its neighbours, and from bad luck.
        self._suspects: list[Task] = []
        self._deaths = 0
        self._overhead = 0.0  # the seconds that a task takes besides its trials
        self.notices = BehaviourNotices()
        self.seconds_played = 0.0  # by all workers, without their start

    def add(
        self,
        queue: int,
        work: Work[T],
        trials: range,
        cost: TrialCost | None = None,
        block: int = 1,
    ) -> None:
        """Start a queue, or lengthen one from where it ended. This may be done between results."""
        self._queues.setdefault(queue, _Queue(work, trials.start, block, cost))
        self._put(_Span(queue, trials.start, trials.stop))

    def results(self) -> contextlib.closing[Generator[Delivery[T], None, None]]:
        """Use as `with scheduler.results() as results`. They end early once `stopped()`.

        An error in the work is raised in its turn, after the results of all earlier trials.
        """
        pool = self._pool
        if isinstance(pool, ThisProcess):
            return contextlib.closing(self._here())
        return contextlib.closing(self._on(pool))

    def _here(self) -> Generator[Delivery[T], None, None]:
        with contextlib.ExitStack() as limits:
            limits.callback(close_fresh_process)
            while self._todo and not self._stopped():
                queue, start, stop = self._todo.pop(0)
                work = self._queues[queue].work
                task = Task(queue, range(start, stop), TASK_SECONDS)
                for count, values, seconds in play_here(work, task, self._stopped, limits):
                    self.seconds_played += seconds
                    behaviour = work.isolated.behaviour if work.isolated else Behaviour()
                    samples = work.samples(seconds)  # before a `reduce` can change the results
                    self._tell(work, behaviour)
                    yield Delivery(queue, range(start, start + count), values)
                    self._note(samples, behaviour)
                    start += count
                    if self._stopped():
                        return

    def _on(self, pool: WorkerPool) -> Generator[Delivery[T], None, None]:
        try:
            while (self._todo or self._running or self._suspects) and not self._stopped():
                answers = self._keep_busy(pool, POLL_SECONDS)
                self._while_waiting()
                while answers and not self._stopped():
                    queue = answers.pop().task.queue
                    for delivery in self._deliver(queue):
                        yield delivery
                        if self._stopped():
                            return
                        answers += self._keep_busy(pool, 0)  # however slow the caller is
        finally:
            waiting = any(queue.waiting for queue in self._queues.values())
            if self._running or self._suspects or waiting:
                pool.abandon()

    def _keep_busy(self, pool: WorkerPool, seconds: float) -> list[Answer]:
        """Wait up to so long for tasks to end, and replace those that have."""
        answers = []
        try:
            self._submit(pool)
            answers = pool.wait(seconds)
            for answer in answers:
                self._accept(answer, pool.workers)
            self._submit(pool)
        except WorkerLost:
            self._note_death()
        return answers

    def _submit(self, pool: WorkerPool) -> None:
        while len(self._running) < (1 if self._suspects else TASKS_PER_WORKER * pool.workers):
            task = self._suspects[0] if self._suspects else self._next_task(pool.workers)
            if task is None:
                return
            self._running.append(task)
            pool.submit(self._queues[task.queue].work, task)

    def _next_task(self, workers: int) -> Task | None:
        room = WAITING_BYTES_PER_WORKER * workers
        span = next((x for x in self._todo if self._bytes_waiting_before(x) < room), None)
        if span is None:
            return None
        queue = self._queues[span.queue]
        cost, size = queue.cost or self._latest_cost, 1.0
        shortest, longest = max(SHORTEST_SECONDS, 5 * self._overhead), task_seconds(self._overhead)
        if cost:
            # Tasks shrink near the end, so that the workers finish together.
            share = max(self._todo_trials / (2 * workers), shortest / cost.seconds)
            size = min(share, longest / cost.seconds, TASK_BYTES / max(cost.size, 1))
        end = min(round_up(span.start + max(1, int(size)), queue.block), span.stop)
        self._remove(span)
        self._put(span._replace(start=end))
        expected = min((end - span.start) * cost.seconds, longest) if cost else 0
        return Task(span.queue, range(span.start, end), max(2 * expected, SOONEST_HAND_BACK))

    def _bytes_waiting_before(self, span: _Span) -> int:
        """Add up the results that wait before a span. Later ones cannot leave until it is done."""
        waiting = self._queues[span.queue].waiting
        return sum(
            max(answer.receipt.size + answer.receipt.output_size, LEAST_WAITING_BYTES)
            for start, answer in waiting.items()
            if start < span.start
        )

    def _accept(self, answer: Answer, workers: int) -> None:
        task, receipt = answer.task, answer.receipt
        queue = self._queues[task.queue]
        self._running.remove(task)
        self._suspects, self._deaths = self._suspects[1:], 0
        queue.waiting[task.trials.start] = answer
        if receipt.failed:  # nothing after the error is wanted
            for span in [x for x in self._todo if x.queue == task.queue]:
                if span.start > task.trials.start:
                    self._remove(span)
            return
        size = (receipt.size + receipt.output_size) / receipt.trials
        queue.cost = self._latest_cost = TrialCost(
            max(receipt.seconds / receipt.trials, 1e-10), size
        )
        self._overhead = receipt.overhead
        self.seconds_played += receipt.seconds
        # What comes back is dearer than it looked, so every worker gets a part of it.
        start, stop = task.trials.start + receipt.trials, task.trials.stop
        part = math.ceil((stop - start) / workers)
        while start < stop:
            end = min(round_up(start + part, queue.block), stop)
            self._put(_Span(task.queue, start, end))
            start = end

    def _deliver(self, number: int) -> Iterator[Delivery[T]]:
        queue = self._queues[number]
        while answer := queue.waiting.pop(queue.next_trial, None):
            with answer.open_results() as file:
                try:
                    values, ending = read_results(file, answer.receipt)
                except Exception as error:
                    which = self._describe(number, answer.task.trials)
                    raise RunError(
                        f"a result of {which} cannot be unpickled ({error!r}); return plain values"
                    ) from error
                show_output(file, answer.receipt.output_size)
            trials = range(queue.next_trial, queue.next_trial + answer.receipt.trials)
            queue.next_trial = trials.stop
            if trials:
                self._tell(queue.work, ending.behaviour)
                yield Delivery(number, trials, values)
                self._note(ending.samples, ending.behaviour)
            if ending.error:
                raise ending.error

    def _tell(self, work: Work[Any], behaviour: Behaviour) -> None:
        if work.isolated and not work.quiet:
            self.notices.tell(work.isolated.function, behaviour)
        if work.isolated and behaviour.writes and self._is_replay:
            advise_once(code_of(work.isolated.function), WRITES_REPEATED)

    def _note(self, samples: list[Sample], behaviour: Behaviour) -> None:
        if self._check and not self._stopped():
            self._check.note(samples, behaviour)

    def _note_death(self) -> None:
        self._suspects = self._suspects or sorted(
            self._running, key=lambda task: (task.queue, task.trials.start)
        )
        self._running, self._deaths = [], self._deaths + 1
        if self._deaths > MAX_DEATHS:
            culprit = self._describe(self._suspects[0].queue, self._suspects[0].trials)
            raise RunError(
                f"a worker died again and again on {culprit}; it may be running out of memory, "
                "or crashing in compiled code"
            ) from None

    def _put(self, span: _Span) -> None:
        if span.start < span.stop:
            bisect.insort(self._todo, span)
            self._todo_trials += span.stop - span.start

    def _remove(self, span: _Span) -> None:
        self._todo.remove(span)
        self._todo_trials -= span.stop - span.start
