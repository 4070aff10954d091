"""Parts that ended while an earlier trial was running. A folder keeps them over a stop."""

import numpy as np

from cardsim_parallel.engine.parts import GroupParts, Part, PartsByRun, SentGroup
from cardsim_parallel.engine.queues import GroupQueue
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.parallel.scheduler import TaskParts
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import StoredPart


def known_early_parts(number: int, queue: GroupQueue) -> list[TaskParts[GroupParts]]:
    """Give the early parts in the queue of this number, where playing would give just those."""
    known = []
    for place, (group, sent) in enumerate(zip(queue.groups, queue.sent, strict=True)):
        for start, first in group.runs[0].early.items():
            count = first.tally.trials
            parts = _parts_at(start, count, group, sent)
            if parts:
                positions = range(sent.position_of(start), sent.position_of(start + count))
                known.append(TaskParts(number, positions, [GroupParts(place, parts)]))
    return known


def keep_early(task_parts: TaskParts[GroupParts], queue: GroupQueue) -> None:
    """Give each run its parts of a task that ended before its turn."""
    position = task_parts.trials.start
    for place, by_run in task_parts.parts:
        sent = queue.sent[place]
        position = max(position, sent.start)  # past any gap
        # The signal that stopped the job may itself have made trials fail.
        if not any(part.tally.failures for part in by_run.values()):
            runs = queue.groups[place].all_runs
            for run_place, part in by_run.items():
                runs[run_place].early[sent.trials[position - sent.start]] = part
        position += max((part.tally.trials for part in by_run.values()), default=0)


def stored_parts(run: Run) -> list[StoredPart]:
    """Give those of a run's early parts that it has not yet reached."""
    found = []
    for start, part in sorted(run.early.items()):
        if start >= run.plan.first + run.trials:
            rows = [(len(block), block.tobytes()) for block in part.rows if block.size]
            found.append(StoredPart(start, part.tally.to_data(), rows))
    return found


def read_parts(stored: list[StoredPart]) -> dict[int, Part]:
    """Rebuild a run's early parts from its checkpoint, by the trial at which each starts."""
    parts = {}
    for part in stored:
        rows = [np.frombuffer(content, np.uint8).reshape(count, -1) for count, content in part.rows]
        parts[part.start] = Part(Tally.from_data(part.tally), rows)
    return parts


def _parts_at(start: int, count: int, group: Group, sent: SentGroup) -> PartsByRun | None:
    """Give each run's early part of so many trials from `start`; or None, if any lacks it."""
    if start not in sent.trials or start + count > sent.next_edge(start):
        return None
    parts = {}
    for place, run in enumerate(group.all_runs):
        if start in sent.runs[place].trials:
            part = run.early.get(start)
            if part is None or part.tally.trials != count:
                return None
            parts[place] = part
    return parts
