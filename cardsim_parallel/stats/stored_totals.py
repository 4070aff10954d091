"""A tally's sums, and its totals by figure, written as plain data and read back.

In a tally, an array has one entry for all of its points. In plain data, each point has its own.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.exact import Exact
from cardsim_parallel.stats.exact_array import ExactArray
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.points import gathered_points, is_array, point_names


def sums_data(sums: Mapping[str, Sequence[Exact]]) -> dict[str, list[int | str]]:
    """Write `Tally.sums` as plain data. Integers stay as they are, and Fractions become text."""
    data: dict[str, list[int | str]] = {}
    for name, totals in sums.items():
        if isinstance(totals, ExactArray):
            for point, total in zip(point_names(name, len(totals)), totals.to_data(), strict=True):
                data[point] = [total]
        else:
            data[name] = [_total_data(total) for total in totals]
    return data


def read_sums(data: Mapping[str, list[int | str]]) -> dict[str, Sequence[Exact]]:
    """Read what `sums_data` wrote."""
    sums: dict[str, Sequence[Exact]] = {}
    for name, points in gathered_points(data).items():
        if is_array(name):
            sums[name] = ExactArray.of([total for (total,) in points])
        else:
            sums[name] = [_read_total(total) for total in points[0]]
    return sums


def by_figure_data(by_figure: Mapping[str, FigureTotals | ArrayTotals]) -> dict[str, list[Any]]:
    """Write `Tally.by_figure` as plain data."""
    data: dict[str, list[Any]] = {}
    for name, totals in by_figure.items():
        if isinstance(totals, ArrayTotals):
            data.update(zip(point_names(name, len(totals)), totals.to_data(), strict=True))
        else:
            data[name] = totals.to_data()
    return data


def read_by_figure(data: Mapping[str, list[Any]]) -> dict[str, FigureTotals | ArrayTotals]:
    """Read what `by_figure_data` wrote."""
    by_figure: dict[str, FigureTotals | ArrayTotals] = {}
    for name, points in gathered_points(data).items():
        if is_array(name):
            by_figure[name] = ArrayTotals.from_data(points)
        else:
            by_figure[name] = FigureTotals.from_data(points[0])
    return by_figure


def _total_data(total: Exact) -> int | str:
    if isinstance(total, int):
        return total
    return str(total)


def _read_total(data: int | str) -> Exact:
    if isinstance(data, int):
        return data
    return Fraction(data)
