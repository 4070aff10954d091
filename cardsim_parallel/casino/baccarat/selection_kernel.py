"""Choosing each hand's bet from the results before it, with a state machine."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.bets.kernel import holds_hands
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.native.kernel import kernel, require


class Selector(NamedTuple):
    """Each shoe starts in state 0. Bets are numbered from 1, and bet 0 sits the hand out."""

    choice: Bytes  # a bet, by state
    next_state: Array  # by state and winner
    pays: Array  # ticks, by bet and code
    winner_of: Bytes  # by result


def place_bets(
    results: Bytes, hands: Ints, codes: Array, layer_of: Bytes, selector: Selector
) -> tuple[Stakes, Bytes]:
    """Returns the stakes, and the bet chosen for each hand.

    Each bet finds its codes in `codes[layer_of[bet]]`.
    """
    require(
        holds_hands(results, hands),
        codes.shape == (layer_of.max() + 1, *results.shape),
        len(layer_of) == len(selector.pays),
        selector.next_state.shape == (len(selector.choice), 3),
    )
    chosen, nets = np.zeros(results.shape, np.uint8), np.empty(results.shape, np.int32)
    _place_bets(results, hands, codes, layer_of, selector, chosen, nets)
    return Stakes((chosen > 0).astype(np.int32), nets), chosen


@kernel
def _place_bets(
    results: Bytes,
    hands: Ints,
    codes: Array,
    layer_of: Bytes,
    selector: Selector,
    chosen: Bytes,
    nets: Array,
) -> None:
    for shoe in range(len(results)):
        state = 0
        for hand in range(hands[shoe]):
            bet = chosen[shoe, hand] = selector.choice[state]
            nets[shoe, hand] = selector.pays[bet, codes[layer_of[bet], shoe, hand]]
            state = selector.next_state[state, selector.winner_of[results[shoe, hand]]]
