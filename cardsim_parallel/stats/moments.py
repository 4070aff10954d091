"""Exact totals of terms, and of their products: what the delta method needs.

A term is a figure, or the product of two. The term of no figures is 1, and counts the trials.
"""

import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.exact import Exact
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.slices import FINEST, SLICED_ROWS, Sliced

Term: TypeAlias = tuple[str, ...]  # the names of figures that are multiplied, sorted
Columns: TypeAlias = Mapping[str, Floats]

ONE: Term = ()
GROUPS = 32  # trial or block i belongs to group i % GROUPS
LARGEST_FACTOR = 1e140  # within this and its inverse, a product's last bits fit a float
SPLITTER = 2.0**27 + 1


@dataclass(frozen=True)
class Moments:
    """The totals of some terms, and of the products of every two.

    The products are added up over units: blocks if there are any, and otherwise trials.
    """

    sums: dict[Term, Fraction]
    products: dict[tuple[Term, Term], Fraction]  # of every two terms, the lesser first

    @classmethod
    def of_trials(cls, terms: Sequence[Term], columns: Columns, rows: int) -> Self:
        """Add up columns of so many rows, each of which is an independent trial."""
        sums = {term: Fraction() for term in terms}
        products = {pair: Fraction() for pair in _every_two(terms)}
        for _, parts in _in_stretches(terms, columns, rows):
            for term in terms:
                sums[term] += sum(part.total() for part in parts[term])
            for x, y in products:
                every_pair = itertools.product(parts[x], parts[y])
                products[x, y] += sum(x_part.dot(y_part) for x_part, y_part in every_pair)
        products |= {(ONE, term): total for term, total in sums.items()}
        count = Fraction(rows)
        return cls({ONE: count} | sums, {(ONE, ONE): count} | products)

    @classmethod
    def of_blocks(cls, terms: Sequence[Term], columns: Columns, blocks: Ints) -> Self:
        """Add up rows, each of which has the number of its block in `blocks`."""
        labels = blocks - blocks[:1]  # not blocks[0], since there may be no rows
        totals = _by_label(terms, columns, labels, int(labels.max(initial=0)) + 1)
        # Integers multiply far more quickly without the zeros that they all end in.
        spare = _spare_bits(totals)
        totals = {term: _shifted_down(by_block, spare) for term, by_block in totals.items()}
        unit = Fraction(1, 1 << (FINEST - spare))
        sums = {term: sum(by_block) * unit for term, by_block in totals.items()}
        products = {}
        for x, y in _every_two(list(totals)):
            products[x, y] = sum(map(operator.mul, totals[x], totals[y])) * unit**2
        return cls(sums, products)

    @classmethod
    def of_figure(cls, name: str, totals: FigureTotals) -> Self:
        """Take them from a figure's own totals, which suffice for its mean."""
        term = (name,)
        sums = {ONE: Fraction(totals.count), term: Fraction(totals.total)}
        if totals.blocks:
            products = {
                (ONE, ONE): Fraction(totals.size_squares),
                (ONE, term): Fraction(totals.block_products),
                (term, term): Fraction(totals.block_squares),
            }
        else:
            products = {
                (ONE, ONE): Fraction(totals.count),
                (ONE, term): Fraction(totals.total),
                (term, term): Fraction(totals.squares),
            }
        return cls(sums, products)

    def __add__(self, other: Self) -> "Moments":
        return self._plus(other, 1)

    def __sub__(self, other: Self) -> "Moments":
        return self._plus(other, -1)

    @property
    def count(self) -> int:
        return int(self.sums[ONE])

    def only(self, terms: Sequence[Term]) -> "Moments":
        """Give the part of it that is about these terms."""
        kept = [ONE, *terms]
        sums = {term: self.sums[term] for term in kept}
        products = {pair: self.products[pair] for pair in _every_two(kept)}
        return Moments(sums, products)

    def combined(self, slopes: Mapping[Term, Fraction]) -> FigureTotals:
        """Give the totals of a weighted sum of terms. With blocks, its `squares` are unknown."""
        total = sum(slope * self.sums[term] for term, slope in slopes.items())
        squares: Exact = 0
        for x, y in _every_two(list(slopes)):
            part = slopes[x] * slopes[y] * self.products[x, y]
            if x != y:  # it stands for (y, x) too
                part *= 2
            squares += part
        if self.products[ONE, ONE] == self.count:  # every unit is one trial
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
        products = [self.products[pair] for pair in sorted(self.products)]
        return [str(total) for total in sums + products]

    @classmethod
    def from_data(cls, terms: Sequence[Term], data: Sequence[str]) -> Self:
        """Read what `to_data` wrote, for these terms."""
        numbers = [Fraction(text) for text in data]
        all_terms = sorted([ONE, *terms])
        first_product = len(all_terms)
        products = dict(zip(_every_two(all_terms), numbers[first_product:], strict=True))
        sums = dict(zip(all_terms, numbers[:first_product], strict=True))
        return cls(sums, products)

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
        """Add up rows, each of which has the number of its group in `groups`."""
        sums = {}
        for term, by_group in _by_label(terms, columns, groups, GROUPS).items():
            sums[term] = [Fraction(total, 1 << FINEST) for total in by_group]
        return cls(sums)

    def __add__(self, other: Self) -> "GroupSums":
        sums = {}
        for term, by_group in self.sums.items():
            sums[term] = list(map(operator.add, by_group, other.sums[term]))
        return GroupSums(sums)

    def to_data(self) -> list[Any]:
        return [list(map(str, self.sums[term])) for term in sorted(self.sums)]

    @classmethod
    def from_data(cls, terms: Sequence[Term], data: Sequence[Sequence[str]]) -> Self:
        rows = zip(sorted([ONE, *terms]), data, strict=True)
        return cls({term: list(map(Fraction, row)) for term, row in rows})


