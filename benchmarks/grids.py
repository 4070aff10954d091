"""What a study costs around its trials, against 1.1.0. It needs the git history."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from timing import CHECKOUT, environment, released, report

RELEASE = "84e292c"
GRIDS = {  # with the trials of each condition
    "10,000 conditions, 10 trials each": ("{'mean': range(10_000)}", 10),
    "10,000 conditions, 200 trials each": ("{'mean': range(10_000)}", 200),
    "200 conditions that share 10,000 floats": (
        "{'mean': range(200), 'data': [np.random.default_rng(0).random(10_000).tolist()]}",
        10,
    ),
}
SCRIPT = """
import time, numpy as np
from cardsim_parallel import study
def trial(rng, mean, data=None):
    return rng.normal(mean)
start = time.perf_counter()
rows = study(trial, {grid}, trials={trials}, seed=1, workers=1, out="out").rows
middle = time.perf_counter()
study(trial, {{"mean": [0]}}, trials={trials} * len(rows), seed=1, workers=1)
print(middle - start, time.perf_counter() - middle)
"""


class Cost(NamedTuple):
    seconds: float  # of the study, report included
    around_trials: float  # that, less the time of as many trials under one condition, in memory
    megabytes: float  # of its folder


def measure(version: Path, grid: str, trials: int) -> Cost:
    command = [sys.executable, "-Pc", SCRIPT.format(grid=grid, trials=trials)]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(command, env=environment(version), cwd=folder)
        size = sum(file.stat().st_size for file in Path(folder, "out").iterdir())
    seconds, trials_alone = map(float, printed.split())
    return Cost(seconds, seconds - trials_alone, size / 1e6)


if __name__ == "__main__":
    with released(RELEASE) as release:
        for what, case in GRIDS.items():
            old, new = measure(release, *case), measure(CHECKOUT, *case)
            for field, was, now in zip(Cost._fields, old, new, strict=True):
                report(f"{what}: {field}", f" {now:.1f} against {was:.1f}, {was / now:.1f}x less")
