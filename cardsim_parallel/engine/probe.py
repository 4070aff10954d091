"""Comparing the first stored trials of a job's code with what they give now.

Every shard of a job plays that job's first trials too, so that a merge can compare them.
"""

import contextlib

from msgspec import structs

from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import missing_parts
from cardsim_parallel.engine.runs import Group, Run, outline_of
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
    going_on = {run for group in state.groups if not group.complete for run in group.runs}
    change = find_change(
        {run: StoredOutlines(x, run.trials, run in going_on) for run, x in stored.items()},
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
    job, code = state.job, state.job.plan.simulation.users_code()
    assert job.plan.shard
    versions, probe = {"cardsim-parallel": __version__}, Probe()
    if code is not None:
        keys = {run: key for key, run in state.runs.items()}
        for (run, trials), outline in _shard_probe(state, pool).items():
            probe.setdefault(keys[run], {})[trials] = [outline]
        versions |= library_versions(code)
        versions[PYTHON] = versions[PYTHON].rpartition(".")[0]
    state.stored.shard = StoredShard(*job.plan.shard, versions, probe)


def _shard_probe(state: JobState, pool: Pool) -> Plays[Run]:
    """Play a tenth as much as the shard will, up to a limit; or more, if that takes no time.

    Each size takes in the smaller ones, and the first and last runs are always played. So any two
    shards have trials in common.
    """
    runs = [run for run in state.condition_runs if not run.skips_early_milestones]
    block, own = runs[0].plan.cost.block, sum(run.plan.trials for run in state.condition_runs)
    first = dict.fromkeys(spread(runs, max(2, own // 10 // block)), 1)
    plays, seconds = _play(first, pool)
    affordable = max(own / 10, len(first) * block * PROBE_SECONDS / max(seconds, 1e-9))
    for trials in reversed(SHARD_PROBES):
        if max(trials, block) * len(runs) <= affordable:
            lengths = {run: min(trials, run.plan.whole().trials) for run in runs}
            return plays if lengths == first else _play(lengths, pool)[0]
    return plays


def _surely_missing(run: Run) -> int:
    """Count the trials that it will play. With a precision, its length is only a limit."""
    wanted = min(run.plan.trials, 2 * run.trials) if run.plan.may_stop_early else run.plan.trials
    return wanted - run.trials


def _stored_outlines(state: JobState) -> Stored:
    if shard := state.stored.shard:
        return {state.runs[key]: outlines for key, outlines in shard.probe.items()}
    stored: Stored = {}
    for run in state.condition_runs:
        # Another machine, or another limit, may let a trial end that timed out here.
        steady = run.trials if run.tally.first_timed_out is None else run.tally.first_timed_out
        outlines = {
            x.trials: x.outlines for x in run.milestones if x.outlines and x.trials <= steady
        }
        if outlines:
            stored[run] = outlines
    if stored or state.code_changes():
        return stored
    # Short runs of a large grid have no milestones, so their whole totals must serve.
    short = [run for run in state.condition_runs if run.tally.by_figure and run.trials < FIRST_STOP]
    return {x: {x.trials: [outline_of(x.tally)]} for x in short if x.tally.first_timed_out is None}


def _play(lengths: dict[Run, int], pool: Pool) -> tuple[Plays[Run], float]:
    """Play the runs afresh. Returns what they give, and the seconds that their trials took."""
    fresh = {Run(x.plan.whole().of_length(n)): x for x, n in lengths.items()}
    plays: Plays[Run] = {}
    seconds = 0.0
    groups = [Group([run]) for run in fresh]
    with contextlib.closing(missing_parts(groups, pool, quiet=True, is_replay=True)) as parts:
        for _, again, part in parts:
            again.add(part.tally)
            seconds += part.seconds
            if again.trials in (*OUTLINED, again.plan.trials):
                plays[fresh[again], again.trials] = outline_of(again.tally)
    return plays, seconds


def _accept(state: JobState, runs: list[Run], now: Plays[Run]) -> None:
    """Let the stored trials give either result from now on."""
    if shard := state.stored.shard:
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
