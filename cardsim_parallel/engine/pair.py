"""Two simulations played on the same trials, as a third that keeps what their differences need."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.engine.simulation import GameBatch, PlayedBatch, Simulation, Summary
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.tally import Tally

FIRST, OTHER = "first", "other"
DIFFERENCE = "_diff"  # ends the key of a figure's difference


class PairTallies(NamedTuple):
    """All three are of the same trials."""

    first: Tally
    other: Tally
    pair: Tally


class Pair(Simulation):
    """Its columns are those that the two sides' figures rest on, with a prefix for the side.

    A difference then has the error of a paired comparison, which is small when the two sides move
    together.
    """

    def __init__(self, first: Simulation, other: Simulation) -> None:
        self.first, self.other = first, other
        self.identity, self.labels, self.cost = other.identity, other.labels, other.cost

    def play(self, trials: range) -> PlayedBatch:
        return self.combine([side.play(trials) for side in self.sides()], trials)

    def sides(self) -> Sequence[Simulation]:
        return [self.first, self.other]

    def combine(self, batches: Sequence[PlayedBatch], trials: range) -> PlayedBatch:
        first, other = batches
        assert isinstance(first, GameBatch) and isinstance(other, GameBatch)
        by_side = {FIRST: first.batch, OTHER: other.batch}
        columns, pairs = {}, dict[tuple[str, str], None]()
        for figure in self._columns_by_figure:
            for side, name, at in figure:
                columns[column_name(side, name, at)] = _place(by_side[side].columns[name], at)
            for a, b in itertools.combinations(figure, 2):
                pairs[column_name(*a), column_name(*b)] = None
        return GameBatch(Batch(columns, list(pairs)), trials)

    def summarize(self, tally: Tally) -> Summary:
        """Say nothing, since a difference needs the two sides' own tallies as well."""
        return Summary({}, Estimate(None, None))

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return []

    def differences(self, tallies: PairTallies) -> Mapping[str, AnyEstimate]:
        """Give the other side's figures less the first's, by key."""
        return self._differences(tallies)

    def _differences(self, tallies: PairTallies) -> dict[str, Estimate]:
        first, found = self.first.estimates(tallies.first), {}
        for key, other in self.other.estimates(tallies.other).items():
            if key not in first:
                continue
            a, b = _in_pair(OTHER, other), _in_pair(FIRST, first[key])
            columns = [name for name, _ in (*a.slopes, *b.slopes)]
            if a.slopes and b.slopes and all(name in tallies.pair.sums for name in columns):
                found[key] = replace(tallies.pair.difference(a, b), name=a.name, percent=a.percent)
        return found

    def own_figures(self, tallies: PairTallies) -> dict[str, Estimate]:
        """Give the figures that only the two sides together have, by key."""
        return {}

    def difference_errors(self, tallies: PairTallies) -> dict[str, float | None]:
        """Give the errors that a precision is compared with: that of the headline's difference."""
        headline, differences = (
            self.first.summarize(tallies.first).headline,
            self._differences(tallies),
        )
        for key, estimate in self.first.estimates(tallies.first).items():
            if estimate.slopes == headline.slopes:
                return {"": differences[key].se if key in differences else None}
        return {}

    @functools.cached_property
    def _columns_by_figure(self) -> list[list[tuple[str, str, int]]]:
        """For each figure that both sides have, its columns: their side, name and place."""
        first, other = (x.estimates(x.tally_first_trial()) for x in (self.first, self.other))
        sides = {FIRST: first, OTHER: other}
        return [
            [(side, *column) for side in sides for column in sorted(sides[side][key].slopes)]
            for key in first
            if key in other and first[key].slopes and other[key].slopes
        ]


def column_name(side: str, column: str, at: int = 0) -> str:
    return f"{side}:{column}[{at}]"


def _in_pair(side: str, estimate: Estimate) -> Estimate:
    slopes = {(column_name(side, *column), 0): slope for column, slope in estimate.slopes.items()}
    return replace(estimate, slopes=slopes)


def _place(column: Array, at: int) -> Array:
    column = np.asarray(column)
    return column if column.ndim == 1 else column[:, min(at, column.shape[1] - 1)]
