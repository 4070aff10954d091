"""Playing shoes: one table look-up a hand."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import (
    FIELD,
    MOST_CARDS,
    RESULTS,
)
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.cards.text import RANK_OF
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned

SIDE_BY_SIDE = 4
BANKER, PLAYER, TIE, SPACE = (np.uint8(letter) for letter in b"BPT ")


class Lookup(NamedTuple):
    """From a hand's six cards to its result. `tables.paired_tables` explains the first two."""

    opening: Array  # by the sum of the first two reads of two cards: where in `result` to look
    result: Bytes  # by that place plus the third read
    steps: Ints  # by result: what it adds to a shoe's progress word


@helper
def deal(points: Bytes, results: Bytes, hand: int, done: int, lookup: Lookup) -> int:
    """Play a shoe's next hand. Takes and returns the shoe's progress word."""
    gone = done & FIELD
    place = lookup.opening[read_two(points, gone) + read_two(points, gone + 2)]
    result = lookup.result[place + read_two(points, gone + 4)]
    results[unsigned(hand)] = result
    return int(done + lookup.steps[result])


@kernel
def _play_shoes(
    points: Bytes,
    closing: int,
    hands_left: Bytes,
    lookup: Lookup,
    results: Bytes,
    progress: Ints,
) -> None:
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


def play_shoes(
    points: Bytes, burned: Ints, closing: int, hands_left: Bytes, lookup: Lookup, width: int
) -> tuple[Bytes, Ints]:
    """Deal until `closing` cards are gone, then `hands_left[gone]` hands more.

    Returns each shoe's results, padded to `width` with NO_HAND, and its last progress word.
    """
    # The most cards that can be gone when a shoe starts to close.
    latest = max(closing + MOST_CARDS - 1 if closing else 0, int(burned.max(initial=0)))
    closings = np.arange(closing, latest + 1)
    require(
        len(burned) == len(points),
        (closings + MOST_CARDS * hands_left[closings].astype(int) <= points.shape[1]).all(),
        points.shape[1] <= 4 * width,  # a hand takes four cards or more, so padding is left
    )
    results, progress = np.full((len(points), width), NO_HAND, np.uint8), burned.copy()
    _play_shoes(points, closing, hands_left, lookup, results, progress)
    return results, progress


@kernel
def _write_letters(results: Bytes, first_of: Bytes, letters: Bytes) -> None:
    # Comparisons vectorise, where a look-up would not.
    first_player, first_tie = first_of[1], first_of[2]
    for i in range(len(results)):
        result = results[i]
        letter = BANKER if result < first_player else PLAYER
        letter = letter if result < first_tie else TIE
        letters[i] = SPACE if result == NO_HAND else letter


def write_letters(results: Bytes, first_of: Bytes) -> Bytes:
    """B, P, T or a space for each result. `first_of` is each winner's first result."""
    require(len(first_of) == 3)
    letters = np.empty_like(results)
    _write_letters(results.reshape(-1), first_of, letters.reshape(-1))
    return letters


def add_pairs(cards: Bytes, seen: Seen, results: Bytes) -> Array:
    """The hand codes of the results that these cards gave."""
    require(seen.fits(cards), results.shape == seen.sizes.shape)
    codes = results.astype(np.uint16)
    _add_pairs(cards, RANK_OF, seen, codes)
    return codes


@helper
def pair(first: int, second: int, rank_of: Bytes) -> int:
    """NO_PAIR, PAIR or PERFECT_PAIR."""
    return int(rank_of[first] == rank_of[second]) + int(first == second)


@kernel
def _add_pairs(cards: Bytes, rank_of: Bytes, seen: Seen, codes: Array) -> None:
    for shoe in range(len(cards)):
        gone = seen.burned[shoe]
        for hand in range(seen.hands[shoe]):
            four = cards[shoe, gone:]
            gone += seen.cards_of[seen.sizes[shoe, hand]]
            player, banker = pair(four[0], four[2], rank_of), pair(four[1], four[3], rank_of)
            codes[shoe, hand] += RESULTS * (3 * player + banker)


def find_lines(cards: Bytes, points: Bytes, seen: Seen, class_of: Bytes, lines: Bytes) -> Bytes:
    """The line that each hand meets. The tables are a LineFinder's, but by what `cards` holds."""
    require(seen.fits(cards), cards.shape == points.shape)
    found = np.full(seen.sizes.shape, NO_HAND, np.uint8)
    _find_lines(cards, points, seen, class_of, lines, found)
    return found


@kernel
def _find_lines(
    cards: Bytes, points: Bytes, seen: Seen, class_of: Bytes, lines: Bytes, found: Bytes
) -> None:
    for shoe in range(len(cards)):
        gone = seen.burned[shoe]
        for hand in range(seen.hands[shoe]):
            six, worth = cards[shoe, gone:], points[shoe, gone:]
            gone += seen.cards_of[seen.sizes[shoe, hand]]
            player, banker = class_of[six[0], six[2]], class_of[six[1], six[3]]
            found[shoe, hand] = lines[player, banker, worth[4], worth[5]]
