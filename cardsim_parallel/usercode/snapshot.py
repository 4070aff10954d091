"""All that an object reaches, as it was at one moment: what has changed since, and putting it back.

A *full check* compares everything, and takes time in proportion to the data. A *quick check* takes
a few microseconds at most: it compares the nearest small objects, and a sample of each large array.
Whatever has once been seen to change is compared in full at every check.
"""

import array
import contextlib
import functools
import io
import itertools
import time
import types
import weakref
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cardsim_parallel.errors import Refusal
from cardsim_parallel.usercode.cache_fills import watching_fills
from cardsim_parallel.usercode.kinds import (
    CACHED_FUNCTION,
    WEAK_DICTS,
    hides_its_state,
    is_from,
    is_immutable,
    is_iterator,
    is_resource,
    own_dict,
    slots_of,
)
from cardsim_parallel.usercode.numba_objects import is_numba_code, numba_fields
from cardsim_parallel.usercode.ownership import in_library, is_users_class
from cardsim_parallel.usercode.parts import global_generators, is_generator_class
from cardsim_parallel.usercode.reach import Reach, Variable
from cardsim_parallel.usercode.tensors import is_dense, is_tensor
from cardsim_parallel.usercode.watched import (
    PLAY_PER_LISTING,
    Cache,
    Watched,
    WatchedAttributes,
    WatchedBytes,
    WatchedDict,
    WatchedFile,
    WatchedFrame,
    WatchedFunctionCache,
    WatchedGenerator,
    WatchedIterator,
    WatchedList,
    WatchedSet,
    WatchedVariable,
    can_change,
)
from cardsim_parallel.usercode.watched_arrays import (
    CHUNK_BYTES,
    StoredArray,
    WatchedArray,
    store_copies,
    watch_array,
)
from cardsim_parallel.usercode.watched_bulk import WatchedBulk
from cardsim_parallel.usercode.watched_compiled import WatchedCounter, WatchedPickle, WatchedTensor
from cardsim_parallel.usercode.writes import our_own_writes

QUICK_CHECK_SIZE = 3000  # in the units of `Watched.size`
QUICKLY_CHECKED_FILLS = 64  # of a cache
SURELY_WATCHED_FILLS = 1000


