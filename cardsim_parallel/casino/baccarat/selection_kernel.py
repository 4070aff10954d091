"""Choosing each hand's bet from the results before it: with a state machine, or by a road."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import HAND_CODES
from cardsim_parallel.casino.bets.kernel import holds_hands
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.native.kernel import kernel, require

TIE = 2  # among the winners, after Banker and Player


class Selector(NamedTuple):
    """Each shoe starts in state 0. Bets are numbered from 1, and bet 0 sits the hand out."""

    choice: Bytes  # a bet, by state
    next_state: Array  # by state and winner
    pays: Array  # ticks, by bet and code
    winner_of: Bytes  # by result


def place_bets(results: Bytes, hands: Ints, codes: Array, selector: Selector) -> Stakes:
    """Stake one chip on the selector's choice for each hand, and settle it.

    Args:
        results: By shoe and hand. They move the selector from state to state.
        hands: By shoe, how many it has.
        codes: By shoe and hand, where to look in the chosen bet's pay-offs.
        selector: The state machine that chooses.
    """
    require(
        holds_hands(results, hands),
        codes.shape == results.shape,
        selector.next_state.shape == (len(selector.choice), 3),
        selector.pays.shape[1] == HAND_CODES,
    )
    chips, nets = np.empty((2, *results.shape), np.int32)
    stakes = Stakes(chips, nets)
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
            winner = selector.winner_of[results[shoe, hand]]
            state = selector.next_state[state, winner]


class Road(NamedTuple):
    """A way to bet by one of the derived roads."""

    back: int  # the columns between those of the big road that it compares
    follows: bool  # its last colour; otherwise it backs the other colour


def choose_by_road(results: Bytes, hands: Ints, winner_of: Bytes, road: Road) -> Bytes:
    """By shoe and hand: 1 for Banker, 2 for Player, or 0 until the road has begun."""
    require(holds_hands(results, hands), road.back >= 1)
    chosen = np.zeros_like(results)
    lengths = np.zeros(results.shape[1] + 1, np.int64)
    _choose_by_road(results, hands, winner_of, road, lengths, chosen)
    return chosen


@kernel
def _choose_by_road(
    results: Bytes, hands: Ints, winner_of: Bytes, road: Road, lengths: Ints, chosen: Bytes
) -> None:
    """Fill in `chosen`. `lengths` is room for the length of each column of the big road."""
    for shoe in range(len(results)):
        column = -1  # of the big road
        side = TIE  # whose streak fills that column: 0 for Banker, 1 for Player, or neither yet
        has_begun = False  # whether the derived road has a mark
        is_red = False  # its last mark
        for hand in range(hands[shoe]):
            has_mark = column >= road.back  # whether the next result marks this road
            # The streak's going on gives one colour, and its ending gives the other.
            red_if_longer = has_mark and lengths[column] != lengths[column - road.back]
            if has_begun:
                wants_red = is_red == road.follows
                wants_longer = red_if_longer == wants_red
                backed = side if wants_longer else 1 - side
                chosen[shoe, hand] = 1 + backed
            winner = winner_of[results[shoe, hand]]
            if winner == TIE:
                continue
            if has_mark:
                has_begun = True
                is_longer = winner == side
                is_red = red_if_longer == is_longer
            if winner != side:
                column += 1
                side = winner
                lengths[column] = 0
            lengths[column] += 1
