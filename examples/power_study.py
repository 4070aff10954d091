"""A study over a grid: how often a one-sample t-test finds an effect, at the 5% level.

Writes power/study.csv and power/report.html. Run it again with a smaller `precision` or a longer
grid, and only the missing trials are played. It needs SciPy.
"""

import functools

from scipy import stats

import cardsim_parallel as cp


def trial(rng, n, effect):
    x = rng.normal(effect, 1, n)
    t = x.mean() / x.std(ddof=1) * n**0.5
    return {"reject": abs(t) > critical_t(n), "mean": x.mean()}


@functools.cache
def critical_t(n):
    return stats.t.ppf(0.975, n - 1)


def exact_power(n, effect):
    """From the noncentral t distribution."""
    return sum(stats.nct.sf(critical_t(n), n - 1, sign * effect * n**0.5) for sign in (1, -1))


if __name__ == "__main__":
    grid = {"n": [5, 10, 20, 40, 80], "effect": [0, 0.2, 0.5]}
    result = cp.study(trial, grid, trials=100_000, precision={"reject": 0.004}, seed=1, out="power")
    print(result)
    for row in result.rows:
        exact = exact_power(row["n"], row["effect"])
        print(f"n = {row['n']}, effect = {row['effect']}: {row['reject']:.4f}, exactly {exact:.4f}")
