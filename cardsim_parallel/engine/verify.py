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
    """Say what was checked. Raises RunError at the first difference."""
    state = JobState.of(job, stored, folder)
    if state.code_changes():
        raise InputError(
            f"{folder} mixes results of two versions of its code, so no replay can match"
        )
    replays, point_jobs = replays_of(state), job.point_jobs()
    own = [x for x in job.plans if not (x.key in point_jobs and is_detached(folder, x.key))]
    rows = {x.key: _StoredRows(folder, x) for x in own if x.keeps_rows}

    def play() -> None:
        with _naming_changed_versions(folder, job):
            for key, part in replayed_parts(job, replays, options):
                if key in rows:
                    for block in rows_as_stored(part.rows, part.tally, replays[key].stored):
                        rows[key].compare(block)
        for key, replay in replays.items():
            state.runs[key].tally = tally_as_stored(replay.tally, replay.stored)

    summary = {"complete": True} if is_sweep_of_1_0(folder) else read_versioned(folder / SUMMARY)
    state.complete = stored.complete and bool(summary.get("complete"))
    # After a kill, the summary may be one checkpoint behind. A single run can stop there too.
    claimed = summary.get("trials")
    is_behind = not summary.get("complete") and type(claimed) is int and claimed < state.trials
    if is_behind and len(replays) == 1:
        (replay,) = replays.values()
        whole, replay.plan = replay.plan, replace(replay.plan, trials=summary["trials"])
        play()
        _check_summary(state, summary, replays)
        replay.plan = whole
    play()
    if not is_behind:
        _check_summary(state, summary, replays)
    if state.complete:
        _check_sheets(state)
        for file in rows.values():
            file.check_ended()
        for key in (plan.key for plan in own if plan.key in point_jobs):
            point = state.of_point(key, point_jobs[key], complete=True)
            _check_summary(point, read_versioned(folder / key / SUMMARY), {key: replays[key]})
            _check_sheets(point)
    trials = f"{state.trials:,} {job.plan.labels.unit}s"
    return f"Verified: all {trials}{'' if stored.complete else ' so far'} in {folder} agree."


class _StoredRows:
    """A point's file of rows, which is compared from its start onwards."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._path, self._plan, self._compared = folder / plan.rows_file, plan, 0

    def compare(self, rows: Bytes) -> None:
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
        if not self._plan.line_width:
            return f"{self._path} differs from the replay"
        size = self._plan.line_size
        wrong = np.append(stored != rows.reshape(-1)[: len(stored)], True)
        row, place = divmod(int(wrong.argmax()), size)
        found = stored[row * size :][place:size].tobytes().decode("latin-1")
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


def _check_summary(state: JobState, stored: dict[str, Any], replays: Mapping[str, Replay]) -> None:
    assert state.folder
    fresh, is_today = state.summary(), _is_of_this_release(state.folder)
    key = _first_difference(stored if is_today else summary_to_verify(stored), fresh)
    # A summary of fewer totals may have had fewer figures, but any other must have them all.
    if not key and is_today and all(x.stored.names == x.tally.names for x in replays.values()):
        key = _first_difference(fresh, stored)
    if key:
        raise RunError(f"{state.folder / SUMMARY} differs from the replay at {key}")


def _check_sheets(state: JobState) -> None:
    assert state.folder
    for name, sheet in state.display.sheets().items():
        path, content = state.folder / name, csv_bytes(sheet)
        if not path.is_file():
            raise RunError(f"{path} is missing")
        if path.read_bytes() == content:
            continue
        stored, fresh = _columns(path.read_bytes()), _columns(content)
        if _is_of_this_release(state.folder):
            key = _first_difference(stored, fresh) or _first_difference(fresh, stored)
        else:
            stored = columns_to_verify(stored, fresh)
            key = _first_difference(stored, fresh) if stored else "its start"
        if key:
            raise RunError(f"{path} differs from the replay at {key}")


def _is_of_this_release(folder: Path) -> bool:
    return bool(read_run_info(folder).get("cardsim_parallel", __version__) == __version__)


def _columns(content: bytes) -> dict[str, list[object]]:
    rows = csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))
    return {name: list(map(_number, cells)) for name, *cells in zip(*rows, strict=False)}


def _number(cell: str) -> object:
    try:
        return cell if cell.lower() == "nan" else float(cell)
    except ValueError:
        return cell


def _first_difference(a: Any, b: Any, key: str = "") -> str | None:
    """Find the first key of `a` that has another value in `b`.

    Floats need only be close, since another machine may round a logarithm otherwise.
    """
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        prefix = f"{key}." if key else ""
        pairs = [(item, b.get(name, ...), prefix + name) for name, item in a.items()]
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        pairs = [(item, b[i], f"{key}[{i}]") for i, item in enumerate(a)]
    elif isinstance(a, float) and isinstance(b, float):
        return None if math.isclose(a, b, rel_tol=1e-12) else key
    else:
        return None if a == b else key
    for pair in pairs:
        if found := _first_difference(*pair):
            return found
    return None
