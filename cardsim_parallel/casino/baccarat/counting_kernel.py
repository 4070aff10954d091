"""Keeping a count through a shoe, and betting it at every trigger at once."""

from typing import NamedTuple

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.baccarat.codes import FIELD, FIELD_BITS
from cardsim_parallel.native.jit import kernel, two_at, unsigned


class Counter(NamedTuple):
    # The tags of none, the first and both of two cards, by `first + 256 * second`.
    tags: Array
    gains: Ints  # by hand code: ticks won above FIELD_BITS, and 1, for the bet placed, below
    used: Bytes  # by hand code: its number of cards
    # Triggers met = running count * per_seen[cards seen] + offset, rounded down.
    per_seen: Floats
    offset: float
    by_met: Ints  # scratch: gains, by triggers met


@kernel
def bet_counts(
    cards: Bytes, burned: Ints, codes: Array, hands: Ints, counter: Counter, bets: Ints, nets: Ints
) -> None:
    """For each shoe and trigger, the hands bet and the ticks won."""
    tags, by_met, triggers = counter.tags, counter.by_met, bets.shape[1]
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
            running += both[two_at(row, gone)] + both[two_at(row, gone + 2)]
            running += tags[unsigned(used - 4), two_at(row, gone + 4)]
            gone += used
        # A hand counts for the highest trigger it met, and for every lower one.
        total = by_met[0] = 0
        for trigger in range(triggers, 0, -1):
            total += by_met[unsigned(trigger)]
            by_met[unsigned(trigger)] = 0
            bets[shoe, unsigned(trigger - 1)] = total & FIELD
            nets[shoe, unsigned(trigger - 1)] = total >> FIELD_BITS
