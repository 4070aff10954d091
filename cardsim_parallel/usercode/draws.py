"""Telling where one iteration's random numbers came from."""

import pickle
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import xxhash

from cardsim_parallel.usercode.iteration_rng import has_been_used
from cardsim_parallel.usercode.new_generators import NewGenerators
from cardsim_parallel.usercode.sources import Source

T = TypeVar("T")


class Draws(NamedTuple):
    """What an iteration did with the generators that we seed.

    Attributes:
        are_its_own: It surely had random numbers of its own: from `rng`, or a generator it made.
        moved: Otherwise, the names of the other generators that it drew from or seeded.
        endings: A digest of the states that it left those in. If two iterations leave the same,
            they have seeded them with a constant.
    """

    are_its_own: bool
    moved: tuple[str, ...] = ()
    endings: str = ""


class DrawWatch:
    """Watches one call.

    Attributes:
        sources: The generators that it may draw from besides `rng`. Set them before the call.
        draws: What the call did.
    """

    def __init__(self, new_generators: NewGenerators) -> None:
        self.sources: list[Source] = []
        self.draws = Draws(are_its_own=True)
        self._new_generators = new_generators

    def call(self, invoke: Callable[[np.random.Generator], T], rng: np.random.Generator) -> T:
        """Give `invoke(rng)`, and note in `draws` which generators it has used."""
        marks = [source.mark() for source in self.sources]
        made = self._new_generators.made
        state = rng.bit_generator.state
        result = invoke(rng)
        if made != self._new_generators.made or has_been_used(rng, state):
            return result
        endings = {}
        for source, before in zip(self.sources, marks, strict=True):
            after = source.mark()
            if after != before:
                endings[source.name] = after
        digest = ""
        if endings:
            digest = xxhash.xxh3_64_hexdigest(pickle.dumps(list(endings.values())))
        self.draws = Draws(are_its_own=False, moved=tuple(endings), endings=digest)
        return result
