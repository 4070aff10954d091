"""What a `timeout` costs when it never strikes. Calls with and without one take turns."""

import os
from functools import partial

import numba
from timing import compare, report, seconds

import cardsim_parallel as cp

ROUNDS = 15


def dart(rng):
    return rng.random() ** 2 + rng.random() ** 2 < 1


def normals(rng, size):
    return rng.normal(size=size)


CALLS = {
    "A dart in plain Python": partial(cp.study, dart, trials=600_000),
    "The same in parfor": partial(cp.parfor, lambda i, rng: dart(rng), 600_000),
    "A compiled dart": partial(cp.study, numba.njit(dart), trials=50_000_000),
    "Blocks of 1,000": partial(cp.study, normals, trials=40_000_000, batch=1000),
}

if __name__ == "__main__":
    for workers in (1, os.cpu_count()):
        for what, call in CALLS.items():
            free = partial(call, seed=1, workers=workers)
            limited = partial(free, timeout=60)
            assert str(free()) == str(limited())  # which also starts the workers
            ratio, with_it, without = compare(
                partial(seconds, limited), partial(seconds, free), ROUNDS
            )
            found = f"{ratio:.2f}x the time ({with_it:.2f} against {without:.2f} s)"
            report(f"{what}, {workers} worker(s)", found)
