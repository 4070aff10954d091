"""Choosing each hand's bet from the results before it, with a state machine."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import HAND_CODES, RESULTS
from cardsim_parallel.casino.baccarat.kernel import holds_hands
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.native.kernel import kernel, require


class Selector(NamedTuple):
    """Each shoe starts in state 0."""

    choice: Bytes  # by state: a row of `pays`, of which row 0 sits the hand out
    next_state: Array  # by state and winner
    pays: Array  # ticks, by row and hand code
    winner_of: Bytes  # by result


def place_bets(codes: Array, hands: Ints, selector: Selector) -> Stakes:
    require(
        holds_hands(codes, hands),
        selector.next_state.shape == (len(selector.choice), 3),
        selector.pays.shape[1] == HAND_CODES,
    )
    stakes = Stakes(*np.empty((2, *codes.shape), np.int32))
    _place_bets(codes, hands, selector, stakes)
    return stakes


@kernel
def _place_bets(codes: Array, hands: Ints, selector: Selector, stakes: Stakes) -> None:
    for shoe in range(len(codes)):
        state = 0
        for hand in range(hands[shoe]):
            code, choice = codes[shoe, hand], selector.choice[state]
            stakes.chips[shoe, hand] = choice > 0
            stakes.nets[shoe, hand] = selector.pays[choice, code]
            state = selector.next_state[state, selector.winner_of[code & (RESULTS - 1)]]
