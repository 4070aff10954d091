"""From each round's net for one unit to each shoe's totals."""

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.native.jit import kernel, unsigned


@kernel
def add_flat(nets: Array, hands: Ints, units: int, net: Ints, squares: Ints) -> None:
    """`nets` has a row a shoe, of every seat's every round."""
    for shoe in range(len(nets)):
        total = square = 0
        for hand in range(hands[shoe]):
            total += nets[shoe, hand]
            square += nets[shoe, hand] ** 2
        net[shoe], squares[shoe] = units * total, units * units * square


@kernel
def add_ramped(
    nets: Array,
    counts: Array,
    rounds: Ints,
    ramp: Array,
    bin_of: Ints,
    totals: Ints,
    by_count: Array,
) -> None:
    """`totals`: net, squares, staked and flat net. `by_count`: hands and flat net."""
    seats = nets.shape[2]
    for shoe in range(len(nets)):
        net = squares = staked = flat = 0
        hands_at, flat_at = by_count[0, shoe], by_count[1, shoe]
        for seat in range(seats):
            for played in range(rounds[shoe]):
                count, won = unsigned(counts[shoe, played]), nets[shoe, played, seat]
                units, place = ramp[count], unsigned(bin_of[count])
                net, squares = net + units * won, squares + (units * won) ** 2
                staked, flat = staked + units, flat + won
                hands_at[place] += 1
                flat_at[place] += won
        totals[0, shoe], totals[1, shoe] = net, squares
        totals[2, shoe], totals[3, shoe] = staked, flat
