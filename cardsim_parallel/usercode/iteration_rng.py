"""The `rng` of iteration `i`: `default_rng(SeedSequence(seed, spawn_key=(i,)))`, but quicker.

Making a Generator takes longer than a short iteration. So one is used again, with the next state
written into its memory, unless the last iteration has kept any part of it.
"""

import ctypes
import functools
from sys import getrefcount, getsizeof
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Words
from cardsim_parallel.usercode.seed_words import block_states, state_words

# Where each word of `pcg64_state` may lie. A compiler without 128-bit integers has the second.
WORD_ORDERS = ([0, 1, 2, 3], [1, 0, 3, 2])
# States are worked out a block at a time. Small ones suit a short loop, and large ones a long loop.
SMALLEST_BLOCK = 128
LARGEST_BLOCK = 8192
SLOW_SEEDING = (
    "This NumPy lays out its generators in a way that we do not know, so each iteration makes a "
    "new one. The draws are the same, but that adds some microseconds to each."
)


class StateMemory(NamedTuple):
    """The inside of a PCG64, as arrays that can be written."""

    words: Words
    spare: Words  # one word: whether it has the other half of a 64-bit draw, and that half
    order: list[int]


class IterationGenerators:
    """Gives each iteration of one loop its Generator."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._states: list[bytes] = []  # of one block of iterations
        self._first = 0  # the `i` at which that block starts
        self._stop = 0  # and at which the next does
        self._sequence = _LazySequence(seed, 0)
        self._bits = np.random.PCG64(self._sequence)
        self._rng = np.random.Generator(self._bits)
        self._own_references = -1  # which never matches, so that every Generator is a new one
        memory = state_memory(self._bits)
        if memory:
            self._words = memory.words.data.cast("B")
            self._spare = memory.spare.data
            self._order = memory.order
            self._own_references = self._references()

    @property
    def is_quick(self) -> bool:
        return self._own_references > 0

    def of(self, i: int) -> np.random.Generator:
        """Give iteration `i` its Generator: the last one again, unless something still holds it."""
        # As in `_references`, whose call would take a twentieth of a short iteration.
        references = getrefcount(self._rng) + getrefcount(self._bits) + getrefcount(self._sequence)
        if references != self._own_references:
            return np.random.Generator(np.random.PCG64(_LazySequence(self._seed, i)))
        if not self._first <= i < self._stop:
            self._take_block_of(i)
        self._words[:] = self._states[i - self._first]
        self._spare[0] = 0
        sequence = self._sequence
        sequence.i = i
        sequence.real = None
        return self._rng

    def _take_block_of(self, i: int) -> None:
        size = SMALLEST_BLOCK
        while 2 * size <= min(i, LARGEST_BLOCK):
            size *= 2
        self._first = i - i % size
        self._stop = self._first + size
        self._states = _states(self._seed, self._first, size, *self._order)

    def _references(self) -> int:
        return getrefcount(self._rng) + getrefcount(self._bits) + getrefcount(self._sequence)


def has_been_used(rng: np.random.Generator, first_state: object) -> bool:
    """Tell whether an iteration's Generator has been drawn or spawned from, or its seed read."""
    bits = rng.bit_generator
    return bits.state != first_state or getattr(bits.seed_seq, "real", None) is not None


def state_memory(bits: np.random.PCG64) -> StateMemory | None:
    """Find a PCG64's state. NumPy keeps its layout private, so that is checked first."""
    address = bits.ctypes.state_address
    inside = range(id(bits), id(bits) + getsizeof(bits))
    words_address = ctypes.c_size_t.from_address(address).value
    if words_address not in inside or words_address + 31 not in inside:
        return None
    words = array_at(words_address, 32).view(np.uint64)
    spare = array_at(address + ctypes.sizeof(ctypes.c_size_t), 8).view(np.uint64)
    # A state whose four words are 0, 1, 2 and 3 shows where each of them lies.
    numbered: Any = {
        "state": {"state": 1 << 64, "inc": 2 + (3 << 64)},
        "has_uint32": 1,
        "uinteger": 7,
    }
    bits.state = bits.state | numbered
    if words.tolist() not in WORD_ORDERS or spare.view(np.uint32).tolist() != [1, 7]:
        return None
    return StateMemory(words, spare, words.tolist())


def array_at(address: int, size: int) -> Bytes:
    """View `size` bytes of this process's memory as an array that can be written."""
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


@functools.lru_cache(maxsize=12)
def _states(seed: int, first: int, size: int, *order: int) -> list[bytes]:
    """Give the 32 bytes of each state in a block of iterations, with its words in this order."""
    words = block_states(seed, first, size)
    rows = np.column_stack([words[place] for place in order])
    states: list[bytes] = rows.view("V32").reshape(-1).tolist()
    return states


class _LazySequence(np.random.SeedSequence):
    """It answers PCG64's one request at once, and leaves any other to a real SeedSequence."""

    __slots__ = ("_has_answered", "i", "real", "seed")  # which are quicker to set

    def __init__(self, seed: int, i: int) -> None:
        self.seed = seed
        self.i = i
        self._has_answered = False
        self.real: np.random.SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if self._has_answered or n_words != 4 or dtype is not np.uint64:
            return self.made_real().generate_state(n_words, dtype)
        self._has_answered = True
        return state_words(self.seed, self.i, 8).astype("<u4").view("<u8").astype(np.uint64)

    def made_real(self) -> np.random.SeedSequence:
        if self.real is None:
            self.real = np.random.SeedSequence(self.seed, spawn_key=(self.i,))
        return self.real


def _leave_to_real(name: str) -> property:
    return property(lambda sequence: getattr(sequence.made_real(), name))


_LEFT_TO_REAL = (
    "entropy",
    "spawn_key",
    "pool_size",
    "pool",
    "n_children_spawned",
    "state",
    "spawn",
    "__repr__",
    "__reduce__",
    "__reduce_ex__",
)
for _name in _LEFT_TO_REAL:
    setattr(_LazySequence, _name, _leave_to_real(_name))
