"""Globals that do not exist yet, and that an iteration might add.

Any name that the user's code assigns to, as `self.size = 1` does, might be added to any of the
user's modules. Large programs have many thousands of such pairs, too many to compare one by one.
"""

from typing import Any

from cardsim_parallel.usercode.reach import MISSING
from cardsim_parallel.usercode.watched import Watched, WatchedVariable


class AbsentGlobals:
    """Holds back the watchers of one module's absent globals, each until its name appears."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._watchers: dict[str, Watched] = {}

    def hold(self, name: str, watched: Watched) -> None:
        self._watchers[name] = watched

    def take_appeared(self) -> list[Watched]:
        """Give up the watchers of those that exist now."""
        if self._namespace.keys().isdisjoint(self._watchers.keys()):
            return []
        names = [name for name in self._watchers if name in self._namespace]
        return [self._watchers.pop(name) for name in names]


def set_absent_apart(watchers: list[Watched]) -> tuple[list[Watched], list[AbsentGlobals]]:
    """Give the watchers of what exists, and the others by module."""
    present = []
    absent: dict[int, AbsentGlobals] = {}  # by the id of the namespace
    for watched in watchers:
        is_absent = isinstance(watched, WatchedVariable) and watched.saved is MISSING
        if is_absent and isinstance(watched.value.holder, dict):
            namespace = watched.value.holder
            if id(namespace) not in absent:
                absent[id(namespace)] = AbsentGlobals(namespace)
            absent[id(namespace)].hold(watched.value.key, watched)
        else:
            present.append(watched)
    return present, list(absent.values())
