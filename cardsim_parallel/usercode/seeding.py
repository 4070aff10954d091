"""Seeding the generators for each iteration of a stretch, and then giving back their states."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from cardsim_parallel.usercode.sources import NumbaSource, Source, shared_sources

# Version 1, of 1.2.0, seeds only `np.random`, `random`, numba's two and the numbered captured ones.
SEEDING_VERSION = 2
SECONDS_EACH = 20e-6


class Seeding:
    """Seeds the captured generators, and those that all code shares.

    Seeding the shared ones is slow. So all are seeded only for a stretch's first iteration, and
    after that only those that some iteration has been seen to use, unless the caller asks for all.

    Attributes:
        used: The names of the generators that iterations are known to draw from.
        seeded: The shared ones that the next iteration needs seeded.
    """

    def __init__(self, seed: int, enabled: bool, version: int) -> None:
        """Start with none used. If it is not `enabled`, it only notes which are."""
        self.used: set[str] = set()
        self.seeded: list[Source] = []
        self._seed = seed
        self._enabled = enabled
        self._version = version
        self._seeds_all = False
        self._shared: dict[str, Source] = {}  # by name
        self._captured_ids: set[int] = set()
        self._marks: dict[Source, object] = {}  # of those that are not known to be used
        self._states: dict[Source, Any] = {}  # as they were before the stretch

    def begin(self, captured: Sequence[Source]) -> None:
        """Begin a stretch. The `captured` generators do not count among the shared ones."""
        self._captured_ids = {id(source.generator) for source in captured}
        self._shared = {}
        self._marks = {}
        self._seeds_all = False
        new = self._take_new_sources()
        if self._enabled:
            self.seeded = new
        else:
            self.seeded = []

    def seed(self, i: int, captured: Sequence[Source], first: bool) -> None:
        """Seed the shared generators that are in use, and the `captured` ones, for iteration `i`.

        `first` tells whether it is the first of its stretch, whose draws show which are in use.
        """
        marks_them = first or self._seeds_all
        if self._seeds_all:
            self._note_draws()
        for source in self.seeded:
            source.seed_for(self._seed, i)
            if marks_them and source.name not in self.used:
                self._marks[source] = source.mark()
        self.seed_captured(i, captured)

    def seed_captured(self, i: int, captured: Sequence[Source]) -> None:
        """Seed these for iteration `i`, and keep their earlier states for `end`."""
        number = 0
        for source in captured:
            if not self._enabled:
                if source not in self._marks:
                    self._marks[source] = source.mark()
                continue
            if source not in self._states:
                self._states[source] = source.read()
            if source.is_numbered:
                source.seed_as_captured(self._seed, i, number)
                number += 1
            else:
                source.seed_for(self._seed, i)

    @property
    def seconds(self) -> float:
        """Roughly what it takes to seed all the shared ones for an iteration."""
        return SECONDS_EACH * len(self._shared)

    def drawable(self) -> list[Source]:
        """List the shared ones from which a draw would not make the stretch be played again."""
        if self._enabled:
            return self.seeded
        return list(self._shared.values())

    def numba_states(self) -> dict[int, int]:
        """Give the address of each of numba's generators that must be seeded, by its place."""
        if self._seeds_all:  # a compiled loop seeds only those that are known to be used
            self._note_draws()
        states = {}
        for source in self.seeded:
            if isinstance(source, NumbaSource) and source.name in self.used:
                states[source.place] = source.generator
        return states

    def after_first(self, seeds_all: bool) -> None:
        """Choose what to seed from now on. With `seeds_all`, no draw can come too late."""
        self._note_draws()
        if not self._enabled:
            return
        self._seeds_all = seeds_all
        if seeds_all:
            self.seeded = list(self._shared.values())
        else:
            self.seeded = [source for source in self._shared.values() if source.name in self.used]

    @contextlib.contextmanager
    def importing(self, i: int) -> Iterator[None]:
        """Import within this. What the module draws is not the iteration's; its generators are."""
        states = {source: source.read() for source in self._states}
        try:
            yield
        finally:
            for source, state in states.items():
                source.write(state)
            for source in self._take_new_sources():
                if self._enabled:
                    self._seed_late(source, i)

    def end(self) -> bool:
        """Give back the states. Returns whether any iteration may have drawn without a seed."""
        unseeded = self._note_draws() and not self._seeds_all
        if self._take_new_sources():  # as when numba has started a thread
            unseeded = True
        for source, state in reversed(self._states.items()):  # two sources may share a generator
            source.write(state)
        self._states = {}
        return unseeded and self._enabled

    def _take_new_sources(self) -> list[Source]:
        """Note the state of each shared generator that this stretch has not met, and list those."""
        new = []
        for source in shared_sources(self._version):
            if source.name not in self._shared and id(source.generator) not in self._captured_ids:
                new.append(source)
                self._shared[source.name] = source
                if self._enabled:
                    self._states[source] = source.read()
                else:
                    self._marks[source] = source.mark()
        return new

    def _seed_late(self, source: Source, i: int) -> None:
        """Seed a generator that has come into being in the midst of iteration `i`."""
        source.seed_for(self._seed, i)
        if self._seeds_all:
            self.seeded.append(source)
        self._marks[source] = source.mark()

    def _note_draws(self) -> bool:
        """Count as `used` those that have moved since their marks. Returns whether any had."""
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
