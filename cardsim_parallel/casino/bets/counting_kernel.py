"""Keeping counts through a shoe, and betting them at every trigger at once.

Two counts are kept in one number, as `first + 2^32 * second`, since that costs no more than one.
Each step is a short loop of its own, which runs far quicker than one loop doing them all.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.bets.kernel import COUNTED, COUNTED_BITS, holds_hands
from cardsim_parallel.casino.cards.text import DECK
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned

SECOND_SHIFT = 32
READS = 3  # of two cards each, which cover most hands with no branch


class TagTables(NamedTuple):
    by_card: Ints  # the tags
    # Three tables by `first + 256 * second`, in each other's gaps: no tag, the first card's, both.
    of_two: Ints
    # By a hand's size: the table for each read, so that no later card is counted; then its cards.
    reads: Bytes
    per_count: Floats  # by cards seen: what makes a running count a true one


class Bettor(NamedTuple):
    """One count. The triggers met are `true count * scale + offset`, rounded down."""

    scale: float
    offset: float
    codes: Array  # by shoe and hand
    gains: Ints  # by code: the gain word of one bet on that hand
    bets: Array  # by shoe and trigger, like the next
    nets: Array


class Scratch(NamedTuple):
    running: Ints  # by hand, like the next
    per_count: Floats
    met: Array  # by count and hand
    by_met: Ints  # gain words, by count and the number of triggers met


def tag_tables(by_card: Ints, seen: Seen, decks: int) -> TagTables:
    cards = len(by_card)
    of_two = np.zeros((cards, 256), np.int64)
    of_two[:, cards : 2 * cards] = by_card
    of_two[:, 2 * cards : 3 * cards] = by_card + by_card[:, None]
    within_hand = (seen.cards_of[:, None] - 2 * np.arange(READS)).clip(0, 2)
    reads = np.column_stack([cards * within_hand, seen.cards_of]).astype(np.uint8)
    return TagTables(
        by_card, of_two.reshape(-1), reads.reshape(-1), DECK / np.arange(DECK * decks, 0, -1)
    )


@helper
def count_shoe(
    cards: Bytes, shoe: int, seen: Seen, tables: TagTables, running: Ints, per_count: Floats
) -> None:
    """Note the count before each hand."""
    shown, row, sizes = seen.shown[shoe], cards[shoe, seen.burned[shoe] :], seen.sizes[shoe]
    count, gone, by_gone = shown * tables.by_card[cards[shoe, 0]], 0, tables.per_count[shown:]
    for hand in range(seen.hands[shoe]):
        running[hand], per_count[hand] = count, by_gone[unsigned(gone)]
        first = (READS + 1) * sizes[hand]
        for read in range(READS):
            table = tables.reads[unsigned(first + read)]
            count += tables.of_two[table + read_two(row, gone + 2 * read)]
        size = tables.reads[unsigned(first + READS)]
        if size > 2 * READS:
            for extra in range(gone + 2 * READS, gone + size):
                count += tables.by_card[row[extra]]
        gone += size


def true_counts(cards: Bytes, tables: TagTables, seen: Seen) -> Floats:
    """Of one count, by shoe and hand."""
    require(seen.fits(cards), seen.shown.max(initial=0) <= 1)
    running, per_count = np.zeros(seen.sizes.shape, np.int64), np.zeros(seen.sizes.shape)
    _true_counts(cards, tables, seen, running, per_count)
    return running * per_count


@kernel
def _true_counts(
    cards: Bytes, tables: TagTables, seen: Seen, running: Ints, per_count: Floats
) -> None:
    for shoe in range(len(cards)):
        count_shoe(cards, shoe, seen, tables, running[shoe], per_count[shoe])


def bettor(scale: float, offset: float, triggers: int, codes: Array, pays: Ints) -> Bettor:
    """With room for its results."""
    fits = int(np.abs(pays).max()) * codes.shape[1] < 2**31  # narrow tables add up quicker
    bets, nets = np.empty((2, len(codes), triggers), np.int32 if fits else np.int64)
    return Bettor(scale, offset, codes, (pays << COUNTED_BITS) + 1, bets, nets)


def bet_counts(
    cards: Bytes, tables: TagTables, seen: Seen, first: Bettor, second: Bettor | None
) -> None:
    """Fill in the hands that each bets on, and the ticks that it wins."""
    both, hands = (first, second or first), -(-int(seen.hands.max()) // 16) * 16  # whole vectors
    require(
        seen.fits(cards),
        seen.shown.max() <= 1,
        all(holds_hands(x.codes, seen.hands) for x in both),
    )
    met = np.zeros((2, hands), np.uint32)
    by_met = np.zeros((2, 1 + max(x.bets.shape[1] for x in both)), np.int64)
    scratch = Scratch(np.zeros(hands, np.int64), np.zeros(hands), met, by_met)
    _bet_counts(cards, tables, seen, first, second, scratch)


@kernel
def _bet_counts(
    cards: Bytes,
    tables: TagTables,
    seen: Seen,
    first: Bettor,
    second: Bettor | None,
    scratch: Scratch,
) -> None:
    for shoe in range(len(cards)):
        count_shoe(cards, shoe, seen, tables, scratch.running, scratch.per_count)
        meet_triggers(first, 0, scratch)
        if second is not None:
            meet_triggers(second, 1, scratch)
        # Each addition waits for the last to the same place, so the two counts take turns.
        for hand in range(seen.hands[shoe]):
            scratch.by_met[0, scratch.met[0, hand]] += first.gains[first.codes[shoe, hand]]
            if second is not None:
                scratch.by_met[1, scratch.met[1, hand]] += second.gains[second.codes[shoe, hand]]
        add_up_triggers(first, shoe, scratch.by_met[0])
        if second is not None:
            add_up_triggers(second, shoe, scratch.by_met[1])


@helper
def meet_triggers(bettor: Bettor, which: int, scratch: Scratch) -> None:
    triggers, shift = bettor.bets.shape[1], which * SECOND_SHIFT
    borrowed = (1 << shift) >> 1  # a negative first count takes one from the second
    for hand in range(len(scratch.running)):
        count = np.int32((scratch.running[hand] + borrowed) >> shift)
        met = count * scratch.per_count[hand] * bettor.scale + bettor.offset
        met = met if met < triggers else triggers
        scratch.met[which, hand] = np.int32(met if met > 0.0 else 0.0)


@helper
def add_up_triggers(bettor: Bettor, shoe: int, by_met: Ints) -> None:
    """A hand counts for the highest trigger it met, and for every lower one."""
    triggers, total = bettor.bets.shape[1], 0
    by_met[0] = 0
    for trigger in range(triggers, 0, -1):
        total += by_met[unsigned(trigger)]
        by_met[unsigned(trigger)] = 0
        bettor.bets[shoe, unsigned(trigger - 1)] = total & COUNTED
        bettor.nets[shoe, unsigned(trigger - 1)] = total >> COUNTED_BITS
