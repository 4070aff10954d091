"""score.txt: a fixed-width line a trial, written in order, with a running checksum."""

import os
from pathlib import Path

import numpy as np
import xxhash

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.errors import InputError

SCORE = "score.txt"
LINE_ENDINGS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}
CHUNK = 1 << 22


class ScoreFile:
    """Appends after the first `size` bytes, which must have the checksum `expected`."""

    def __init__(self, path: Path, size: int = 0, expected: str | None = None) -> None:
        self._hash = xxhash.xxh3_64() if expected is None else checked_hash(path, size, expected)
        self._file = path.open("ab", buffering=0)
        self._file.truncate(size)  # lines past the checkpoint get played again
        self._size = size
        self.digest = self._hash.hexdigest()

    def append(self, blocks: list[Bytes]) -> None:
        """All of the blocks or, if the disk fails, none."""
        try:
            for block in blocks:
                rest = block.reshape(-1).data
                while rest:
                    rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._file.truncate(self._size)
            raise OSError(error.errno, error.strerror, self._file.name) from None
        for block in blocks:
            self._hash.update(block.data)
            self._size += block.size
        self.digest = self._hash.hexdigest()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def check_size(path: Path, size: int, exactly: bool) -> None:
    found = path.stat().st_size if path.is_file() else 0
    if found < size or (exactly and found > size):
        state = "too long" if found > size else "truncated" if path.exists() else "missing"
        raise InputError(f"{path} is {state}: {found:,} bytes, not {size:,}; {_cure(path)}")


def checked_hash(path: Path, size: int, expected: str) -> xxhash.xxh3_64:
    check_size(path, size, exactly=False)
    running = xxhash.xxh3_64()
    if size:
        with path.open("rb") as file:
            for start in range(0, size, CHUNK):
                running.update(file.read(min(CHUNK, size - start)))
    if running.hexdigest() != expected:
        raise InputError(
            f"{path} is damaged: its checksum differs from the checkpoint's; "
            f"`cardsim-par verify` finds the line, and {_cure(path)}"
        )
    return running


def map_score(path: Path, trials: int, width: int, ending: int) -> Bytes:
    """The lines without their endings, read from disk only as they are used."""
    if trials == 0:
        return np.zeros((0, width), np.uint8)
    check_size(path, trials * (width + ending), exactly=False)
    return np.memmap(path, np.uint8, "r", shape=(trials, width + ending))[:, :width]


def _cure(path: Path) -> str:
    return f"`cardsim-par run {path.parent / 'config.toml'}` plays the run again"
