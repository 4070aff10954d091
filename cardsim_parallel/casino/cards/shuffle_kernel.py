"""The shuffle. Its output is frozen: docs/reproducibility.md defines it, and tests pin it."""

from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Ints, Words
from cardsim_parallel.casino.cards.streams import KEY_WORDS, rejection_thresholds
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import copy_bytes

Word: TypeAlias = Any  # a 64-bit unsigned integer
State: TypeAlias = tuple[Word, Word, Word, Word]

U = np.uint64
ONE, HALF_BITS, LOW_HALF = U(1), U(32), U(0xFFFF_FFFF)
GOLDEN = U(0x9E37_79B9_7F4A_7C15)  # odd, so each shoe of a trial starts from a different counter
WARM_UP = 12


@helper
def sfc64(state: State) -> tuple[Word, State]:
    """One step of Chris Doty-Humphrey's SFC64, the same generator as NumPy's."""
    a, b, c, counter = state
    word = a + b + counter
    return word, (
        b ^ (b >> U(11)),
        c + (c << U(3)),
        (c << U(24) | c >> U(40)) + word,
        counter + ONE,
    )


@helper
def place_two(cards: Bytes, size: Word, placed: Word, draw: Word, thresholds: Array) -> Word:
    """Two steps of Fisher-Yates from one 32-bit draw, or none if the draw must be rejected.

    These are the batched dice rolls of Brackett-Rozinsky and Lemire (2024).
    """
    left = size - placed
    first = draw * left
    second = (first & LOW_HALF) * (left - ONE)
    if (second & LOW_HALF) < thresholds[left]:
        return placed
    pick = placed + (first >> HALF_BITS)
    cards[placed], cards[pick] = cards[pick], cards[placed]
    placed += ONE
    pick = placed + (second >> HALF_BITS)
    cards[placed], cards[pick] = cards[pick], cards[placed]
    return placed + ONE


@helper
def shuffle(
    cards: Bytes, size: int, depth: int, key: Words, number: Word, thresholds: Array
) -> None:
    """Shuffle the first `size` cards from the front, stopping once `depth` are in place."""
    state = (key[0], key[1], key[2], ONE + number * GOLDEN)
    for _ in range(WARM_UP):
        word, state = sfc64(state)
    placed, stop = U(0), U(max(0, min(depth, size - 1)))
    while placed < stop:
        word, state = sfc64(state)
        placed = place_two(cards, U(size), placed, word & LOW_HALF, thresholds)
        if placed < stop:
            placed = place_two(cards, U(size), placed, word >> HALF_BITS, thresholds)


@kernel
def _shuffle_new(
    shoes: Bytes, deck: Bytes, depth: int, keys: Words, shoe_numbers: Words, thresholds: Array
) -> None:
    # Each shoe is shuffled where it lies, and the next then overwrites its undealt cards.
    for row in range(len(keys)):
        cards = shoes[row * depth :]
        copy_bytes(cards, deck, len(deck))
        shuffle(cards, len(deck), depth, keys[row], shoe_numbers[row], thresholds)


def shuffle_new(deck: Bytes, depth: int, keys: Words, shoe_numbers: Words) -> Bytes:
    """The first `depth` cards of a shuffle of `deck`: a row for each key."""
    shoes = len(keys)
    require(0 <= depth <= len(deck), keys.shape == (len(shoe_numbers), KEY_WORDS))
    cards = np.empty(shoes * depth + len(deck), np.uint8)
    _shuffle_new(cards, deck, depth, keys, shoe_numbers, rejection_thresholds(len(deck)))
    return cards[: shoes * depth].reshape(shoes, depth)


@kernel
def _shuffle_piles(
    piles: Bytes, sizes: Ints, keys: Words, shoe_numbers: Words, thresholds: Array
) -> None:
    for row in range(len(piles)):
        shuffle(piles[row], sizes[row], sizes[row], keys[row], shoe_numbers[row], thresholds)


def shuffle_piles(cards: Bytes, sizes: Ints, keys: Words, shoe_numbers: Words) -> Bytes:
    """A copy of `cards` in which the first `sizes[row]` of each row are shuffled."""
    rows, width = cards.shape
    require(
        len(sizes) == len(shoe_numbers) == rows,
        keys.shape == (rows, KEY_WORDS),
        ((sizes >= 0) & (sizes <= width)).all(),
    )
    piles = cards.copy()
    _shuffle_piles(piles, sizes, keys, shoe_numbers, rejection_thresholds(width))
    return piles
