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

FIRST = "first"
OTHER = "other"
DIFFERENCE = "_diff"  # ends the key of a figure's difference

SideColumn = tuple[str, str, int]  # a column's side, its name, and the place within it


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
        self.first = first
        self.other = other
        self.identity = other.identity
        self.labels = other.labels
        self.cost = other.cost

    def play(self, trials: range) -> PlayedBatch:
        return self.combine([side.play(trials) for side in self.sides()], trials)

    def sides(self) -> Sequence[Simulation]:
        return [self.first, self.other]

    def combine(self, batches: Sequence[PlayedBatch], trials: range) -> PlayedBatch:
        first, other = batches
        assert isinstance(first, GameBatch) and isinstance(other, GameBatch)
        by_side = {FIRST: first.batch, OTHER: other.batch}
        columns = {}
        column_pairs: dict[tuple[str, str], None] = {}  # as a set that keeps its order
        for figure_columns in self._columns_by_figure:
            for side, name, at in figure_columns:
                columns[column_name(side, name, at)] = _place(by_side[side].columns[name], at)
            for one, another in itertools.combinations(figure_columns, 2):
                column_pairs[column_name(*one), column_name(*another)] = None
        return GameBatch(Batch(columns, list(column_pairs)), trials)

    def summarize(self, tally: Tally) -> Summary:
        """Say nothing, since a difference needs the two sides' own tallies as well."""
        return Summary({}, Estimate(None, None))

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return []

    def differences(self, tallies: PairTallies) -> Mapping[str, AnyEstimate]:
        """Give the other side's figures less the first's, by key."""
        return self._differences(tallies)

    def _differences(self, tallies: PairTallies) -> dict[str, Estimate]:
        first_estimates = self.first.estimates(tallies.first)
        found = {}
        for key, estimate in self.other.estimates(tallies.other).items():
            if key not in first_estimates:
                continue
            other = _in_pair(OTHER, estimate)
            first = _in_pair(FIRST, first_estimates[key])
            columns = [name for name, _ in [*other.slopes, *first.slopes]]
            if other.slopes and first.slopes and all(name in tallies.pair.sums for name in columns):
                difference = tallies.pair.difference(other, first)
                found[key] = replace(difference, name=other.name, percent=other.percent)
        return found

    def own_figures(self, tallies: PairTallies) -> dict[str, Estimate]:
        """Give the figures that only the two sides together have, by key."""
        return {}

    def difference_errors(self, tallies: PairTallies) -> dict[str, float | None]:
        """Give the errors that a precision is compared with: that of the headline's difference."""
        headline = self.first.summarize(tallies.first).headline
        differences = self._differences(tallies)
        for key, estimate in self.first.estimates(tallies.first).items():
            if estimate.slopes == headline.slopes:
                if key not in differences:
                    return {"": None}
                return {"": differences[key].se}
        return {}

    @functools.cached_property
    def _columns_by_figure(self) -> list[list[SideColumn]]:
        """For each figure that both sides have, the columns that it rests on."""
        first = self.first.estimates(self.first.tally_first_trial())
        other = self.other.estimates(self.other.tally_first_trial())
        by_figure = []
        for key in first:
            if key in other and first[key].slopes and other[key].slopes:
                of_first = [(FIRST, name, at) for name, at in sorted(first[key].slopes)]
                of_other = [(OTHER, name, at) for name, at in sorted(other[key].slopes)]
                by_figure.append(of_first + of_other)
        return by_figure


def column_name(side: str, column: str, at: int = 0) -> str:
    """Give the pair's name for the place `at` of one side's column."""
    return f"{side}:{column}[{at}]"


def _in_pair(side: str, estimate: Estimate) -> Estimate:
    """Restate one side's estimate in terms of the pair's columns."""
    slopes = {(column_name(side, *column), 0): slope for column, slope in estimate.slopes.items()}
    return replace(estimate, slopes=slopes)


def _place(column: Array, at: int) -> Array:
    """Give each trial's value at one place of a column; past its end, at the last place."""
    column = np.asarray(column)
    if column.ndim == 1:
        return column
    return column[:, min(at, column.shape[1] - 1)]
