"""Progressions, and the bankroll that they act on."""

from typing import NamedTuple

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.casino.betting import Stakes
from cardsim_parallel.casino.trips.codes import (
    DALEMBERT,
    DRAWDOWN,
    FIBONACCI,
    HANDS,
    LABOUCHERE,
    LIST,
    LOSS_LIST,
    LOSSES,
    MARTINGALE,
    MEMORY,
    NET,
    OUT_OF_HANDS,
    PATH_NET,
    PATH_SIDE_NET,
    PATH_SIDE_STAKE,
    PATH_STAKE,
    PEAK,
    PLAYING,
    RUINED,
    SIDE_NET,
    SIDE_SQUARES,
    STAKED,
    STATUS,
    STEP,
    STOPPED_LOSS,
    WON,
)
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned


class Staking(NamedTuple):
    """One system's progression and limits, as the kernel takes them."""

    progression: int
    steps: Ints  # the stakes to walk along, or Labouchere's first line
    base: int
    ticks: int  # to a chip
    chips: int  # to a unit
    hands: int
    table_max: int  # in chips
    bankroll: int  # in ticks, like the next two
    stop_win: int
    stop_loss: int
    variance: float  # of the net of a unit on the main bet; 0 if that is not known
    side_variance: float  # and of a unit spread over the side bets


class Extras(NamedTuple):
    """What few trips need. Without any of it, the kernel is compiled without it too."""

    virtual_losses: int
    side: Stakes  # the side bets' chips, and all the ticks that those chips win; or no shoes' worth
    paths: Ints  # by trip, field and hand; or with one hand, if no path is kept


class TripStates(NamedTuple):
    """One system's trips, a row each."""

    trips: Ints  # the fields in codes.py
    lines: Ints  # Labouchere's line
    variances: Floats  # of the net, in chips, that the trip's stakes gave it


@helper
def level(staking: Staking, step: int, memory: int, line: Ints) -> int:
    """What the progression stakes now, in multiples of its base."""
    if staking.progression in (LIST, LOSS_LIST, MARTINGALE, FIBONACCI):
        # An endless one stays on its last step, which is past any limit.
        return int(staking.steps[unsigned(min(step, len(staking.steps) - 1))])
    if staking.progression == LABOUCHERE:  # the line is line[step:memory]
        # Its first and last entries, or its only one. The product spares a branch on every hand.
        return int(line[unsigned(step)] + (memory - step > 1) * line[unsigned(memory - 1)])
    return step + 1


