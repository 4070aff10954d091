"""What a sound function pays for its check and its isolation: `python check.py COMMIT`.

Each timing is of a new process, from its first call to its last result, with default settings. The
two versions take turns. Workers start within the timing.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import CHECKOUT, compare, environment, released, report

ROUNDS = 5
FUNCTIONS = """
import copy, gc, time
import numba, numpy as np, pandas as pd, scipy.stats
import cardsim_parallel as cp

def short(rng):
    return rng.random() < 0.5

def sample_mean(rng):
    return rng.normal(size=1000).mean()

board = [[0] * 8 for _ in range(8)]
def copying(rng):
    mine = copy.deepcopy(board)
    mine[rng.integers(8)][0] = 1
    return mine[0][0]

table = pd.DataFrame({"x": np.arange(1000.0), "group": np.arange(1000) % 7})
def bootstrap(rng):
    return table.sample(1000, replace=True, random_state=rng).groupby("group")["x"].mean().max()

def t_test(rng):
    return scipy.stats.ttest_1samp(scipy.stats.norm.rvs(size=20), 0).pvalue < 0.05

@numba.njit
def walk(rng):
    place = 0
    for _ in range(100):
        place += 1 if rng.random() < 0.5 else -1
    return place
"""
# Each is given `workers`.
CALLS = {
    "A short trial": "cp.study(short, trials=2_000_000, seed=1, workers=workers)",
    "A short iteration": "cp.parfor(lambda i, rng: i, 2_000_000, seed=1, workers=workers)",
    "NumPy": "cp.study(sample_mean, trials=150_000, seed=1, workers=workers)",
    "deepcopy": "cp.study(copying, trials=60_000, seed=1, workers=workers)",
    "pandas": "cp.study(bootstrap, trials=4000, seed=1, workers=workers)",
    "SciPy": "cp.study(t_test, trials=4000, seed=1, workers=workers)",
    "numba": "cp.study(walk, trials=5_000_000, seed=1, workers=workers)",
    "200 short loops": (
        "for k in range(200): cp.parfor(lambda i, rng: rng.random(), 10, seed=k, workers=workers)"
    ),
    "200 short studies": "for k in range(200): cp.study(short, trials=10, seed=k, workers=workers)",
}


def timed(version: Path, call: str, workers: int | None) -> float:
    lines = [
        FUNCTIONS,
        f"workers = {workers}",
        "cp.study, cp.parfor",
        "gc.collect()",  # which the imports have made due, and which either side might meet
        "start = time.perf_counter()",
    ]
    lines += [call, "print(time.perf_counter() - start)"]
    command = [sys.executable, "-Pc", "\n".join(lines)]
    return float(subprocess.check_output(command, env=environment(version), text=True))


if __name__ == "__main__":
    with released(sys.argv[1]) as release:
        for what, call in CALLS.items():
            for workers, where in ((1, "one worker"), (None, "every core")):
                ratio, new, old = compare(
                    partial(timed, CHECKOUT, call, workers),
                    partial(timed, release, call, workers),
                    ROUNDS,
                )
                found = f"{ratio:.2f}x its time, {new - old:+.2f} s ({new:.2f} against {old:.2f} s)"
                report(f"{what}, {where}", found)
