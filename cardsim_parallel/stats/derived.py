"""A derived figure: the totals that its formula needs, and its estimate from them.

A formula of means has its error by the delta method, from exact moments. One with a quantile or a
shortfall has it from fixed groups of the trials, unless that is all that it has.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.stats.bins import Distribution
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import BLOCKS_TO_STOP, FigureTotals
from cardsim_parallel.stats.formulas import (
    Apply,
    Leaf,
    Mean,
    Tail,
    Tree,
    Undefined,
    evaluate,
    is_never_negative,
    leaves,
)
from cardsim_parallel.stats.intervals import Z95, Bounds, reach
from cardsim_parallel.stats.moments import LARGEST_FACTOR, ONE, GroupSums, Moments, Term
from cardsim_parallel.stats.needs import Need, Totals
from cardsim_parallel.stats.tails import (
    ByGroup,
    LazyByGroup,
    TailEstimate,
    equal_groups,
    estimate_tail,
)
from cardsim_parallel.stats.tally import Tally, product_name

NOT_STORED = "its totals are not stored, and the trials could not be played again"
_TOO_FEW = "has no error: it needs two trials, or with batch, two blocks"
_TOO_FEW_IN_TAIL = "has no error: too few trials lie in its tail"


class Derived(NamedTuple):
    """What a formula gives."""

    estimate: Estimate
    trials: int = 0  # that it rests on
    units: int = 0  # and how many independent ones they are worth
    problem: str = ""  # why it has no value, or no error
    by_group: LazyByGroup | None = None

    def stopping_error(self) -> float | None:
        """Give what a precision is compared with. An interval has a width before any event."""
        if self.estimate.se is None or self.units < min(self.trials, BLOCKS_TO_STOP):
            return None
        low, high = self.estimate.bounds or (0, 0)
        return self.estimate.se or (high - low) / (2 * Z95)


@dataclass(frozen=True)
class Formula:
    """A tree, with what is known of its figures.

    Attributes:
        shares: Columns that it may name which are true or false, and are not a tally's figures.
        target: The value that a good method would give it.
    """

    tree: Tree
    percent: bool = False
    target: float | None = None
    shares: frozenset[str] = frozenset()

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The terms whose means it takes, sorted."""
        terms = {leaf.term for leaf in leaves(self.tree) if isinstance(leaf, Mean)}
        return tuple(sorted(terms))

    @cached_property
    def tails(self) -> dict[Tail, Need]:
        """Each of its quantiles and shortfalls, with the bins that it is read from."""
        needs = {}
        for leaf in leaves(self.tree):
            if isinstance(leaf, Tail):
                terms = tuple((name,) for name in (leaf.figure, leaf.weight) if name)
                needs[leaf] = Need("distribution", terms, self.figures)
        return needs

    @cached_property
    def figures(self) -> tuple[str, ...]:
        """The names of all the figures that it uses, sorted."""
        names: set[str] = set()
        for leaf in leaves(self.tree):
            if isinstance(leaf, Mean):
                names.update(leaf.term)
            else:
                names.add(leaf.figure)
                if leaf.weight:
                    names.add(leaf.weight)
        return tuple(sorted(names - {""}))

    def needs(self, own_figures: Mapping[str, object]) -> list[Need]:
        """List the totals to keep. The mean of one of a tally's `own_figures` needs none."""
        if self.tails:
            needs = list(self.tails.values())
            if self.terms:
                needs.append(self._need_of_groups)
            return needs
        if not self.terms:
            return []
        first_figure_alone: Term = self.figures[:1]
        if self.terms == (first_figure_alone,) and self.figures[0] in own_figures:
            return []
        return [Need("moments", self.terms, self.figures)]

    @property
    def _need_of_groups(self) -> Need:
        """What its means need, where it also has a quantile or a shortfall."""
        return Need("groups", self.terms, self.figures)

    def estimate(self, tally: Tally, in_blocks: bool) -> Derived:
        """Estimate it from a tally. `in_blocks` says whether the trials were drawn in blocks."""
        try:
            self._check_squares(tally)
            if self.tails:
                return self._with_tails(tally, in_blocks)
            if not self.terms:
                constant, _ = evaluate(self.tree, {}, 0)
                return Derived(Estimate(float(constant), 0.0), tally.returned)
            return self._of_means(tally)
        except Undefined as reason:
            return Derived(Estimate(None, None), problem=f"is undefined: {reason}")
        except OverflowError:
            return Derived(
                Estimate(None, None), problem="is undefined: it is too large for a float"
            )

    def _check_squares(self, tally: Tally) -> None:
        """Raise Undefined if it multiplies a figure so small that the product would lose bits."""
        figures = tally.number_totals()
        factors: set[str] = set()
        for term in self.terms:
            if len(term) > 1:
                factors.update(term)
        for name in factors & figures.keys():
            largest = max(-figures[name].lowest, figures[name].highest)
            if 0 < largest < 1 / LARGEST_FACTOR:
                raise Undefined(f"{name} is too small to square; scale it up")

    def _of_means(self, tally: Tally) -> Derived:
        """Estimate a formula that has only means, by the delta method."""
        figures = tally.number_totals()
        moments = self._moments(tally, figures)
        count = moments.count
        if not count:
            raise Undefined("no trial has all of its figures")
        values: dict[Leaf, Fraction] = {Mean(x): moments.sums[x] / count for x in self.terms}
        value, slopes = evaluate(self.tree, values, count)
        linear = moments.combined({x.term: slopes[x] for x in slopes if isinstance(x, Mean)})
        se = linear.difference(of_shares=False).se
        if se is None:
            return Derived(Estimate(float(value), None), count, problem=_TOO_FEW)
        estimate = self._with_interval(float(value), se, linear.units, tally)
        # Where all of its uncertainty is one figure's, it takes on that figure's better interval.
        own = {term: self._own_totals(term, moments, figures) for term in self.terms}
        uncertain = _uncertain_terms(own, se)
        totals = None
        if len(uncertain) == 1:
            totals = own[uncertain[0]]
        if totals:
            leaf = Mean(uncertain[0])
            bounds = self._through(leaf, totals.estimate(), values, count, float(value))
            estimate = replace(estimate, bounds=bounds or estimate.bounds)
        elif self._is_difference_of_shares(slopes, value, values):
            estimate = linear.difference(of_shares=not linear.blocks)
        return Derived(estimate, count, linear.units)

    def _moments(self, tally: Tally, figures: Mapping[str, FigureTotals]) -> Moments:
        """Find the moments of its terms: those kept for it, or else its one figure's own."""
        needs = self.needs(figures)
        if not needs:
            name = self.figures[0]
            return Moments.of_figure(name, figures[name])
        moments = _totals(tally, needs[0])
        assert isinstance(moments, Moments)
        return moments

    def _is_difference_of_shares(
        self, slopes: Mapping[Leaf, Fraction], value: Fraction, values: Mapping[Leaf, Fraction]
    ) -> bool:
        """Tell whether it is just one share less another."""
        is_of_shares = set(self.figures) <= self.shares and sorted(slopes.values()) == [-1, 1]
        return is_of_shares and value == sum(slopes[leaf] * values[leaf] for leaf in slopes)

    def _own_totals(
        self, term: Term, moments: Moments, figures: Mapping[str, FigureTotals]
    ) -> FigureTotals | None:
        """Give a term's totals, if it is a figure, and they are of the same trials as `moments`."""
        if len(term) > 1:
            return None
        if term[0] in self.shares:
            totals = moments.combined({term: Fraction(1)})
            return replace(totals, squares=totals.total, lowest=0, highest=1)
        found = figures.get(term[0])
        if found and found.count == moments.count:
            return found
        return None

    def _with_tails(self, tally: Tally, in_blocks: bool) -> Derived:
        """Estimate a formula that has a quantile or a shortfall, from the groups of its trials."""
        values: dict[Leaf, Fraction] = {}
        tails = {}
        for tail, need in self.tails.items():
            found = _totals(tally, need)
            assert isinstance(found, Distribution)
            if not found.count:
                raise Undefined("no trial has all of its figures")
            tails[tail] = estimate_tail(tail, found, in_blocks)
            values[tail] = Fraction(tails[tail].estimate.value or 0)
            sizes = found.sizes  # the same for each, since they are of the same trials
        count = int(sizes.sum())
        sums = self._group_sums(tally)
        for term in self.terms:
            values[Mean(term)] = sum(sums[term], Fraction()) / count
        value, slopes = evaluate(self.tree, values, count)
        if sums:
            from_means = _means_by_group(sums, values, slopes, count)
        else:
            from_means = np.zeros(len(sizes))
        whole = partial(_whole_error, sizes, from_means, tails, slopes)
        units = equal_groups(sizes)
        if units < 2:
            return Derived(Estimate(float(value), None), count, problem=_TOO_FEW)
        if any(result.estimate.se is None for result in tails.values()):
            return Derived(Estimate(float(value), None), count, problem=_TOO_FEW_IN_TAIL)

        def with_error_of_groups() -> Estimate:
            return self._with_interval(float(value), whole().se or 0.0, units, tally)

        if len(values) > 1:
            return Derived(with_error_of_groups(), count, units, by_group=whole)
        # Its only leaf has a better error and interval than the groups give.
        (tail,) = tails
        own = tails[tail].estimate
        se = abs(float(slopes[tail])) * (own.se or 0)
        bounds = self._through(tail, own, values, count, float(value))
        if bounds is None:
            bounds = with_error_of_groups().bounds
        return Derived(Estimate(float(value), se, bounds=bounds), count, units, by_group=whole)

    def _group_sums(self, tally: Tally) -> dict[Term, list[Fraction]]:
        """Find the total of each of its terms in each group. It is empty if there are no terms."""
        if not self.terms:
            return {}
        groups = _totals(tally, self._need_of_groups)
        assert isinstance(groups, GroupSums)
        return groups.sums

    def _with_interval(self, value: float, se: float, units: int, tally: Tally) -> Estimate:
        """Make the interval on a scale that keeps it within the values that are possible."""
        half = reach(units) * se
        estimate = Estimate(value, se)
        never_negative = {
            name for name, x in tally.number_totals().items() if 0 <= x.lowest <= x.highest
        }
        if not se:
            return estimate
        if (
            isinstance(self.tree, Apply)
            and self.tree.operation == "as correlation"
            and abs(value) < 1
        ):
            z = math.atanh(value)  # Fisher's z
            z_half = half / (1 - value**2)
            return replace(estimate, bounds=(math.tanh(z - z_half), math.tanh(z + z_half)))
        if value > 0 and is_never_negative(self.tree, never_negative):
            stretch = math.exp(min(half / value, 100))
            on_log_scale = replace(estimate, bounds=(value / stretch, value * stretch))
            return on_log_scale.never_negative(units)
        return replace(estimate, bounds=(value - half, value + half))

    def _through(
        self, leaf: Leaf, own: Estimate, values: dict[Leaf, Fraction], count: int, value: float
    ) -> Bounds | None:
        """Put the ends of one leaf's interval through the formula; None if they give no interval.

        Args:
            leaf: The leaf that has all of the formula's uncertainty.
            own: That leaf's estimate.
            values: The value of every leaf.
            count: How many trials they rest on.
            value: The formula's own, which must lie between the ends.
        """
        if not own.interval:
            return None
        ends = []
        end_slopes = []
        for own_end in own.interval:
            try:
                end, slopes = evaluate(self.tree, values | {leaf: Fraction(own_end)}, count)
            except Undefined:
                return None
            ends.append(end)
            end_slopes.append(slopes[leaf])
        turns_between = end_slopes[0] * end_slopes[1] < 0
        if turns_between:
            return None
        low, high = sorted(float(end) for end in ends)
        if low < high and low <= value <= high:
            return low, high
        return None


