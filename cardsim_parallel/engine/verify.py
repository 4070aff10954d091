"""Playing a stored job again, to see whether its files tell the truth."""

import contextlib
import csv
import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.replay import Replay, replayed_parts, replays_of
from cardsim_parallel.errors import InputError, RunError, excerpt
from cardsim_parallel.older.folders import columns_to_verify, summary_to_verify
from cardsim_parallel.older.totals import rows_as_stored, tally_as_stored
from cardsim_parallel.storage.csv_text import csv_bytes
from cardsim_parallel.storage.folder import is_detached, versions_in
from cardsim_parallel.storage.formats import SUMMARY, is_sweep_of_1_0, read_run_info, read_versioned
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.usercode.changes import changed_versions
from cardsim_parallel.version import __version__


def verify(job: Job, stored: StoredJob, folder: Path, options: Options) -> str:
    """Play a folder's job again, compare its files with that, and say what was checked.

    Raises RunError at the first difference.
    """
    state = JobState.of(job, stored, folder)
    if state.code_changes():
        raise InputError(
            f"{folder} mixes results of two versions of its code, so no replay can match"
        )
    replays = replays_of(state)
    point_jobs = job.point_jobs()
    detached = {key for key in point_jobs if is_detached(folder, key)}
    own_plans = [plan for plan in job.plans if plan.key not in detached]
    rows = {plan.key: _StoredRows(folder, plan) for plan in own_plans if plan.keeps_rows}

    def play() -> None:
        with _naming_changed_versions(folder, job):
            for key, part in replayed_parts(job, replays, options):
                if key in rows:
                    for block in rows_as_stored(part.rows, part.tally, replays[key].stored):
                        rows[key].compare(block)
        for key, replay in replays.items():
            state.runs[key].tally = tally_as_stored(replay.tally, replay.stored)

    summary = _stored_summary(folder)
    state.complete = stored.complete and bool(summary.get("complete"))
    # After a kill, the summary may be one checkpoint behind. A single run can stop there too.
    claimed = summary.get("trials")
    is_behind = not summary.get("complete") and type(claimed) is int and claimed < state.trials
    if is_behind and len(replays) == 1:
        (replay,) = replays.values()
        whole_plan = replay.plan
        replay.plan = replace(whole_plan, trials=summary["trials"])
        play()
        _check_summary(state, summary, replays)
        replay.plan = whole_plan
    play()
    if not is_behind:
        _check_summary(state, summary, replays)
    if state.complete:
        _check_sheets(state)
        for file in rows.values():
            file.check_ended()
        for plan in own_plans:
            if plan.key in point_jobs:
                _check_point(state, plan.key, point_jobs[plan.key], replays[plan.key])
    trials = f"{state.trials:,} {job.plan.labels.unit}s"
    if not stored.complete:
        trials += " so far"
    return f"Verified: all {trials} in {folder} agree."


class _StoredRows:
    """A run's file of rows, which is compared from its start onwards."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._path = folder / plan.rows_file
        self._plan = plan
        self._compared = 0  # bytes

    def compare(self, rows: Bytes) -> None:
        """Raise RunError unless these rows come next in the file."""
        if not self._path.is_file():
            raise RunError(f"{self._path} is missing")
        stored = np.fromfile(self._path, np.uint8, rows.size, offset=self._compared)
        if not np.array_equal(stored, rows.reshape(-1)):
            raise RunError(self._difference(stored, rows))
        self._compared += rows.size

    def check_ended(self) -> None:
        if self._plan.line_width and self._path.stat().st_size > self._compared:
            last = self._plan.first + self._compared // self._plan.line_size
            raise RunError(f"{self._path} goes on past its last {self._plan.labels.unit}, {last}")

    def _difference(self, stored: Bytes, rows: Bytes) -> str:
        """Say where some bytes of the file first differ from the rows that the replay gave."""
        if not self._plan.line_width:
            return f"{self._path} differs from the replay"
        size = self._plan.line_size
        # The last True stands for the end of a file that was cut short.
        wrong = np.append(stored != rows.reshape(-1)[: len(stored)], True)
        row, place = divmod(int(wrong.argmax()), size)
        stored_line = stored[row * size : (row + 1) * size]
        found = stored_line[place:].tobytes().decode("latin-1")
        trial = self._plan.first + self._compared // size + row + 1
        return (
            f"{self._path}: {self._plan.labels.unit} {trial} differs. "
            f"From character {place + 1} the file has {excerpt(found)}, and the replay "
            f"{excerpt(rows[row, place:].tobytes().decode())}"
        )


@contextlib.contextmanager
def _naming_changed_versions(folder: Path, job: Job) -> Iterator[None]:
    """Add to a difference that a user's code gives the likely cause of it."""
    try:
        yield
    except RunError as error:
        changes = changed_versions(versions_in(read_run_info(folder)))
        if not changes or not job.plan.runs_users_code:
            raise
        raise RunError(f"{error}.{changes}") from error


