"""Sobol's indices, and a figure's own spread, from the calls of a model.

The estimators are those of Saltelli and others (2010, table 2, b and f). The errors are by the
delta method, as if the trials were independent. Sobol points nearly always do better than that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Floats, Ints
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.intervals import Z95, binomial_range

BARS = 40
FEWEST_BLOCKS = 8  # from which an error may come


class Calls(NamedTuple):
    """What a model gave for one figure. Each array has a value for each trial.

    Attributes:
        first: With every input at its first value.
        second: With every input at its second.
        swapped: By input: with only that one at its second.
        blocks: The block of each trial, if those of a block may share their noise.
    """

    first: Floats
    second: Floats
    swapped: dict[str, Floats]
    blocks: Ints | None


class Indices(NamedTuple):
    first: Estimate  # the share of the variance that an input causes by itself
    total: Estimate  # and with all of its interactions


def indices_of(calls: Calls) -> dict[str, Indices]:
    """Estimate each input's indices. They are undefined if the figure does not vary."""
    both = np.concatenate([calls.first, calls.second])
    if len(calls.first) < 2 or both.min() == both.max():
        return dict.fromkeys(calls.swapped, Indices(Estimate(None, None), Estimate(None, None)))
    mean = both.mean()
    scale = np.abs(both - mean).max()  # so that no square overflows
    first = (calls.first - mean) / scale
    second = (calls.second - mean) / scale
    squares = (first**2 + second**2) / 2
    found = {}
    for name, swapped in calls.swapped.items():
        change = (swapped - calls.first) / scale
        found[name] = Indices(
            first=_ratio(second * change, squares, calls.blocks),
            total=_ratio(change**2 / 2, squares, calls.blocks),
        )
    return found


def spread_of(calls: Calls) -> dict[str, Any]:
    """Give the figure's mean, SD, 5% and 95% points, each with its error, and its histogram."""
    values = np.sort(np.concatenate([calls.first, calls.second]))
    count = len(values)
    if count < 4:
        return {}
    mean = values.mean()
    scale = np.abs(values - mean).max() or 1.0
    squares = ((values - mean) / scale) ** 2
    sd = scale * math.sqrt(squares.sum() / (count - 1))
    sd_error = 0.0
    if sd:
        sd_error = sd * squares.std() / squares.mean() / (2 * math.sqrt(count))
    spread: dict[str, Any] = {"mean": mean, "mean_se": sd / math.sqrt(count)}
    spread |= {"sd": sd, "sd_se": sd_error}
    for key, level in (("q05", 0.05), ("q95", 0.95)):
        fewest, most = binomial_range(count, level)
        spread[key] = values[math.ceil(level * count) - 1]
        spread[f"{key}_se"] = (values[min(most, count - 1)] - values[max(fewest - 1, 0)]) / 2 / Z95
    edges = np.unique(np.linspace(values[0], values[-1], BARS + 1))
    if len(edges) > 1:
        spread["histogram"] = {"edges": edges, "counts": np.histogram(values, edges)[0]}
    return spread


def _ratio(above: Floats, below: Floats, blocks: Ints | None) -> Estimate:
    """Estimate the ratio of two means."""
    total = below.sum()
    ratio = above.sum() / total
    influence = (above - ratio * below) / total
    variance = np.sum(influence**2)
    if blocks is not None and blocks[-1] + 1 >= FEWEST_BLOCKS:
        by_block = np.bincount(blocks, influence)
        variance = max(variance, np.sum(by_block**2) * len(by_block) / (len(by_block) - 1))
    return Estimate(float(ratio), math.sqrt(variance))