def difference_by_group(first: Derived, other: Derived) -> Derived:
    """Give `other` less `first`, for formulas with a quantile. The groups pair their trials."""
    if first.estimate.value is None or other.estimate.value is None:
        return Derived(Estimate(None, None))
    value = other.estimate.value - first.estimate.value
    count = min(first.trials, other.trials)
    if not first.by_group or not other.by_group:
        return Derived(Estimate(value, None), count)
    of_first = first.by_group()
    of_other = other.by_group()
    paired = ByGroup(
        sizes=of_other.sizes,
        deviations=of_other.deviations - of_first.deviations,
        unseen=math.hypot(of_first.unseen, of_other.unseen),
    )
    half = reach(paired.units) * (paired.se or 0)
    estimate = Estimate(value, paired.se, bounds=(value - half, value + half))
    return Derived(estimate, count, paired.units)


def with_totals_for(
    tally: Tally, needs: list[Need], column_of: Callable[[str], str]
) -> Tally | None:
    """Give a stored tally the totals for these needs; or None, if what it has does not suffice.

    `column_of` gives the name that a formula's figure has among the tally's sums.
    """
    if not tally.returned or not needs:
        return tally
    found = {}
    for need in needs:
        totals = _stored_totals(tally, need) or _moments_from_sums(tally, need, column_of)
        if totals is None:
            return None
        found[need] = totals
    return replace(tally, for_formulas=tally.for_formulas | found)


