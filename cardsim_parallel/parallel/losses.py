"""What to do about a task whose worker has died, or was killed for its time limit."""

import collections

from cardsim_parallel.errors import RunError
from cardsim_parallel.parallel.pool import Lost
from cardsim_parallel.parallel.task import Task

MAX_DEATHS = 3  # of one task, that no iteration can be blamed for


class Losses:
    """The lost tasks of one queue. An iteration is blamed once it has timed out, or died twice."""

    def __init__(self) -> None:
        self._died_once: set[tuple[str, int]] = set()  # iterations, as in `Lost.where`
        self._deaths = collections.Counter[int]()  # by the first trial of the task
        # The error of each iteration that is blamed, with the trials of the task that it was in.
        self._doomed: dict[tuple[str, int], tuple[Exception, range]] = {}

    def note(self, lost: Lost, trials_in_words: str) -> None:
        """Take a loss, after which its task is played again. Raises RunError if that is no use."""
        start = lost.task.trials.start
        if lost.where and (isinstance(lost.error, TimeoutError) or lost.where in self._died_once):
            self._doomed[lost.where] = (lost.error, lost.task.trials)
            self._deaths[start] = 0
            return
        if lost.where:
            self._died_once.add(lost.where)
        self._deaths[start] += 1
        if self._deaths[start] > MAX_DEATHS:
            raise RunError(
                f"a worker died again and again on {trials_in_words} ({lost.error}); it may be "
                "running out of memory, or crashing in compiled code"
            )

    def told(self, task: Task) -> Task:
        """Give the task with those of its iterations that are to fail without being called."""
        doomed = {}
        for where, (error, trials) in self._doomed.items():
            if trials.start < task.trials.stop and task.trials.start < trials.stop:
                doomed[where] = error
        return task._replace(doomed=doomed)

    def forget_before(self, trial: int) -> None:
        """Forget the blamed iterations of the tasks that end before this trial."""
        kept = {}
        for where, (error, trials) in self._doomed.items():
            if trials.stop > trial:
                kept[where] = (error, trials)
        self._doomed = kept
