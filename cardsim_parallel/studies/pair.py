"""Two conditions of a study on the same trials. Each figure is subtracted trial by trial."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.engine.pair import FIRST, OTHER, Pair, PairTallies, column_name
from cardsim_parallel.engine.simulation import Played
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.tally import Tally, product_name
from cardsim_parallel.studies.samples import FailedTrials, Samples


class ConditionPair(Pair):
    def combine(self, first: Played, other: Played, trials: range) -> Samples:
        """Make the pair's samples. A trial that failed on either side fails in the pair."""
        assert isinstance(first, Samples) and isinstance(other, Samples)
        rows = range(trials.start - trials.start % first.block, trials.stop)
        first, other = first.of_trials(rows), other.of_trials(rows)
        pair = Samples({}, trials=rows, block=first.block, returned=np.ones(len(rows), bool))
        pair.figures = {}
        for name in first.columns:
            if name in other.columns:
                a, b = column_name(FIRST, name), column_name(OTHER, name)
                pair.columns |= {a: first.columns[name], b: other.columns[name]}
                pair.pairs.append((a, b))
                with np.errstate(all="ignore"):  # as for infinity less infinity
                    pair.figures[name] = _values_or_nan(other, name) - _values_or_nan(first, name)
        failing = np.flatnonzero(~(first.succeeded() & other.succeeded()))
        if failing.size:
            pair.failed.append(FailedTrials("either", "", failing + rows.start))
        for side in (first, other):
            if side.returned is not None:
                pair.returned = side.returned & pair.returned
        return pair

    def differences(self, tallies: PairTallies) -> dict[str, Estimate]:
        return {name: x.difference(of_shares) for name, x, of_shares in _by_figure(tallies)}

    def difference_errors(self, tallies: PairTallies) -> dict[str, float | None]:
        return {
            name: totals.stopping_error(totals.difference(of_shares), of_shares)
            for name, totals, of_shares in _by_figure(tallies)
        }


def _by_figure(tallies: PairTallies) -> Iterator[tuple[str, FigureTotals, bool]]:
    """Yield each figure's name, the totals of its difference, and whether it is a share."""
    first = tallies.first.figure_totals()
    for name, other in tallies.other.figure_totals().items():
        if name in first and (totals := _difference_totals(tallies.pair, name)):
            yield name, totals, other.is_share and first[name].is_share


def _difference_totals(pair: Tally, figure: str) -> FigureTotals | None:
    """Add up a figure's difference over the trials in which both sides gave the figure."""
    own = (pair.by_figure or {}).get(figure)
    a, b = column_name(OTHER, figure), column_name(FIRST, figure)
    if a not in pair.sums or (own and (own.blocks or pair.failures)):
        return own
    # The sums give these exactly, without rounding each trial's difference.
    aa, ab, bb = (pair.sums[product_name(*x)][0] for x in ((a, a), (a, b), (b, b)))
    total, squares = pair.sums[a][0] - pair.sums[b][0], aa - 2 * ab + bb
    return replace(own or FigureTotals(), count=pair.samples, total=total, squares=squares)


def _values_or_nan(samples: Samples, figure: str) -> Array:
    values = samples.values[figure].astype(np.float64, copy=False)
    return values if samples.returned is None else np.where(samples.returned, values, np.nan)
