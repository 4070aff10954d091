"""Keeping a count through a shoe, and betting it at every trigger at once."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.baccarat.codes import FIELD, FIELD_BITS
from cardsim_parallel.casino.baccarat.kernel import holds_hands
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned


class Counter(NamedTuple):
    # Three rows, each by `first + 256 * second`: no tag, the first card's, and both cards'.
    tags: Array
    gains: Ints  # by hand code: the gain word of one bet on that hand
    used: Bytes  # by hand code: its number of cards
    # Triggers met = running count * per_seen[cards seen] + offset, rounded down.
    per_seen: Floats
    offset: float


def bet_counts(
    cards: Bytes, burned: Ints, codes: Array, hands: Ints, counter: Counter, triggers: int
) -> tuple[Ints, Ints]:
    """The hands bet and the ticks won, each by shoe and trigger. `codes` came from `cards`."""
    require(
        len(cards) == len(burned) == len(hands),
        holds_hands(codes, hands),
        cards.shape[1] <= len(counter.per_seen),
    )
    bets, nets = np.empty((2, len(cards), triggers), np.int64)
    _bet_counts(cards, burned, codes, hands, counter, np.zeros(triggers + 1, np.int64), bets, nets)
    return bets, nets


@kernel
def _bet_counts(
    cards: Bytes,
    burned: Ints,
    codes: Array,
    hands: Ints,
    counter: Counter,
    by_met: Ints,  # scratch: one shoe's gain words, by the number of triggers met
    bets: Ints,
    nets: Ints,
) -> None:
    tags, triggers = counter.tags, bets.shape[1]
    both, most = tags[2], float(triggers)
    for shoe in range(len(cards)):
        shown = min(burned[shoe], 1)  # the other burned cards stay unseen
        running, gone = int(tags[shown, cards[shoe, 0]]), 0
        row, per_gone = cards[shoe, burned[shoe] :], counter.per_seen[shown:]
        for code in codes[shoe, : hands[shoe]]:
            met = running * per_gone[unsigned(gone)] + counter.offset
            met = met if met < most else most
            by_met[unsigned(int(met if met > 0.0 else 0.0))] += counter.gains[code]
            used = counter.used[code]
            running += both[read_two(row, gone)] + both[read_two(row, gone + 2)]
            running += tags[unsigned(used - 4), read_two(row, gone + 4)]
            gone += used
        # A hand counts for the highest trigger it met, and for every lower one.
        total = by_met[0] = 0
        for trigger in range(triggers, 0, -1):
            total += by_met[unsigned(trigger)]
            by_met[unsigned(trigger)] = 0
            bets[shoe, unsigned(trigger - 1)] = total & FIELD
            nets[shoe, unsigned(trigger - 1)] = total >> FIELD_BITS
