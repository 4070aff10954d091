"""Strict JSON, for summary.json and `--json`."""

import json
import math
from collections.abc import Mapping
from typing import Any

from cardsim_parallel.stats.estimate import Estimate, Inline


def json_text(data: Mapping[str, Any]) -> str:
    return json.dumps(plain_data(data), indent=2, allow_nan=False) + "\n"


def plain_data(value: Any) -> Any:
    """Convert to dicts, lists, text and numbers. An undefined figure becomes None."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if isinstance(value, Estimate):
        known = {"exact": value.exact, "interval": value.bounds}
        given = {key: x for key, x in known.items() if x is not None}
        value = {"value": value.value, "se": value.se} | given
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        table = {}
        for key, item in value.items():
            if type(item) is Inline:
                table.update(plain_data(item.written(key)))
            else:
                table[str(key)] = plain_data(item)
        return table
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
