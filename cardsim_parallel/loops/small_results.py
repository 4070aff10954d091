"""Letting a worker's small results wait for later ones, since a part of its own costs each dearly.

A body may fill and return one object again and again. So what waits must be a copy.
"""

import sys
from typing import Any

import numpy as np

from cardsim_parallel.loops.parts import NUMPY_NUMBERS
from cardsim_parallel.parallel.pickling import is_small_plain_array
from cardsim_parallel.usercode.kinds import is_immutable

PART_BYTES = 250_000
MEMBER_BYTES = 40  # of a container's member, with a number in it
MOST_LEVELS = 3  # of containers
# The usual members that need neither a copy nor measuring. Testing for them is quick.
_SCALARS = frozenset([type(None), bool, int, float, *NUMPY_NUMBERS])
_KEYS = _SCALARS | {str}


class _CannotWait(Exception):
    """A result is not plain data, or there is no room for it."""


class SmallResults:
    """The results of one part. Plain data is numbers, texts, arrays, tuples, lists and dicts."""

    def __init__(self) -> None:
        self.results: list[Any] = []
        self._room = PART_BYTES

    def take(self, i: int, result: Any) -> bool:
        """Keep a result, and tell whether the part may go on. If not, pickle that one at once."""
        try:
            self.results.append(self._copy(result, {}, MOST_LEVELS))
        except _CannotWait:
            self.results.append(result)
            return False
        return True

    def _copy(self, value: Any, copies: dict[int, Any], levels: int) -> Any:
        """Copy plain data. `copies` has those of the result's members so far, by their ids."""
        kind = type(value)
        is_container = kind is tuple or kind is dict or kind is list
        if is_container and levels:
            self._room -= MEMBER_BYTES * len(value)
        elif kind is np.ndarray and is_small_plain_array(value):
            self._room -= value.nbytes
        elif is_immutable(kind):
            self._room -= sys.getsizeof(value)
        else:
            raise _CannotWait
        if self._room < 0:
            raise _CannotWait
        if kind is np.ndarray:
            return value.copy()
        if not is_container:
            return value
        if kind is not dict:
            if _SCALARS.issuperset(map(type, value)):
                return value[:]
            return kind(self._copy_members(value, copies, levels))
        if not _KEYS.issuperset(map(type, value)):
            raise _CannotWait
        if _SCALARS.issuperset(map(type, value.values())):
            return value.copy()
        return dict(zip(value, self._copy_members(value.values(), copies, levels), strict=True))

    def _copy_members(self, members: Any, copies: dict[int, Any], levels: int) -> list[Any]:
        """Copy a container's members. What a result holds twice is copied once, as by pickle."""
        copied = []
        for member in members:
            if type(member) in _SCALARS:
                copied.append(member)
                continue
            if id(member) not in copies:
                copies[id(member)] = self._copy(member, copies, levels - 1)
            copied.append(copies[id(member)])
        return copied
