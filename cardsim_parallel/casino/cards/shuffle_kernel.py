"""The shuffle. Its output is frozen: docs/reproducibility.md defines it, and tests pin it."""

from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints, Words
from cardsim_parallel.casino.cards.streams import KEY_WORDS, rejection_thresholds
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import copy_bytes

Word: TypeAlias = Any  # a 64-bit unsigned integer
State: TypeAlias = tuple[Word, Word, Word, Word]

U = np.uint64  # for constants too, since a signed operand would change the type of the result
ONE = U(1)
HALF_BITS = U(32)
LOW_HALF = U(0xFFFF_FFFF)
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

    These are the batched dice rolls of Brackett-Rozinsky and Lemire (2024). Of `size` cards, the
    first `placed` are in place already. Returns how many are in place afterwards.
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
def warmed_up(key: tuple[Word, Word, Word], number: Word) -> State:
    """Give the state that shuffles shoe `number` of the trial with this key."""
    state = (key[0], key[1], key[2], ONE + number * GOLDEN)
    for _ in range(WARM_UP):
        _, state = sfc64(state)
    return state


@helper
def shuffle(cards: Bytes, size: int, depth: int, state: State, thresholds: Array) -> None:
    """Shuffle the first `size` cards from the front, stopping once `depth` are in place."""
    placed = U(0)
    stop = U(max(0, min(depth, size - 1)))  # the last card has nowhere else to go
    while placed < stop:
        word, state = sfc64(state)
        placed = place_two(cards, U(size), placed, word & LOW_HALF, thresholds)
        if placed < stop:
            placed = place_two(cards, U(size), placed, word >> HALF_BITS, thresholds)


@kernel
def _warm_up(keys: Words, shoe_numbers: Words, states: Words) -> None:
    """Start many generators in a loop of their own, which the compiler can vectorise."""
    a = states[0]
    b = states[1]
    c = states[2]
    counters = states[3]
    for row in range(len(a)):
        key = keys[KEY_WORDS * row], keys[KEY_WORDS * row + 1], keys[KEY_WORDS * row + 2]
        a[row], b[row], c[row], counters[row] = warmed_up(key, shoe_numbers[row])


def first_states(keys: Words, shoe_numbers: Words) -> Words:
    """Give the state from which each shoe is shuffled, a column each."""
    require(keys.shape == (len(shoe_numbers), KEY_WORDS))
    states = np.empty((4, len(keys)), np.uint64)
    _warm_up(keys.reshape(-1), shoe_numbers, states)
    return states


@helper
def state_of(states: Words, row: int) -> State:
    return states[0, row], states[1, row], states[2, row], states[3, row]


@kernel
def _shuffle_new(shoes: Bytes, deck: Bytes, depth: int, states: Words, thresholds: Array) -> None:
    # Each shoe is shuffled where it lies, and the next then overwrites its undealt cards.
    for row in range(states.shape[1]):
        cards = shoes[row * depth :]
        copy_bytes(cards, deck, len(deck))
        shuffle(cards, len(deck), depth, state_of(states, row), thresholds)


def shuffle_new(deck: Bytes, depth: int, keys: Words, shoe_numbers: Words) -> Bytes:
    """The first `depth` cards of a shuffle of `deck`: a row for each key."""
    shoes = len(keys)
    require(0 <= depth <= len(deck))
    cards = np.empty(shoes * depth + len(deck), np.uint8)
    states = first_states(keys, shoe_numbers)
    _shuffle_new(cards, deck, depth, states, rejection_thresholds(len(deck)))
    return cards[: shoes * depth].reshape(shoes, depth)


@kernel
def _shuffle_piles(piles: Bytes, sizes: Ints, states: Words, thresholds: Array) -> None:
    for row in range(len(piles)):
        shuffle(piles[row], sizes[row], sizes[row], state_of(states, row), thresholds)


def shuffle_piles(cards: Bytes, sizes: Ints, keys: Words, shoe_numbers: Words) -> Bytes:
    """A copy of `cards` in which the first `sizes[row]` of each row are shuffled."""
    rows, width = cards.shape
    require(
        len(sizes) == len(shoe_numbers) == rows,
        ((sizes >= 0) & (sizes <= width)).all(),
    )
    piles = cards.copy()
    states = first_states(keys, shoe_numbers)
    _shuffle_piles(piles, sizes, states, rejection_thresholds(width))
    return piles
