"""Seeds, and the Generator of each iteration."""

import contextlib
import random
import secrets
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

T = TypeVar("T")

MAX_SEED = 2**53 - 1  # so that a seed survives any JSON reader
GLOBALS_KEY = 2**32 - 1  # far past any child that an iteration spawns from its own Generator


def fresh_seed() -> int:
    return secrets.randbelow(MAX_SEED + 1)


def iteration_generator(seed: int, i: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(i,))))


def with_generator(
    call: Callable[[np.random.Generator], T], seed: int, i: int, seed_globals: bool
) -> T:
    """Call it with iteration `i`'s randomness."""
    if not seed_globals:
        return call(iteration_generator(seed, i))
    with seeded_globals(seed, i):
        return call(iteration_generator(seed, i))


@contextlib.contextmanager
def seeded_globals(seed: int, i: int) -> Iterator[None]:
    """Seed `np.random` and `random` for one iteration, and then put back what they were."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    words = np.random.SeedSequence(seed, spawn_key=(i, GLOBALS_KEY)).generate_state(8)
    np.random.seed(words[:4])
    random.seed(int.from_bytes(words[4:].astype("<u4").tobytes(), "little"))
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
