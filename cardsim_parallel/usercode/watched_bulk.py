"""Watching many plain dicts, or many plain lists, as one."""

import itertools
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
        filled = list(itertools.compress(self.value, lengths))
        members = list(itertools.chain.from_iterable(filled))
        if type(self.value[0]) is list:
            return _Contents(lengths, members, [])
        values = list(itertools.chain.from_iterable(map(dict.values, filled)))
        return _Contents(lengths, members, values)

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
        now = self.read()
        return not (
            now.lengths == self.saved.lengths
            and all_same(now.members, self.saved.members)
            and all_same(now.values, self.saved.values)
        )

    def size(self) -> int:
        return 20 * len(self.value) + 8 * len(self.saved.members)
