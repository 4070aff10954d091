"""Playing shoes: one table look-up a hand."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import FIELD, FIELD_BITS, NO_HAND, RESULTS
from cardsim_parallel.native.jit import helper, kernel, two_at, unsigned

SIDE_BY_SIDE = 4
BANKER, PLAYER, TIE, SPACE = (np.uint8(letter) for letter in b"BPT ")


class Lookup(NamedTuple):
    """Cards are read two at a time, as `first + 256 * second`."""

    opening: Array  # by the sum of the first two such reads: where in `result` to look
    result: Bytes  # by that place plus the third read
    steps: Ints  # by result: what it adds to a shoe's progress word


@helper
def deal(points: Bytes, results: Bytes, hand: int, done: int, lookup: Lookup) -> int:
    """Play a shoe's next hand. Takes and returns the shoe's progress word."""
    gone = done & FIELD
    place = lookup.opening[two_at(points, gone) + two_at(points, gone + 2)]
    result = lookup.result[place + two_at(points, gone + 4)]
    results[unsigned(hand)] = result
    return int(done + lookup.steps[result])


@kernel
def play_shoes(
    points: Bytes,
    closing: int,
    hands_left: Bytes,
    lookup: Lookup,
    results: Bytes,
    progress: Ints,
) -> None:
    """Deal until `closing` cards are gone, then `hands_left[gone]` hands more.

    `progress` comes in as the cards burned.
    """
    for first in range(0, len(points), SIDE_BY_SIDE):
        shared = 0
        # Each hand must wait for the last, so four shoes take turns while none can be closing.
        if first + SIDE_BY_SIDE <= len(points):
            a, b, c, d = first, first + 1, first + 2, first + 3
            done_a, done_b, done_c, done_d = progress[a], progress[b], progress[c], progress[d]
            while max(done_a & FIELD, done_b & FIELD, done_c & FIELD, done_d & FIELD) < closing:
                done_a = deal(points[a], results[a], shared, done_a, lookup)
                done_b = deal(points[b], results[b], shared, done_b, lookup)
                done_c = deal(points[c], results[c], shared, done_c, lookup)
                done_d = deal(points[d], results[d], shared, done_d, lookup)
                shared += 1
            progress[a], progress[b], progress[c], progress[d] = done_a, done_b, done_c, done_d
        for shoe in range(first, min(first + SIDE_BY_SIDE, len(points))):
            hand, done = shared, progress[shoe]
            while done & FIELD < closing:
                done = deal(points[shoe], results[shoe], hand, done, lookup)
                hand += 1
            for extra in range(hands_left[done & FIELD]):
                done = deal(points[shoe], results[shoe], hand + extra, done, lookup)
            progress[shoe] = done


@kernel
def write_letters(results: Bytes, first_of: Bytes, letters: Bytes) -> None:
    """B, P, T or a space for each result. Comparisons vectorise, where a look-up would not."""
    first_player, first_tie = first_of[1], first_of[2]
    for i in range(len(results)):
        result = results[i]
        letter = BANKER if result < first_player else PLAYER
        letter = letter if result < first_tie else TIE
        letters[i] = SPACE if result == NO_HAND else letter


@helper
def pair(first: int, second: int, rank_of: Bytes) -> int:
    """NO_PAIR, PAIR or PERFECT_PAIR."""
    return int(rank_of[first] == rank_of[second]) + int(first == second)


@kernel
def add_pairs(
    cards: Bytes, rank_of: Bytes, burned: Ints, hands: Ints, used: Bytes, codes: Array
) -> None:
    """Turn results into hand codes."""
    for shoe in range(len(cards)):
        row, gone = cards[shoe], burned[shoe]
        for hand in range(hands[shoe]):
            player = pair(row[unsigned(gone)], row[unsigned(gone + 2)], rank_of)
            banker = pair(row[unsigned(gone + 1)], row[unsigned(gone + 3)], rank_of)
            gone += used[codes[shoe, hand]]
            codes[shoe, hand] += RESULTS * (3 * player + banker)


@kernel
def settle(codes: Array, gains: Ints, nets: Ints, wins: Ints) -> None:
    """For each shoe, the ticks won and the number of wins from one unit on every hand.

    `gains` holds both in one word. Rows always end in padding; looking for it keeps the compiler
    from vectorising the look-ups, which measured slower.
    """
    for shoe in range(len(codes)):
        hand = total = 0
        while codes[shoe, unsigned(hand)] != NO_HAND:
            total += gains[codes[shoe, unsigned(hand)]]
            hand += 1
        nets[shoe], wins[shoe] = total >> FIELD_BITS, total & FIELD


@kernel
def count_codes(codes: Array, hands: Ints, histogram: Ints) -> None:
    for shoe in range(len(codes)):
        for hand in range(hands[shoe]):
            histogram[codes[shoe, hand]] += 1
