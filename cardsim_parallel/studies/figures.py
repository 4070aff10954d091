"""From what a study's function returns to columns of numbers."""

import math
import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.stats.points import SEPARATOR, array_name
from cardsim_parallel.stats.tally import not_always_given
from cardsim_parallel.studies.conditions import OWN_COLUMNS

ONE_FIGURE = "value"  # the name of a bare number
MAX_FIGURES = 10_000  # and points, under one condition
MAX_FIGURES_IN_ALL = 5_000_000  # times conditions. Each takes over a kilobyte as it is stored
# Of a figure's columns.
SUFFIXES = ("", "_se", "_sd", "_low", "_high", "_diff", "_diff_se", "_diff_low", "_diff_high")


def check_names(names: Iterable[Any], grid_keys: Iterable[str], counted: bool) -> None:
    """Refuse two columns of one name in a row. A `counted` figure has a column `x_n` too."""
    suffixes = list(SUFFIXES)
    if counted:
        suffixes.append("_n")
    taken: dict[str, str] = {}  # what each column is, in words
    for column in OWN_COLUMNS:
        taken[column] = "a column of every row"
    for key in grid_keys:
        taken[key] = "a key of the grid"
    columns_without_figures = len(taken)
    for name in names:
        if not isinstance(name, str) or not name or SEPARATOR in name:
            raise InputError(f"a figure's name must be text, not {name!r}")
        owner = f"a column of the figure {name!r}"
        for suffix in suffixes:
            column = name + suffix
            if column in taken:
                raise _clash(name, column, taken[column])
            taken[column] = owner
    if len(taken) == columns_without_figures:
        raise InputError("the function returned no figures; return a number, or a dict of numbers")


def _clash(figure: str, column: str, owner: str) -> InputError:
    """Make the error for a figure's column that is taken. `owner` says what it already is."""
    if column == figure:
        problem = f"is also {owner}"
    else:
        problem = f"needs a column {column!r}, which is also {owner}"
    return InputError(f"the figure {figure!r} {problem}; rename one of them")


def as_figures(result: Any) -> Mapping[str, Any]:
    """Name the figures of a dict, a named tuple, or a bare number or array."""
    if type(result) is dict or isinstance(result, Mapping):
        return result
    if isinstance(result, tuple) and hasattr(result, "_fields"):
        return dict(zip(result._fields, result, strict=True))
    return {ONE_FIGURE: result}


def as_columns(figures: Mapping[str, Any], rows: int, batched: bool) -> dict[str, Array]:
    """Convert each figure's values for so many trials to bool or float64. None becomes NaN.

    An array goes under its `array_name`, as a table with a row for each trial. If they are
    `batched`, the values are one block as the function returned it, so their length is checked.
    """
    columns = {}
    points = 0
    for name, values in figures.items():
        # Most blocks are float64 or bool already.
        if type(values) is np.ndarray and values.shape == (rows,) and values.dtype.char in "d?":
            columns[name] = values
            points += 1
            continue
        table = _as_table(name, values, rows, batched)
        if table.ndim == 1:
            columns[name] = _as_numbers(name, table, values)
        else:
            flat = table.reshape(-1)
            columns[array_name(name)] = _as_numbers(name, flat, flat).reshape(table.shape)
        points += math.prod(table.shape[1:])
        if points > MAX_FIGURES:
            raise InputError(
                f"{name!r} takes the study past its limit of {MAX_FIGURES:,} figures and points of "
                "arrays; return fewer, or use parfor"
            )
    return columns


def count_points(columns: Mapping[str, Array]) -> int:
    """Count the figures that are numbers, and the points of those that are arrays."""
    return sum(math.prod(column.shape[1:]) for column in columns.values())


def check_fits_memory(points: int, conditions: int) -> None:
    """Refuse a study in which so many figures and points would be too many for each condition."""
    if points * conditions > MAX_FIGURES_IN_ALL:
        raise InputError(
            f"{conditions:,} conditions of {points:,} figures and points are past the limit of "
            f"{MAX_FIGURES_IN_ALL:,} in all; return fewer points, or split the grid"
        )


def _as_table(name: str, values: Any, rows: int, batched: bool) -> Array:
    """Give an array with a row for each trial."""
    try:
        table = np.asarray(values)
    except ValueError:  # of uneven shapes
        raise not_always_given([array_name(name)]) from None
    if batched and table.shape[:1] != (rows,):
        raise InputError(
            f"the figure {name!r} has shape {table.shape}; with batch={rows} it must be an "
            f"array of {rows} values, or of {rows} rows, one for each trial"
        )
    if table.ndim > 2 or 0 in table.shape[1:]:
        raise InputError(
            f"the figure {name!r} is not one number, nor one row of numbers; flatten it with "
            ".ravel(), or return a dict with a name for each row"
        )
    return table


def _as_numbers(name: str, column: Array, values: Iterable[Any]) -> Array:
    """Convert a column to bool or float64. `values` are what it was made from."""
    if column.dtype == bool:
        return column
    if column.dtype.kind in "iuf":
        return column.astype(np.float64, copy=False)
    for value in values:
        is_real = isinstance(value, numbers.Real | Decimal | np.bool_)
        if isinstance(value, np.timedelta64) or not (is_real or value is None):
            raise InputError(
                f"the figure {name!r} is {excerpt(str(value))}, a {type(value).__name__}; a figure "
                "must be a real number, or true or false"
            )
    return np.array([np.nan if value is None else float(value) for value in values])
