"""What the trials at one value of the unknown have shown."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CLEAR = 3.5  # errors. A search makes dozens of such judgments, and all should be right
CONFIRMING_TRIALS = 100


class Point(NamedTuple):
    """The figure at one value of the unknown.

    Attributes:
        x: That value.
        margin: By how much the figure meets the target. It is negative if it falls short.
        below: The error of that, towards lower margins. A skewed interval has two sides.
        above: Likewise, towards higher ones.
        visits: How many steps have tried this value.
    """

    x: float
    trials: int
    margin: float
    se: float
    below: float
    above: float
    visits: int = 1

    @property
    def clearly_meets(self) -> bool:
        return self.margin - CLEAR * self.below >= 0

    @property
    def clearly_fails(self) -> bool:
        return self.margin + CLEAR * self.above < 0

    @property
    def is_unclear(self) -> bool:
        return not (self.clearly_meets or self.clearly_fails)

    @property
    def errors_over(self) -> float:
        """Its margin, as a number of its errors towards the target."""
        error = self.below if self.margin > 0 else self.above
        return self.margin / max(error, 1e-12 * abs(self.margin), 1e-300)

    @property
    def is_confirmed(self) -> bool:
        """Whether a verdict may rest on it. One small sample of a skewed figure can mislead."""
        return self.visits > 1 and self.trials >= CONFIRMING_TRIALS

    def pooled_with(self, other: "Point") -> "Point":
        """Add another visit to the same value."""
        trials = self.trials + other.trials
        share = other.trials / trials

        def pooled_error(own: float, others: float) -> float:
            return math.hypot((1 - share) * own, share * others)

        return Point(
            x=self.x,
            trials=trials,
            margin=self.margin + share * (other.margin - self.margin),
            se=pooled_error(self.se, other.se),
            below=pooled_error(self.below, other.below),
            above=pooled_error(self.above, other.above),
            visits=self.visits + other.visits,
        )


def with_spread_of_target(points: Sequence[Point]) -> list[Point]:
    """Widen the errors of some points to what they would be if the figure were at the target.

    A small sample that has missed a long tail has both a low mean and a low error, and so would
    seem to be clearly short.
    """
    unclear = [point for point in points if point.is_unclear]
    if not unclear:
        return list(points)
    best_known = max(unclear, key=lambda point: point.trials)
    widened = []
    for point in points:
        least = best_known.se * math.sqrt(best_known.trials / point.trials)
        widened.append(point._replace(below=max(point.below, least), above=max(point.above, least)))
    return widened


class Shift(NamedTuple):
    """How clearly the margin changes between two points."""

    errors: float  # the change, as a number of its errors
    between: Sequence[Point]


def clearest_changes(points: Sequence[Point]) -> tuple[Shift, Shift]:
    """Find the clearest rise and the clearest fall among some points, which are in order."""
    margins = np.array([point.margin for point in points])
    below = np.array([point.below for point in points])
    above = np.array([point.above for point in points])
    rounding = 1e-12 * np.abs(margins).max() + 1e-300
    # Each is by how many errors the point of its column is above that of its row.
    excess = (margins - margins[:, None]) / (np.hypot(below, above[:, None]) + rounding)
    changes = []
    for pairs in (np.triu(excess), np.tril(excess)):
        row, column = np.unravel_index(pairs.argmax(), pairs.shape)
        changes.append(Shift(float(pairs[row, column]), [points[row], points[column]]))
    return changes[0], changes[1]


def likely_crossing(points: Sequence[Point]) -> float:
    """Guess where a rising margin passes 0, from the side that each point leans to.

    A gap between two points is as likely as it is wide, times the chance that all before it fail
    and all after it meet. The guess is the median.
    """
    places = np.array([point.x for point in points])
    leanings = np.clip([point.errors_over for point in points], -CLEAR, CLEAR)
    meets = np.array([math.erfc(-leaning / math.sqrt(2)) / 2 for leaning in leanings])
    log_odds = np.cumsum(np.log((1 - meets) / meets))[:-1]
    weights = np.abs(np.diff(places)) * np.exp(log_odds - log_odds.max())
    so_far = np.concatenate([[0], np.cumsum(weights)])
    return float(np.interp(so_far[-1] / 2, so_far, places))
