"""A user's compiled code: its generators, and the globals that it freezes."""

import importlib
import random
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from support import SEED

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])


def script(source):
    namespace = {"__name__": "__main__", "numba": numba, "np": np}
    exec(source, namespace)
    return namespace


def expected_draws(i):
    words = np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 1)).generate_state(16)
    python_seed = int.from_bytes(words[12:].astype("<u4").tobytes(), "little")
    return np.random.RandomState(words[8:12]).random(), random.Random(python_seed).random()


@one_and_many
def test_numbas_generators_are_seeded_and_the_callers_left_alone(workers):
    draws = numba.njit(lambda: (np.random.random(), random.random()))
    found = cp.parfor(lambda i, rng: i > 5 and draws(), 40, seed=SEED, workers=workers)
    assert found[6:] == [expected_draws(i) for i in range(6, 40)]

    start, normal = numba.njit(lambda: np.random.seed(3)), numba.njit(lambda: np.random.normal())
    start()
    first = normal()  # which keeps a second one for later
    cp.parfor(lambda i, rng: normal(), 5, seed=SEED, workers=1)
    assert [first, normal(), normal()] == np.random.RandomState(3).normal(size=3).tolist()


def test_numba_that_is_first_imported_by_the_body():
    source = """
import numpy as np, cardsim_parallel as cp, functools
@functools.cache
def compiled():
    import numba
    return numba.njit(lambda: np.random.random())
print(cp.parfor(lambda i, rng: compiled()(), 3, seed=1, workers=1))
"""
    printed = subprocess.check_output([sys.executable, "-c", source], text=True)
    assert printed == f"{[expected_draws(i)[0] for i in range(3)]}\n"


@pytest.mark.parametrize(
    ("setup", "read", "change", "name"),
    [
        ("MU = 0.0", "MU", "MU = 5.0", "MU"),
        ("P = np.array([1.5, 2.5])", "P[0]", "P[0] = 7", "P"),
        ("P = np.arange(99.0)", "P[int(x)]", "P += 1", "P"),
        ("MU = 0.0\ninner = numba.njit(lambda: MU)", "inner()", "MU = 5.0", "MU"),
        (
            "import types\nc = types.ModuleType('c')\nc.__file__, c.N = 'c.py', 2",
            "c.N",
            "c.N = 3",
            "c.N",
        ),
    ],
)
def test_a_global_that_changed_after_it_was_frozen_is_refused(setup, read, change, name):
    source = f"{setup}\nf = numba.njit(lambda x: x * {read})\nf(1.0)\nbody = lambda i, rng: f(1.0)"
    unchanged, changed = script(source), script(f"{source}\n{change}")
    assert cp.parfor(unchanged["body"], 2, seed=SEED, workers=1) == [unchanged["f"](1.0)] * 2
    exec(change, unchanged)
    for namespace, workers in ((changed, 1), (changed, 2), (unchanged, 1)):
        with pytest.raises(cp.InputError, match=f"`{name}` has changed .* argument"):
            cp.parfor(namespace["body"], 2, seed=SEED, workers=workers, out="out")
    assert not Path("out").exists()


def test_warm_workers_compile_again_when_a_global_has_changed(monkeypatch):
    source = (
        "import numba\nMU = 1.0\ninner = numba.njit(lambda: MU)\nf = numba.njit(lambda: inner())\n"
    )
    source += "def body(i, rng):\n    return f()\n"
    Path("compiled_model.py").write_text(source)
    monkeypatch.syspath_prepend(Path.cwd())
    for namespace in (script(source), vars(importlib.import_module("compiled_model"))):
        for namespace["MU"] in (1.0, 5.0):
            assert cp.parfor(namespace["body"], 8, seed=SEED, workers=2) == [namespace["MU"]] * 8


@pytest.mark.slow
def test_old_machine_code_from_numbas_disk_cache_is_refused():
    Path("cached.py").write_text(
        "import sys, numba, cardsim_parallel as cp\n"
        "MU = float(sys.argv[1])\n"
        "@numba.njit(cache=True)\n"
        "def f(x):\n    return x * MU\n"
        "print(cp.parfor(lambda i, rng: f(1.0), 1, seed=1, workers=1))\n"
    )
    commands = ([sys.executable, "cached.py", mu] for mu in ("2.5", "2.5", "3.5"))
    first, again, other = (subprocess.run(x, capture_output=True, text=True) for x in commands)
    assert first.stdout == again.stdout == "[2.5]\n"
    assert "`MU` has changed" in other.stderr


