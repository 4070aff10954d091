"""What a worker does with a range of trials: play them in batches, and add them up into parts."""

import bisect
import contextlib
import functools
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, round_up
from cardsim_parallel.engine.simulation import BATCH_SECONDS, PlayedBatch, Simulation
from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.task import PartCosts, Task, YieldedParts
from cardsim_parallel.stats.milestones import is_stored_milestone, next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.score import LinesFile, Written
from cardsim_parallel.storage.tally_json import tally_digest

PART_BYTES = 4_000_000
BYTES_A_TOTAL = 100
LONGEST_BATCH_SECONDS = 0.25
FEWEST_TOTALS_DIGESTED = 200  # by a worker; adding fewer up twice costs more than it saves


@dataclass
class Part:
    """One run's results for some consecutive trials. None reaches across a kept milestone."""

    tally: Tally = field(default_factory=Tally)
    rows: list[Bytes] = field(default_factory=list)  # in blocks
    written: list[Written] = field(default_factory=list)  # in place of those, if it wrote them
    seconds: float = 0.0  # that playing them took
    digest: str | None = None  # of the run's whole tally at its end, if the worker could tell

    def __add__(self, later: "Part") -> "Part":
        return Part(
            tally=self.tally + later.tally,
            rows=self.rows + later.rows,
            written=self.written + later.written,
            seconds=self.seconds + later.seconds,
        )

    @property
    def rows_size(self) -> int:
        return sum(block.size for block in self.rows)

    @property
    def nbytes(self) -> int:
        """Roughly its size, under NumPy's name, which the scheduler asks for."""
        return self.rows_size + BYTES_A_TOTAL * self.tally.size


PartsByRun: TypeAlias = dict[int, Part]  # of the same trials, by the run's place in its group


class GroupParts(NamedTuple):
    """What a task yields, for some trials of one group."""

    group: int  # its place in its queue
    by_run: PartsByRun


class SentRun(NamedTuple):
    """A run, as a worker needs to know it."""

    simulation: Simulation
    trials: range  # that it lacks
    keeps_rows: bool
    line_ending: bytes
    lines_file: LinesFile | None  # to write its lines in, where they belong
    first_trial: int  # of the whole run, and so of that file
    stops_from: int | None  # the first milestone at which its parts end; None for none
    first_milestone: int | None  # that is stored; None for none


class SentGroup(NamedTuple):
    """A group, as a worker needs to know it.

    Groups lie end to end in a queue, so that one task can play many short ones. A *position* counts
    along that queue.
    """

    start: int  # the position of its first trial
    trials: range  # that any of its runs lacks
    runs: Sequence[SentRun]

    def position_of(self, trial: int) -> int:
        return self.start + trial - self.trials.start

    def trials_at(self, positions: range) -> range:
        """Give those of its trials that lie at these positions, which begin within it."""
        return self.trials[positions.start - self.start : positions.stop - self.start]

    def next_edge(self, start: int) -> int:
        """Find where a part from this trial must end: where a run joins, leaves or takes stock."""
        edges = []
        for run in self.runs:
            edges += [run.trials.start, run.trials.stop]
            if run.stops_from:
                edges += [run.stops_from, next_milestone(max(start, run.stops_from))]
        return min(edge for edge in edges if edge > start)


def group_at(groups: Sequence[SentGroup], position: int) -> int:
    """Give the place of the group in which a position lies, or in the gap after which it does."""
    return bisect.bisect_right(groups, position, key=lambda group: group.start) - 1


@dataclass
class _Timings:
    """What one group has taken in this process, in seconds."""

    each_trial: float = 0.0  # of its last batch; 0 before the first
    quickest_batch: float = math.inf
    quickest_adding: float = math.inf  # of adding up a batch


