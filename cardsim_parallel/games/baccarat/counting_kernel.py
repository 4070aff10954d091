"""Keeping a count through a shoe, and betting it at every trigger at once."""

from typing import NamedTuple

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.games.baccarat.codes import FIELD, RESULTS
from cardsim_parallel.jit import at, kernel


class Counter(NamedTuple):
    tags: Ints  # by card
    pays: Ints  # by hand code
    # Triggers met = running count * per_unseen[cards unseen] + offset, rounded down.
    per_unseen: Floats
    offset: float


@kernel
def bet_counts(
    cards: Bytes,
    burned: Ints,
    codes: Array,
    hands: Ints,
    steps: Ints,
    counter: Counter,
    bets: Ints,
    nets: Ints,
) -> None:
    """For each shoe and trigger, the hands bet and the ticks won."""
    tags, triggers = counter.tags, bets.shape[1]
    for shoe in range(len(cards)):
        row, gone = cards[shoe], burned[shoe]
        shown = min(gone, 1)  # the other burned cards stay unseen
        running, unseen = shown * tags[row[0]], len(counter.per_unseen) - 1 - shown
        for hand in range(hands[shoe]):
            code = codes[shoe, hand]
            met = min(int(running * counter.per_unseen[at(unseen)] + counter.offset), triggers)
            placed = met > 0
            bets[shoe, at(max(met - 1, 0))] += placed
            nets[shoe, at(max(met - 1, 0))] += placed * counter.pays[code]
            used = steps[code & (RESULTS - 1)] & FIELD
            for card in range(4):
                running += tags[row[at(gone + card)]]
            running += (used > 4) * tags[row[at(gone + 4)]] + (used > 5) * tags[row[at(gone + 5)]]
            gone += used
            unseen -= used
        # A hand was entered under its highest trigger, and counts for every lower one.
        bet = net = 0
        for trigger in range(triggers - 1, -1, -1):
            bet += bets[shoe, at(trigger)]
            net += nets[shoe, at(trigger)]
            bets[shoe, at(trigger)], nets[shoe, at(trigger)] = bet, net
