"""Joining the shards of a job into the folder that one run would have written.

The shards are only read, and one at a time.
"""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.replay import add_missing_totals
from cardsim_parallel.engine.runs import Run, milestone_of
from cardsim_parallel.engine.stores import FolderStore, check_disk
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.commands import Announce, JobLoader, finish, open_job
from cardsim_parallel.jobs.shards import Problems, in_order, other_models
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.stats.milestones import OUTLINED
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.folder import Destination, Folder, locked, versions_in
from cardsim_parallel.storage.formats import holds_job, read_job, read_run_info
from cardsim_parallel.storage.replacing import Contents, making_room
from cardsim_parallel.storage.score import checked_hash, read_chunks
from cardsim_parallel.storage.state import PAIR_KEY, StoredJob, StoredRun
from cardsim_parallel.storage.whole_files import write_errors
from cardsim_parallel.usercode.code_record import CodeRecord


def merge(
    folders: Sequence[Path],
    destination: Destination,
    loader: JobLoader,
    options: Options,
    announce: Announce | None = None,
) -> JobState:
    """Join the shards in `folders`, which must be all those of one job, into the destination."""
    _check_apart(folders, destination.path)
    shards = in_order(folders)
    first_shard, _ = open_job(shards[0], loader, options)
    job = first_shard.whole()
    total = _added_up(job, shards, destination.path, options)
    check_disk(job, destination.path)
    with locked(destination.path) as folder, write_errors():
        old = _in_the_way(total, folder)
        with making_room(folder, destination, job.file_names(), old, options.notify):
            state = _write(total, shards, folder, options)
            return finish(state, folder, options, announce)


def _check_apart(folders: Sequence[Path], out: Path) -> None:
    if not folders:
        raise InputError("there is nothing to merge; name the folder of every shard")
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{out} is among the folders to merge, or within one, and those are never changed; "
                f"choose another with {advice.option('out')}"
            )


def _added_up(job: Job, shards: Sequence[Path], out: Path, options: Options) -> JobState:
    """Check the shards' models and files, and add up their totals."""
    problems = Problems()
    differing = other_models(shards)
    if differing and not options.accept_changed_code:
        problems.may_be_accepted = True
        for number, cause in sorted(differing.items()):
            problems.add(number, cause, needs_force=True)
        problems.refuse()
    total = JobState.of(job, StoredJob(job.kind, job.recipe), out)
    fingerprints: dict[str, None] = {}  # as a set that keeps its order
    parts: dict[str, str] = {}
    changed_after = []
    for number, path in enumerate(shards, start=1):
        stored = read_job(path)
        damage = _damage(job, stored, path)
        if damage:
            problems.add(number, damage, needs_force=True)
        if number in differing:
            changed_after.append(max(total.trials, 1))
        if stored.code:
            fingerprints |= dict.fromkeys(stored.code.fingerprints)
            parts = stored.code.parts
        with error_context(path):
            for key, run in total.runs.items():
                _add(run, stored.run(key), is_users_code=bool(stored.code) and PAIR_KEY not in key)
    problems.refuse()
    if fingerprints:
        known = list(fingerprints)
        before_change = []
        if changed_after:
            before_change = known
        total.stored.code = CodeRecord(known, changed_after, before_change, parts)
    add_missing_totals(total, options)
    return total


def _add(run: Run, shard: StoredRun, is_users_code: bool) -> None:
    """Add the next shard's totals and milestones to a run of the whole job."""
    reached = []
    for milestone in shard.milestones:
        if milestone.tally is None:  # it is the first shard's
            reached.append(milestone)
        else:
            tally = run.tally + Tally.from_data(milestone.tally)
            is_outlined = is_users_code and tally.trials in OUTLINED
            reached.append(milestone_of(run.plan, tally, is_outlined))
    run.tally += Tally.from_data(shard.tally)
    run.milestones = run.milestones + reached


def _damage(job: Job, stored: StoredJob, path: Path) -> str | None:
    """Say which of a shard's files of rows is not as it was stored, if any."""
    for plan in job.plans:
        run = stored.run(plan.key)
        if plan.keeps_rows:
            try:
                checked_hash(path / plan.rows_file, run.rows_size, run.rows_digest)
            except (InputError, OSError):
                return f"its {plan.rows_file} is damaged or missing"
    return None


def _in_the_way(total: JobState, folder: Folder) -> Contents:
    """Say what the folder holds. The same merge, whole or cut short, may be repeated there."""
    stored = None
    with contextlib.suppress(InputError):
        if holds_job(folder.path):
            stored = read_job(folder.path)
    if stored and not stored.trials and not stored.early:
        return Contents(are_empty=True)
    if stored and _has_same_totals(stored, total):
        # Equal totals may come with kept values, formulas or a score that the shards lack.
        difference = first_difference(_settings(stored.recipe), _settings(total.job.recipe))
        if difference is None:
            return Contents(are_the_same=True)
        key = difference.key.removeprefix("identity.config.")
        return Contents(f"the same trials, but with another {key}", beat_unfinished=True)
    return Contents("other results", beat_unfinished=True)


def _has_same_totals(stored: StoredJob, total: JobState) -> bool:
    stored_tallies = {key: run.tally for key, run in stored.runs.items()}
    merged_tallies = {key: run.tally.to_data() for key, run in total.runs.items()}
    return stored_tallies == merged_tallies


def _settings(recipe: dict[str, Any]) -> dict[str, Any]:
    """Give a recipe as a folder would give it back."""
    settings: dict[str, Any] = json.loads(json.dumps(recipe))
    return settings


def _write(total: JobState, shards: Sequence[Path], folder: Folder, options: Options) -> JobState:
    """Copy the rows, and only then store the totals, so that no checkpoint tells of a part."""
    job = total.job
    state = JobState.of(job, total.stored, folder.path)
    store = FolderStore(folder, state.stored, options.notify)
    folder.note_versions(versions_in(read_run_info(shards[0])))
    with_rows = [plan for plan in job.plans if plan.keeps_rows]
    shown = options.progress and bool(with_rows)
    with store.opened(state), progress_bar(0, len(shards), "shard", shown) as advance:
        if with_rows:
            for path in shards:
                _copy_rows(path, with_rows, store)
                advance(1)
        for key, run in state.runs.items():
            run.tally = total.runs[key].tally
            run.milestones = total.runs[key].milestones
        state.complete = True
        folder.make_durable()  # since the shards may be deleted next
        store.commit_last()
    return state


def _copy_rows(shard: Path, plans: list[Plan], store: FolderStore) -> None:
    """Append a shard's rows of each plan to those in the store."""
    stored = read_job(shard)
    for plan in plans:
        size = stored.run(plan.key).rows_size
        if size:
            for chunk in read_chunks(shard / plan.rows_file, range(size)):
                store.append(plan, Part(rows=[chunk]))
