"""Generators that are made without a seed, or that are a module's, by the keys in the manual."""

import hashlib
import importlib
import random
import secrets
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from installing import install
from support import SEED, script

import cardsim_parallel as cp
from cardsim_parallel.usercode.iteration_rng import SLOW_SEEDING

one_and_many = pytest.mark.parametrize("workers", [1, 2])
QUEUES = """
import random
import numpy as np
rng = np.random.default_rng()
np.random.rand()  # as it loads
def draw():
    return rng.random()
def seed(number):
    global rng
    rng = np.random.default_rng(number)
def own():
    return random.Random().random()
"""


def stream(i, kind, name, *rest):
    words = struct.unpack("<2I", hashlib.sha256(name.encode()).digest()[:8])
    return np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - kind, *words, *rest))


def new_seed(i, module, number):
    words = stream(i, 4, module, number).generate_state(4)
    return int.from_bytes(words.astype("<u4").tobytes(), "little")


@pytest.fixture
def library(monkeypatch, request):
    """The name of a library that is installed, and not yet imported."""
    name = f"queues_{hashlib.sha256(request.node.name.encode()).hexdigest()[:8]}"
    monkeypatch.syspath_prepend(install(name, QUEUES, origin=None))
    yield name
    sys.modules.pop(name, None)


@one_and_many
def test_a_generator_without_a_seed_takes_one_from_its_iteration(workers, library):
    queues = importlib.import_module(library)

    def body(i, rng):
        of_library = queues.own() if i % 2 else None
        tempfile._RandomNameSequence().rng.random()
        return np.random.default_rng().random(), random.Random().random(), of_library

    expected = []
    for i in range(8):
        of_library = random.Random(new_seed(i, library, 0)).random() if i % 2 else None
        first = np.random.default_rng(new_seed(i, "", 0)).random()
        expected.append((first, random.Random(new_seed(i, "", 1)).random(), of_library))
    assert cp.parfor(body, 8, seed=SEED, workers=workers) == expected
    assert cp.rerun(body, 5, seed=SEED) == expected[5]
    assert np.random.default_rng().random() != np.random.default_rng().random()


def test_what_stays_unseeded():
    def body(i, rng):
        sobol = scipy.stats.qmc.Sobol(1).random().item()
        name = next(tempfile._RandomNameSequence())
        return sobol, np.random.RandomState().rand(), secrets.randbits(64), name

    one, other = (cp.parfor(body, 1, seed=SEED, workers=1, check=False)[0] for _ in range(2))
    assert [a == b for a, b in zip(one, other, strict=True)] == [True, True, False, False]
    options = {"seed": SEED, "workers": 1, "check": False, "seed_globals": False}
    assert cp.parfor(body, 1, **options)[0][0] != cp.parfor(body, 1, **options)[0][0]


@one_and_many
def test_a_librarys_global_generator_is_seeded_and_given_back(workers, library):
    queues = importlib.import_module(library)
    own = queues.rng
    state = own.bit_generator.state

    def body(i, rng):
        if i == 12:
            queues.seed(0)
        return queues.draw() if i > 5 else None

    expected = [np.random.default_rng(stream(i, 3, f"{library}.rng")).random() for i in range(30)]
    expected[:6] = [None] * 6
    expected[12] = np.random.default_rng(0).random()
    assert cp.parfor(body, 30, seed=SEED, workers=workers) == expected
    assert queues.rng is own and own.bit_generator.state == state


@one_and_many
def test_an_import_within_an_iteration_takes_none_of_its_numbers(workers, library):
    def body(i, rng):
        return importlib.import_module(library).draw(), np.random.rand()

    expected = []
    for i in range(4):
        words = np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 1)).generate_state(4)
        own = np.random.default_rng(stream(i, 3, f"{library}.rng")).random()
        expected.append((own, np.random.RandomState(words).rand()))
    assert cp.parfor(body, 4, seed=SEED, workers=workers) == expected


@one_and_many
def test_a_librarys_generator_that_is_captured_too_is_one_generator(workers, library):
    queues = importlib.import_module(library)
    alias = queues.rng
    found = cp.parfor(lambda i, rng: [alias.random(), queues.draw()], 3, seed=SEED, workers=workers)
    streams = [np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 2, 0)) for i in range(3)]
    assert found == [np.random.default_rng(x).random(2).tolist() for x in streams]


@one_and_many
def test_a_generator_that_is_newly_reached_renumbers_no_other(workers):
    records = np.array([(np.random.default_rng(),)], [("source", object)])
    zed = np.random.default_rng()
    found = cp.parfor(
        lambda i, rng: (zed.random(), records[0]["source"].random()), 3, seed=SEED, workers=workers
    )
    for i, pair in enumerate(found):
        numbered = np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 2, 0))
        assert pair == tuple(
            np.random.default_rng(x).random() for x in (numbered, stream(i, 3, "records"))
        )


