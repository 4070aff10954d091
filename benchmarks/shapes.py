"""Two workers against one, for every shape of study: `python shapes.py [NAME...]`.

Each shape takes about five seconds on one worker, and is timed in memory and with `out`. Beside it
stands joblib, with two workers and a Generator for each of 32 chunks. It only gathers the results:
it works out no figures, and stores nothing. A name picks the shapes that contain it.
"""

import functools
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numba
import numpy as np
import pandas as pd
from timing import compare, report, seconds

import cardsim_parallel as cp

ROUNDS = 5
CHUNKS = 32


@dataclass
class Shape:
    trial: Callable[..., Any]
    trials: int
    conditions: int = 0  # values of its argument `k`
    options: dict[str, Any] = field(default_factory=dict)
    is_loop: bool = False

    def play(self, workers: int, out: bool, share: float = 1.0) -> float:
        trials = math.ceil(share * self.trials)
        with tempfile.TemporaryDirectory() as scratch:
            options = self.options | {"seed": 1, "workers": workers}
            if out:
                options["out"] = Path(scratch, "out")
            if self.is_loop:
                return seconds(lambda: cp.parfor(self.trial, trials, **options))
            grid = {"k": range(self.conditions)} if self.conditions else None
            return seconds(lambda: cp.study(self.trial, grid, trials=trials, **options))

    def play_with_joblib(self) -> float:
        jobs = [joblib.delayed(self._chunk)(number) for number in range(CHUNKS)]
        return seconds(lambda: joblib.Parallel(2)(jobs))

    def _chunk(self, number: int) -> list[Any]:
        rng = np.random.default_rng(number)
        block = self.options.get("batch")
        calls = range(number, self.trials // (block or 1), CHUNKS)
        if self.is_loop:
            return [self.trial(i, rng) for i in calls]
        if block:
            return [self.trial(rng, block).sum() for _ in calls]
        if self.conditions:
            return [self.trial(rng, k) for k in range(self.conditions) for _ in calls]
        if numba.extending.is_jitted(self.trial):
            return [compiled_total(rng, len(calls))]
        return [self.trial(rng) for _ in calls]


def normal(rng, k=0):
    return rng.normal() + k


def twenty(rng):
    return dict(zip("abcdefghijklmnopqrst", rng.normal(size=20).tolist(), strict=True))


def curve(points):
    return lambda rng: rng.normal(size=points).cumsum()


def curves(rng, size, k=0, points=1000):
    return rng.normal(size=(size, points)).cumsum(axis=1)


def short_curve(i, rng):
    return rng.normal(size=10).cumsum()


@dataclass
class Walk:
    number: int
    path: np.ndarray


def short_walk(i, rng):
    return Walk(i, rng.normal(size=10).cumsum())


def mostly_zeros(rng, k):
    return rng.lognormal(size=10_000) * (rng.random(10_000) < 0.2)


@numba.njit
def dart(rng):
    return rng.random() ** 2 + rng.random() ** 2 < 1


@numba.njit
def compiled_total(rng, trials):
    total = 0
    for _ in range(trials):
        total += dart(rng)
    return total


def from_array():
    data = np.random.default_rng(0).normal(size=12_500_000)
    return lambda rng: data[rng.integers(len(data), size=1000)].mean()


def from_frame():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2_500_000, 5)), columns=[*"abcde"])
    return lambda rng: table["a"].iloc[rng.integers(len(table), size=1000)].mean()


def graph(nodes: int = 100_000) -> dict[int, dict[int, dict[str, Any]]]:
    """As networkx holds one: a dict of neighbours for each node, and a dict for each edge."""
    neighbours: dict[int, dict[int, dict[str, Any]]] = {node: {} for node in range(nodes)}
    for a, b in np.random.default_rng(0).integers(nodes, size=(3 * nodes, 2)).tolist():
        neighbours[a][b] = neighbours[b][a] = {}
    return neighbours


def from_graph():
    neighbours = graph()

    def outbreak(rng, k=0):
        infected = [int(rng.integers(len(neighbours)))]
        seen = set(infected)
        while infected:
            for other in neighbours[infected.pop()]:
                if other not in seen and rng.random() < 0.15 - k / 1000:
                    seen.add(other)
                    infected.append(other)
        return len(seen)

    return outbreak


