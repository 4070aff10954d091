"""What a worker does with a range of trials: play them in batches, and add them up into parts."""

import bisect
import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Bytes, round_up
from cardsim_parallel.engine.pair import Pair
from cardsim_parallel.engine.simulation import BATCH_SECONDS, Played, Simulation
from cardsim_parallel.parallel.task import PieceCosts, Pieces, Task
from cardsim_parallel.stats.milestones import next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.score import LinesFile, Written

PART_BYTES = 4_000_000
BYTES_A_TOTAL = 100
LONGEST_BATCH_SECONDS = 0.25


@dataclass
class Part:
    """One run's results for some consecutive trials. None reaches across a kept milestone."""

    tally: Tally = field(default_factory=Tally)
    rows: list[Bytes] = field(default_factory=list)  # in blocks
    written: list[Written] = field(default_factory=list)  # in place of those, if it wrote them
    seconds: float = 0.0  # that playing them took

    @property
    def rows_size(self) -> int:
        return sum(block.size for block in self.rows)

    @property
    def nbytes(self) -> int:
        """Roughly its size, under NumPy's name, which the scheduler asks for."""
        return self.rows_size + BYTES_A_TOTAL * self.tally.size


Parts: TypeAlias = dict[int, Part]  # of the same trials, by the run's place in its group


class Member(NamedTuple):
    """A run, as a worker needs to know it."""

    simulation: Simulation
    trials: range  # that it lacks
    keeps_rows: bool
    line_ending: bytes
    lines_file: LinesFile | None  # to write its lines in, where they belong
    first_line: int  # the trial with which that file starts
    stops_from: int | None  # the first milestone at which its parts end; None for none


class Section(NamedTuple):
    """A group's trials within one of the scheduler's queues.

    Groups lie end to end in a queue, so that one task can play many short ones.
    """

    start: int  # in the queue
    trials: range  # of the group
    members: Sequence[Member]


def section_at(sections: Sequence[Section], position: int) -> int:
    return bisect.bisect_right(sections, position, key=lambda section: section.start) - 1


class PartPlayer:
    """Plays the tasks of some queues. Each piece is the number of a section, and its parts."""

    def __init__(self, queues: Mapping[int, Sequence[Section]]) -> None:
        self.costs = PieceCosts()
        self._queues = queues
        self._seconds: dict[int, float] = {}  # for a trial of each group, by its members' id
        self._quickest: dict[int, float] = {}  # and for its quickest batch
        self._quickest_adding: dict[int, float] = {}  # and for adding one up

    def __call__(self, task: Task) -> Pieces[tuple[int, Parts]]:
        _keep_freed_memory()
        sections, position = self._queues[task.queue], task.trials.start
        while position < task.trials.stop:
            number = section_at(sections, position)
            section = sections[number]
            trials = section.trials[position - section.start : task.trials.stop - section.start]
            for count, parts in self._parts(section.members, trials, task.seconds):
                yield count, (number, parts)
                position += count
            if not trials:  # a gap, which lets the next section's blocks lie whole within tasks
                gap = min(sections[number + 1].start, task.trials.stop) - position
                yield gap, (number, {})
                position += gap

    def _parts(self, members: Sequence[Member], trials: range, seconds: float) -> Pieces[Parts]:
        latest, start = _LatestPlayed(), trials.start
        while start < trials.stop:
            stop = min(trials.stop, next_edge(members, start))
            deadline, parts, done = time.perf_counter() + seconds, Parts(), start
            try:
                while done < stop:
                    done = self._add_batch(members, range(done, stop), latest, parts)
                    size = sum(part.rows_size for part in parts.values())
                    self.costs.trial_size = size / (done - start)
                    if time.perf_counter() >= deadline or size >= PART_BYTES:
                        break
            except Exception:
                if done > start:  # the trials before an error are kept
                    yield done - start, parts
                raise
            yield done - start, parts
            start = done

    def _add_batch(
        self, group: Sequence[Member], trials: range, latest: "_LatestPlayed", parts: Parts
    ) -> int:
        """Add one batch from the front of these trials to the parts, and say where it ended."""
        members = {i: x for i, x in enumerate(group) if trials.start in x.trials}
        costs = [member.simulation.cost for member in members.values()]
        size = min(cost.batch for cost in costs)
        if not costs[0].stops_in_time:
            seconds = self._seconds.get(id(group)) or sum(cost.seconds or 1 for cost in costs)
            # A user's game may take a fixed time for any batch, which must not keep batches small.
            fixed = 0 if costs[0].seconds else self._quickest.get(id(group), 0)
            wanted = max(BATCH_SECONDS, min(3 * fixed, LONGEST_BATCH_SECONDS))
            size = min(size, int(wanted / seconds))
        end = round_up(trials.start + max(1, size), costs[0].block)
        trials = range(trials.start, min(end, trials.stop))

        began = time.perf_counter()
        trials, drawn = latest.play([member.simulation for member in members.values()], trials)
        added, took = {}, time.perf_counter() - began
        for i, member in members.items():
            played, old = latest.of(member.simulation, trials), parts.get(i, Part())
            tally = old.tally + played.tally(trials)
            part = added[i] = Part(tally, [*old.rows], [*old.written], old.seconds + took)
            if member.lines_file:
                lines, place = _rows(member, played, trials), trials.start - member.first_line
                part.written.append(member.lines_file.write(place, lines))
            elif member.keeps_rows:
                part.rows.append(_rows(member, played, trials))
        parts |= added  # all at once, since an error above must leave them in step
        adding = time.perf_counter() - began - took
        self.costs.fixed_seconds = min(adding, self._quickest_adding.get(id(group), adding))
        self._quickest_adding[id(group)] = self.costs.fixed_seconds
        if drawn:
            took = time.perf_counter() - began
            self._seconds[id(group)] = took / drawn
            self._quickest[id(group)] = min(took, self._quickest.get(id(group), took))
        return trials.stop


