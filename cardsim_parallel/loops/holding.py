"""Holding a `parfor`'s results until their part ends, since a part of its own costs each dearly.

A body may fill and return one object again and again. So a worker lets a result that can be changed
wait for later ones only if nothing else holds it, and plays again if it finds that something did.
"""

import copy
import enum
import sys
import time
from typing import Any

from cardsim_parallel.loops.unshared import unshared_size
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable

WAITING_SECONDS = 0.004  # in a worker
UNMEASURED_SECONDS = 0.0005  # in the caller's process; too short to fill much memory
QUICK_SECONDS = 0.0002  # a slower iteration hardly feels the cost of a part of its own
PART_BYTES = 250_000
MOST_PART_BYTES = 8_000_000  # if results grow all at once. A larger part is not sent


class _Way(enum.Enum):
    """How a worker holds results that can be changed. Each is tried until it has failed."""

    AS_THEY_ARE = 1
    AS_COPIES = 2
    NOT_AT_ALL = 3


class HeldResults:
    """The results of one part. It ends after so many that can be changed, or after so long."""

    def __init__(self, most_changeable: int, seconds: float, copies: bool = False) -> None:
        self.results: list[Any] = []
        self.changeable = 0
        self.began = time.perf_counter()
        self._most_changeable = most_changeable
        self._deadline = self.began + seconds
        self._copies = copies
        self._room = PART_BYTES  # for texts and the like

    def take(self, i: int, result: Any) -> bool:
        """Keep a result, and tell whether the part may go on."""
        self.results.append(result)
        if is_immutable(type(result)):
            self._room -= sys.getsizeof(result)
            may_go_on = self._room > 0
        else:
            self.changeable += 1
            is_safe = not self._copies or self._copy_last()
            may_go_on = is_safe and self.changeable < self._most_changeable
        return may_go_on and time.perf_counter() < self._deadline

    def _copy_last(self) -> bool:
        """Put a copy in the last result's place, and tell whether one could be made."""
        try:
            self.results[-1] = copy.deepcopy(self.results[-1])
        except Exception:  # pickling it may work, or will say what is wrong
            return False
        return True


class Holding:
    """Learns from each part of a loop how the next may be held."""

    def __init__(self, isolated: Isolated) -> None:
        self._isolated = isolated
        self._way = _Way.AS_THEY_ARE
        self._most_changeable = 1

    def begin_part(self) -> HeldResults:
        recent = self._isolated.recent
        if recent.wants_first:  # which must be outlined before the next is played
            return HeldResults(1, UNMEASURED_SECONDS)
        if not recent.are_sent_at_once:
            return HeldResults(sys.maxsize, UNMEASURED_SECONDS)
        most_changeable = 1
        if self._isolated.may_start_again:
            most_changeable = self._most_changeable
        return HeldResults(most_changeable, WAITING_SECONDS, copies=self._way is _Way.AS_COPIES)

    def end_part(self, held: HeldResults, next_failed: bool) -> None:
        """End the stretch, to be played again, if a result may have changed while it waited."""
        is_in_worker = self._isolated.recent.are_sent_at_once
        if not held.changeable or not is_in_worker or self._way is _Way.NOT_AT_ALL:
            return
        self._most_changeable = 1
        have_waited = held.changeable > 1 or next_failed or is_immutable(type(held.results[-1]))
        is_quick = time.perf_counter() - held.began < QUICK_SECONDS * len(held.results)
        if self._way is _Way.AS_THEY_ARE and not (have_waited or is_quick):
            return
        size = unshared_size(held.results)
        if have_waited and (size is None or size > MOST_PART_BYTES):
            self._try_next_way()
            self._isolated.start_again()
        elif size is None or size > PART_BYTES * held.changeable:
            self._try_next_way()
        elif is_quick:
            self._most_changeable = PART_BYTES * held.changeable // size

    def _try_next_way(self) -> None:
        self._way = _Way(self._way.value + 1)
