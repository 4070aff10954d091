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
    """How much of a result an outline describes."""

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
    """Word one entry of an outline for a message."""
    if entry is None:
        return "nothing"
    if isinstance(entry, str):
        return entry[:60]
    mean, size = entry
    is_one_number = abs(mean) == size
    if is_one_number:
        return f"{mean:.10g}"
    return f"numbers with a weighted mean of {mean:.10g}"


def _parts(name: str, value: Any, depth: int, detail: _Detail) -> Iterator[tuple[str, Entry]]:
    """Yield the name and the entry of each part of a value, down to `depth` levels within it."""
    if not detail.is_stored:
        value = _plainer(value)
    entry = _single_entry(value, detail)
    if entry is not None:
        yield name, entry
        return
    members = None
    if depth:
        members = _members(value)
    if members is None:
        yield name, type(value).__name__
        return
    for step, member in islice(members, detail.members):
        yield from _parts(name + step, member, depth - 1, detail)


def _single_entry(value: Any, detail: _Detail) -> Entry | None:
    """Describe a value that one entry can stand for. Any other gives None."""
    if not detail.is_stored and isinstance(value, float | int):
        return _number_entry(value)
    if isinstance(value, IterationError):  # its message may hold an address
        return AN_ERROR
    if value is None or isinstance(value, str | bytes):
        if value:
            value = value[:200]
        return ascii(value)
    if isinstance(value, numbers.Integral):
        return f"{int(value):x}"[-200:]
    flat = _numbers_in(value)
    if flat is None:
        return None
    return _weighted_mean(flat)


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
            if value.ndim == 0:
                return value.item()
            return value.ravel()[: _FULL.members].tolist()
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    elif isinstance(value, Set) and all(is_immutable(type(member)) for member in value):
        return sorted(value, key=repr)
    elif is_immutable(type(value)) and not isinstance(value, numbers.Number | str | bytes | None):
        return str(value)  # such as a date
    return value


def _number_entry(number: float) -> Entry:
    if isinstance(number, float):
        if not math.isfinite(number):
            return str(number)
        return float(number), abs(float(number))
    if abs(number) < 10**100:
        return str(number)
    return f"{number:x}"[-200:]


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
    if hasattr(value, "nnz"):  # a sparse matrix
        value = value.data
    array = np.asarray(value)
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
    if math.isfinite(mean) and math.isfinite(size):
        return mean, size
    return "huge"


def _members(value: Any) -> Iterator[tuple[str, Any]] | None:
    """Give each member after the step to it, such as "[3]" or ".size"; or None if it has none.

    They come lazily, since only the first few are wanted.
    """
    if isinstance(value, Mapping) or hasattr(value, "itertuples"):
        return _keyed_members(value)
    if isinstance(value, Sequence):
        return ((f"[{place}]", member) for place, member in enumerate(value))
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return ((f".{name}", getattr(value, name, None)) for name in names)
    attributes = own_dict(value)
    if attributes:
        return _shown_attributes(attributes, type(value))
    return None


def _keyed_members(mapping: Any) -> Iterator[tuple[str, Any]]:
    for key, member in mapping.items():
        if isinstance(key, str | int | float):
            yield f"[{key!r}]", member


def _shown_attributes(attributes: dict[str, Any], kind: type) -> Iterator[tuple[str, Any]]:
    """Yield all the attributes of an object of the user's class, or the public ones of another."""
    for name, member in attributes.items():
        if is_users_class(kind) or not name.startswith("_"):
            yield f".{name}", member