def _stored_totals(tally: Tally, need: Need) -> Totals | None:
    """Find the totals for a need. Those of another formula may include them."""
    if need in tally.for_formulas:
        return tally.for_formulas[need]
    for other, totals in tally.for_formulas.items():
        if other.kind != need.kind or isinstance(totals, GroupSums):
            continue
        if other.figures != need.figures and totals.count != tally.returned:
            continue
        if isinstance(totals, Moments) and set(need.terms) <= set(other.terms):
            return totals.only(need.terms)
        if other.terms == need.terms and set(need.figures) <= set(other.figures):
            return totals
    return None


def _moments_from_sums(tally: Tally, need: Need, column_of: Callable[[str], str]) -> Moments | None:
    """Work out the moments of plain figures, where every product of two of them is known.

    A pair keeps the product of each figure's two sides. A constant's product is a multiple.
    """
    if need.kind != "moments" or any(len(term) > 1 for term in need.terms):
        return None
    figures = tally.point_totals(most=1)
    is_exact = tally.samples == tally.returned and not any(x.blocks for x in figures.values())
    columns = {term: column_of(term[0]) for term in need.terms}
    if not is_exact or not all(column in tally.sums for column in columns.values()):
        return None
    count = Fraction(tally.samples)
    sums = {ONE: count}
    for term, column in columns.items():
        sums[term] = Fraction(tally.sums[column][0])
    products = {(ONE, term): total for term, total in sums.items()}

    def is_constant(term: Term) -> bool:
        squares = tally.sums[product_name(columns[term], columns[term])][0]
        return count * squares == sums[term] ** 2

    for x, y in itertools.combinations_with_replacement(sorted(columns), 2):
        stored = tally.sums.get(product_name(columns[x], columns[y]))
        if stored:
            products[x, y] = Fraction(stored[0])
        elif is_constant(x) or is_constant(y):
            products[x, y] = sums[x] * sums[y] / count
        else:
            return None
    return Moments(sums, products)


