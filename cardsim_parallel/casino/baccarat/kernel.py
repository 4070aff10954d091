"""Playing shoes: one table look-up a hand."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints
from cardsim_parallel.casino.baccarat.codes import MOST_CARDS, RESULTS
from cardsim_parallel.casino.bets.bet import NO_HAND
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.cards.text import RANK_OF
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned

SIDE_BY_SIDE = 4
BANKER = np.uint8(ord("B"))
PLAYER = np.uint8(ord("P"))
TIE = np.uint8(ord("T"))
SPACE = np.uint8(ord(" "))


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
    results = played.results
    gone = played.gone
    for first in range(0, len(points), SIDE_BY_SIDE):
        shared = 0  # hands that each of the four shoes has been dealt in turn
        # Each hand must wait for the last, so four shoes take turns while none can be closing.
        if first + SIDE_BY_SIDE <= len(points):
            a = first
            b = first + 1
            c = first + 2
            d = first + 3
            gone_a = gone[a]
            gone_b = gone[b]
            gone_c = gone[c]
            gone_d = gone[d]
            while max(gone_a, gone_b, gone_c, gone_d) < closing:
                room = closing - 1 - max(gone_a, gone_b, gone_c, gone_d)
                for _ in range(1 + room // MOST_CARDS):
                    gone_a = deal(points[a], results[a], shared, gone_a, lookup)
                    gone_b = deal(points[b], results[b], shared, gone_b, lookup)
                    gone_c = deal(points[c], results[c], shared, gone_c, lookup)
                    gone_d = deal(points[d], results[d], shared, gone_d, lookup)
                    shared += 1
            gone[a] = gone_a
            gone[b] = gone_b
            gone[c] = gone_c
            gone[d] = gone_d
        # Then each shoe is finished alone.
        for shoe in range(first, min(first + SIDE_BY_SIDE, len(points))):
            hand = shared
            so_far = gone[shoe]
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
    """Deal each shoe until `closing` cards are gone, then `hands_left[gone]` hands more.

    Args:
        points: By shoe and card.
        burned: By shoe, the cards gone before the first hand.
        closing: The cards gone from which a shoe's last hands are counted.
        hands_left: By the cards gone, how many those last hands are.
        lookup: The tables that give a hand's result.
        width: The hands that each shoe's row of results has room for.
    """
    # The most cards that can be gone when a shoe starts to close.
    latest = int(burned.max(initial=0))
    if closing:
        latest = max(closing + MOST_CARDS - 1, latest)
    closings = np.arange(closing, latest + 1)
    cards_needed = closings + MOST_CARDS * hands_left[closings].astype(int)
    require(
        len(burned) == len(points),
        (cards_needed <= points.shape[1]).all(),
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
    first_player = first_of[1]
    first_tie = first_of[2]
    for shoe in range(len(results)):
        # Narrow sums without branches vectorise well.
        banker = np.uint16(0)
        decided = np.uint16(0)
        for hand in range(results.shape[1]):
            banker = np.uint16(banker + (results[shoe, hand] < first_player))
            decided = np.uint16(decided + (results[shoe, hand] < first_tie))
        wins[0, shoe] = banker
        wins[1, shoe] = decided


@kernel
def _write_letters(results: Bytes, first_of: Bytes, letters: Bytes) -> None:
    # Comparisons vectorise, where a look-up would not.
    first_player = first_of[1]
    first_tie = first_of[2]
    for i in range(len(results)):
        result = results[i]
        letter = PLAYER
        if result < first_player:
            letter = BANKER
        if result >= first_tie:
            letter = TIE
        if result == NO_HAND:
            letter = SPACE
        letters[i] = letter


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
    """Class two cards as NO_PAIR, PAIR or PERFECT_PAIR (0, 1 or 2), without a branch."""
    return int(rank_of[first] == rank_of[second]) + int(first == second)


@kernel
def _add_pairs(cards: Bytes, rank_of: Bytes, seen: Seen, codes: Array) -> None:
    for shoe in range(len(cards)):
        gone = seen.burned[shoe]
        for hand in range(seen.hands[shoe]):
            next_cards = cards[shoe, gone:]
            gone += seen.cards_of[seen.sizes[shoe, hand]]
            player = pair(next_cards[0], next_cards[2], rank_of)
            banker = pair(next_cards[1], next_cards[3], rank_of)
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
            next_cards = cards[shoe, gone:]
            next_points = points[shoe, gone:]
            gone += seen.cards_of[seen.sizes[shoe, hand]]
            player = class_of[next_cards[0], next_cards[2]]
            banker = class_of[next_cards[1], next_cards[3]]
            found[shoe, hand] = lines[player, banker, next_points[4], next_points[5]]
