"""Calling a user's function so that each iteration meets the program as it was at first.

Iterations run in *stretches* of about a tenth of a second, on the program's own objects. After each
one, a quick check finds what it changed, and that is put back. At the end of the stretch, a full
check covers the rest. If it finds something new, the stretch is played again, with that watched
more closely. So a body that changes nothing is never copied.
"""

import contextlib
import copy
import functools
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from cardsim_parallel.usercode.frozen import check_frozen_globals
from cardsim_parallel.usercode.generators import Seeding, Source, captured_sources, global_sources
from cardsim_parallel.usercode.instructions import never_returns_a_value, returns_none_at_times
from cardsim_parallel.usercode.iteration_rng import IterationGenerators
from cardsim_parallel.usercode.kinds import is_immutable, is_resource
from cardsim_parallel.usercode.reach import Reach, users_functions
from cardsim_parallel.usercode.refusals import (
    Refusal,
    check_caches_do_not_draw,
    check_not_moved_on,
    listed,
    results_lost,
)
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.turns import taking_turn
from cardsim_parallel.usercode.watched import Watched, WatchedArithmetic, WatchedDict, WatchedList
from cardsim_parallel.usercode.watched_arrays import WatchedArray

T = TypeVar("T")

PLAY_PER_CHECK = 40  # times as long as the full check takes
ARGUMENTS_KEPT = 32  # snapshots of items and conditions, which later iterations may get again
MOST_PARTS = 32  # of an argument such as `(data, k)`, which are watched one by one
TINY_ARRAY_BYTES = 2000
MOST_NAMES = 100
COPYING_NAMES = {"deepcopy", "clone", "dumps", "get_state", "getstate"}
ARITHMETIC_NAMES = {"getcontext", "setcontext", "seterr"}
BODY = "the function"


class Behaviour(NamedTuple):
    """What iterations have been seen to do."""

    changed: tuple[str, ...] = ()  # the names of variables
    undo_seconds: float = 0.0  # for one iteration
    may_give_none: bool = False  # by design, as a search does that finds nothing
    unseeded: frozenset[str] = frozenset()  # generators that they used, with seed_globals=False

    def check_results_not_lost(self) -> None:
        """Refuse a function that changes things and has returned nothing but None."""
        if self.changed and not self.may_give_none:
            raise results_lost(self.changed)

    def notice(self) -> str:
        micro = self.undo_seconds * 1e6
        cost = f"{micro:,.0f} microseconds" if micro < 1000 else f"{micro / 1000:,.0f} ms"
        return (
            f"The function changes {listed(self.changed)}. Every iteration starts from the "
            f"original, which costs about {cost} each time to copy back. If it is a memo, or is "
            "loaded on first use, that work is repeated too: use functools.cache, which is kept."
        )


class Scope(NamedTuple):
    """The function, or one of its arguments."""

    name: str
    snapshot: Snapshot
    sources: list[Source]  # its generators, in order of their names


