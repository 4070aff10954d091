"""Two simulations played on the same trials, as a third whose figures are their differences.

Its columns are those that the two sides' figures rest on, with a prefix for the side. A difference
then has the error of a paired comparison, which is small when the two sides move together.
"""

import functools
import itertools
from dataclasses import dataclass, replace

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.engine.simulation import Profile, Simulation, Summary, tally_first_trial
from cardsim_parallel.report.figures import estimates_among
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.samples import FailedTrials, Samples
from cardsim_parallel.stats.tally import Tally, product_name
from cardsim_parallel.storage.checkpoint import Identity

FIRST, OTHER = "first", "other"


@dataclass(frozen=True)
class Paired:
    first: Simulation
    other: Simulation

    @property
    def identity(self) -> Identity:
        return self.other.identity

    @property
    def profile(self) -> Profile:
        return replace(self.other.profile, score_width=0, keeps_values=False, sheet_names=())

    def play(self, trials: range) -> Batch:
        return self.combine(self.first.play(trials), self.other.play(trials), trials)

    def combine(self, first: Batch, other: Batch, trials: range) -> Batch:
        """From what the two sides gave for these trials."""
        if isinstance(first, Samples) and isinstance(other, Samples):
            return _combine_samples(first, other, trials)
        batches = {FIRST: first, OTHER: other}
        columns = {
            _name(side, name, at): _place(batches[side].columns[name], at)
            for figure in self._columns_by_figure
            for side, name, at in figure
        }
        pairs = {
            (_name(*a), _name(*b)): None
            for figure in self._columns_by_figure
            for a, b in itertools.combinations(figure, 2)
        }
        return Batch(columns, list(pairs))

    def summarize(self, tally: Tally) -> Summary:
        """Nothing: a difference needs the two sides' own tallies as well. See `differences`."""
        return Summary({}, Estimate(None, None))

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return []

    @functools.cached_property
    def _columns_by_figure(self) -> list[list[tuple[str, str, int]]]:
        """For each figure that both sides have, its columns: their side, name and place."""
        first, other = (_estimates_of_one_trial(side) for side in (self.first, self.other))
        sides = {FIRST: first, OTHER: other}
        return [
            [(side, *column) for side in sides for column in sorted(sides[side][key].slopes)]
            for key in first
            if key in other and first[key].slopes and other[key].slopes
        ]


def differences(
    paired: Tally, first: dict[str, Estimate], other: dict[str, Estimate]
) -> dict[str, Estimate]:
    """The other side's figures less the first's, by key. All three are of the same trials."""
    found = {}
    for key in other:
        if key not in first:
            continue
        a, b = _in_pair(OTHER, other[key]), _in_pair(FIRST, first[key])
        columns = [name for name, _ in (*a.slopes, *b.slopes)]
        if a.slopes and b.slopes and all(name in paired.sums for name in columns):
            found[key] = replace(paired.difference(a, b), name=a.name, percent=a.percent)
    return found


def difference_totals(paired: Tally, figure: str) -> FigureTotals | None:
    """In a study: the totals of a figure's difference, where both sides gave the figure."""
    own = (paired.by_figure or {}).get(figure)
    a, b = _name(OTHER, figure, 0), _name(FIRST, figure, 0)
    if a not in paired.sums or (own and (own.blocks or paired.failures)):
        return own
    # The sums give these exactly, and are all that a pair stored without `by_figure` has.
    totals = [paired.sums[x][0] for x in (a, b)]
    aa, ab, bb = (paired.sums[product_name(*x)][0] for x in ((a, a), (a, b), (b, b)))
    total, squares = totals[0] - totals[1], aa - 2 * ab + bb
    return replace(own or FigureTotals(), count=paired.samples, total=total, squares=squares)


def _combine_samples(first: Samples, other: Samples, trials: range) -> Samples:
    """A trial that failed on either side fails in the pair."""
    rows = range(trials.start - trials.start % first.block, trials.stop)
    sides = {FIRST: first.of_trials(rows), OTHER: other.of_trials(rows)}
    shared = [name for name in first.columns if name in other.columns]
    columns = {_name(side, name, 0): sides[side].columns[name] for name in shared for side in sides}
    pairs = [(_name(FIRST, name, 0), _name(OTHER, name, 0)) for name in shared]
    failing = ~(sides[FIRST].succeeded() & sides[OTHER].succeeded())
    failed = (
        [FailedTrials("either", "", failing.nonzero()[0] + rows.start)] if failing.any() else []
    )
    with np.errstate(all="ignore"):  # as for infinity less infinity
        figures = {
            name: _or_nan(sides[OTHER], name) - _or_nan(sides[FIRST], name) for name in shared
        }
    returned = np.ones(len(rows), bool)
    for side in sides.values():
        if side.returned is not None:
            returned &= side.returned
    return Samples(
        columns,
        pairs,
        trials=rows,
        block=first.block,
        failed=failed,
        figures=figures,
        returned=returned,
    )


def _or_nan(samples: Samples, figure: str) -> Array:
    values = samples.values[figure].astype(np.float64, copy=False)
    return values if samples.returned is None else np.where(samples.returned, values, np.nan)


def _estimates_of_one_trial(simulation: Simulation) -> dict[str, Estimate]:
    tally = tally_first_trial(simulation)
    return estimates_among(simulation.summarize(tally).figures)


def _in_pair(side: str, estimate: Estimate) -> Estimate:
    slopes = {(_name(side, *column), 0): slope for column, slope in estimate.slopes.items()}
    return replace(estimate, slopes=slopes)


def _name(side: str, column: str, at: int) -> str:
    return f"{side}:{column}[{at}]"


def _place(column: Array, at: int) -> Array:
    column = np.asarray(column)
    return column if column.ndim == 1 else column[:, min(at, column.shape[1] - 1)]
