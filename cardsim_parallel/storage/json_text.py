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
    if isinstance(value, Estimate):
        known = {"exact": value.exact, "interval": value.bounds}
        given = {key: x for key, x in known.items() if x is not None}
        value = {"value": value.value, "se": value.se} | given
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        table: dict[Any, Any] = {}
        for key, item in value.items():
            table |= item.written(key) if isinstance(item, Inline) else {key: item}
        return {str(key): plain_data(item) for key, item in table.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
