"""Letting a worker's small results wait for later ones, since a part of its own costs each dearly.

A body may fill and return one object again and again. So a result waits as it is only if Python's
counts of references show that nothing else holds any of it. Otherwise a copy waits.
"""

import copy
from gc import get_referents
from sys import getrefcount, getsizeof
from typing import Any

import numpy as np

from cardsim_parallel.loops.parts import NUMPY_NUMBERS
from cardsim_parallel.loops.plain_kinds import is_plain_holder
from cardsim_parallel.usercode.kinds import is_immutable

PART_BYTES = 250_000
MEMBER_BYTES = 40  # of a container's member, with a number in it
MOST_LEVELS = 10  # of containers
# The usual members that need no closer look. Testing for them is quick. An object lists its class.
_SCALARS = frozenset([type(None), bool, int, float, type, *NUMPY_NUMBERS])


class _CannotWait(Exception):
    """A result is not plain data, or there is no room for it."""


class SmallResults:
    """The results of one part."""

    def __init__(self) -> None:
        self.results: list[Any] = []
        self._room = PART_BYTES
        self._is_shared = False

    def take(self, i: int, result: Any) -> bool:
        """Keep a result, and tell whether the part may go on. If not, pickle that one at once.

        The caller must hold the result in a variable, as `CallLoop` does.
        """
        self._is_shared = getrefcount(result) > _OF_A_RESULT
        self.results.append(result)
        try:
            self._search(result, MOST_LEVELS)
        except _CannotWait:
            return False
        if self._is_shared and _can_change(result):
            try:
                self.results[-1] = copy.deepcopy(result)
            except Exception:  # pickling it will say what is wrong
                return False
        return True

    def _search(self, value: Any, levels: int) -> None:
        """Take room for a value, and note whether something else holds anything within it."""
        kind: type = type(value)
        members = None
        if kind is np.ndarray:
            self._room -= value.nbytes
            if value.dtype.hasobject or not value.flags.writeable:  # a copy would be writeable
                raise _CannotWait
            if value.base is not None:
                self._is_shared = True
        elif levels and is_plain_holder(kind):
            members = get_referents(value)
            self._room -= MEMBER_BYTES * len(members)
        elif is_immutable(kind):
            self._room -= getsizeof(value)
        elif not isinstance(value, type):
            raise _CannotWait
        if self._room < 0:
            raise _CannotWait
        if members is None or _SCALARS.issuperset(map(type, members)):
            return
        for member in members:
            if type(member) not in _SCALARS:
                self._search(member, levels - 1)
                if getrefcount(member) > _OF_A_MEMBER and _can_change(member):
                    self._is_shared = True


def _can_change(value: Any) -> bool:
    if type(value) is tuple:  # such as a constant, or an item of the loop
        return any(map(_can_change, value))
    return not is_immutable(type(value)) and not isinstance(value, type)


def _usual_counts() -> tuple[int, int]:
    """Count as `SmallResults` does, for what nothing else holds. That differs between Pythons."""

    def counts(result: Any) -> tuple[int, int]:
        members = get_referents(result)
        member = members[0]
        return getrefcount(result), getrefcount(member)

    result: list[Any] = [[]]
    return counts(result)


_OF_A_RESULT, _OF_A_MEMBER = _usual_counts()
