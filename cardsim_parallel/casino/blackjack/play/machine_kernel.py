"""Playing one seat by the state machine of machine.py: one look-up a card.

An entry holds, from its low bits up:

    | the next state, 18 | LEAVE, 1 | CHOICE, 1 | the net, if the round ends, 12 |

A round ends in START, which is 0. So its last entry plus the cards gone is all that is logged.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.blackjack.play.kernel import (
    Counter,
    Deal,
    Round,
    Rounds,
    aces_among,
    betting_count,
    count_cards,
    count_now,
    play_round,
    room_for_rounds,
    take_seats,
)
from cardsim_parallel.casino.blackjack.play.tables import Tables
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned

LANES = 4  # each card must wait for the last, so this many shoes take turns
START = 0
# State n + 1, up to this, lets n cards go by and then starts a round. No round has so many.
MOST_SKIPPED = 200
# The parts of an entry, as drawn above.
LEAVE = 1 << 18
CHOICE = 1 << 19
NET_SHIFT = 20
LARGEST_NET = 2**11 - 1
STATE = (1 << NET_SHIFT) - 1  # picks an entry's state, with its two doors


class Machine(NamedTuple):
    entries: Array  # int32, by state + card
    state_size: int  # states lie so far apart
    by_count: Bytes  # the rows of `Tables.by_count`, and then `Tables.insures`
    choice_row: Array  # by choice, like the next two
    choice_hole: Array
    choice_entries: Array  # and by what its row gives


class Lanes(NamedTuple):
    """Scratch, with a row for each lane."""

    state: Ints
    logged: Ints  # rounds
    log: Array  # a word for each round. The word after the last is rewritten at every card
    running: Array
    net: Array  # for the plain kernel, which all lanes share


@helper
def take_card(
    state: int,
    logged: int,
    lane: int,
    cards: Bytes,
    gone: int,  # with this card
    lanes: Lanes,
    machine: Machine,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
) -> tuple[int, int]:
    """Move a lane on by one card. Returns its new state, and the rounds that it has logged."""
    entry = int(machine.entries[unsigned(state + cards[unsigned(gone - 1)])])
    if counter is not None:
        while entry & CHOICE:
            choice = unsigned((entry & STATE) - CHOICE)
            # `count_now` needs no true start, seats or up card while the shoe lasts.
            now = Round(cards, lanes.running[lane], 0, 1, 0, machine.choice_hole[choice])
            count = unsigned(count_now(deal, tables, counter, now, gone))
            play = machine.by_count[unsigned(machine.choice_row[choice]), count]
            entry = int(machine.choice_entries[choice, play])
    # Every card is logged, and only a round's last is kept, which saves an unforeseeable branch.
    lanes.log[lane, unsigned(logged)] = entry + gone
    state = entry & STATE
    return state, logged + (state == START)


@helper
def play_plainly(
    lane: int,
    cards: Bytes,
    gone: int,
    lanes: Lanes,
    state_size: int,
    played: Rounds,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
) -> None:
    """Play the round that a lane has left, from its first card. The machine then skips the rest."""
    logged = lanes.logged[lane]
    if logged:
        start = lanes.log[lane, logged - 1] & STATE
    else:
        start = deal.burn
    running = lanes.running[lane]
    notes = played.notes[0]
    end, _ = play_round(cards, running, start, 1, lanes.net, notes, deal, tables, counter)
    lanes.log[lane, logged] = (lanes.net[0] << NET_SHIFT) + end
    lanes.state[lane] = state_size * (1 + end - gone)
    lanes.logged[lane] = logged + 1


@helper
def read_log(
    lane: int,
    shoe: int,
    cards: Bytes,
    lanes: Lanes,
    played: Rounds,
    deal: Deal,
    counter: Counter | None,
) -> None:
    """Fill in a shoe's rounds up to its cut card, as the plain kernel would have."""
    log = lanes.log[lane]
    depth = lanes.running.shape[1] - 1
    log[lanes.logged[lane]] = depth + 1  # a round that the cards did not finish
    rounds = 0
    start = deal.burn
    gone = deal.burn
    seated = False
    aces = 0
    while gone < deal.cut:
        at = unsigned(rounds)
        if counter is not None:
            aces += aces_among(cards, start, gone, counter.is_ace, counter.ace_adjust)
            count = betting_count(deal, counter, lanes.running[lane], gone, aces)
            if count <= counter.leave:
                break
            _, seated = take_seats(count, seated, counter, played, shoe, at)
        start = gone
        played.starts[shoe, at] = start
        word = log[at]
        gone = word & STATE
        played.nets[shoe, at, 0] = word >> NET_SHIFT
        rounds += 1
    if gone > depth:  # the last round was not finished
        rounds -= 1
    played.rounds[shoe] = rounds
    played.last_start[shoe] = start
    played.needed[shoe] = gone


