"""What a user's own trial costs: against 1.1.0, bare loops, joblib and numba's prange.

Each side runs in a warm process of its own, and they take turns. It needs the git history.
"""

import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from timing import CHECKOUT, compare, environment, released, report

RELEASE, ROUNDS = "84e292c", 5
# It runs each line that it reads, and prints the seconds that took.
TIMER = """
import operator, resource, sys, tempfile, time, joblib, numba, numpy as np
from cardsim_parallel import parfor, study

def dart(rng):
    return rng.random() ** 2 + rng.random() ** 2 < 1

def global_dart(rng):
    return np.random.random() ** 2 + np.random.random() ** 2 < 1

@numba.njit
def epidemic(rng):
    well, ill = 199, 1
    while ill:
        if rng.random() * (well / 100 + 1) < well / 100:
            well, ill = well - 1, ill + 1
        else:
            ill -= 1
    return 200 - well

@numba.njit
def walk(rng):
    place = 0.0
    for _ in range(1000):
        place += rng.normal()
    return place

quick_dart = numba.njit(dart)

def bare(trial, rng, n):
    total = 0
    for _ in range(n):
        total += trial(rng)
    return total

quick_bare, one_rng = numba.njit(bare), np.random.default_rng(1)

@numba.njit(parallel=True)
def with_prange(n):
    total = 0
    for _ in numba.prange(n):
        total += np.random.random() ** 2 + np.random.random() ** 2 < 1
    return total

def with_joblib(n, chunk):
    seeds = np.random.SeedSequence(1).spawn(n // chunk)
    task = joblib.delayed(lambda seed: bare(dart, np.random.default_rng(seed), chunk))
    return sum(joblib.Parallel(2)(map(task, seeds)))

def go(trial, n, workers=1, **options):
    study(trial, trials=n, seed=1, workers=workers, **options)

for line in sys.stdin:
    start = time.perf_counter()
    exec(line)
    seconds = time.perf_counter() - start
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, flush=True)
"""
Ask = Callable[[str], tuple[float, float]]  # gives the seconds, and the peak megabytes so far
Side = tuple[Ask, str, int]  # who runs which call, for how many trials
PARFOR = "parfor(lambda i, rng: dart(rng), {n}, seed=1, workers=1)"


@contextlib.contextmanager
def timer(version: Path) -> Iterator[Ask]:
    def ask(line: str) -> tuple[float, float]:
        print(line, file=process.stdin, flush=True)
        seconds, megabytes = map(float, process.stdout.readline().split())
        return seconds, megabytes

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-Pc", TIMER]
    with subprocess.Popen(command, env=environment(version), **pipes) as process:
        yield ask


def show(what: str, theirs: Side, ours: Side) -> None:
    def nanoseconds(ask: Ask, call: str, n: int) -> float:
        return 1e9 * ask(call.format(n=n))[0] / n

    for ask, call, n in (theirs, ours):  # which compiles, and starts any workers
        ask(call.format(n=n // 4))
    ratio, their_time, our_time = compare(
        lambda: nanoseconds(*theirs), lambda: nanoseconds(*ours), ROUNDS
    )
    report(what, f"{ratio:.3g}x their speed ({our_time:,.1f} against {their_time:,.1f} ns a trial)")


def against_release(old: Ask, new: Ask) -> None:
    for what, call, few, many in [
        ("study, plain", "go(dart, {n})", 20_000, 200_000),
        ("parfor, plain", PARFOR, 20_000, 200_000),
        ("study, np.random", "go(global_dart, {n}, seed_globals=True)", 4000, 40_000),
        ("study, compiled", "go(quick_dart, {n})", 10_000, 20_000_000),
    ]:
        show(f"Against 1.1.0: {what}", (old, call, few), (new, call, many))


def against_bare_loops(new: Ask) -> None:
    for trial, loop, n in [
        ("dart", "bare", 400_000),
        ("quick_dart", "quick_bare", 20_000_000),
        ("epidemic", "quick_bare", 1_000_000),
        ("walk", "quick_bare", 200_000),
    ]:
        bare = new, f"{loop}({trial}, one_rng, {{n}})", n
        show(f"Against a bare loop: {trial}", bare, (new, f"go({trial}, {{n}})", n))


def on_two_cores(new: Ask) -> None:
    plain = new, "go(dart, {n}, 2)", 1_000_000
    compiled = new, "go(quick_dart, {n}, 2)", 100_000_000
    show("Against one worker: plain", (new, "go(dart, {n})", 1_000_000), plain)
    show("Against one worker: compiled", (new, "go(quick_dart, {n})", 100_000_000), compiled)
    show("Against joblib, a task a trial", (new, "with_joblib({n}, 1)", 20_000), plain)
    show("Against joblib, chunked", (new, "with_joblib({n}, 50_000)", 1_000_000), plain)
    show("Against prange", (new, "with_prange({n})", 100_000_000), compiled)


def memory() -> None:
    with timer(CHECKOUT) as ask:
        (_, small), (seconds, large) = (ask(f"go(quick_dart, 10**{power})") for power in (7, 9))
    found = f"{small:.0f} and {large:.0f} MB; the second took {seconds:.0f} s"
    report("Peak memory at 10^7 and 10^9 trials", found)


if __name__ == "__main__":
    with released(RELEASE) as release, timer(release) as old, timer(CHECKOUT) as new:
        against_release(old, new)
        against_bare_loops(new)
        on_two_cores(new)
    memory()
