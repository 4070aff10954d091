"""From a seed and a trial's number to the three words that key its shuffles."""

import functools

import numpy as np

from cardsim_parallel.basics.arrays import Array, Words

STREAM = 1  # names the definition in docs/reproducibility.md
GROUP = 65_536  # trials that share a Generator
KEY_WORDS = 3
DISCARDS = np.uint64(2**63)  # shuffle DISCARDS + k reshuffles the discards of shoe k


def trial_keys(seed: int, trials: range) -> Words:
    """A row of raw words for each trial. NumPy promises that raw words never change."""
    parts = []
    first_group = trials.start // GROUP
    last_group = (trials.stop - 1) // GROUP
    for group in range(first_group, last_group + 1):
        start = max(trials.start, group * GROUP)
        stop = min(trials.stop, (group + 1) * GROUP)
        bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(group,)))
        words_to_skip = KEY_WORDS * (start % GROUP)
        generator = np.random.Generator(bits.advance(words_to_skip))
        parts.append(generator.bit_generator.random_raw(KEY_WORDS * (stop - start)))
    if len(parts) == 1:  # which saves a copy
        return parts[0].reshape(-1, KEY_WORDS)
    return np.concatenate(parts).reshape(-1, KEY_WORDS)


@functools.lru_cache(maxsize=8)
def rejection_thresholds(size: int) -> Array:
    """For each number of cards left, how many of the 2^32 draws would bias the next two picks."""
    left = np.arange(size + 1, dtype=np.int64)
    ways_to_pick_two = np.maximum(left * (left - 1), 1)
    return np.array(2**32 % ways_to_pick_two, np.uint32)
