"""From each round's net for one unit to each shoe's totals."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.codes import COUNTS
from cardsim_parallel.casino.blackjack.play.kernel import Rounds
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned


class RampedTotals(NamedTuple):
    """A row a shoe. A hand here is one player's round, on however many spots.

    Money is in ticks of a chip. Rounds that are only watched add nothing.
    """

    net: Ints
    squares: Ints  # of each hand's net
    staked: Ints  # in chips, on one spot of each hand
    flat: Ints  # the net of the same play at one chip
    hands_at: Array  # a column for each reported count, like the next
    flat_at: Array
    flat_squares_at: Ints  # by reported count, over all the shoes


def add_flat(played: Rounds, chips: int) -> tuple[Ints, Ints]:
    """Give each shoe's net at a flat bet of `chips`, and the sum of its hands' squared nets."""
    shoes, most_rounds, seats = played.nets.shape
    require(played.rounds.max() <= most_rounds)
    net, squares = np.empty((2, shoes), np.int64)
    _add_flat(played.nets.reshape(shoes, -1), played.rounds * seats, chips, net, squares)
    return net, squares


@kernel
def _add_flat(nets: Array, hands: Ints, chips: int, net: Ints, squares: Ints) -> None:
    for shoe in range(len(nets)):
        total = square = 0
        for hand in range(hands[shoe]):
            total += nets[shoe, hand]
            square += nets[shoe, hand] ** 2
        net[shoe] = chips * total
        squares[shoe] = chips * chips * square


def add_ramped(played: Rounds, bets: Array, column_of: Ints) -> RampedTotals:
    """Add up each shoe's totals for a player who bets by the count.

    `bets` gives the chips bet at each count, and `column_of` where that count is reported.
    """
    shoes, most_rounds, _ = played.nets.shape
    require(played.rounds.max() <= most_rounds, len(bets) == len(column_of) == COUNTS)
    columns = column_of.max() + 1
    net, squares, staked, flat = np.empty((4, shoes), np.int64)
    hands_at, flat_at = np.zeros((2, shoes, columns), np.int32)
    flat_squares_at = np.zeros(columns, np.int64)
    totals = RampedTotals(net, squares, staked, flat, hands_at, flat_at, flat_squares_at)
    _add_ramped(played, bets, column_of, totals)
    return totals


@helper
def add_shoe(
    shoe: int, players: int, played: Rounds, bets: Array, column_of: Ints, totals: RampedTotals
) -> None:
    """Fill in one shoe's row of `totals`."""
    net = squares = staked = flat = 0
    hands_at = totals.hands_at[shoe]
    flat_at = totals.flat_at[shoe]
    for at in range(played.rounds[shoe]):
        if played.spots[shoe, at] == 0:
            continue
        won = won_squares = 0
        for player in range(players):
            won += played.nets[shoe, at, player]
            won_squares += played.nets[shoe, at, player] ** 2
        count = played.counts[shoe, at]
        chips = bets[count]
        column = unsigned(column_of[count])
        net += chips * won
        squares += chips * chips * won_squares
        staked += chips * players
        flat += won
        hands_at[column] += players
        flat_at[column] += won
        totals.flat_squares_at[column] += won_squares
    totals.net[shoe] = net
    totals.squares[shoe] = squares
    totals.staked[shoe] = staked
    totals.flat[shoe] = flat


@kernel
def _add_ramped(played: Rounds, bets: Array, column_of: Ints, totals: RampedTotals) -> None:
    shoes, _, players = played.nets.shape
    for shoe in range(shoes):
        if players == 1:  # apart, so that it is compiled with no loop over players
            add_shoe(shoe, 1, played, bets, column_of, totals)
        else:
            add_shoe(shoe, players, played, bets, column_of, totals)


class SpotTotals(NamedTuple):
    """A row a shoe, for a counter who sits rounds out or plays several spots."""

    rounds_bet: Ints  # the hands with a stake
    bets_placed: Ints  # and their spots
    extra_spots: Ints  # beyond one for each hand
    staked: Ints  # in chips, on every spot


def add_spots(played: Rounds, bets: Array) -> SpotTotals:
    """Count each shoe's bets and spots. `bets` gives the chips bet at each count."""
    shoes, most_rounds, _ = played.nets.shape
    require(played.rounds.max() <= most_rounds, len(bets) == COUNTS)
    totals = SpotTotals(*np.zeros((4, shoes), np.int64))
    _add_spots(played, bets, totals)
    return totals


@kernel
def _add_spots(played: Rounds, bets: Array, totals: SpotTotals) -> None:
    shoes, _, players = played.nets.shape
    for shoe in range(shoes):
        for at in range(played.rounds[shoe]):
            spots = played.spots[shoe, at]
            chips = bets[played.counts[shoe, at]]
            if spots:
                # Multiplying by `chips > 0` saves a branch on the count, which cannot be foreseen.
                totals.rounds_bet[shoe] += players * (chips > 0)
                totals.bets_placed[shoe] += spots * (chips > 0)
                totals.extra_spots[shoe] += spots - players
                totals.staked[shoe] += spots * chips


def add_table_squares(played: Rounds, bets: Array) -> Ints:
    """Give, for each shoe, the sum over its rounds of the square of what all our seats won.

    `bets` gives the chips bet at each count; with no count, it has just the one bet.
    """
    shoes, most_rounds, _ = played.nets.shape
    require(played.rounds.max() <= most_rounds, len(bets) in (1, COUNTS))
    squares = np.zeros(shoes, np.int64)
    _add_table_squares(played, bets, squares)
    return squares


@kernel
def _add_table_squares(played: Rounds, bets: Array, squares: Ints) -> None:
    shoes, _, players = played.nets.shape
    for shoe in range(shoes):
        for at in range(played.rounds[shoe]):
            won = 0
            for player in range(players):
                won += played.nets[shoe, at, player]
            if len(bets) == 1:
                squares[shoe] += (bets[0] * won) ** 2
            elif played.spots[shoe, at]:
                squares[shoe] += (bets[played.counts[shoe, at]] * won) ** 2
