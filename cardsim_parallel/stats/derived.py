"""A derived figure: the totals that its formula needs, and its estimate from them.

A formula of means has its error by the delta method, from exact moments. One with a quantile or a
shortfall has it from fixed groups of the trials, unless that is all that it has.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Floats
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
from cardsim_parallel.stats.intervals import Z95, reach
from cardsim_parallel.stats.moments import LARGEST_FACTOR, ONE, GroupSums, Moments, Term
from cardsim_parallel.stats.needs import Need, Totals
from cardsim_parallel.stats.tails import ByGroup, estimate_tail
from cardsim_parallel.stats.tally import Tally, product_name

NOT_STORED = "its totals are not stored, and the trials could not be played again"


class Derived(NamedTuple):
    """What a formula gives."""

    estimate: Estimate
    trials: int = 0  # that it rests on
    units: int = 0  # and how many independent ones they are worth
    problem: str = ""  # why it has no value, or no error
    by_group: ByGroup | None = None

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
        return tuple(sorted({x.term for x in leaves(self.tree) if isinstance(x, Mean)}))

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
        names: set[str] = set()
        for leaf in leaves(self.tree):
            names.update(leaf.term if isinstance(leaf, Mean) else [leaf.figure, leaf.weight or ""])
        return tuple(sorted(names - {""}))

    def needs(self, own_figures: Mapping[str, object]) -> list[Need]:
        """List the totals to keep. The mean of one of a tally's `own_figures` needs none."""
        if self.tails:
            groups = [Need("groups", self.terms, self.figures)] if self.terms else []
            return [*self.tails.values(), *groups]
        if not self.terms or (self.terms == (self.figures[:1],) and self.figures[0] in own_figures):
            return []
        return [Need("moments", self.terms, self.figures)]

    def estimate(self, tally: Tally, in_blocks: bool) -> Derived:
        try:
            self._check_squares(tally)
            if self.tails:
                return self._with_tails(tally, in_blocks)
            if not self.terms:
                return Derived(Estimate(float(evaluate(self.tree, {}, 0)[0]), 0.0), tally.returned)
            return self._of_means(tally)
        except Undefined as reason:
            return Derived(Estimate(None, None), problem=f"is undefined: {reason}")
        except OverflowError:
            return Derived(
                Estimate(None, None), problem="is undefined: it is too large for a float"
            )

    def _check_squares(self, tally: Tally) -> None:
        figures = tally.number_totals()
        for name in {name for term in self.terms if term[1:] for name in term} & figures.keys():
            if 0 < max(-figures[name].lowest, figures[name].highest) < 1 / LARGEST_FACTOR:
                raise Undefined(f"{name} is too small to square; scale it up")

    def _of_means(self, tally: Tally) -> Derived:
        figures = tally.number_totals()
        if needs := self.needs(figures):
            moments = _totals(tally, needs[0])
            assert isinstance(moments, Moments)
        else:
            moments = Moments.of_figure(self.figures[0], figures[self.figures[0]])
        if not (count := moments.count):
            raise Undefined("no trial has all of its figures")
        values: dict[Leaf, Fraction] = {Mean(x): moments.sums[x] / count for x in self.terms}
        value, slopes = evaluate(self.tree, values, count)
        linear = moments.combined({x.term: slopes[x] for x in slopes if isinstance(x, Mean)})
        se = linear.difference(of_shares=False).se
        if se is None:
            return Derived(Estimate(float(value), None), count, problem=_TOO_FEW)
        estimate = self._with_interval(float(value), se, linear.units, tally)
        # Where all of its uncertainty is one figure's, it takes on that figure's better interval.
        own = {x: self._own_totals(x, moments, figures) for x in self.terms}
        varying = [x for x, totals in own.items() if not totals or not _is_constant(totals)]
        if not se:  # it may still rest on an event that has not yet been seen, or not yet missed
            shares = {x: totals for x, totals in own.items() if totals and totals.is_share}
            varying = [x for x, totals in shares.items() if not totals.total] or list(shares)
        if len(varying) == 1 and (totals := own[varying[0]]):
            estimate = self._through(Mean(varying[0]), totals.estimate(), values, count, estimate)
        elif self._is_difference_of_shares(slopes, value, values):
            estimate = linear.difference(of_shares=not linear.blocks)
        return Derived(estimate, count, linear.units)

    def _is_difference_of_shares(
        self, slopes: Mapping[Leaf, Fraction], value: Fraction, values: Mapping[Leaf, Fraction]
    ) -> bool:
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
        return found if found and found.count == moments.count else None

    def _with_tails(self, tally: Tally, in_blocks: bool) -> Derived:
        values: dict[Leaf, Fraction] = {}
        tails = {}
        for tail, need in self.tails.items():
            found = _totals(tally, need)
            assert isinstance(found, Distribution)
            if not found.count:
                raise Undefined("no trial has all of its figures")
            tails[tail] = estimate_tail(tail, found, in_blocks)
            values[tail], sizes = Fraction(tails[tail].estimate.value or 0), found.sizes
        count, sums = int(sizes.sum()), {}
        if self.terms:
            groups = _totals(tally, self.needs({})[-1])
            assert isinstance(groups, GroupSums)
            sums = groups.sums
        values |= {Mean(term): sum(sums[term], Fraction()) / count for term in self.terms}
        value, slopes = evaluate(self.tree, values, count)
        by_group = _means_by_group(sums, values, slopes, count) if sums else np.zeros(len(sizes))
        parts = [x.by_group.scaled(float(slopes[tail])) for tail, x in tails.items()]
        whole = ByGroup(
            sizes,
            by_group + sum(x.deviations for x in parts),
            math.hypot(*(x.unseen for x in parts)),
        )
        if whole.se is None or any(x.estimate.se is None for x in tails.values()):
            problem = (
                _TOO_FEW if whole.se is None else "has no error: too few trials lie in its tail"
            )
            return Derived(Estimate(float(value), None), count, problem=problem)
        estimate = self._with_interval(float(value), whole.se, whole.units, tally)
        if len(values) == 1:
            ((tail, (own, _)),) = tails.items()
            estimate = replace(estimate, se=abs(float(slopes[tail])) * (own.se or 0))
            estimate = self._through(tail, own, values, count, estimate)
        return Derived(estimate, count, whole.units, by_group=whole)

    def _with_interval(self, value: float, se: float, units: int, tally: Tally) -> Estimate:
        """Make the interval on a scale that keeps it within the values that are possible."""
        half, estimate = reach(units) * se, Estimate(value, se)
        never_negative = {
            name for name, x in tally.number_totals().items() if 0 <= x.lowest <= x.highest
        }
        if not se:
            return estimate
        if isinstance(self.tree, Apply) and self.tree.operation == "corr" and abs(value) < 1:
            centre, half = math.atanh(value), half / (1 - value**2)  # Fisher's z
            return replace(estimate, bounds=(math.tanh(centre - half), math.tanh(centre + half)))
        if value > 0 and is_never_negative(self.tree, never_negative):
            stretch = math.exp(min(half / value, 100))
            return replace(estimate, bounds=(value / stretch, value * stretch)).never_negative(
                units
            )
        return replace(estimate, bounds=(value - half, value + half))

    def _through(
        self, leaf: Leaf, own: Estimate, values: dict[Leaf, Fraction], count: int, usual: Estimate
    ) -> Estimate:
        """Put the ends of one leaf's interval through the formula, if they come out either side."""
        try:
            ends = [
                evaluate(self.tree, values | {leaf: Fraction(x)}, count) for x in own.interval or ()
            ]
        except Undefined:
            return usual
        if not ends or usual.value is None or ends[0][1][leaf] * ends[1][1][leaf] < 0:
            return usual
        low, high = sorted(float(value) for value, _ in ends)
        is_usable = low < high and low <= usual.value <= high
        return replace(usual, bounds=(low, high)) if is_usable else usual


