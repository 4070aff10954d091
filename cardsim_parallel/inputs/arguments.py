"""Checks on the arguments of public functions."""

import numbers

from cardsim_parallel.errors import InputError


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """1e6 is as good as 1_000_000."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_flag = isinstance(value, bool)
    if isinstance(value, numbers.Integral) and not is_flag and low <= int(value) <= high:
        return int(value)
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
