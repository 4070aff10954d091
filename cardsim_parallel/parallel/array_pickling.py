"""Pickling arrays so that they keep their strides, and go on sharing what memory they share.

A *recipe* is what `__reduce__` returns: a function that makes the array again, and its arguments.
"""

import bisect
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.errors import InputError
from cardsim_parallel.usercode.iteration_rng import array_at
from cardsim_parallel.usercode.kinds import mapped_file

LONGEST_GAPS = 10**9  # in bytes. A lone view with more than that between its items is packed


class _Layout(NamedTuple):
    """Where an array lies within some memory."""

    kind: type
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int
    strides: tuple[int, ...]
    is_writeable: bool


class SharedMemory:
    """Stretches of memory, each of which is sent once for all the arrays within it."""

    def __init__(self, wholes: Iterable[Array] = ()) -> None:
        """Take contiguous arrays that cover the stretches."""
        self._wholes = sorted(wholes, key=lambda whole: byte_bounds(whole)[0])
        self._starts = [byte_bounds(whole)[0] for whole in self._wholes]

    def __bool__(self) -> bool:
        return bool(self._wholes)

    @classmethod
    def of_overlaps(cls, arrays: list[Array]) -> "SharedMemory":
        """Find where any of these arrays overlap, and cover each such group."""
        if all(array.base is None for array in arrays):
            return cls()
        groups: list[list[Array]] = []
        end = 0
        for array in sorted(arrays, key=byte_bounds):
            low, high = byte_bounds(array)
            if low >= end:
                groups.append([])
            groups[-1].append(array)
            end = max(end, high)
        wholes = []
        for group in groups:
            if len(group) > 1:
                whole = _covering(group)
                if whole is not None:
                    wholes.append(whole)
        return cls(wholes)

    def recipe(self, array: Array) -> Any:
        """Say how to make the array as a view, or give None if no stretch holds it."""
        if not self._wholes:
            return None
        low, high = byte_bounds(array)
        place = bisect.bisect_right(self._starts, low) - 1
        if place < 0 or high > self._starts[place] + self._wholes[place].nbytes:
            return None
        whole = self._wholes[place]
        if whole is array or whole.dtype.hasobject != array.dtype.hasobject:
            return None
        return _view, (whole, _layout(array, self._starts[place]))

    def is_whole(self, array: Array) -> bool:
        """Tell whether the array is itself one of those that cover the stretches."""
        if not self._wholes:
            return False
        low, _ = byte_bounds(array)
        place = bisect.bisect_left(self._starts, low)
        return place < len(self._wholes) and self._wholes[place] is array


def can_be_a_view(array: Array) -> bool:
    """Tell whether its layout and its memory are all that there is to it."""
    is_plain = type(array) in (np.ndarray, np.matrix, np.recarray)
    return is_plain and array.size > 0 and (not array.dtype.hasobject or array.dtype == object)


def strided_recipe(array: Array) -> Any:
    """Keep a lone view's strides, on which the rounding of its sums depends."""
    if array.flags.forc or array.dtype.hasobject:
        return None
    low, high = byte_bounds(array)
    extent = high - low
    if extent - array.nbytes > LONGEST_GAPS:
        return None
    if extent <= array.nbytes:  # its items overlap, as a broadcast's do
        return _view, (array_at(low, extent).copy(), _layout(array, low))
    return _spread_out, (np.ascontiguousarray(array), extent, _layout(array, low))


def masked_recipe(array: Any) -> Any:
    """NumPy's own pickle forgets a hard mask, and parts the array from its data."""
    mask: Any = np.ma.getmask(array)
    if mask.ndim == 0:
        mask = None
    return _masked, (array.data, mask, array.fill_value, array.hardmask)


def memmap_recipe(array: Array, same_machine: bool) -> Any:
    """Send a memmap by its path, or writes would be lost. A cluster gets a copy to read."""
    whole = mapped_file(array)
    if whole is None or whole.mode == "c" or not whole.filename or not array.size:
        return None
    if whole.mode != "r":
        mode = "r+"  # since opening it again with "w+" would empty the file
    elif same_machine:
        mode = "r"
    else:
        return None
    layout = _layout(array, whole.ctypes.data)
    return _mapped, (str(whole.filename), mode, whole.offset, whole.nbytes, layout)


def _covering(group: list[Array]) -> Array | None:
    """Give one array over all the memory of some that overlap."""
    if not any(array.dtype.hasobject for array in group):
        low = min(byte_bounds(array)[0] for array in group)
        high = max(byte_bounds(array)[1] for array in group)
        return array_at(low, high - low)
    owner = group[0]
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if owner.flags.forc and owner.dtype == object:
        return owner
    return None


def _layout(array: Array, start: int) -> _Layout:
    """Describe the array as a view of the memory that begins at the address `start`."""
    address = array.__array_interface__["data"][0]
    offset = address - start
    return _Layout(
        type(array), array.shape, array.dtype, offset, array.strides, array.flags.writeable
    )


def _view(whole: Array, layout: _Layout) -> Array:
    flat = whole.reshape(-1, order="A")
    if layout.dtype.hasobject:
        first_item = layout.offset // flat.itemsize
        view = as_strided(flat[first_item:], layout.shape, layout.strides)
    else:
        memory = flat.view(np.uint8)
        view = np.ndarray(layout.shape, layout.dtype, memory.data, layout.offset, layout.strides)
    if not layout.is_writeable:
        view.flags.writeable = False
    return view.view(layout.kind)


def _spread_out(values: Array, size: int, layout: _Layout) -> Array:
    """Put packed values back at their strides, in `size` bytes of new memory."""
    memory = np.empty(size, np.uint8)
    writeable_view = _view(memory, layout._replace(is_writeable=True))
    writeable_view[...] = values
    return _view(memory, layout)


def _masked(data: Array, mask: Array | None, fill_value: Any, is_hard: bool) -> Any:
    hidden: Any = mask
    if mask is None:
        hidden = np.ma.nomask
    return np.ma.MaskedArray(data, hidden, fill_value=fill_value, hard_mask=is_hard, shrink=False)


def _mapped(path: str, mode: Any, start: int, size: int, layout: _Layout) -> Any:
    """Map `size` bytes of a file from the byte `start`, and give the array that lies in them."""
    try:
        whole = np.memmap(path, np.uint8, mode, start, size)
    except OSError as error:
        raise InputError(
            f"a worker cannot open the memmap {path} ({error.strerror}); put it on a disk that "
            'all of them share, or open it with mode="r", and they are sent a copy'
        ) from None
    kind: Any = layout.kind
    array = np.ndarray.__new__(
        kind, layout.shape, layout.dtype, whole, layout.offset, layout.strides
    )
    if isinstance(array, np.memmap):
        vars(array).update(vars(whole))  # so that `flush` works
    return array
