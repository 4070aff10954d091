"""What the trials of a study gave. They may fail, and may be drawn in blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.engine.simulation import Played
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.float_sums import Sums, block_sums, exact_sums
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.points import Labels
from cardsim_parallel.stats.tally import Failure, Tally, product_name


class FailedTrials(NamedTuple):
    """Some trials that failed alike."""

    kind: str
    message: str
    trials: Ints  # rising


@dataclass
class Samples(Played):
    """The figures of some trials, as columns of float64 or bool. If all raised, it has none.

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
    summed: Mapping[str, FigureTotals] | None = None  # in place of columns that nothing else needs
    needs: Sequence[Need] = ()  # of formulas
    for_formulas: dict[str, Floats] = field(default_factory=dict)  # the columns that those name
    labels: dict[str, Labels] = field(default_factory=dict)  # as in a Tally
    repeats: tuple[str, str] | None = None  # likewise
    error: Exception | None = None

    @property
    def values(self) -> Mapping[str, Array]:
        return self.columns if self.figures is None else self.figures

    def of_trials(self, trials: range) -> "Samples":
        """Cut out some of its trials."""
        if trials == self.trials:
            return self
        rows = slice(trials.start - self.trials.start, trials.stop - self.trials.start)
        failed = []
        for failure in self.failed:
            among = (failure.trials >= trials.start) & (failure.trials < trials.stop)
            if among.any():
                failed.append(failure._replace(trials=failure.trials[among]))
        return Samples(
            {name: values[rows] for name, values in self.columns.items()},
            pairs=self.pairs,
            trials=trials,
            block=self.block,
            failed=failed,
            figures=self.figures and {name: x[rows] for name, x in self.figures.items()},
            returned=None if self.returned is None else self.returned[rows],
            needs=self.needs,
            labels=self.labels,
            repeats=self.repeats,
            for_formulas={name: values[rows] for name, values in self.for_formulas.items()},
        )

    def values_or_nan(self, figure: str) -> Floats:
        """Give a figure as floats, which are not finite where a trial lacks it."""
        values = self.values[figure].astype(np.float64, copy=False)
        return values if self.returned is None else np.where(self.returned, values, np.nan)

    def succeeded(self) -> Array:
        """Tell for each row whether its trial succeeded."""
        rows = np.ones(len(self.trials), bool)
        for failure in self.failed:
            rows[failure.trials - self.trials.start] = False
        return rows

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
        if self.repeats is None and not self.labels:
            return tally
        return replace(tally, labels=self.labels if tally.returned else {}, repeats=self.repeats)

    def _add_up(self, trials: range) -> Tally:
        tally = Tally(len(trials))
        if self.summed:
            assert trials == self.trials
            for name, totals in self.summed.items():
                tally.sums[name] = [totals.total]
                tally.sums[product_name(name, name)] = [totals.squares]
            return replace(tally, by_figure=dict(self.summed), returned=len(trials))
        own = self.of_trials(trials)
        for kind, message, failed in own.failed:
            tally += Tally(failures={kind: Failure(len(failed), int(failed[0]), message)})
        # The part of a block is its rounded sums so far, less its rounded sums before that part. So
        # the parts of a block add up to the same, wherever it was cut.
        first = trials.start - trials.start % self.block
        whole = self.of_trials(range(first, trials.stop))
        sums, by_figure = _totals(whole)
        if first < trials.start:
            sums_before, by_figure_before = _totals(self.of_trials(range(first, trials.start)))
            sums = {name: total - sums_before.get(name, 0) for name, total in sums.items()}
            by_figure = {name: x - by_figure_before[name] for name, x in by_figure.items()}
        returned = len(trials) if own.returned is None else int(own.returned.sum())
        if tally.samples:
            tally.sums.update({name: [total] for name, total in sums.items()})
        for need in self.needs if returned else ():
            tally.for_formulas[need] = need.add_up(
                whole.for_formulas, first, trials.start, self.block
            )
        return replace(tally, by_figure=by_figure if returned else {}, returned=returned)


def _totals(batch: Samples) -> tuple[Sums, dict[str, FigureTotals]]:
    """Add up samples that start where a block does."""
    rows = batch.succeeded() if batch.failed else None
    sums, by_figure = _add_up(batch.columns, batch.pairs, rows, batch.block)
    if batch.figures is None:
        return sums, {name: by_figure.get(name, FigureTotals()) for name in batch.columns}
    for name, values in batch.figures.items():
        _, own = _add_up({name: values}, (), np.isfinite(values), batch.block)
        by_figure[name] = own.get(name, FigureTotals())
    return sums, {name: by_figure[name] for name in batch.figures}


def _add_up(
    columns: Mapping[str, Array], pairs: Sequence[tuple[str, str]], rows: Array | None, block: int
) -> tuple[Sums, dict[str, FigureTotals]]:
    """Add up the columns over the rows that are true, or over all."""
    length = max(map(len, columns.values()), default=0)
    if not length or (rows is not None and not rows.any()):
        return {}, {}
    ends = [*range(block, length, block), length] if block > 1 else [length]
    if rows is not None:
        columns = {name: values[rows] for name, values in columns.items()}
        ends = np.cumsum(rows)[np.array(ends) - 1].tolist()
    if block > 1:
        return block_sums(columns, pairs, ends)
    sums = exact_sums(columns, pairs)
    return sums, {
        name: FigureTotals(
            len(x), sums[name], sums[product_name(name, name)], float(x.min()), float(x.max())
        )
        for name, x in columns.items()
    }
