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
        if not isinstance(table[key], Estimate | Mapping):
            errors[key] = (
                f"{key}_se" if f"{key}_se" in table else "se" if following == "se" else None
            )
    taken = set(errors.values())
    for key in keys:
        name, value = f"{prefix}{key}", table[key]
        value = value.item() if getattr(value, "shape", None) == () else value
        if isinstance(value, Estimate | ValueOf):
            yield name, value.estimate if isinstance(value, ValueOf) else value
        elif isinstance(value, Mapping):
            if list(value)[:2] == ["value", "se"]:  # an Estimate, as summary.json holds it
                yield name, Estimate(value["value"], value["se"], exact=value.get("exact"))
            elif not all(re.fullmatch(r"-?\d+", str(inner)) for inner in value):
                yield from _flatten(value, f"{name}.")
        elif key not in taken and (value is None or isinstance(value, int | float)):
            yield name, Estimate(value, table[error]) if (error := errors[key]) else value
