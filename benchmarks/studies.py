"""What a study costs beyond its function, on one worker."""

import resource
import time
from collections.abc import Callable

import numpy as np
from timing import compare, report, seconds

import cardsim_parallel as cp

BATCH, BLOCKS, TRIALS, ROUNDS = 10_000, 2000, 100_000, 11


def normals(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.normal(size=size)


def darts(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.random(size) ** 2 + rng.random(size) ** 2 < 1


def uniforms(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.random(size)


def student(rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.standard_t(4, size)


def batched(body: Callable[..., np.ndarray]) -> None:
    def bare() -> None:
        """It makes the same Generators, and throws the results away."""
        for block in range(BLOCKS):
            body(np.random.default_rng(np.random.SeedSequence(1, spawn_key=(block,))), BATCH)

    def study() -> None:
        cp.study(body, batch=BATCH, trials=BATCH * BLOCKS, seed=1, workers=1)

    ratio, *_ = compare(lambda: seconds(study), lambda: seconds(bare), ROUNDS)
    report(f"Batches of {body.__name__}", f"{ratio:.2f}x a bare loop's time")


def walk(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=100).cumsum()


def curve() -> None:
    ratio, *_ = compare(
        lambda: seconds(lambda: cp.study(walk, trials=TRIALS, seed=1, workers=1)),
        lambda: seconds(lambda: cp.parfor(lambda i, rng: walk(rng), TRIALS, seed=1, workers=1)),
        5,
    )
    report("An array of 100 points", f"{ratio:.2f}x parfor's time")


def quantile() -> None:
    """It goes first, so that this process's peak memory is its own."""
    size, levels = 10**8, (0.5, 0.99, 0.9999)
    derive = {f"q{k}": f"quantile(value, {level})" for k, level in enumerate(levels)}
    start = time.perf_counter()
    (row,) = cp.study(student, trials=size, batch=10**5, derive=derive, seed=1, workers=1).rows
    took, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    report("Three quantiles of 10^8 values", f"{took:.1f} s and {peak / 1000:.0f} MB")
    seeds = np.random.SeedSequence(1).spawn(size // 10**5)
    values = np.concatenate([student(np.random.default_rng(seed), 10**5) for seed in seeds])
    values.sort()
    for name, level in zip(derive, levels, strict=True):
        apart = abs(row[name] - values[round(size * level) - 1]) / row[f"{name}_se"]
        report(f"The {level} quantile, from the sorted one", f"{apart:.3f} standard errors")


if __name__ == "__main__":
    quantile()
    for cheap in (normals, darts, uniforms):
        batched(cheap)
    curve()
