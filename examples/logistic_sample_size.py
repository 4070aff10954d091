"""How many subjects does a logistic regression need, for a power of 80%?

The odds of the outcome rise by half with each SD of the predictor, and 30% of average subjects have
it. Writes sample-size/report.html, in about a minute. It needs statsmodels.
"""

import numpy as np
import statsmodels.api as sm
from scipy.special import expit, logit

import cardsim_parallel as cp


def trial(rng, n, odds_ratio):
    x = rng.normal(size=n)
    chance = expit(logit(0.3) + np.log(odds_ratio) * x)
    outcome = rng.random(n) < chance
    fit = sm.Logit(outcome, sm.add_constant(x)).fit(disp=False)
    return {"reject": fit.pvalues[1] < 0.05}


if __name__ == "__main__":
    found = cp.solve(
        trial,
        {"odds_ratio": [1.5]},
        find={"n": (50, 1000)},
        target="reject >= 0.8",
        on_error="record",  # a fit may fail on a small sample
        seed=1,
        out="sample-size",
    )
    print(found)
