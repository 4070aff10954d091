"""What the trials of a study gave. They may fail, and may be drawn in blocks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats
from cardsim_parallel.engine.simulation import PlayedBatch
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.points import PointLabels
from cardsim_parallel.stats.tally import Failure, Tally
from cardsim_parallel.studies.adding_up import Added, add_up, finite_totals
from cardsim_parallel.studies.failures import CallEvents, FailedTrials, succeeded


@dataclass
class StudyBatch(PlayedBatch):
    """The figures of some trials, as columns of float64 or bool. If all raised, it has none.

    The column of an array is a table, with a row for each trial.

    A trial with one figure that is not finite has failed, and so is not in the tally's `sums`. Its
    other figures still count, in the tally's `by_figure`.
    """

    columns: dict[str, Array]
    _: KW_ONLY
    trials: range
    block: int = 1
    pairs: list[tuple[str, str]] = field(default_factory=list)  # whose products are added up
    failed: list[FailedTrials] = field(default_factory=list)  # whose rows of `columns` mean nothing
    # Each figure by trial, where it is not simply its column. It is not finite where it is missing.
    figures: dict[str, Array] | None = None
    returned: Array | None = None  # for each row, whether it gave figures; None if all did
    summed: Added | None = None  # in place of columns that nothing else needs
    needs: Sequence[Need] = ()  # of formulas
    for_formulas: dict[str, Floats] = field(default_factory=dict)  # the columns that those name
    labels: dict[str, PointLabels] = field(default_factory=dict)  # as in a Tally
    repeats: tuple[str, str] | None = None  # likewise
    events: CallEvents | None = None  # a pair has none
    error: Exception | None = None

    @property
    def values(self) -> Mapping[str, Array]:
        """Each figure by trial."""
        if self.figures is None:
            return self.columns
        return self.figures

    def with_needs(
        self, needs: Sequence[Need], column_of: Callable[[str, "StudyBatch"], Floats]
    ) -> "StudyBatch":
        """Give it with the needs of formulas. `column_of` works out a column that those name."""
        if not needs:
            return self
        for_formulas = {name: column_of(name, self) for name in figures_needed(needs)}
        return replace(self, needs=needs, for_formulas=for_formulas)

    def of_trials(self, trials: range) -> "StudyBatch":
        """Cut out some of its trials."""
        if trials == self.trials:
            return self
        rows = slice(trials.start - self.trials.start, trials.stop - self.trials.start)
        failed = []
        for failure in self.failed:
            among = (failure.trials >= trials.start) & (failure.trials < trials.stop)
            if among.any():
                failed.append(failure._replace(trials=failure.trials[among]))
        figures = None
        if self.figures is not None:
            figures = _cut(self.figures, rows)
        returned = None
        if self.returned is not None:
            returned = self.returned[rows]
        return StudyBatch(
            _cut(self.columns, rows),
            pairs=self.pairs,
            trials=trials,
            block=self.block,
            failed=failed,
            figures=figures,
            returned=returned,
            needs=self.needs,
            labels=self.labels,
            repeats=self.repeats,
            events=self.events,
            for_formulas=_cut(self.for_formulas, rows),
        )

    def values_or_nan(self, figure: str) -> Floats:
        """Give a figure as floats, which are not finite where a trial lacks it."""
        values = self.values[figure].astype(np.float64, copy=False)
        if self.returned is None:
            return values
        return nan_unless(self.returned, values)

    def succeeded(self) -> Array:
        """Tell for each row whether its trial succeeded."""
        return succeeded(self.failed, self.trials)

    def rows(self, trials: range) -> Bytes:
        """Give a row of little-endian float64 for each trial with figures, sorted by name."""
        own = self.of_trials(trials)
        if not own.values:
            return np.empty((0, 0), np.uint8)
        table = np.column_stack([own.values[name] for name in sorted(own.values)])
        if own.returned is not None:
            table = table[own.returned]
        return np.ascontiguousarray(table, "<f8").view(np.uint8)

    def tally(self, trials: range) -> Tally:
        tally = self._add_up(trials)
        labels = {}
        if tally.returned:
            labels = self.labels
        log = None
        if self.events:
            log = self.events.log_of(trials)
        return replace(tally, labels=labels, repeats=self.repeats, log=log)

    def _add_up(self, trials: range) -> Tally:
        if self.summed:
            assert trials == self.trials
            sums, by_figure = self.summed
            return Tally(len(trials), sums, by_figure=by_figure, returned=len(trials))
        own = self.of_trials(trials)
        tally = Tally(len(trials))
        for kind, message, failed in own.failed:
            tally += Tally(failures={kind: Failure(len(failed), int(failed[0]), message)})
        # The part of a block is its rounded sums so far, less its rounded sums before that part. So
        # the parts of a block add up to the same, wherever it was cut.
        first = trials.start - trials.start % self.block
        whole = self.of_trials(range(first, trials.stop))
        added = _totals(whole)
        if first < trials.start:
            added = added.less(_totals(self.of_trials(range(first, trials.start))))
        if tally.samples:
            tally.sums.update(added.sums)
        returned = len(trials)
        if own.returned is not None:
            returned = int(own.returned.sum())
        if not returned:
            return replace(tally, by_figure={}, returned=0)
        for need in self.needs:
            tally.for_formulas[need] = need.add_up(
                whole.for_formulas, first, trials.start, self.block
            )
        return replace(tally, by_figure=added.by_figure, returned=returned)


def figures_needed(needs: Sequence[Need]) -> set[str]:
    """Name the columns that some needs add up."""
    names: set[str] = set()
    for need in needs:
        names.update(need.figures)
    return names


def nan_unless(rows: Array, column: Array) -> Floats:
    """Give a column with NaN in all but the rows that are true."""
    return np.where(rows, column.T, np.nan).T


def _cut(columns: Mapping[str, Array], rows: slice) -> dict[str, Array]:
    return {name: column[rows] for name, column in columns.items()}


def _totals(batch: StudyBatch) -> Added:
    """Add up a batch that starts where a block does."""
    rows = None
    if batch.failed:
        rows = batch.succeeded()
    added = add_up(batch.columns, batch.pairs, rows, batch.block)
    if batch.figures is None:
        return added
    by_figure = {name: finite_totals(column, batch.block) for name, column in batch.figures.items()}
    return Added(added.sums, by_figure)
