"""Where a job's results go as it is played: into memory, or into a folder with checkpoints."""

import contextlib
import functools
import platform
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from cardsim_parallel.basics.background import Background
from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.engine.early import stored_parts
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.older.totals import rows_as_stored
from cardsim_parallel.storage.csv_text import csv_bytes
from cardsim_parallel.storage.folder import CONFIG_DIGEST, IN_SWEEP, Folder, is_detached
from cardsim_parallel.storage.formats import (
    CHECKPOINT,
    CONFIG,
    FORMAT,
    RUN_INFO,
    SUMMARY,
    Unsealed,
    checkpoint_bytes,
    checkpoint_name,
    checkpoint_state,
    digest,
)
from cardsim_parallel.storage.json_text import json_text
from cardsim_parallel.storage.pacing import Pacer
from cardsim_parallel.storage.score import AppendedFile, LinesFile, check_size
from cardsim_parallel.storage.state import ONLY_RUN, StoredJob, StoredPart, StoredRun
from cardsim_parallel.storage.tally_json import prewritten_data
from cardsim_parallel.storage.whole_files import make_folder
from cardsim_parallel.usercode.libraries import library_versions
from cardsim_parallel.version import __version__

MEMORY_BYTES = 4 * 10**9
# A large grid's summary is slow, and saves no work, so a checkpoint comes with one only at times.
SUMMARY_SECONDS_A_RUN = 0.002
SUMMARY_SECONDS_A_TOTAL = 0.0001  # as of each point of an array


class Store(ABC):
    """Keeps a job's results.

    Attributes:
        stored: What it held before this sitting.
        lines_file: Where workers may write a single run's lines themselves.
    """

    stored: StoredJob
    folder: Folder | None = None
    lines_file: LinesFile | None = None

    @abstractmethod
    def opened(self, state: JobState) -> contextlib.AbstractContextManager[None]:
        """Check that the results can be kept. Call the other methods within this."""

    @abstractmethod
    def append(self, plan: Plan, part: Part) -> None:
        """Keep the rows of a run's next part."""

    def commit(self, finished: Group | None) -> None:  # noqa: B027
        """Note that the state has grown, and that a group has perhaps finished."""

    def save_if_due(self) -> None:  # noqa: B027
        """Save what has been committed, if it is time."""

    def prepare(self, finished: Group) -> None:  # noqa: B027
        """Do now, while there is time, what saving a finished group would take later."""

    def commit_last(self) -> None:  # noqa: B027
        """Save the state as it has ended."""


class MemoryStore(Store):
    """Keeps the rows in memory, and writes nothing."""

    def __init__(self, job: Job) -> None:
        self.stored = StoredJob(job.kind, job.recipe)
        self._rows: dict[str, bytearray] = {}
        self._size = 0

    @contextlib.contextmanager
    def opened(self, state: JobState) -> Iterator[None]:
        if sum(plan.trials * plan.line_width for plan in state.job.plans) > MEMORY_BYTES:
            raise InputError(
                f"the score would pass {MEMORY_BYTES // 10**9} GB of memory; "
                "give out=, or set output.score = false"
            )
        state.rows_in_memory = self._rows
        yield

    def append(self, plan: Plan, part: Part) -> None:
        for block in part.rows:
            self._size += block.size
            if self._size > MEMORY_BYTES:
                raise RunError(f"the kept values pass {MEMORY_BYTES // 10**9} GB; give out=")
            self._rows.setdefault(plan.rows_file, bytearray()).extend(block.reshape(-1).data)


