"""A scalar MATLAB loop, ported line by line and compiled: how many uniforms add up to more than 1?

    parfor i = 1:1e9
        total = 0; draws = 0;
        while total < 1
            total = total + rand; draws = draws + 1;
        end
        y(i) = draws;
    end
    mean(y)

The mean is e. Without the decorator it gives the very same numbers, only more slowly.
"""

import math

import numba

import cardsim_parallel as cp


@numba.njit
def draws_needed(rng):
    total, draws = 0.0, 0
    while total < 1:
        total, draws = total + rng.random(), draws + 1
    return draws


if __name__ == "__main__":
    (row,) = cp.study(draws_needed, trials=10**8, seed=1).rows
    print(f"{row['value']:.5f} ± {row['value_se']:.5f}; e is {math.e:.5f}")
