"""The batches of a study, whose trials may fail, and may be drawn in blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.stats.batch import Batch, tally_batch
from cardsim_parallel.stats.float_sums import Sums, block_sums, exact_sums
from cardsim_parallel.stats.tally import Failure, Tally


class FailedTrials(NamedTuple):
    """Some trials that failed alike."""

    kind: str
    message: str
    trials: Ints  # rising


@dataclass(frozen=True, kw_only=True)
class Samples(Batch):
    """Its columns are float64 or bool. If every trial failed, it has none."""

    trials: range  # its rows: whole blocks, and so perhaps more than were asked for
    block: int = 1
    failed: Sequence[FailedTrials] = ()  # their rows mean nothing
    sums: Sums | None = None  # of all its trials, in place of columns that nothing else needs
    error: Exception | None = None  # it ends the run, at the trial after the last row

    def of_trials(self, trials: range) -> "Samples":
        """Some of its trials."""
        rows = slice(trials.start - self.trials.start, trials.stop - self.trials.start)
        columns = {name: values[rows] for name, values in self.columns.items()}
        failed = [
            failure._replace(trials=among)
            for failure in self.failed
            if len(
                among := failure.trials[
                    (failure.trials >= trials.start) & (failure.trials < trials.stop)
                ]
            )
        ]
        return Samples(columns, self.pairs, trials=trials, block=self.block, failed=failed)

    def succeeded(self) -> Array:
        """For each row, whether its trial did."""
        rows = np.ones(len(self.trials), bool)
        for failure in self.failed:
            rows[failure.trials - self.trials.start] = False
        return rows

    def kept_values(self) -> Bytes:
        """A row of little-endian float64 for each trial that succeeded, sorted by column name."""
        if not self.columns:
            return np.empty((0, 0), np.uint8)
        table = np.column_stack([self.columns[name] for name in sorted(self.columns)])
        return np.ascontiguousarray(table[self.succeeded()], "<f8").view(np.uint8)


def tally_trials(batch: Batch, trials: range) -> Tally:
    """A plain batch holds exactly these trials. Samples may hold more, which are left out."""
    if not isinstance(batch, Samples):
        return tally_batch(batch, trials)
    tally = Tally(len(trials))
    if batch.sums:
        assert trials == batch.trials
        return replace(tally, sums={name: [total] for name, total in batch.sums.items()})
    for kind, message, failed in batch.of_trials(trials).failed if batch.failed else ():
        tally += Tally(failures={kind: Failure(len(failed), int(failed[0]), message)})
    if not tally.samples:
        return tally
    # The part of a block is its rounded sums so far, less its rounded sums before that part. So the
    # parts of a block add up to the same, wherever it was cut.
    first = trials.start - trials.start % batch.block
    before = _sums(batch.of_trials(range(first, trials.start))) if first < trials.start else {}
    for name, total in _sums(batch.of_trials(range(first, trials.stop))).items():
        tally.sums[name] = [total - before[name] if before else total]
    return tally


def _sums(batch: Samples) -> Sums:
    """For samples that start where a block does."""
    columns, rows = batch.columns, len(batch.trials)
    ends = [*range(batch.block, rows, batch.block), rows] if batch.block > 1 else [rows]
    if batch.failed:
        succeeded = batch.succeeded()
        columns = {name: values[succeeded] for name, values in columns.items()}
        ends = np.cumsum(succeeded)[np.array(ends) - 1].tolist()
    if not ends[-1]:
        return {}
    pairs = batch.pairs or ()
    return block_sums(columns, pairs, ends) if batch.block > 1 else exact_sums(columns, pairs)
