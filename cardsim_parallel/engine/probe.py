"""Comparing the first stored trials of a job's code with what they give now.

Every shard of a job plays that job's first trials too, so that a merge can compare them.
"""

import contextlib

from msgspec import structs

from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import missing_parts
from cardsim_parallel.engine.runs import Group, Run, outline_of, unfinished_runs
from cardsim_parallel.errors import error_context
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.probe import (
    PROBE_SECONDS,
    Plays,
    StoredOutlines,
    find_change,
    spread,
)
from cardsim_parallel.stats.milestones import FIRST_STOP, OUTLINED
from cardsim_parallel.stats.points import shown_name
from cardsim_parallel.storage.folder import Folder, versions_in
from cardsim_parallel.storage.state import Milestone, Probe, StoredShard
from cardsim_parallel.usercode.changes import (
    PYTHON,
    Outline,
    explaining_changes,
    gives_other_results,
)
from cardsim_parallel.usercode.libraries import library_versions
from cardsim_parallel.version import __version__

SHARD_PROBES = (1, 10, 100, 1000)  # trials of each run

# What each run had given after so many trials, by each version of the code.
Stored = dict[Run, dict[int, list[Outline | None]]]


def check_same_results(state: JobState, folder: Folder, pool: Pool, options: Options) -> None:
    """Refuse stored trials that give other results now; or if that is accepted, note it."""
    stored = _stored_outlines(state)
    if not stored:
        return
    going_on = set(unfinished_runs(state.groups))
    outlines_by_run = {
        run: StoredOutlines(by_trials, run.trials, run in going_on)
        for run, by_trials in stored.items()
    }
    change = find_change(
        outlines_by_run,
        lambda lengths: _play(lengths, pool),
        options.notify,
        new_trials=sum(map(_surely_missing, going_on)),
        block=state.job.plan.cost.block,
        seconds_each=folder.seconds_a_trial(),
        may_fail=options.accept_changed_code,
    )
    if change is None:
        return
    if not options.accept_changed_code:
        with error_context(folder.path), explaining_changes(versions_in(folder.info)):
            raise gives_other_results(state.job.code_name, repr(shown_name(change.figure)))
    _accept(state, list(stored), change.now)
    if state.stored.code:
        state.stored.code = state.stored.code.with_change(state.stored.trials)


def record_shard(state: JobState, pool: Pool) -> None:
    """Note in a new shard what tells it from the shards of another model."""
    job = state.job
    code = job.plan.simulation.users_code()
    assert job.plan.shard
    versions = {"cardsim-parallel": __version__}
    probe = Probe()
    if code is not None:
        keys = {run: key for key, run in state.runs.items()}
        for (run, trials), outline in _shard_probe(state, pool).items():
            probe.setdefault(keys[run], {})[trials] = [outline]
        versions |= library_versions(code)
        versions[PYTHON] = versions[PYTHON].rpartition(".")[0]  # without the patch number
    state.stored.shard = StoredShard(*job.plan.shard, versions, probe)


def _shard_probe(state: JobState, pool: Pool) -> Plays[Run]:
    """Play a tenth as much as the shard will, up to a limit; or more, if that takes no time.

    Each size takes in the smaller ones, and the first and last runs are always played. So any two
    shards have trials in common.
    """
    runs = [run for run in state.condition_runs if not run.skips_early_milestones]
    block = runs[0].plan.cost.block
    shard_trials = sum(run.plan.trials for run in state.condition_runs)
    timed_runs = spread(runs, max(2, shard_trials // 10 // block))
    first_lengths = dict.fromkeys(timed_runs, 1)
    plays, seconds = _play(first_lengths, pool)
    trials_in_no_time = len(first_lengths) * block * PROBE_SECONDS / max(seconds, 1e-9)
    affordable = max(shard_trials / 10, trials_in_no_time)
    for trials in reversed(SHARD_PROBES):
        if max(trials, block) * len(runs) <= affordable:
            lengths = {run: min(trials, run.plan.whole().trials) for run in runs}
            if lengths != first_lengths:
                plays, _ = _play(lengths, pool)
            break
    return plays


def _surely_missing(run: Run) -> int:
    """Count the trials that it will play. With a precision, its length is only a limit."""
    wanted = run.plan.trials
    if run.plan.may_stop_early:
        wanted = min(wanted, 2 * run.trials)
    return wanted - run.trials


def _stored_outlines(state: JobState) -> Stored:
    """Gather what the stored trials gave, for each run that has something to compare."""
    shard = state.stored.shard
    if shard:
        return {state.runs[key]: outlines for key, outlines in shard.probe.items()}
    stored: Stored = {}
    for run in state.condition_runs:
        outlines = _outlines_at_milestones(run)
        if outlines:
            stored[run] = outlines
    if stored or state.code_changes():
        return stored
    # Short runs of a large grid have no milestones, so their whole totals must serve.
    for run in state.condition_runs:
        if run.tally.by_figure and run.trials < FIRST_STOP and run.tally.first_timed_out is None:
            stored[run] = {run.trials: [outline_of(run.tally)]}
    return stored


def _outlines_at_milestones(run: Run) -> dict[int, list[Outline | None]]:
    """Give a run's outlines by their trials, up to its first trial that timed out."""
    # Another machine, or another limit, may let a trial end that timed out here.
    steady_trials = run.tally.first_timed_out
    if steady_trials is None:
        steady_trials = run.trials
    outlines = {}
    for milestone in run.milestones:
        if milestone.outlines and milestone.trials <= steady_trials:
            outlines[milestone.trials] = milestone.outlines
    return outlines


def _play(lengths: dict[Run, int], pool: Pool) -> tuple[Plays[Run], float]:
    """Play so many trials of each run afresh. Returns what they give, and the seconds they took."""
    originals = {}  # by the fresh run that repeats each
    for run, trials in lengths.items():
        fresh = Run(run.plan.whole().of_length(trials))
        originals[fresh] = run
    plays: Plays[Run] = {}
    seconds = 0.0
    groups = [Group([run]) for run in originals]
    with contextlib.closing(missing_parts(groups, pool, quiet=True, is_replay=True)) as parts:
        for _, again, part in parts:
            again.add(part)
            seconds += part.seconds
            if again.trials in (*OUTLINED, again.plan.trials):
                plays[originals[again], again.trials] = outline_of(again.tally)
    return plays, seconds


def _accept(state: JobState, runs: list[Run], now: Plays[Run]) -> None:
    """Let the stored trials give either result from now on."""
    shard = state.stored.shard
    if shard:
        for key, by_trials in shard.probe.items():
            for trials, outlines in by_trials.items():
                outlines.append(now.get((state.runs[key], trials)))

    def widened(run: Run, milestone: Milestone) -> Milestone:
        if not milestone.outlines:
            return milestone
        outlines = [*milestone.outlines, now.get((run, milestone.trials))]
        return structs.replace(milestone, outlines=outlines)

    for run in runs:
        run.milestones = [widened(run, milestone) for milestone in run.milestones]
