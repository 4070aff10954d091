"""The bit error rate of BPSK in white noise, down to one in ten million.

Each point plays until its rate is known to a tenth, so the last takes a thousand million bits.
Writes ber/report.html and ber.png.
"""

import math

import numba

import cardsim_parallel as cp

BITS = 1000  # in a frame


@numba.njit
def wrong_bits(rng, eb_n0_db):
    amplitude, errors = math.sqrt(2 * 10 ** (eb_n0_db / 10)), 0
    for _ in range(BITS):
        errors += amplitude + rng.normal() < 0
    return errors


def exact(eb_n0_db):
    return math.erfc(math.sqrt(10 ** (eb_n0_db / 10))) / 2


if __name__ == "__main__":
    grid = {"eb_n0_db": [0.0, 2.0, 4.0, 6.0, 8.0, 9.0, 10.0, 11.0, 11.4]}
    options = {"derive": {"ber": f"value / {BITS}"}, "rel_precision": {"ber": 0.1}}
    result = cp.study(wrong_bits, grid, trials=10**7, seed=1, out="ber", **options)
    print(result)

    figure = result.plot("ber")
    figure.axes[0].plot(grid["eb_n0_db"], list(map(exact, grid["eb_n0_db"])), "k:")
    figure.savefig("ber.png")