@pytest.mark.slow
def test_np_random_inside_prange_is_seeded_under_the_workqueue_layer():
    source = """
import numba
@numba.njit(parallel=True)
def draws():
    found = np.empty(3)
    for k in numba.prange(3):
        found[k] = np.random.random()
    return found
body = numba.njit(lambda i, rng: draws()[2])
print(cp.parfor(lambda i, rng: float(draws()[2]), 4, seed=1, workers=1))
print(cp.parfor(body, 4, seed=1, workers=1))
"""
    expected = []
    for i in range(4):
        words = np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 1)).generate_state(20)
        expected.append(float(np.random.RandomState(words[16:]).rand(3)[2]))
    assert script(source, NUMBA_THREADING_LAYER="workqueue").stdout == f"{expected}\n" * 2


@one_and_many
def test_a_global_generator_whose_state_is_put_back_is_seeded_all_the_same(workers, monkeypatch):
    source = "import numpy as np, time\ndef peek():\n    time.sleep(0.01)\n"
    source += "    own = np.random.RandomState()\n    own.set_state(np.random.get_state())\n"
    name = f"sampler_{workers}"
    monkeypatch.syspath_prepend(install(name, source + "    return own.rand()\n", origin=None))
    sampler = importlib.import_module(name)

    def restoring(i, rng):
        state = np.random.get_state()
        draw = np.random.rand()
        np.random.set_state(state)
        return draw

    streams = [np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 1)) for i in range(20)]
    expected = [np.random.RandomState(x.generate_state(4)).rand() for x in streams]
    for body in (restoring, lambda i, rng: sampler.peek()):
        assert cp.parfor(body, 20, seed=SEED, workers=workers, check=False) == expected


@one_and_many
def test_a_generator_that_a_library_makes_on_first_use_is_made_again(workers, monkeypatch):
    source = "import numpy as np\nclass Space:\n    _rng = None\n    def sample(self):\n"
    source += "        self._rng = self._rng or np.random.default_rng()\n"
    source += "        return self._rng.random()\n"
    name = f"spaces_{workers}"
    monkeypatch.syspath_prepend(install(name, source, origin=None))
    space = importlib.import_module(name).Space()
    found = cp.parfor(lambda i, rng: space.sample(), 9, seed=SEED, workers=workers, check=False)
    assert found == [np.random.default_rng(new_seed(i, name, 0)).random() for i in range(9)]
    assert vars(space) == {}


def test_slow_seeding_is_told(monkeypatch, capsys):
    expected = cp.parfor(lambda i, rng: rng.random(), 3, seed=SEED, workers=1)
    assert capsys.readouterr().err == ""  # which fails if NumPy has moved what we rely on
    monkeypatch.setattr("cardsim_parallel.usercode.iteration_rng.state_memory", lambda bits: None)
    assert cp.parfor(lambda i, rng: rng.random(), 3, seed=SEED, workers=1) == expected
    assert capsys.readouterr().err == SLOW_SEEDING + "\n"


def left_over_seed(rng):
    np.random.seed(42)
    return np.random.rand() > 0.5


def left_over_in_blocks(rng, size):
    random.seed(42)
    return np.array([random.random() for _ in range(size)])


@one_and_many
@pytest.mark.parametrize("options", [{}, {"batch": 7}, {"fresh": True}])
def test_a_left_over_seed_is_refused(workers, options):
    trial = left_over_in_blocks if "batch" in options else left_over_seed
    with pytest.raises(cp.InputError, match=r"same random numbers, .* seeds .*random.* constant"):
        cp.study(trial, trials=30, seed=SEED, workers=workers, **options)


@one_and_many
def test_trials_that_draw_from_nothing_of_ours_get_no_interval(workers, no_drawing):
    def trial(rng, source):
        generator = rng if source == "rng" else np.random.default_rng(42)
        return {"rare": generator.random() < 1e-9, "x": generator.random()}

    options = {"seed": SEED, "workers": workers, "derive": {"twice": "2 * x"}, "out": "out"}
    cp.study(trial, {"source": ["own", "rng"]}, trials=20, **options)
    result = cp.study(trial, {"source": ["own", "rng"]}, trials=50, **options)
    own, ours = result.rows
    assert [own[key] for key in ("rare_high", "x_se", "twice_se")] == [None] * 3
    assert ours["rare_high"] == pytest.approx(1 - 0.025 ** (1 / 50))
    (note,) = result.summary["notes"]
    assert "with source = own were all alike" in note and "fixed seed" in note
    assert Path("out/report.html").exists()


def test_a_fixed_seed_for_a_part_of_a_trial_is_fine():
    def design_after(rng):
        noise = np.random.normal()
        np.random.seed(0)
        return {"y": np.random.normal() + noise, "n": 5}

    def design_before(rng):
        np.random.seed(0)
        return np.random.normal() + rng.normal() > 9

    def from_rng(rng):
        np.random.seed(rng.integers(2**32))
        return np.random.rand() > 2

    for trial in (design_after, design_before, from_rng, lambda rng: rng.spawn(1)[0].random() > 2):
        result = cp.study(trial, trials=40, seed=SEED, workers=1)
        assert result.summary["notes"] == [] and None not in result.rows[0].values()
