"""Noticing code that draws random numbers from anywhere but the Generator it was given."""

import pickle
import random
import sys
from typing import Any

import numpy as np

from cardsim_parallel.usercode.parts import global_generators, reached_by

CAPTURED = "a Generator that it captured"


class RandomWatch:
    def __init__(self, code: object) -> None:
        numpy_state, python_state = global_generators().values()
        self._watched = [("np.random (or SciPy without random_state=)", numpy_state)]
        reached = reached_by(code)
        # Dask's own threads draw from `random`, so there it is watched only if the code names it.
        names_random = any(x is random or x is python_state for x in reached)
        if names_random or "distributed" not in sys.modules:
            self._watched.append(("Python's random module", python_state))
        kinds = np.random.Generator | np.random.RandomState | random.Random
        generators = [x for x in reached if isinstance(x, kinds)]
        self._watched += [(CAPTURED, x) for x in generators if x not in (numpy_state, python_state)]
        self._states = self._now()

    def drawn_from(self) -> set[str]:
        """Since the last call."""
        before, self._states = self._states, self._now()
        changes = zip(self._watched, before, self._states, strict=True)
        return {name for (name, _), was, now in changes if was != now}

    def _now(self) -> list[object]:
        return [_state(generator) for _, generator in self._watched]


def stray_warning(sources: set[str]) -> str:
    cure = ", or pass seed_globals=True" if CAPTURED not in sources else ""
    return (
        f"the function draws from {' and '.join(sorted(sources))}, which ignores the seed: the "
        "results will not repeat, and workers may draw the same numbers. Draw from the `rng` "
        f"argument instead (for SciPy, random_state=rng){cure}"
    )


def _state(generator: Any) -> object:
    if isinstance(generator, random.SystemRandom):
        return None
    if isinstance(generator, random.Random):
        return generator.getstate()
    is_legacy = isinstance(generator, np.random.RandomState)
    state = generator.get_state(legacy=False) if is_legacy else generator.bit_generator.state
    return pickle.dumps(state)
