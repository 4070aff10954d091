"""The folders whose form is new in 1.3.0. `python release_1_3_cases.py DIR` stores them."""

import contextlib
import os
import sys
import time
import warnings
from pathlib import Path

from release_1_1_cases import NO_REPORT

import cardsim_parallel as cp

OPTIONS = {"seed": 1, "workers": 1}
TRIALS = 60
SPANISH = {"name": "blackjack", "variant": "spanish-21", "redoubles": 1, "count": "hi-lo"}
REBATE = {"hands": 90, "rebate": 0.1, "rebate_above": 5}
RUNS = {
    "spanish-21": {"game": SPANISH} | NO_REPORT,
    "free-bet": {"game": {"name": "blackjack", "variant": "free-bet", "charlie": 6}} | NO_REPORT,
    "rebate": {"game": {"name": "baccarat"}, "trips": REBATE} | NO_REPORT,
}


def uniform(rng):
    """Raw words alone, since NumPy promises no more across its versions."""
    return int(rng.bit_generator.random_raw()) / 2**64


def troubled(rng, scale):
    x = uniform(rng)
    if x < 0.1:
        raise ValueError("no fit")
    if x > 0.8:
        warnings.warn("a poor fit", stacklevel=1)
    return {"x": scale * x}


def rising(rng, n):
    return {"share": uniform(rng) < n / 10}


def product(rng, a, b):
    return a * b + uniform(rng)


def late_failure(i, rng):
    """The first iteration fails once the others have ended, so that they are stored early."""
    if i == 0 and os.environ.get("FIRST_FAILS"):
        time.sleep(4)
        raise ValueError("not yet")
    return uniform(rng)


# Each makes its folder, or goes on in it.
def study(trials, **options):
    grid = {"scale": {"small": 1, "large": 10}}
    options |= {"keep": True, "on_error": "record"}
    return cp.study(troubled, grid, trials=trials, **OPTIONS, **options)


def solve(trials, **options):
    options |= {"find": {"n": (1, 9)}, "target": "share >= 0.45"}
    return cp.solve(rising, trials=trials, **OPTIONS, **options)


def sensitivity(trials, **options):
    return cp.sensitivity(product, {"a": (0, 1), "b": (1, 3)}, trials=trials, **OPTIONS, **options)


def loop(**options):
    return cp.parfor(late_failure, 8, seed=1, workers=2, **options)


LENGTHS = {study: TRIALS, solve: 1000, sensitivity: 64}

if __name__ == "__main__":
    import release_1_3_cases as cases  # so that the code has the name it has in the tests

    target = Path(sys.argv[1])
    for case, trials in cases.LENGTHS.items():
        case(trials, out=target / case.__name__)
    os.environ["FIRST_FAILS"] = "1"
    with contextlib.suppress(cp.IterationError):
        cases.loop(out=target / "loop")
    for name, config in RUNS.items():
        cp.run(config, trials=TRIALS, out=target / name, **OPTIONS)
    for pattern in ("*.png", "*.html"):  # `report` draws these again
        for path in list(target.rglob(pattern)):
            path.unlink()