class PartPlayer:
    """Plays the tasks of some queues.

    Attributes:
        costs: Of the latest part, for the scheduler.
    """

    def __init__(self, queues: Mapping[int, Sequence[SentGroup]], gives_digests: bool) -> None:
        """Take the groups of each queue, by its number.

        If it `gives_digests`, a part comes with its `digest` where that would help the parent.
        """
        self.costs = PartCosts()
        self._gives_digests = gives_digests
        self._queues = queues
        self._timings: dict[tuple[int, int], _Timings] = {}  # by queue, and place within it

    def __call__(self, task: Task) -> YieldedParts[GroupParts]:
        _keep_freed_memory()
        groups = self._queues[task.queue]
        position = task.trials.start
        while position < task.trials.stop:
            place = group_at(groups, position)
            timings = self._timings.setdefault((task.queue, place), _Timings())
            trials = groups[place].trials_at(range(position, task.trials.stop))
            for count, parts in self._parts(groups[place], trials, task.seconds, timings):
                yield count, GroupParts(place, parts)
                position += count
            if not trials:  # a gap, which lets the next group's blocks lie whole within tasks
                gap = min(groups[place + 1].start, task.trials.stop) - position
                yield gap, GroupParts(place, {})
                position += gap

    def _parts(
        self, group: SentGroup, trials: range, seconds: float, timings: _Timings
    ) -> YieldedParts[PartsByRun]:
        """Play some of a group's trials, in parts of at most about so many seconds."""
        latest = _LatestBatches()
        totals = None
        if self._gives_digests:
            totals = _RunningTotals(group.runs, trials.start)
        start = trials.start
        while start < trials.stop:
            stop = min(trials.stop, group.next_edge(start))
            deadline = time.perf_counter() + seconds
            parts: PartsByRun = {}
            done = start
            try:
                while done < stop:
                    done = self._add_batch(group, range(done, stop), latest, parts, timings)
                    size = sum(part.rows_size for part in parts.values())
                    self.costs.trial_size = size / (done - start)
                    if time.perf_counter() >= deadline or size >= PART_BYTES:
                        break
            except Exception:
                if done > start:  # the trials before an error are kept
                    yield done - start, parts
                raise
            if totals:
                totals.add(parts, end=done)
            yield done - start, parts
            start = done

    def _add_batch(
        self,
        group: SentGroup,
        trials: range,
        latest: "_LatestBatches",
        parts: PartsByRun,
        timings: _Timings,
    ) -> int:
        """Add one batch from the front of these trials to the parts, and say where it ended."""
        runs = {place: run for place, run in enumerate(group.runs) if trials.start in run.trials}
        simulations = [run.simulation for run in runs.values()]
        began = time.perf_counter()
        trials, drawn = latest.play(simulations, _first_batch(simulations, trials, timings))
        played_at = time.perf_counter()
        added = {}
        for place, run in runs.items():
            batch = latest.of(run.simulation, trials)
            added[place] = _part_of(run, batch, trials, seconds=played_at - began)
            if place in parts:
                added[place] = parts[place] + added[place]
        parts.update(added)  # all at once, since an error above must leave them in step
        ended = time.perf_counter()
        timings.quickest_adding = min(timings.quickest_adding, ended - played_at)
        self.costs.fixed_seconds = timings.quickest_adding
        if drawn:
            timings.each_trial = (ended - began) / drawn
            timings.quickest_batch = min(timings.quickest_batch, ended - began)
        return trials.stop


def _first_batch(simulations: list[Simulation], trials: range, timings: _Timings) -> range:
    """Take as many trials from the front of these as the simulations should play at once."""
    costs = [simulation.cost for simulation in simulations]
    size = min(cost.batch for cost in costs)
    if not costs[0].stops_in_time:
        each_trial = timings.each_trial or sum(cost.seconds or 1 for cost in costs)
        seconds = BATCH_SECONDS
        # A user's game may take a fixed time for any batch, which must not keep batches small.
        if timings.each_trial and not costs[0].seconds:
            seconds = max(seconds, min(3 * timings.quickest_batch, LONGEST_BATCH_SECONDS))
        size = min(size, int(seconds / each_trial))
    end = round_up(trials.start + max(1, size), costs[0].block)
    return range(trials.start, min(end, trials.stop))


