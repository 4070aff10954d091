"""Playing the first stored trials of a user's code again, before going on with them.

A fingerprint cannot see a file, an environment variable or a library. What the trials give can.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from cardsim_parallel.engine.job import Outcome
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import missing_parts
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.errors import RunError, error_context
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.storage.folder import Folder, versions_in
from cardsim_parallel.storage.state import Milestone
from cardsim_parallel.usercode.changes import (
    Outline,
    changed_figure,
    explaining_changes,
    gives_other_results,
)

PROBE_SECONDS = 0.5  # of play; as much again if anything differs
MOST_RUNS = 100
SURELY_PLAYED = 10  # trials, if there is time. Beyond them, at most a tenth of those stored

Plays = dict[tuple[Run, int], Outline]  # what each run had given after so many trials


def check_same_results(outcome: Outcome, folder: Folder, pool: Pool, options: Options) -> None:
    """Refuse stored trials that give other results now; or if that is accepted, note it."""
    runs, stored, what = outcome.point_runs, outcome.stored, outcome.job.code_name
    with error_context(folder.path), explaining_changes(versions_in(folder.info)):
        has_changed = _probe(runs, pool, options, what, folder.seconds_a_trial())
    if has_changed and stored.code:
        stored.code = stored.code.with_change(stored.trials)


def _probe(
    runs: Sequence[Run], pool: Pool, options: Options, what: str, seconds_each: float | None
) -> bool:
    """Raise ChangedCode for other results, unless they are accepted. Returns whether they were.

    `seconds_each` is what a trial took before, if that is known.
    """
    runs = [run for run in runs if any(milestone.outlines for milestone in run.milestones)]
    if not runs:
        return False
    try:
        lengths, now = _play_for_a_while(runs, pool, seconds_each)
    except RunError:
        if not options.accept_changed_code:
            raise
        _accept(runs, {})
        return True
    stored = {(run, x.trials): x.outlines for run in lengths for x in run.milestones}
    figure = changed_figure(stored, now, lambda: _play(lengths, pool)[0], options.notify)
    if figure is None:
        return False
    if not options.accept_changed_code:
        raise gives_other_results(what, repr(figure))
    _accept(runs, now)
    return True


def _play_for_a_while(
    runs: list[Run], pool: Pool, seconds_each: float | None
) -> tuple[dict[Run, int], Plays]:
    """Play for about PROBE_SECONDS. Returns how far each run went, and what that gave."""
    if seconds_each is None or seconds_each * 10 > PROBE_SECONDS:
        plays, seconds = _play({runs[0]: 1}, pool)
        seconds /= runs[0].plan.cost.block
        seconds_each = min(seconds, seconds_each or seconds)
        if 2 * seconds_each * runs[0].plan.cost.block > PROBE_SECONDS:
            return {runs[0]: 1}, plays
    lengths = _lengths(runs, trials=PROBE_SECONDS / max(seconds_each, 1e-9))
    return lengths, _play(lengths, pool)[0]


def _lengths(runs: list[Run], trials: float) -> dict[Run, int]:
    """Share so many trials among the runs, or among some that are spread over them."""
    block = runs[0].plan.cost.block
    count = max(1, min(len(runs), MOST_RUNS, int(trials / block)))
    lengths = {}
    for place in range(count):
        run = runs[place * (len(runs) - 1) // max(count - 1, 1)]
        most = max(block, min(trials / count, max(SURELY_PLAYED, run.trials / 10)))
        lengths[run] = max(x.trials for x in run.milestones if x.outlines and x.trials <= most)
    return lengths


def _play(lengths: dict[Run, int], pool: Pool) -> tuple[Plays, float]:
    """Play the runs afresh. Returns what they give, and the seconds that their trials took."""
    fresh = {Run(replace(x.plan, trials=n, precision=None)): x for x, n in lengths.items()}
    seconds = 0.0
    groups = [Group([again]) for again in fresh]
    with contextlib.closing(missing_parts(groups, pool, quiet=True)) as parts:
        for _, again, part in parts:
            again.add(part.tally)
            seconds += part.seconds
    plays = {
        (run, milestone.trials): milestone.outlines[0] or {}
        for again, run in fresh.items()
        for milestone in again.milestones
        if milestone.outlines
    }
    return plays, seconds


def _accept(runs: list[Run], now: Plays) -> None:
    """Let the stored trials give either result from now on."""

    def widened(run: Run, milestone: Milestone) -> Milestone:
        if not milestone.outlines:
            return milestone
        outlines = [*milestone.outlines, now.get((run, milestone.trials))]
        return structs.replace(milestone, outlines=outlines)

    for run in runs:
        run.milestones = [widened(run, milestone) for milestone in run.milestones]
