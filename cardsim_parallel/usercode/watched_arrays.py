"""Watching NumPy arrays, without holding a second copy of a large one in memory.

They are not made read-only instead. NumPy then copies a whole array in `np.interp` or `argmax`,
compiled code refuses it, and a body's own `except` would turn that refusal into a wrong result.
"""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import xxhash

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.usercode.watched import Watched

SMALL_BYTES = 16_000  # an array up to this size is compared whole after every iteration
CHUNK_BYTES = 1_000_000
SAMPLE_SIZE = 16


class WatchedArray(Watched):
    """An array whose saved state is a copy of it."""

    __slots__ = ("_shape",)

    def __init__(self, value: Array) -> None:
        self._shape = value.shape
        super().__init__(value)

    def read(self) -> Array:
        return np.array(self.value, order="K", subok=False)

    def write(self, state: Array) -> None:
        self._reshape(state.shape)
        np.asarray(self.value)[...] = state

    def changed(self) -> bool:
        now = np.asarray(self.value)
        if now.shape != self._shape:
            return True
        if now.dtype.kind == "T":  # the bytes of these strings are only their addresses
            return not np.array_equal(now, self.saved)
        if now.nbytes <= CHUNK_BYTES:
            return bool(now.tobytes() != self.saved.tobytes())
        pairs = zip(chunks(now), chunks(self.saved, like=now), strict=True)
        return any(a.tobytes() != b.tobytes() for a, b in pairs)

    def size(self) -> int:
        return 20 + min(int(self.value.nbytes), SMALL_BYTES) // 32

    def sample(self) -> Array:
        """Give a view of all of a small array, or of evenly spread items of a large one."""
        whole = np.asarray(self.value)
        if whole.nbytes <= SMALL_BYTES or not whole.ndim:
            return whole
        each_way = max(2, round(SAMPLE_SIZE ** (1 / whole.ndim)))
        slices = []
        for length in whole.shape:
            step = max(1, (length - 1) // (each_way - 1))
            slices.append(slice(0, None, step))
        return whole[tuple(slices)]

    def _reshape(self, shape: tuple[int, ...]) -> None:
        if self.value.shape != shape:
            np.ndarray.resize(self.value, shape, refcheck=False)


class StoredArray(WatchedArray):
    """An array watched by its checksum. Its copy waits in a file until it is first needed."""

    __slots__ = ("_checksum", "_file", "_offset")

    def __init__(self, value: Array) -> None:
        # The base class is not asked to do this, since it would make a copy.
        self.value = value
        self.saved = None
        self._shape = value.shape
        self._checksum = _checksum(value)
        self._file: IO[bytes] | None = None
        self._offset = 0

    def changed(self) -> bool:
        return self.value.shape != self._shape or _checksum(self.value) != self._checksum

    def restore(self) -> None:
        if self.saved is not None:
            super().restore()
            return
        assert self._file
        self._reshape(self._shape)
        self._file.seek(self._offset)
        for chunk in chunks(np.asarray(self.value)):
            stored = np.frombuffer(self._file.read(chunk.nbytes), chunk.dtype)
            chunk[...] = stored.reshape(chunk.shape)
        self.saved = self.read()  # what has changed once will change again


def watch_array(array: Array) -> WatchedArray:
    """Make an array's watcher. A `StoredArray` must then be given to `store_copies`."""
    if array.nbytes <= SMALL_BYTES or array.dtype.hasobject:
        return WatchedArray(array)
    return StoredArray(array)


def store_copies(arrays: Sequence[StoredArray], shared_folder: Path | None) -> IO[bytes]:
    """Write the arrays to one file, which the caller closes.

    Workers that hold the same arrays share one file in `shared_folder`.
    """
    size = 0
    for array in arrays:
        array._offset = size
        size += array.value.nbytes
    file = None
    if size > CHUNK_BYTES:
        with contextlib.suppress(OSError):  # a full disk costs memory, and not the run
            file = _file_on_disk(arrays, shared_folder)
    if file is None:
        file = _write(arrays, io.BytesIO())
    for array in arrays:
        array._file = file
    return file


def chunks(array: Array, like: Array | None = None) -> Iterator[Array]:
    """Cover the array with views, in the order in which it, or `like`, lies in memory."""
    if like is None:
        like = array
    if array.nbytes <= CHUNK_BYTES or not array.ndim:
        yield array
    elif array.ndim > 1 and abs(like.strides[0]) < abs(like.strides[-1]):
        yield from chunks(array.T, like.T)
    elif array.ndim > 1 and array[0].nbytes > CHUNK_BYTES:
        for row in array:
            yield from chunks(row, like[0])
    else:
        rows = max(1, CHUNK_BYTES * len(array) // array.nbytes)
        for start in range(0, len(array), rows):
            yield array[start : start + rows]


def _bytes_of(array: Any) -> Iterator[memoryview]:
    for chunk in chunks(np.asarray(array)):
        yield np.ascontiguousarray(chunk).reshape(-1).view(np.uint8).data


def _checksum(array: Array) -> int:
    total = xxhash.xxh3_64()
    for piece in _bytes_of(array):
        total.update(piece)
    return total.intdigest()


def _write(arrays: Sequence[StoredArray], file: IO[bytes]) -> IO[bytes]:
    for array in arrays:
        file.writelines(_bytes_of(array.value))
    file.flush()
    return file


def _file_on_disk(arrays: Sequence[StoredArray], shared_folder: Path | None) -> IO[bytes]:
    if shared_folder:
        return _shared_file(arrays, shared_folder)
    return _private_file(arrays)


def _private_file(arrays: Sequence[StoredArray]) -> IO[bytes]:
    with contextlib.ExitStack() as on_failure:
        file = _write(arrays, on_failure.enter_context(tempfile.TemporaryFile()))
        on_failure.pop_all()
    return file


def _shared_file(arrays: Sequence[StoredArray], folder: Path) -> IO[bytes]:
    """Open the folder's file of these arrays, and write it first unless another worker has."""
    folder.mkdir(exist_ok=True)
    checksums = [array._checksum for array in arrays]
    path = folder / xxhash.xxh3_128_hexdigest(repr(checksums).encode())
    finished_mark = path.with_suffix(".whole")
    if not finished_mark.exists():
        # Workers that come at once write the same bytes to the same places, and so need no lock.
        path.touch()
        with path.open("r+b") as file:
            _write(arrays, file)
        finished_mark.touch()
    return path.open("rb")
