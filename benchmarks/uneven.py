"""parfor on uneven work. The bodies sleep, so four workers can be timed on any machine."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import joblib
from timing import report, seconds

import cardsim_parallel as cp

WORKERS, ROUNDS = 4, 5
LOADS: dict[str, tuple[int, Callable[[int], float]]] = {
    "Every 30th of 600 items slow": (600, lambda i: 0.5 if i % 30 == 0 else 0.005),
    "900 cheap items, then 100 heavy": (1000, lambda i: 0.1 if i >= 900 else 0),
    "100 heavy items, then 900 cheap": (1000, lambda i: 0.1 if i < 100 else 0),
    "One slow item, then 600 short": (601, lambda i: 2 if i == 0 else 0.01),
}


def uneven(what: str, n: int, duration: Callable[[int], float]) -> None:
    def body(i: int, rng: object = None) -> None:
        if duration(i):
            time.sleep(duration(i))

    def ours() -> None:
        cp.parfor(body, n, seed=1, workers=WORKERS)

    def theirs() -> None:
        joblib.Parallel(WORKERS)(joblib.delayed(body)(i) for i in range(n))

    durations = list(map(duration, range(n)))
    ideal = max(sum(durations) / WORKERS, *durations)
    # The first round starts the workers.
    rounds = [(seconds(ours), seconds(theirs)) for _ in range(1 + ROUNDS)][1:]
    parfor, other = (statistics.median(times) / ideal for times in zip(*rounds, strict=True))
    report(what, f"{parfor:.2f}x the ideal time (joblib {other:.2f}x)")


def growing_results() -> None:
    """5,000 tiny results, then 1,000 of 2 MB, reduced. This runs in a process of its own."""

    def body(i: int, rng: object) -> tuple[bytes, int]:
        if i >= 5000:
            time.sleep(0.001)
        return b"x" * (2_000_000 if i >= 5000 else 1), peak_kilobytes()

    def peak_kilobytes() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    worker = cp.parfor(
        body, 6000, seed=1, workers=WORKERS, reduce=lambda most, x: max(most, x[1]), initial=0
    )
    found = f"parent {peak_kilobytes() / 1e3:.0f} MB, a worker {worker / 1e3:.0f} MB"
    report("Results that start small and grow", found)


if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        growing_results()
    else:
        subprocess.run([sys.executable, __file__, "memory"], check=True)
        for name, load in LOADS.items():
            uneven(name, *load)
