"""Seeding, for each iteration, the global generators and those that a user's code has captured.

The spawn keys are frozen. docs/reproducibility.md lists them.
"""

import ctypes
import pickle
import random
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.usercode.parts import global_generators
from cardsim_parallel.usercode.seed_words import state_words
from cardsim_parallel.usercode.snapshot import Snapshot

# Both are far past any child that an iteration spawns from its own Generator.
GLOBALS_KEY = 2**32 - 1
CAPTURED_KEY = 2**32 - 2
WORDS_EACH = 4
MT19937_BYTES = 624 * 4 + 4  # its words and its place among them
NUMBA_STATE_BYTES = MT19937_BYTES + 4 + 8  # and a normal that is kept for the next draw


class Source:
    """Something that gives random numbers, and the name by which the user knows it."""

    def __init__(self, name: str, generator: Any) -> None:
        self.name, self.generator = name, generator

    def read(self) -> Any:
        raise NotImplementedError

    def write(self, state: Any) -> None:
        raise NotImplementedError

    def seed_with_words(self, words: Array) -> None:
        raise NotImplementedError

    def seed(self, sequence: np.random.SeedSequence) -> None:
        self.seed_with_words(sequence.generate_state(WORDS_EACH))

    def mark(self) -> object:
        """Give something that differs after a draw."""
        return self.read()


class PythonSource(Source):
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


def captured_sources(snapshot: Snapshot, root: str) -> list[Source]:
    """List its generators, other than the global ones, in order of their names."""
    shared = set(map(id, global_generators().values()))
    own = [x for x in snapshot.generators if id(x) not in shared]
    sources = [_source(f"`{snapshot.reach.name_of(x, root)}`", x) for x in own]
    return sorted(sources, key=lambda source: source.name.strip("`"))


def _source(name: str, generator: Any) -> Source:
    if isinstance(generator, random.Random):
        return PythonSource(name, generator)
    if isinstance(generator, np.random.RandomState):
        return LegacySource(name, generator)
    return BitsSource(name, getattr(generator, "bit_generator", generator))


def global_sources() -> list[Source]:
    """List the global generators, in the order in which they take their words."""
    numpy_state, python_state = global_generators().values()
    sources = [
        LegacySource("np.random (or SciPy without random_state=)", numpy_state),
        PythonSource("Python's random module", python_state),
    ]
    if numba := sys.modules.get("numba._helperlib"):
        sources.append(NumbaSource("np.random inside numba", numba.rnd_get_np_state_ptr()))
        sources.append(NumbaSource("random inside numba", numba.rnd_get_py_state_ptr()))
    return sources


class Seeding:
    """Seeds the generators for each iteration of a stretch, and then gives back their states.

    Seeding the global ones is slow. So all are seeded only for a stretch's first iteration, and
    after that only those that some iteration has been seen to use.

    Attributes:
        used: The names of the generators that iterations are known to draw from.
    """

    def __init__(self, seed: int, enabled: bool) -> None:
        """Start with none used. If it is not `enabled`, it only notes which are."""
        self._seed, self._enabled = seed, enabled
        self.used: set[str] = set()
        self._globals: list[Source] = []
        self._seeded: list[tuple[int, Source]] = []  # global ones, with their places
        self._marks: dict[Source, object] = {}
        self._states: dict[Source, Any] = {}

    def begin(self) -> None:
        self._globals = global_sources()
        self._seeded = list(enumerate(self._globals)) if self._enabled else []
        self._states = {source: source.read() for _, source in self._seeded}
        self._marks = {} if self._enabled else {source: source.mark() for source in self._globals}

    def seed(self, i: int, captured: Sequence[Source], first: bool) -> None:
        if self._seeded:
            words = state_words(self._seed, i, WORDS_EACH * len(self._globals), GLOBALS_KEY)
            for place, source in self._seeded:
                source.seed_with_words(words[WORDS_EACH * place :][:WORDS_EACH])
                if first and source.name not in self.used:
                    self._marks[source] = source.mark()
        for k, source in enumerate(captured):
            if not self._enabled:
                if source not in self._marks:
                    self._marks[source] = source.mark()
                continue
            if source not in self._states:
                self._states[source] = source.read()
            source.seed(np.random.SeedSequence(self._seed, spawn_key=(i, CAPTURED_KEY, k)))

    @property
    def seeds_globals(self) -> bool:
        return bool(self._seeded)

    def numba_states(self) -> dict[int, int]:
        """Give the address of each of numba's generators that must be seeded, by its place."""
        used = [(place, x) for place, x in self._seeded if x.name in self.used]
        return {place: x.generator for place, x in used if isinstance(x, NumbaSource)}

    def after_first(self) -> None:
        self._note_draws()
        self._seeded = [(place, x) for place, x in self._seeded if x.name in self.used]

    def end(self) -> bool:
        """Give back the states. Returns whether any iteration may have drawn without a seed."""
        unseeded = self._note_draws()
        if len(global_sources()) > len(self._globals):  # the body has imported numba
            unseeded = True
        for source, state in reversed(self._states.items()):  # two sources may share a generator
            source.write(state)
        self._states = {}
        return unseeded and self._enabled

    def _note_draws(self) -> bool:
        drawn = [source for source, mark in self._marks.items() if source.mark() != mark]
        for source in drawn:
            self.used.add(source.name)
            del self._marks[source]
        return bool(drawn)


def unseeded_warning(names: set[str]) -> str:
    return (
        f"the function draws from {' and '.join(sorted(names))}, which seed_globals=False leaves "
        "unseeded: the results will not repeat, and workers may draw the same numbers. Draw from "
        "the `rng` argument instead (for SciPy, random_state=rng), or start again with "
        "seed_globals=True"
    )
