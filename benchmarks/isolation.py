"""What isolating iterations costs a body that changes nothing, against 1.1.0, which did not.

Each loop is sized to take 1.1.0 five seconds, and runs in a new process, workers' start included.
Memory is the sum of the peaks of that process and its workers. It needs Linux, SciPy and pandas.
"""

import statistics
import subprocess
import sys
from pathlib import Path

from timing import CHECKOUT, environment, released, report

RELEASE, ROUNDS, LOOP_SECONDS, TRIAL_RUN = "84e292c", 3, 5, 10_000
BODIES = {  # how it is set up, and what an iteration gives
    "Trivial": ("", "rng.random()"),
    "100 MB array": (
        "data = np.random.default_rng(0).random(12_500_000)",
        "data[rng.integers(len(data), size=100)].mean()",
    ),
    "100 MB DataFrame": (
        "import pandas as pd\n"
        "data = pd.DataFrame(np.random.default_rng(0).random((1_250_000, 10)), copy=False)",
        "data[3].iloc[rng.integers(len(data), size=100)].mean()",
    ),
    "100 MB sparse matrix": (
        "import scipy.sparse\n"
        "columns = np.tile(np.arange(0, 800, 100, dtype='i4'), 10**6)\n"
        "starts = np.arange(0, 8 * 10**6 + 1, 8, dtype='i4')\n"
        "data = scipy.sparse.csr_matrix((np.ones(8 * 10**6), columns, starts))",
        "data[rng.integers(10**6)].sum()",
    ),
}
CALLS = {
    "parfor": "parfor(lambda i, rng: {result}, n, seed=1, workers={workers})",
    "study": "study(lambda rng: {result}, trials=n, seed=1, workers={workers})",
}
SCRIPT = """
import re, time, numpy as np, psutil
from cardsim_parallel import parfor, study
{setup}
for n in {lengths}:
    start = time.perf_counter()
    {call}
    seconds = time.perf_counter() - start
processes = [psutil.Process(), *psutil.Process().children()]
peaks = [re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{{x.pid}}/status").read()) for x in processes]
print(seconds, sum(int(peak[1]) for peak in peaks) / 1000)
"""


def measure(version: Path, setup: str, call: str, *lengths: int) -> tuple[float, float]:
    """The seconds that the last loop takes, and the megabytes of all."""
    script = SCRIPT.format(setup=setup, call=call, lengths=lengths)
    printed = subprocess.check_output([sys.executable, "-Pc", script], env=environment(version))
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def compare_versions(release: Path, body: str, kind: str, workers: int) -> None:
    setup, result = BODIES[body]
    call = CALLS[kind].format(result=result, workers=workers)
    n = round(TRIAL_RUN * LOOP_SECONDS / measure(release, setup, call, 100, TRIAL_RUN)[0])
    pairs = [[measure(x, setup, call, n) for x in (release, CHECKOUT)] for _ in range(ROUNDS)]
    time, memory = (statistics.median(new[k] / old[k] for old, new in pairs) for k in (0, 1))
    seconds, megabytes = (statistics.median(old[k] for old, _ in pairs) for k in (0, 1))
    found = f"{time:.2f}x the time ({seconds:.1f} s), {memory:.2f}x the memory ({megabytes:.0f} MB)"
    report(f"{body}, {kind}, {workers} worker(s)", found)


if __name__ == "__main__":
    with released(RELEASE) as release:
        for body in BODIES:
            for kind, workers in (("parfor", 1), ("parfor", 2), ("study", 1)):
                compare_versions(release, body, kind, workers)
