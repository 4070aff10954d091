"""Playing the first stored trials of a user's code again, before going on with them.

A fingerprint cannot see a file, an environment variable or a library. What the trials give can.
Loops, studies, shards and games all go through this, and compare outlines as the check does.
"""

from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from cardsim_parallel.errors import RunError
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.usercode.changes import Outline, changed_figure

Key = TypeVar("Key")  # of a run

PROBE_SECONDS = 0.5  # of play; as much again if anything differs
MOST_RUNS = 100  # within that time
SHARE_OF_NEW_WORK = 1 / 20  # that may be spent on reaching every run which goes on
SURELY_PLAYED = 10  # trials, if there is time. Beyond them, at most a tenth of those stored

Plays: TypeAlias = dict[tuple[Key, int], Outline]  # what each run gave at each count of trials
# It plays so many trials of each run. It returns what they give, and the seconds that they took.
Play: TypeAlias = Callable[[dict[Key, int]], tuple[Plays[Key], float]]


class StoredOutlines(NamedTuple):
    """What one run gave at some counts of trials: an outline by each version of the code."""

    by_trials: Mapping[int, list[Outline | None]]
    trials: int  # that it has in all
    goes_on: bool = True


class Change(NamedTuple, Generic[Key]):
    """The code gives other results now."""

    figure: str
    now: Plays[Key]  # empty, if it raises an error


def find_change(
    stored: Mapping[Key, StoredOutlines],
    play: Play[Key],
    notify: Notify,
    *,
    new_trials: int = 0,
    block: int = 1,
    seconds_each: float | None = None,
    may_fail: bool = False,
) -> Change[Key] | None:
    """Play for about PROBE_SECONDS, and name the first figure that is no longer as stored.

    Args:
        stored: By run.
        play: Plays some of the runs afresh.
        notify: Tells of a figure that does not repeat.
        new_trials: How many the call is to play. A share of those may be spent on more runs.
        block: Trials are drawn so many at a time.
        seconds_each: What a trial took before, if that is known.
        may_fail: Whether an error counts as a change. Otherwise it is raised.
    """
    try:
        lengths, now = _play_for_a_while(stored, play, new_trials, block, seconds_each)
    except RunError:
        if may_fail:
            return Change("", {})
        raise
    versions = {}
    for run, trials in now:
        versions[run, trials] = stored[run].by_trials.get(trials, [])

    def play_again() -> Plays[Key]:
        plays, _ = play(lengths)
        return plays

    figure = changed_figure(versions, now, play_again, notify)
    if figure is None:
        return None
    return Change(figure, now)


def spread(runs: list[Key], count: int) -> list[Key]:
    """Choose so many of the runs, evenly from the first to the last."""
    count = min(count, len(runs))
    last = len(runs) - 1
    gaps = max(count - 1, 1)
    return [runs[place * last // gaps] for place in range(count)]


def _play_for_a_while(
    stored: Mapping[Key, StoredOutlines],
    play: Play[Key],
    new_trials: int,
    block: int,
    seconds_each: float | None,
) -> tuple[dict[Key, int], Plays[Key]]:
    """Play some runs, and return how far each went and what that gave. See `find_change`."""
    going_on = [run for run, outlines in stored.items() if outlines.goes_on]
    if not going_on:
        going_on = list(stored)
    shortest = {run: min(outlines.by_trials) for run, outlines in stored.items()}
    fewest = max(block, shortest[going_on[0]])
    count = max(2, int(SHARE_OF_NEW_WORK * new_trials / fewest))
    lengths = {run: shortest[run] for run in spread(going_on, count)}
    plays: Plays[Key] = {}
    if seconds_each is None or seconds_each * 10 > PROBE_SECONDS:
        plays, seconds = play(lengths)
        trials_drawn = sum(max(length, block) for length in lengths.values())
        measured = seconds / trials_drawn
        seconds_each = min(measured, seconds_each or measured)
        if seconds_each * fewest * (len(lengths) + 1) > PROBE_SECONDS:
            return lengths, plays
    affordable_trials = PROBE_SECONDS / max(seconds_each, 1e-9)
    longer = lengths | _lengths(stored, fewest, affordable_trials)
    missing = {run: length for run, length in longer.items() if (run, length) not in plays}
    if missing:
        more_plays, _ = play(missing)
        plays |= more_plays
    return longer, plays


def _lengths(stored: Mapping[Key, StoredOutlines], fewest: int, trials: float) -> dict[Key, int]:
    """Share so many trials among the runs, or among some that are spread over them.

    Each gets a count at which it has an outline. Its share is never taken to be below `fewest`.
    """
    run_count = max(1, min(MOST_RUNS, int(trials / fewest)))
    runs = spread(list(stored), run_count)
    lengths = {}
    for run in runs:
        counts = stored[run].by_trials
        worth_playing = max(SURELY_PLAYED, stored[run].trials / 10)
        share = min(trials / len(runs), worth_playing)
        most = max(fewest, share)
        counts_within = [count for count in counts if count <= most]
        lengths[run] = max(counts_within, default=min(counts))
    return lengths
