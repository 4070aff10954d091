"""What a worker does with a range of trials: play them in batches, and tally them."""

import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.compare import Paired
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import Simulation
from cardsim_parallel.parallel.task import Pieces, Task
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.milestones import OUTLINED, next_milestone
from cardsim_parallel.stats.samples import Samples, tally_trials
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.score import Written, write_lines

BATCH_SECONDS = 0.05  # a longer batch could not be interrupted or handed back soon enough
PART_BYTES = 4_000_000


@dataclass
class Part:
    """One run's results for some consecutive trials. None reaches across a kept milestone."""

    tally: Tally = field(default_factory=Tally)
    score: list[Bytes] = field(default_factory=list)  # blocks of lines, or of a study's values
    written: list[Written] = field(default_factory=list)  # in place of those, with a score file
    seconds: float = 0.0  # that playing them took


Parts: TypeAlias = dict[int, Part]  # of the same trials, by the run's place in its team


class Member(NamedTuple):
    """A run, as a worker needs to know it."""

    simulation: Simulation
    trials: range  # that it lacks
    line_ending: bytes | None  # None if no score is kept
    score_file: Path | None  # to write its lines in, where they belong
    keeps_milestones: bool
    runs_users_code: bool

    @classmethod
    def of(cls, plan: Plan, done: int, score_file: Path | None = None) -> Self:
        ending = plan.line_ending if plan.score_width else None
        return cls(
            simulation=plan.simulation,
            trials=range(done, plan.trials),
            line_ending=ending,
            score_file=score_file,
            keeps_milestones=not plan.in_memory,
            runs_users_code=plan.runs_users_code,
        )


class Job:
    """Plays teams: runs that go through their trials together. Each team is a stream."""

    def __init__(self, teams: Mapping[int, Sequence[Member]]) -> None:
        self.teams = teams
        self._seconds: dict[int, float] = {}  # for a trial of each team, as last timed

    def __call__(self, task: Task) -> Pieces[Parts]:
        _keep_freed_memory()
        team, batches = self.teams[task.stream], _Batches()
        edges = {edge for member in team for edge in (member.trials.start, member.trials.stop)}
        if team[0].runs_users_code:
            edges.add(OUTLINED[0])
        start = task.trials.start
        while start < task.trials.stop:
            stop = min([task.trials.stop, *(x for x in edges if x > start)])
            stop = min(stop, next_milestone(start)) if team[0].keeps_milestones else stop
            deadline, parts, done = time.perf_counter() + task.seconds, Parts(), start
            try:
                while done < stop:
                    done = self._play(task.stream, range(done, stop), batches, parts)
                    if time.perf_counter() >= deadline or _size(parts) >= PART_BYTES:
                        break
            except Exception:
                if done > start:  # the trials before an error are kept
                    yield done - start, parts
                raise
            yield done - start, parts
            start = done

    def _play(self, stream: int, trials: range, batches: "_Batches", parts: Parts) -> int:
        """Add one batch from the front of these trials to the parts, and say where it ended."""
        team = {i: x for i, x in enumerate(self.teams[stream]) if trials.start in x.trials}
        profiles = [member.simulation.profile for member in team.values()]
        seconds = self._seconds.get(stream) or sum(profile.seconds or 1 for profile in profiles)
        size = min(int(BATCH_SECONDS / seconds), *(profile.batch for profile in profiles))
        end = trials.start + max(1, size)
        trials = trials[: end + -end % profiles[0].block - trials.start]

        began = time.perf_counter()
        trials, drawn = batches.play([member.simulation for member in team.values()], trials)
        added, took = {}, time.perf_counter() - began
        for i, member in team.items():
            batch, earlier = batches.of(member.simulation, trials), parts.get(i, Part())
            tally = earlier.tally + tally_trials(batch, trials)
            score = _score(member, batch, trials)
            if member.score_file:
                written = write_lines(member.score_file, trials.start, score[0])
                added[i] = Part(tally, [], [*earlier.written, written], earlier.seconds + took)
            else:
                added[i] = Part(tally, earlier.score + score, [], earlier.seconds + took)
        parts |= added
        if drawn:
            self._seconds[stream] = (time.perf_counter() - began) / drawn
        return trials.stop


class _Batches:
    """Each simulation's latest batch. Pairs share it, and a block may outlast a milestone."""

    def __init__(self) -> None:
        self._latest: dict[int, Batch] = {}

    def play(self, simulations: list[Simulation], trials: range) -> tuple[range, int]:
        """Returns the trials that they all now have, and the most that any drew to get them."""
        sides = [(x.first, x.other) if isinstance(x, Paired) else (x,) for x in simulations]
        drawn = 0
        for key, simulation in {id(side): side for both in sides for side in both}.items():
            batch = self._latest.get(key)
            if not (isinstance(batch, Samples) and (trials.start in batch.trials or batch.error)):
                batch = self._latest[key] = simulation.play(trials)
                drawn = max(drawn, len(batch.trials if isinstance(batch, Samples) else trials))
            if isinstance(batch, Samples):
                if batch.error and batch.trials.stop <= trials.start:
                    raise batch.error
                trials = trials[: batch.trials.stop - trials.start]
        return trials, drawn

    def of(self, simulation: Simulation, trials: range) -> Batch:
        if isinstance(simulation, Paired):
            sides = self.of(simulation.first, trials), self.of(simulation.other, trials)
            return simulation.combine(*sides, trials)
        return self._latest[id(simulation)]


def _score(member: Member, batch: Batch, trials: range) -> list[Bytes]:
    profile, ending = member.simulation.profile, member.line_ending
    if profile.keeps_values and isinstance(batch, Samples):
        return [batch.of_trials(trials).kept_values()]
    if ending is None:
        return []
    width = profile.score_width
    if batch.score is None or batch.score.shape != (len(trials), width):
        raise ValueError(f"Batch.score needs a row of {width} bytes for each {profile.unit}")
    if not ending:
        return [np.asarray(batch.score, np.uint8)]
    lines = np.empty((len(trials), width + len(ending)), np.uint8)
    lines[:, :width] = batch.score
    lines[:, width:] = np.frombuffer(ending, np.uint8)
    return [lines]


def _size(parts: Parts) -> int:
    return sum(block.size for part in parts.values() for block in part.score)


@functools.cache
def _keep_freed_memory() -> None:
    """Once glibc has seen a block this large freed, it stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of a fast game's time.
    """
    np.empty(24_000_000, np.uint8)
