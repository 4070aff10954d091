"""Looking inside: the table of 10^7 kept trials, and `iparfor` over 10^8 iterations."""

import tempfile
import time
import tracemalloc

import numba
import psutil
from timing import report, seconds

import cardsim_parallel as cp

MEGABYTE = 2**20


def normals(rng, size, shift):
    x = rng.normal(shift, 1, size)
    return {"x": x, "square": x * x}


@numba.njit
def uniform(i, rng):
    return rng.random()


def sleeper(i, rng):
    time.sleep(0.01 if i < 20 else 60)


def table_of_trials() -> None:
    with tempfile.TemporaryDirectory() as folder:
        grid = {"shift": [0, 1]}
        cp.study(normals, grid, trials=5 * 10**6, batch=10**5, seed=1, keep=True, out=folder)
        result = cp.load(folder)
        taken = seconds(result.trials)
        tracemalloc.start()
        table = result.trials()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    columns = sum(column.nbytes for column in table.values())
    report("trials() of 10^7", f"{taken:.2f} s, and {peak / columns:.2f}x its columns' memory")


def long_stream() -> None:
    process = psutil.Process()
    memory = []
    start = time.perf_counter()
    for i, _ in enumerate(cp.iparfor(uniform, 10**8, seed=1)):
        if i % 10**7 == 10**7 - 1:
            memory.append(process.memory_info().rss / MEGABYTE)
    taken = time.perf_counter() - start
    found = f"{taken:.0f} s; {memory[0]:.0f} MB after 10^7, and at most {max(memory):.0f} MB"
    report("iparfor of 10^8", found)


def stopping(body, name: str) -> None:
    for i, _ in enumerate(cp.iparfor(body, None, seed=1)):
        if i == 5:
            start = time.perf_counter()
            break
    report(f"break, {name}", f"{time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    stopping(uniform, "among short iterations")
    stopping(sleeper, "with iterations of a minute running")
    long_stream()
    table_of_trials()
