"""Describing a result by a few numbers and texts, which can be compared to within rounding."""

import contextlib
import dataclasses
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.errors import IterationError
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.kinds import is_immutable, own_dict
from cardsim_parallel.usercode.ownership import NO_PACKAGES, counting, is_users_class
from cardsim_parallel.usercode.tensors import is_tensor

Entry: TypeAlias = str | tuple[float, float]

AN_ERROR = "an error"
RESULT = "result"
MOST_NUMBERS = 10_000  # of an array, that are sampled
FEW_MEMBERS = 12  # a longer list of numbers is taken as an array
DEEPEST = 4


class _Detail(NamedTuple):
    parts: int  # in all
    members: int  # of any one collection
    is_stored: bool  # folders hold such outlines, so their form must not change


_STORED = _Detail(parts=24, members=FEW_MEMBERS, is_stored=True)
_FULL = _Detail(parts=400, members=200, is_stored=False)


def stored_outline(result: Any) -> Outline:
    """Give the short outline that a folder keeps."""
    with counting(NO_PACKAGES):
        return dict(islice(_parts(RESULT, result, DEEPEST, _STORED), _STORED.parts))


def full_outline(result: Any) -> Outline:
    """Give a longer one, for comparing two plays. A part that cannot be read ends it."""
    outline: Outline = {}
    with contextlib.suppress(Exception):
        outline.update(islice(_parts(RESULT, result, DEEPEST, _FULL), _FULL.parts))
    return outline


def shown_entry(entry: Entry | None) -> str:
    if entry is None:
        return "nothing"
    if isinstance(entry, str):
        return entry[:60]
    mean, size = entry
    return f"{mean:.10g}" if abs(mean) == size else f"numbers with a weighted mean of {mean:.10g}"


def _parts(name: str, value: Any, depth: int, detail: _Detail) -> Iterator[tuple[str, Entry]]:
    if not detail.is_stored:
        value = _plainer(value)
    if not detail.is_stored and isinstance(value, float | int):
        yield name, _number_entry(value)
    elif isinstance(value, IterationError):  # its message may hold an address
        yield name, AN_ERROR
    elif value is None or isinstance(value, str | bytes):
        yield name, ascii(value[:200] if value else value)
    elif isinstance(value, numbers.Integral):
        yield name, f"{int(value):x}"[-200:]
    elif (flat := _numbers_in(value)) is not None:
        yield name, _weighted_mean(flat)
    elif depth and (members := _members(value)):
        for step, member in islice(members, detail.members):
            yield from _parts(name + step, member, depth - 1, detail)
    else:
        yield name, type(value).__name__


def _plainer(value: Any) -> Any:
    """Turn a value into one whose outline tells more, and reads better in a message."""
    if isinstance(value, BaseException):
        return IterationError(0, 0, "")
    if isinstance(value, float | int | str):
        return value
    if isinstance(value, np.integer | np.floating | np.bool_):
        return value.item()
    if is_tensor(value):
        value = value.detach().cpu().double().numpy()
    elif hasattr(value, "to_numpy") and getattr(value, "ndim", None) == 1:
        value = value.to_numpy()
    if np.ma.isMaskedArray(value):
        value = np.ma.filled(value.astype(float), np.nan)
    if isinstance(value, np.ndarray):
        if value.size <= FEW_MEMBERS or value.dtype.kind not in "biufc":
            return value.item() if value.ndim == 0 else value.ravel()[: _FULL.members].tolist()
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    elif isinstance(value, Set) and all(is_immutable(type(member)) for member in value):
        return sorted(value, key=repr)
    elif is_immutable(type(value)) and not isinstance(value, numbers.Number | str | bytes | None):
        return str(value)  # such as a date
    return value


def _number_entry(number: float) -> Entry:
    if isinstance(number, float):
        return (float(number), abs(float(number))) if math.isfinite(number) else str(number)
    return str(number) if abs(number) < 10**100 else f"{number:x}"[-200:]


def _numbers_in(value: Any) -> np.ndarray[Any, Any] | None:
    """Sample its numbers evenly, if it is a number, an array or a long list of them."""
    if isinstance(value, list | tuple) and len(value) > FEW_MEMBERS:
        value = value[:: 1 + len(value) // MOST_NUMBERS]
        if not all(isinstance(x, int | float | np.number) for x in value):
            return None
    elif isinstance(value, numbers.Number) and not isinstance(value, np.number):
        value = complex(value)  # type: ignore[call-overload]
    elif not isinstance(getattr(value, "dtype", None), np.dtype):
        return None
    array = np.asarray(value.data if hasattr(value, "nnz") else value)
    if array.dtype.kind not in "biufc":
        return None
    sample = np.asarray(array.flat[:: 1 + array.size // MOST_NUMBERS], complex)
    return np.asarray(sample.real + sample.imag / 2)


def _weighted_mean(flat: np.ndarray[Any, Any]) -> Entry:
    """Average with rising weights, which tell apart the same numbers in another order."""
    with np.errstate(all="ignore"):
        finite = np.where(np.isfinite(flat), flat, 0) / max(len(flat), 1)
        mean = float((finite * np.linspace(1, 2, len(flat))).sum())
        size = float(np.abs(finite).sum())
    return (mean, size) if math.isfinite(mean) and math.isfinite(size) else "huge"


def _members(value: Any) -> Iterator[tuple[str, Any]] | None:
    if isinstance(value, Mapping) or hasattr(value, "itertuples"):
        keyed = (x for x in value.items() if isinstance(x[0], str | int | float))
        return ((f"[{key!r}]", member) for key, member in keyed)
    if isinstance(value, Sequence):
        return ((f"[{place}]", member) for place, member in enumerate(value))
    if dataclasses.is_dataclass(value):
        return ((f".{x.name}", getattr(value, x.name, None)) for x in dataclasses.fields(value))
    if attributes := own_dict(value):
        public = (x for x in attributes.items() if is_users_class(type(value)) or x[0][0] != "_")
        return ((f".{key}", member) for key, member in public)
    return None
