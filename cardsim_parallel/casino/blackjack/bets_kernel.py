"""From each round's net for one unit to each shoe's totals."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.codes import COUNTS
from cardsim_parallel.casino.blackjack.kernel import Rounds
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.native.primitives import unsigned


class RampedTotals(NamedTuple):
    """A row a shoe. Money is in ticks, but `staked` is in units."""

    net: Ints
    squares: Ints  # of each hand's net
    staked: Ints
    flat: Ints  # the net of the same play at one unit
    hands_at: Array  # a column for each reported count, like the next
    flat_at: Array


def add_flat(played: Rounds, units: int) -> tuple[Ints, Ints]:
    """Each shoe's net, and the sum of the squares of its hands' nets."""
    shoes, most_rounds, seats = played.nets.shape
    require(played.rounds.max() <= most_rounds)
    net, squares = np.empty((2, shoes), np.int64)
    _add_flat(played.nets.reshape(shoes, -1), played.rounds * seats, units, net, squares)
    return net, squares


@kernel
def _add_flat(nets: Array, hands: Ints, units: int, net: Ints, squares: Ints) -> None:
    for shoe in range(len(nets)):
        total = square = 0
        for hand in range(hands[shoe]):
            total += nets[shoe, hand]
            square += nets[shoe, hand] ** 2
        net[shoe], squares[shoe] = units * total, units * units * square


def add_ramped(played: Rounds, ramp: Array, column_of: Ints) -> RampedTotals:
    """`ramp` gives the units bet at each count, and `column_of` where that count is reported."""
    shoes, most_rounds, _ = played.nets.shape
    require(played.rounds.max() <= most_rounds, len(ramp) == len(column_of) == COUNTS)
    by_count = np.zeros((2, shoes, column_of.max() + 1), np.int32)
    totals = RampedTotals(*np.empty((4, shoes), np.int64), *by_count)
    _add_ramped(played, ramp, column_of, totals)
    return totals


@kernel
def _add_ramped(played: Rounds, ramp: Array, column_of: Ints, totals: RampedTotals) -> None:
    for shoe in range(len(played.nets)):
        net = squares = staked = flat = 0
        hands_at, flat_at = totals.hands_at[shoe], totals.flat_at[shoe]
        for seat in range(played.nets.shape[2]):
            for i in range(played.rounds[shoe]):
                count, won = unsigned(played.counts[shoe, i]), played.nets[shoe, i, seat]
                units, column = ramp[count], unsigned(column_of[count])
                net, squares = net + units * won, squares + (units * won) ** 2
                staked, flat = staked + units, flat + won
                hands_at[column] += 1
                flat_at[column] += won
        totals.net[shoe], totals.squares[shoe] = net, squares
        totals.staked[shoe], totals.flat[shoe] = staked, flat
