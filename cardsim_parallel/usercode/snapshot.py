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
from cardsim_parallel.usercode.absent_globals import set_absent_apart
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
        """Save the state of each object.

        Args:
            reach: Has found the objects.
            shared_folder: Where workers on one machine keep their copies of large arrays.
            leaves_large_arrays: Whether to leave those unwatched, unless one is the root itself.
        """
        self.reach = reach
        self.left_out: list[Any] = []
        if leaves_large_arrays:
            self.left_out = [value for value in reach.objects[1:] if _is_large_array(value)]
        self.generators = [value for value in reach.objects if is_generator_class(type(value))]
        self.unchecked_calls = 0
        self.check_seconds = 0.0
        self.found_late = False
        self._all: list[Watched] = []
        self._watch_everything()
        self._all, self._absent = set_absent_apart(self._all)
        self._store_large_arrays(shared_folder)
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
            if isinstance(watched, Cache) and self._has_values_to_watch(watched):
                self._cached[watched] = _CachedValues()
                self._watch_cached_values(watched, thorough=True)

    def watch_too(self, watched: Watched, always: bool) -> None:
        """Add a watcher to the full checks; and if `always`, to the quick ones as well."""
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
        # This runs after every iteration, so the usual case calls no other function of ours.
        if self._absent:
            self._watch_new_globals()
        try:
            alike = self._live == self._live_at_first
        except Exception:  # as when an array has taken the place of a number
            alike = False
        if alike and self._samples:
            alike = [sample.tobytes() for sample in self._samples] == self._samples_at_first
        if alike and not self._in_full and not self._cached:
            return []
        candidates = [*self._in_full]
        if not alike:
            candidates += self._quickly_checked
        return self._changes(candidates, thorough=False)

    def full_check(self) -> list[Watched]:
        """List every object that has changed."""
        started = time.perf_counter()
        self._watch_new_globals()
        changed = self._changes(self._all, thorough=True)
        self.unchecked_calls = 0
        self.check_seconds = time.perf_counter() - started
        return changed

    def reaches(self) -> list[Reach]:
        """Give its own, and those of the values in its caches."""
        reaches = [self.reach]
        for values in self._cached.values():
            for snapshot in values.snapshots:
                reaches.append(snapshot.reach)
        return reaches

    def function_caches(self) -> list[WatchedFunctionCache]:
        return [cache for cache in self._cached if isinstance(cache, WatchedFunctionCache)]

    def differences(self) -> list[Watched]:
        """List every object that has changed, for a caller that makes no quick checks."""
        self._watch_new_globals()
        return [watched for watched in self._all if watched.changed()]

    def restore(self, changed: list[Watched]) -> None:
        """Put these back. One that turns out to be no change is removed from the list."""
        for watched in [*self._spoiled, *changed]:
            watched.restore()
        self._spoiled.clear()
        for watched in list(changed):
            if not isinstance(watched, WatchedPickle) or not watched.changed():
                continue
            is_replaced = self._replace(watched)
            if not is_replaced:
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

    def _watch_everything(self) -> None:
        """Fill `_all` with the watchers of all that was reached, and is not left out."""
        reach = self.reach
        left_out_ids = set(map(id, self.left_out))
        for value in reach.objects:
            if id(value) not in left_out_ids:
                self._all.extend(_watchers(value, reach))
        if reach.bulk:
            started = time.perf_counter()
            for group in reach.bulk:
                self._all.append(WatchedBulk(group))
            self.check_seconds = time.perf_counter() - started
        if "pop" in reach.names:  # so that the first iteration meets a set as the later ones will
            for watched in self._all:
                if isinstance(watched, WatchedSet):
                    watched.restore()

    def _watch_new_globals(self) -> None:
        """Have every check from now on compare the globals that have appeared."""
        for absent in self._absent:
            for watched in absent.take_appeared():
                self.watch_too(watched, always=True)

    def _store_large_arrays(self, shared_folder: Path | None) -> None:
        """Write their copies to a file, which stays open for as long as this snapshot lives."""
        stored = [watched for watched in self._all if isinstance(watched, StoredArray)]
        if stored:
            with our_own_writes():
                file = store_copies(stored, shared_folder)
                weakref.finalize(self, file.close)

    def _has_values_to_watch(self, cache: Cache) -> bool:
        """Tell whether it is a cached function, or a quickly checked cached property's object."""
        if isinstance(cache, WatchedAttributes):
            return cache in self._quickly_checked and cache.has_cached_property()
        return isinstance(cache, WatchedFunctionCache)

    def _replace(self, watched: WatchedPickle) -> bool:
        """Put a copy of its first state wherever an object is held. Returns whether it could."""
        old = watched.current
        new = watched.first_copy()
        is_first = watched not in self._holders
        holders = []
        for candidate in self._holders.get(watched, self._all):
            if candidate.replace(old, new):
                holders.append(candidate)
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
        """Choose what the code assigns to, and then the nearest objects, while there is room."""
        room = QUICK_CHECK_SIZE
        assigned_into = set()  # the ids of the objects whose items the code assigns to
        for watched in self._all:
            if isinstance(watched, WatchedVariable):
                name = watched.value.key or watched.value.name
                if name in self.reach.assigned:
                    self._in_full[watched] = None
                if name in self.reach.assigned_into:
                    assigned_into.add(id(watched.saved))
            elif id(watched.value) in assigned_into:
                self._in_full[watched] = None
            else:
                size = 10 + watched.size()
                if size <= room:
                    room -= size
                    self._check_quickly(watched)

    def _check_quickly(self, watched: Watched) -> None:
        """Have every quick check compare this object, in the quickest way that it allows."""
        self._quickly_checked.append(watched)
        if isinstance(watched, WatchedArray):
            self._samples.append(watched.sample())
            return
        live = watched.comparable()
        if live is None:
            self._in_full[watched] = None
        else:
            self._live.append(live)
            self._live_at_first.append(watched.saved)

    def _changes(self, candidates: list[Watched], thorough: bool) -> list[Watched]:
        """List the candidates that have changed, and the caches that can no longer be trusted.

        If it is `thorough`, the values in caches get a full check; otherwise a quick one.
        """
        distinct = dict.fromkeys(candidates)
        changed = [watched for watched in distinct if watched.changed()]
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
        for watched in new:
            self._in_full[watched] = None
        return changed + self._caches_around(changed)

    def _caches_around(self, changed: list[Watched]) -> list[Watched]:
        """Find the caches that may rest on a part of their object which has changed."""
        unsettled = []
        for watched in changed:
            if watched not in self._settled and id(watched.value) in self.reach:
                unsettled.append(watched)
        if not unsettled:
            return []
        self._settled.update(unsettled)
        holder_ids: set[int] = set()
        for watched in unsettled:
            holder_ids.update(map(id, self.reach.holders(watched.value)))
        caches: list[Watched] = []
        for watched in self._all:
            is_holder = id(watched.value) in holder_ids
            if is_holder and isinstance(watched, WatchedAttributes) and watched.trusted:
                caches.append(self._distrust(watched))
        return caches

    def _distrust(self, cache: Cache) -> Cache:
        """Treat any filling of this cache as a change from now on. Returns the cache."""
        cache.distrust()
        self._cached.pop(cache, None)
        self._in_full[cache] = None
        return cache

    def _of_cached(self, cache: Cache, value: object) -> "Snapshot":
        """Take a snapshot of a value in a cache, and note the generators of its own."""
        snapshot = Snapshot(Reach(value, known=self.reach))
        global_ids = set(map(id, global_generators().values()))
        for generator in snapshot.generators:
            if id(generator) not in global_ids:
                self.cached_generators.append((cache, WatchedGenerator(generator)))
        return snapshot

    def _watch_cached_values(self, cache: Cache, thorough: bool) -> None:
        """Take one snapshot of the values that are new, and drop those of values that have gone."""
        known = self._cached[cache]
        values = cache.cached_values(thorough)
        if values is known.listed:
            return
        if not values and not known.listed:
            return
        new = [value for value in values if id(value) not in known.by_id]
        if new:
            snapshot = self._of_cached(cache, tuple(new))
            for value in new:
                known.by_id[id(value)] = snapshot
        known.by_id = {id(value): known.by_id[id(value)] for value in values}
        distinct_snapshots = dict.fromkeys(known.by_id.values())
        known.snapshots = list(distinct_snapshots)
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
    """Yield the watchers that one object needs: none, one, or one each for attributes and items."""
    kind = type(value)
    if kind is list:
        yield WatchedList(value)
    elif kind is dict:
        yield WatchedDict(value)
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
        code = getattr(value.__wrapped__, "__code__", None)
        if not in_library(getattr(code, "co_filename", "")):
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
        contents = _contents_watcher(value, reach)
        if contents:
            yield contents


def _contents_watcher(value: Any, reach: Reach) -> Watched | None:
    """Make the watcher of what an object holds besides its attributes, if it needs one."""
    if isinstance(value, np.ndarray):
        if not value.flags.writeable:
            return None
        return watch_array(value)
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
        if not is_dense(value):
            return None
        return WatchedTensor(value)
    if hides_its_state(value):
        return WatchedPickle.if_it_pickles(value, reach)
    return None
