"""parfor for long work: sequences, folders, recorded errors, and what the body finds around it."""

import dataclasses
import importlib
import operator
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from support import SEED, refused

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])


@pytest.mark.parametrize("items", [["a", "b", "c"], range(5, 50, 20), np.array([0.5, 1.5, 2.5])])
def test_an_item_gets_the_generator_of_its_position(items):
    draws = cp.parfor(lambda i, rng: rng.random(), 3, seed=SEED, workers=1)

    def body(item, rng):
        return item, rng.random()

    assert cp.parfor(body, items, seed=SEED, workers=-1) == list(zip(items, draws, strict=True))
    assert cp.rerun(body, 2, seed=SEED, items=items) == (items[2], draws[2])


@one_and_many
@pytest.mark.parametrize("reduce", [None, operator.add])
def test_the_same_call_goes_on_after_an_error(workers, reduce):
    def body(i, rng):
        if i == 30 and Path("broken").exists():
            raise OSError("for now")
        with Path("calls").open("a") as calls:
            print(i, file=calls)
        return rng.normal()

    Path("broken").touch()
    with pytest.raises(cp.IterationError):
        cp.parfor(body, 50, seed=SEED, workers=workers, reduce=reduce, out="out")
    ended_early = {i for i in map(int, Path("calls").read_text().split()) if i > 30}
    for name in ("broken", "calls"):
        Path(name).unlink()
    found = [cp.parfor(body, n, workers=workers, reduce=reduce, out="out") for n in (50, 50, 60)]
    tried_again = [*range(10)] * 3
    calls = sorted(map(int, Path("calls").read_text().split()))
    kept = set(range(30, 60)) - set(calls)  # which other workers had ended before the error
    assert calls == sorted([*tried_again, *set(range(30, 60)) - kept]) and kept <= ended_early
    assert found == [cp.parfor(body, n, seed=SEED, workers=1, reduce=reduce) for n in (50, 50, 60)]


def test_a_folder_refuses_another_loop_and_every_other_reader():
    def scaled(factor):
        return lambda item, rng: factor * item

    good = {"body": scaled(1), "n": [1, 2], "seed": SEED, "workers": 1, "out": "out"}
    cp.parfor(**good)
    for change, cause in [
        ({"body": scaled(100)}, "body has changed"),
        ({"n": [1, 3]}, "other items"),
        ({"seed": 2}, "seed=1"),
        ({"reduce": max}, "no reduce"),
    ]:
        with pytest.raises(cp.InputError, match=cause):
            cp.parfor(**good | change)
    with pytest.raises(cp.InputError, match="pickles"):
        cp.load("out")
    for command in (["resume"], ["verify"], ["report"], ["show", "--shoe", 1]):
        assert "pickles" in refused(command[0], "out", *command[1:])
    with pytest.raises(cp.InputError, match="another run"):
        cp.study(lambda rng: 1, trials=1, out="out")
    mended = good | {"body": scaled(100), "n": [1, 2, 3]}
    assert cp.parfor(**mended, accept_changed_code=True) == [1, 2, 300]
    Path("out/results.pickle").write_bytes(b"x" * 1000)
    with pytest.raises(cp.InputError, match="is damaged"):
        cp.parfor(**mended)
    assert cp.parfor(**mended, force=True) == [100, 200, 300]


@one_and_many
def test_a_recorded_error_takes_its_iterations_place(workers):
    for _ in ("played", "read back"):
        options = {"seed": SEED, "workers": workers, "on_error": "record", "out": "out"}
        first, error, last = cp.parfor(lambda i, rng: 1 / (i - 1), 3, **options)
        assert (first, type(error), error.i, error.seed, last) == (
            -1,
            cp.IterationError,
            1,
            SEED,
            1,
        )
        assert "ZeroDivisionError" in error.__notes__[0]


