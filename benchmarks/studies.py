"""What a study costs beyond its function, on one worker."""

import tempfile
from collections.abc import Callable

import numpy as np
from timing import compare, report, seconds

import cardsim_parallel as cp

BATCH, BLOCKS, TRIALS, ROUNDS = 10_000, 2000, 30_000, 11


def normals(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.normal(size=size)


def darts(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.random(size) ** 2 + rng.random(size) ** 2 < 1


def uniforms(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.random(size)


def batched(body: Callable[..., np.ndarray]) -> None:
    def bare() -> None:
        """It makes the same Generators, and throws the results away."""
        for block in range(BLOCKS):
            body(np.random.default_rng(np.random.SeedSequence(1, spawn_key=(block,))), BATCH)

    def study() -> None:
        cp.study(body, batch=BATCH, trials=BATCH * BLOCKS, seed=1, workers=1)

    ratio, *_ = compare(lambda: seconds(study), lambda: seconds(bare), ROUNDS)
    report(f"Batches of {body.__name__}", f"{ratio:.2f}x a bare loop's time")


def plain() -> None:
    ratio, *_ = compare(
        lambda: seconds(
            lambda: cp.study(lambda rng: rng.normal(), trials=TRIALS, seed=1, workers=1)
        ),
        lambda: seconds(lambda: cp.parfor(lambda i, rng: rng.normal(), TRIALS, seed=1, workers=1)),
        ROUNDS,
    )
    report("One normal a trial", f"{ratio:.2f}x parfor's time")


def large_grid() -> None:
    def timed(conditions: int) -> float:
        grid = {"mean": range(conditions)}
        with tempfile.TemporaryDirectory() as out:
            options = {"trials": 200, "seed": 1, "workers": 1, "out": out}
            return seconds(lambda: cp.study(lambda rng, mean: rng.normal(mean), grid, **options))

    ratio, large, small = compare(lambda: timed(1000), lambda: timed(100), 3)
    found = f"{ratio:.1f}x the time ({large:.1f} against {small:.1f} s)"
    report("1,000 conditions against 100, with a folder", found)


if __name__ == "__main__":
    for cheap in (normals, darts, uniforms):
        batched(cheap)
    plain()
    large_grid()
