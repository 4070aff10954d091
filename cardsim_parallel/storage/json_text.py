"""Strict JSON, for summary.json and `--json`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.stats.estimate import Estimate, Inline
from cardsim_parallel.storage.prewritten import JsonWriter, Prewritten

FEWEST_PREWRITTEN = 50  # floats in a list


def json_text(data: Mapping[str, Any]) -> str:
    """Write data as indented JSON that ends in a newline. An undefined figure becomes null."""
    # Python's own indenting is five times as slow as the rest.
    pieces = JsonWriter(plain_data(data, _prewritten_if_long)).pieces(allow_nan=False)
    text = b"".join(pieces).decode()
    # msgspec refuses half of a surrogate pair, so their escapes hide as what ASCII cannot hold.
    text = msgspec.json.format(text.replace("\\ud", "\\né"), indent=2)
    return text.replace("\\né", "\\ud") + "\n"


def float_texts(floats: Floats) -> list[str]:
    """Write some floats as `repr` does, in a tenth of its time."""
    return _floats_json(floats).decode()[1:-1].split(",")


def _floats_json(floats: Floats) -> bytes:
    """Write a list of floats, each as `repr` does."""
    values = floats.tolist()
    sizes = np.abs(floats)
    # msgspec and `repr` agree only where there is no exponent.
    has_same_form = ((sizes >= 1e-4) & (sizes < 1e16)) | (sizes == 0)
    for place in np.flatnonzero(~has_same_form).tolist():
        values[place] = msgspec.Raw(repr(values[place]))
    return msgspec.json.encode(values)


def _prewritten_if_long(floats: Sequence[float]) -> object:
    if len(floats) < FEWEST_PREWRITTEN:
        return list(floats)
    return Prewritten(_floats_json(np.fromiter(floats, float)))


def plain_data(value: Any, of_floats: Callable[[Sequence[float]], object] = list) -> Any:
    """Convert to dicts, lists, text and numbers. An undefined figure becomes None.

    `of_floats` converts each list that has only finite floats.
    """
    if type(value) in (str, int, bool) or value is None:
        return value
    if type(value) is float:
        return value if math.isfinite(value) else None
    if isinstance(value, Estimate):
        value = _estimate_table(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        table = {}
        for key, item in value.items():
            if type(item) is Inline:
                table.update(plain_data(item.written(key), of_floats))
            else:
                table[str(key)] = plain_data(item, of_floats)
        return table
    if isinstance(value, list | tuple):
        # The points of an array are many, so they are checked all at once.
        if set(map(type, value)) == {float} and math.isfinite(sum(value)):
            return of_floats(value)
        return [plain_data(item, of_floats) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _estimate_table(estimate: Estimate) -> dict[str, Any]:
    """Give an estimate's value and standard error, and its exact value and interval if known."""
    exact = estimate.exact
    interval = estimate.bounds
    table: dict[str, Any] = {"value": estimate.value, "se": estimate.se}
    if exact is not None:
        table["exact"] = exact
    if interval is not None:
        table["interval"] = interval
    return table
