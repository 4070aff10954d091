"""The user's objects in one process: what an iteration has changed in them, and putting it back."""

import contextlib
import copy
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.errors import Refusal
from cardsim_parallel.usercode.arguments import Arguments, CallWatchers, Scope
from cardsim_parallel.usercode.kinds import is_immutable, is_resource
from cardsim_parallel.usercode.ownership import is_users
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.refusals import check_not_moved_on
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.sources import Source, captured_sources, imported_by_iterations
from cardsim_parallel.usercode.surroundings import (
    Surrounding,
    WatchedArithmetic,
    WatchedEnvironment,
    WatchedFolder,
    WatchedLibrarySettings,
)
from cardsim_parallel.usercode.tensors import is_tensor
from cardsim_parallel.usercode.watched import Watched

T = TypeVar("T")
Changes: TypeAlias = list[tuple[Scope, list[Watched]]]

PLAY_PER_CHECK = 40  # times as long as the full check takes
MOST_NAMES = 100
BODY = "the function"


class Program:
    """All that a function and its arguments reach, as it was when this process first met it.

    Attributes:
        body: What the function itself reaches.
        imported: The user's modules that its iterations have been the first to import.
        changed_names: The variables that iterations have changed.
        undo_seconds: What putting those back last took.
        found_late: Whether some iterations may have met a changed program. The caller resets it.
    """

    def __init__(self, function: object, seeding_version: int, shared_folder: Path | None) -> None:
        self.imported: list[Scope] = []
        self.changed_names: dict[str, None] = {}  # a set that keeps its order
        self.undo_seconds = 0.0
        self.found_late = False
        self.has_been_played = False
        self._seeding_version = seeding_version
        self._shared_folder = shared_folder
        self._reported: set[Watched] = set()
        self._current: list[Scope] = []  # of the latest call
        with collector_paused():
            reach = Reach(function)
            snapshot = Snapshot(reach, shared_folder)
        self._environment = WatchedEnvironment()
        self._library_settings = WatchedLibrarySettings(reach.names)
        for watched in (WatchedArithmetic(), WatchedFolder(), self._environment):
            is_mentioned = not watched.NAMES.isdisjoint(reach.names)
            snapshot.watch_too(watched, always=is_mentioned)
        snapshot.watch_too(self._library_settings, always=False)
        self.body = Scope(BODY, snapshot, captured_sources(snapshot, BODY, seeding_version))
        self._arguments = Arguments(reach, self._argument_scope, self._settle)

    @property
    def check_seconds(self) -> float:
        """What the slowest of its full checks last took."""
        return max(scope.snapshot.check_seconds for scope in self._all_scopes())

    def watch_call(self, arguments: Mapping[str, Any]) -> CallWatchers:
        """Get ready for a call with these arguments, by their names."""
        watchers = CallWatchers([self.body, *self.imported], [])
        self._arguments.take_all(arguments, watchers)
        for scope in watchers.scopes:
            scope.snapshot.unchecked_calls += 1
        self._current = watchers.scopes
        return watchers

    def sources_of(self, scopes: list[Scope]) -> list[Source]:
        """List the generators of these scopes. One that is reached twice keeps its first place."""
        if len(scopes) == 1:
            return scopes[0].sources
        by_id: dict[int, Source] = {}
        for scope in scopes:
            for source in scope.sources:
                by_id.setdefault(id(source.generator), source)
        return list(by_id.values())

    def changes(self, scopes: list[Scope], seconds: float, in_full: bool) -> Changes:
        """Find what a call of so many seconds has changed. `in_full` forbids a quick check."""
        changes = []
        for scope in scopes:
            snapshot = scope.snapshot
            # A full check at once spares playing again, and is made where it adds little time.
            is_cheap = seconds >= PLAY_PER_CHECK * snapshot.check_seconds
            if in_full or (snapshot.unchecked_calls == 1 and is_cheap):
                changed = snapshot.full_check()
            else:
                changed = snapshot.quick_check()
            if changed:
                changes.append((scope, changed))
        return changes

    def undo(self, changes: Changes, tiny: list[tuple[str, Watched]], result: T) -> T:
        """Put back what has changed. Returns the result as it was before that.

        Args:
            changes: The changed objects of each scope.
            tiny: The changed arguments that have no scope, each after its name.
            result: Of the call that changed them.
        """
        started = time.perf_counter()
        try:
            result = _detached(result)
        finally:
            for _, watched in tiny:
                watched.restore()
            for scope, changed in reversed(changes):
                scope.snapshot.restore(changed)
                self.found_late |= scope.snapshot.found_late
                scope.snapshot.found_late = False
        self.undo_seconds = time.perf_counter() - started
        for name, _ in tiny:
            self._note(name)
        for scope, changed in changes:
            self._report(scope, changed)
        return result

    def close(self) -> None:
        """Drop what refers back to this, so that its copies need not wait for the collector."""
        del self._arguments

    def settle_all(self) -> None:
        """Find, and put back, whatever the quick checks have missed."""
        self._settle(self._all_scopes())

    @contextlib.contextmanager
    def importing(self) -> Iterator[None]:
        """Import within this. What a module sets up as it loads is no change of an iteration's."""
        with self._environment.importing(), self._library_settings.importing():
            yield

    def watch_new_modules(self) -> list[Scope]:
        """Take a snapshot of each of the user's modules that the call has just imported."""
        body = self.body.snapshot.reach
        new = []
        for name in sorted(body.awaited & sys.modules.keys()):
            body.awaited.remove(name)
            imported_by_iterations.add(name)
            if is_users(sys.modules[name]):
                reach = Reach(sys.modules[name], known=body, names=body.names)
                reach.assigned |= body.assigned
                body.awaited |= reach.awaited
                snapshot = Snapshot(reach, self._shared_folder)
                snapshot.unchecked_calls = 1
                sources = captured_sources(snapshot, name, self._seeding_version, numbered=False)
                new.append(Scope(name, snapshot, sources))
        self.imported += new
        self._current += new
        return new

    def _all_scopes(self) -> list[Scope]:
        return [self.body, *self.imported, *self._arguments.scopes]

    def _argument_scope(self, name: str, reach: Reach) -> Scope:
        snapshot = Snapshot(reach, self._shared_folder, leaves_large_arrays=True)
        return Scope(name, snapshot, captured_sources(snapshot, name, self._seeding_version))

    def _settle(self, scopes: list[Scope]) -> bool:
        """Check in full those that have had only quick checks. Returns whether any had changed."""
        changes = []
        for scope in scopes:
            if scope.snapshot.unchecked_calls:
                changed = scope.snapshot.full_check()
                if changed:
                    changes.append((scope, changed))
        if changes:
            self.undo(changes, [], None)
            self.found_late = True  # a result may be a view of what has just been put back
        return bool(changes)

    def _report(self, scope: Scope, changed: list[Watched]) -> None:
        """Add these to `changed_names`, or refuse a change that putting back does not cure."""
        reach = scope.snapshot.reach
        for watched in changed:
            if watched in self._reported or isinstance(watched, Surrounding):
                continue
            try:
                check_not_moved_on(reach, watched.value, scope.name)
            except Refusal:
                self.found_late = False  # a second play would only take more values
                raise
            self._note(reach.name_of(watched.value, scope.name))
            if scope.name == BODY:  # each item has watchers of its own, which must not pile up
                self._reported.add(watched)

    def _note(self, name: str) -> None:
        if len(self.changed_names) < MOST_NAMES:
            self.changed_names[name] = None


def _detached(result: T) -> T:
    """Copy a result, since it may be, or hold, a buffer that is about to be put back."""
    if is_immutable(type(result)):
        return result
    try:
        return copy.deepcopy(result)
    except Exception:  # it holds a lock, a file or the like, and those are never copied
        kept = {id(held): held for held in Reach(result).objects if is_resource(held)}
    for tensor in filter(is_tensor, Reach(result).objects):
        if not tensor.is_leaf:  # such as a loss, which refuses to be copied with its history
            kept[id(tensor)] = tensor.detach().clone()
    try:
        return copy.deepcopy(result, kept)
    except Exception as error:
        raise Refusal(
            f"the function changes what it has captured, and its result cannot be copied before "
            f"that is undone ({error}); return plain values"
        ) from error
