"""Exact totals of terms, and of their products: what the delta method needs.

A term is a figure, or the product of two. The term of no figures is 1, and counts the trials.
"""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, Self, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Floats, Ints
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.slices import FINEST, SLICED_ROWS, Sliced

Term: TypeAlias = tuple[str, ...]  # sorted
Columns: TypeAlias = Mapping[str, Floats]

ONE: Term = ()
GROUPS = 32  # trial or block i belongs to group i % GROUPS
LARGEST_FACTOR = 1e140  # within this and its inverse, a product's last bits fit a float
SPLITTER = 2.0**27 + 1


@dataclass(frozen=True)
class Moments:
    """The products are added up over units: blocks if there are any, and otherwise trials."""

    sums: dict[Term, Fraction]
    products: dict[tuple[Term, Term], Fraction]  # of every two terms, the lesser first

    @classmethod
    def of_trials(cls, terms: Sequence[Term], columns: Columns, rows: int) -> Self:
        sums = dict.fromkeys(terms, Fraction())
        products = dict.fromkeys(_every_two(terms), Fraction())
        for _, parts in _in_stretches(terms, columns, rows):
            for term in terms:
                sums[term] += sum(part.total() for part in parts[term])
            for x, y in products:
                products[x, y] += sum(a.dot(b) for a in parts[x] for b in parts[y])
        products |= {(ONE, term): total for term, total in sums.items()}
        count = Fraction(rows)
        return cls({ONE: count} | sums, {(ONE, ONE): count} | products)

    @classmethod
    def of_blocks(cls, terms: Sequence[Term], columns: Columns, blocks: Ints) -> Self:
        """Add up rows, each of which has the number of its block in `blocks`."""
        labels = blocks - blocks[:1]
        totals = _by_label(terms, columns, labels, int(labels.max(initial=0)) + 1)
        # Integers multiply far more quickly without the zeros that they all end in.
        bits = reduce(operator.or_, itertools.chain(*totals.values()), 1 << FINEST)
        spare = (bits & -bits).bit_length() - 1
        totals = {term: [x >> spare for x in found] for term, found in totals.items()}
        unit = Fraction(1, 1 << (FINEST - spare))
        return cls(
            {term: sum(found) * unit for term, found in totals.items()},
            {
                (x, y): sum(map(operator.mul, totals[x], totals[y])) * unit**2
                for x, y in _every_two(list(totals))
            },
        )

    @classmethod
    def of_figure(cls, name: str, totals: FigureTotals) -> Self:
        """Take them from a figure's own totals, which suffice for its mean."""
        term, products = (name,), [totals.count, totals.total, totals.squares]
        if totals.blocks:
            products = [totals.size_squares, totals.block_products, totals.block_squares]
        sums = {ONE: Fraction(totals.count), term: Fraction(totals.total)}
        return cls(sums, dict(zip(_every_two([ONE, term]), map(Fraction, products), strict=True)))

    def __add__(self, other: Self) -> "Moments":
        return self._plus(other, 1)

    def __sub__(self, other: Self) -> "Moments":
        return self._plus(other, -1)

    @property
    def count(self) -> int:
        return int(self.sums[ONE])

    def only(self, terms: Sequence[Term]) -> "Moments":
        kept = [ONE, *terms]
        return Moments(
            {x: self.sums[x] for x in kept}, {x: self.products[x] for x in _every_two(kept)}
        )

    def combined(self, slopes: Mapping[Term, Fraction]) -> FigureTotals:
        """Give the totals of a weighted sum of terms. With blocks, its `squares` are unknown."""
        total = sum(slope * self.sums[term] for term, slope in slopes.items())
        squares = sum(
            slopes[x] * slopes[y] * self.products[x, y] * (1 if x == y else 2)
            for x, y in _every_two(list(slopes))
        )
        if self.products[ONE, ONE] == self.count:
            return FigureTotals(self.count, total, squares)
        return FigureTotals(
            self.count,
            total,
            block_squares=squares,
            block_products=sum(slope * self.products[ONE, x] for x, slope in slopes.items()),
            size_squares=int(self.products[ONE, ONE]),
        )

    def to_data(self) -> list[str]:
        sums = [self.sums[term] for term in sorted(self.sums)]
        return list(map(str, sums + [self.products[x] for x in sorted(self.products)]))

    @classmethod
    def from_data(cls, terms: Sequence[Term], data: Sequence[str]) -> Self:
        numbers, every = list(map(Fraction, data)), sorted([ONE, *terms])
        products = dict(zip(_every_two(every), numbers[len(every) :], strict=True))
        return cls(dict(zip(every, numbers, strict=False)), products)

    def _plus(self, other: Self, sign: int) -> "Moments":
        return Moments(
            {x: total + sign * other.sums[x] for x, total in self.sums.items()},
            {x: total + sign * other.products[x] for x, total in self.products.items()},
        )


