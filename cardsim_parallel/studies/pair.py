"""Two conditions of a study on the same trials. Each figure is subtracted trial by trial."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.engine.pair import FIRST, OTHER, Pair, PairTallies, column_name
from cardsim_parallel.engine.simulation import PlayedBatch, Simulation
from cardsim_parallel.stats.array_estimate import ArrayEstimate, ArrayEstimator, which_are_shares
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.derived import Derived, Formula, difference_by_group
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.formulas import apply, with_prefix
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.points import SEPARATOR, check_same_labels, is_array, point_names
from cardsim_parallel.stats.tally import Tally, product_name
from cardsim_parallel.studies.batch import StudyBatch, figures_needed
from cardsim_parallel.studies.derivation import needs_of
from cardsim_parallel.studies.failures import FailedTrials
from cardsim_parallel.studies.means import drop_errors, is_ever_infinite
from cardsim_parallel.studies.measures import PRECISION_GAIN, precision_gain
from cardsim_parallel.studies.simulation import ConditionSimulation

# Within formulas, these begin the names of each side's figures.
FIRST_PREFIX = FIRST + SEPARATOR
OTHER_PREFIX = OTHER + SEPARATOR


class ConditionPair(Pair):
    first: ConditionSimulation
    other: ConditionSimulation

    def __init__(self, first: Simulation, other: Simulation) -> None:
        super().__init__(first, other)
        self._needs_by_figures: dict[tuple[frozenset[str], frozenset[str]], list[Need]] = {}

    def combine(self, batches: Sequence[PlayedBatch], trials: range) -> StudyBatch:
        """Make the pair's batch. A trial that failed on either side fails in the pair."""
        first, other = batches
        assert isinstance(first, StudyBatch) and isinstance(other, StudyBatch)
        check_same_labels(first.labels, other.labels, "compared condition")
        rows = range(trials.start - trials.start % first.block, trials.stop)
        first = first.of_trials(rows)
        other = other.of_trials(rows)
        columns = {}
        pairs = []
        differences = {}
        for name in first.columns:
            if name in other.columns:
                shared = _shared_points(first.columns[name], other.columns[name])
                pairs.append((column_name(FIRST, name), column_name(OTHER, name)))
                columns[column_name(FIRST, name)] = first.columns[name][shared]
                columns[column_name(OTHER, name)] = other.columns[name][shared]
                with np.errstate(all="ignore"):  # as for infinity less infinity
                    later = other.values_or_nan(name)[shared]
                    differences[name] = later - first.values_or_nan(name)[shared]
        failed = []
        failing = np.flatnonzero(~(first.succeeded() & other.succeeded()))
        if failing.size:
            failed.append(FailedTrials("either", "", failing + rows.start))
        returned = np.ones(len(rows), bool)
        for side in (first, other):
            if side.returned is not None:
                returned &= side.returned
        needs = self.needs(first.columns, other.columns)
        return StudyBatch(
            columns,
            trials=rows,
            block=first.block,
            pairs=pairs,
            failed=failed,
            figures=differences,
            returned=returned,
            needs=needs,
            for_formulas=self._formula_columns(needs, first, other),
        )

    def _formula_columns(
        self, needs: list[Need], first: StudyBatch, other: StudyBatch
    ) -> dict[str, Floats]:
        """Give the columns that some needs name. Each name begins with that of its side."""
        columns = {}
        for name in figures_needed(needs):
            side, _, figure = name.partition(SEPARATOR)
            if side == FIRST:
                columns[name] = self.first.derivation.column(figure, first)
            else:
                columns[name] = self.other.derivation.column(figure, other)
        return columns

    def needs(self, first: Collection[str], other: Collection[str]) -> list[Need]:
        """List what its formulas need, where the sides give these figures."""
        figures = frozenset(first), frozenset(other)
        if figures not in self._needs_by_figures:
            self._needs_by_figures[figures] = needs_of(self._formulas(first, other).values(), {})
        return self._needs_by_figures[figures]

    def differences(self, tallies: PairTallies) -> dict[str, AnyEstimate]:
        found: dict[str, AnyEstimate] = {}
        for name, totals, of_shares in _by_figure(tallies):
            if isinstance(totals, ArrayTotals):
                found[name] = ArrayEstimator(totals).difference(of_shares)
            else:
                found[name] = totals.difference(of_shares[0])
        for name, derived in self._derived(tallies).items():
            if name != self._own_name:
                found[name] = derived.estimate
        without_error = self.first.without_error(tallies.first)
        without_error &= self.other.without_error(tallies.other)
        for name, difference in found.items():
            if isinstance(difference, ArrayEstimate):
                drop_errors(difference, name, without_error)
            elif name in without_error:
                found[name] = Estimate(difference.value, None)
        return found

    def own_figures(self, tallies: PairTallies) -> dict[str, Estimate]:
        formulas = self._formulas(tallies.first.figure_totals(), tallies.other.figure_totals())
        name = self._own_name
        if name not in formulas:
            return {}
        gain = formulas[name].estimate(tallies.pair, in_blocks=self.cost.block > 1)
        return {name: gain.estimate.named(name, percent=True)}

    def difference_errors(self, tallies: PairTallies) -> dict[str, float | None]:
        errors: dict[str, float | None] = {}
        for name, totals, of_shares in _by_figure(tallies):
            if isinstance(totals, ArrayTotals):
                by_point = ArrayEstimator(totals).stopping_errors(of_shares)
                errors.update(zip(point_names(name, len(totals)), by_point, strict=True))
            else:
                errors[name] = totals.stopping_error(totals.difference(of_shares[0]), of_shares[0])
        for name, derived in self._derived(tallies).items():
            errors[name] = derived.stopping_error()
        return errors

    @property
    def _own_name(self) -> str:
        """The name of its one figure that is not a difference; empty, if it has none."""
        if self.first.derivation.measures:
            return PRECISION_GAIN
        return ""

    def _formulas(self, first: Collection[str], other: Collection[str]) -> dict[str, Formula]:
        """Give each derived figure's difference as a formula of both sides; and the gain."""
        of_first = self.first.derivation.formulas(first)
        found = {}
        for name, formula in self.other.derivation.formulas(other).items():
            if name in of_first and not of_first[name].tails:
                found[name] = _difference_formula(of_first[name], formula)
        if found and self._own_name:
            found[self._own_name] = precision_gain(FIRST_PREFIX, OTHER_PREFIX)
        return found

    def _derived(self, tallies: PairTallies) -> dict[str, Derived]:
        """Give the differences of derived figures; and the gain."""
        in_blocks = self.cost.block > 1
        of_first = self.first.formulas(tallies.first)
        formulas = self._formulas(tallies.first.figure_totals(), tallies.other.figure_totals())
        found = {}
        for name, formula in formulas.items():
            found[name] = formula.estimate(tallies.pair, in_blocks)
        for name, formula in self.other.formulas(tallies.other).items():
            if formula.tails and name in of_first:
                first = of_first[name].estimate(tallies.first, in_blocks)
                other = formula.estimate(tallies.other, in_blocks)
                found[name] = difference_by_group(first, other)
        return found


