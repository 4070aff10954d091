"""From what a study's function returns to columns of numbers."""

import numbers
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.studies.conditions import OWN_COLUMNS

ONE_FIGURE = "value"  # the name of a bare number
SUFFIXES = (
    "",
    "_se",
    "_sd",
    "_low",
    "_high",
    "_diff",
    "_diff_se",
    "_diff_low",
    "_diff_high",
)  # of a figure's columns


def check_names(names: Iterable[Any], grid_keys: Iterable[str], counted: bool) -> None:
    """Refuse two columns of one name in a row. A `counted` figure has a column `x_n` too."""
    suffixes = (*SUFFIXES, "_n") if counted else SUFFIXES
    taken = dict.fromkeys(OWN_COLUMNS, "a column of every row") | dict.fromkeys(
        grid_keys, "a key of the grid"
    )
    for name in names:
        if not isinstance(name, str) or not name:
            raise InputError(f"a figure's name must be text, not {name!r}")
        for column in (name + suffix for suffix in suffixes):
            if column in taken:
                also = "is" if column == name else f"needs a column {column!r}, which is"
                raise InputError(
                    f"the figure {name!r} {also} also {taken[column]}; rename one of them"
                )
        taken |= {name + suffix: f"a column of the figure {name!r}" for suffix in suffixes}
    if len(taken) == len({*OWN_COLUMNS, *grid_keys}):
        raise InputError("the function returned no figures; return a number, or a dict of numbers")


def as_figures(result: Any) -> Mapping[str, Any]:
    return result if isinstance(result, Mapping) else {ONE_FIGURE: result}


def as_column(name: str, values: Any, rows: int, batched: bool) -> Array:
    """Convert a figure's values to bool or float64. None becomes NaN."""
    if type(values) is np.ndarray and values.shape == (rows,) and values.dtype.char in "d?":
        return values
    try:
        column = (
            np.ma.filled(values.astype(float), np.nan)
            if np.ma.isMaskedArray(values)
            else np.asarray(values)
        )
    except ValueError:  # of uneven shapes
        column = np.empty(())
    if column.shape != (rows,):
        if batched:
            raise InputError(
                f"the figure {name!r} has shape {column.shape}; with batch={rows} it must be an "
                f"array of {rows} values, one for each trial"
            )
        raise InputError(
            f"the figure {name!r} is not one number; return a dict with a name for each number "
            "(or, for arrays of trials, give batch=)"
        )
    if column.dtype.kind in "biuf":
        return column if column.dtype == bool else column.astype(np.float64, copy=False)
    for value in values:
        is_real = isinstance(value, numbers.Real | Decimal | np.bool_)
        if isinstance(value, np.timedelta64) or not (is_real or value is None):
            raise InputError(
                f"the figure {name!r} is {excerpt(str(value))}, a {type(value).__name__}; a figure "
                "must be a real number, or true or false"
            )
    return np.array([np.nan if value is None else float(value) for value in values])
