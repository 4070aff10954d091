"""What a study costs around its trials, against 1.1.0. It needs the git history."""

import subprocess
import sys
import tempfile
from pathlib import Path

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
study(trial, {grid}, trials={trials}, seed=1, workers=1, out="out")
print(time.perf_counter() - start)
"""


def measure(version: Path, grid: str, trials: int) -> tuple[float, float]:
    """The seconds that the study takes, report included, and the megabytes of its folder."""
    command = [sys.executable, "-Pc", SCRIPT.format(grid=grid, trials=trials)]
    with tempfile.TemporaryDirectory() as folder:
        seconds = float(subprocess.check_output(command, env=environment(version), cwd=folder))
        return seconds, sum(file.stat().st_size for file in Path(folder, "out").iterdir()) / 1e6


if __name__ == "__main__":
    with released(RELEASE) as release:
        for what, case in GRIDS.items():
            (old, old_size), (new, size) = measure(release, *case), measure(CHECKOUT, *case)
            times = f"{old / new:.1f}x the speed ({new:.1f} against {old:.1f} s)"
            report(what, f"{times}, {size:.1f} against {old_size:.1f} MB")
