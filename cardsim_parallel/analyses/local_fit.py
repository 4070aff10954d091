"""A smooth curve through the points that lie near the answer."""

import math
from collections.abc import Sequence

import numpy as np

from cardsim_parallel.analyses.points import Point
from cardsim_parallel.analyses.target import Target
from cardsim_parallel.basics.arrays import Floats

MOST_MISFIT = 3.0  # standard deviations of chi-square
MOST_ROUNDS = 30
LONGEST_MOVE = 2.0  # of the curve in one round, on a log or logit scale
FURTHEST = 30.0  # from the target, likewise


class Scale:
    """The scale on which a figure is likely to be nearly straight. The target is at 0.

    That is the logit for a share, the logarithm for a figure that is never negative, and otherwise
    the figure itself.
    """

    def __init__(self, values: Floats, level: float) -> None:
        self._level = level
        self.is_curved = level > 0 and values.min() >= 0
        self._is_share = self.is_curved and level < 1 and values.max() <= 1

    def values_at(self, heights: Floats) -> Floats:
        if not self.is_curved:
            return self._level + heights
        grown = self._level * np.exp(np.clip(heights, -FURTHEST, FURTHEST))
        if self._is_share:
            return grown / (grown + 1 - self._level)
        return grown

    def slopes_at(self, values: Floats) -> Floats:
        """Give how fast the figure changes with its height on this scale."""
        if self._is_share:
            return values * (1 - values)
        if self.is_curved:
            return values
        return np.ones_like(values)


class LocalFit:
    """A parabola on the figure's `Scale`, fitted as a generalised linear model.

    A point's weight comes from its trials. Its own error would be a worse weight, since that often
    rises and falls with its value. The errors of the fit do come from those of the points.

    Attributes:
        fits: Whether the points vary, and lie as near to it as their errors say that they should.
    """

    def __init__(self, points: Sequence[Point], target: Target) -> None:
        places = np.array([point.x for point in points])
        trials = np.array([point.trials for point in points], float)
        values = target.level + target.sign * np.array([point.margin for point in points])
        self._target = target
        self._scale = Scale(values, target.level)
        self._centre = places.mean()
        self._width = np.ptp(places)
        self._coefficients = np.zeros(min(len(points), 3))
        design = self._powers(places)
        for _ in range(MOST_ROUNDS):
            fitted = self._scale.values_at(design @ self._coefficients)
            slopes = self._scale.slopes_at(fitted)
            weighted = design.T * trials
            self._influence = np.linalg.pinv(weighted * slopes @ design) @ weighted
            if not self._scale.is_curved:
                self._coefficients = self._influence @ (values - target.level)
                break
            change = self._influence @ (values - fitted)
            move = np.abs(design @ change).max()
            self._coefficients += change / max(1, move / LONGEST_MOVE)
            if move < 1e-6:
                break
        # A small sample may have missed what is rare, so half of its variance is the others'.
        own = np.array([point.se for point in points]) ** 2
        pooled = slopes / trials * np.sum(own * trials**2) / np.sum(slopes * trials)
        self._variances = (own + pooled) / 2
        residuals = values - self._scale.values_at(design @ self._coefficients)
        self._places = places
        self._weights = trials * slopes
        # Each point as a height on the scale, to first order about the curve, and its variance.
        self._heights = design @ self._coefficients + residuals / slopes
        self._height_variances = self._variances / slopes**2
        self.fits = bool(self._variances.all()) and self._is_near(points, residuals)

    def heights_at(self, places: Floats) -> tuple[Floats, Floats]:
        """Give the curve's heights, which are negative short of the target, and their errors."""
        powers = self._powers(places)
        errors = np.sqrt((powers @ self._influence) ** 2 @ self._variances)
        return self._target.sign * (powers @ self._coefficients), errors

    def corner_heights_at(self, places: Floats) -> tuple[Floats, Floats]:
        """Do as `heights_at` does, for a figure that may bend sharply at each of these places.

        Each height is where two straight lines meet, one through the points on either side.
        """
        offsets = (self._places - places[:, None]) / self._width  # by place and point
        columns = [np.ones_like(offsets), np.minimum(offsets, 0), np.maximum(offsets, 0)]
        design = np.stack(columns, axis=1)
        weighted = design * (self._weights / self._weights.sum())
        # The trace of a ridge settles the slope of a side that has no points.
        normal = weighted @ design.transpose(0, 2, 1) + 1e-12 * np.diag([0, 1, 1])
        influence = np.linalg.solve(normal, weighted)[:, 0]
        errors = np.sqrt(influence**2 @ self._height_variances)
        return self._target.sign * (influence @ self._heights), errors

    def figure_at(self, x: float) -> tuple[float, float]:
        """Give the fitted figure, and its standard error."""
        heights, errors = self.heights_at(np.array([x]))
        values = self._scale.values_at(self._target.sign * heights)
        return float(values[0]), float(errors[0] * self._scale.slopes_at(values)[0])

    def _is_near(self, points: Sequence[Point], residuals: Floats) -> bool:
        widest = np.array([max(point.below, point.above) for point in points])
        misfit = np.sum(residuals**2 / np.maximum(self._variances, widest**2))
        freedom = len(points) - len(self._coefficients)
        return freedom == 0 or bool(misfit <= freedom + MOST_MISFIT * math.sqrt(2 * freedom))

    def _powers(self, places: Floats) -> Floats:
        return np.vander((places - self._centre) / self._width, len(self._coefficients))
