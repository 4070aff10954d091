"""The trial counts at which a run takes stock. They are part of the stored format."""

import bisect

STEPS = (10, 13, 16, 20, 25, 32, 40, 50, 63, 80)  # ten to a decade, evenly on a log scale
MILESTONES: list[int] = [step * 10**power for power in range(15) for step in STEPS]
# A run of a user's code notes what it has given after so many trials, to compare when it goes on.
OUTLINED = (1, 10, 100, 1000, 10_000)
FIRST_STOP = 1000  # an error estimated from fewer trials is too rough to stop on


def next_milestone(trials: int) -> int:
    """Give the first milestone that is greater than `trials`."""
    return MILESTONES[bisect.bisect_right(MILESTONES, trials)]


def is_milestone(trials: int) -> bool:
    return next_milestone(trials - 1) == trials


def is_stored_milestone(trials: int, first: int | None) -> bool:
    """Tell whether a run stores a milestone here, if its `first` is as given; None is for none."""
    if first is None or trials < first:
        return False
    return trials == first or is_milestone(trials)  # the first may be one that is only outlined


def is_precise(error: float | None, precision: float) -> bool:
    """Tell whether an error is small enough. Zero means only that nothing has varied yet."""
    return error is not None and 0 < error < precision
