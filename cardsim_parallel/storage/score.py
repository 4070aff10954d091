"""score.txt and its like: files written in order of trial, with a running checksum."""

import contextlib
import ctypes
import functools
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import IO, NamedTuple, Protocol

import numpy as np
import xxhash

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.basics.background import Background
from cardsim_parallel.basics.lease import guard_of, is_gone
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.messages import advice
from cardsim_parallel.storage.whole_files import discard, replace_files

SCORE = "score.txt"
LINE_ENDINGS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
CHUNK = 1 << 18  # it stays in the processor's cache between reading and hashing
WINDOW = 1 << 23  # bytes of workers' lines, which go to the disk together
SHORT_FILE = 16 * WINDOW  # such a run may end before it is ever synced, and so need no disk
SYNC_FILE_RANGE_WRITE = 2


class ScoreHolder(Protocol):
    """Something that may have a score mapped, which on Windows keeps it from being deleted."""

    def _unmap(self, path: Path) -> None:
        """Read this file into memory, if it has been mapped."""


score_holders: weakref.WeakSet[ScoreHolder] = weakref.WeakSet()


class Written(NamedTuple):
    """Lines that a worker has put in the file itself."""

    size: int
    checksum: int


class LinesFile(NamedTuple):
    """A file that is written in place, by any process, while the lease on its folder lasts."""

    path: Path
    lease_file: Path | None

    @classmethod
    def at(cls, path: Path) -> "LinesFile":
        """Give the file at `path`, under the lease that now guards it, if there is one."""
        lease = guard_of(path)
        if lease:
            return cls(path.absolute(), lease.file)
        return cls(path.absolute(), None)

    @contextlib.contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Open it first, and then look at the lease. If that holds, the file that is open is ours.

        Whoever takes the folder after that puts another file in its place: see `locked`.
        """
        with self.path.open("r+b", buffering=0) as file:
            if self.lease_file and is_gone(self.lease_file):
                raise lost_folder(self.lease_file.parent)
            yield file

    def write(self, first: int, lines: Bytes) -> Written:
        """Write lines where they belong, from line `first` on. Workers may do so in any order."""
        content = lines.reshape(-1).data
        start = first * lines.shape[1]
        self.write_at(start, [content])
        # Preparing lines for the disk would otherwise fall to the parent, when it syncs them all.
        filled = range(start // WINDOW * WINDOW, (start + lines.size) // WINDOW * WINDOW)
        if filled and filled.stop > SHORT_FILE:
            self._start_saving(filled)
        return Written(lines.size, xxhash.xxh3_64_intdigest(content))

    def write_at(self, start: int, views: Sequence[memoryview]) -> None:
        """Write some buffers, one after another, from the byte `start` on."""
        try:
            with self.opened() as file:
                file.seek(start)
                for view in views:
                    rest = view
                    while rest:  # an unbuffered write may take only some of it
                        written = file.write(rest)
                        rest = rest[written:]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def _start_saving(self, span: range) -> None:
        """Have Linux begin to put these bytes on the disk. A later sync tells of any failure."""
        if sys.platform == "linux":
            with self.opened() as file:
                start = ctypes.c_int64(span.start)
                size = ctypes.c_int64(len(span))
                ctypes.CDLL(None).sync_file_range(file.fileno(), start, size, SYNC_FILE_RANGE_WRITE)


class AppendedFile:
    """Appends after the first `size` bytes, which must have the checksum `expected`.

    It is open only while it is written, since a grid may have a thousand.
    """

    def __init__(self, path: Path, size: int = 0, expected: str | None = None) -> None:
        if expected:
            self._hash = checked_hash(path, size, expected)
        else:
            self._hash = xxhash.xxh3_64()
        self.path = path
        self.size = size
        self._synced = 0
        # Reading all that workers write would be most of their parent's work, so a thread does it.
        self._reader = Background()
        self._readings: list[Future[None]] = []

    @property
    def digest(self) -> str:
        """The checksum of its `size` bytes. RunError if workers' lines are not as they wrote."""
        while self._readings:
            self._readings[0].result()  # one that has failed stays, to be raised every time
            del self._readings[0]
        return self._hash.hexdigest()

    def cut_back(self) -> None:
        """Make the file, or drop what lies past the checkpoint, which gets played again."""
        if not self.path.exists():
            replace_files({self.path: b""}, durable=False, with_drafts=())
        with LinesFile.at(self.path).opened() as file:
            # Windows will not cut a file that is mapped, even by nothing.
            if file.seek(0, os.SEEK_END) != self.size:
                file.truncate(self.size)

    def append(self, blocks: Sequence[Bytes]) -> None:
        """Append all of the blocks or, if the disk fails, none."""
        views = [block.reshape(-1).data for block in blocks]
        try:
            LinesFile.at(self.path).write_at(self.size, views)
        except OSError:
            self.cut_back()
            raise
        for view in views:
            self._hash.update(view)
            self.size += len(view)

    def count_written(self, pieces: Sequence[Written]) -> None:
        """Take in the next lines, which workers have put in the file. `close` must follow."""
        read = functools.partial(self._read_written, self.size, pieces)
        self._readings.append(self._reader.submit(read))
        self.size += sum(piece.size for piece in pieces)

    def close(self) -> None:
        """Wait until what workers have written has been read."""
        self._reader.close()

    def sync(self) -> None:
        """Wait until what has been appended would survive a power cut."""
        size = self.size  # read once, since another thread may append during the wait
        if size > self._synced:
            with self.path.open("r+b") as file:
                os.fsync(file.fileno())
            self._synced = size

    def _read_written(self, start: int, pieces: Sequence[Written]) -> None:
        """Add workers' lines, from the byte `start` on, to the checksum, and check them."""
        for piece in pieces:
            piece_hash = xxhash.xxh3_64()
            _read_into([self._hash, piece_hash], self.path, range(start, start + piece.size))
            if piece_hash.intdigest() != piece.checksum:
                raise RunError(f"{self.path} was changed while it was being written")
            start += piece.size