QUANTILE = {"derive": {"q": "quantile(value, 0.9)"}}
COMPARED = {"compare": True}
# Each is made only in its turn, since some hold much data.
SHAPES: dict[str, Callable[[], Shape]] = {
    "A number": lambda: Shape(normal, 2_400_000),
    "A dict of 20": lambda: Shape(twenty, 400_000),
    "A curve of 100": lambda: Shape(curve(100), 550_000),
    "A curve of 1,000": lambda: Shape(curve(1000), 140_000),
    "A curve of 10,000": lambda: Shape(curve(10_000), 14_000),
    "1,000 conditions": lambda: Shape(normal, 2000, 1000),
    "100 compared": lambda: Shape(normal, 25_000, 100, COMPARED),
    "A quantile": lambda: Shape(normal, 2_000_000, options=QUANTILE),
    "Quantiles, 10 compared": lambda: Shape(normal, 200_000, 10, QUANTILE | COMPARED),
    "Quantiles, 100 compared": lambda: Shape(normal, 15_000, 100, QUANTILE | COMPARED),
    "keep": lambda: Shape(normal, 2_200_000, options={"keep": True}),
    "batch": lambda: Shape(
        lambda rng, size: rng.normal(size=size), 300_000_000, options={"batch": 10_000}
    ),
    "batch, of curves of 1,000": lambda: Shape(curves, 250_000, options={"batch": 100}),
    "Compiled": lambda: Shape(dart, 400_000_000),
    "A captured array": lambda: Shape(from_array(), 220_000),
    "A captured DataFrame": lambda: Shape(from_frame(), 50_000),
    "A captured graph": lambda: Shape(from_graph(), 70_000),
    "parfor, numbers": lambda: Shape(lambda i, rng: rng.normal(), 2_200_000, is_loop=True),
    "parfor, arrays of 10": lambda: Shape(short_curve, 1_200_000, is_loop=True),
    "parfor, objects": lambda: Shape(short_walk, 700_000, is_loop=True),
    "parfor, 1 MB each": lambda: Shape(lambda i, rng: rng.normal(size=125_000), 1000, is_loop=True),
}


def row(name: str, shape: Shape, rounds: int) -> str:
    for workers in (1, 2):  # which starts the workers, and compiles
        shape.play(workers, out=False, share=0.01)
    cells = [name]
    for out in (False, True):
        pairs = [(shape.play(1, out), shape.play(2, out)) for _ in range(rounds)]
        two = statistics.median(two for _, two in pairs)
        ratio = statistics.median(one / two for one, two in pairs)
        cells += [f"{two:.1f} s", f"{ratio:.2f}x"]
    cells.append(f"{shape.play_with_joblib():.1f} s")
    return f"| {' | '.join(cells)} |"


def against_a_bare_loop(trial: Callable[..., Any], trials: int, conditions: int = 0) -> list[float]:
    """Time a study on one worker, and a loop that only calls the function. Gives the medians."""
    shape = Shape(trial, trials, conditions)
    rng = np.random.default_rng(1)
    arguments = [(k,) for k in range(conditions)] or [()]

    def bare() -> None:
        for own in arguments:
            call = functools.partial(trial, rng, *own)
            for _ in range(trials):
                call()

    return list(compare(lambda: shape.play(1, out=False), lambda: seconds(bare), 5))


def on_one_worker() -> None:
    ratio, _, _ = against_a_bare_loop(curve(1000), 100_000)
    report("A curve of 1,000 points", f"{ratio:.2f}x a bare loop's time")
    _, ours, bare = against_a_bare_loop(from_graph(), 100, conditions=20)
    report("A graph of 100,000 nodes, 20 conditions", f"{ours - bare:.2f} s more than a bare loop")


def many_points() -> None:
    shapes = {
        "random walks": Shape(lambda rng, k: rng.normal(size=10_000).cumsum(), 50, 20),
        "in blocks of 10": Shape(functools.partial(curves, points=10_000), 50, 20, {"batch": 10}),
        "rare events": Shape(mostly_zeros, 50, 20),
    }
    for name, shape in shapes.items():
        taken = statistics.median(shape.play(2, out=True) for _ in range(ROUNDS))
        report("20 conditions of 10,000 points, with out", f"{taken:.1f} s ({name})")


if __name__ == "__main__":
    Shape(normal, CHUNKS).play_with_joblib()  # which starts its workers
    print("| Shape | Two workers | Against one | With `out` | Against one | joblib |")
    for name, make in SHAPES.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            print(row(name, make(), ROUNDS), flush=True)
    if not sys.argv[1:]:
        on_one_worker()
        many_points()
