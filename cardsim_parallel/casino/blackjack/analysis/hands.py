"""Every unbusted hand, as a multiset: the order of its cards changes none of its chances."""

from collections.abc import Iterable

import numpy as np

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.codes import DEALT
from cardsim_parallel.casino.blackjack.rules import ACE_VALUE, Hand, hand_of, two_cards
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

ACE, TEN = 0, 9
RANKS = range(10)
PIPS = np.arange(1, 11)  # what each rank adds to a hard total
CARD_VALUES = [ACE_VALUE, *range(2, 11)]  # as charts and rules name them
# A multiset's key has six bits for the count of each rank, so that keys add as multisets do.
KEYS = 64 ** np.arange(10, dtype=np.int64)


def counts_of(keys: Ints) -> Ints:
    return keys[..., None] // KEYS % 64


def _every_hand() -> Ints:
    """Their keys: the empty hand, then those of one card, of two, and so on."""
    by_size = [np.zeros(1, np.int64)]
    while len(by_size[-1]):
        drawn = np.unique(by_size[-1][:, None] + KEYS)
        by_size.append(drawn[counts_of(drawn) @ PIPS <= 21])
    return np.concatenate(by_size)


# A hand is known by its number, which is its place in each of these.
HAND_KEYS = _every_hand()
COUNTS = counts_of(HAND_KEYS)
SIZE, HARD = COUNTS.sum(axis=1), COUNTS @ PIPS
TOTALS = [hand_of(*x) for x in zip(HARD.tolist(), (COUNTS[:, ACE] > 0).tolist(), strict=True)]
BUST = len(HAND_KEYS)
_NUMBERS = {key: number for number, key in enumerate(HAND_KEYS.tolist())}
# By hand and rank: the hand that drawing it makes, or BUST.
AFTER = np.array(
    [[_NUMBERS.get(x, BUST) for x in row] for row in (HAND_KEYS[:, None] + KEYS).tolist()]
)
TWO_CARDS = AFTER[AFTER[0]]  # by the ranks of the two
PAIRS, NATURAL = TWO_CARDS.diagonal(), int(TWO_CARDS[ACE, TEN])


def number_of(ranks: Iterable[int]) -> int:
    counts = np.bincount(list(ranks), minlength=len(RANKS))
    return _NUMBERS[int(counts @ KEYS)] if counts @ PIPS <= 21 else BUST


def of_size(size: int) -> Array:
    return np.flatnonzero(size == SIZE)


def as_dealt(rules: BlackjackSettings, hand: int, up: int) -> Hand:
    """What the rules see in a hand that has not been split."""
    if SIZE[hand] > 2:
        return TOTALS[hand]._replace(may_hit=SIZE[hand] < (rules.charlie or np.inf))
    first, second = np.repeat(CARD_VALUES, COUNTS[hand]).tolist()
    dealt = two_cards(rules, first, second, DEALT, CARD_VALUES[up])
    return Hand(21, True, may_hit=False) if hand == NATURAL else dealt
