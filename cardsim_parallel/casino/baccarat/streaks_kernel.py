"""Counting streaks of one kind, such as Banker's."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import CLOCK_SHIFT, HITS, RESULTS
from cardsim_parallel.casino.bets.kernel import holds_hands
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned


class StreakCounts(NamedTuple):
    reached: Ints  # by length: the streaks that got at least so long
    waits: Ints  # by length: the waits from one hit to the next, if asked for
    longest: Ints  # by shoe
    hits: Ints  # by shoe


def count_streaks(results: Bytes, hands: Ints, roles: Ints, count_waits: bool) -> StreakCounts:
    """`roles` says of each result whether it EXTENDS a streak, BREAKS it, or SKIPS."""
    require(holds_hands(results, hands), len(roles) == RESULTS)
    shoes, width = results.shape
    counts = StreakCounts(*np.zeros((2, width + 2), np.int64), *np.empty((2, shoes), np.int64))
    _count_streaks(results, hands, roles, count_waits, np.empty(width + 1, np.int64), counts)
    return counts


@kernel
def _count_streaks(
    results: Bytes, hands: Ints, roles: Ints, count_waits: bool, times: Ints, counts: StreakCounts
) -> None:
    for shoe in range(len(results)):
        # First note when the hits came. No branch depends on a hand, since none can be foreseen.
        word = 0
        for hand in range(hands[shoe]):
            times[unsigned(word & HITS)] = word
            word += roles[results[shoe, hand]]
        hits = word & HITS
        length = longest = min(hits, 1)
        counts.reached[1] += length
        for hit in range(1, hits):
            wait = (times[unsigned(hit)] - times[unsigned(hit - 1)]) >> CLOCK_SHIFT
            length = length * (wait == 1) + 1
            counts.reached[unsigned(length)] += 1
            if count_waits:
                counts.waits[unsigned(wait)] += 1
            longest = max(longest, length)
        counts.longest[shoe], counts.hits[shoe] = longest, hits
