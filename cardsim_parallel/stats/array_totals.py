"""The totals of a figure that is an array: what `FigureTotals` holds, for all of its points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals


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

    def __add__(self, other: Self) -> "ArrayTotals":
        of_blocks = self.of_blocks or other.of_blocks
        if self.of_blocks and other.of_blocks:
            pairs = zip(self.of_blocks, other.of_blocks, strict=True)
            of_blocks = BlockTotals(*[own + more for own, more in pairs])
        return ArrayTotals(
            counts=self.counts + other.counts,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            lowest=np.minimum(self.lowest, other.lowest),
            highest=np.maximum(self.highest, other.highest),
            of_blocks=of_blocks,
        )

    def __sub__(self, earlier: Self) -> "ArrayTotals":
        """Give what a part of a block adds, from its totals up to that part's end and start."""
        pairs = zip(self.points(), earlier.points(), strict=True)
        return ArrayTotals.of_points([own - before for own, before in pairs])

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