class Snapshot:
    """Watches all the objects of a `Reach`.

    Attributes:
        reach: What it covers.
        left_out: With `leaves_large_arrays`, those that something else must watch.
        generators: The random generators among that. They are seeded, and not watched.
        unchecked_calls: How many iterations have begun since its last full check.
        check_seconds: How long that full check took. Before the first, it is a guess.
        found_late: Whether it has found a change that quick checks might have missed, so that
            some iterations may have met a changed program. The caller resets it.
    """

    def __init__(
        self, reach: Reach, shared_folder: Path | None = None, leaves_large_arrays: bool = False
    ) -> None:
        self.reach = reach
        self.left_out = (
            list(filter(_is_large_array, reach.objects[1:])) if leaves_large_arrays else []
        )
        self._left_out_ids = set(map(id, self.left_out))
        self.generators = [x for x in self.reach.objects if is_generator_class(type(x))]
        self.unchecked_calls, self.check_seconds, self.found_late = 0, 0.0, False
        self._all = [
            watched
            for value in reach.objects
            if id(value) not in self._left_out_ids
            for watched in _watchers(value, reach)
        ]
        if reach.bulk:
            started = time.perf_counter()
            self._all += map(WatchedBulk, reach.bulk)
            self.check_seconds = time.perf_counter() - started
        if "pop" in reach.names:  # so that the first iteration meets a set as the later ones will
            for watched in self._all:
                if isinstance(watched, WatchedSet):
                    watched.restore()
        if stored := [x for x in self._all if isinstance(x, StoredArray)]:
            with our_own_writes():
                weakref.finalize(self, store_copies(stored, shared_folder).close)
        self._in_full: dict[Watched, None] = {}  # at every quick check
        self._settled: set[Watched] = set()  # changed objects whose holders' caches are distrusted
        self._quickly_checked: list[Watched] = []
        # Each list of these is compared with its first state in one step, which is what is quick.
        self._live: list[Any] = []
        self._live_at_first: list[Any] = []
        self._samples: list[Any] = []
        self._choose_for_quick_checks()
        self._samples_at_first = [sample.tobytes() for sample in self._samples]
        self._cached: dict[Cache, _CachedValues] = {}
        self._holders: dict[WatchedPickle, list[Watched]] = {}  # of objects that were replaced
        # Each generator within a cached value, after the cache that holds it.
        self.cached_generators: list[tuple[Cache, WatchedGenerator]] = []
        self._spoiled: list[Watched] = []  # changed objects within caches
        for watched in self._all:
            if isinstance(watched, WatchedFunctionCache) or (
                isinstance(watched, WatchedAttributes)
                and watched in self._quickly_checked
                and watched.has_cached_property()
            ):
                self._cached[watched] = _CachedValues()
                self._watch_cached_values(watched, thorough=True)

    def watch_too(self, watched: Watched, always: bool) -> None:
        self._all.append(watched)
        if always:
            self._in_full[watched] = None

    def shares_with(self, other: Reach) -> bool:
        """Tell whether it watches any data, other than a large array, that the other reaches."""
        for value in other.objects:
            if self.reach.has_found(value) and not _is_large_array(value) and not callable(value):
                return True
        return self.reach.shares_bulk_with(other)

    def quick_check(self) -> list[Watched]:
        """List the objects that have changed, as far as a quick comparison shows."""
        try:
            alike = self._live == self._live_at_first
        except Exception:  # as when an array has taken the place of a number
            alike = False
        if alike and self._samples:
            alike = [sample.tobytes() for sample in self._samples] == self._samples_at_first
        if alike and not self._in_full and not self._cached:
            return []
        return self._changes(
            [*self._in_full, *([] if alike else self._quickly_checked)], thorough=False
        )

    def full_check(self) -> list[Watched]:
        """List every object that has changed."""
        started = time.perf_counter()
        changed = self._changes(self._all, thorough=True)
        self.unchecked_calls, self.check_seconds = 0, time.perf_counter() - started
        return changed

    def reaches(self) -> list[Reach]:
        """Give its own, and those of the values in its caches."""
        cached = [x.reach for values in self._cached.values() for x in values.snapshots]
        return [self.reach, *cached]

    def function_caches(self) -> list[WatchedFunctionCache]:
        return [x for x in self._cached if isinstance(x, WatchedFunctionCache)]

    def differences(self) -> list[Watched]:
        """List every object that has changed, for a caller that makes no quick checks."""
        return [watched for watched in self._all if watched.changed()]

    def restore(self, changed: list[Watched]) -> None:
        """Put these back. One that turns out to be no change is removed from the list."""
        for watched in [*self._spoiled, *changed]:
            watched.restore()
        self._spoiled.clear()
        for watched in list(changed):
            if (
                isinstance(watched, WatchedPickle)
                and watched.changed()
                and not self._replace(watched)
            ):
                self._excuse_once(watched)
                changed.remove(watched)

    @contextlib.contextmanager
    def watching_fills(self) -> Iterator[None]:
        """Call within this, and a cached value is watched before the caller can change it."""
        with contextlib.ExitStack() as stack:
            for cache in self.function_caches():
                on_fill = functools.partial(self._watch_fill, cache)
                stack.enter_context(watching_fills(cache.value, on_fill))
            yield

    @contextlib.contextmanager
    def as_at_first(self) -> Iterator[None]:
        """Undo, for a while, the changes that were not an iteration's."""
        states = [(watched, watched.read()) for watched in self.differences()]
        self.restore([watched for watched, _ in states])
        try:
            yield
        finally:
            for watched, state in states:
                watched.write(state)

    def _replace(self, watched: WatchedPickle) -> bool:
        """Put a copy of its first state wherever an object is held. Returns whether it could."""
        old = watched.current
        new = watched.first_copy()
        is_first = watched not in self._holders
        holders = [x for x in self._holders.get(watched, self._all) if x.replace(old, new)]
        for holder in holders:
            holder.restore()
        if is_first and Reach(self.reach.objects[0]).has_found(old):  # as a tuple may hold it
            for holder in holders:
                holder.replace(new, old)
                holder.restore()
            return False
        self._holders[watched] = holders
        watched.take(new)
        return True

    def _excuse_once(self, watched: WatchedPickle) -> None:
        """Keep a change that cannot be undone. If it matters, the check of results will tell."""
        if watched.is_excused:
            raise Refusal(
                f"the function changes `{self.reach.name_of(watched.value, 'its argument')}`, "
                "which cannot be put back. Copy it inside the function, or give fresh=True"
            )
        watched.is_excused = True
        watched.take(watched.current)

    def _watch_fill(self, cache: Cache, value: object) -> None:
        """Watch a value that has just been made. In a flood of them, most wait to be listed."""
        known = self._cached.get(cache)
        if known is None or not can_change(value):
            return
        started = time.perf_counter()
        if known.fills < SURELY_WATCHED_FILLS or started > known.next_fill:
            snapshot = self._of_cached(cache, (value,))
            known.by_id[id(value)] = snapshot
            known.snapshots.append(snapshot)
            known.next_fill = started + PLAY_PER_LISTING * (time.perf_counter() - started)
        known.fills += 1

    def _choose_for_quick_checks(self) -> None:
        room = QUICK_CHECK_SIZE
        assigned_into = set()
        for watched in self._all:
            if isinstance(watched, WatchedVariable):
                name = watched.value.key or watched.value.name
                if name in self.reach.assigned:
                    self._in_full[watched] = None
                if name in self.reach.assigned_into:
                    assigned_into.add(id(watched.saved))
            elif id(watched.value) in assigned_into:
                self._in_full[watched] = None
            elif (size := 10 + watched.size()) <= room:
                room -= size
                self._quickly_checked.append(watched)
                if isinstance(watched, WatchedArray):
                    self._samples.append(watched.sample())
                elif (live := watched.comparable()) is not None:
                    self._live.append(live)
                    self._live_at_first.append(watched.saved)
                else:
                    self._in_full[watched] = None

    def _changes(self, candidates: list[Watched], thorough: bool) -> list[Watched]:
        changed = [watched for watched in dict.fromkeys(candidates) if watched.changed()]
        new = [watched for watched in changed if watched not in self._in_full]
        if new and self.unchecked_calls > 1:
            self.found_late = True
        for cache, values in list(self._cached.items()):
            if thorough:
                for snapshot in values.snapshots:
                    self._spoiled += snapshot.full_check()
            else:
                for snapshot in values.snapshots[:QUICKLY_CHECKED_FILLS]:
                    self._spoiled += snapshot.quick_check()
            if self._spoiled:
                # Its values may have been changed already when they were first seen.
                self.found_late = True
                changed.append(self._distrust(cache))
                break
            self._watch_cached_values(cache, thorough)
        self._in_full |= dict.fromkeys(new)
        return changed + self._caches_around(changed)

    def _caches_around(self, changed: list[Watched]) -> list[Watched]:
        """Find the caches that may rest on a part of their object which has changed."""
        unsettled = [x for x in changed if x not in self._settled and id(x.value) in self.reach]
        if not unsettled:
            return []
        self._settled.update(unsettled)
        holders = {id(x) for watched in unsettled for x in self.reach.holders(watched.value)}
        around = [x for x in self._all if id(x.value) in holders]
        return [self._distrust(x) for x in around if isinstance(x, WatchedAttributes) and x.trusted]

    def _distrust(self, cache: Cache) -> Cache:
        cache.distrust()
        self._cached.pop(cache, None)
        self._in_full[cache] = None
        return cache

    def _of_cached(self, cache: Cache, value: object) -> "Snapshot":
        snapshot = Snapshot(Reach(value, known=self.reach))
        shared = global_generators().values()
        own = [x for x in snapshot.generators if all(x is not y for y in shared)]
        self.cached_generators += [(cache, WatchedGenerator(x)) for x in own]
        return snapshot

    def _watch_cached_values(self, cache: Cache, thorough: bool) -> None:
        """Take one snapshot of the values that are new, and drop those of values that have gone."""
        known = self._cached[cache]
        values = cache.cached_values(thorough)
        if values is known.listed or not (values or known.listed):
            return
        new = [x for x in values if id(x) not in known.by_id]
        if new:
            snapshot = self._of_cached(cache, tuple(new))
            known.by_id |= dict.fromkeys(map(id, new), snapshot)
        known.by_id = {id(x): known.by_id[id(x)] for x in values}
        known.snapshots = list(dict.fromkeys(known.by_id.values()))
        known.listed = values


