"""parfor with a reduction: estimating pi by throwing darts at a square."""

import operator

import numpy as np

import cardsim_parallel as cp

BATCHES, DARTS = 1000, 10_000


def hits(i: int, rng: np.random.Generator) -> int:
    x, y = rng.random((2, DARTS))
    return int(np.count_nonzero(x * x + y * y < 1))


if __name__ == "__main__":
    share = cp.parfor(hits, BATCHES, seed=1, reduce=operator.add) / (BATCHES * DARTS)
    error = (share * (1 - share) / (BATCHES * DARTS)) ** 0.5
    print(f"pi = {4 * share:.5f} ± {4 * error:.5f}")
    print(f"Batch 17 alone: {cp.rerun(hits, 17, seed=1)} hits")
