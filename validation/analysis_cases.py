"""The cases of `interval_coverage.py` for `solve` and `sensitivity`."""

import math

import numpy as np
from coverage_cases import Case
from scipy import optimize, special, stats

import cardsim_parallel as cp

SEEDS = 1000  # each plays dozens of studies


def t_test(rng, size, n, effect):
    """The statistic of two normal samples is drawn whole, so that `n` may be any number."""
    freedom = 2 * n - 2
    t = (
        rng.normal(effect * (n / 2) ** 0.5, 1, size)
        / (rng.chisquare(freedom, size) / freedom) ** 0.5
    )
    return {"reject": abs(t) > special.stdtrit(freedom, 0.975)}


def exact_size(effect):
    """Where the noncentral t distribution gives a power of 0.8."""

    def short_by(n):
        critical = stats.t.ppf(0.975, 2 * n - 2)
        return stats.nct.sf(critical, 2 * n - 2, effect * (n / 2) ** 0.5) - 0.8

    return optimize.brentq(short_by, 10, 400)


def bit_errors(rng, size, n):
    """Frames of 1,000 bits, at a signal-to-noise ratio of `n` dB."""
    chance = math.erfc(10 ** (n / 20)) / 2
    return {"errors": rng.binomial(1000, chance, size), "bits": np.full(size, 1000)}


def solving(trial, bounds, target, grid=None, **options):
    """Give a way to play a search for `n`. A search with no answer counts as a miss."""

    def play(seed, trials):
        settings = {"trials": trials, "seed": seed, "workers": 1, "batch": 4096, **options}
        (row,) = cp.solve(trial, grid, find={"n": bounds}, target=target, **settings).rows
        if row["n"] is None:
            return {"n": math.nan, "n_low": math.inf, "n_high": math.inf}
        return row

    return play


def ishigami(rng, size, a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


ISHIGAMI_INPUTS = dict.fromkeys("abc", (-math.pi, math.pi))
# Its variances: of a alone, of b alone, and of a with c.
OF_A = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2
OF_B = 49 / 8
OF_BOTH = 0.01 * math.pi**8 * 8 / 225


def ishigami_indices(noise_variance=0.0):
    variances = {"a": (OF_A, OF_A + OF_BOTH), "b": (OF_B, OF_B), "c": (0, OF_BOTH)}
    if noise_variance:
        variances["noise"] = (noise_variance, noise_variance)
    whole = OF_A + OF_B + OF_BOTH + noise_variance
    truths = {}
    for name, (first, total) in variances.items():
        truths |= {f"{name}.first": first / whole, f"{name}.total": total / whole}
    return truths


G_WEIGHTS = {f"x{k}": a for k, a in enumerate([0, 1, 4.5, 9, 99, 99, 99, 99])}
G_INPUTS = dict.fromkeys(G_WEIGHTS, (0, 1))


def g_function(rng, size, **x):
    return math.prod((abs(4 * x[name] - 2) + a) / (1 + a) for name, a in G_WEIGHTS.items())


def g_indices():
    alone = {name: 1 / (3 * (1 + a) ** 2) for name, a in G_WEIGHTS.items()}
    product = math.prod(1 + variance for variance in alone.values())
    truths = {}
    for name, variance in alone.items():
        truths[f"{name}.first"] = variance / (product - 1)
        truths[f"{name}.total"] = variance * product / (1 + variance) / (product - 1)
    return truths


def noisy_ishigami(rng, size, a, b, c):
    return ishigami(rng, size, a, b, c) + rng.normal(0, 3, size)


def weighing(model, inputs):
    def play(seed, trials):
        result = cp.sensitivity(model, inputs, trials=trials, seed=seed, workers=1, batch=4096)
        return {row["input"]: row for row in result.rows}

    return play


def solve_case(name, play, truth, trials=100_000):
    return Case(f"Solve: {name}", play, trials, {"n": truth}, kind="safe", seeds=SEEDS)


def sensitivity_case(name, play, truths):
    return Case(f"Sensitivity: {name}", play, 1024, truths, kind="safe", seeds=SEEDS)


ANALYSIS_CASES = [
    solve_case(
        "a rising share, whole", solving(t_test, (10, 400), "reject >= 0.8", {"effect": [0.5]}), 64
    ),
    solve_case(
        "a rising share, real",
        solving(t_test, (10.0, 400.0), "reject >= 0.8", {"effect": [0.4]}),
        exact_size(0.4),
    ),
    solve_case(
        "a rare rate that falls, real",
        solving(bit_errors, (0.0, 12.0), "ber <= 1e-4", derive={"ber": "errors / bits"}),
        20 * math.log10(stats.norm.isf(1e-4) / 2**0.5),
    ),
    solve_case(
        "a skewed mean that falls steeply, whole",
        solving(lambda rng, size, n: rng.exponential(50 / 3**n, size), (1, 20), "value <= 0.7"),
        4,
    ),
    solve_case(
        "a skewed mean that rises, real",
        solving(lambda rng, size, n: rng.exponential(n**2, size), (0.1, 10.0), "value <= 5"),
        5**0.5,
    ),
    solve_case(
        "a mean that bends sharply at the answer, real",
        solving(
            lambda rng, size, n: rng.normal(max(n - 3.7, (n - 3.7) / 5), 1, size),
            (0.0, 10.0),
            "value >= 0",
        ),
        3.7,
    ),
    solve_case(
        "a rising quantile, real",
        solving(
            lambda rng, size, n: rng.normal(n, 1, size),
            (-5.0, 5.0),
            "q >= 3",
            derive={"q": "quantile(value, 0.9)"},
        ),
        3 - stats.norm.ppf(0.9),
    ),
    solve_case(
        "a falling quantile, whole",
        solving(
            lambda rng, size, n: rng.normal(10 / n, 0.1, size),
            (2, 200),
            "q <= 0.4",
            derive={"q": "quantile(value, 0.95)"},
        ),
        math.ceil(10 / (0.4 - 0.1 * stats.norm.ppf(0.95))),
    ),
    sensitivity_case(
        "Ishigami's function", weighing(ishigami, ISHIGAMI_INPUTS), ishigami_indices()
    ),
    sensitivity_case("Sobol's g-function", weighing(g_function, G_INPUTS), g_indices()),
    sensitivity_case(
        "Ishigami's, with noise", weighing(noisy_ishigami, ISHIGAMI_INPUTS), ishigami_indices(9)
    ),
]
