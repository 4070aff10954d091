import itertools
import os
import signal
import time
from pathlib import Path

import numba
import numpy as np
import pytest
import threadpoolctl

import cardsim_parallel as cp

WORKERS = pytest.mark.parametrize("workers", [1, 2])


def draw(i, rng):
    return rng.random()


def numpy_draws(count):
    return [np.random.default_rng(seed).random() for seed in np.random.SeedSequence(1).spawn(count)]


@WORKERS
@pytest.mark.parametrize("body", [draw, numba.njit(draw)])
def test_it_yields_each_result_in_order(body, workers):
    assert list(cp.iparfor(body, 3000, seed=1, workers=workers)) == numpy_draws(3000)
    endless = cp.iparfor(body, None, seed=1, workers=workers)
    assert list(itertools.islice(endless, 3000)) == numpy_draws(3000)
    endless.close()


def test_it_takes_items_and_none_at_all():
    assert list(cp.iparfor(lambda x, rng: x.upper(), ["a", "b"], seed=1, workers=1)) == ["A", "B"]
    assert list(cp.iparfor(draw, 0, seed=1)) == []


def test_bad_arguments_are_refused_at_the_call():
    with pytest.raises(cp.InputError, match="body must be"):
        cp.iparfor(lambda: 0, 5, seed=1)


@WORKERS
def test_an_error_comes_in_its_turn(workers):
    seen = []
    with pytest.raises(cp.IterationError) as raised:
        for result in cp.iparfor(lambda i, rng: 1 / (i - 50), 100, seed=1, workers=workers):
            seen.append(result)
    assert (raised.value.i, len(seen)) == (50, 50)


def test_break_stops_the_work_and_keeps_the_workers():
    def body(i, rng):
        time.sleep(0.002)
        with Path("calls").open("a") as file:
            file.write(".")
        return os.getpid()

    processes = set()
    for process in cp.iparfor(body, None, seed=1, workers=2):
        processes.add(process)
        if len(processes) == 2:
            break
    calls = Path("calls").stat().st_size
    time.sleep(0.3)
    assert Path("calls").stat().st_size == calls
    later = cp.parfor(lambda i, rng: (time.sleep(0.01), os.getpid())[1], 9, seed=1, check=False)
    assert set(later) <= processes


def test_break_ends_an_iteration_that_hangs():
    for result in cp.iparfor(lambda i, rng: time.sleep(3600 * (i > 0)) or i, 9, seed=1, workers=2):
        assert result == 0
        break
    assert cp.parfor(draw, 9, seed=1, workers=2) == numpy_draws(9)


@WORKERS
def test_between_results_the_program_is_its_own(workers):
    offsets = [0]

    def body(i, rng):
        time.sleep(0.005)
        return offsets[-1] + np.random.random() * 0

    handler = signal.getsignal(signal.SIGINT)
    threads = threadpoolctl.threadpool_info()
    np.random.seed(3)
    own_draws = []
    for result in cp.iparfor(body, 80, seed=1, workers=workers):
        assert result == 0
        offsets.append(1)
        own_draws.append(np.random.random())
        assert signal.getsignal(signal.SIGINT) is handler
    assert threadpoolctl.threadpool_info() == threads
    assert len(offsets) == 81
    assert own_draws == np.random.RandomState(3).random(80).tolist()


@WORKERS
def test_other_calls_may_come_between_its_results(workers):
    pairs = zip(
        cp.iparfor(draw, 500, seed=1, workers=workers),
        cp.iparfor(draw, 500, seed=1, workers=workers),
        strict=True,
    )
    for i, (one, other) in enumerate(pairs):
        assert one == other
        if i == 2:
            assert cp.parfor(draw, 5, seed=1, workers=workers) == numpy_draws(5)


def test_workers_wait_for_a_slow_reader():
    def body(i, rng):
        Path(f"made-{i}").touch()
        return bytes(4_000_000)

    results = cp.iparfor(body, None, seed=1, workers=2)
    next(results)
    time.sleep(0.5)
    assert len(list(Path().glob("made-*"))) < 40
    results.close()
