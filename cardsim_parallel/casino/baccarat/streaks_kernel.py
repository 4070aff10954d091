"""Counting streaks."""

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import CLOCK
from cardsim_parallel.native.jit import kernel, unsigned


@kernel
def count_streaks(
    results: Bytes, hands: Ints, roles: Ints, times: Ints, by_length: Ints, by_shoe: Ints
) -> None:
    """Streaks of one kind, which `roles` describes. `times` is scratch space.

    `by_length` gains the streaks of at least each length, and in a second row any waits.
    `by_shoe` gets each shoe's longest streak, and its number of hits.
    """
    reached, waits, count_waits = by_length[0], by_length[-1], len(by_length) > 1
    for shoe in range(len(results)):
        # First note when the hits came. No branch depends on a hand, since none can be foreseen.
        word = 0
        for hand in range(hands[shoe]):
            times[unsigned(word & (CLOCK - 1))] = word
            word += roles[results[shoe, hand]]
        hits = word & (CLOCK - 1)
        length = longest = min(hits, 1)
        reached[1] += length
        for hit in range(1, hits):
            wait = (times[unsigned(hit)] - times[unsigned(hit - 1)]) >> 32
            length = length * (wait == 1) + 1
            reached[unsigned(length)] += 1
            if count_waits:
                waits[unsigned(wait)] += 1
            longest = max(longest, length)
        by_shoe[0, shoe], by_shoe[1, shoe] = longest, hits
