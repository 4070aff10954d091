"""Conditions and their values, as messages and tables write them."""

import json
from collections.abc import Mapping
from typing import Any

_AS_LABEL = json.JSONEncoder(default=str, ensure_ascii=False)


def describe(condition: Mapping[str, Any]) -> str:
    """Write a condition as `key = value, key = value`."""
    return ", ".join(f"{key} = {label(value)}" for key, value in condition.items())


def label(value: Any) -> str:
    """Write a string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return _AS_LABEL.encode(value)