class Isolated:
    """A user's function with its seed. Only those travel to a worker.

    Attributes:
        behaviour: So far, in this process.
        play_again: Whether the stretch that has just ended must be thrown away.
        calls: How many the current stretch has begun. The first always meets the right program.
        overhead: The seconds that the last stretch spent on full checks, however many calls it had.
        shared_folder: Where workers on one machine keep their copies of large arrays.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        seed: int,
        seed_globals: bool,
        caller_writes: bool = False,
    ) -> None:
        """Wrap a function. `caller_writes` lets a `reduce` change objects between stretches."""
        self.function, self.seed, self.seed_globals = function, seed, seed_globals
        self.behaviour, self.play_again, self.calls, self.overhead = Behaviour(), False, 0, 0.0
        self.shared_folder: Path | None = None
        self._caller_writes = caller_writes
        self._seeding = Seeding(seed, seed_globals)
        self._body: Scope | None = None
        self._arguments: dict[int, Scope] = {}  # by id, oldest first
        self._names: dict[str, None] = {}
        self._reported: set[Watched] = set()
        self._gives_nothing = self._has_looped = False
        self._in_stretch = False
        self._generators = IterationGenerators(seed)
        # The body's snapshot, while a call without arguments needs no more than a quick check.
        self._only_to_check: Snapshot | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Isolated, (self.function, self.seed, self.seed_globals)

    @contextlib.contextmanager
    def stretch(self) -> Iterator[None]:
        """Make calls within this. However it ends, the program is as it was before."""
        with taking_turn(), contextlib.ExitStack() as stack:
            is_first = self._body is None
            body = self._body = self._body or self._first_sight()
            started = time.perf_counter()
            if self._caller_writes and not is_first:
                stack.enter_context(body.snapshot.as_at_first())
            self.calls, self.play_again, self._in_stretch = 0, False, True
            self._has_looped = False
            self._seeding.begin()
            before = time.perf_counter() - started
            try:
                yield
            finally:
                self._in_stretch, self._only_to_check = False, None
                self._end_stretch(body)
            scopes = [body, *self._arguments.values()]
            self.overhead = before + max(scope.snapshot.check_seconds for scope in scopes)
            if is_first:  # numba may by now have loaded old machine code from its disk cache
                check_frozen_globals(body.snapshot.reach)

    def call(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        """Run iteration `i`. `invoke` calls the function with its Generator and these arguments."""
        if arguments or (snapshot := self._only_to_check) is None:
            return self._call_in_full(invoke, i, arguments)
        self.calls += 1
        result: Any = None
        try:
            result = invoke(self._generators.of(i))
        finally:
            if changed := snapshot.quick_check():
                assert self._body
                result, self._only_to_check = self._undo([(self._body, changed)], [], result), None
        if result is None and self._gives_nothing and self._names:
            raise results_lost(self._names)
        return result  # type: ignore[no-any-return]

    def call_as_one(
        self, invoke: Callable[[Mapping[int, int], object], T], i: int, arguments: Mapping[str, Any]
    ) -> T | None:
        """Run a compiled loop that starts at `i`, and that seeds its iterations for itself.

        `invoke` gets the addresses of the numba generators to seed, by their places among the
        global ones, and a Generator. Returns None if the function has changed anything, for then
        each of its iterations must be called by itself.
        """
        if not self._in_stretch or self._names:
            return None
        while True:
            states = self._seeding.numba_states()
            result = self._call_in_full(functools.partial(invoke, states), i, arguments)
            self._has_looped = True
            if states == self._seeding.numba_states():
                return None if self._names else result

    def _call_in_full(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        if not self._in_stretch:
            return self._call_alone(invoke, i, arguments)
        assert self._body
        scopes, sources, tiny = [self._body], self._body.sources, list[tuple[str, Watched]]()
        for name, value in arguments.items():
            self._take_argument(name, value, scopes, tiny)
        if len(scopes) > 1:
            sources = self._sources_of(scopes)
        self.calls += 1
        self._seeding.seed(i, sources, first=self.calls == 1)
        for scope in scopes:
            scope.snapshot.unchecked_calls += 1
        result: Any = None
        started = time.perf_counter()
        try:
            result = invoke(self._generators.of(i))
        finally:
            changes = self._changes(scopes, started)
            changed_tiny = [(name, watched) for name, watched in tiny if watched.changed()]
            if changes or changed_tiny:
                result = self._undo(changes, changed_tiny, result)
        if result is None and self._gives_nothing and self._names:
            raise results_lost(self._names)
        snapshot = self._body.snapshot
        is_simple = snapshot.unchecked_calls and not sources and not self._seeding.seeds_globals
        self._only_to_check = snapshot if is_simple and not self._names else None
        return cast(T, result)

    def _call_alone(
        self, invoke: Callable[[np.random.Generator], T], i: int, arguments: Mapping[str, Any]
    ) -> T:
        while True:
            with self.stretch():
                result = self.call(invoke, i, arguments)
            if not self.play_again:
                return result

    def _first_sight(self) -> Scope:
        snapshot = Snapshot(Reach(self.function), self.shared_folder)
        names = snapshot.reach.names
        snapshot.watch_too(WatchedArithmetic(None), bool(names & ARITHMETIC_NAMES))
        self._gives_nothing = never_returns_a_value(self.function)
        may_give_none = any(map(returns_none_at_times, users_functions(snapshot.reach)))
        self.behaviour = Behaviour(may_give_none=may_give_none)
        if self.seed_globals and names & COPYING_NAMES:
            # Drawing from a copy of a global generator leaves no sign on the original.
            held = {id(generator) for generator in snapshot.generators}
            self._seeding.used |= {x.name for x in global_sources() if id(x.generator) in held}
        return Scope(BODY, snapshot, captured_sources(snapshot, BODY))

    def _take_argument(
        self, name: str, value: Any, scopes: list[Scope], tiny: list[tuple[str, Watched]]
    ) -> None:
        """Add what watches it. A tiny one is simply copied, which is quicker than a snapshot.

        Items such as `(data, k)` all differ, and yet share `data`, so they are taken apart.
        """
        assert self._body
        kind, body = type(value), self._body.snapshot.reach
        if is_immutable(kind) or id(value) in body:
            return
        if kind in (tuple, list, dict) and len(value) <= MOST_PARTS and "[" not in name:
            if kind is not tuple:
                tiny.append((name, WatchedDict(value) if kind is dict else WatchedList(value)))
            parts = value.items() if kind is dict else enumerate(value)
            for key, part in parts:
                if not is_immutable(type(part)):
                    self._take_argument(f"{name}[{key!r}]", part, scopes, tiny)
        elif kind is np.ndarray and value.nbytes <= TINY_ARRAY_BYTES and not value.dtype.hasobject:
            if not is_resource(value):
                tiny.append((name, WatchedArray(value)))
        else:
            scope = self._arguments.pop(id(value), None) or self._new_scope(name, value)
            self._arguments[id(value)] = scope
            if all(scope is not other for other in scopes):
                scopes.append(scope)
                for array in scope.snapshot.left_out:
                    self._take_argument(
                        scope.snapshot.reach.name_of(array, name), array, scopes, tiny
                    )
            if len(self._arguments) > ARGUMENTS_KEPT + len(scopes):
                self._settle([self._arguments.pop(next(iter(self._arguments)))])

    def _new_scope(self, name: str, value: Any) -> Scope:
        """Watch an argument. Its large arrays get their own scopes, since others may hold them."""
        assert self._body
        body = self._body.snapshot.reach
        reach = Reach(value, known=body)
        reach.names |= body.names
        # What it shares with an earlier argument must be as it was at first.
        unchecked = [scope for scope in self._arguments.values() if scope.snapshot.unchecked_calls]
        if self._settle([scope for scope in unchecked if scope.snapshot.shares_with(reach)]):
            return self._new_scope(name, value)
        snapshot = Snapshot(reach, self.shared_folder, leaves_large_arrays=True)
        return Scope(name, snapshot, captured_sources(snapshot, name))

    def _sources_of(self, scopes: list[Scope]) -> list[Source]:
        """List the generators of these scopes. One that is reached twice keeps its first place."""
        by_id: dict[int, Source] = {}
        for scope in scopes:
            for source in scope.sources:
                by_id.setdefault(id(source.generator), source)
        return list(by_id.values())

    def _changes(self, scopes: list[Scope], started: float) -> list[tuple[Scope, list[Watched]]]:
        """Find what the iteration that has just ended has changed."""
        seconds = time.perf_counter() - started
        if self.calls == 1:
            self._seeding.after_first()
        changes = []
        for scope in scopes:
            snapshot = scope.snapshot
            # A full check at once spares playing again, and is made where it adds little time.
            in_full = (
                snapshot.unchecked_calls == 1 and seconds >= PLAY_PER_CHECK * snapshot.check_seconds
            )
            if changed := snapshot.full_check() if in_full else snapshot.quick_check():
                changes.append((scope, changed))
        return changes

    def _undo(
        self,
        changes: list[tuple[Scope, list[Watched]]],
        tiny: list[tuple[str, Watched]],
        result: Any,
    ) -> Any:
        """Put back what has changed. Returns the result as it was before that."""
        started = time.perf_counter()
        try:
            result = _detached(result)
        finally:
            for _, watched in tiny:
                watched.restore()
            for scope, changed in reversed(changes):
                scope.snapshot.restore(changed)
                self.play_again |= scope.snapshot.found_late
                scope.snapshot.found_late = False
        seconds = time.perf_counter() - started
        for name, _ in tiny:
            self._note(name)
        for scope, changed in changes:
            self._report(scope, changed)
        self.behaviour = self.behaviour._replace(changed=tuple(self._names), undo_seconds=seconds)
        return result

    def _report(self, scope: Scope, changed: list[Watched]) -> None:
        reach = scope.snapshot.reach
        for watched in changed:
            if watched in self._reported or isinstance(watched, WatchedArithmetic):
                continue
            try:
                check_not_moved_on(reach, watched.value, scope.name)
            except Refusal:
                self.play_again = False
                raise
            self._note(reach.name_of(watched.value, scope.name))
            if scope.name == BODY:  # each item has watchers of its own, which must not pile up
                self._reported.add(watched)

    def _note(self, name: str) -> None:
        if len(self._names) < MOST_NAMES:
            self._names[name] = None

    def _settle(self, scopes: list[Scope]) -> bool:
        """Check in full those that have had only quick checks. Returns whether any had changed."""
        unchecked = [scope for scope in scopes if scope.snapshot.unchecked_calls]
        checked = [(scope, scope.snapshot.full_check()) for scope in unchecked]
        if changes := [(scope, changed) for scope, changed in checked if changed]:
            self._undo(changes, [], None)
            self.play_again = True  # a result may be a view of what has just been put back
        return bool(changes)

    def _end_stretch(self, body: Scope) -> None:
        try:
            self._settle([body, *self._arguments.values()])
        finally:
            self.play_again |= self._seeding.end() or (self._has_looped and bool(self._names))
        if self.seed_globals:
            check_caches_do_not_draw(body.snapshot, uses_globals=bool(self._seeding.used))
        else:
            self.behaviour = self.behaviour._replace(unseeded=frozenset(self._seeding.used))


def _detached(result: T) -> T:
    """Copy a result, since it may be, or hold, a buffer that is about to be put back."""
    if is_immutable(type(result)):
        return result
    try:
        return copy.deepcopy(result)
    except Exception:  # it holds a lock, a file or the like, and those are never copied
        resources = {id(x): x for x in Reach(result).objects if is_resource(x)}
    try:
        return copy.deepcopy(result, resources)
    except Exception as error:
        raise Refusal(
            f"the function changes what it has captured, and its result cannot be copied before "
            f"that is undone ({error}); return plain values"
        ) from error