class _LatestBatches:
    """What each simulation last gave. Pairs share it, and a block may outlast a milestone."""

    def __init__(self) -> None:
        self._by_id: dict[int, PlayedBatch] = {}

    def play(self, simulations: list[Simulation], trials: range) -> tuple[range, int]:
        """Play whichever of their sides lack the first of these trials.

        Returns the trials that they all now have, and the most that any drew to get them.
        """
        drawn = 0
        for simulation in simulations:
            for side in simulation.sides():
                batch = self._by_id.get(id(side))
                if batch is None or not (trials.start in batch.trials or batch.error):
                    batch = side.play(trials)
                    self._by_id[id(side)] = batch
                    drawn = max(drawn, len(batch.trials))
                if batch.error and batch.trials.stop <= trials.start:
                    raise batch.error
                trials = range(trials.start, min(trials.stop, batch.trials.stop))
        return trials, drawn

    def of(self, simulation: Simulation, trials: range) -> PlayedBatch:
        batches = [self._by_id[id(side)] for side in simulation.sides()]
        return simulation.combine(batches, trials)


class _RunningTotals:
    """The whole tallies of the runs that a task plays from their first trial.

    Most of a run's milestones come early, and the digest of many totals takes longer than a few
    trials do. Worked out here, those digests are shared among the workers.
    """

    def __init__(self, runs: Sequence[SentRun], start: int) -> None:
        """`start` is the first trial that the task plays of these runs."""
        self._runs = runs
        self._by_place: dict[int, Tally] = {}
        for place, run in enumerate(runs):
            if run.first_milestone and run.first_trial == run.trials.start == start:
                self._by_place[place] = Tally()

    def add(self, parts: PartsByRun, end: int) -> None:
        """Add the next parts, and give them their digests if their `end` is a milestone."""
        for place in self._by_place.keys() & parts.keys():
            earlier = self._by_place.pop(place)
            part = parts[place]
            if part.tally.size < FEWEST_TOTALS_DIGESTED:
                continue
            # The parent adds them up too, and then tells of any that do not fit together.
            with contextlib.suppress(InputError):
                tally = earlier + part.tally
                self._by_place[place] = tally
                if is_stored_milestone(end, self._runs[place].first_milestone):
                    part.digest = tally_digest(tally)


def _part_of(run: SentRun, batch: PlayedBatch, trials: range, seconds: float) -> Part:
    """Add up some of a batch's trials. Their lines go straight into the run's file, if they may."""
    tally = batch.tally(trials)
    if run.lines_file:
        written = run.lines_file.write(trials.start - run.first_trial, _rows(run, batch, trials))
        return Part(tally, written=[written], seconds=seconds)
    if run.keeps_rows:
        return Part(tally, rows=[_rows(run, batch, trials)], seconds=seconds)
    return Part(tally, seconds=seconds)


def _rows(run: SentRun, batch: PlayedBatch, trials: range) -> Bytes:
    """Give what is kept of these trials, with any line endings."""
    rows = batch.rows(trials)
    width = run.simulation.line_width
    if rows is None or (width and rows.shape != (len(trials), width)):
        unit = run.simulation.labels.unit
        raise ValueError(f"Batch.score needs a row of {width} bytes for each {unit}")
    if not run.line_ending:
        return np.ascontiguousarray(rows, np.uint8)
    lines = np.empty((len(trials), width + len(run.line_ending)), np.uint8)
    lines[:, :width] = rows
    lines[:, width:] = np.frombuffer(run.line_ending, np.uint8)
    return lines


@functools.cache
def _keep_freed_memory() -> None:
    """Free one large block, after which glibc stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of a fast run's time.
    """
    np.empty(24_000_000, np.uint8)
