"""The states of many iterations' Generators, for a compiled loop."""

import numpy as np

from cardsim_parallel.arrays import Words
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
    start = seeded[0], seeded[1], seeded[2], seeded[3]
    a, b, c, d = states[0], states[1], states[2], states[3]
    for k in range(len(a)):
        pool, multiplier = with_key_word(start, np.uint64(np.uint32(low + k)), KEY_START)
        if high is not None:
            pool, multiplier = with_key_word(pool, np.uint64(high), multiplier)
        a[k], b[k], c[k], d[k] = pcg64_state(pool)
