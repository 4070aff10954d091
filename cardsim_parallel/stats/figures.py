"""A summary's nested figures as one flat row, with keys such as `bets.tie.ev`."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from cardsim_parallel.stats.array_estimate import ArrayEstimate, Numbers
from cardsim_parallel.stats.estimate import Estimate, Inline
from cardsim_parallel.stats.points import SEPARATOR, point_names

AnyEstimate: TypeAlias = Estimate | ArrayEstimate
Figure: TypeAlias = Estimate | float | None
AnyFigure: TypeAlias = Figure | ArrayEstimate | Numbers  # a study may have arrays too


def flat_figures(figures: Mapping[str, Any], main_keys: Sequence[str] = ()) -> dict[str, Figure]:
    """Flatten `Summary.figures`, or what summary.json made of them.

    A plain number beside its error becomes an Estimate. That error is `x_se`; or a bare `se`, if
    the table has only one other number, or one of `main_keys`. Tables by count or by length, whose
    keys are whole numbers, are left out.
    """
    return dict(_flatten(figures, "", main_keys))


def with_each_point(figures: Mapping[str, AnyFigure]) -> dict[str, Estimate]:
    """Give the estimates among these, and that of each point of an array."""
    estimates = {}
    for key, figure in figures.items():
        if isinstance(figure, Estimate):
            estimates[key] = figure
        elif isinstance(figure, ArrayEstimate):
            for place, name in enumerate(point_names(key, len(figure))):
                estimates[name] = figure.point(place)
    return estimates


def figure_columns(figures: Mapping[str, AnyFigure]) -> dict[str, Any]:
    """Give each estimate four columns: its value, its error, and the ends of its 95% interval."""
    columns: dict[str, Any] = {}
    for name, figure in figures.items():
        key = name.replace(SEPARATOR, "")
        if isinstance(figure, Estimate):
            low, value, high = figure.span
            columns[key] = value
            columns[f"{key}_se"] = figure.se
            columns[f"{key}_low"] = low
            columns[f"{key}_high"] = high
        elif isinstance(figure, ArrayEstimate):
            columns[key] = figure.values
            columns[f"{key}_se"] = figure.errors
            columns[f"{key}_low"] = figure.lows
            columns[f"{key}_high"] = figure.highs
        else:
            columns[key] = figure
    return columns


def _flatten(
    table: Mapping[str, Any], prefix: str, main_keys: Sequence[str]
) -> Iterator[tuple[str, Figure]]:
    """Yield each figure of a table, and of the tables within it, with `prefix` before its key."""
    table = {key: _from_numpy(value) for key, value in table.items()}
    errors = _error_keys(table, main_keys)
    for key, value in table.items():
        name = f"{prefix}{key}"
        if isinstance(value, Inline):
            yield name, value.estimate
        elif isinstance(value, Estimate):
            yield name, value
        elif isinstance(value, Mapping):
            if _is_written_estimate(value):
                yield name, _estimate(**value)
            elif not _has_whole_number_keys(value):
                yield from _flatten(value, f"{name}.", main_keys)
        elif key in errors:
            yield name, _estimate(value, table[errors[key]], table.get(f"{key}_interval"))
        elif key not in errors.values() and _is_number(value):
            yield name, value


def _from_numpy(value: Any) -> Any:
    """Turn one of NumPy's scalars into Python's own. Anything else stays as it is."""
    if getattr(value, "shape", None) == ():
        return value.item()
    return value


def _is_written_estimate(table: Mapping[str, Any]) -> bool:
    """Tell whether a table is an estimate, as summary.json holds one."""
    return {"value", "se"} <= table.keys() <= {"value", "se", "interval", "exact"}


def _has_whole_number_keys(table: Mapping[Any, Any]) -> bool:
    return all(re.fullmatch(r"-?\d+", str(key)) for key in table)


def _error_keys(table: Mapping[str, Any], main_keys: Sequence[str]) -> dict[str, str]:
    """Map the key of each number that has an error beside it to the key of that error."""
    numbers = [key for key, value in table.items() if _is_number(value)]
    errors = {key: f"{key}_se" for key in numbers if f"{key}_se" in numbers}
    if "se" in numbers and "se" not in errors:
        taken = {"se", *errors.keys(), *errors.values()}
        others = [key for key in numbers if key not in taken]
        owners = [key for key in others if key in main_keys]
        if not owners:
            owners = others
        if len(owners) == 1:
            errors[owners[0]] = "se"
    return errors


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, int | float)


def _estimate(value: Any, se: Any, interval: Any = None, exact: Any = None) -> Estimate:
    if not interval:
        return Estimate(value, se, exact=exact)
    low, high = interval
    if high is None:  # JSON has no infinity
        high = math.inf
    return Estimate(value, se, exact=exact, bounds=(low, high))
