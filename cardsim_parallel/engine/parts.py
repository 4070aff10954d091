"""What a worker does with a range of trials: play them in batches, and add them up into parts."""

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Bytes, round_up
from cardsim_parallel.engine.pair import Pair
from cardsim_parallel.engine.simulation import Played, Simulation
from cardsim_parallel.parallel.task import Pieces, Task
from cardsim_parallel.stats.milestones import OUTLINED, next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.score import Written, write_lines

BATCH_SECONDS = 0.05  # a longer batch could not be interrupted or handed back soon enough
PART_BYTES = 4_000_000


@dataclass
class Part:
    """One run's results for some consecutive trials. None reaches across a kept milestone."""

    tally: Tally = field(default_factory=Tally)
    rows: list[Bytes] = field(default_factory=list)  # in blocks
    written: list[Written] = field(default_factory=list)  # in place of those, if it wrote them
    seconds: float = 0.0  # that playing them took


Parts: TypeAlias = dict[int, Part]  # of the same trials, by the run's place in its group


class Member(NamedTuple):
    """A run, as a worker needs to know it."""

    simulation: Simulation
    trials: range  # that it lacks
    keeps_rows: bool
    line_ending: bytes
    lines_file: Path | None  # to write its lines in, where they belong
    stops_at_milestones: bool


class PartPlayer:
    """Plays the tasks of some groups of runs. Each group is one of the scheduler's queues."""

    def __init__(self, groups: Mapping[int, Sequence[Member]], runs_users_code: bool) -> None:
        self._groups, self._runs_users_code = groups, runs_users_code
        self._seconds: dict[int, float] = {}  # for a trial of each group, as last timed

    def __call__(self, task: Task) -> Pieces[Parts]:
        _keep_freed_memory()
        latest, start = _LatestPlayed(), task.trials.start
        while start < task.trials.stop:
            stop = min(task.trials.stop, self._next_edge(task.queue, start))
            deadline, parts, done = time.perf_counter() + task.seconds, Parts(), start
            try:
                while done < stop:
                    done = self._add_batch(task.queue, range(done, stop), latest, parts)
                    if time.perf_counter() >= deadline or _size(parts) >= PART_BYTES:
                        break
            except Exception:
                if done > start:  # the trials before an error are kept
                    yield done - start, parts
                raise
            yield done - start, parts
            start = done

    def _next_edge(self, queue: int, start: int) -> int:
        """Find where a part must end: where a member joins or leaves, or takes stock."""
        group = self._groups[queue]
        edges = [edge for member in group for edge in (member.trials.start, member.trials.stop)]
        if group[0].stops_at_milestones:
            edges.append(next_milestone(start))
            if self._runs_users_code:
                edges.append(OUTLINED[0])
        return min(edge for edge in edges if edge > start)

    def _add_batch(self, queue: int, trials: range, latest: "_LatestPlayed", parts: Parts) -> int:
        """Add one batch from the front of these trials to the parts, and say where it ended."""
        members = {i: x for i, x in enumerate(self._groups[queue]) if trials.start in x.trials}
        costs = [member.simulation.cost for member in members.values()]
        seconds = self._seconds.get(queue) or sum(cost.seconds or 1 for cost in costs)
        size = min(int(BATCH_SECONDS / seconds), *(cost.batch for cost in costs))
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
                lines = _rows(member, played, trials)
                part.written.append(write_lines(member.lines_file, trials.start, lines))
            elif member.keeps_rows:
                part.rows.append(_rows(member, played, trials))
        parts |= added  # all at once, since an error above must leave them in step
        if drawn:
            self._seconds[queue] = (time.perf_counter() - began) / drawn
        return trials.stop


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


def _size(parts: Parts) -> int:
    return sum(block.size for part in parts.values() for block in part.rows)


@functools.cache
def _keep_freed_memory() -> None:
    """Free one large block, after which glibc stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of a fast run's time.
    """
    np.empty(24_000_000, np.uint8)
