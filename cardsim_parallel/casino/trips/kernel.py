"""Progressions, and the bankroll that they act on."""

from typing import NamedTuple

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.trips.codes import (
    DALEMBERT,
    DRAWDOWN,
    FIBONACCI,
    HANDS,
    LABOUCHERE,
    LIST,
    MARTINGALE,
    MEMORY,
    NET,
    OUT_OF_HANDS,
    PEAK,
    PLAYING,
    RUINED,
    STAKED,
    STATUS,
    STEP,
    WON,
)
from cardsim_parallel.native.jit import helper, kernel, unsigned


class Plan(NamedTuple):
    progression: int
    steps: Ints  # the stakes to walk along, or Labouchere's first line
    base: int
    ticks: int
    hands: int
    table_max: int
    bankroll: int  # in ticks, like the next
    stop_win: int


@helper
def level(plan: Plan, step: int, memory: int, line: Ints) -> int:
    """What the progression stakes now, in multiples of its base."""
    if plan.progression in (LIST, MARTINGALE, FIBONACCI):
        return int(
            plan.steps[unsigned(min(step, len(plan.steps) - 1))]
        )  # the last is past any limit
    if plan.progression == LABOUCHERE:  # the line is line[step:memory]
        return int(line[unsigned(step)] + (memory - step > 1) * line[unsigned(memory - 1)])
    return step + 1


@helper
def advance(
    plan: Plan, step: int, memory: int, line: Ints, staked: int, won: int
) -> tuple[int, int]:
    """The progression after a win or a loss of `won` ticks, on `staked` multiples of its base."""
    win = won > 0
    if plan.progression == LIST:
        return (step + 1) * (win & (step + 1 < len(plan.steps))), 0
    if plan.progression == MARTINGALE:
        return (step + 1) * (not win), 0
    if plan.progression == FIBONACCI:
        return max(step + 1 - 3 * win, 0), 0
    if plan.progression == DALEMBERT:
        return max(step + 1 - 2 * win, 0), 0
    if plan.progression == LABOUCHERE:
        line[unsigned(memory)] = staked  # it joins the line only after a loss
        step, memory = step + win, memory + 1 - 2 * win
        return (step, memory) if step < memory else new_line(plan, line)
    # Oscar's grind: memory is the cycle's net.
    one = plan.base * plan.ticks
    short = one - (memory + won)
    if short <= 0:
        return 0, 0
    return (min(step + 1, (short - 1) // one) if win else step), memory + won


@helper
def new_line(plan: Plan, line: Ints) -> tuple[int, int]:
    for i in range(len(plan.steps)):
        line[i] = plan.steps[i]
    return 0, len(plan.steps)


@helper
def play_shoe(
    plan: Plan, units: Array, nets: Array, dealt: int, trip: Ints, line: Ints, path: Ints
) -> None:
    net, peak, drawdown, staked = trip[NET], trip[PEAK], trip[DRAWDOWN], trip[STAKED]
    hands, step, memory = trip[HANDS], trip[STEP], trip[MEMORY]
    if hands == 0 and plan.progression == LABOUCHERE:
        step, memory = new_line(plan, line)
    for hand in range(min(dealt, plan.hands - hands)):
        multiple, unit = (
            min(level(plan, step, memory, line), plan.table_max),
            plan.base * units[hand],
        )
        stake = multiple * unit
        if stake > plan.table_max or stake * plan.ticks > plan.bankroll + net:
            stake = min(stake, plan.table_max, (plan.bankroll + net) // plan.ticks)
            multiple = (stake + unit - 1) // unit
        won = stake * nets[hand]
        net, staked, hands = net + won, staked + stake, hands + 1
        peak = max(peak, net)
        drawdown = max(drawdown, peak - net)
        if won != 0:  # a push, or a hand sat out, leaves a progression where it was
            step, memory = advance(plan, step, memory, line, multiple, won)
        path[unsigned(min(hands, len(path) - 1))] = net
        if plan.bankroll + net < plan.ticks or net >= plan.stop_win:
            trip[STATUS] = WON if net >= plan.stop_win else RUINED
            break
    if trip[STATUS] == PLAYING and hands == plan.hands:
        trip[STATUS] = OUT_OF_HANDS
    trip[NET], trip[PEAK], trip[DRAWDOWN], trip[STAKED] = net, peak, drawdown, staked
    trip[HANDS], trip[STEP], trip[MEMORY] = hands, step, memory


@kernel
def play_leg(
    plan: Plan,
    going: Ints,
    dealt: Ints,
    units: Array,
    nets: Array,
    trips: Ints,
    lines: Ints,
    paths: Ints,
) -> None:
    """Take the trips in `going` through the next few shoes each.

    `paths` has a column for every hand, to replay trips, or a single one to write over.
    """
    shoes_each = len(dealt) // len(going)
    for i, trip in enumerate(going):
        for shoe in range(i * shoes_each, (i + 1) * shoes_each):
            if trips[trip, STATUS] == PLAYING:
                play_shoe(
                    plan,
                    units[shoe],
                    nets[shoe],
                    dealt[shoe],
                    trips[trip],
                    lines[trip],
                    paths[trip],
                )
