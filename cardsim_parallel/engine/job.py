"""What a worker does with a range of trials: play them in batches, and tally them."""

import functools
import time
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.parallel.task import Pieces, Task
from cardsim_parallel.stats.batch import tally_batch
from cardsim_parallel.stats.milestones import next_milestone
from cardsim_parallel.stats.tally import Tally

BATCH_SECONDS = 0.05  # a longer batch could not be interrupted or handed back soon enough
PART_BYTES = 4_000_000


class Part(NamedTuple):
    """The results of some consecutive trials. No part reaches across a milestone."""

    tally: Tally
    score: list[Bytes]  # blocks of lines, endings included


class Job:
    def __init__(self, plan: Plan) -> None:
        self.simulation, self.line_ending = plan.simulation, plan.line_ending
        self._seconds = plan.profile.seconds  # for a trial, as last timed

    def __call__(self, task: Task) -> Pieces[Part]:
        _keep_freed_memory()
        start = task.trials.start
        while start < task.trials.stop:
            stop = min(task.trials.stop, next_milestone(start))
            part = self.play(range(start, stop), task.seconds)
            yield part.tally.trials, part
            start += part.tally.trials

    def play(self, trials: range, seconds: float) -> Part:
        """The first of these trials: as many as fit in so many seconds, and in PART_BYTES."""
        tally, score = Tally(), list[Bytes]()
        deadline = (now := time.perf_counter()) + seconds
        while rest := trials[tally.trials :]:
            fitting = int(BATCH_SECONDS / self._seconds) if self._seconds else 1
            batch_trials = rest[: max(1, min(fitting, self.simulation.profile.batch))]
            batch = self.simulation.play(batch_trials)
            tally += tally_batch(batch, batch_trials)
            if self.line_ending:
                score.append(self._lines(batch.score, len(batch_trials)))
            began, now = now, time.perf_counter()
            self._seconds = (now - began) / len(batch_trials)
            if now >= deadline or sum(block.size for block in score) >= PART_BYTES:
                break
        return Part(tally, score)

    def _lines(self, score: Bytes | None, trials: int) -> Bytes:
        profile = self.simulation.profile
        width = profile.score_width
        if score is None or score.shape != (trials, width):
            raise ValueError(f"Batch.score needs a row of {width} bytes for each {profile.unit}")
        lines = np.empty((trials, width + len(self.line_ending)), np.uint8)
        lines[:, :width] = score
        lines[:, width:] = np.frombuffer(self.line_ending, np.uint8)
        return lines


@functools.cache
def _keep_freed_memory() -> None:
    """Once glibc has seen a block this large freed, it stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of a fast game's time.
    """
    np.empty(24_000_000, np.uint8)
