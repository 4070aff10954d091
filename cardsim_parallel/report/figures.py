"""A summary's nested figures as one flat row, with keys such as `bets.tie.ev`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cardsim_parallel.stats.estimate import Estimate, ValueOf


def flat_figures(figures: Mapping[str, Any]) -> dict[str, Estimate | float | None]:
    """From `Summary.figures` or summary.json. A figure and its standard error become an Estimate.

    Tables by count or by length, whose keys are whole numbers, are left out.
    """
    return dict(_flatten(figures, ""))


def estimates_among(figures: Mapping[str, Any]) -> dict[str, Estimate]:
    return {key: x for key, x in flat_figures(figures).items() if isinstance(x, Estimate)}


def _flatten(
    table: Mapping[str, Any], prefix: str
) -> Iterator[tuple[str, Estimate | float | None]]:
    keys = list(table)
    errors = {}  # the key of each figure's error: `x_se`, or a plain `se` that follows it
    for key, following in zip(keys, [*keys[1:], None], strict=False):
        error = f"{key}_se" if f"{key}_se" in table else "se" if following == "se" else None
        is_plain = not any(
            isinstance(table.get(x), Estimate | Mapping) for x in (key, error or key)
        )
        errors[key] = error if is_plain else None
    taken = set(errors.values())
    for key in keys:
        name, value = f"{prefix}{key}", table[key]
        value = value.item() if getattr(value, "shape", None) == () else value
        if isinstance(value, Estimate | ValueOf):
            yield name, value.estimate if isinstance(value, ValueOf) else value
        elif isinstance(value, Mapping):
            if list(value)[:2] == ["value", "se"]:  # an Estimate, as summary.json holds it
                yield (
                    name,
                    _estimate(
                        value["value"], value["se"], value.get("interval"), value.get("exact")
                    ),
                )
            elif not all(re.fullmatch(r"-?\d+", str(inner)) for inner in value):
                yield from _flatten(value, f"{name}.")
        elif key not in taken and (value is None or isinstance(value, int | float)):
            error, interval = errors[key], table.get(f"{key}_interval")
            yield name, _estimate(value, table[error], interval) if error else value


def _estimate(value: Any, se: Any, interval: Any, exact: Any = None) -> Estimate:
    return Estimate(value, se, exact=exact, bounds=(interval[0], interval[1]) if interval else None)
