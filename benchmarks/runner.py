"""The runner itself: parfor beside joblib, scaling, checkpoints, and the parent's share."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
import psutil
from timing import compare, report, seconds

import cardsim_parallel as cp
from cardsim_parallel.engine.stores import FolderStore
from cardsim_parallel.storage import pacing

FED_NUMBERS = 4_000_000
FED_SHOES = 8_000_000
FED_CALLS = 7  # the first few may be slow, while a virtual machine is given its memory
LINE_BYTES = 105  # of a shoe in score.txt


def cheap(i: int, rng: np.random.Generator) -> float:
    return rng.normal()


def heavy(i: int, rng: np.random.Generator) -> float:
    return float(np.sort(rng.random(1_000_000))[i])


def with_joblib(body: Callable[..., float], n: int) -> list[float]:
    def call(i: int, seed: np.random.SeedSequence) -> float:
        return body(i, np.random.default_rng(seed))

    seeds = np.random.SeedSequence(1).spawn(n)
    return joblib.Parallel(2)(joblib.delayed(call)(i, seed) for i, seed in enumerate(seeds))


def beside_joblib(body: Callable[..., float], n: int) -> None:
    if with_joblib(body, n) != cp.parfor(body, n, seed=1, workers=2):  # and both pools are warm
        raise RuntimeError("the results differ")
    ratio, theirs, ours = compare(
        lambda: seconds(lambda: with_joblib(body, n)),
        lambda: seconds(lambda: cp.parfor(body, n, seed=1, workers=2)),
        7,
    )
    found = f"{ratio:.2f}x joblib's speed ({ours:.2f} against {theirs:.2f} s)"
    report(f"parfor, {n:,} {body.__name__} iterations", found)


def run(score: bool, shoes: int = 8_000_000, workers: int = 2) -> float:
    config = {"game": {"name": "baccarat"}, "output": {"score": score, "report": False}}
    with tempfile.TemporaryDirectory() as out:
        return seconds(lambda: cp.run(config, shoes=shoes, seed=1, workers=workers, out=Path(out)))


def scaling(score: bool) -> None:
    """Start-up aside: the workers are warm."""
    ratio, one, two = compare(lambda: run(score, 15_000_000, 1), lambda: run(score, 15_000_000), 5)
    found = f"{ratio:.2f}x ({two:.1f} against {one:.1f} s for 15M shoes)"
    report(f"Two workers against one, score = {str(score).lower()}", found)


def machine_ceiling() -> None:
    """What two cores give when two processes play with no runner between them."""
    config = {"game": {"name": "baccarat"}, "output": {"score": False}}

    def alone(i: int, rng: np.random.Generator) -> float:
        return seconds(lambda: cp.run(config, shoes=1_000_000, seed=1, workers=1))

    def each(processes: int) -> float:
        return max(cp.parfor(alone, processes, seed=1, workers=2)) / processes

    each(2)
    ratio, *_ = compare(lambda: each(1), lambda: each(2), 9)
    report("Two separate processes against one", f"{ratio:.2f}x")


def checkpoints(score: bool) -> None:
    """Wall time is too noisy to show 1%, so the CPU time of checkpointing is given too."""
    spent = []

    def clocked(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **options: Any) -> None:
            start = time.thread_time()
            method(*args, **options)
            spent.append(time.thread_time() - start)

        return call

    def without() -> float:
        with mock.patch.object(pacing, "CHECKPOINT_SECONDS", 1e9):
            return run(score)

    ratio, *_ = compare(lambda: run(score), without, 7)
    clocks = {name: clocked(getattr(FolderStore, name)) for name in ("save_if_due", "_write")}
    with mock.patch.multiple(FolderStore, **clocks):
        wall = run(score)
    found = f"{ratio - 1:+.1%} wall time; {sum(spent) / (2 * wall):.2%} of the cores' time"
    report(f"Checkpoints, score = {str(score).lower()}", found)


def workers_fed(what: str, call: Callable[[Path], object]) -> None:
    """How many workers one parent could keep busy: their CPU time over the parent's.

    `call` is given an empty folder, which goes before the next call, as a score takes gigabytes.

    The parent's threads can each have a core. So the second figure, which is the true limit, takes
    the time of its main thread, or that of all its others together if that is more.
    """

    def workers_time() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())

    by_process = []
    by_thread = []
    for _ in range(FED_CALLS):
        with tempfile.TemporaryDirectory() as out:
            before = np.array([workers_time(), time.process_time(), time.thread_time()])
            result = call(Path(out))
            main = time.thread_time() - before[2]
            parent = time.process_time() - before[1]
            workers = workers_time() - before[0]
        del result  # only now, since freeing it is no part of the call
        by_process.append(workers / parent)
        by_thread.append(workers / max(main, parent - main))
    found = f"{statistics.median(by_process):.0f} on one core, {statistics.median(by_thread):.0f}"
    report(f"Workers fed, {what}", f"{found} with its threads")


def share_of_the_list() -> float:
    """The CPU time that Python needs to make a list of so many floats, over the parent's."""
    numbers = np.random.default_rng(1).normal(size=FED_NUMBERS)

    def thread_seconds(call: Callable[[], object]) -> float:
        started = time.thread_time()
        result = call()
        taken = time.thread_time() - started
        del result
        return taken

    ratio, *_ = compare(
        lambda: thread_seconds(numbers.tolist),
        lambda: thread_seconds(lambda: cp.parfor(cheap, FED_NUMBERS, seed=1, workers=2)),
        5,
    )
    return ratio


def feeding(longer: int) -> None:
    """A call has costs of its own, besides feeding. They count for less in one that is `longer`."""
    numbers = longer * FED_NUMBERS
    workers_fed(f"{numbers:,} numbers", lambda _: cp.parfor(cheap, numbers, seed=1, workers=2))
    shoes = longer * FED_SHOES
    for score in (False, True):
        config = {"game": {"name": "baccarat"}, "output": {"score": score, "report": False}}

        def play(out: Path, config: Any = config) -> object:
            return cp.run(config, shoes=shoes, seed=1, workers=2, out=out)

        workers_fed(f"{shoes:,} shoes, score = {str(score).lower()}", play)


def workers_of_the_disk() -> float:
    """How many workers' lines the disk could take, if nothing did more than write and sync them."""
    lines = bytes(LINE_BYTES * FED_SHOES // 2000)

    def write() -> float:
        with tempfile.TemporaryFile(buffering=0) as file:
            started = time.perf_counter()
            for _ in range(2000):
                file.write(lines)
            os.fsync(file.fileno())
            return time.perf_counter() - started

    ratio, *_ = compare(lambda: run(score=True, shoes=FED_SHOES, workers=1), write, 5)
    return ratio


if __name__ == "__main__":
    beside_joblib(cheap, 50_000)
    beside_joblib(heavy, 200)
    run(score=True, shoes=100_000)
    machine_ceiling()
    for keep_score in (False, True):
        scaling(keep_score)
        checkpoints(keep_score)
    feeding(longer=1)
    feeding(longer=5)
    report("Of a parfor's parent's time, making the list", f"{share_of_the_list():.0%}")
    report("Workers whose score the disk could take", f"{workers_of_the_disk():.0f}")
