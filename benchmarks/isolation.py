"""What our loop costs a body that only reads, isolation included, against a bare `for` loop.

Each is sized to take the bare loop two seconds, and runs in a new process. Memory is that process's
peak. It needs Linux, SciPy and pandas.
"""

import statistics
import subprocess
import sys

from timing import report

ROUNDS, LOOP_SECONDS, TRIAL_RUN = 3, 2, 10_000
BODIES = {  # how it is set up, and what an iteration gives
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
    "parfor": "parfor(lambda i, rng: {result}, n, seed=1, workers=1)",
    "study": "study(lambda rng: {result}, trials=n, seed=1, workers=1)",
}
BARE = "rng = np.random.default_rng(1); [{result} for i in range(n)]"
SCRIPT = """
import re, time, numpy as np
from cardsim_parallel import parfor, study
{setup}
for n in {lengths}:
    start = time.perf_counter()
    {call}
    seconds = time.perf_counter() - start
print(seconds, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000)
"""


def measure(body: str, call: str, *lengths: int) -> list[float]:
    """The seconds that the last loop takes, and the megabytes of the process."""
    setup, result = BODIES[body]
    script = SCRIPT.format(setup=setup, call=call.format(result=result), lengths=lengths)
    return list(map(float, subprocess.check_output([sys.executable, "-c", script]).split()))


if __name__ == "__main__":
    for body in BODIES:
        n = round(TRIAL_RUN * LOOP_SECONDS / measure(body, BARE, 100, TRIAL_RUN)[0])
        for kind, call in CALLS.items():
            pairs = [[measure(body, x, n) for x in (BARE, call)] for _ in range(ROUNDS)]
            time, memory = (statistics.median(b[k] / a[k] for a, b in pairs) for k in (0, 1))
            each = 1e6 * statistics.median(bare[0] for bare, _ in pairs) / n
            report(
                f"{body}, {kind}", f"{time:.2f}x the time ({each:.0f} µs), {memory:.2f}x the memory"
            )
