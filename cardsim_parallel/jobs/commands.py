"""Starting a job, going on with one, verifying one and reporting on one."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.content import Report
from cardsim_parallel.engine import verify as verifier
from cardsim_parallel.engine.execute import execute
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import pool_for
from cardsim_parallel.engine.replay import add_missing_totals
from cardsim_parallel.engine.stores import FolderStore, MemoryStore, check_disk
from cardsim_parallel.errors import InputError, RunError, error_context
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.report.page import REPORT, REPORT_ENDINGS, load_libraries, report_files
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.folder import (
    Destination,
    Folder,
    is_detached,
    locked,
    reopened,
    versions_in,
)
from cardsim_parallel.storage.formats import holds_job, read_job, read_run_info
from cardsim_parallel.storage.replacing import Contents, making_room
from cardsim_parallel.storage.state import KIND_NAMES, StoredJob
from cardsim_parallel.storage.tally_json import tally_digest
from cardsim_parallel.storage.whole_files import make_folder, write_errors
from cardsim_parallel.usercode.changes import explaining_changes
from cardsim_parallel.usercode.code_record import CodeRecord

# Builds the job that a folder holds, perhaps with another number of trials for each plan.
JobLoader: TypeAlias = Callable[[Path, StoredJob, int | None], Job]
Announce: TypeAlias = Callable[[JobState], None]  # called before the report is drawn


def start(
    job: Job, destination: Destination | None, options: Options, announce: Announce | None = None
) -> JobState:
    """Play what the destination does not hold already. Without one, no file is written."""
    for notice in _distinct_notices(job):
        options.notify(notice)
    with pool_for([(plan, plan.trials) for plan in job.plans], options) as pool:
        if destination is None:
            return execute(job, MemoryStore(job), pool, options)
        check_disk(job, destination.path)
        with locked(destination.path) as folder, _saying_how_to_go_on(job, folder):
            found = _stored_or_in_the_way(job, folder, destination, options)
            if isinstance(found, StoredJob):
                _tell_what_is_left_out(job, found, folder, options.notify)
            return _start_in(folder, job, found, destination, pool, options, announce)


def start_within(outer: Folder, name: str, job: Job, options: Options) -> JobState:
    """Do as `start` does, in a folder of this name within one that is locked already."""
    outer.check_free([name])
    outer.adopt(name)
    make_folder(outer.path / name)
    folder = outer.point(name)
    destination = Destination(folder.path, "refuse")
    found = _stored_or_in_the_way(job, folder, destination, options)
    with pool_for([(plan, plan.trials) for plan in job.plans], options) as pool:
        return _start_in(folder, job, found, destination, pool, options, None)


def _start_in(
    folder: Folder,
    job: Job,
    found: StoredJob | Contents,
    destination: Destination,
    pool: Pool,
    options: Options,
    announce: Announce | None,
) -> JobState:
    """Go on from what has been `found` in a locked folder, or else make room in it."""
    if isinstance(found, StoredJob):
        if _is_finished_shard(job, found, folder):
            return _as_it_stands(job, found, folder, options, announce)
        return _play_into(folder, job, found, pool, options, announce)
    stored = StoredJob(job.kind, job.recipe)
    _check_code(job, stored, folder.path, options)
    must_agree = found.are_the_same and job.plan.runs_users_code
    if must_agree and destination.if_occupied != "replace":
        announce = functools.partial(_announce_if_same, read_job(folder.path), announce)
    with making_room(folder, destination, job.file_names(), found, options.notify):
        return _play_into(folder, job, stored, pool, options, announce)


def resume(
    path: Path,
    loader: JobLoader,
    options: Options,
    announce: Announce | None = None,
    *,
    trials: int | None = None,
    workers: int | None = None,
) -> JobState:
    """Finish the job in a folder, or extend each of its runs to `trials` in all."""
    with reopened(path) as folder:
        if trials is not None and read_job(path).shard:
            raise InputError(f"{path} is a shard; merge the shards, and extend the merged folder")
        job, stored = open_job(path, loader, options, trials)
        job = job.on_workers(workers)
        longer = _longer_than(job, stored)
        if longer:
            raise InputError(
                f"{path} holds {longer}, and cannot shrink; give the length wanted in all"
            )
        if trials:
            earlier_plan = loader(path, stored, None).plan
            if earlier_plan.may_stop_early:
                precision = earlier_plan.precision or earlier_plan.rel_precision
                options.notify(
                    f"A length was given, so the precision of {precision} no longer stops the play."
                )
        missing = [(plan, plan.trials - stored.run(plan.key).trials) for plan in job.plans]
        with pool_for(missing, options) as pool, _saying_how_to_go_on(job, folder):
            return _play_into(folder, job, stored, pool, options, announce)


def verify(path: Path, loader: JobLoader, options: Options, workers: int | None = None) -> str:
    """Play a folder's job again, and say what was checked. A difference raises RunError."""
    job, stored = open_job(path, loader, options)
    return verifier.verify(job.on_workers(workers), stored, path, options)


