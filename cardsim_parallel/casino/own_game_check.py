"""Refusing an own game whose results depend on more than its shoes.

A game plays many shoes in one call, so they cannot be isolated from each other as iterations are.
It may still fill a buffer or a memo. So a game that changes something plays some shoes again.
"""

import dataclasses
import time
from typing import Any

from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.frozen import check_frozen_globals
from cardsim_parallel.usercode.program import PLAY_PER_CHECK
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.refusals import listed
from cardsim_parallel.usercode.seeding import SEEDING_VERSION
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.sources import Source, captured_sources, shared_sources

# A change may show only in many shoes, and the first batches are small. So after any change, these
# batches are also played by the game as it was at first.
BATCHES_PLAYED_AFRESH = {4**power for power in range(1, 20)}
FIRST_BATCHES = 4  # each of these gets a full check, however long that takes


class RepeatCheck:
    """Plays a game's batches, and watches for results that would not repeat."""

    def __init__(self) -> None:
        self._first: Snapshot | None = None
        self._batches = 0
        self._next_check = 0.0  # by time.perf_counter
        self._changed: dict[str, None] = {}  # the names of what has changed, as an ordered set

    def __reduce__(self) -> tuple[Any, ...]:
        return RepeatCheck, ()  # each process watches its own copy of the game

    def play(self, game: Any, shoes: Shoes) -> Batch:
        """Play a batch, and play it again if the game changed or drew other random numbers."""
        if self._first is None:
            self._first = Snapshot(Reach(game))
            self._latest = self._first
            self._captured = captured_sources(self._first, "self", SEEDING_VERSION)
            check_frozen_globals(self._first.reach)
        sources = [*shared_sources(SEEDING_VERSION), *self._captured]
        marks = [source.mark() for source in sources]
        batch: Batch = game.play(shoes)
        self._batches += 1
        drawn = _drawn_from(sources, marks)

        has_changed = self._has_changed(game)
        to_compare = []
        if has_changed or drawn:
            to_compare.append(self._latest)
        if self._changed and self._batches in BATCHES_PLAYED_AFRESH:
            to_compare.append(self._first)
        for snapshot in to_compare:
            expected = fingerprint(batch)
            with snapshot.as_at_first():
                same_shoes = dataclasses.replace(shoes)  # a copy, whose `rng`s start afresh
                found = fingerprint(game.play(same_shoes))
                snapshot.restore(snapshot.differences())
            if found != expected:
                raise self._refusal(game.name, drawn)
        return batch

    def _has_changed(self, game: Any) -> bool:
        """Tell whether the game has changed since the last full check.

        If so, `_latest` becomes the game as it is now. A game that has never changed is checked
        only now and then, to save time.
        """
        started = time.perf_counter()
        if started < self._next_check and not self._changed and self._batches > FIRST_BATCHES:
            return False
        changed = self._latest.differences()
        self._next_check = started + PLAY_PER_CHECK * (time.perf_counter() - started)
        for watched in changed:
            name = self._latest.reach.name_of(watched.value, "self")
            self._changed[name] = None
        if changed:
            self._latest = Snapshot(Reach(game))
        return bool(changed)

    def _cause(self, drawn: list[str]) -> str:
        """Say what the game does wrong. `drawn` names the sources of random numbers it used."""
        if drawn:
            return f"draws from {' and '.join(drawn)}"
        return f"changes {listed(self._changed)}"

    def _refusal(self, name: str, drawn: list[str]) -> InputError:
        cause = self._cause(drawn)
        return InputError(
            f"{name} {cause}, and gives other results when it plays the same shoes again, so they "
            "would depend on the workers. Let each shoe's results depend on that shoe alone, and "
            "take other random numbers from shoes.rng(row)"
        )


def _drawn_from(sources: list[Source], marks: list[Any]) -> list[str]:
    """Name the sources of random numbers that have been drawn from since `marks` were taken."""
    drawn = []
    for source, mark in zip(sources, marks, strict=True):
        if source.mark() != mark:
            drawn.append(source.name)
    # The game may have drawn from one that it has just imported.
    known = {source.name for source in sources}
    for source in shared_sources(SEEDING_VERSION):
        if source.name not in known:
            drawn.append(source.name)
            break
    return drawn
