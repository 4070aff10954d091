"""The runner itself: parfor beside joblib, scaling, checkpoints, and the parent's share."""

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
    clocks = {name: clocked(getattr(FolderStore, name)) for name in ("commit", "_write")}
    with mock.patch.multiple(FolderStore, **clocks):
        wall = run(score)
    found = f"{ratio - 1:+.1%} wall time; {sum(spent) / (2 * wall):.2%} of the cores' time"
    report(f"Checkpoints, score = {str(score).lower()}", found)


def workers_fed(score: bool) -> None:
    """The workers' CPU time over the parent's: how many of them one parent could keep busy."""

    def workers_time() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())

    ratios = []
    for _ in range(3):
        theirs, ours = workers_time(), time.process_time()
        run(score)
        ratios.append((workers_time() - theirs) / (time.process_time() - ours))
    what = f"Workers one parent feeds, score = {str(score).lower()}"
    report(what, f"{statistics.median(ratios):.0f}")


if __name__ == "__main__":
    beside_joblib(cheap, 50_000)
    beside_joblib(heavy, 200)
    run(score=True, shoes=100_000)
    machine_ceiling()
    for keep_score in (False, True):
        scaling(keep_score)
        checkpoints(keep_score)
        workers_fed(keep_score)