def _stored_summary(folder: Path) -> dict[str, Any]:
    if is_sweep_of_1_0(folder):
        return {"complete": True}
    return read_versioned(folder / SUMMARY)


def _check_point(sweep: JobState, key: str, point_job: Job, replay: Replay) -> None:
    """Check the summary and the CSV files in the folder of a finished sweep's point."""
    assert sweep.folder
    point = sweep.of_point(key, point_job, complete=True)
    _check_summary(point, read_versioned(sweep.folder / key / SUMMARY), {key: replay})
    _check_sheets(point)


def _check_summary(state: JobState, stored: dict[str, Any], replays: Mapping[str, Replay]) -> None:
    """Raise RunError unless the `stored` summary is what the replayed state gives."""
    assert state.folder
    fresh = state.summary()
    is_today = _is_of_this_release(state.folder)
    if not is_today:
        stored = summary_to_verify(stored)
    key = _first_difference(stored, fresh)
    # A summary of fewer totals may have had fewer figures, but any other must have them all.
    has_every_total = all(replay.stored.names == replay.tally.names for replay in replays.values())
    if not key and is_today and has_every_total:
        key = _first_difference(fresh, stored)
    if key:
        raise RunError(f"{state.folder / SUMMARY} differs from the replay at {key}")


def _check_sheets(state: JobState) -> None:
    assert state.folder
    for name, sheet in state.display.sheets().items():
        path = state.folder / name
        content = csv_bytes(sheet)
        if not path.is_file():
            raise RunError(f"{path} is missing")
        if path.read_bytes() == content:
            continue
        stored = _columns(path.read_bytes())
        fresh = _columns(content)
        if _is_of_this_release(state.folder):
            key = _first_difference(stored, fresh) or _first_difference(fresh, stored)
        else:
            stored = columns_to_verify(stored, fresh)
            if stored:
                key = _first_difference(stored, fresh)
            else:
                key = "its start"
        if key:
            raise RunError(f"{path} differs from the replay at {key}")


def _is_of_this_release(folder: Path) -> bool:
    return bool(read_run_info(folder).get("cardsim_parallel", __version__) == __version__)


def _columns(content: bytes) -> dict[str, list[object]]:
    """Read a CSV file into its columns, by their headings."""
    rows = csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))
    columns = {}
    for heading, *cells in zip(*rows, strict=False):
        columns[heading] = [_number(cell) for cell in cells]
    return columns


def _number(cell: str) -> object:
    """Read a cell as a number if it is one. NaN stays text, so that it equals itself."""
    if cell.lower() == "nan":
        return cell
    try:
        return float(cell)
    except ValueError:
        return cell


def _first_difference(a: Any, b: Any, key: str = "") -> str | None:
    """Find the first key of `a` that has another value in `b`. Both lie under `key`.

    Floats need only be close, since another machine may round a logarithm otherwise.
    """
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        prefix = ""
        if key:
            prefix = f"{key}."
        # A missing key gives `...`, which equals no stored value, as None might.
        children = [(item, b.get(name, ...), prefix + name) for name, item in a.items()]
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        children = [(item, b[i], f"{key}[{i}]") for i, item in enumerate(a)]
    elif _values_agree(a, b):
        return None
    else:
        return key
    for in_a, in_b, child_key in children:
        found = _first_difference(in_a, in_b, child_key)
        if found:
            return found
    return None


def _values_agree(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-12)
    return bool(a == b)