@helper
def advance(
    staking: Staking, step: int, memory: int, line: Ints, staked: int, won: int
) -> tuple[int, int]:
    """Give the progression's step and memory after a hand that was won or lost.

    `staked` is in multiples of its base. `won` is in ticks, and negative for a loss.
    """
    # `win` is used as 0 or 1, since a branch on the result of a hand cannot be predicted.
    win = won > 0
    if staking.progression == LIST:
        return (step + 1) * (win & (step + 1 < len(staking.steps))), 0
    if staking.progression == LOSS_LIST:
        return (step + 1) * ((not win) & (step + 1 < len(staking.steps))), 0
    if staking.progression == MARTINGALE:
        return (step + 1) * (not win), 0
    if staking.progression == FIBONACCI:
        return max(step + 1 - 3 * win, 0), 0
    if staking.progression == DALEMBERT:
        return max(step + 1 - 2 * win, 0), 0
    if staking.progression == LABOUCHERE:
        line[unsigned(memory)] = staked  # it joins the line only after a loss
        step = step + win  # a win crosses out both ends
        memory = memory + 1 - 2 * win
        if step < memory:
            return step, memory
        return new_line(staking, line)
    # Oscar's grind: memory is the cycle's net.
    base_ticks = staking.base * staking.chips * staking.ticks  # what a cycle sets out to win
    cycle_net = memory + won
    short = base_ticks - cycle_net
    if short <= 0:
        return 0, 0
    if win:  # raise the stake by one, but not beyond what would end the cycle
        step = min(step + 1, (short - 1) // base_ticks)
    return step, cycle_net


@helper
def new_line(staking: Staking, line: Ints) -> tuple[int, int]:
    """Write Labouchere's first line into `line`. Gives where it starts and ends."""
    for i in range(len(staking.steps)):
        line[i] = staking.steps[i]
    return 0, len(staking.steps)


@helper
def play_shoe(
    staking: Staking,
    stakes: Stakes,
    shoe: int,
    dealt: int,
    number: int,
    state: TripStates,
    extras: Extras | None,
) -> None:
    """Take one trip through one shoe, or until the trip ends.

    It is one long function so that the trip's state stays in local variables from hand to hand.

    Args:
        staking: The system that is played.
        stakes: Its main bet.
        shoe: This shoe's row in `stakes`.
        dealt: How many hands this shoe has.
        number: This trip's row in `state`.
        state: What is brought up to date.
        extras: None if the system needs none of them.
    """
    trip = state.trips[number]
    line = state.lines[number]
    net = trip[NET]
    peak = trip[PEAK]
    drawdown = trip[DRAWDOWN]
    staked = trip[STAKED]
    hands = trip[HANDS]
    step = trip[STEP]
    memory = trip[MEMORY]
    losses = trip[LOSSES]
    if hands == 0 and staking.progression == LABOUCHERE:
        step, memory = new_line(staking, line)
    stake_squares = 0.0
    won_squares = 0.0
    side_squares = 0.0
    chips = stakes.chips[shoe]
    nets = stakes.nets[shoe]
    broke = staking.chips * staking.ticks - staking.bankroll - 1  # less than a unit is left
    lowest = max(broke, -staking.stop_loss)

    for hand in range(min(dealt, staking.hands - hands)):
        unit = staking.base * chips[hand]
        if extras is not None and unit:
            # Sit out until enough hands running are lost. Arithmetic spares unpredictable branches.
            unit *= losses >= extras.virtual_losses
            losses = 0 if nets[hand] > 0 else losses + (nets[hand] < 0)
        multiple = min(level(staking, step, memory, line), staking.table_max)
        stake = multiple * unit
        purse = staking.bankroll + net
        if stake > staking.table_max or stake * staking.ticks > purse:
            stake = min(stake, staking.table_max, purse // staking.ticks)
            multiple = (stake + unit - 1) // unit
        won = stake * nets[hand]

        side_stake = 0
        if extras is not None and len(extras.side.chips) and stake:
            wanted = extras.side.chips[shoe, hand]
            if (stake + wanted) * staking.ticks <= purse:
                side_stake = wanted
                net = net + extras.side.nets[shoe, hand]
                side_squares += float(side_stake) ** 2
                trip[SIDE_NET] += extras.side.nets[shoe, hand]
                trip[SIDE_SQUARES] += side_stake * side_stake

        stake_squares += float(stake) ** 2
        won_squares += float(won) ** 2
        net = net + won
        staked = staked + stake + side_stake
        hands = hands + 1
        peak = max(peak, net)
        drawdown = max(drawdown, peak - net)
        if won != 0:  # a push, or a hand sat out, leaves a progression where it was
            step, memory = advance(staking, step, memory, line, multiple, won)

        if extras is not None and extras.paths.shape[2] > 1:
            path = extras.paths[number, :, hands]
            path[PATH_NET] = net
            path[PATH_STAKE] = stake
            path[PATH_SIDE_STAKE] = side_stake
            if side_stake:
                path[PATH_SIDE_NET] = extras.side.nets[shoe, hand]
            else:
                path[PATH_SIDE_NET] = 0
        if net <= lowest or net >= staking.stop_win:
            if net <= broke:
                trip[STATUS] = RUINED
            elif net <= lowest:
                trip[STATUS] = STOPPED_LOSS
            else:
                trip[STATUS] = WON
            break

    variance = staking.variance * stake_squares
    if not staking.variance:  # what the hands paid then stands in for it
        variance = won_squares / float(staking.ticks) ** 2
    state.variances[number] += variance + staking.side_variance * side_squares
    if trip[STATUS] == PLAYING and hands == staking.hands:
        trip[STATUS] = OUT_OF_HANDS
    trip[NET] = net
    trip[PEAK] = peak
    trip[DRAWDOWN] = drawdown
    trip[STAKED] = staked
    trip[HANDS] = hands
    trip[STEP] = step
    trip[MEMORY] = memory
    trip[LOSSES] = losses


@kernel
def _play_leg(
    staking: Staking,
    going: Ints,
    dealt: Ints,
    stakes: Stakes,
    state: TripStates,
    extras: Extras | None,
) -> None:
    shoes_each = len(dealt) // len(going)
    for i, trip in enumerate(going):
        for shoe in range(i * shoes_each, (i + 1) * shoes_each):
            if state.trips[trip, STATUS] == PLAYING:
                play_shoe(staking, stakes, shoe, dealt[shoe], trip, state, extras)


def play_leg(
    staking: Staking, going: Ints, dealt: Ints, stakes: Stakes, state: TripStates, extras: Extras
) -> None:
    """Take the trips numbered in `going` through the next few shoes each.

    `dealt` (the hands in each shoe) and the stakes list the first trip's shoes, then the second's.
    """
    longest = int(dealt.max())
    side = extras.side
    path_length = extras.paths.shape[2]
    shoes_each = len(dealt) // len(going)
    # The most hands that any trip can have played by the end of this leg.
    reach = min(state.trips[:, HANDS].max() + shoes_each * longest, staking.hands)
    require(
        len(dealt) % len(going) == 0,
        going.max() < len(state.trips) == len(state.lines) == len(extras.paths),
        len(state.variances) == len(state.trips),
        stakes.chips.shape == stakes.nets.shape,
        len(stakes.nets) == len(dealt),
        longest <= stakes.nets.shape[1],
        not len(side.chips) or side.chips.shape == side.nets.shape == (len(dealt), longest),
        path_length == 1 or path_length > reach,
        state.lines.shape[1] >= line_room(staking, reach),
    )
    if extras.virtual_losses or len(side.chips) or path_length > 1:
        _play_leg(staking, going, dealt, stakes, state, extras)
    else:
        _play_leg(staking, going, dealt, stakes, state, None)


def line_room(staking: Staking, hands: int) -> int:
    """The entries that a Labouchere line may need after so many hands: each can add one."""
    if staking.progression == LABOUCHERE:
        return len(staking.steps) + hands + 1
    return 1
