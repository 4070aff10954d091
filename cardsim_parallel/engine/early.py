"""Parts that ended while an earlier trial was still running. A folder keeps them over a stop."""

from collections.abc import Sequence

import numpy as np

from cardsim_parallel.engine.parts import Part, Parts, Section, next_edge
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.parallel.scheduler import Delivery
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import StoredPart


def known_deliveries(
    queue: int, groups: Sequence[Group], sections: Sequence[Section]
) -> list[Delivery[tuple[int, Parts]]]:
    """Give the early parts of a queue's groups, where they are just what playing would give."""
    deliveries = []
    for number, (group, section) in enumerate(zip(groups, sections, strict=True)):
        for start, first in group.runs[0].early.items():
            count = first.tally.trials
            parts = _parts_at(start, count, group, section)
            if parts:
                position = section.start + start - section.trials.start
                deliveries.append(
                    Delivery(queue, range(position, position + count), [(number, parts)])
                )
    return deliveries


def keep_early(
    delivery: Delivery[tuple[int, Parts]], groups: Sequence[Group], sections: Sequence[Section]
) -> None:
    """Give each run its parts of a delivery that came before its turn."""
    position = delivery.trials.start
    for number, parts in delivery.values:
        section = sections[number]
        position = max(position, section.start)
        # The signal that stopped the job may itself have made trials fail.
        if not any(part.tally.failures for part in parts.values()):
            for place, part in parts.items():
                groups[number].members[place].early[section.trials[position - section.start]] = part
        position += max((part.tally.trials for part in parts.values()), default=0)


def stored_parts(run: Run) -> list[StoredPart]:
    """Give those of a run's early parts that it has not yet reached."""
    found = []
    for start, part in sorted(run.early.items()):
        if start >= run.plan.first + run.trials:
            rows = [(len(block), block.tobytes()) for block in part.rows if block.size]
            found.append(StoredPart(start, part.tally.to_data(), rows))
    return found


def read_parts(stored: list[StoredPart]) -> dict[int, Part]:
    parts = {}
    for part in stored:
        rows = [np.frombuffer(content, np.uint8).reshape(count, -1) for count, content in part.rows]
        parts[part.start] = Part(Tally.from_data(part.tally), rows)
    return parts


def _parts_at(start: int, count: int, group: Group, section: Section) -> Parts | None:
    if start not in section.trials or start + count > next_edge(section.members, start):
        return None
    parts = {}
    for place, member in enumerate(section.members):
        if start in member.trials:
            part = group.members[place].early.get(start)
            if part is None or part.tally.trials != count:
                return None
            parts[place] = part
    return parts
