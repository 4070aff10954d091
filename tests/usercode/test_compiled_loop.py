"""A numba function runs in a compiled loop, and gives what plain calls give."""

import collections
import operator

import numba
import numpy as np
import pytest
from support import SEED, results_of

import cardsim_parallel as cp
from cardsim_parallel.usercode import compiled_loop
from cardsim_parallel.usercode.call_loop import CallLoop

Outbreak = collections.namedtuple("Outbreak", "ill over")


def numpys(i):
    return np.random.default_rng(np.random.SeedSequence(SEED, spawn_key=(i,)))


@pytest.fixture
def plain_calls(monkeypatch):
    """Lists the first iteration of each loop that was run in Python."""
    calls, play = [], CallLoop.play

    def counted(self, indices, bound, deadline):
        calls.append(indices.start)
        return play(self, indices, bound, deadline)

    monkeypatch.setattr(CallLoop, "play", counted)
    return calls


@numba.njit
def outbreak(rng, people, r0=2.0):
    ill = rng.integers(0, people) * r0
    return Outbreak(ill, rng.random() < 0.5)


@numba.njit
def now_and_then_fails(rng):
    x = rng.random()
    if x < 0.01:
        raise ValueError("too small")
    return np.nan if x > 0.99 else x


def test_a_study_gets_the_same_draws_on_any_workers_and_after_extending(plain_calls):
    def study(trial, trials, workers=1, **options):
        grid = {"people": [10, 200]}
        return cp.study(trial, grid, trials=trials, seed=SEED, workers=workers, **options)

    compiled = study(outbreak, 20_000, keep=True, compare=True, out="whole")
    assert not plain_calls
    assert compiled.rows == study(outbreak.py_func, 20_000, compare=True).rows
    expected = [outbreak.py_func(numpys(i), 200) for i in range(16_380, 16_390)]
    kept = compiled.values(1)
    assert list(zip(kept["ill"], kept["over"], strict=True))[16_380:16_390] == expected
    for trials in (777, 20_000):
        study(outbreak, trials, workers=2, keep=True, compare=True, out="in steps")
    assert results_of("in steps") == results_of("whole")


def test_it_compiles_once_for_all_conditions_of_a_type():
    def compiled_so_far():
        cp.study(outbreak, {"people": range(1, 30)}, trials=5, seed=SEED, workers=1)
        return len(outbreak.signatures), compiled_loop._loops.cache_info().misses

    assert compiled_so_far() == compiled_so_far()
    assert len(outbreak.signatures) <= 2  # with and without its default


def test_failures_are_those_of_plain_calls(plain_calls):
    def study(trial, **options):
        return cp.study(trial, trials=3000, seed=SEED, workers=1, **options)

    first = next(i for i in range(3000) if not 0.01 <= numpys(i).random() <= 0.99)
    with pytest.raises(cp.IterationError) as caught:
        study(now_and_then_fails)
    recorded = study(now_and_then_fails, on_error="record").summary
    assert caught.value.i == first and not plain_calls
    assert recorded == study(now_and_then_fails.py_func, on_error="record").summary
    assert {x["error"] for x in recorded["failures"]} == {"ValueError", "NaN"}


def test_a_precision_stops_it_where_it_stops_plain_calls():
    def rows(trial):
        options = {"trials": 10**6, "precision": {"over": 0.005}, "seed": SEED, "workers": 1}
        return cp.study(trial, {"people": [10]}, **options).rows

    assert rows(outbreak) == rows(outbreak.py_func)


@pytest.mark.parametrize("items", [2000, [0.5, 1.5, 2.5]])
def test_parfor(items, plain_calls):
    body = numba.njit(lambda i, rng: (i, rng.normal(size=2)))
    found = cp.parfor(body, items, seed=SEED, workers=1)
    given = range(items) if isinstance(items, int) else items
    np.testing.assert_equal(found, [(x, numpys(i).normal(size=2)) for i, x in enumerate(given)])
    assert not plain_calls


def test_parfor_names_the_lowest_failure_and_reduces_in_order():
    body = numba.njit(lambda i, rng: rng.random() / (i % 700 - 699))
    with pytest.raises(cp.IterationError, match="ZeroDivisionError") as caught:
        cp.parfor(body, 3000, seed=SEED, workers=2)
    assert caught.value.i == 699
    expected = 0.0
    for i in range(699):
        expected += numpys(i).random() / (i - 699)
    assert cp.parfor(body, 699, seed=SEED, workers=2, reduce=operator.add) == expected


def test_numbas_global_generator_is_seeded_as_for_plain_calls():
    draw = numba.njit(lambda i, rng: np.random.normal())
    plainly = cp.parfor(lambda i, rng: draw(i, rng), 50, seed=SEED, workers=1)
    assert cp.parfor(draw, 50, seed=SEED, workers=1) == plainly


def test_a_body_that_writes_to_an_argument_is_called_plainly_and_isolated(plain_calls):
    @numba.njit
    def trial(rng, table):
        table[0] += 1
        return table[0]

    table = np.zeros(3)
    (row,) = cp.study(trial, {"table": [table]}, trials=50, seed=SEED, workers=1).rows
    assert (row["value"], row["value_sd"], table[0]) == (1, 0, 0) and plain_calls


def test_a_body_that_does_not_compile_gives_numbas_own_error():
    with pytest.raises(cp.IterationError, match="TypingError"):
        cp.study(numba.njit(lambda rng: rng.nothing()), trials=5, seed=SEED, workers=1)


@pytest.mark.parametrize("kind", ["parfor", "study"])
def test_a_loop_that_runs_out_of_time_hands_back_the_rest(kind, monkeypatch):
    @numba.njit
    def trial(rng):
        total = 0.0
        for _ in range(20_000):
            total += rng.random()
        return total

    @numba.njit
    def body(i, rng):
        return trial(rng)

    def recording(self, seed, indices, *rest, run=compiled_loop.CompiledLoop.run):
        results = run(self, seed, indices, *rest)
        handed_back.append(len(indices) - len(results.values))
        return results

    def play():
        if kind == "parfor":
            return cp.parfor(body, 3000, seed=SEED, workers=1)
        result = cp.study(trial, trials=3000, seed=SEED, workers=1, keep=True)
        return result.values()["value"].tolist()

    expected = play()
    handed_back = []
    monkeypatch.setattr(compiled_loop, "LONGEST_SECONDS", 0.001)
    monkeypatch.setattr(compiled_loop.CompiledLoop, "run", recording)
    assert play() == expected
    assert any(handed_back)