def test_a_scripts_cached_function_reaches_the_workers():
    script = """
import functools, cardsim_parallel as cp
@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
print(cp.parfor(lambda n, rng: fibonacci(n), [10, 80], seed=1, workers=2))
"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[55, 23416728348467685]\n"


def test_workers_follow_the_callers_own_modules(monkeypatch):
    def seen():
        return cp.parfor(model.body, 4, seed=SEED, workers=2)[3]

    source = "RATE = 1\nclass Box:\n    size = 10\nbox = Box()\nbox.lid = 100\n"
    source += "def body(i, rng):\n    return RATE + Box.size + box.lid\n"
    Path("own_model.py").write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    model = importlib.import_module("own_model")
    assert seen() == 111
    model.RATE, model.Box.size, model.box.lid = 2, 20, 200
    assert seen() == 222
    Path("own_model.py").write_text(source.replace("return ", "return 1000 + "))
    importlib.reload(model)
    assert seen() == 1111


@one_and_many
def test_arrays_that_a_body_or_a_reduction_uses_again(workers):
    def refill(i, rng, buffer=np.zeros(1)):  # noqa: B008
        buffer[:] = i
        return buffer

    one, options = np.ones(1), {"seed": SEED, "workers": workers}
    assert cp.parfor(refill, 1000, reduce=operator.add, **options) == 499_500
    assert cp.parfor(lambda i, rng: one, 10, reduce=operator.iadd, **options) == 10


def test_instances_of_a_local_class_come_back_as_such():
    @dataclasses.dataclass
    class Point:
        x: int

    assert cp.parfor(lambda i, rng: Point(i), 500, seed=SEED, workers=2) == list(
        map(Point, range(500))
    )


@one_and_many
def test_the_body_sees_the_callers_environment(workers, monkeypatch):
    def seen():
        return cp.parfor(lambda i, rng: os.environ.get("MODEL"), 4, seed=SEED, workers=workers)

    assert seen() == [None] * 4
    monkeypatch.setenv("MODEL", "b")
    assert seen() == ["b"] * 4
    monkeypatch.delenv("MODEL")
    assert seen() == [None] * 4


@one_and_many
def test_warnings_and_float_errors_follow_the_callers_settings(workers):
    def loop(body):
        return cp.parfor(body, 3, seed=SEED, workers=workers)

    def warns(i, rng):
        warnings.warn(f"careful {i % 2}", DeprecationWarning, stacklevel=1)

    for action, expected in (("always", "010"), ("default", "01"), ("ignore", "")):
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter(action)
            loop(warns)
        assert "".join(str(x.message)[-1] for x in seen) == expected
    with warnings.catch_warnings(), pytest.raises(cp.IterationError, match=r"i=0 .*careful 0"):
        warnings.simplefilter("error")
        loop(warns)
    with np.errstate(divide="raise"), pytest.raises(cp.IterationError, match="FloatingPoint"):
        loop(lambda i, rng: np.float64(1) / i)
    with np.errstate(divide="ignore"), warnings.catch_warnings(action="error"):
        assert loop(lambda i, rng: np.float64(1) / i)[0] == np.inf


@one_and_many
@pytest.mark.parametrize("source", ["np.random", "random module", "SciPy", "captured"])
def test_random_numbers_that_are_left_unseeded_get_one_warning(workers, source):
    captured = np.random.default_rng(0)
    draw = {
        "np.random": lambda: np.random.rand(),
        "random module": lambda: random.random(),
        "SciPy": lambda: scipy.stats.norm.rvs(),
        "captured": lambda: captured.random(),
    }[source]
    options = {"seed": SEED, "workers": workers, "seed_globals": False}
    for call in (
        lambda: cp.parfor(lambda i, rng: i > 150 and draw(), 200, **options),
        lambda: cp.study(lambda rng, a: draw(), {"a": range(40)}, trials=5, **options),
    ):
        with warnings.catch_warnings(record=True, action="always") as seen:
            call()
        (warning,) = seen
        assert source in str(warning.message)
        assert "`rng`" in str(warning.message)
        assert warning.filename == __file__


def test_seed_globals_makes_ported_code_repeat_and_restores_the_callers_states():
    def body(i, rng):
        return rand(), uniform(), rng.random()

    rand, uniform = np.random.rand, random.random  # as `from random import random` leaves them
    np.random.seed(5)
    random.seed(5)
    with warnings.catch_warnings(action="error"):
        alone = cp.parfor(body, 50, seed=SEED, workers=1, seed_globals=True)
        assert cp.parfor(body, 50, seed=SEED, workers=2, seed_globals=True) == alone
        (row,) = cp.study(lambda rng: body(0, rng)[0], trials=50, seed=SEED, seed_globals=True).rows
    assert row["value"] == pytest.approx(np.mean(alone, axis=0)[0])
    assert len(set(np.ravel(alone))) == 150
    assert cp.rerun(body, 7, seed=SEED, seed_globals=True) == alone[7]
    assert (np.random.rand(), random.random()) == (
        np.random.RandomState(5).rand(),
        random.Random(5).random(),
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_large_arrays_of_every_layout_come_back_from_a_folder(workers):
    def body(i, rng):
        table = rng.random((200, 200))
        return [table, table.T, table[::2], table.astype(np.float32), table[:0]][i]

    cp.parfor(body, 5, seed=SEED, workers=workers, out="out")
    stored = cp.parfor(body, 5, seed=SEED, workers=workers, out="out")
    for i, array in enumerate(stored):
        expected = body(i, np.random.default_rng(np.random.SeedSequence(SEED, spawn_key=(i,))))
        assert array.dtype == expected.dtype
        assert np.array_equal(array, expected)
        assert array.flags.writeable
