"""Choosing each hand's bet from the results before it, with a state machine."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import HAND_CODES
from cardsim_parallel.casino.bets.kernel import holds_hands
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.native.kernel import kernel, require


class Selector(NamedTuple):
    """Each shoe starts in state 0. Bets are numbered from 1, and bet 0 sits the hand out."""

    choice: Bytes  # a bet, by state
    next_state: Array  # by state and winner
    pays: Array  # ticks, by bet and code
    winner_of: Bytes  # by result


def place_bets(results: Bytes, hands: Ints, codes: Array, selector: Selector) -> Stakes:
    require(
        holds_hands(results, hands),
        codes.shape == results.shape,
        selector.next_state.shape == (len(selector.choice), 3),
        selector.pays.shape[1] == HAND_CODES,
    )
    stakes = Stakes(*np.empty((2, *results.shape), np.int32))
    _place_bets(results, hands, codes, selector, stakes)
    return stakes


@kernel
def _place_bets(
    results: Bytes, hands: Ints, codes: Array, selector: Selector, stakes: Stakes
) -> None:
    for shoe in range(len(results)):
        state = 0
        for hand in range(hands[shoe]):
            bet = selector.choice[state]
            stakes.chips[shoe, hand] = bet > 0
            stakes.nets[shoe, hand] = selector.pays[bet, codes[shoe, hand]]
            state = selector.next_state[state, selector.winner_of[results[shoe, hand]]]
