"""The trial counts at which a run takes stock. No task straddles one, and they never change."""

import itertools
from collections.abc import Iterator

STEPS = (10, 13, 16, 20, 25, 32, 40, 50, 63, 80)  # ten to a decade, evenly on a log scale
FIRST_STOP = 1000  # an error estimated from fewer trials is too rough to stop on


def milestones() -> Iterator[int]:
    return (step * 10**power for power in itertools.count() for step in STEPS)


def next_milestone(trials: int) -> int:
    return next(milestone for milestone in milestones() if milestone > trials)


def is_milestone(trials: int) -> bool:
    return next_milestone(trials - 1) == trials


def is_precise(error: float | None, precision: float) -> bool:
    """An error of zero means only that nothing has varied yet."""
    return 0 < (error or 0) < precision
