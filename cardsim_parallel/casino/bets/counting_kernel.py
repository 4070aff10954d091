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
TABLE = 80  # more than there are kinds of card


class TagTables(NamedTuple):
    by_card: Ints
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


def tag_tables(by_card: Ints, decks: int) -> TagTables:
    return TagTables(by_card, DECK / np.arange(DECK * decks, 0, -1))


def _two_card_tags(by_card: Ints, seen: Seen) -> Ints | None:
    """For hands that all have four to six cards, which three reads of two cover with no branch.

    The entry at `TABLE * n + first + 256 * second` adds up the first `n` of those two cards.
    """
    if not set(seen.cards_of.tolist()) <= {0, 4, 5, 6}:
        return None
    of_two, cards = np.zeros((len(by_card), 256), np.int64), len(by_card)
    of_two[:, TABLE : TABLE + cards] = by_card
    of_two[:, 2 * TABLE : 2 * TABLE + cards] = by_card + by_card[:, None]
    return of_two.reshape(-1)


@helper
def count_shoe(
    cards: Bytes,
    shoe: int,
    seen: Seen,
    tables: TagTables,
    of_two: Ints | None,
    running: Ints,
    per_count: Floats,
) -> None:
    """Note the count before each hand."""
    shown, row, sizes = seen.shown[shoe], cards[shoe, seen.burned[shoe] :], seen.sizes[shoe]
    count, gone, by_gone = shown * tables.by_card[cards[shoe, 0]], 0, tables.per_count[shown:]
    for hand in range(seen.hands[shoe]):
        running[hand], per_count[hand] = count, by_gone[unsigned(gone)]
        size = seen.cards_of[sizes[hand]]
        if of_two is None:
            for card in row[gone : gone + size]:
                count += tables.by_card[card]
        else:
            count += of_two[2 * TABLE + read_two(row, gone)]
            count += of_two[2 * TABLE + read_two(row, gone + 2)]
            count += of_two[unsigned(TABLE * (size - 4) + read_two(row, gone + 4))]
        gone += size


def true_counts(cards: Bytes, tables: TagTables, seen: Seen) -> Floats:
    """Of one count, by shoe and hand."""
    require(seen.fits(cards), seen.shown.max(initial=0) <= 1)
    running, per_count = np.zeros(seen.sizes.shape, np.int64), np.zeros(seen.sizes.shape)
    _true_counts(cards, tables, _two_card_tags(tables.by_card, seen), seen, running, per_count)
    return running * per_count


@kernel
def _true_counts(
    cards: Bytes,
    tables: TagTables,
    of_two: Ints | None,
    seen: Seen,
    running: Ints,
    per_count: Floats,
) -> None:
    for shoe in range(len(cards)):
        count_shoe(cards, shoe, seen, tables, of_two, running[shoe], per_count[shoe])


def bettor(scale: float, offset: float, triggers: int, codes: Array, pays: Ints) -> Bettor:
    """With room for its results."""
    fits = max(int(np.abs(pays).max()), 1) * codes.shape[1] < 2**15  # narrow tables add up quicker
    bets, nets = np.empty((2, len(codes), triggers), np.int16 if fits else np.int64)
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
    _bet_counts(cards, tables, _two_card_tags(tables.by_card, seen), seen, first, second, scratch)


@kernel
def _bet_counts(
    cards: Bytes,
    tables: TagTables,
    of_two: Ints | None,
    seen: Seen,
    first: Bettor,
    second: Bettor | None,
    scratch: Scratch,
) -> None:
    for shoe in range(len(cards)):
        count_shoe(cards, shoe, seen, tables, of_two, scratch.running, scratch.per_count)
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
