"""Keeping counts through a shoe, and betting them at every trigger at once.

Two counts are kept in one number, as `first + 2^32 * second`, since that costs no more than one.
Each step is a short loop of its own, which runs far quicker than one loop doing them all.
"""

import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.bets.dealt import Seen
from cardsim_parallel.casino.bets.kernel import COUNTED, COUNTED_BITS, holds_hands
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import read_two, unsigned

SECOND_SHIFT = 32
TABLE = 80  # more than there are kinds of card
HANDS_A_VECTOR = 16  # scratch rows are padded to a multiple of this, so loops run in whole vectors


class TagTables(NamedTuple):
    by_card: Ints
    start: int  # the running count after the shuffle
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
    """Room for the work on one shoe, which each shoe uses in turn."""

    running: Ints  # by hand, like the next
    per_count: Floats
    met: Array  # by count and hand
    by_met: Ints  # gain words, by count and the number of triggers met


def tag_tables(by_card: Ints, start: int, pack: Pack) -> TagTables:
    unseen = np.arange(pack.cards, 0, -1)  # by cards seen
    return TagTables(by_card, start, len(pack.deck) / unseen)


def _two_card_tags(by_card: Ints, seen: Seen) -> Ints | None:
    """Make a table of the tags of two cards at once. None, unless all hands have four to six cards.

    Three reads of two cards cover such a hand with no branch. The entry at
    `TABLE * n + first + 256 * second` adds up the first `n` of those two cards.
    """
    if not set(seen.cards_of.tolist()) <= {0, 4, 5, 6}:
        return None
    kinds = len(by_card)
    of_two = np.zeros((kinds, 256), np.int64)
    of_two[:, TABLE : TABLE + kinds] = by_card
    of_two[:, 2 * TABLE : 2 * TABLE + kinds] = by_card + by_card[:, None]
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
    """Keep the count through one shoe.

    Before each hand, it notes the running count in `running`, and in `per_count` the factor that
    makes that a true count. `of_two` comes from `_two_card_tags`.
    """
    shown = seen.shown[shoe]
    row = cards[shoe, seen.burned[shoe] :]
    sizes = seen.sizes[shoe]
    count = shown * tables.by_card[cards[shoe, 0]]  # `shown` is 0 or 1, which saves a branch
    count += tables.start
    gone = 0  # cards dealt since the burn
    by_gone = tables.per_count[shown:]
    for hand in range(seen.hands[shoe]):
        running[hand] = count
        per_count[hand] = by_gone[unsigned(gone)]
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
    """Give the true count of one system of tags before each hand, by shoe and hand."""
    require(seen.fits(cards), seen.shown.max(initial=0) <= 1)
    running = np.zeros(seen.sizes.shape, np.int64)
    per_count = np.zeros(seen.sizes.shape)
    of_two = _two_card_tags(tables.by_card, seen)
    _true_counts(cards, tables, of_two, seen, running, per_count)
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
    """Make a Bettor, with room for its results at so many `triggers`. `pays` is by code."""
    largest_pay = max(int(np.abs(pays).max()), 1)
    largest_total = largest_pay * codes.shape[1]
    dtype = np.int16 if largest_total < 2**15 else np.int64  # narrow tables add up quicker
    bets, nets = np.empty((2, len(codes), triggers), dtype)
    gains = (pays << COUNTED_BITS) + 1
    return Bettor(scale, offset, codes, gains, bets, nets)


def bet_counts(
    cards: Bytes, tables: TagTables, seen: Seen, first: Bettor, second: Bettor | None
) -> None:
    """Fill in each bettor's `bets` and `nets`: the hands that it bets on, and the ticks won."""
    bettors = [first]
    if second is not None:
        bettors.append(second)
    hands = math.ceil(int(seen.hands.max()) / HANDS_A_VECTOR) * HANDS_A_VECTOR
    require(
        seen.fits(cards),
        seen.shown.max() <= 1,
        all(holds_hands(each.codes, seen.hands) for each in bettors),
    )
    most_triggers = max(each.bets.shape[1] for each in bettors)
    scratch = Scratch(
        running=np.zeros(hands, np.int64),
        per_count=np.zeros(hands),
        met=np.zeros((2, hands), np.uint32),
        by_met=np.zeros((2, 1 + most_triggers), np.int64),
    )
    of_two = _two_card_tags(tables.by_card, seen)
    _bet_counts(cards, tables, of_two, seen, first, second, scratch)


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
    """Note how many triggers each hand meets. `which` is 0 for the first count, or else 1."""
    triggers = bettor.bets.shape[1]
    shift = which * SECOND_SHIFT
    borrowed = (1 << shift) >> 1  # a negative first count takes one from the second
    for hand in range(len(scratch.running)):
        count = np.int32((scratch.running[hand] + borrowed) >> shift)
        met = count * scratch.per_count[hand] * bettor.scale + bettor.offset
        # These two keep it from 0 to `triggers`, in a form that compiles with no branch.
        met = met if met < triggers else triggers
        scratch.met[which, hand] = np.int32(met if met > 0.0 else 0.0)


@helper
def add_up_triggers(bettor: Bettor, shoe: int, by_met: Ints) -> None:
    """Write one shoe's results from the gain words in `by_met`, and clear those for the next.

    A hand counts for the highest trigger it met, and for every lower one.
    """
    triggers = bettor.bets.shape[1]
    total = 0
    by_met[0] = 0
    for trigger in range(triggers, 0, -1):
        total += by_met[unsigned(trigger)]
        by_met[unsigned(trigger)] = 0
        bettor.bets[shoe, unsigned(trigger - 1)] = total & COUNTED
        bettor.nets[shoe, unsigned(trigger - 1)] = total >> COUNTED_BITS
