"""Watching many plain dicts, or many plain lists, as one.

The comparisons use `map` and `itertools`, whose loops run within Python's own compiled code.
"""

import itertools
from collections.abc import Iterable
from operator import is_
from typing import Any, NamedTuple

from cardsim_parallel.usercode.watched import Watched, all_same


class _Contents(NamedTuple):
    """What some containers hold, end to end."""

    lengths: list[int]
    members: list[Any]  # of lists; or the keys of dicts
    values: list[Any]  # of dicts


class WatchedBulk(Watched):
    """Its value is a list of those containers."""

    __slots__ = ()

    def read(self) -> _Contents:
        lengths = list(map(len, self.value))
        members, values = self._end_to_end(lengths)
        return _Contents(lengths, list(members), list(values))

    def write(self, state: _Contents) -> None:
        start = 0
        for container, length in zip(self.value, state.lengths, strict=True):
            own = slice(start, start + length)
            if type(container) is list:
                container[:] = state.members[own]
            else:
                container.clear()
                container.update(zip(state.members[own], state.values[own], strict=True))
            start += length

    def changed(self) -> bool:
        saved = self.saved
        if list(map(len, self.value)) != saved.lengths:
            return True
        members, values = self._end_to_end(saved.lengths)
        # Copying fetches scattered objects into the processor's cache many at a time, and so halves
        # the time of comparing them.
        saved_members = saved.members.copy()
        saved_values = saved.values.copy()
        if all(map(is_, members, saved_members)) and all(map(is_, values, saved_values)):
            return False
        now = self.read()
        return not (all_same(now.members, saved.members) and all_same(now.values, saved.values))

    def size(self) -> int:
        return 20 * len(self.value) + 8 * len(self.saved.members)

    def _end_to_end(self, lengths: list[int]) -> tuple[Iterable[Any], Iterable[Any]]:
        """Give the members and the values of its containers, which have these lengths."""
        filled = list(itertools.compress(self.value, lengths))
        members = itertools.chain.from_iterable(filled)
        if type(self.value[0]) is list:
            return members, ()
        return members, itertools.chain.from_iterable(map(dict.values, filled))
