"""A summary's nested figures as one flat row, with keys such as `bets.tie.ev`."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cardsim_parallel.stats.estimate import Estimate, ValueOf

# In the summary.json of a built-in game, a bare `se` is the error of whichever of these it is with.
MAIN_KEYS = ("ev", "share", "mean", "units")


def flat_figures(
    figures: Mapping[str, Any], main_keys: Sequence[str] = ()
) -> dict[str, Estimate | float | None]:
    """From `Summary.figures` or summary.json. A figure and its standard error become an Estimate.

    Tables by count or by length, whose keys are whole numbers, are left out.
    """
    return dict(_flatten(figures, "", main_keys))


def estimates_among(figures: Mapping[str, Any]) -> dict[str, Estimate]:
    return {key: x for key, x in flat_figures(figures).items() if isinstance(x, Estimate)}


def _flatten(
    table: Mapping[str, Any], prefix: str, main_keys: Sequence[str]
) -> Iterator[tuple[str, Estimate | float | None]]:
    table = {key: x.item() if getattr(x, "shape", None) == () else x for key, x in table.items()}
    errors = _error_keys(table, main_keys)
    for key, value in table.items():
        name = f"{prefix}{key}"
        if isinstance(value, ValueOf):
            yield name, value.estimate
        elif isinstance(value, Estimate):
            yield name, value
        elif isinstance(value, Mapping):
            if {"value", "se"} <= value.keys() <= {"value", "se", "interval", "exact"}:
                yield name, _estimate(**value)  # as summary.json holds one
            elif not all(re.fullmatch(r"-?\d+", str(inner)) for inner in value):
                yield from _flatten(value, f"{name}.", main_keys)
        elif key in errors:
            yield name, _estimate(value, table[errors[key]], table.get(f"{key}_interval"))
        elif key not in errors.values() and _is_number(value):
            yield name, value


def _error_keys(table: Mapping[str, Any], main_keys: Sequence[str]) -> dict[str, str]:
    """The key of each figure's error: `x_se`; or a bare `se`, where it is sure whose that is."""
    numbers = [key for key, x in table.items() if _is_number(x) or isinstance(x, ValueOf)]
    errors = {key: f"{key}_se" for key in numbers if f"{key}_se" in numbers}
    if "se" in numbers and "se" not in errors:
        others = [x for x in numbers if x != "se" and x not in errors and x not in errors.values()]
        named = [x for x in others if x in main_keys or isinstance(table[x], ValueOf)]
        if len(owners := named or others) == 1:
            errors[owners[0]] = "se"
    return errors


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, int | float)


def _estimate(value: Any, se: Any, interval: Any = None, exact: Any = None) -> Estimate:
    if not interval:
        return Estimate(value, se, exact=exact)
    low, high = interval  # JSON has no infinity
    return Estimate(value, se, exact=exact, bounds=(low, math.inf if high is None else high))
