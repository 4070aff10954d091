"""Keeping a count through a shoe, and betting it at every trigger at once."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.bets.kernel import COUNTED, COUNTED_BITS, holds_hands
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned


class Triggers(NamedTuple):
    """The triggers met are `running count * per_seen[cards seen] + offset`, rounded down."""

    number: int
    per_seen: Floats
    offset: float


def running_counts(cards: Bytes, tags: Array, seen: Seen) -> Array:
    """By shoe and hand: the count before it. `tags` is by whatever `cards` holds."""
    require(seen.fits(cards))
    running = np.zeros(seen.starts.shape, np.int32)
    _running_counts(cards, tags, seen, np.empty(cards.shape[1] + 1, np.int32), running)
    return running


@kernel
def _running_counts(cards: Bytes, tags: Array, seen: Seen, by_gone: Array, running: Array) -> None:
    for shoe in range(len(cards)):
        row, starts, hands = cards[shoe], seen.starts[shoe], seen.hands[shoe]
        count = 0
        for card in row[: seen.shown[shoe]]:
            count += tags[card]
        by_gone[seen.burned[shoe]] = count
        for gone in range(unsigned(seen.burned[shoe]), unsigned(starts[hands - 1])):
            count += tags[row[gone]]
            by_gone[gone + unsigned(1)] = count
        for hand in range(hands):
            running[shoe, hand] = by_gone[starts[hand]]


def bet_counts(
    running: Array, seen: Seen, codes: Array, pays: Ints, triggers: Triggers
) -> tuple[Ints, Ints]:
    """The hands bet and the ticks won, each by shoe and trigger."""
    require(running.shape == seen.starts.shape, holds_hands(codes, seen.hands))
    bets, nets = np.empty((2, len(codes), triggers.number), np.int64)
    by_met = np.zeros(triggers.number + 1, np.int64)
    _bet_counts(running, seen, codes, (pays << COUNTED_BITS) + 1, triggers, by_met, bets, nets)
    return bets, nets


@kernel
def _bet_counts(
    running: Array,
    seen: Seen,
    codes: Array,
    gains: Ints,  # by code: the gain word of one bet on that hand
    triggers: Triggers,
    by_met: Ints,  # scratch: one shoe's gain words, by the number of triggers met
    bets: Ints,
    nets: Ints,
) -> None:
    most = float(triggers.number)
    for shoe in range(len(codes)):
        hidden = seen.burned[shoe] - seen.shown[shoe]
        for hand in range(seen.hands[shoe]):
            per_count = triggers.per_seen[unsigned(seen.starts[shoe, hand] - hidden)]
            met = running[shoe, hand] * per_count + triggers.offset
            met = met if met < most else most
            by_met[unsigned(int(met if met > 0.0 else 0.0))] += gains[codes[shoe, hand]]
        # A hand counts for the highest trigger it met, and for every lower one.
        total = by_met[0] = 0
        for trigger in range(triggers.number, 0, -1):
            total += by_met[unsigned(trigger)]
            by_met[unsigned(trigger)] = 0
            bets[shoe, unsigned(trigger - 1)] = total & COUNTED
            nets[shoe, unsigned(trigger - 1)] = total >> COUNTED_BITS
