"""Adding up the columns of a study's trials. That of an array is a table, with a row for each."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.stats.array_blocks import ArrayBlockSums
from cardsim_parallel.stats.array_sums import table_sums
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.exact import Exact
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.float_sums import BlockSums, exact_sums
from cardsim_parallel.stats.tally import ByFigure, product_name

Pairs: TypeAlias = Sequence[tuple[str, str]]  # of columns whose products are added up


class Added(NamedTuple):
    """Totals, as a Tally holds them."""

    sums: dict[str, Sequence[Exact]]
    by_figure: ByFigure

    def less(self, earlier: "Added") -> "Added":
        """Give what a part of a block adds, from the totals up to that part's end and start."""
        sums = dict(self.sums)
        for name, before in earlier.sums.items():
            own = sums[name]
            if isinstance(own, ExactArray) and isinstance(before, ExactArray):
                sums[name] = own - before
            else:
                sums[name] = [own[0] - before[0]]
        by_figure: ByFigure = {}
        for name, totals in self.by_figure.items():
            by_figure[name] = totals - earlier.by_figure[name]  # type: ignore[operator]
        return Added(sums, by_figure)


def add_up(columns: Mapping[str, Array], pairs: Pairs, rows: Array | None, block: int) -> Added:
    """Add up columns that start where a block does.

    Args:
        columns: Of float64 or bool.
        pairs: Besides each column and its squares, the products of these are added up.
        rows: True for those to add up, which must be finite. None stands for all.
        block: So many trials were drawn at a time.
    """
    length = max(map(len, columns.values()), default=0)
    if not length or (rows is not None and not rows.any()):
        return Added({}, {name: _no_totals(column) for name, column in columns.items()})
    if rows is not None:
        columns = {name: column[rows] for name, column in columns.items()}
    if block == 1:
        return _add_exactly(columns, pairs)
    ends = [*range(block, length, block), length]  # of the blocks
    if rows is not None:  # count only the rows that are left
        ends = np.cumsum(rows)[np.array(ends) - 1].tolist()
    by_figure = {name: _block_totals(column, None, ends) for name, column in columns.items()}
    added = of_block_totals(by_figure)
    for x, y in pairs:
        products = _block_totals(columns[x], columns[y], ends).squares
        added.sums[product_name(x, y)] = _as_sums(products)
    return added


def finite_totals(column: Array, block: int) -> FigureTotals | ArrayTotals:
    """Add up the values of a column that are finite. An array's points may have different ones."""
    is_finite = np.isfinite(column)
    if column.ndim == 1:
        return add_up({"": column}, (), is_finite, block).by_figure[""]
    if block == 1:
        return _table_totals(column, is_finite)
    if is_finite.all():
        return add_up({"": column}, (), None, block).by_figure[""]
    points = []
    for values in column.T:
        totals = finite_totals(values, block)
        assert isinstance(totals, FigureTotals)
        points.append(totals)
    return ArrayTotals.of_points(points)


def block_sums_for(column: Array) -> BlockSums | ArrayBlockSums:
    """Make what adds up a column's blocks, as they come."""
    if column.ndim == 1:
        return BlockSums()
    return ArrayBlockSums(points=column.shape[1])


def of_block_totals(by_figure: ByFigure) -> Added:
    """Take each figure's sums from its totals."""
    added = Added({}, by_figure)
    for name, totals in by_figure.items():
        added.sums[name] = _as_sums(totals.total)
        added.sums[product_name(name, name)] = _as_sums(totals.squares)
    return added


def _add_exactly(columns: Mapping[str, Array], pairs: Pairs) -> Added:
    """Add up trials that were drawn one at a time, with no rounding."""
    numbers = {name: column for name, column in columns.items() if column.ndim == 1}
    of_numbers = {}
    if numbers:
        of_numbers = exact_sums(numbers, [pair for pair in pairs if pair[0] in numbers])
    totals: dict[str, Sequence[Exact]] = {}
    products: dict[str, Sequence[Exact]] = {}
    by_figure: ByFigure = {}
    for name, column in columns.items():
        squares = product_name(name, name)
        if name in numbers:
            totals[name] = [of_numbers[name]]
            products[squares] = [of_numbers[squares]]
            by_figure[name] = FigureTotals(
                count=len(column),
                total=of_numbers[name],
                squares=of_numbers[squares],
                lowest=float(column.min()),
                highest=float(column.max()),
            )
        else:
            of_table = _table_totals(column, None)
            totals[name] = of_table.total
            products[squares] = of_table.squares
            by_figure[name] = of_table
    for x, y in pairs:
        if x in numbers:
            products[product_name(x, y)] = [of_numbers[product_name(x, y)]]
        else:
            _, products[product_name(x, y)] = table_sums(columns[x], columns[y])
    return Added(totals | products, by_figure)


def _table_totals(table: Array, present: Array | None) -> ArrayTotals:
    """Add up the values of a table that are `present`; or without that, all of them."""
    if present is None or present.all():
        counts = np.full(table.shape[1], len(table))
        lowest = table.min(axis=0)
        highest = table.max(axis=0)
    else:
        counts = np.count_nonzero(present, axis=0)
        lowest = table.min(axis=0, where=present, initial=np.inf)
        highest = table.max(axis=0, where=present, initial=-np.inf)
        table = np.where(present, table, 0.0)
    lowest = lowest.astype(float)
    highest = highest.astype(float)
    largest = np.maximum(highest, -lowest).clip(min=0)  # an empty point's ends are infinite
    total, squares = table_sums(table, largest=largest)
    return ArrayTotals(counts, total, squares, lowest, highest)


def _block_totals(x: Array, y: Array | None, ends: list[int]) -> FigureTotals | ArrayTotals:
    """Add up a column, rounding within each block of rows. `ends` are where the blocks end.

    With a second column, `y`, the `squares` of the result are the sum of x * y.
    """
    running = block_sums_for(x)
    for start, end in itertools.pairwise([0, *ends]):
        if start >= end:
            continue
        if y is None:
            running.add(x[start:end])
        else:
            running.add(x[start:end], y[start:end])
    return running.totals()


def _as_sums(total: Exact | ExactArray) -> Sequence[Exact]:
    if isinstance(total, ExactArray):
        return total
    return [total]


def _no_totals(column: Array) -> FigureTotals | ArrayTotals:
    if column.ndim == 1:
        return FigureTotals()
    return ArrayTotals.of_points([FigureTotals()] * column.shape[1])
