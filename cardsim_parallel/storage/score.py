"""score.txt and its like: files written in order of trial, with a running checksum."""

import os
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import xxhash

from cardsim_parallel import advice
from cardsim_parallel.arrays import Bytes
from cardsim_parallel.errors import InputError, RunError

SCORE = "score.txt"
LINE_ENDINGS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
CHUNK = 1 << 18  # it stays in the processor's cache between reading and hashing


class ScoreHolder(Protocol):
    def _unmap(self, path: Path) -> None:
        """Read this file into memory, if it has been mapped."""


score_holders: weakref.WeakSet[ScoreHolder] = weakref.WeakSet()


class Written(NamedTuple):
    """Lines that a worker has put in the file itself."""

    size: int
    checksum: int


class AppendedFile:
    """Appends after the first `size` bytes, which must have the checksum `expected`.

    It is open only while it is written, since a grid may have a thousand.
    """

    def __init__(self, path: Path, size: int = 0, expected: str | None = None) -> None:
        self._hash = checked_hash(path, size, expected) if expected else xxhash.xxh3_64()
        self.path, self.size = path, size
        self.digest = self._hash.hexdigest()
        self._synced = 0

    def cut_back(self) -> None:
        """Make the file, or drop what lies past the checkpoint, which gets played again."""
        with self.path.open("ab") as file:
            # Windows will not cut a file that is mapped, even by nothing.
            if file.tell() != self.size:
                file.truncate(self.size)

    def append(self, blocks: Sequence[Bytes]) -> None:
        """Append all of the blocks or, if the disk fails, none."""
        views = [block.reshape(-1).data for block in blocks]
        try:
            _write_at(self.path, self.size, views)
        except OSError:
            self.cut_back()
            raise
        for view in views:
            self._hash.update(view)
            self.size += len(view)
        self.digest = self._hash.hexdigest()

    def count_written(self, pieces: Sequence[Written]) -> None:
        """Take in the next lines, which workers have put in the file. All of them, or none."""
        running, size = self._hash.copy(), self.size
        for piece in pieces:
            own = xxhash.xxh3_64()
            _read_into([running, own], self.path, range(size, size + piece.size))
            if own.intdigest() != piece.checksum:
                raise RunError(f"{self.path} was changed while it was being written")
            size += piece.size
        self._hash, self.size, self.digest = running, size, running.hexdigest()

    def sync(self) -> None:
        if (size := self.size) > self._synced:
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
            self._synced = size


def write_lines(path: Path, first: int, lines: Bytes) -> Written:
    """Write lines where they belong, from line `first` on. Workers may do so in any order."""
    content = lines.reshape(-1).data
    _write_at(path, first * lines.shape[1], [content])
    return Written(lines.size, xxhash.xxh3_64_intdigest(content))


def _write_at(path: Path, start: int, views: Sequence[memoryview]) -> None:
    try:
        with path.open("r+b", buffering=0) as file:
            file.seek(start)
            for rest in views:
                while rest:
                    rest = rest[file.write(rest) :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _read_into(checksums: Sequence[xxhash.xxh3_64], path: Path, span: range) -> None:
    for chunk in read_chunks(path, span, CHUNK):
        for checksum in checksums:
            checksum.update(chunk.data)


def read_chunks(path: Path, span: range, size: int = 16 * CHUNK) -> Iterator[Bytes]:
    """Yield some bytes of a file, in pieces. Each piece is overwritten by the next."""
    chunk = np.empty(min(size, len(span)), np.uint8)
    with path.open("rb", buffering=0) as file:
        file.seek(span.start)
        while span:
            if not (found := file.readinto(chunk[: len(span)].data)):
                raise RunError(f"{path} was cut short while it was in use")
            yield chunk[:found]
            span = span[found:]


def check_size(path: Path, size: int, exactly: bool) -> None:
    found = path.stat().st_size if path.is_file() else 0
    if found < size or (exactly and found > size):
        state = "too long" if found > size else "truncated" if path.exists() else "missing"
        raise InputError(
            f"{path} is {state}: {found:,} bytes, not {size:,}; {advice.play_again(path.parent)}"
        )


def checked_hash(path: Path, size: int, expected: str) -> xxhash.xxh3_64:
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
        path.unlink(missing_ok=True)
    except PermissionError:
        for holder in list(score_holders):
            holder._unmap(path)
        try:
            path.unlink()
        except PermissionError:
            raise InputError(
                f"{path} is held open, by an array taken from an earlier result or by another "
                "program; let go of it, or choose another folder"
            ) from None


def map_score(path: Path, trials: int, width: int, line_size: int) -> Bytes:
    """Map the lines without their endings. They are read from disk only as they are used."""
    if trials == 0:
        return np.zeros((0, width), np.uint8)
    check_size(path, trials * line_size, exactly=False)
    return np.memmap(path, np.uint8, "r", shape=(trials, line_size))[:, :width]
