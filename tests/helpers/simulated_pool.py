"""Many workers on a simulated clock, for the real scheduler to drive."""

import heapq
import io
import itertools
import pickle

import numpy as np

from cardsim_parallel.parallel.pool import Answer
from cardsim_parallel.parallel.scheduler import Scheduler
from cardsim_parallel.parallel.task import Receipt, TaskEnding, Work
from cardsim_parallel.usercode.behaviour import Behaviour

PARENT_SECONDS = 0.001  # for each task that ends; a real parent takes about so long
RESULTS = pickle.dumps(TaskEnding(Behaviour(), []))


class SimulatedPool:
    """Trial `i` takes `costs[i]` seconds, and every task takes `fixed` seconds more.

    As in a real pool, each worker has a task in hand behind the one that it plays. Another takes
    that only when it has none of its own.
    """

    on_this_machine = True

    def __init__(self, workers, costs, fixed=0.0):
        self.workers = workers
        self.now = 0.0
        self.tasks = 0
        self._ends = np.concatenate([[0], np.cumsum(costs)])
        self._fixed = fixed
        self._given = [[] for _ in range(workers)]
        self._answers = []  # a heap, by the time at which each is ready
        self._order = itertools.count()

    def submit(self, work, task):
        given = min(self._given, key=len)
        given.append(task)
        if len(given) == 1:
            self._begin(given, self.now)

    def wait(self, seconds):
        if self._answers:
            self.now = max(self.now, min(self.now + seconds, self._answers[0][0]))
        ended = []
        while self._answers and self._answers[0][0] <= self.now:
            ready_at, _, answer, given = heapq.heappop(self._answers)
            ended.append(answer)
            del given[0]
            busiest = max(self._given, key=len)
            if given:
                self._begin(given, ready_at)
            elif len(busiest) > 1:
                given.append(busiest.pop())
                self._begin(given, self.now)
        self.now += PARENT_SECONDS * len(ended)
        return ended

    def _begin(self, given, now):
        task = given[0]
        start = task.trials.start
        in_time = np.searchsorted(self._ends, self._ends[start] + task.seconds)
        stop = int(min(max(in_time, start + 1), task.trials.stop))
        seconds = self._ends[stop] - self._ends[start] + self._fixed
        receipt = Receipt(
            trials=stop - start,
            parts=0,
            size=0,
            growing_size=0,
            output_size=0,
            whole_size=0,
            seconds=seconds,
            growing_seconds=seconds - self._fixed,
            overhead=self._fixed,
            failed=False,
        )
        answer = Answer(task, receipt, lambda: io.BytesIO(RESULTS))
        heapq.heappush(self._answers, (now + seconds, next(self._order), answer, given))
        self.tasks += 1

    def running(self):
        return []

    def abandon(self):
        self._answers = []


def ideal_time(costs, fixed, workers=64):
    """One task for each worker, shared evenly. But no trial can begin before its turn has come."""
    turns = (np.cumsum(costs) - costs) / workers
    return fixed + max(costs.sum() / workers, (turns + costs).max())


def time_over_ideal(costs, fixed, workers=64):
    pool = SimulatedPool(workers, costs, fixed)
    scheduler = Scheduler(pool, lambda queue, trials: "")
    scheduler.add(0, Work(None), range(len(costs)))
    delivered = 0
    with scheduler.results() as deliveries:
        for delivery in deliveries:
            assert delivery.trials.start == delivered
            delivered = delivery.trials.stop
    assert delivered == len(costs)
    return pool.now / ideal_time(costs, fixed, workers)


def loads(seconds=20, workers=64):
    """By name: each trial's seconds, and each task's. Each is so many seconds for every worker."""
    rng = np.random.default_rng(1)
    shapes = {
        "Even": (np.ones(2_000_000), 0.0),
        "Even, and 10 ms for each task": (np.ones(2_000_000), 0.01),
        "Even, and 100 ms for each task": (np.ones(2_000_000), 0.1),
        "Slow trials, exponential": (rng.exponential(size=10_000), 0.0),
        "Heavy-tailed": (rng.lognormal(0, 2, 500_000), 0.01),
        "Every 30th is 100 times as dear": (np.tile([100.0] + [1.0] * 29, 1000), 0.0),
        "Rising": (np.arange(1.0, 200_001), 0.01),
        "Cheap, and then dear": (np.repeat([1.0, 1e5], [1_000_000, 10_000]), 0.0),
        "Dear, and then cheap": (np.repeat([1e5, 1.0], [10_000, 1_000_000]), 0.0),
    }
    total = seconds * workers
    return {name: (costs * total / costs.sum(), fixed) for name, (costs, fixed) in shapes.items()}
