"""What `SeedSequence(seed, spawn_key=(i, ...))` gives, worked out for a block of `i` at once.

NumPy takes ten times as long to make one SeedSequence as to make a Generator from it. Its hash is
plain 32-bit arithmetic, which it promises to keep, and which a test compares with this.
"""

import functools
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array

BLOCK = 1024  # divides 2**32, so all the `i` of a block have equally many 32-bit words
POOL_WORDS = 4
_MIX_START, _MIX_STEP = 0x43B0D7E5, 0x931E8875
_DRAW_START, _DRAW_STEP = 0x8B51F9DD, 0x58F38DED
_LEFT, _RIGHT = np.uint32(0xCA01F9DD), np.uint32(0x4973F715)
_SIXTEEN = np.uint32(16)


def state_words(seed: int, i: int, count: int, *rest_of_key: int) -> Array:
    """Give `SeedSequence(seed, spawn_key=(i, *rest_of_key)).generate_state(count)`, read-only."""
    block, place = divmod(i, BLOCK)
    words: Array = _block_words(seed, block, count, rest_of_key)[place]
    return words


def iteration_generator(seed: int, i: int) -> np.random.Generator:
    """Make `default_rng(SeedSequence(seed, spawn_key=(i,)))`."""
    return np.random.Generator(np.random.PCG64(_ReadySequence(seed, i)))


class _ReadySequence(np.random.SeedSequence):
    """It answers PCG64's one request at once, and leaves any other to a real SeedSequence."""

    def __init__(self, seed: int, i: int) -> None:
        self._seed, self._i, self._has_answered = seed, i, False

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if self._has_answered or n_words != 4 or dtype is not np.uint64:
            return self._real.generate_state(n_words, dtype)
        self._has_answered = True
        block, place = divmod(self._i, BLOCK)
        return _block_of_pcg64_words(self._seed, block)[place]

    @functools.cached_property
    def _real(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self._seed, spawn_key=(self._i,))


def _leave_to_real(name: str) -> property:
    return property(lambda sequence: getattr(sequence._real, name))


for _name in (
    *("entropy", "spawn_key", "pool_size", "pool", "n_children_spawned", "state", "spawn"),
    *("__repr__", "__reduce__", "__reduce_ex__"),
):
    setattr(_ReadySequence, _name, _leave_to_real(_name))


@functools.lru_cache(maxsize=8)
def _block_of_pcg64_words(seed: int, block: int) -> Array:
    return _block_words(seed, block, 8, ()).astype("<u4").view("<u8").astype(np.uint64)


@functools.lru_cache(maxsize=16)
def _block_words(seed: int, block: int, count: int, rest_of_key: tuple[int, ...]) -> Array:
    high, low = divmod(block * BLOCK, 2**32)
    key = [np.arange(low, low + BLOCK, dtype=np.uint64).astype(np.uint32)]
    key += [np.full(BLOCK, x, np.uint32) for x in ([high] if high else []) + list(rest_of_key)]
    # Filling the pool from the seed takes sixteen steps. Each word of the key then takes four.
    pool = [np.full(BLOCK, word, np.uint32) for word in np.random.SeedSequence(seed).pool]
    multiplier = _MIX_START * _MIX_STEP**16 % 2**32
    for word in key:
        for place in range(POOL_WORDS):
            hashed, multiplier = _hash(word, multiplier, _MIX_STEP)
            mixed = _LEFT * pool[place] - _RIGHT * hashed
            pool[place] = mixed ^ (mixed >> _SIXTEEN)
    words, multiplier = np.empty((BLOCK, count), np.uint32), _DRAW_START
    for place in range(count):
        words[:, place], multiplier = _hash(pool[place % POOL_WORDS], multiplier, _DRAW_STEP)
    words.flags.writeable = False
    return words


def _hash(words: Array, multiplier: int, step: int) -> tuple[Array, int]:
    """Give the hashed words, and the next multiplier."""
    following = multiplier * step % 2**32
    product = (words ^ np.uint32(multiplier)) * np.uint32(following)
    return product ^ (product >> _SIXTEEN), following
