"""Three ways to estimate a hazard ratio: section 7 of Morris, White and Crowther (2019).

300 patients, of whom about half are treated, are followed for five years. It needs SciPy.
"""

import numpy as np
from scipy.optimize import brentq

import cardsim_parallel as cp


def weibull(time, died, arms, shape=None):
    """Fit by maximum likelihood. With a shape of 1, this is the exponential model."""
    deaths, logs = arms @ died, np.log(time)

    def mean(power, k):  # of a power of log time, in each arm
        return arms @ (time**k * logs**power) / (arms @ time**k)

    k = shape or brentq(lambda k: died.sum() / k + died @ logs - deaths @ mean(1, k), 0.1, 10)
    information = died.sum() / k**2 + deaths @ (mean(2, k) - mean(1, k) ** 2)
    for_shape = 0 if shape else np.diff(mean(1, k))[0] ** 2 / information
    return np.diff(np.log(deaths / (arms @ time**k)))[0], np.sqrt((1 / deaths).sum() + for_shape)


def cox(time, died, arms):
    untreated, treated = arms @ (time[:, None] >= time[died])  # at risk at each death

    def chance(effect):  # that the one who dies was treated
        return treated / (treated + untreated * np.exp(-effect))

    effect = brentq(lambda effect: arms[1] @ died - chance(effect).sum(), -5, 5)
    return effect, (chance(effect) @ (1 - chance(effect))) ** -0.5


FITS = {"weibull": weibull, "exponential": lambda *data: weibull(*data, shape=1), "cox": cox}


def trial(rng, gamma, method):
    treated = rng.binomial(1, 0.5, 300)
    time = (rng.exponential(size=300) / (0.1 * np.exp(-0.5 * treated))) ** (1 / gamma)
    estimate, se = FITS[method](np.minimum(time, 5), time < 5, np.array([1 - treated, treated]))
    return {"estimate": estimate, "se": se}


if __name__ == "__main__":
    grid = {"gamma": [1, 1.5], "method": list(FITS)}
    result = cp.study(trial, grid, trials=1600, truth=-0.5, compare="method", seed=1, out="methods")
    measures = ["bias", "coverage", "empirical_se", "precision_gain", "model_se", "model_se_error"]
    print(result.to_markdown(measures))
