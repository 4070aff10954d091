"""A vectorised study, played to a precision: European calls, beside Black and Scholes's formula."""

import math
from statistics import NormalDist

import numpy as np

import cardsim_parallel as cp

SPOT, RATE, VOLATILITY, YEARS = 100, 0.05, 0.2, 1
SPREAD, DISCOUNT = VOLATILITY * YEARS**0.5, math.exp(-RATE * YEARS)


def call(rng, size, strike):
    final = SPOT / DISCOUNT * np.exp(SPREAD * rng.normal(size=size) - SPREAD**2 / 2)
    return {"price": DISCOUNT * np.maximum(final - strike, 0), "exercised": final > strike}


def black_scholes(strike):
    d1 = math.log(SPOT / (strike * DISCOUNT)) / SPREAD + SPREAD / 2
    return SPOT * NormalDist().cdf(d1) - strike * DISCOUNT * NormalDist().cdf(d1 - SPREAD)


if __name__ == "__main__":
    result = cp.study(
        call,
        {"strike": [80, 90, 100, 110, 120]},
        batch=10_000,
        trials=100_000_000,  # at most
        precision={"price": 0.005},
        seed=1,
        out="options",
    )
    print(result)
    for row in result.rows:
        print(
            f"Strike {row['strike']}: {row['price']:.4f}, exactly "
            f"{black_scholes(row['strike']):.4f}"
        )