_TOO_FEW = "has no error: it needs two trials, or with batch, two blocks"


def difference_by_group(first: Derived, other: Derived) -> Derived:
    """Give `other` less `first`, for formulas with a quantile. The groups pair their trials."""
    if first.estimate.value is None or other.estimate.value is None:
        return Derived(Estimate(None, None))
    value, count = other.estimate.value - first.estimate.value, min(first.trials, other.trials)
    if not (a := first.by_group) or not (b := other.by_group):
        return Derived(Estimate(value, None), count)
    paired = ByGroup(b.sizes, b.deviations - a.deviations, math.hypot(a.unseen, b.unseen))
    half = reach(paired.units) * (paired.se or 0)
    return Derived(
        Estimate(value, paired.se, bounds=(value - half, value + half)), count, paired.units
    )


def with_totals_for(
    tally: Tally, needs: list[Need], column_of: Callable[[str], str]
) -> Tally | None:
    """Give a stored tally the totals for these needs; or None, if what it has does not suffice.

    `column_of` gives the name that a formula's figure has among the tally's sums.
    """
    found = {}
    for need in needs if tally.returned else ():
        totals = _stored_totals(tally, need) or _moments_from_sums(tally, need, column_of)
        if totals is None:
            return None
        found[need] = totals
    return replace(tally, for_formulas=tally.for_formulas | found) if found else tally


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
    sums = {ONE: count} | {term: Fraction(tally.sums[x][0]) for term, x in columns.items()}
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


def _is_constant(totals: FigureTotals) -> bool:
    """Tell whether a figure has had one value. Not 0, which may be an event not yet seen."""
    return totals.lowest == totals.highest != 0


def _means_by_group(
    sums: Mapping[Term, list[Fraction]],
    values: Mapping[Leaf, Fraction],
    slopes: Mapping[Leaf, Fraction],
    count: int,
) -> Floats:
    """Give each group's part of the error that comes from a formula's means."""
    deviations = []
    for group, size in enumerate(sums[ONE]):
        means = [x for x in slopes if isinstance(x, Mean)]
        total = sum(slopes[x] * (sums[x.term][group] - size * values[x]) for x in means)
        deviations.append(float(total / count))
    return np.array(deviations)
