"""Playing shoes: one table look-up a hand."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import MOST_CARDS, RESULTS
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.cards.text import RANK_OF
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned

SIDE_BY_SIDE = 4
BANKER, PLAYER, TIE, SPACE = (np.uint8(letter) for letter in b"BPT ")


class Lookup(NamedTuple):
    """From a hand's six cards to its result. `tables.paired_tables` explains the two tables."""

    opening: Array  # by the sum of the first two reads of two cards: where in `ending` to look
    ending: Array  # by that place plus the third read: the cards used + 256 * the result


class Played(NamedTuple):
    results: Bytes  # by shoe and hand, padded with NO_HAND
    hands: Ints  # by shoe, like the next
    gone: Ints  # cards


@helper
def deal(points: Bytes, results: Bytes, hand: int, gone: int, lookup: Lookup) -> int:
    """Play a shoe's next hand. Takes and returns the cards gone."""
    place = lookup.opening[read_two(points, gone) + read_two(points, gone + 2)]
    ending = lookup.ending[place + read_two(points, gone + 4)]
    results[unsigned(hand)] = ending >> 8
    return int(gone + (ending & 255))


@kernel
def _play_shoes(
    points: Bytes, closing: int, hands_left: Bytes, lookup: Lookup, played: Played
) -> None:
    results, gone = played.results, played.gone
    for first in range(0, len(points), SIDE_BY_SIDE):
        shared = 0
        # Each hand must wait for the last, so four shoes take turns while none can be closing.
        if first + SIDE_BY_SIDE <= len(points):
            a, b, c, d = first, first + 1, first + 2, first + 3
            gone_a, gone_b, gone_c, gone_d = gone[a], gone[b], gone[c], gone[d]
            while max(gone_a, gone_b, gone_c, gone_d) < closing:
                room = closing - 1 - max(gone_a, gone_b, gone_c, gone_d)
                for _ in range(1 + room // MOST_CARDS):
                    gone_a = deal(points[a], results[a], shared, gone_a, lookup)
                    gone_b = deal(points[b], results[b], shared, gone_b, lookup)
                    gone_c = deal(points[c], results[c], shared, gone_c, lookup)
                    gone_d = deal(points[d], results[d], shared, gone_d, lookup)
                    shared += 1
            gone[a], gone[b], gone[c], gone[d] = gone_a, gone_b, gone_c, gone_d
        for shoe in range(first, min(first + SIDE_BY_SIDE, len(points))):
            hand, so_far = shared, gone[shoe]
            while so_far < closing:
                so_far = deal(points[shoe], results[shoe], hand, so_far, lookup)
                hand += 1
            played.hands[shoe] = hand + hands_left[so_far]
            for last in range(hand, played.hands[shoe]):
                so_far = deal(points[shoe], results[shoe], last, so_far, lookup)
            gone[shoe] = so_far


def play_shoes(
    points: Bytes, burned: Ints, closing: int, hands_left: Bytes, lookup: Lookup, width: int
) -> Played:
    """Deal until `closing` cards are gone, then `hands_left[gone]` hands more."""
    # The most cards that can be gone when a shoe starts to close.
    latest = max(closing + MOST_CARDS - 1 if closing else 0, int(burned.max(initial=0)))
    closings = np.arange(closing, latest + 1)
    require(
        len(burned) == len(points),
        (closings + MOST_CARDS * hands_left[closings].astype(int) <= points.shape[1]).all(),
        points.shape[1] <= 4 * width,  # a hand takes four cards or more
    )
    results = np.full((len(points), width), NO_HAND, np.uint8)
    played = Played(results, np.empty_like(burned), burned.copy())
    _play_shoes(points, closing, hands_left, lookup, played)
    return played


def count_wins(results: Bytes, first_of: Bytes) -> Ints:
    """By shoe: the hands that Banker won, and those that either side won."""
    require(len(first_of) == 3, results.shape[1] < 2**16)
    wins = np.empty((2, len(results)), np.int64)
    _count_wins(results, first_of, wins)
    return wins


@kernel
def _count_wins(results: Bytes, first_of: Bytes, wins: Ints) -> None:
    first_player, first_tie = first_of[1], first_of[2]
    for shoe in range(len(results)):
        banker = decided = np.uint16(0)  # narrow sums vectorise well
        for result in range(results.shape[1]):
            banker = np.uint16(banker + (results[shoe, result] < first_player))
            decided = np.uint16(decided + (results[shoe, result] < first_tie))
        wins[0, shoe], wins[1, shoe] = banker, decided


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
