"""`rare_event_bounds` for many points at once. It gives the very same floats."""

import math
from collections.abc import Callable

import numpy as np

from cardsim_parallel.basics.arrays import Floats
from cardsim_parallel.stats.intervals import HALVINGS, SMALLEST_TERM, TAIL

MOST_NEWTON_STEPS = 12
SMALLEST_ANSWER = 1e-300  # since 0 has no logarithm
# A chance is worked out to about 1e-13 of itself. So far from its target, rounding decides nothing.
SURELY_APART = 2e-12


def all_rare_event_bounds(means: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Give the low and the high end of each positive mean's interval."""
    events = _each(lambda ratio: ratio**2, means / errors)
    distinct, places = np.unique(events, return_inverse=True)  # counts give only a few
    lows = _gamma_quantiles(distinct, TAIL)[places]
    highs = _gamma_quantiles(distinct + 1, 1 - TAIL)[places]
    return lows * means / events, highs * means / events


def _gamma_quantiles(shapes: Floats, level: float) -> Floats:
    """Halve each range as `_solve` does. Only a middle that is near the answer must be tried."""
    log_gammas = _each(math.lgamma, shapes + 1)
    answers, doubts = _near_answers(shapes, log_gammas, level)
    lows = np.zeros(len(shapes))
    highs = 2 * shapes + 6
    for _ in range(HALVINGS):
        middles = (lows + highs) / 2
        is_below = middles < answers
        near = np.flatnonzero(np.abs(middles - answers) <= doubts)
        chances, _ = _chances_below(middles[near], shapes[near], log_gammas[near])
        is_below[near] = chances < level
        lows = np.where(is_below, middles, lows)
        highs = np.where(is_below, highs, middles)
    return lows


def _near_answers(shapes: Floats, log_gammas: Floats, level: float) -> tuple[Floats, Floats]:
    """Find each quantile by Newton's method, and a distance beyond which its side is certain.

    It works on the logarithms of both chance and value, where the curve bends only one way.
    """
    answers = shapes + 2 * level * np.sqrt(shapes)
    for _ in range(MOST_NEWTON_STEPS):
        chances, slopes = _chances_below(answers, shapes, log_gammas)
        misses = np.log(chances / level)
        answers = np.maximum(answers * np.exp(-misses / slopes), SMALLEST_ANSWER)
        has_settled = np.abs(misses) < 1e-9  # then this last step has left no error to speak of
        if has_settled.all():
            break
    doubts = np.where(has_settled, answers * SURELY_APART / slopes, np.inf)
    return answers, doubts


def _chances_below(x: Floats, shapes: Floats, log_gammas: Floats) -> tuple[Floats, Floats]:
    """Give the chance of a value below each x, and the slope of its logarithm against that of x."""
    totals = np.ones(len(x))
    terms = np.ones(len(x))
    k = 0
    while terms.any():
        k += 1
        terms *= x / (shapes + k)
        totals += terms
        terms *= terms > SMALLEST_TERM * totals  # each series stops where it would by itself
    factors = _each(math.exp, shapes * _each(math.log, x) - x - log_gammas)
    return totals * factors, shapes / totals


def _each(function: Callable[[float], float], values: Floats) -> Floats:
    """Apply one of Python's functions, since NumPy's own may round another way."""
    return np.fromiter(map(function, values.tolist()), np.float64, len(values))
