"""Figures whose points have labels, as a Series's do, or of which some are masked."""

from typing import Any

import numpy as np

from cardsim_parallel.stats.points import PointLabels, other_labels

_PLAIN = {float, int, bool, np.float64, np.bool_, np.ndarray, list, tuple, type(None)}


def without_labels(name: str, values: list[Any]) -> tuple[list[Any], PointLabels | None]:
    """Turn one figure's values, from several trials, into plain ones. Also gives its labels.

    Raises InputError if those differ between the trials.
    """
    if set(map(type, values)) <= _PLAIN:
        return values, None
    first = _index_of(values[0])
    for value in values:
        index = _index_of(value)
        if index is first:
            continue
        if index is None or first is None or not index.equals(first):
            raise other_labels(name, _as_labels(first), _as_labels(index))
    return [_plain(value) for value in values], _as_labels(first)


def block_without_labels(block: Any) -> tuple[Any, PointLabels | None]:
    """Do the same for a block, which has a row for each trial. A table's columns are its labels."""
    if type(block) in _PLAIN:
        return block, None
    return _plain(block), _as_labels(getattr(block, "columns", None))


def _index_of(value: Any) -> Any:
    """Give the labels of a Series, or of xarray's DataArray; or None."""
    if type(value) in _PLAIN or getattr(value, "ndim", None) != 1:
        return None
    if hasattr(value, "get_index"):
        return value.get_index(value.dims[0])
    index = getattr(value, "index", None)
    if hasattr(index, "equals"):
        return index
    return None


def _as_labels(index: Any) -> PointLabels | None:
    if index is None:
        return None
    labels = []
    for label in index:
        if isinstance(label, tuple):  # of a MultiIndex
            labels.append(", ".join(map(str, label)))
        else:
            labels.append(str(label))
    return tuple(labels)


def _plain(value: Any) -> Any:
    """Drop labels, and turn what is masked or missing into NaN."""
    if type(value) in _PLAIN:
        return value
    if np.ma.isMaskedArray(value):
        if np.ma.is_masked(value):
            return np.ma.filled(value.astype(float), np.nan)[()]
        return np.ma.getdata(value)[()]
    if hasattr(value, "isna") and hasattr(value, "to_numpy"):
        numbers = value.to_numpy()
        if numbers.dtype == object:
            return np.where(value.isna(), np.nan, numbers)
        return numbers
    return value