class FolderStore(Store):
    """Files are written in an order that leaves the folder resumable after a kill at any point.

    The job's checkpoint holds every total. A sweep's point has a folder of its own, and is copied
    there when it finishes, unless that folder has since been resumed by itself.
    """

    folder: Folder

    def __init__(self, folder: Folder, stored: StoredJob, notify: Notify) -> None:
        self.folder = folder
        self.stored = stored
        self._notify = notify
        self._rows: dict[str, AppendedFile] = {}  # by the plan's key
        self._unwritten: dict[Run, tuple[str, Job]] = {}  # points, until their folders are written
        self._pacer = Pacer()
        self._summarized = time.monotonic()

    @contextlib.contextmanager
    def opened(self, state: JobState) -> Iterator[None]:
        self._state = state
        self._check_folder(state.job)
        if self.stored.runs:
            self.folder.make_durable()
        self.folder.info.pop(IN_SWEEP, None)  # a point that is resumed by itself goes its own way
        _list_files(self.folder, state.job)
        for group in state.groups:
            for run in group.runs:
                if run in self._unwritten:
                    key, point_job = self._unwritten[run]
                    self._begin_point(key, point_job, will_grow=not group.complete)
        for file in self._rows.values():
            file.cut_back()
        self.stored.recipe = state.job.recipe
        checkpoint = {checkpoint_name(self.stored.kind): self._checkpoint().sealed()}
        summary = _summary_file(state)
        self.folder.write_all(summary | _missing_inputs(self.folder, state.job) | checkpoint)
        try:
            yield
        finally:
            self._pacer.close()
            # A second Ctrl-C comes here with no last commit.
            with contextlib.suppress(OSError, RunError):
                self._cut_back_lines()

    def append(self, plan: Plan, part: Part) -> None:
        file = self._rows.get(plan.key)
        if file is None:
            return
        self.folder.check_held()
        if part.written:
            file.count_written(part.written)
        else:
            tally_so_far = self._state.runs[plan.key].tally
            file.append(rows_as_stored(part.rows, part.tally, tally_so_far))

    def commit(self, finished: Group | None) -> None:
        if finished:
            self._write_points(finished)
        self._pacer.note(self._take_checkpoint)

    def save_if_due(self) -> None:
        self._pacer.save_if_due()

    def prepare(self, finished: Group) -> None:
        self.stored.runs.update(self._changed_runs(run.plan.key for run in finished.all_runs))

    def commit_last(self) -> None:
        state = self._state
        stored = self.stored
        self._pacer.finish()
        self._cut_back_lines()
        # Only playing in this process can have changed the code's objects.
        if stored.code and state.job.plan.runs_users_code and state.workers <= 1:
            stored.code = stored.code.also(state.job.plan.simulation.users_code())
        with contextlib.closing(Background()) as background:
            # It goes alone, since it matters most if the disk is nearly full.
            writing = background.submit(functools.partial(self._write, self._checkpoint(), {}))
            summary = _summary_file(state)
            sheets = {}
            if not stored.spoiled:  # a CSV file has no place to say that its figures are wrong
                sheets = _sheet_files(state)
        writing.result()
        for group in state.groups:
            self._write_points(group)
        self.folder.record_timing(state.played, state.workers, state.seconds)
        if state.job.plan.simulation.caller():
            self.folder.record_checked(state.checked)
        self.folder.write_all(sheets | summary)

    def _check_folder(self, job: Job) -> None:
        """Find any damage, and any file that is in the way, before anything is changed."""
        path = self.folder.path
        point_jobs = job.point_jobs()
        for plan in job.plans:
            point_job = point_jobs.get(plan.key)
            if point_job:
                if is_detached(path, plan.key):
                    self._notify(f"{path / plan.key} was resumed by itself, and is left as it is.")
                    continue
                Folder(path / plan.key).check_free([RUN_INFO, *point_job.file_names()])
                self._unwritten[self._state.runs[plan.key]] = plan.key, point_job
            if plan.keeps_rows:
                stored = self.stored.run(plan.key)
                file = path / plan.rows_file
                if self.stored.complete and plan.line_width:
                    check_size(file, stored.rows_size, exactly=True)
                self._rows[plan.key] = AppendedFile(file, stored.rows_size, stored.rows_digest)
        self.folder.check_free(job.file_names())
        check_disk(job, path)
        if len(job.plans) == len(self._rows) == 1 and job.plan.line_width:
            self.lines_file = LinesFile.at(path / job.plans[0].rows_file)

    def _begin_point(self, key: str, job: Job, will_grow: bool) -> None:
        """Prepare the folder of a sweep's point. It `will_grow` if it has trials to play."""
        make_folder(self.folder.path / key)
        folder = self.folder.point(key)
        if will_grow:  # these would no longer match its lines
            folder.remove({SUMMARY, CHECKPOINT} & set(folder.files))
        folder.info[IN_SWEEP] = True
        folder.durable = self.folder.durable
        _list_files(folder, job)
        folder.write_all(_missing_inputs(folder, job))

    def _write_points(self, group: Group) -> None:
        """Copy the results of a group's runs into their own folders, if those still lack them."""
        for run in group.runs:
            if run in self._unwritten:
                key, job = self._unwritten.pop(run)
                point = self._state.of_point(key, job, group.complete)
                point.stored.runs[ONLY_RUN] = self._stored_runs([key])[key]
                files = {CHECKPOINT: checkpoint_bytes(point.stored), **_sheet_files(point)}
                self.folder.point(key).write_all(files | _summary_file(point))

    @collector_paused()
    def _checkpoint(self) -> Unsealed:
        """Bring `stored` up to date, and write it as JSON."""
        stored = self.stored
        latest = stored.runs | self._changed_runs(self._state.runs)
        # Those of the job come first, in its order. Then any that the grid now leaves out.
        stored.runs = {key: latest[key] for key in self._state.runs if key in latest}
        stored.runs.update(latest)
        stored.complete = self._state.complete
        stored.replays = {}
        stored.early = self._early_parts()
        if stored.early:
            stored.early_under = self._state.job.totals_digest()
        else:
            stored.early_under = ""
        return Unsealed(checkpoint_state(stored))

    def _early_parts(self) -> dict[str, list[StoredPart]]:
        if self._state.complete:
            return {}
        by_key = {key: stored_parts(run) for key, run in self._state.runs.items() if run.early}
        return {key: parts for key, parts in by_key.items() if parts}

    def _changed_runs(self, keys: Iterable[str]) -> dict[str, StoredRun]:
        """Give those of these runs that `stored` does not have as they stand."""
        changed = []
        for key in keys:
            run = self._state.runs[key]
            stored = self.stored.runs.get(key)
            # Adding to a run makes a new list of milestones, so the same list means no change.
            if run.trials and (stored is None or stored.milestones is not run.milestones):
                changed.append(key)
        return self._stored_runs(changed)

    def _stored_runs(self, keys: list[str]) -> dict[str, StoredRun]:
        """Give the runs of these keys as they stand, ready to be written."""
        runs = self._state.runs
        tallies = prewritten_data([runs[key].tally for key in keys], threads=self._state.workers)
        stored_runs = {}
        for key, tally in zip(keys, tallies, strict=True):
            milestones = runs[key].milestones
            file = self._rows.get(key)
            if file is None:
                stored_runs[key] = StoredRun(tally, milestones)
            else:
                stored_runs[key] = StoredRun(tally, milestones, file.size, file.digest)
        return stored_runs

    def _take_checkpoint(self) -> Callable[[], None]:
        """Make a checkpoint's files now, and give the function that writes them."""
        checkpoint = self._checkpoint()
        summary = {}
        runs = self._state.condition_runs
        totals = sum(run.tally.size for run in runs)
        wait = max(len(runs) * SUMMARY_SECONDS_A_RUN, totals * SUMMARY_SECONDS_A_TOTAL)
        if time.monotonic() - self._summarized >= wait:
            summary = _summary_file(self._state)
            self._summarized = time.monotonic()
        return functools.partial(self._write, checkpoint, summary, durable=True)

    def _write(self, checkpoint: Unsealed, others: dict[str, bytes], durable: bool = False) -> None:
        """Write a checkpoint, with other files. It runs on a thread, and reads no run."""
        files = {checkpoint_name(self.stored.kind): checkpoint.sealed(), **others}
        if durable:
            self.folder.make_durable()
        if self.folder.durable:
            for file in self._rows.values():
                file.sync()
        self.folder.write_all(files)

    def _cut_back_lines(self) -> None:
        """Drop what workers, all stopped by now, have written beyond the last part."""
        if self.lines_file:
            (file,) = self._rows.values()
            file.close()
            self.folder.check_held()
            file.cut_back()


