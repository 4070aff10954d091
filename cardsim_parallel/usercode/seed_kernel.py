"""The states of many iterations' Generators, for a compiled loop."""

import numpy as np

from cardsim_parallel.basics.arrays import Words
from cardsim_parallel.native.kernel import kernel, require
from cardsim_parallel.usercode.seed_words import KEY_START, pcg64_state, seed_pool, with_key_word


def pcg64_states(seed: int, indices: range) -> Words:
    """Give each iteration's `pcg64_state`, a column each. They may not pass a multiple of 2**32."""
    high, low = divmod(indices.start, 2**32)
    require(low + len(indices) <= 2**32)
    states = np.empty((4, len(indices)), np.uint64)
    _fill_states(seed_pool(seed), low, high or None, states)
    return states


@kernel
def _fill_states(seeded: Words, low: int, high: int | None, states: Words) -> None:
    """Write the state of each iteration into its column of `states`.

    Args:
        seeded: The pool of the loop's seed.
        low: The low 32 bits of the first `i`.
        high: The bits above those. None if they are all zero, for then the key has only one word.
        states: Four rows, one for each word of `pcg64_state`.
    """
    start = seeded[0], seeded[1], seeded[2], seeded[3]
    state_low = states[0]
    state_high = states[1]
    step_low = states[2]
    step_high = states[3]
    for k in range(len(state_low)):
        pool, multiplier = with_key_word(start, np.uint64(np.uint32(low + k)), KEY_START)
        if high is not None:
            pool, multiplier = with_key_word(pool, np.uint64(high), multiplier)
        state_low[k], state_high[k], step_low[k], step_high[k] = pcg64_state(pool)