def report(path: Path, loader: JobLoader, options: Options) -> Path:
    """Draw a folder's report again, and return its path."""
    with reopened(path) as folder, write_errors():
        if folder.is_foreign(REPORT):
            raise InputError(f"{path / REPORT} was not written by a run; move it out of the way")
        if read_job(path).shard:
            raise InputError(f"{path} is a shard, which has no report; merge the shards for one")
        write_report(open_state(path, loader, options).display.report(), folder, options.notify)
    return path / REPORT


def open_job(
    path: Path, loader: JobLoader, options: Options, trials: int | None = None
) -> tuple[Job, StoredJob]:
    """Open a stored job, and refuse it unless it would be played the same way today."""
    stored = read_job(path)
    _check_not_spoiled(stored, path)
    with error_context(path):
        job = loader(path, stored, trials)
    _check_code(job, stored, path, options)
    for notice in _distinct_notices(job):
        options.notify(notice)
    return job, stored


def open_state(path: Path, loader: JobLoader, options: Options) -> JobState:
    """Open a stored job's results, with every total that is kept today. Nothing is written."""
    job, stored = open_job(path, loader, options)
    state = JobState.of(job, stored, path)
    if not state.trials:
        raise InputError(f"{path} has no results yet; {advice.command('resume', path)} plays them")
    state.complete = stored.complete
    add_missing_totals(state, options)
    return state


def _distinct_notices(job: Job) -> list[str]:
    notices = []
    for plan in job.plans:
        for notice in plan.labels.notices:
            if notice not in notices:
                notices.append(notice)
    return notices


def _stored_or_in_the_way(
    job: Job, folder: Folder, destination: Destination, options: Options
) -> StoredJob | Contents:
    """Give the folder's stored job if this one can go on from it; otherwise, what is there."""
    old = Contents(
        are_the_same=job.is_finished_in(folder.path), beat_unfinished=not job.is_useful_unfinished
    )
    may_go_on = job.goes_on_when_repeated and destination.if_occupied != "replace"
    if not (may_go_on and folder.files and holds_job(folder.path)):
        return old
    try:
        stored = read_job(folder.path)
        _check_not_spoiled(stored, folder.path)
        if not (stored.trials or stored.early) and (job.plan.shard or not stored.runs):
            return Contents(are_empty=True)
        conflict = _conflict(job, stored, destination)
        if conflict:
            return old._replace(words=f"{KIND_NAMES[stored.kind]} with {conflict}")
        _check_code(job, stored, folder.path, options)
    except InputError:
        if destination.if_occupied == "refuse":
            raise
        return old
    return stored


def _tell_what_is_left_out(job: Job, stored: StoredJob, folder: Folder, notify: Notify) -> None:
    keys = {plan.key for plan in job.plans}
    left_out = [key for key in stored.condition_runs() if key not in keys]
    if left_out:
        notify(
            f"{folder.path} also stores {len(left_out)} other condition(s). They are kept, and "
            "shown only when the grid names them."
        )


def _announce_if_same(earlier: StoredJob, announce: Announce | None, state: JobState) -> None:
    """Refuse to replace other results unasked. The same code may have read other data."""
    for key, run in state.runs.items():
        stored = Tally.from_data(earlier.run(key).tally)
        if state.complete and tally_digest(run.tally.only(stored.names)) != tally_digest(stored):
            raise InputError(
                f"{state.folder} holds other results of the same code and settings; choose "
                f"another folder, or replace them with {advice.switch('force')}"
            )
    if announce:
        announce(state)


