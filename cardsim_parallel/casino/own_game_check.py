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
from cardsim_parallel.usercode.sources import captured_sources, shared_sources

# A change may show only in many shoes, and the first batches are small. So after any change, these
# batches are also played by the game as it was at first.
BATCHES_PLAYED_AFRESH = {4**power for power in range(1, 20)}
FIRST_BATCHES = 4  # each of these gets a full check, however long that takes


class RepeatCheck:
    def __init__(self) -> None:
        self._first: Snapshot | None = None
        self._batches, self._next_check = 0, 0.0
        self._changed: dict[str, None] = {}  # names

    def __reduce__(self) -> tuple[Any, ...]:
        return RepeatCheck, ()  # each process watches its own copy of the game

    def play(self, game: Any, shoes: Shoes) -> Batch:
        if self._first is None:
            self._first = self._latest = Snapshot(Reach(game))
            self._captured = captured_sources(self._first, "self", SEEDING_VERSION)
            check_frozen_globals(self._first.reach)
        sources = [*shared_sources(SEEDING_VERSION), *self._captured]
        marks = [source.mark() for source in sources]
        batch: Batch = game.play(shoes)
        self._batches += 1
        drawn = [x.name for x, mark in zip(sources, marks, strict=True) if x.mark() != mark]
        # It may have drawn from one that it has just imported.
        known = {source.name for source in sources}
        drawn += [x.name for x in shared_sources(SEEDING_VERSION) if x.name not in known][:1]
        has_changed = self._has_changed(game)
        to_compare = [self._latest] if has_changed or drawn else []
        if self._changed and self._batches in BATCHES_PLAYED_AFRESH:
            to_compare.append(self._first)
        for snapshot in to_compare:
            expected = fingerprint(batch)
            with snapshot.as_at_first():
                found = fingerprint(game.play(dataclasses.replace(shoes)))  # with new `shoes.rng`s
                snapshot.restore(snapshot.differences())
            if found != expected:
                raise self._refusal(game.name, drawn)
        return batch

    def _has_changed(self, game: Any) -> bool:
        """Since the last full check. If so, `_latest` becomes the game as it is now."""
        started = time.perf_counter()
        if started < self._next_check and not self._changed and self._batches > FIRST_BATCHES:
            return False
        changed = self._latest.differences()
        self._next_check = started + PLAY_PER_CHECK * (time.perf_counter() - started)
        for watched in changed:
            self._changed[self._latest.reach.name_of(watched.value, "self")] = None
        if changed:
            self._latest = Snapshot(Reach(game))
        return bool(changed)

    def _refusal(self, name: str, drawn: list[str]) -> InputError:
        cause = f"draws from {' and '.join(drawn)}" if drawn else f"changes {listed(self._changed)}"
        return InputError(
            f"{name} {cause}, and gives other results when it plays the same shoes again, so they "
            "would depend on the workers. Let each shoe's results depend on that shoe alone, and "
            "take other random numbers from shoes.rng(row)"
        )