def _every_two(terms: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
    """Give each pair of terms, the lesser first. A term is also paired with itself."""
    return itertools.combinations_with_replacement(sorted(terms), 2)


def _spare_bits(totals: Mapping[Term, list[int]]) -> int:
    """Count the zero bits that all of these integers end in, up to FINEST."""
    bits = 1 << FINEST
    for integers in totals.values():
        for integer in integers:
            bits |= integer
    lowest_bit = bits & -bits
    return lowest_bit.bit_length() - 1


def _shifted_down(integers: list[int], bits: int) -> list[int]:
    return [integer >> bits for integer in integers]


def _by_label(
    terms: Sequence[Term], columns: Columns, labels: Ints, count: int
) -> dict[Term, list[int]]:
    """Add up each term, and ONE, for each of so many labels, in units of 2 ** -FINEST."""
    totals = {term: [0] * count for term in terms}
    for rows, parts in _in_stretches(terms, columns, len(labels)):
        for term in terms:
            for part in parts[term]:
                part.add_by_label(labels[rows], totals[term])
    sizes = np.bincount(labels, minlength=count).tolist()
    return {ONE: [size << FINEST for size in sizes]} | totals


def _in_stretches(
    terms: Sequence[Term], columns: Columns, length: int
) -> Iterator[tuple[slice, dict[Term, list[Sliced]]]]:
    """Yield some rows at a time, with each term's values there as parts that add up to them."""
    for start in range(0, length, SLICED_ROWS):
        rows = slice(start, start + SLICED_ROWS)
        parts: dict[Term, list[Sliced]] = {}
        for term in terms:
            factors = [columns[name][rows] for name in term]
            if len(term) == 1:
                parts[term] = [Sliced.of(factors[0])]
            else:
                parts[term] = [Sliced.of(part) for part in _product(*factors)]
        yield rows, parts


def _product(x: Floats, y: Floats) -> list[Floats]:
    """Give x * y, and what rounding took from it (Dekker, 1971). 1e9 + noise needs both."""
    if max(np.abs(x).max(), np.abs(y).max()) > LARGEST_FACTOR:
        raise InputError(
            f"a formula squares a figure that is past {LARGEST_FACTOR:g}; scale it down"
        )
    with np.errstate(under="ignore"):
        x_high, x_low = _halves(x)
        y_high, y_low = _halves(y)
        rounded = x * y
        lost = x_high * y_high - rounded + x_high * y_low + x_low * y_high + x_low * y_low
    if lost.any():
        return [rounded, lost]
    return [rounded]


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Split floats into their high and low bits, so that products of the halves are exact."""
    scaled = SPLITTER * values
    high = scaled - (scaled - values)
    return high, values - high