class _CachedValues:
    """What watches the values of one cache."""

    def __init__(self) -> None:
        self.listed: Collection[Any] = ()  # as the cache last gave them
        self.by_id: dict[int, Snapshot] = {}
        self.snapshots: list[Snapshot] = []  # each of those once
        self.fills = 0  # of values that can change
        self.next_fill = 0.0  # the time from which the next of those is watched at once


def _is_large_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.nbytes > CHUNK_BYTES and not value.dtype.hasobject


def _watchers(value: Any, reach: Reach) -> Iterator[Watched]:
    kind = type(value)
    if kind in (list, dict):
        yield WatchedList(value) if kind is list else WatchedDict(value)
    elif (
        kind is tuple
        or isinstance(value, types.ModuleType | types.MethodType)
        or is_generator_class(kind)
        or is_numba_code(value)
    ):
        return
    elif isinstance(value, Variable):
        yield WatchedVariable(value)
    elif isinstance(value, CACHED_FUNCTION):
        if not in_library(getattr(getattr(value.__wrapped__, "__code__", None), "co_filename", "")):
            yield WatchedFunctionCache(value)
    elif isinstance(value, types.FunctionType):
        if not in_library(value.__code__.co_filename):
            yield WatchedAttributes(value)
    elif isinstance(value, type):
        if is_users_class(value) and not is_immutable(value):
            yield WatchedAttributes(value)
    elif isinstance(value, io.IOBase):
        if WatchedFile.suits(value):
            yield WatchedFile(value)
    elif is_from(value, "pandas.core.generic", "NDFrame"):
        yield WatchedFrame(value)
    elif isinstance(value, WEAK_DICTS):
        yield WatchedDict(value)
    elif not is_resource(value):
        if own_dict(value) is not None or slots_of(kind) or numba_fields(value):
            yield WatchedAttributes(value)
        if contents := _contents_watcher(value, reach):
            yield contents


def _contents_watcher(value: Any, reach: Reach) -> Watched | None:
    if isinstance(value, np.ndarray):
        return watch_array(value) if value.flags.writeable else None
    if isinstance(value, list | deque) or is_from(value, "numba.typed", "List"):
        return WatchedList(value)
    if isinstance(value, dict) or is_from(value, "numba.typed", "Dict"):
        return WatchedDict(value)
    if isinstance(value, set):
        return WatchedSet(value)
    if isinstance(value, bytearray | array.array):
        return WatchedBytes(value)
    if isinstance(value, np.random.SeedSequence):
        return WatchedIterator(value)
    if type(value) is itertools.count:
        return WatchedCounter(value)
    if is_iterator(value) and own_dict(value) is None:
        return WatchedIterator(value)
    if is_tensor(value):
        return WatchedTensor(value) if is_dense(value) else None
    if hides_its_state(value):
        return WatchedPickle.if_it_pickles(value, reach)
    return None