def check_disk(job: Job, folder: Path) -> None:
    """Refuse a job whose lines would not fit, beside those that the folder has already."""
    needed = 0
    for plan in job.plans:
        # With a precision the length is only a cap, and a full disk can be resumed from.
        if plan.line_width and not plan.precision:
            file = folder / plan.rows_file
            needed += plan.trials * plan.line_size
            if file.is_file():
                needed -= file.stat().st_size
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"{folder / job.plans[0].rows_file} would need {_in_units(needed)}; the disk has "
            f"{_in_units(free)}; play fewer {job.plan.labels.unit}s, or set output.score = false"
        )


def _in_units(size: int) -> str:
    for unit, each in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= each:
            return f"{size / each:,.1f} {unit}"
    return f"{size} bytes"


def _list_files(folder: Folder, job: Job) -> None:
    """Write run.json: the job's files, and what is playing it."""
    identity = job.plan.identity
    folder.note_versions(library_versions(job.plan.simulation.users_code()))
    folder.info |= {
        "cardsim_parallel": __version__,
        "format": FORMAT,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": f"{platform.system()} {platform.machine()}",
        "stream": identity.stream,
        "revision": identity.revision,
    }
    if CONFIG in job.input_files():  # which is written before any checkpoint tells of it
        folder.info[CONFIG_DIGEST] = digest(identity.config)
    folder.adopt(*job.file_names())
    folder.save_info()


def _missing_inputs(folder: Folder, job: Job) -> dict[str, bytes]:
    """Give the config, which may have grown longer, and the copies that are not there yet."""
    missing = {}
    for name, content in job.input_files().items():
        if name == CONFIG or not (folder.path / name).exists():
            missing[name] = content
    return missing


@collector_paused()
def _summary_file(state: JobState) -> dict[str, bytes]:
    return {SUMMARY: json_text(state.summary()).encode()}


@collector_paused()
def _sheet_files(state: JobState) -> dict[str, bytes]:
    return {name: csv_bytes(sheet) for name, sheet in state.display.sheets().items()}
