"""Every multiset of ranks that has not bust. The order of a hand's cards changes no chance."""

from collections.abc import Iterable

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.casino.blackjack.chart import card_letter
from cardsim_parallel.casino.blackjack.graph import UP_VALUES
from cardsim_parallel.casino.blackjack.totals import total_of

ACE = 0
TEN = 9
RANKS = range(10)
PIPS = np.arange(1, 11)  # what each rank adds to a hard total
LETTERS = [card_letter(value) for value in UP_VALUES]  # by rank
# A multiset's key has six bits for the count of each rank, so that keys add as multisets do.
KEYS = 64 ** np.arange(10, dtype=np.int64)


def counts_of(keys: Ints) -> Ints:
    """Unpack the keys of multisets into their counts, along a new last axis for the rank."""
    return keys[..., None] // KEYS % 64


def _every_hand() -> Ints:
    """List the key of every hand: the empty hand, then those of one card, of two, and so on."""
    by_size = [np.zeros(1, np.int64)]
    while len(by_size[-1]):
        drawn = np.unique(by_size[-1][:, None] + KEYS)
        by_size.append(drawn[counts_of(drawn) @ PIPS <= 21])
    return np.concatenate(by_size)


# A hand is known by its number, which is its place in each of these.
KEY_OF = _every_hand()
COUNTS = counts_of(KEY_OF)
SIZE = COUNTS.sum(axis=1)
HARD = COUNTS @ PIPS
_HAS_ACE = COUNTS[:, ACE] > 0
TOTALS = [
    total_of(hard, has_ace) for hard, has_ace in zip(HARD.tolist(), _HAS_ACE.tolist(), strict=True)
]
BUST = len(KEY_OF)
_NUMBERS = {key: number for number, key in enumerate(KEY_OF.tolist())}


def _hands_after_a_card() -> Array:
    rows = []
    for drawn_keys in (KEY_OF[:, None] + KEYS).tolist():
        rows.append([_NUMBERS.get(key, BUST) for key in drawn_keys])
    return np.array(rows)


AFTER = _hands_after_a_card()  # by hand and rank: the hand that drawing it makes, or BUST
TWO_CARDS = AFTER[AFTER[0]]  # by the ranks of the two
NATURAL = int(TWO_CARDS[ACE, TEN])


def number_of(ranks: Iterable[int]) -> int:
    """Give the number of the hand with these cards, or BUST."""
    counts = np.bincount(list(ranks), minlength=len(RANKS))
    if counts @ PIPS > 21:
        return BUST
    return _NUMBERS[int(counts @ KEYS)]