def _totals(tally: Tally, need: Need) -> Totals:
    if need not in tally.for_formulas:
        raise Undefined(NOT_STORED)
    return tally.for_formulas[need]


def _uncertain_terms(own: Mapping[Term, FigureTotals | None], se: float) -> list[Term]:
    """List the terms that a formula's uncertainty may come from.

    Args:
        own: Each term's own totals, where they are known.
        se: The formula's standard error.
    """
    if se:
        return [term for term, totals in own.items() if not totals or not _is_constant(totals)]
    # It may still rest on an event that has not yet been seen, or not yet missed.
    shares = {term: totals for term, totals in own.items() if totals and totals.is_share}
    never_seen = [term for term, totals in shares.items() if not totals.total]
    return never_seen or list(shares)


def _is_constant(totals: FigureTotals) -> bool:
    """Tell whether a figure has had one value. Not 0, which may be an event not yet seen."""
    return totals.lowest == totals.highest != 0


def _whole_error(
    sizes: Ints,
    from_means: Floats,
    tails: Mapping[Tail, TailEstimate],
    slopes: Mapping[Leaf, Fraction],
) -> ByGroup:
    """Add the error of each of a formula's tails, times its slope, to that from its means."""
    parts = [result.by_group().scaled(float(slopes[tail])) for tail, result in tails.items()]
    deviations = from_means + sum(part.deviations for part in parts)
    unseen = math.hypot(*(part.unseen for part in parts))
    return ByGroup(sizes, deviations, unseen)


def _means_by_group(
    sums: Mapping[Term, list[Fraction]],
    values: Mapping[Leaf, Fraction],
    slopes: Mapping[Leaf, Fraction],
    count: int,
) -> Floats:
    """Give each group's part of the error that comes from a formula's means."""
    means = [leaf for leaf in slopes if isinstance(leaf, Mean)]
    deviations = []
    for group, size in enumerate(sums[ONE]):
        total = sum(slopes[x] * (sums[x.term][group] - size * values[x]) for x in means)
        deviations.append(float(total / count))
    return np.array(deviations)
