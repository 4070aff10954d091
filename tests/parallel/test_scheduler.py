"""Uneven work. These tests watch what runs while something else waits; none of them is timed."""

import io
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from simulated_pool import SimulatedPool, loads, time_over_ideal
from support import SEED, wait_for

import cardsim_parallel as cp
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.parallel import scheduler
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.local import LocalPool
from cardsim_parallel.parallel.playing import ROOM_BYTES
from cardsim_parallel.parallel.signals import stop_requests
from cardsim_parallel.parallel.task import Work


def appears(name):
    """In a worker: whether a file turns up."""
    deadline = time.monotonic() + 60
    while not Path(name).exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return Path(name).exists()


def sent(function):
    """Workers cannot import this module, so its helpers travel by value."""
    return type(function)(function.__code__, {"time": time, "Path": Path})


def test_one_slow_iteration_idles_no_other_worker():
    wait = sent(appears)

    def body(i, rng):
        time.sleep(0.01)
        if i == 199:
            Path("last").touch()
        return wait("last") if i == 0 else True

    assert cp.parfor(body, 200, seed=SEED, workers=2) == [True] * 200


def test_dear_iterations_after_cheap_ones_are_shared_out():
    def body(i, rng):
        if i >= 3000:
            time.sleep(0.25)
        return os.getpid()

    wait_for(lambda: len(set(cp.parfor(body, 3000, seed=SEED, workers=2))) == 2)  # both are up
    pids = cp.parfor(body, 3008, seed=SEED, workers=2)[3000:]
    assert min(map(pids.count, set(pids))) >= 2
    assert len(set(pids)) == 2


@pytest.mark.parametrize("make", [bytes, lambda size: np.zeros(size, np.uint8)])
def test_results_that_grow_come_back_a_few_at_a_time(receipts, make):
    total = cp.parfor(
        lambda i, rng: make(10**6 * (i >= 5000)),
        5300,
        seed=SEED,
        workers=2,
        reduce=lambda total, result: total + len(result),
        initial=0,
    )
    assert total == 300 * 10**6
    assert max(receipt.size for receipt in receipts) < ROOM_BYTES + 1.1 * 10**6


def test_what_waits_behind_a_slow_iteration_is_bounded_by_bytes():
    def body(i, rng):
        if i == 0:
            time.sleep(3)
            return len(list(Path().iterdir()))
        Path(f"done {i}").touch()
        return bytes(4_000_000)

    ahead = cp.parfor(body, 100, seed=SEED, workers=2, reduce=lambda first, _: first)
    assert 4 < ahead <= 8 + 2 * 3  # 32 MB waiting, and three more tasks of 8 MB


@pytest.mark.parametrize("workers", [1, 3])
def test_streams_are_each_in_order_and_end_on_their_blocks(workers):
    def tasks_seen(task):
        time.sleep(0.002 * task.queue)
        yield len(task.trials), task.trials

    found = {stream: [] for stream in range(4)}
    with open_pool(workers, None) as pool:
        plan, work = scheduler.Scheduler(pool, str), Work(tasks_seen)
        for stream in found:
            plan.add(stream, work, range(3, 500), block=7)
        with plan.results() as deliveries:
            for stream, trials, values in deliveries:
                assert values == [trials]
                assert trials.stop % 7 == 0 or trials.stop in (500, 900)
                found[stream] += trials
                if (stream, trials.stop) == (1, 500):
                    plan.add(1, work, range(500, 900))
    assert found == {n: list(range(3, 900 if n == 1 else 500)) for n in found}


@pytest.mark.parametrize("workers", [1, 2])
def test_every_result_before_an_error_is_delivered(workers):
    seen = []
    with pytest.raises(cp.IterationError, match="i=700 "):
        cp.parfor(
            lambda i, rng: i + 0 // (i - 700),
            1000,
            seed=SEED,
            workers=workers,
            reduce=lambda _, i: seen.append(i),
            initial=None,
        )
    assert seen == list(range(700))


def test_a_result_that_cannot_be_sent_names_its_iteration():
    with pytest.raises(cp.IterationError, match=r"i=17 .*pickle"):
        cp.parfor(lambda i, rng: i != 17 or threading.Lock(), 50, seed=SEED, workers=2)


