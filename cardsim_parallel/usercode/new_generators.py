"""Giving a generator that is made without a seed, as by `default_rng()`, one from its iteration."""

import collections
import contextlib
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cardsim_parallel.usercode.ownership import PACKAGES_FROM_SOURCE, counting, in_library
from cardsim_parallel.usercode.sources import NEW_KEY, name_words

# Its generator names files, which must differ between processes that play the same iteration.
_LEFT_ALONE = ("tempfile",)
_NUMPY = vars(np.random.bit_generator)  # where SeedSequence looks for the system's entropy
_system_bits = _NUMPY["randbits"]
_python_seed = random.Random.seed

_active: list[tuple[int, "NewGenerators"]] = []  # each with its thread; the innermost loop last


class NewGenerators:
    """Numbers those of each iteration by the module that makes them.

    So a generator that a library makes once in a process does not renumber anyone else's.

    Attributes:
        made: How many it has seeded in all.
        is_paused: Set while a module is being imported, since that happens once in a process.
    """

    def __init__(self, seed: int) -> None:
        self.made = 0
        self.is_paused = False
        self._seed = seed
        self._current_call: Callable[[], tuple[int, int]] | None = None
        self._call: tuple[int, int] | None = None
        self._counts = collections.Counter[str]()

    @contextlib.contextmanager
    def seeding(self, current_call: Callable[[], tuple[int, int]]) -> Iterator[None]:
        """Within this, seed each generator that this thread makes without a seed.

        `current_call` gives the iteration's `i`, and a number that differs between calls.
        """
        self._current_call = current_call
        entry = (threading.get_ident(), self)
        self._call = None
        _active.append(entry)
        _NUMPY["randbits"] = _bits_for_numpy
        random.Random.seed = _seed_for_python  # type: ignore[method-assign]
        try:
            yield
        finally:
            self._current_call = None
            _active.remove(entry)
            if not _active:
                _NUMPY["randbits"] = _system_bits
                random.Random.seed = _python_seed  # type: ignore[method-assign]

    def next_seed(self, maker: str) -> int:
        """Give the next generator's seed. `maker` is a library's module, or "" for the user."""
        assert self._current_call
        call = self._current_call()
        if call != self._call:
            self._call = call
            self._counts.clear()
        i, _ = call
        key = (i, NEW_KEY, *name_words(maker), self._counts[maker])
        self._counts[maker] += 1
        self.made += 1
        words = np.random.SeedSequence(self._seed, spawn_key=key).generate_state(4)
        return int.from_bytes(words.astype("<u4").tobytes(), "little")


def _bits_for_numpy(count: int) -> int:
    seed = _seed_from_iteration()
    if seed is None:
        return int(_system_bits(count))
    return seed


def _seed_for_python(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        a = _seed_from_iteration()
    _python_seed(self, a, version)


def _seed_from_iteration() -> int | None:
    """Give the next seed, unless the generator is not an iteration's."""
    thread = threading.get_ident()
    own = [generators for owner, generators in _active if owner == thread]
    if not own or own[-1].is_paused:
        return None
    innermost = own[-1]
    frame = sys._getframe(2)  # past `_bits_for_numpy` or `_seed_for_python`
    while frame.f_back and frame.f_globals is vars(random):
        frame = frame.f_back
    module = str(frame.f_globals.get("__name__"))
    if module in _LEFT_ALONE:
        return None
    with counting(PACKAGES_FROM_SOURCE):
        is_library = in_library(frame.f_code.co_filename)
    if is_library:
        return innermost.next_seed(module)
    # The user's modules count as one, since a script has another name when it is imported.
    return innermost.next_seed("")