@dataclass(frozen=True)
class GroupSums:
    """Each term's total in each of the GROUPS, for a formula that also has a quantile."""

    sums: dict[Term, list[Fraction]]

    @classmethod
    def of(cls, terms: Sequence[Term], columns: Columns, groups: Ints) -> Self:
        totals = _by_label(terms, columns, groups, GROUPS)
        return cls({term: [Fraction(x, 1 << FINEST) for x in totals[term]] for term in totals})

    def __add__(self, other: Self) -> "GroupSums":
        return GroupSums(
            {x: list(map(operator.add, own, other.sums[x])) for x, own in self.sums.items()}
        )

    def to_data(self) -> list[Any]:
        return [list(map(str, self.sums[term])) for term in sorted(self.sums)]

    @classmethod
    def from_data(cls, terms: Sequence[Term], data: Sequence[Sequence[str]]) -> Self:
        rows = zip(sorted([ONE, *terms]), data, strict=True)
        return cls({term: list(map(Fraction, row)) for term, row in rows})


def _every_two(terms: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
    return itertools.combinations_with_replacement(sorted(terms), 2)


def _by_label(
    terms: Sequence[Term], columns: Columns, labels: Ints, count: int
) -> dict[Term, list[int]]:
    """Add up each term, and ONE, for each of so many labels, in units of 2 ** -FINEST."""
    totals = {term: [0] * count for term in terms}
    for rows, parts in _in_stretches(terms, columns, len(labels)):
        for term in terms:
            for part in parts[term]:
                part.add_by_label(labels[rows], totals[term])
    return {ONE: [x << FINEST for x in np.bincount(labels, minlength=count).tolist()]} | totals


def _in_stretches(
    terms: Sequence[Term], columns: Columns, length: int
) -> Iterator[tuple[slice, dict[Term, list[Sliced]]]]:
    """Yield some rows at a time, with each term's values there as parts that add up to them."""
    for start in range(0, length, SLICED_ROWS):
        rows, parts = slice(start, start + SLICED_ROWS), {}
        for term in terms:
            factors = [columns[name][rows] for name in term]
            parts[term] = list(map(Sliced.of, factors if len(term) == 1 else _product(*factors)))
        yield rows, parts


def _product(x: Floats, y: Floats) -> list[Floats]:
    """Give x * y, and what rounding took from it (Dekker, 1971). 1e9 + noise needs both."""
    if max(np.abs(x).max(), np.abs(y).max()) > LARGEST_FACTOR:
        raise InputError(
            f"a formula squares a figure that is past {LARGEST_FACTOR:g}; scale it down"
        )
    with np.errstate(under="ignore"):
        (x_high, x_low), (y_high, y_low), rounded = _halves(x), _halves(y), x * y
        lost = x_high * y_high - rounded + x_high * y_low + x_low * y_high + x_low * y_low
    return [rounded, lost] if lost.any() else [rounded]


def _halves(values: Floats) -> tuple[Floats, Floats]:
    scaled = SPLITTER * values
    high = scaled - (scaled - values)
    return high, values - high