def test_a_game_with_a_fixed_cost_for_each_call_still_gets_large_batches():
    class Sluggish:
        name = "sluggish"

        def play(self, shoes):
            time.sleep(0.04)
            return cp.Batch({"batch": np.full(len(shoes), len(shoes))})

        def summarize(self, tally):
            return cp.Summary({"batch": tally.mean("batch").value}, tally.mean("batch"))

    assert cp.run({}, game=Sluggish, shoes=200, seed=SEED, workers=1).summary["batch"] > 5


@pytest.mark.parametrize("load", loads(workers=1))
def test_64_workers_come_near_the_ideal_time_on_a_simulated_clock(load):
    assert time_over_ideal(*loads()[load]) <= 1.1


def test_a_bar_moves_about_ten_times_a_second(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    pool = SimulatedPool(2, np.full(20_000, 0.001))
    plan = scheduler.Scheduler(pool, str)
    plan.add(0, Work(None), range(20_000))
    with progress_bar(0, 20_000, "trial", shown=True), plan.results() as deliveries:
        moments = [pool.now for _ in deliveries]
    assert np.diff(moments).max() < 0.2


def test_chores_follow_each_other_without_a_wait():
    def chore():
        moments.append(pool.now)
        return len(moments) < 5

    moments = []
    pool = SimulatedPool(2, np.full(4, 10.0))
    plan = scheduler.Scheduler(pool, str, while_waiting=chore)
    plan.add(0, Work(None), range(4))
    with plan.results() as deliveries:
        list(deliveries)
    assert moments[0] == moments[4] < moments[5]


@pytest.mark.skipif(sys.platform == "win32", reason="there the wait is not ours")
def test_a_stop_ends_a_wait_for_workers():
    main = threading.main_thread().ident

    def stop_it():
        wait_for(lambda: sys._current_frames()[main].f_code.co_name == "_wait_for_pipes")
        signal.pthread_kill(main, signal.SIGINT)

    threading.Thread(target=stop_it).start()
    started = time.monotonic()
    with stop_requests() as stop:
        assert LocalPool(1).wait(60) == []
    assert stop()
    assert time.monotonic() < started + 60


def test_a_large_overhead_is_paid_only_a_few_times_after_a_slow_first_trial():
    costs = np.concatenate([[1e-3, 1e-3], np.full(70_000, 45e-6)])
    pool = SimulatedPool(2, costs, fixed=0.1)
    plan = scheduler.Scheduler(pool, str)
    plan.add(0, Work(None), range(len(costs)))
    with plan.results() as deliveries:
        lengths = [len(delivery.trials) for delivery in deliveries]
    assert lengths[:2] == [1, 1]
    assert min(lengths[2:-1]) > 1000


@pytest.mark.parametrize("workers", [2, 8])
@pytest.mark.parametrize("seconds", [1, 2, 3, 5])
def test_no_long_task_is_left_for_the_end(workers, seconds):
    costs, fixed = loads(seconds, workers)["Even"]
    assert time_over_ideal(costs, fixed, workers) < 1.03


def test_a_large_overhead_gives_no_task_more_than_an_even_share():
    plan = scheduler.Scheduler(SimulatedPool(2, np.full(1000, 0.004), fixed=0.04), str)
    plan.add(0, Work(None), range(1000))
    with plan.results() as deliveries:
        assert max(len(delivery.trials) for delivery in deliveries) <= 500


@pytest.mark.parametrize(
    "trial, grid, options",
    [
        (lambda rng: rng.normal(size=10_000), None, {}),
        (lambda rng, k: rng.normal(), {"k": range(60)}, {"derive": {"q": "quantile(value, 0.9)"}}),
    ],
)
def test_what_a_task_costs_anyway_does_not_shrink_tasks(receipts, trial, grid, options):
    cp.study(trial, grid, trials=1000, seed=SEED, workers=2, compare=bool(grid), **options)
    assert len(receipts) < 100
    assert all(receipt.growing_size == 0 and receipt.overhead > 0 for receipt in receipts)