def _conflict(job: Job, stored: StoredJob, destination: Destination) -> str | None:
    """Say how the stored job differs, if this one cannot go on from it."""
    if stored.kind != job.kind:
        return "other results"
    # The default folder holds the latest command's results, so only that command goes on there.
    if destination.if_occupied == "move-aside" and stored.recipe != job.recipe:
        return "other settings"
    return job.conflict(destination.path, stored) or _longer_than(job, stored)


def _longer_than(job: Job, stored: StoredJob) -> str | None:
    """Say how many trials are stored, if any run has more than the job asks for."""
    for plan in job.plans:
        done = stored.run(plan.key).trials
        if done > plan.trials:
            unit = plan.labels.unit
            return f"{done:,} {unit}s already, which is more than {plan.trials:,}"
    return None


def _check_not_spoiled(stored: StoredJob, path: Path) -> None:
    if stored.spoiled:
        raise InputError(f"{path}: {advice.spoiled(stored.spoiled)}")


def _check_code(job: Job, stored: StoredJob, path: Path, options: Options) -> None:
    """Refuse a user's code that has changed; or if that is accepted, note it in `stored`."""
    code = job.plan.simulation.users_code()
    if code is None:
        return
    record = stored.code or CodeRecord()
    if stored.early and not stored.trials and not record.knows(code):
        stored.early = {}  # a folder with no trials takes any code
    with error_context(path), explaining_changes(versions_in(read_run_info(path))):
        stored.code = record.checked(
            code, options.accept_changed_code, stored.trials, job.code_name
        )


def _play_into(
    folder: Folder,
    job: Job,
    stored: StoredJob,
    pool: Pool,
    options: Options,
    announce: Announce | None,
) -> JobState:
    store = FolderStore(folder, stored, options.notify)
    chores: Iterable[object] = ()
    if job.draws_report:
        chores = load_libraries()
    state = execute(job, store, pool, options, chores)
    return finish(state, folder, options, announce)


def _is_finished_shard(job: Job, stored: StoredJob, folder: Folder) -> bool:
    if not (stored.shard and stored.complete):
        return False
    return stored.recipe == job.recipe and folder.is_whole()


def _as_it_stands(
    job: Job, stored: StoredJob, folder: Folder, options: Options, announce: Announce | None
) -> JobState:
    """Play and write nothing, since a merge may be reading it."""
    options.notify(f"{folder.path} is finished already.")
    state = JobState.of(job, stored, folder.path)
    state.complete = True
    add_missing_totals(state, options)
    if announce:
        announce(state)
    return state


def finish(
    state: JobState, folder: Folder, options: Options, announce: Announce | None
) -> JobState:
    """Announce results that have been stored, and draw their reports."""
    job = state.job
    try:
        if announce:
            announce(state)
    finally:  # even if nobody is reading the summary
        if state.complete:
            _renew_report(state, folder, options.notify)
            for key, point_job in job.point_jobs().items():
                if not is_detached(folder.path, key):
                    point = state.of_point(key, point_job, complete=True)
                    point.played = state.played
                    point.signal = state.signal
                    _renew_report(point, folder.point(key), options.notify)
    return state


def _renew_report(state: JobState, folder: Folder, notify: Notify) -> None:
    """Draw the report; or if none is to be drawn, remove one that new trials have outdated."""
    if state.job.draws_report and not state.signal:
        with collector_paused():
            write_report(state.display.report(), folder, notify)
    elif state.played:
        folder.remove_outdated([], REPORT_ENDINGS)


def write_report(report: Report, folder: Folder, notify: Notify) -> None:
    files = report_files(report)
    foreign = [name for name in files if folder.is_foreign(name)]
    for name in foreign:
        notify(f"{folder.path / name} was not written by a run, and is left as it is.")
        del files[name]
    folder.write_all(files)
    folder.remove_outdated(files, REPORT_ENDINGS)


@contextlib.contextmanager
def _saying_how_to_go_on(job: Job, folder: Folder) -> Iterator[None]:
    """Add the cure to a failure, unless that is simply to repeat the call."""
    try:
        with write_errors():
            yield
    except RunError as error:
        if job.goes_on_when_repeated or folder.was_put_back or not holds_job(folder.path):
            raise
        raise RunError(f"{error}. To go on: {advice.command('resume', folder.path)}") from error
