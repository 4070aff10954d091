"""Choosing each hand's bet from the results before it."""

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import RESULTS
from cardsim_parallel.native.jit import kernel


@kernel
def place_bets(
    codes: Array,
    hands: Ints,
    winner_of: Bytes,
    choice: Bytes,
    following: Array,
    pays: Array,
    units: Array,
    nets: Array,
) -> None:
    """A state machine: `choice[state]` is a row of `pays`, of which row 0 sits out."""
    for shoe in range(len(codes)):
        state = 0
        for hand in range(hands[shoe]):
            code = codes[shoe, hand]
            units[shoe, hand] = choice[state] > 0
            nets[shoe, hand] = pays[choice[state], code]
            state = following[state, winner_of[code & (RESULTS - 1)]]
