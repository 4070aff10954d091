"""Watching the items and conditions that a user's function is given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.usercode.kinds import is_immutable, is_resource
from cardsim_parallel.usercode.reach import Reach
from cardsim_parallel.usercode.snapshot import Snapshot
from cardsim_parallel.usercode.sources import Source
from cardsim_parallel.usercode.watched import Watched, WatchedDict, WatchedList
from cardsim_parallel.usercode.watched_arrays import WatchedArray

ARGUMENTS_KEPT = 32  # snapshots of items and conditions, which later iterations may get again
MOST_PARTS = 32  # of an argument such as `(data, k)`, which are watched one by one
TINY_ARRAY_BYTES = 2000


class Scope(NamedTuple):
    """The function, one of its arguments, or a module that it has imported."""

    name: str
    snapshot: Snapshot
    sources: list[Source]  # its generators, in order of their names


class CallWatchers(NamedTuple):
    """What watches one call."""

    scopes: list[Scope]
    tiny: list[tuple[str, Watched]]  # arguments that are simply copied, with their names


class Arguments:
    """Keeps the scopes of recent arguments."""

    def __init__(
        self,
        body: Reach,
        new_scope: Callable[[str, Reach], Scope],
        settle: Callable[[list[Scope]], bool],
    ) -> None:
        """Start with none.

        Args:
            body: What the function itself reaches, which is watched already.
            new_scope: Takes a snapshot of what an argument reaches.
            settle: Undoes any change within some scopes, and tells whether there was one.
        """
        self._body = body
        self._new_scope = new_scope
        self._settle = settle
        self._by_id: dict[int, Scope] = {}  # oldest first

    @property
    def scopes(self) -> list[Scope]:
        return list(self._by_id.values())

    def take_all(self, arguments: Mapping[str, Any], watchers: CallWatchers) -> None:
        """Add to `watchers` whatever is needed to see a change in these arguments, by name."""
        for name, value in arguments.items():
            self._take(name, value, watchers)

    def _take(self, name: str, value: Any, watchers: CallWatchers) -> None:
        """Choose how to watch one argument, or one part of it, and add that to `watchers`."""
        kind = type(value)
        if is_immutable(kind) or id(value) in self._body:
            return
        is_a_part = "[" in name
        if kind in (tuple, list, dict) and len(value) <= MOST_PARTS and not is_a_part:
            self._take_apart(name, value, watchers)
        elif kind is np.ndarray and value.nbytes <= TINY_ARRAY_BYTES and not value.dtype.hasobject:
            if not is_resource(value):
                watchers.tiny.append((name, WatchedArray(value)))
        else:
            self._take_whole(name, value, watchers)

    def _take_apart(self, name: str, container: Any, watchers: CallWatchers) -> None:
        """Watch a short tuple, list or dict, and each of its parts by itself.

        Items such as `(data, k)` all differ, and yet share `data`, which needs only one snapshot.
        """
        if type(container) is dict:
            watchers.tiny.append((name, WatchedDict(container)))
            parts: Iterable[tuple[Any, Any]] = container.items()
        else:
            if type(container) is list:
                watchers.tiny.append((name, WatchedList(container)))
            parts = enumerate(container)
        for key, part in parts:
            if not is_immutable(type(part)):
                self._take(f"{name}[{key!r}]", part, watchers)

    def _take_whole(self, name: str, value: Any, watchers: CallWatchers) -> None:
        """Watch an argument by a snapshot of all that it reaches, which is kept for later calls."""
        scope = self._by_id.pop(id(value), None)
        if scope is None:
            scope = self._first_sight(name, value)
        self._by_id[id(value)] = scope  # now the newest
        if all(scope is not other for other in watchers.scopes):
            watchers.scopes.append(scope)
            # Its large arrays get their own scopes, since other arguments may hold them too.
            for array in scope.snapshot.left_out:
                self._take(scope.snapshot.reach.name_of(array, name), array, watchers)
        if len(self._by_id) > ARGUMENTS_KEPT + len(watchers.scopes):
            oldest_id = next(iter(self._by_id))
            oldest = self._by_id.pop(oldest_id)
            self._settle([oldest])

    def _first_sight(self, name: str, value: Any) -> Scope:
        """Make the scope of an argument that has none."""
        reach = Reach(value, known=self._body)
        reach.names |= self._body.names
        # What it shares with an earlier argument must be as it was at first.
        unchecked = [scope for scope in self.scopes if scope.snapshot.unchecked_calls]
        sharing = [scope for scope in unchecked if scope.snapshot.shares_with(reach)]
        had_changed = self._settle(sharing)
        if had_changed:
            return self._first_sight(name, value)
        return self._new_scope(name, reach)
