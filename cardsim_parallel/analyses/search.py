"""The search for one row's answer: where to try next, and what is known so far.

It halves a *bracket*, whose ends clearly fail and clearly meet the target. Once the trials can no
longer tell which side a point is on, the points near it give the interval: by a parabola, and by
two straight lines, in case the figure bends sharply. Most trials then go to the answer itself,
where the curve's shape matters least.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.analyses.local_fit import LocalFit
from cardsim_parallel.analyses.points import (
    Point,
    clearest_changes,
    likely_crossing,
    with_spread_of_target,
)
from cardsim_parallel.analyses.target import Target, Unknown

REACH = 2.15  # errors each way. It is more than 1.96, since the search stops when that is enough
CORNER_REACH = 1.96  # the same for a sharp bend, which is only a second opinion
DIRECTION = 4.0  # errors of a change that shows which way the figure moves
BOTH_WAYS = 5.0  # of a rise and of a fall, that show it to move both ways
FEWEST_FITTED = 6  # points
FEWEST_UNCLEAR = 3  # among those
MARGIN = 1.0  # of the bracket's width: the fit takes in so much more at each end
CANDIDATES = 1001  # values across the bracket, at which the fit is compared with the target
WIDE_RATIO = 100  # a bracket whose ends differ more is halved on a log scale
TURNS = ("centre", "lower", "centre", "upper")

Verdict: TypeAlias = Literal["found", "always met", "never met", "both ways", "unknown"]


class Finding(NamedTuple):
    """What is known so far. Only the verdict "found" comes with numbers.

    Attributes:
        x: The value of the unknown that just meets the target.
        low: With `high`, its interval. An end is None if it may lie beyond the bounds.
        value: That of the figure at `x`, whose error is `se`.
        rests_on: The points that must be confirmed before the search may end.
    """

    verdict: Verdict
    x: float | None = None
    low: float | None = None
    high: float | None = None
    value: float | None = None
    se: float | None = None
    rests_on: Sequence[Point] = ()


class Search:
    """Its course depends only on what it has been told.

    Attributes:
        points: By the value of the unknown.
        answer: So far.
        next_value: What to try next; or None, once the search has ended.
    """

    def __init__(
        self, unknown: Unknown, target: Target, precision: float | None, rel_precision: float
    ) -> None:
        """It ends when half the interval is within `precision`, or else within `rel_precision`."""
        self._unknown = unknown
        self._target = target
        self._precision = precision
        self._rel_precision = rel_precision
        self._steps = 0
        middle = self._between(unknown.low, unknown.high)
        quarters = [self._between(unknown.low, middle), self._between(middle, unknown.high)]
        self._opening = list(dict.fromkeys([unknown.low, unknown.high, middle, *quarters]))
        self.points: dict[float, Point] = {}
        self.answer = Finding("unknown")
        self.next_value: float | None = unknown.low

    def take(self, point: Point | None) -> None:
        """Take in what `next_value` gave. None says that it gave no figure with an error."""
        self._steps += 1
        if point and point.x in self.points:
            point = self.points[point.x].pooled_with(point)
        if point:
            self.points[point.x] = point
        self.answer, self.next_value = self._survey()
        if not self._is_enough(self.answer):
            return
        self.next_value = None
        for decisive in self.answer.rests_on:
            if not decisive.is_confirmed:
                self.next_value = decisive.x

    def _is_enough(self, answer: Finding) -> bool:
        if answer.verdict != "found":
            return answer.verdict != "unknown"
        if answer.x is None or answer.low is None or answer.high is None:
            return False
        allowed = self._precision or self._rel_precision * abs(answer.x)
        return (answer.high - answer.low) / 2 <= allowed

    def _survey(self) -> tuple[Finding, float]:
        """Give the answer so far, and the value that would best improve it."""
        opening = self._opening[self._steps % len(self._opening)]
        points = sorted(self.points.values())
        if self._steps < len(self._opening) or len(points) < 2:
            return Finding("unknown"), opening
        rise, fall = clearest_changes(points)
        if min(rise.errors, fall.errors) > BOTH_WAYS:
            return Finding("both ways", rests_on=[*rise.between, *fall.between]), opening
        if points[0].x == self._unknown.low and points[-1].x == self._unknown.high:
            ends = [points[0], points[-1]]
            if _all_meet(ends) and not any(point.clearly_fails for point in points):
                return Finding("always met", rests_on=ends), opening
            if _all_fail(ends) and not any(point.clearly_meets for point in points):
                return Finding("never met", rests_on=ends), opening
        if max(rise.errors, fall.errors) < DIRECTION:
            return Finding("unknown"), opening
        if fall.errors > rise.errors:
            points.reverse()
        return self._survey_bracket(points, opening)

    def _survey_bracket(self, points: list[Point], opening: float) -> tuple[Finding, float]:
        """Do as `_survey` does. The points are in the order in which the margin rises."""
        points = with_spread_of_target(points)
        failing = [place for place, point in enumerate(points) if point.clearly_fails]
        meeting = [place for place, point in enumerate(points) if point.clearly_meets]
        first = max(failing, default=0)
        last = min(meeting, default=len(points) - 1)
        if first > last:  # one of them is wrong, and more likely that with fewer trials
            doubted = min(points[first], points[last], key=lambda point: point.trials)
            return Finding("unknown"), doubted.x
        if first == last:  # the point at one end shows where all the others lie
            return self._survey_end(points[first], opening)
        bracket = points[first : last + 1]
        fitted = self._fitted_answer(points, bracket)
        if fitted and fitted.x is not None:
            return fitted, self._near(fitted.x, bracket)
        return self._bracketed_answer(bracket), self._to_narrow(bracket)

    def _survey_end(self, end: Point, opening: float) -> tuple[Finding, float]:
        if end.x not in (self._unknown.low, self._unknown.high):  # the bound has given nothing yet
            return Finding("unknown"), opening
        if end.clearly_meets:
            return Finding("always met", rests_on=[end]), opening
        return Finding("never met", rests_on=[end]), opening

    def _bracketed_answer(self, bracket: list[Point]) -> Finding:
        """Finding from the ends of the bracket, with no guess about the curve between them."""
        lower = bracket[0]
        upper = bracket[-1]
        if lower.is_unclear or upper.is_unclear:
            return Finding("unknown")
        crossing = next(place for place, point in enumerate(bracket) if point.margin >= 0)
        short, enough = bracket[crossing - 1 : crossing + 1]
        x = short.x + (enough.x - short.x) * short.margin / (short.margin - enough.margin)
        if self._unknown.is_whole:
            onward = math.copysign(1, upper.x - lower.x)
            x = onward * max(math.ceil(onward * x), onward * short.x + 1)
        share = (x - short.x) / (enough.x - short.x)
        margin = short.margin + share * (enough.margin - short.margin)
        value = self._target.level + self._target.sign * margin
        se = math.hypot((1 - share) * short.se, share * enough.se)
        nearest = self._bracket_end(lower, upper)
        assert nearest is not None
        low, high = sorted([nearest, upper.x])
        return Finding("found", x, low, high, value, se, rests_on=[lower, upper])

    def _fitted_answer(self, points: list[Point], bracket: list[Point]) -> Finding | None:
        """Finding from a parabola; or give None, if the points do not bear one out."""
        lower = bracket[0]
        upper = bracket[-1]
        width = abs(upper.x - lower.x)
        middle = (lower.x + upper.x) / 2
        near = [point for point in points if abs(point.x - middle) <= (0.5 + MARGIN) * width]
        unclear = [point for point in bracket if point.is_unclear]
        has_tried_all = self._unknown.is_whole and len(bracket) > width
        has_enough = len(near) >= FEWEST_FITTED and len(unclear) >= FEWEST_UNCLEAR
        if not unclear or not (has_tried_all or has_enough):
            return None
        if not has_enough:
            near = bracket
        fit = LocalFit(near, self._target)
        candidates = np.linspace(lower.x, upper.x, CANDIDATES)
        if self._unknown.is_whole:
            candidates = np.round(candidates)
        heights, errors = fit.heights_at(candidates)
        if not fit.fits or not heights[0] < 0 <= heights[-1]:
            return None
        place = np.argmax(heights >= 0)
        # A value is ruled out only if it would be so at a sharp bend too.
        corners, corner_errors = fit.corner_heights_at(candidates)
        highest = np.maximum(heights + REACH * errors, corners + CORNER_REACH * corner_errors)
        lowest = np.minimum(heights - REACH * errors, corners - CORNER_REACH * corner_errors)
        too_little = np.flatnonzero((highest < 0)[:place])
        ample = place + np.flatnonzero((lowest >= 0)[place:])
        ends = [self._bracket_end(lower, upper), self._bracket_end(upper, upper)]
        rests_on = []
        if len(too_little):
            ends[0] = float(candidates[too_little[-1] + 1])
        else:
            rests_on.append(lower)
        if len(ample):
            ends[1] = float(candidates[ample[0]])
        else:
            rests_on.append(upper)
        if upper.x < lower.x:
            ends.reverse()
        x = float(candidates[place])
        value, se = fit.figure_at(x)
        return Finding("found", x, ends[0], ends[1], value, se, rests_on)

    def _bracket_end(self, end: Point, upper: Point) -> float | None:
        """Give the furthest answer that an end of the bracket allows. `upper` meets the target."""
        if end.is_unclear:
            return None
        if self._unknown.is_whole and end is not upper:
            return end.x + math.copysign(1, upper.x - end.x)
        return end.x

    def _near(self, x: float, bracket: list[Point]) -> float:
        """Take turns between the answer `x`, and values beside it that show the slope."""
        turn = TURNS[self._steps % len(TURNS)]
        if turn == "lower":
            return self._towards(bracket[0], x)
        if turn == "upper":
            return self._towards(bracket[-1], x)
        if self._unknown.is_whole and len(bracket) < FEWEST_FITTED:
            return min(bracket, key=_errors_from_target).x
        return x

    def _to_narrow(self, bracket: list[Point]) -> float:
        """Halve the bracket. If some points in it are unclear, go by where they lean."""
        if not any(point.is_unclear for point in bracket):
            return self._between(bracket[0].x, bracket[-1].x)
        turn = TURNS[self._steps % len(TURNS)]
        x = likely_crossing(bracket)
        if turn == "lower":
            return self._towards(bracket[0], x)
        if turn == "upper":
            return self._towards(bracket[-1], x)
        return float(self._unknown.as_argument(x))

    def _towards(self, end: Point, x: float) -> float:
        """Give a value between `x` and an end of the bracket. An end in doubt is tried at times."""
        value = self._between(end.x, x)
        if end.is_unclear and self._steps // len(TURNS) % 2:
            return end.x
        if value == end.x:
            return x
        return value

    def _between(self, one: float, other: float) -> float:
        low, high = sorted([one, other])
        middle = (low + high) / 2
        if low > 0 and high > WIDE_RATIO * low:
            middle = math.sqrt(low) * math.sqrt(high)
        return float(self._unknown.as_argument(middle))


def _all_meet(points: list[Point]) -> bool:
    return all(point.clearly_meets for point in points)


def _all_fail(points: list[Point]) -> bool:
    return all(point.clearly_fails for point in points)


def _errors_from_target(point: Point) -> float:
    return abs(point.margin) / (point.below + point.above + 1e-300)
