"""The totals of a figure that is an array: what `FigureTotals` holds, for all of its points."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.stats.exact_array import ArrayAdder, ExactArray
from cardsim_parallel.stats.figure_totals import FEWEST_BLOCKS, FigureTotals

# The variance of values of these sizes neither overflows nor underflows.
SMALLEST_ORDINARY = 1e-100
LARGEST_ORDINARY = 1e100
SMALLEST_VARIANCE = 1e-280  # a smaller one may have lost digits


class RoundedFigures(NamedTuple):
    """Each is 0 for a point that has extreme values, or a single trial or block."""

    means: Floats
    sds: Floats
    errors: Floats


class BlockTotals(NamedTuple):
    """The further totals of trials that are drawn in blocks."""

    block_squares: ExactArray
    block_products: ExactArray
    size_squares: ExactArray


@dataclass(frozen=True, eq=False)
class ArrayTotals:
    """Each attribute has a number for each point. Their counts differ if some trials lack some."""

    counts: Ints
    total: ExactArray
    squares: ExactArray
    lowest: Floats
    highest: Floats
    of_blocks: BlockTotals | None = None

    @classmethod
    def of_points(cls, points: Sequence[FigureTotals]) -> Self:
        return cls.from_data([point.to_data() for point in points])

    def __len__(self) -> int:
        return len(self.counts)

    def plus(self, other: Self, adder: ArrayAdder) -> "ArrayTotals":
        """Add another's totals, with an adder that may have added some of them already."""
        of_blocks = self.of_blocks or other.of_blocks
        if self.of_blocks and other.of_blocks:
            pairs = zip(self.of_blocks, other.of_blocks, strict=True)
            of_blocks = BlockTotals(*[own + more for own, more in pairs])
        return ArrayTotals(
            counts=self.counts + other.counts,
            total=adder.add(self.total, other.total),
            squares=adder.add(self.squares, other.squares),
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
            of_blocks=of_blocks,
        )

    def __sub__(self, earlier: Self) -> "ArrayTotals":
        """Give what a part of a block adds, from its totals up to that part's end and start."""
        counts = self.counts - earlier.counts
        of_blocks = None
        if counts.any():
            of_blocks = self.of_blocks
        if of_blocks and earlier.of_blocks:
            pairs = zip(of_blocks, earlier.of_blocks, strict=True)
            of_blocks = BlockTotals(*[own - before for own, before in pairs])
        return ArrayTotals(
            counts=counts,
            total=self.total - earlier.total,
            squares=self.squares - earlier.squares,
            lowest=np.where(counts, np.minimum(self.lowest, earlier.lowest), np.inf),
            highest=np.where(counts, np.maximum(self.highest, earlier.highest), -np.inf),
            of_blocks=of_blocks,
        )

    @functools.cached_property
    def blocks(self) -> Floats:
        """How many whole blocks each point's own are worth; NaN where it has none."""
        blocks = np.full(len(self), np.nan)
        if self.of_blocks:
            size_squares = self.of_blocks.size_squares
            has_blocks = size_squares.numerators != 0
            squared_counts = self.counts[has_blocks].astype(object) ** 2
            blocks[has_blocks] = squared_counts / size_squares.numerators[has_blocks]
        return blocks

    @functools.cached_property
    def rounded(self) -> RoundedFigures:
        """Each point's figures as floats. They are slow to find, and wanted more than once."""
        sizes = np.maximum(-self.lowest, self.highest)
        is_usable = (self.counts > 1) & (sizes > SMALLEST_ORDINARY) & (sizes < LARGEST_ORDINARY)
        if self.of_blocks:
            is_usable &= self.blocks >= FEWEST_BLOCKS
        counts = np.maximum(self.counts, 2).astype(object)
        if self.counts.min() == self.counts.max():  # as is usual; and then one will do for all
            counts = counts[:1]
        scatter = ExactArray(counts) * self.squares - self.total * self.total
        if self.of_blocks:
            errors = self._errors_over_blocks(self.of_blocks, counts, is_usable)
        else:
            errors = _roots(scatter, counts * counts * (counts - 1), is_usable)
        return RoundedFigures(
            means=_divided(self.total, counts, is_usable),
            sds=_roots(scatter, counts * (counts - 1), is_usable),
            errors=errors,
        )

    def _errors_over_blocks(self, blocks: BlockTotals, counts: Array, is_wanted: Array) -> Floats:
        """Give `FigureTotals._error`. Its scatter is taken times the count squared, to be whole."""
        count = ExactArray(counts)
        scatter = count * count * blocks.block_squares
        scatter -= (count + count) * self.total * blocks.block_products
        scatter += self.total * self.total * blocks.size_squares
        squared_counts = counts * counts
        below = squared_counts * (squared_counts - blocks.size_squares.numerators)
        return _roots(scatter, below, is_wanted)

    def point(self, place: int) -> FigureTotals:
        """Give the totals of the point at this place."""
        of_blocks: list[Any] = []
        if self.of_blocks:
            of_blocks = [totals[place] for totals in self.of_blocks]
        return FigureTotals(
            int(self.counts[place]),
            self.total[place],
            self.squares[place],
            float(self.lowest[place]),
            float(self.highest[place]),
            *of_blocks,
        )

    def alike_points(self, is_chosen: Array) -> Iterator[tuple[list[int], FigureTotals]]:
        """Yield the distinct totals among some points, each after the places that have them.

        Making a point's totals takes some microseconds, and those of counts or of constants repeat.
        """
        chosen = np.flatnonzero(is_chosen)
        columns = [self.counts, self.lowest, self.highest]
        for totals in (self.total, self.squares, *(self.of_blocks or ())):
            columns.append(totals.numerators)
        rows = zip(*[column[chosen].tolist() for column in columns], strict=True)
        places_by_row: dict[tuple[Any, ...], list[int]] = {}
        for place, row in zip(chosen.tolist(), rows, strict=True):
            places_by_row.setdefault(row, []).append(place)
        for places in places_by_row.values():
            yield places, self.point(places[0])

    def to_data(self) -> list[list[Any]]:
        """Give each point's totals as plain data, as `FigureTotals.to_data` does."""
        columns = [
            self.counts.tolist(),
            self.total.texts(),
            self.squares.texts(),
            (self.lowest + 0.0).tolist(),  # not -0.0
            (self.highest + 0.0).tolist(),
        ]
        if self.of_blocks:
            columns.append(self.of_blocks.block_squares.texts())
            columns.append(self.of_blocks.block_products.texts())
            columns.append(self.of_blocks.size_squares.to_data())
        data = list(map(list, zip(*columns, strict=True)))
        for places, point in self.alike_points(self.counts == 0):
            for place in places:
                data[place] = point.to_data()
        return data

    @classmethod
    def from_data(cls, points: Sequence[Sequence[Any]]) -> Self:
        """Read what `to_data` wrote."""
        # A point that has had no trial has no ends, and no totals of blocks.
        width = max(map(len, points))
        empty = [0, "0", "0", math.inf, -math.inf, "0", "0", 0][:width]
        rows = []
        for point in points:
            count = point[0]
            if count:
                rows.append(point)
            else:
                rows.append(empty)
        counts, total, squares, lowest, highest, *block_columns = zip(*rows, strict=True)
        of_blocks = None
        if block_columns:
            of_blocks = BlockTotals(*[ExactArray.of(column) for column in block_columns])
        return cls(
            counts=np.array(counts, np.int64),
            total=ExactArray.of(total),
            squares=ExactArray.of(squares),
            lowest=np.array(lowest, np.float64),
            highest=np.array(highest, np.float64),
            of_blocks=of_blocks,
        )


def _divided(above: ExactArray, below: Array, is_wanted: Array) -> Floats:
    """Give the floats that are nearest to some quotients; and 0 for those that are not wanted."""
    denominators = np.broadcast_to(below << above.shift, len(above))
    quotients = np.zeros(len(above))
    quotients[is_wanted] = above.numerators[is_wanted] / denominators[is_wanted]
    return quotients


def _roots(above: ExactArray, below: Array, is_wanted: Array) -> Floats:
    """Give the square roots of some variances; and 0 for those not wanted, or too small."""
    variances = _divided(above, below, is_wanted)
    return np.sqrt(np.where(variances > SMALLEST_VARIANCE, variances, 0.0))
