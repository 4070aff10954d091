"""Four ways to save variance on the price of a call, which is exactly 10.4506. It needs SciPy.

None needs an argument. With `batch` the block is the unit of the error, so its trials may be
antithetic or evenly spread.
"""

import numpy as np
from scipy.stats import norm, qmc

import cardsim_parallel as cp

SHIFT = 1.0  # of importance sampling, towards the prices that pay


def trial(rng, size, way):
    z, weight = rng.normal(size=size), 1
    if way == "antithetic":
        z[size // 2 :] = -z[: size // 2]
    elif way == "importance":
        z, weight = z + SHIFT, np.exp(-SHIFT * z - SHIFT**2 / 2)
    elif way == "Sobol":
        z = norm.ppf(qmc.Sobol(1, bits=52, seed=rng).random(size)[:, 0])
    stock = 100 * np.exp(0.2 * z - 0.2**2 / 2)  # discounted, so that its mean is 100
    price = weight * np.maximum(stock - 100 * np.exp(-0.05), 0)
    return {"price": price - 0.67 * (stock - 100) if way == "control" else price}


if __name__ == "__main__":
    ways = ["plain", "antithetic", "control", "importance", "Sobol"]
    result = cp.study(trial, {"way": ways}, trials=2**20, batch=2**10, seed=1)
    for row in result.rows:
        saved = (result.rows[0]["price_se"] / row["price_se"]) ** 2
        price = f"{row['price']:.4f} ± {row['price_se']:.4f}"
        print(f"{row['way']:<11} {price}  worth {saved:,.1f} times the trials")
