"""The quick seeding gives NumPy's own streams, and an `rng` that behaves as NumPy's."""

import copy
import pickle

import numpy as np
import pytest
from support import SEED

import cardsim_parallel as cp
from cardsim_parallel.usercode import iteration_rng
from cardsim_parallel.usercode.seed_kernel import pcg64_states
from cardsim_parallel.usercode.seed_words import BLOCK, block_words, state_words

SEEDS = [0, 1, 2**32 - 1, 2**32, 2**53 - 1]
PLACES = [0, 1, 127, 128, 1023, 1024, 8191, 8192, 24_575, 24_576, 5, 2**32 - 1, 2**32, 10**13]


def numpys(i, seed=SEED):
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(i,)))


@pytest.mark.parametrize("seed", SEEDS)
def test_words_and_states_are_numpys(seed):
    generators = iteration_rng.IterationGenerators(seed)
    for i in PLACES:
        words = np.random.SeedSequence(seed, spawn_key=(i, 7)).generate_state(16)
        assert state_words(seed, i, 16, 7).tolist() == words.tolist()
        assert block_words(seed, i // BLOCK, 16, (7,))[i % BLOCK].tolist() == words.tolist()
        expected = numpys(i, seed).bit_generator.state
        assert generators.of(i).bit_generator.state == expected
        low, high, step_low, step_high = pcg64_states(seed, range(i, i + 1))[:, 0].tolist()
        assert expected["state"] == {"state": high << 64 | low, "inc": step_high << 64 | step_low}


def test_a_numpy_with_another_layout_gets_fresh_generators(monkeypatch):
    monkeypatch.setattr(iteration_rng, "state_memory", lambda bits: None)
    generators = iteration_rng.IterationGenerators(SEED)
    assert [generators.of(i).random() for i in PLACES] == [numpys(i).random() for i in PLACES]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "use",
    [
        lambda rng: int(rng.integers(9, dtype=np.uint32)),  # which leaves half a word unused
        lambda rng: [child.random() for child in rng.spawn(2) + rng.spawn(1)],
        lambda rng: pickle.loads(pickle.dumps(rng)).spawn(1)[0].random(),
        lambda rng: copy.deepcopy(rng).random() + rng.random(),
        lambda rng: repr(rng.bit_generator.seed_seq),
        lambda rng: rng.bit_generator.seed_seq.generate_state(4, np.uint64).tolist(),
        lambda rng: np.random.default_rng(rng.bit_generator.seed_seq).random(),
        lambda rng: np.random.Generator(rng.bit_generator.jumped()).random(),
    ],
)
def test_whatever_is_asked_of_rng(use, workers):
    found = cp.parfor(lambda i, rng: use(rng), 12, seed=SEED, workers=workers)
    assert found == [use(numpys(i)) for i in range(12)]


@pytest.mark.parametrize("part", [lambda rng: rng, lambda rng: rng.bit_generator])
def test_an_rng_that_is_kept_is_not_used_again(part):
    generators = iteration_rng.IterationGenerators(SEED)
    kept = [part(generators.of(i)) for i in range(5)]
    draws = [np.random.default_rng(x).random() for x in kept]
    assert draws == [numpys(i).random() for i in range(5)]