def _read_into(checksums: Sequence[xxhash.xxh3_64], path: Path, span: range) -> None:
    """Update each of the checksums with the bytes `span` of a file."""
    for chunk in read_chunks(path, span, CHUNK):
        for checksum in checksums:
            checksum.update(chunk.data)


def read_chunks(path: Path, span: range, size: int = 16 * CHUNK) -> Iterator[Bytes]:
    """Yield the bytes `span` of a file, in chunks of up to `size`. Each overwrites the last."""
    chunk = np.empty(min(size, len(span)), np.uint8)
    with path.open("rb", buffering=0) as file:
        file.seek(span.start)
        while span:
            found = file.readinto(chunk[: len(span)].data)
            if not found:
                raise RunError(f"{path} was cut short while it was in use")
            yield chunk[:found]
            span = span[found:]


def check_size(path: Path, size: int, exactly: bool) -> None:
    """Refuse a file that has fewer bytes than `size` or, with `exactly`, more."""
    found = 0
    if path.is_file():
        found = path.stat().st_size
    if found == size or (found > size and not exactly):
        return
    if found > size:
        state = "too long"
    elif path.exists():
        state = "truncated"
    else:
        state = "missing"
    raise InputError(
        f"{path} is {state}: {found:,} bytes, not {size:,}; {advice.play_again(path.parent)}"
    )


def checked_hash(path: Path, size: int, expected: str) -> xxhash.xxh3_64:
    """Check a file's first `size` bytes against a checksum. Returns their hash, to go on with."""
    check_size(path, size, exactly=False)
    running = xxhash.xxh3_64()
    if size:
        _read_into([running], path, range(size))
    if running.hexdigest() != expected:
        raise InputError(
            f"{path} is damaged: its checksum differs from the checkpoint's; "
            f"{advice.play_again(path.parent)}"
        )
    return running


def remove_score(path: Path) -> None:
    """Delete a score. Windows refuses while it is mapped, so there results must first let go."""
    try:
        discard(path)
    except PermissionError:
        for holder in list(score_holders):
            holder._unmap(path)
        try:
            discard(path)
        except PermissionError:
            raise InputError(
                f"{path} is held open, by an array taken from an earlier result or by another "
                "program; let go of it, or choose another folder"
            ) from None


def map_score(path: Path, trials: int, width: int, line_size: int) -> Bytes:
    """Map the lines without their endings. They are read from disk only as they are used.

    Args:
        path: The score's file.
        trials: How many lines to map.
        width: The bytes in a line, without its ending.
        line_size: The bytes in a line, with its ending.
    """
    if trials == 0:
        return np.zeros((0, width), np.uint8)
    check_size(path, trials * line_size, exactly=False)
    return np.memmap(path, np.uint8, "r", shape=(trials, line_size))[:, :width]


def lost_folder(folder: Path) -> RunError:
    return RunError(
        f"{folder} was removed, or another process took it over while this one was suspended or "
        "cut off; nothing more is written from here"
    )
