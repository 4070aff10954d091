"""Counting streaks, for many shoes side by side, which the compiler vectorises.

A hand's *flags* have a bit for each kind of streak that it lengthens, and the two named here.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import RESULTS
from cardsim_parallel.casino.bets.kernel import holds_hands
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned

LANES = 512
SKIPPED = 1 << 6  # by the kinds that pass over ties
WAITED_FOR = 1 << 7  # the waits between such hands are counted


class Kinds(NamedTuple):
    flags: Bytes  # by result. The padding has none
    waited_kind: Bytes  # by result, if it is waited for
    bit: Bytes  # by kind, like the next: the flag that lengthens its streak
    survives: Bytes  # and the flags that do not end it


class StreakCounts(NamedTuple):
    """Each has a row for each kind."""

    reached: Ints  # by length: the streaks that got at least so long
    waits: Ints  # by length: from one hit to the next in the same shoe
    longest: Array  # by shoe, like the next
    hits: Array


class Scratch(NamedTuple):
    flags: Bytes  # by hand and lane
    length: Array  # by lane: of the streak that it is in
    grown: Array  # the same, but 0 unless this hand lengthened it
    reached: Array  # by length and lane
    waited: Ints  # one shoe's hands that are waited for
    last: Ints  # by kind: the latest of those


def count_streaks(results: Bytes, hands: Ints, kinds: Kinds) -> StreakCounts:
    """Count each kind's streaks and waits. `reached` is filled in only from length 2."""
    require(holds_hands(results, hands), len(kinds.flags) == len(kinds.waited_kind) == RESULTS)
    shoes = len(results)
    kind_count = len(kinds.bit)
    most_hands = int(hands.max())
    lanes = min(LANES, shoes)
    narrow: DTypeLike = np.uint8  # the narrower, the more lanes to an instruction
    if most_hands >= 256:
        narrow = np.int32
    reached, waits = np.zeros((2, kind_count, results.shape[1] + 2), np.int64)
    longest, hits = np.zeros((2, kind_count, shoes), narrow)
    counts = StreakCounts(reached, waits, longest, hits)
    scratch = Scratch(
        flags=np.empty((most_hands, lanes + 64), np.uint8),  # rows of 512 would clash in the cache
        length=np.empty(lanes, narrow),
        grown=np.empty(lanes, narrow),
        reached=np.zeros((most_hands + 1, lanes), narrow),
        waited=np.empty(most_hands + 1, np.int64),
        last=np.empty(kind_count, np.int64),
    )
    _count_streaks(results, kinds, scratch, counts)
    return counts


@kernel
def _count_streaks(results: Bytes, kinds: Kinds, scratch: Scratch, counts: StreakCounts) -> None:
    for first in range(0, len(results), LANES):
        lanes = min(LANES, len(results) - first)
        for lane in range(lanes):
            flag_shoe(results[first + lane], lane, kinds, scratch, counts.waits)
        for kind in range(len(kinds.bit)):
            follow_kind(kind, first, lanes, kinds, scratch, counts)


@helper
def flag_shoe(results: Bytes, lane: int, kinds: Kinds, scratch: Scratch, waits: Ints) -> None:
    """Put a shoe's flags in its lane, and count its waits."""
    found = 0
    for hand in range(len(scratch.flags)):
        flags = kinds.flags[results[hand]]
        scratch.flags[hand, unsigned(lane)] = flags
        # To spare a branch, every hand is written down, and only one that is waited for is kept.
        scratch.waited[unsigned(found)] = hand
        found += flags // WAITED_FOR
    for kind in range(len(scratch.last)):
        scratch.last[kind] = len(results)  # so that its first hit goes to the wait of 0
    for hand in scratch.waited[:found]:
        waited = kinds.waited_kind[results[unsigned(hand)]]
        wait = max(hand - scratch.last[waited], 0)
        waits[waited, unsigned(wait)] += 1
        scratch.last[waited] = hand


@helper
def follow_kind(
    kind: int, first: int, lanes: int, kinds: Kinds, scratch: Scratch, counts: StreakCounts
) -> None:
    """Count one kind's streaks in `lanes` shoes, from shoe `first`, whose flags are in `scratch`.

    The loops over lanes choose between values, and never branch, so that they vectorise.
    """
    length = scratch.length
    grown = scratch.grown
    bit = kinds.bit[kind]
    survives = kinds.survives[kind]
    longest = counts.longest[kind, first:]
    hits = counts.hits[kind, first:]
    narrow = length.dtype.type
    deepest = 0  # the longest streak in any lane, at any hand
    for lane in range(lanes):
        length[lane] = 0
    for hand in range(len(scratch.flags)):
        flags = scratch.flags[hand]
        most = narrow(0)  # the longest streak in any lane, at this hand
        for lane in range(lanes):
            hit = narrow(flags[lane] & bit != 0)
            now = narrow(length[lane] + hit) if flags[lane] & survives else narrow(0)
            grown_to = now if hit else narrow(0)
            length[lane] = now
            grown[lane] = grown_to
            most = max(most, now)
            longest[lane] = max(longest[lane], now)
            hits[lane] += hit
        for reach in range(2, 1 + most):
            reached = scratch.reached[reach]
            wanted = narrow(reach)
            for lane in range(lanes):
                reached[lane] += grown[lane] == wanted
        deepest = max(deepest, most)
    for reach in range(2, 1 + deepest):
        total = 0
        for lane in range(lanes):
            total += scratch.reached[reach, lane]
            scratch.reached[reach, lane] = 0
        counts.reached[kind, reach] += total
