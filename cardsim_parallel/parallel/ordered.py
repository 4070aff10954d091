"""The ordered map: results come in order of trial, with a bounded amount of work in flight."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

from cardsim_parallel.errors import RunError
from cardsim_parallel.parallel.pool import Pending, Pool, ThisProcess, WorkerLost
from cardsim_parallel.parallel.task import Done, Work

T = TypeVar("T")

TASK_SECONDS = 0.1  # long beside the parent's cost per task, short enough for a lively bar
TASK_BYTES = 8_000_000
TASKS_PER_WORKER = 4  # in flight, so that one slow task does not idle the others at once
MAX_GROWTH = 8
POLL_SECONDS = 0.05
MAX_STRIKES = 3


@dataclass
class Sizer:
    """Chooses how many trials go in a task, from how long the last one took."""

    size: int = 1
    limit: int = 2**62
    boundary: Callable[[int], int] | None = None  # the next trial count that no task may straddle

    def next_task(self, start: int, stop: int, workers: int) -> range:
        # Tasks shrink near the end, so that the workers finish together.
        share = max((stop - start) // (2 * workers), self.size // 8, 1)
        end = min(start + min(self.size, share, self.limit), stop)
        return range(start, min(end, self.boundary(start)) if self.boundary else end)

    def learn(self, trials: int, done: Done) -> None:
        load = max(done.seconds / TASK_SECONDS, done.size / TASK_BYTES, 1 / MAX_GROWTH)
        fitting = max(1, int(trials / load))
        self.size = fitting if load > 1 / MAX_GROWTH else max(self.size, fitting)


def ordered_map(
    work: Work[T],
    trials: range,
    pool: Pool,
    sizer: Sizer,
    *,
    name: Callable[[range], str],
    stopped: Callable[[], bool] = lambda: False,
) -> Generator[tuple[range, T], None, None]:
    """Yield `work` of consecutive ranges that cover `trials`, until `stopped()`.

    Close the generator if it is left early. `name` words a range for an error message.
    """
    flight: deque[tuple[range, Pending]] = deque()
    finished = submitted = trials.start
    # A death takes down every task in flight. Those are then run one at a time, so that a task
    # which kills its worker is told from its neighbours, and from bad luck.
    suspects: deque[range] = deque()
    strikes = 0
    try:
        while finished < trials.stop and not stopped():
            try:
                if suspects and not flight:
                    flight.append((suspects[0], pool.submit(work, suspects[0])))
                window = 1 if isinstance(pool, ThisProcess) else TASKS_PER_WORKER * pool.workers
                while not suspects and submitted < trials.stop and len(flight) < window:
                    task = sizer.next_task(submitted, trials.stop, pool.workers)
                    flight.append((task, pool.submit(work, task)))
                    submitted = task.stop
                done = flight[0][1](POLL_SECONDS)
            except WorkerLost:
                if not suspects:
                    suspects.extend(task for task, _ in flight)
                flight.clear()
                pool.abandon()
                strikes += 1
                if strikes > MAX_STRIKES:
                    culprit = name(suspects[0]) if suspects else "starting"
                    raise RunError(
                        f"a worker died again and again on {culprit}; it may be running out of "
                        "memory, or crashing in compiled code"
                    ) from None
                continue
            if done is not None:
                task, _ = flight.popleft()
                if suspects:
                    suspects.popleft()
                finished, strikes = task.stop, 0
                sizer.learn(len(task), done)
                yield task, done.value
    finally:
        if finished < trials.stop:
            pool.abandon()