@kernel
def _run_machine(
    shoes: Bytes,
    machine: Machine,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    lanes: Lanes,
    played: Rounds,
) -> None:
    last = len(shoes) - 1
    depth = shoes.shape[1]
    for first in range(0, len(shoes), LANES):
        # Where the shoes run out, the spare lanes repeat the last one.
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for lane in range(LANES):
            lanes.state[lane] = lanes.logged[lane] = 0
            if counter is not None:
                count_cards(shoes[rows[lane]], deal.burn, counter, lanes.running[lane])
        gone = deal.burn
        while gone < depth:
            # The four lanes are written out, so that their states and the rounds logged in each
            # can stay in registers.
            a, b, c, d = four(lanes.state)
            in_a, in_b, in_c, in_d = four(lanes.logged)
            while gone < depth and not (a | b | c | d) & LEAVE:
                gone += 1
                a, in_a = take_card(
                    a, in_a, 0, shoes[rows[0]], gone, lanes, machine, deal, tables, counter
                )
                b, in_b = take_card(
                    b, in_b, 1, shoes[rows[1]], gone, lanes, machine, deal, tables, counter
                )
                c, in_c = take_card(
                    c, in_c, 2, shoes[rows[2]], gone, lanes, machine, deal, tables, counter
                )
                d, in_d = take_card(
                    d, in_d, 3, shoes[rows[3]], gone, lanes, machine, deal, tables, counter
                )
            put_four(lanes.state, a, b, c, d)
            put_four(lanes.logged, in_a, in_b, in_c, in_d)
            for lane in range(LANES):
                if lanes.state[lane] == LEAVE:
                    play_plainly(
                        lane,
                        shoes[rows[lane]],
                        gone,
                        lanes,
                        machine.state_size,
                        played,
                        deal,
                        tables,
                        counter,
                    )
        for lane in range(LANES):
            read_log(lane, rows[lane], shoes[rows[lane]], lanes, played, deal, counter)


@helper
def four(row: Ints) -> tuple[int, int, int, int]:
    return row[0], row[1], row[2], row[3]


@helper
def put_four(row: Ints, a: int, b: int, c: int, d: int) -> None:
    row[0] = a
    row[1] = b
    row[2] = c
    row[3] = d


def run_machine(
    shoes: Bytes, machine: Machine, deal: Deal, tables: Tables, counter: Counter | None
) -> Rounds:
    """Play whole rows of cards as `play_shoes` does, except that `dealers_turn` is unset."""
    depth = shoes.shape[1]
    require(
        deal.others + deal.ours == 1,
        deal.cut <= depth <= deal.size,
        len(machine.entries) <= LEAVE,
        tables.largest_net <= LARGEST_NET,
    )
    played = room_for_rounds(shoes, deal, tables, counter, keep_notes=False)
    state, logged = np.zeros((2, LANES), np.int64)
    lanes = Lanes(
        state=state,
        logged=logged,
        log=np.empty((LANES, depth // 3 + 2), np.int32),  # a round takes three cards at least
        running=np.empty((LANES, depth + 1), np.int32),
        net=np.zeros(1, np.int64),
    )
    _run_machine(shoes, machine, deal, tables, counter, lanes, played)
    return played