def next_edge(members: Sequence[Member], start: int) -> int:
    """Find where a part must end: where a member joins or leaves, or takes stock."""
    edges: list[int] = []
    for member in members:
        edges += member.trials.start, member.trials.stop
        if member.stops_from:
            edges += member.stops_from, next_milestone(max(start, member.stops_from))
    return min(edge for edge in edges if edge > start)


class _LatestPlayed:
    """What each simulation last gave. Pairs share it, and a block may outlast a milestone."""

    def __init__(self) -> None:
        self._by_id: dict[int, Played] = {}

    def play(self, simulations: list[Simulation], trials: range) -> tuple[range, int]:
        """Play whichever lack the first of these trials.

        Returns the trials that they all now have, and the most that any drew to get them.
        """
        sides: list[Simulation] = []
        for simulation in simulations:
            if isinstance(simulation, Pair):
                sides += [simulation.first, simulation.other]
            else:
                sides.append(simulation)
        drawn = 0
        for side in sides:
            played = self._by_id.get(id(side))
            if played is None or not (trials.start in played.trials or played.error):
                played = self._by_id[id(side)] = side.play(trials)
                drawn = max(drawn, len(played.trials))
            if played.error and played.trials.stop <= trials.start:
                raise played.error
            trials = range(trials.start, min(trials.stop, played.trials.stop))
        return trials, drawn

    def of(self, simulation: Simulation, trials: range) -> Played:
        if isinstance(simulation, Pair):
            first, other = self._by_id[id(simulation.first)], self._by_id[id(simulation.other)]
            return simulation.combine(first, other, trials)
        return self._by_id[id(simulation)]


def _rows(member: Member, played: Played, trials: range) -> Bytes:
    rows, width = played.rows(trials), member.simulation.line_width
    if rows is None or (width and rows.shape != (len(trials), width)):
        unit = member.simulation.labels.unit
        raise ValueError(f"Batch.score needs a row of {width} bytes for each {unit}")
    if not member.line_ending:
        return np.ascontiguousarray(rows, np.uint8)
    lines = np.empty((len(trials), width + len(member.line_ending)), np.uint8)
    lines[:, :width] = rows
    lines[:, width:] = np.frombuffer(member.line_ending, np.uint8)
    return lines


@functools.cache
def _keep_freed_memory() -> None:
    """Free one large block, after which glibc stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of a fast run's time.
    """
    np.empty(24_000_000, np.uint8)
