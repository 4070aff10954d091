"""The generators that are seeded for each iteration, besides `rng`: shared ones, and captured.

The spawn keys are frozen. docs/reproducibility.md lists them.
"""

import collections
import ctypes
import functools
import hashlib
import pickle
import random
import struct
import sys
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.usercode.module_generators import Home, module_generators
from cardsim_parallel.usercode.numba_threads import pool_thread_states
from cardsim_parallel.usercode.ownership import NO_PACKAGES, counting
from cardsim_parallel.usercode.parts import GENERATORS, global_generators, is_generator_class
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.seed_words import state_words
from cardsim_parallel.usercode.snapshot import Snapshot

# All are far past any child that an iteration spawns from its own Generator.
GLOBALS_KEY = 2**32 - 1
CAPTURED_KEY = 2**32 - 2
NAMED_KEY = 2**32 - 3
NEW_KEY = 2**32 - 4
WORDS_EACH = 4
MT19937_BYTES = 624 * 4 + 4  # its words and its place among them
NUMBA_STATE_BYTES = MT19937_BYTES + 4 + 8  # and a normal that is kept for the next draw
TORCH_STATE_BYTES = 5056
TORCH_WORDS = slice(24, 24 + 624 * 8)  # within its state, as 64 bits each

# Whether such a module is loaded at a call depends on earlier calls, so its generators must not
# renumber the others.
imported_by_iterations: set[str] = set()


class Source:
    """Something that gives random numbers.

    Attributes:
        name: By which the user knows it.
        place: Among the global generators, if it is one. Any other is keyed by its name or number.
        is_numbered: Whether it is keyed by its number among the captured ones.
    """

    def __init__(self, name: str, generator: Any, place: int = -1) -> None:
        self.name = name
        self.generator = generator
        self.place = place
        self.is_numbered = False

    def seed_for(self, seed: int, i: int) -> None:
        """Seed it for iteration `i`, keyed by its place if it has one, and else by its name."""
        if self.place < 0:
            key = (i, NAMED_KEY, *name_words(self.name.strip("`")))
            self.seed(np.random.SeedSequence(seed, spawn_key=key))
            return
        # One count for the usual four lets them share the work. More words start with the same.
        count = WORDS_EACH * max(4, self.place + 1)
        words = state_words(seed, i, count, GLOBALS_KEY)
        first = WORDS_EACH * self.place
        self.seed_with_words(words[first : first + WORDS_EACH])

    def seed_as_captured(self, seed: int, i: int, number: int) -> None:
        """Seed it for iteration `i`, keyed by its `number` among the captured generators."""
        self.seed(np.random.SeedSequence(seed, spawn_key=(i, CAPTURED_KEY, number)))

    def read(self) -> Any:
        """Give its state now."""
        raise NotImplementedError

    def write(self, state: Any) -> None:
        """Give it a state that was read before."""
        raise NotImplementedError

    def seed_with_words(self, words: Array) -> None:
        """Seed it with `WORDS_EACH` words of 32 bits."""
        raise NotImplementedError

    def seed(self, sequence: np.random.SeedSequence) -> None:
        self.seed_with_words(sequence.generate_state(WORDS_EACH))

    def mark(self) -> object:
        """Give something that differs after a draw."""
        return self.read()


class PythonSource(Source):
    """A `random.Random`."""

    def read(self) -> Any:
        return self.generator.getstate()

    def write(self, state: Any) -> None:
        self.generator.setstate(state)

    def seed_with_words(self, words: Array) -> None:
        self.generator.seed(int.from_bytes(words.astype("<u4").tobytes(), "little"))


class LegacySource(Source):
    """A RandomState."""

    def read(self) -> Any:
        return self.generator.get_state(legacy=False)

    def write(self, state: Any) -> None:
        self.generator.set_state(state)

    def seed_with_words(self, words: Array) -> None:
        bits = self.generator._bit_generator
        if isinstance(bits, np.random.MT19937):
            self.generator.seed(words)
        else:
            self.write(type(bits)(words).state)

    def mark(self) -> object:
        bits = self.generator._bit_generator
        if isinstance(bits, np.random.MT19937):  # reading its state is a hundred times slower
            return ctypes.string_at(bits.ctypes.state_address, MT19937_BYTES)
        return pickle.dumps(self.read())


class BitsSource(Source):
    """The bit generator of a Generator. Starting it again also renews what `spawn` gives."""

    def read(self) -> Any:
        return self.generator.seed_seq, self.generator.state

    def write(self, state: Any) -> None:
        sequence, position = state
        self.seed(sequence)
        self.generator.state = position

    def seed(self, sequence: np.random.SeedSequence) -> None:
        type(self.generator).__init__(self.generator, sequence)

    def mark(self) -> object:
        return pickle.dumps(self.generator.state)


class NumbaSource(Source):
    """What `np.random` or `random` means in compiled code, by its address for this thread.

    Seeding it from compiled code would take a compilation, and only 32 bits, which collide.
    """

    def read(self) -> bytes:
        return ctypes.string_at(self.generator, NUMBA_STATE_BYTES)

    def write(self, state: bytes) -> None:
        ctypes.memmove(self.generator, state, NUMBA_STATE_BYTES)

    def seed_with_words(self, words: Array) -> None:
        sys.modules["numba._helperlib"].rnd_seed(self.generator, words.astype("<u4").tobytes())


