"""Starting a run, or going on with one."""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from cardsim_parallel import advice
from cardsim_parallel.engine.opening import holds_only, open_run
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.plan import Loader, Plan, extended_to, precision_dropped
from cardsim_parallel.engine.playing import compile_for, missing_parts, pool_for
from cardsim_parallel.engine.presentation import (
    REPORT,
    REPORT_ENDINGS,
    prepare_report,
    write_report,
)
from cardsim_parallel.engine.probe import probe
from cardsim_parallel.engine.replay import stored_totals
from cardsim_parallel.engine.saving import (
    FolderSaver,
    MemorySaver,
    check_disk,
    core_files,
    seconds_a_trial,
)
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.errors import InputError, RunError, error_context
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.parallel.signals import StopRequest, stop_requests
from cardsim_parallel.storage.checkpoint import CHECKPOINT
from cardsim_parallel.storage.folder import (
    Destination,
    Folder,
    locked,
    reopened,
    versions_in,
)
from cardsim_parallel.storage.replacing import Room
from cardsim_parallel.storage.score import SCORE, check_size
from cardsim_parallel.storage.whole_files import write_errors
from cardsim_parallel.usercode.changes import explaining_changes


def start(plan: Plan, destination: Destination | None, options: Options) -> Outcome:
    """Play a plan from its first trial. Without a destination, no file is written."""
    for notice in plan.profile.notices:
        options.notify(notice)
    with pool_for([(plan, plan.trials)], options.cluster) as pool:
        return _start_on(pool, plan, destination, options)


def _start_on(pool: Pool, plan: Plan, destination: Destination | None, options: Options) -> Outcome:
    totals = Totals(replace(plan, in_memory=destination is None))
    if destination is None:
        with stop_requests() as stop:
            return _play(totals, MemorySaver(plan), pool, options, stop)
    check_disk([(plan, plan.trials)], destination.path)
    with locked(destination.path) as folder, _resumable_errors(folder):
        names = [*core_files(plan), *plan.profile.sheet_names]
        room = Room(folder, destination, names, holds_the_same=holds_only(folder, plan))
        with room.taken(options.notify):
            with stop_requests() as stop, contextlib.closing(FolderSaver(folder, totals)) as saver:
                outcome = _play(totals, saver, pool, options, stop)
            return _present(outcome, folder, options)


def resume(
    path: Path, loader: Loader, trials: int | None, workers: int | None, options: Options
) -> Outcome:
    """Finish the run in a folder, or extend it to `trials` in all."""
    overrides = extended_to(trials)
    with reopened(path) as folder, _resumable_errors(folder):
        checkpoint, plan = open_run(path, loader, options, overrides)
        if plan.trials < checkpoint.trials:
            raise InputError(
                f"{path} already holds {checkpoint.trials:,} {plan.profile.unit}s, "
                f"and cannot shrink to {plan.trials:,}; give the length wanted in all"
            )
        if checkpoint.complete and checkpoint.score_width:
            check_size(path / SCORE, checkpoint.trials * checkpoint.line_size, exactly=True)
        if trials and (precision := checkpoint.identity.config["run"].get("precision")):
            options.notify(precision_dropped(precision))
        plan = replace(plan, workers=workers)
        totals = stored_totals(path, checkpoint, plan, options)
        missing = 0 if Team([totals]).complete else plan.trials - checkpoint.trials
        check_disk([(plan, missing)], path)
        with pool_for([(plan, missing)], options.cluster) as pool:
            with error_context(path), explaining_changes(versions_in(folder.info)):
                has_changed = probe([totals], pool, options, "the game", seconds_a_trial(folder))
            if has_changed and checkpoint.code:
                code = checkpoint.code.with_change(checkpoint.trials)
                checkpoint = structs.replace(checkpoint, code=code)
            with (
                stop_requests() as stop,
                contextlib.closing(FolderSaver(folder, totals, checkpoint)) as saver,
            ):
                outcome = _play(totals, saver, pool, options, stop)
        return _present(outcome, folder, options)


def report_again(path: Path, loader: Loader, options: Options) -> Path:
    with reopened(path) as folder, write_errors():
        checkpoint, plan = open_run(path, loader, options)
        if not checkpoint.trials:
            raise InputError(
                f"{path} has no results yet; {advice.command('resume', path)} plays them"
            )
        if folder.is_foreign(REPORT):
            raise InputError(f"{path / REPORT} was not written by a run; move it out of the way")
        totals = stored_totals(path, checkpoint, plan, options)
        score = checkpoint.mapped_score(path, 1)
        outcome = Outcome(plan, totals.tally, totals.milestones, checkpoint.complete, path, score)
        write_report(outcome, folder, options.notify)
    return path / REPORT


def _play(
    totals: Totals,
    saver: MemorySaver | FolderSaver,
    pool: Pool,
    options: Options,
    stop: StopRequest,
) -> Outcome:
    plan, first, team = totals.plan, totals.trials, Team([totals])
    try:
        if not team.complete:
            compile_for(pool, [plan], options.notify)
        started = time.perf_counter()
        bar = progress_bar(first, plan.trials, plan.profile.unit, options.progress)
        draws = plan.output.report and isinstance(saver, FolderSaver)
        missing = missing_parts(
            [team], pool, stop, saver.score_file, prepare_report if draws else None, saver.catch_up
        )
        with bar as advance, contextlib.closing(missing) as parts:
            for _, _, part in parts:
                totals.add(part.tally, functools.partial(saver.append, part))
                saver.checkpoint_if_due(totals)
                advance(part.tally.trials)
        seconds, workers = time.perf_counter() - started, pool.workers
    # Save what has been added. A second Ctrl-C is not caught here: it can land halfway through
    # adding a part, so after it the last checkpoint stands.
    except Exception:
        with contextlib.suppress(Exception):
            saver.finish(Outcome(plan, totals.tally, totals.milestones, complete=False))
        raise
    outcome = Outcome(plan, totals.tally, totals.milestones, team.complete)
    outcome.played, outcome.seconds, outcome.workers = totals.tally.trials - first, seconds, workers
    saver.finish(outcome)
    outcome.signal = stop.signal
    return outcome


def _present(outcome: Outcome, folder: Folder, options: Options) -> Outcome:
    try:
        options.announce(outcome)
    finally:  # even if nobody is reading the summary
        if outcome.complete and outcome.plan.output.report and not outcome.signal:
            write_report(outcome, folder, options.notify)
        elif outcome.complete and outcome.played:
            folder.remove_outdated([], REPORT_ENDINGS)
    return outcome


@contextlib.contextmanager
def _resumable_errors(folder: Folder) -> Iterator[None]:
    """Add to a failure how to go on after it."""
    try:
        with write_errors():
            yield
    except RunError as error:
        if folder.was_put_back or not (folder.path / CHECKPOINT).exists():
            raise
        raise RunError(f"{error}. To go on: {advice.command('resume', folder.path)}") from error
