"""The inputs of `sensitivity`, and the values that they take."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cardsim_parallel.analyses.target import read_bounds
from cardsim_parallel.basics.arrays import Array, Floats
from cardsim_parallel.errors import InputError

MOST_INPUTS = 200
SOBOL_BITS = 30
LEVELS = (np.arange(64) + 0.5) / 64  # at which a distribution is tried


class UncertainInput:
    """One input, whose values come from the inverse of its CDF."""

    def __init__(self, name: str, given: Any) -> None:
        """`given` is a pair of bounds, or a distribution."""
        self._where = f"inputs[{name!r}]"
        inverse = getattr(given, "icdf", None) or getattr(given, "ppf", None)
        if inverse is None and not isinstance(given, tuple | list):
            raise InputError(
                f"{self._where} must be bounds, (low, high), or a distribution with ppf or icdf, "
                f"such as scipy.stats.norm(0, 1), not {given!r}"
            )
        if inverse is None:
            inverse = functools.partial(_uniform, *read_bounds(given, self._where))
        self._inverse: Callable[[Floats], Any] = inverse
        self._is_whole = False
        self.quantiles = self.at(LEVELS)
        # A count is given as an int, so that a model can use it in range().
        is_small = np.abs(self.quantiles).max() < 2**40
        self._is_whole = bool(is_small and hasattr(given, "pmf") and not (self.quantiles % 1).any())

    def at(self, levels: Floats) -> Array:
        try:
            values = np.asarray(self._inverse(levels), float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self._where} gives no values ({error}); give it one number for each parameter"
            ) from None
        if values.shape != levels.shape or not np.isfinite(values).all():
            raise InputError(
                f"{self._where} must give one finite number for each chance; check its parameters"
            )
        if self._is_whole and not (values % 1).any():
            return values.astype(np.int64)
        return values


def read_inputs(inputs: Any) -> dict[str, UncertainInput]:
    if not isinstance(inputs, Mapping) or not inputs:
        raise InputError("inputs must give bounds or distributions by name, as in {'x': (0, 1)}")
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"{len(inputs):,} inputs are past the limit of {MOST_INPUTS}")
    for name in inputs:
        if not isinstance(name, str):
            raise InputError(f"the inputs are arguments of the model, so {name!r} must be text")
    return {name: UncertainInput(name, given) for name, given in inputs.items()}


class SobolPairs:
    """Two values of every input for each trial, from one scrambled Sobol sequence."""

    def __init__(self, inputs: Mapping[str, UncertainInput], seed: int) -> None:
        self._inputs = inputs
        rng = np.random.default_rng(seed)
        # Some sets of the sequence's dimensions are uneven, and give a larger error than random
        # points would. No input should meet those on every seed.
        self._dimensions = rng.permutation(2 * len(inputs))
        self._sequence = sobol_class()(2 * len(inputs), bits=SOBOL_BITS, rng=rng)

    def draw(self, count: int) -> tuple[dict[str, Array], dict[str, Array]]:
        """Give the first and the second values, by input, of so many further trials."""
        # The middle of each cell, since a level of 0 may give infinity.
        levels = self._sequence.random(count)[:, self._dimensions] + 0.5 / 2**SOBOL_BITS
        first = {}
        second = {}
        for place, (name, uncertain) in enumerate(self._inputs.items()):
            first[name] = uncertain.at(levels[:, place])
            second[name] = uncertain.at(levels[:, len(self._inputs) + place])
        return first, second


def sobol_class() -> Any:
    try:
        from scipy.stats.qmc import Sobol
    except ImportError:
        raise InputError('sensitivity needs SciPy: pip install "scipy>=1.15"') from None
    return Sobol


def _uniform(low: float, high: float, levels: Floats) -> Floats:
    return low + (high - low) * levels
