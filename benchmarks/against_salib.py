"""`sensitivity` beside SALib, with the same calls of Ishigami's function. It needs SALib."""

import math
import statistics

import numpy as np
from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling
from timing import compare, report, seconds

import cardsim_parallel as cp

TRIALS = 4096
SEEDS = 100
BOUNDS = dict.fromkeys("abc", (-math.pi, math.pi))
PROBLEM = {"num_vars": 3, "names": list(BOUNDS), "bounds": list(BOUNDS.values())}
TRUTHS = np.array([0.3139, 0.4424, 0, 0.5576, 0.4424, 0.2437])


def one(rng, a, b, c):
    return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)


def many(rng, size, a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def slow(rng, a, b, c):
    sum(range(20_000))  # about 0.2 ms
    return one(rng, a, b, c)


def ours(model, seed=1, **options):
    """Give the six indices, and the half-widths of their intervals."""
    rows = cp.sensitivity(model, BOUNDS, trials=TRIALS, seed=seed, **options).rows
    keys = [(row, key) for key in ("first", "total") for row in rows]
    return [row[key] for row, key in keys], [row[f"{key}_high"] - row[key] for row, key in keys]


def theirs(model, seed=1):
    points = sampling.sample(PROBLEM, TRIALS, calc_second_order=False, seed=seed)
    if model is many:
        values = many(None, len(points), *points.T)
    else:
        values = np.array([model(None, *point) for point in points.tolist()])
    found = analysis.analyze(PROBLEM, values, calc_second_order=False, seed=seed)
    return [*found["S1"], *found["ST"]], [*found["S1_conf"], *found["ST_conf"]]


def accuracy(results) -> tuple[float, float]:
    """Give the root of the mean squared error, and the mean half-width."""
    errors = [np.array(indices) - TRUTHS for indices, _ in results]
    widths = [statistics.mean(half_widths) for _, half_widths in results]
    return math.sqrt(np.mean(np.square(errors))), statistics.mean(widths)


def time_both(name, model, **options) -> None:
    ratio, our_time, their_time = compare(
        lambda: seconds(lambda: ours(model, **options)), lambda: seconds(lambda: theirs(model)), 3
    )
    report(name, f"{ratio:.2f}x its time ({our_time:.2f} against {their_time:.2f} s)")


if __name__ == "__main__":
    seeds = range(1, SEEDS + 1)
    our_error, our_width = accuracy([ours(many, seed, batch=TRIALS, workers=1) for seed in seeds])
    their_error, their_width = accuracy([theirs(many, seed) for seed in seeds])
    report("Error", f"{our_error / their_error:.2f}x ({our_error:.4f} against {their_error:.4f})")
    report(
        "Interval", f"{our_width / their_width:.2f}x ({our_width:.4f} against {their_width:.4f})"
    )
    time_both("In NumPy", many, batch=TRIALS)
    time_both("A call at a time", one)
    time_both("Calls of 0.2 ms", slow)
