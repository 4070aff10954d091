"""Letting the conditions of a study advance together, so that a part is a rough copy of the whole.

That needs a queue for each, and so a task for each, which would slow a grid of many short ones. So
a few conditions begin alone, and what they take decides whether the others go alone too, or packed.
"""

import heapq
import math
from collections.abc import Sequence

from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.runs import Group

SHORT_GROUP_SECONDS = 0.2  # so short a one is played in one go anyway
DECIDING_SECONDS = 0.5


class Turns:
    """Chooses which of a study's queues are played.

    Attributes:
        first: The queues to begin with, by their numbers.
    """

    def __init__(self, first: range, alone: range, packed: range, workers: int) -> None:
        """`alone` and `packed` are two sets of queues, each with all the groups that are left."""
        self.first = first
        self._alone = alone
        self._packed = packed
        self._workers = workers
        self._is_decided = not packed
        self._seconds: list[float] = []  # of each part so far
        self._least_each = math.inf  # seconds for a trial

    def after(self, group: Group, part: Part) -> Sequence[int]:
        """Take note of a part that has been added to its group. Gives the queues to begin now."""
        if self._is_decided or not part.tally.trials:
            return ()
        self._seconds.append(part.seconds)
        self._least_each = min(self._least_each, part.seconds / part.tally.trials)
        # The first part in each process may include imports and compiling.
        starting = sum(heapq.nlargest(self._workers, self._seconds))
        if not group.complete and sum(self._seconds) - starting < DECIDING_SECONDS:
            return ()
        self._is_decided = True
        if self._least_each * group.plan.trials < SHORT_GROUP_SECONDS:
            return self._packed
        return self._alone
