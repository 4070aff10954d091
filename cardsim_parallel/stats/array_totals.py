"""The totals of a figure that is an array: what `FigureTotals` holds, for all of its points."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.stats.exact_array import ArrayAdder, ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals

# The variance of values of these sizes neither overflows nor underflows.
SMALLEST_ORDINARY = 1e-100
LARGEST_ORDINARY = 1e100


class RoundedFigures(NamedTuple):
    """Each is 0 for a point that has extreme values, or a single one, or was drawn in blocks."""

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
        pairs = zip(self.points(), earlier.points(), strict=True)
        return ArrayTotals.of_points([own - before for own, before in pairs])

    @functools.cached_property
    def rounded(self) -> RoundedFigures:
        """Each point's figures as floats. They are slow to find, and wanted more than once."""
        sizes = np.maximum(-self.lowest, self.highest)
        is_usable = (self.counts > 1) & (sizes > SMALLEST_ORDINARY) & (sizes < LARGEST_ORDINARY)
        if self.of_blocks:
            is_usable[:] = False
        counts = np.maximum(self.counts, 2).astype(object)
        if self.counts.min() == self.counts.max():  # as is usual; and then one will do for all
            counts = counts[:1]
        scatter = ExactArray(counts) * self.squares - self.total * self.total
        return RoundedFigures(
            means=_divided(self.total, counts, is_usable),
            sds=np.sqrt(_divided(scatter, counts * (counts - 1), is_usable)),
            errors=np.sqrt(_divided(scatter, counts * counts * (counts - 1), is_usable)),
        )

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

    def points(self) -> list[FigureTotals]:
        """Give each point's own totals. That takes some microseconds for each."""
        return [self.point(place) for place in range(len(self))]

    @property
    def is_plain(self) -> bool:
        """Whether every point has had a trial, and the trials were not drawn in blocks."""
        return self.of_blocks is None and bool(self.counts.all())

    def to_data(self) -> list[list[Any]]:
        """Give each point's totals as plain data, as `FigureTotals.to_data` does."""
        if not self.is_plain:
            return [point.to_data() for point in self.points()]
        columns = [
            self.counts.tolist(),
            self.total.texts(),
            self.squares.texts(),
            (self.lowest + 0.0).tolist(),  # not -0.0
            (self.highest + 0.0).tolist(),
        ]
        return list(map(list, zip(*columns, strict=True)))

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
