"""Timing against the yardstick: what NumPy needs only to shuffle a shoe.

The machine drifts, so short timings of the two alternate, and the median ratio is reported.
"""

import compileall
import contextlib
import os
import statistics
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

CHECKOUT = Path(__file__).parents[1]
CONFIGS = CHECKOUT / "configs"
ROWS = 512

Pair = tuple[float, float]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def yardstick(cards: int = 416, repeats: int = 8) -> float:
    """Seconds a shoe for `Generator.permuted` on 512 rows of int64."""
    rng, shoes = np.random.default_rng(0), np.tile(np.arange(cards), (ROWS, 1))
    times = [seconds(lambda: rng.permuted(shoes, axis=1, out=shoes)) for _ in range(repeats)]
    return statistics.mean(times) / ROWS


def in_turn(slow: Callable[[], float], fast: Callable[[], float], rounds: int) -> list[Pair]:
    """Pairs of measurements. Each goes first in every other pair, in case that is an advantage."""
    pairs = []
    for number in range(rounds):
        if number % 2 == 0:
            slow_time = slow()
            fast_time = fast()
        else:
            fast_time = fast()
            slow_time = slow()
        pairs.append((slow_time, fast_time))
    return pairs


def medians(pairs: list[Pair]) -> tuple[float, ...]:
    """The median ratio of the pairs, then the median of each side."""
    ratio = statistics.median(a / b for a, b in pairs)
    return ratio, *(statistics.median(times) for times in zip(*pairs, strict=True))


def compare(slow: Callable[[], float], fast: Callable[[], float], rounds: int) -> tuple[float, ...]:
    """The median ratio of two alternating measurements, then the median of each."""
    return medians(in_turn(slow, fast, rounds))


def report(what: str, found: str) -> None:
    print(f"{what:<44}{found}", flush=True)


@contextlib.contextmanager
def released(commit: str) -> Iterator[Path]:
    """A folder that holds an earlier release. It needs the git history."""
    with tempfile.TemporaryDirectory() as scratch:
        archive, release = Path(scratch, "release.tar"), Path(scratch, "release")
        subprocess.run(["git", "archive", "-o", archive, commit], cwd=CHECKOUT, check=True)
        with tarfile.open(archive) as files:
            files.extractall(release, filter="data")
        for version in (release, CHECKOUT):  # as installing does
            compileall.compile_dir(version / "cardsim_parallel", quiet=1)
        yield release


def environment(version: Path) -> dict[str, str]:
    """For a process that is to import the package from this folder."""
    return os.environ | {"PYTHONPATH": str(version)}
