"""Checks on the arguments of public functions."""

import math
import numbers
from typing import Literal, TypeAlias

from cardsim_parallel.errors import InputError

OnError: TypeAlias = Literal["raise", "record"]


def records_errors(on_error: object) -> bool:
    """Check the argument `on_error`, and tell whether it is "record"."""
    if on_error not in ("raise", "record"):
        raise InputError(f'on_error must be "raise" or "record", not {on_error!r}')
    return on_error == "record"


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Check that the argument `name` is from `low` to `high`. 1e6 is as good as 1_000_000."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_flag = isinstance(value, bool)
    if isinstance(value, numbers.Integral) and not is_flag and low <= int(value) <= high:
        return int(value)
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def true_or_false(name: str, value: object) -> bool:
    if value is True or value is False:
        return value
    raise InputError(f"{name} must be True or False, not {value!r}")


def seconds_or_none(name: str, value: object) -> float | None:
    if value is None:
        return None
    is_flag = isinstance(value, bool)
    if isinstance(value, numbers.Real) and not is_flag and 0 < float(value) < math.inf:
        return float(value)
    raise InputError(f"{name} must be a number of seconds above 0, not {value!r}")
