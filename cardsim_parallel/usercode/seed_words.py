"""What `SeedSequence(seed, spawn_key=(i, ...))` and PCG64 give, worked out for many `i` at once.

NumPy takes some twenty microseconds for each. The arithmetic is plain, and NumPy promises to keep
it; a test compares the two. The helpers take arrays here, and single numbers in seed_kernel.py.
Each 32-bit word is held in 64 bits.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Words
from cardsim_parallel.native.kernel import helper

Pool: TypeAlias = tuple[Any, Any, Any, Any]

BLOCK = 1024  # divides 2**32, so all the `i` of a block have equally many 32-bit words
LOW = np.uint64(2**32 - 1)
ONE = np.uint64(1)
SIXTEEN = np.uint64(16)
HALF = np.uint64(32)
TOP = np.uint64(63)

# The constants of SeedSequence.
MIX_STEP = np.uint64(0x931E8875)
DRAW_START = np.uint64(0x8B51F9DD)
DRAW_STEP = np.uint64(0x58F38DED)
# Filling the pool from the seed takes sixteen steps. Each word of the key then takes four.
KEY_START = np.uint64(0x43B0D7E5 * int(MIX_STEP) ** 16 % 2**32)
LEFT = np.uint64(0xCA01F9DD)
RIGHT = np.uint64(0x4973F715)

# The halves of PCG64's multiplier.
PCG_HIGH = np.uint64(2549297995355413924)
PCG_LOW = np.uint64(4865540595714422341)


def state_words(seed: int, i: int, count: int, *rest_of_key: int) -> Array:
    """Give `SeedSequence(seed, spawn_key=(i, *rest_of_key)).generate_state(count)`, read-only."""
    if i == 0:  # a short call often needs no others, and a block costs as much as ten
        return _first_words(seed, count, rest_of_key)
    block, place = divmod(i, BLOCK)
    words: Array = block_words(seed, block, count, rest_of_key)[place]
    return words


@functools.lru_cache(maxsize=16)
def _first_words(seed: int, count: int, rest_of_key: tuple[int, ...]) -> Array:
    """Give `state_words` for `i` = 0, from NumPy itself."""
    words = np.random.SeedSequence(seed, spawn_key=(0, *rest_of_key)).generate_state(count)
    words.flags.writeable = False
    return words


@functools.lru_cache(maxsize=16)
def block_words(seed: int, block: int, count: int, rest_of_key: tuple[int, ...]) -> Array:
    """Give `state_words` for a whole block of `i`, a row each."""
    pool = _block_pool(seed, block * BLOCK, BLOCK, rest_of_key)
    multiplier = DRAW_START
    words = np.empty((BLOCK, count), np.uint32)
    for place in range(count):
        words[:, place], multiplier = hashed(pool[place % 4], multiplier, DRAW_STEP)
    words.flags.writeable = False
    return words


def block_states(seed: int, first: int, size: int) -> tuple[Words, ...]:
    """Give `pcg64_state` as arrays over `size` values of `i`: a power of two, dividing `first`."""
    return pcg64_state(_block_pool(seed, first, size, ()))


@functools.lru_cache(maxsize=16)
def seed_pool(seed: int) -> Words:
    return np.random.SeedSequence(seed).pool.astype(np.uint64)


@helper
def hashed(word: Any, multiplier: Any, step: Any) -> tuple[Any, Any]:
    """Hash a word. Also gives the next multiplier."""
    following = multiplier * step & LOW
    product = (word ^ multiplier) * following & LOW
    return product ^ (product >> SIXTEEN), following


@helper
def mixed(pool_word: Any, word: Any, multiplier: Any) -> tuple[Any, Any]:
    """Mix a word into one word of the pool. Also gives the next multiplier."""
    hash_, multiplier = hashed(word, multiplier, MIX_STEP)
    mix = (LEFT * pool_word - RIGHT * hash_) & LOW
    return mix ^ (mix >> SIXTEEN), multiplier


@helper
def with_key_word(pool: Pool, word: Any, multiplier: Any) -> tuple[Pool, Any]:
    """Mix one word of the spawn key into the whole pool. Also gives the next multiplier."""
    a, multiplier = mixed(pool[0], word, multiplier)
    b, multiplier = mixed(pool[1], word, multiplier)
    c, multiplier = mixed(pool[2], word, multiplier)
    d, multiplier = mixed(pool[3], word, multiplier)
    return (a, b, c, d), multiplier


@helper
def two_words(first: Any, second: Any, multiplier: Any) -> tuple[Any, Any]:
    """Draw 64 bits from two words of the pool."""
    low, multiplier = hashed(first, multiplier, DRAW_STEP)
    high, multiplier = hashed(second, multiplier, DRAW_STEP)
    return low | high << HALF, multiplier


@helper
def high_half_of_product(a: Any, b: Any) -> Any:
    """Give the upper 64 bits of the product of two numbers of 64 bits."""
    middle = (a >> HALF) * (b & LOW) + ((a & LOW) * (b & LOW) >> HALF)
    carried = (a & LOW) * (b >> HALF) + (middle & LOW)
    return (a >> HALF) * (b >> HALF) + (middle >> HALF) + (carried >> HALF)


@helper
def wide_sum(high: Any, low: Any, other_high: Any, other_low: Any) -> tuple[Any, Any]:
    """Add two numbers of 128 bits."""
    total = low + other_low
    # The carry is found without a branch, so that this serves for arrays too.
    carry = (low & other_low | (low | other_low) & ~total) >> TOP
    return high + other_high + carry, total


@helper
def pcg64_state(pool: Pool) -> tuple[Any, Any, Any, Any]:
    """Seed a PCG64. Gives its state and then its increment, each with the low half first."""
    high, multiplier = two_words(pool[0], pool[1], DRAW_START)
    low, multiplier = two_words(pool[2], pool[3], multiplier)
    step_high, multiplier = two_words(pool[0], pool[1], multiplier)
    step_low, multiplier = two_words(pool[2], pool[3], multiplier)
    step_high = step_high << ONE | step_low >> TOP
    step_low = step_low << ONE | ONE
    high, low = wide_sum(high, low, step_high, step_low)
    high = high * PCG_LOW + low * PCG_HIGH + high_half_of_product(low, PCG_LOW)
    high, low = wide_sum(high, low * PCG_LOW, step_high, step_low)
    return low, high, step_low, step_high


def _block_pool(seed: int, first: int, size: int, rest_of_key: tuple[int, ...]) -> Pool:
    """Give the pool of the key `(i, *rest_of_key)`, as arrays over a block of `i`."""
    high, low = divmod(first, 2**32)
    lows = np.arange(low, low + size, dtype=np.uint64)
    pool, multiplier = with_key_word(tuple(seed_pool(seed)), lows, KEY_START)
    if high:  # an `i` from 2**32 on takes two words of the key
        pool, multiplier = with_key_word(pool, np.uint64(high), multiplier)
    for word in rest_of_key:
        pool, multiplier = with_key_word(pool, np.uint64(word), multiplier)
    return pool