def column_in_pair(figure: str) -> str:
    """Name the column of a pair's sums that one of its formulas' figures is."""
    side, _, name = figure.partition(SEPARATOR)
    return column_name(side, name)


def _difference_formula(first: Formula, other: Formula) -> Formula:
    """Make `other - first`, in which each figure's name has the prefix of its side."""
    tree = apply("-", with_prefix(OTHER_PREFIX, other.tree), with_prefix(FIRST_PREFIX, first.tree))
    shares = {FIRST_PREFIX + name for name in first.shares}
    shares |= {OTHER_PREFIX + name for name in other.shares}
    return Formula(tree, shares=frozenset(shares))


def _shared_points(first: Array, other: Array) -> tuple[slice, ...]:
    """Give the index of what two columns can be compared in: arrays, as far as both go."""
    if first.ndim == 1:
        return (slice(None),)
    return slice(None), slice(min(first.shape[1], other.shape[1]))


def _by_figure(
    tallies: PairTallies,
) -> Iterator[tuple[str, FigureTotals | ArrayTotals, list[bool]]]:
    """Yield each figure's name, the totals of its difference, and which points are shares."""
    first = tallies.first.figure_totals()
    for name, other in tallies.other.figure_totals().items():
        if name not in first:
            continue
        totals: FigureTotals | ArrayTotals | None
        if is_array(name):
            totals = _array_difference_totals(tallies.pair, name)
        else:
            totals = _difference_totals(tallies.pair, name)
        if totals:
            sides = zip(_are_shares(first[name]), _are_shares(other), strict=False)
            yield name, totals, [a and b for a, b in sides]


def _are_shares(totals: FigureTotals | ArrayTotals) -> list[bool]:
    if isinstance(totals, ArrayTotals):
        return which_are_shares(totals)
    return [totals.is_share]


def _difference_totals(pair: Tally, figure: str) -> FigureTotals | None:
    """Add up a figure's difference over the trials in which both sides gave the figure."""
    own = (pair.by_figure or {}).get(figure)
    assert not isinstance(own, ArrayTotals)
    a = column_name(OTHER, figure)
    b = column_name(FIRST, figure)
    if own and is_ever_infinite(pair, own):
        return FigureTotals()
    if a not in pair.sums or (own and (own.blocks or pair.failures)):
        return own
    # The sums give these exactly, without rounding each trial's difference.
    aa = pair.sums[product_name(a, a)][0]
    ab = pair.sums[product_name(a, b)][0]
    bb = pair.sums[product_name(b, b)][0]
    total = pair.sums[a][0] - pair.sums[b][0]
    squares = aa - 2 * ab + bb
    return replace(own or FigureTotals(), count=pair.samples, total=total, squares=squares)


def _array_difference_totals(pair: Tally, array: str) -> ArrayTotals | None:
    """Do the same for each point of an array."""
    own = (pair.by_figure or {}).get(array)
    assert not isinstance(own, FigureTotals)
    a = column_name(OTHER, array)
    b = column_name(FIRST, array)
    if own is None or a not in pair.sums or own.of_blocks or pair.failures:
        return own
    sums = cast(dict[str, ExactArray], pair.sums)
    products = sums[product_name(a, b)]
    squares = sums[product_name(a, a)] + sums[product_name(b, b)] - products - products
    counts = np.full(len(own), pair.samples)
    return replace(own, counts=counts, total=sums[a] - sums[b], squares=squares)
