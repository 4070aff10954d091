"""Value at risk and expected shortfall at 99%, with and without importance sampling.

The loss has Student's t distribution with 4 degrees of freedom, so they are exactly 3.746947 and
5.220584. Writes risk/report.html, with the loss's histogram.
"""

import numpy as np

import cardsim_parallel as cp


def density(x):
    return 3 / 8 * (1 + x**2 / 4) ** -2.5


def trial(rng, size, sampling):
    if sampling == "plain":
        return {"loss": rng.standard_t(4, size), "weight": np.ones(size)}
    # Draw mostly from the tail, and weigh each loss by its likelihood ratio.
    loss = 4.5 + 1.5 * rng.standard_t(4, size)
    return {"loss": loss, "weight": density(loss) / (density((loss - 4.5) / 1.5) / 1.5)}


if __name__ == "__main__":
    derive = {"var99": "quantile(loss, 0.99, weight)", "es99": "shortfall(loss, 0.99, weight)"}
    grid = {"sampling": ["plain", "importance"]}
    result = cp.study(trial, grid, derive=derive, trials=10**6, batch=10_000, seed=1, out="risk")
    print(result.to_markdown(derive))
    plain, importance = result.rows
    for name in derive:
        saved = (plain[f"{name}_se"] / importance[f"{name}_se"]) ** 2
        print(f"{name}: importance sampling is worth {saved:.0f} times the trials")
