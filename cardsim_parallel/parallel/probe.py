"""Playing the first stored trials of a user's code again, before going on with them.

A fingerprint cannot see a file, an environment variable or a library. What the trials give can.
Loops, studies, shards and games all go through this, and compare outlines as the check does.
"""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from cardsim_parallel.errors import RunError
from cardsim_parallel.notices import Notify
from cardsim_parallel.usercode.changes import Outline, changed_figure

Key = TypeVar("Key")  # of a run

PROBE_SECONDS = 0.5  # of play; as much again if anything differs
MOST_RUNS = 100
SURELY_PLAYED = 10  # trials, if there is time. Beyond them, at most a tenth of those stored

Plays: TypeAlias = dict[tuple[Key, int], Outline]  # what each run gave at each count of trials
# It plays so many trials of each run. It returns what they give, and the seconds that they took.
Play: TypeAlias = Callable[[dict[Key, int]], tuple[Plays[Key], float]]


class StoredOutlines(NamedTuple):
    """What one run gave at some counts of trials: an outline by each version of the code."""

    by_trials: Mapping[int, list[Outline | None]]
    trials: int  # that it has in all


class Change(NamedTuple, Generic[Key]):
    """The code gives other results now."""

    figure: str
    now: Plays[Key]  # empty, if it raises an error


def find_change(
    stored: Mapping[Key, StoredOutlines],
    play: Play[Key],
    notify: Notify,
    *,
    block: int = 1,
    seconds_each: float | None = None,
    may_fail: bool = False,
) -> Change[Key] | None:
    """Play for about PROBE_SECONDS, and name the first figure that is no longer as stored.

    Args:
        stored: By run.
        play: Plays some of the runs afresh.
        notify: Tells of a figure that does not repeat.
        block: Trials are drawn so many at a time.
        seconds_each: What a trial took before, if that is known.
        may_fail: Whether an error counts as a change. Otherwise it is raised.
    """
    try:
        lengths, now = _play_for_a_while(stored, play, block, seconds_each)
    except RunError:
        if may_fail:
            return Change("", {})
        raise
    versions = {(run, trials): stored[run].by_trials.get(trials, []) for run, trials in now}
    figure = changed_figure(versions, now, lambda: play(lengths)[0], notify)
    return None if figure is None else Change(figure, now)


def _play_for_a_while(
    stored: Mapping[Key, StoredOutlines], play: Play[Key], block: int, seconds_each: float | None
) -> tuple[dict[Key, int], Plays[Key]]:
    """Return how far each run went, and what that gave."""
    if seconds_each is None or seconds_each * 10 > PROBE_SECONDS:
        run = next(iter(stored))
        shortest = {run: min(stored[run].by_trials)}
        plays, seconds = play(shortest)
        trials = max(shortest[run], block)
        seconds_each = min(seconds / trials, seconds_each or seconds)
        if 2 * seconds_each * trials > PROBE_SECONDS:
            return shortest, plays
    lengths = _lengths(stored, block, trials=PROBE_SECONDS / max(seconds_each, 1e-9))
    return lengths, play(lengths)[0]


def _lengths(stored: Mapping[Key, StoredOutlines], block: int, trials: float) -> dict[Key, int]:
    """Share so many trials among the runs, or among some that are spread over them."""
    runs = list(stored)
    fewest = max(block, min(stored[runs[0]].by_trials))
    count = max(1, min(len(runs), MOST_RUNS, int(trials / fewest)))
    lengths = {}
    for place in range(count):
        run = runs[place * (len(runs) - 1) // max(count - 1, 1)]
        counts = stored[run].by_trials
        most = max(fewest, min(trials / count, max(SURELY_PLAYED, stored[run].trials / 10)))
        lengths[run] = max((n for n in counts if n <= most), default=min(counts))
    return lengths