class TorchSource(Source):
    """A `torch.Generator`. Its `manual_seed` heeds only 32 bits, so we fill its state as well."""

    def read(self) -> Any:
        return self.generator.get_state()

    def write(self, state: Any) -> None:
        self.generator.set_state(state)

    def seed(self, sequence: np.random.SeedSequence) -> None:
        words = sequence.generate_state(624)
        self.generator.manual_seed(int(words[0]) | int(words[1]) << 32)
        state = self.read()
        if len(state) == TORCH_STATE_BYTES:  # a GPU's has another kind, which takes all 64 bits
            state.numpy()[TORCH_WORDS].view(np.uint64)[:] = words
            self.write(state)

    def mark(self) -> object:
        return self.read().numpy().tobytes()


class ModuleSource(Source):
    """A module's global. An iteration may put another in its place, as `ciw.seed` does."""

    def __init__(self, home: Home, generator: Any) -> None:
        self._home = home
        self._own = generator
        self._inner = _source(f"`{home.module}.{home.name}`", generator)
        super().__init__(self._inner.name, self._inner.generator)

    def read(self) -> Any:
        return self._home.get(), self._inner.read()

    def write(self, state: Any) -> None:
        generator, inner_state = state
        self._home.set(generator)
        self._inner.write(inner_state)

    def seed(self, sequence: np.random.SeedSequence) -> None:
        self._home.set(self._own)
        self._inner.seed(sequence)

    def mark(self) -> object:
        now = self._home.get()
        if now is self._own:
            return self._inner.mark()
        if is_generator_class(type(now)):
            return _source(self.name, now).mark()
        return None


def captured_sources(
    snapshot: Snapshot, root: str, version: int, numbered: bool = True
) -> list[Source]:
    """List the generators that some code or value holds, other than the shared ones.

    Args:
        snapshot: Of that code or value.
        root: Its name.
        version: Of the seeding.
        numbered: Whether those that version 1 reaches come first, numbered by their names. Any
            other is keyed by its name, so that it renumbers none.
    """
    taken = set(map(id, global_generators().values()))
    if all(id(generator) in taken for generator in snapshot.generators):
        return []
    sources = []
    if numbered:
        with counting(NO_PACKAGES):
            narrow = snapshot.reach.narrowed(imported_by_iterations)
            reached = [value for value in narrow.objects if isinstance(value, GENERATORS)]
            own = [generator for generator in reached if id(generator) not in taken]
            sources = _in_order_of_names(own, narrow, root)
        taken.update(map(id, own))
        for source in sources:
            source.is_numbered = True
    if version == 1:
        return sources
    taken.update(map(id, module_generators().values()))
    others = [generator for generator in snapshot.generators if id(generator) not in taken]
    named = _in_order_of_names(others, snapshot.reach, root)
    _make_names_distinct(named)
    return sources + named


def _make_names_distinct(sources: list[Source]) -> None:
    """Add " #2" and so on to each name that repeats, since its name keys a generator's seed."""
    seen = collections.Counter[str]()
    for source in sources:
        name = source.name.strip("`")
        seen[name] += 1
        if seen[name] > 1:
            source.name = f"`{name} #{seen[name]}`"


def global_sources() -> list[Source]:
    """List `np.random` and `random`, and numba's if it has been imported."""
    numpy_state, python_state = global_generators().values()
    sources = [
        LegacySource("np.random (or SciPy without random_state=)", numpy_state, 0),
        PythonSource("Python's random module", python_state, 1),
    ]
    numba = sys.modules.get("numba._helperlib")
    if numba:
        sources.append(NumbaSource("np.random inside numba", numba.rnd_get_np_state_ptr(), 2))
        sources.append(NumbaSource("random inside numba", numba.rnd_get_py_state_ptr(), 3))
    return sources


def shared_sources(version: int) -> list[Source]:
    """List all that any code may draw from, under this version of the seeding."""
    sources = global_sources()
    if version == 1:
        return sources
    in_pool = pool_thread_states()
    if in_pool:
        numpy_address, python_address = in_pool
        sources.append(NumbaSource("np.random inside prange", numpy_address, 4))
        sources.append(NumbaSource("random inside prange", python_address, 5))
    for home, generator in module_generators().items():
        sources.append(ModuleSource(home, generator))
    return sources


@functools.lru_cache(maxsize=1024)
def name_words(name: str) -> tuple[int, ...]:
    """Give the two words that stand for a name in a key."""
    return struct.unpack("<2I", hashlib.sha256(name.encode()).digest()[:8])


def _in_order_of_names(generators: list[Any], reach: Reach, root: str) -> list[Source]:
    sources = [
        _source(f"`{reach.name_of(generator, root)}`", generator) for generator in generators
    ]
    return sorted(sources, key=lambda source: source.name.strip("`"))


def _source(name: str, generator: Any) -> Source:
    if isinstance(generator, random.Random):
        return PythonSource(name, generator)
    if isinstance(generator, np.random.RandomState):
        return LegacySource(name, generator)
    if isinstance(generator, GENERATORS):
        return BitsSource(name, getattr(generator, "bit_generator", generator))
    return TorchSource(name, generator)