def test_what_compiled_code_changes_is_put_back():
    @numba.experimental.jitclass([("steps", numba.int64), ("path", numba.float64[:])])
    class Walker:
        def __init__(self):
            self.steps, self.path = 0, np.zeros(2)

        def run(self, x):
            self.steps += 1
            self.path[0] += x
            return self.steps + self.path[0]

    @numba.njit("f8(f8[::1], f8)")
    def bump(data, x):
        data[1234] += x
        return data[1234]

    walker, data = Walker(), np.zeros(300_000)
    found = cp.parfor(lambda i, rng: walker.run(i) + bump(data, i), 30, seed=SEED, workers=1)
    assert found == [1 + 2 * i for i in range(30)]
    assert (walker.steps, walker.path[0], data.any()) == (0, 0, False)


COMPILED_KINDS = """
from numba.experimental import jitclass
from numba.extending import register_jitable
SCALE = 2.0

@numba.njit(parallel=True)
def total(x):
    found = 0.0
    for k in numba.prange(len(x)):
        found += SCALE * x[k]
    return found

@numba.cfunc("f8(f8)")
def square(x):
    return x * x

@register_jitable
def shifted(x):
    return x + OFFSET
OFFSET = 1.0

@jitclass([("x", numba.float64)])
class Point:
    def __init__(self, x):
        self.x = x
    def doubled(self):
        return Point(2 * self.x)

@numba.njit
def compiled(x):
    return square(shifted(x))

def body(i, rng):
    return total(np.ones(i)) + compiled(float(i)) + Point(float(i)).doubled().x
"""


@one_and_many
def test_parallel_functions_cfuncs_jitclasses_and_jitable_helpers(workers):
    namespace = script(COMPILED_KINDS)
    for _ in range(3 - workers):  # once more, now that they have been compiled here
        found = cp.parfor(namespace["body"], 4, seed=SEED, workers=workers)
        assert found == [4 * i + (i + 1) ** 2 for i in range(4)]
    if workers == 1:
        for name in ("SCALE", "OFFSET"):
            namespace[name] += 1
            with pytest.raises(cp.InputError, match=f"`{name}` has changed"):
                cp.parfor(namespace["body"], 4, seed=SEED, workers=1)
            namespace[name] -= 1


def test_warm_workers_compile_a_modules_jitable_helper_again(monkeypatch):
    Path("jitable_model.py").write_text(
        "import numba\nfrom numba.extending import register_jitable\nMU = 1.0\n"
        "@register_jitable\ndef inner():\n    return MU\n"
        "@numba.experimental.jitclass([('x', numba.float64)])\n"
        "class Box:\n    def __init__(self):\n        self.x = 0.0\n"
        "f = numba.njit(lambda: inner())\ndef body(i, rng):\n    return f()\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    model = importlib.import_module("jitable_model")
    box = model.Box
    for model.MU in (1.0, 5.0):
        found = cp.parfor(lambda i, rng: model.body(i, rng) + box().x, 8, seed=SEED, workers=2)
        assert found == [model.MU] * 8


def test_the_compiled_loop_keeps_an_inlined_bodys_options_and_takes_rest(capsys):
    @numba.njit(inline="always", error_model="numpy", locals={"third": numba.float32})
    def inlined(i, rng):
        third = 1 / 3
        return third + min(1 / (i - i), 0.0)

    @numba.njit
    def with_rest(rng, *rest):
        return len(rest) + 0 * rng.random()

    assert cp.parfor(inlined, 3, seed=SEED, workers=1) == [float(np.float32(1 / 3))] * 3
    assert cp.study(with_rest, trials=3, seed=SEED, workers=1).rows[0]["value"] == 0
    assert capsys.readouterr().err == ""


def test_items_that_the_compiled_loop_would_change_are_played_plainly_with_the_reason(capsys):
    same = numba.njit(lambda x, rng: x)
    found = cp.parfor(same, [0, -1, 2**63 + 5], seed=SEED, workers=1)
    assert found == [0, -1, 2**63 + 5]
    assert "cannot run in a compiled loop, since its items" in capsys.readouterr().err


def test_a_left_over_seed_inside_a_compiled_loop_is_refused():
    @numba.njit
    def trial(rng):
        np.random.seed(1)
        return np.random.random()

    with pytest.raises(cp.InputError, match=r"seeds np\.random inside numba with a constant"):
        cp.study(trial, trials=50, seed=SEED, workers=1)
