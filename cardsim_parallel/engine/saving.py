"""Where a run's results go as it is played: into memory, or into a folder with checkpoints."""

import contextlib
import functools
import platform
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from cardsim_parallel.engine.job import Part
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import sheets, users_code
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.json_text import json_text
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.storage.checkpoint import CHECKPOINT, FORMAT, Checkpoint, sealed
from cardsim_parallel.storage.folder import CONFIG, SUMMARY, Folder
from cardsim_parallel.storage.pacing import Pacer
from cardsim_parallel.storage.score import SCORE, AppendedFile, map_score
from cardsim_parallel.usercode.fingerprint import CodeRecord
from cardsim_parallel.usercode.libraries import library_versions
from cardsim_parallel.version import __version__

IN_SWEEP = "written_by_sweep"  # in the run.json of a sweep's point
NEXT_CONFIG = "config_digest"  # there too: its config.toml is written before grid.json tells of it
MEMORY_SCORE_BYTES = 4 * 10**9


def core_files(plan: Plan) -> list[str]:
    return [SUMMARY, CHECKPOINT, CONFIG, *plan.copies, *([SCORE] if plan.score_width else [])]


def check_disk(plans: Sequence[tuple[Plan, int]], path: Path) -> None:
    """For so many more trials of each plan.

    With a precision the length is only a cap, and a full disk can be resumed from.
    """
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    needed = sum(plan.score_bytes(trials) for plan, trials in plans if not plan.precision)
    if needed > (free := shutil.disk_usage(existing).free):
        raise InputError(
            f"{path / SCORE} would need {needed / 1e9:,.1f} GB; the disk has {free / 1e9:,.1f}; "
            f"play fewer {plans[0][0].profile.unit}s, or set output.score = false"
        )


def note_machine(folder: Folder, plan: Plan) -> None:
    folder.note_versions(library_versions(users_code(plan.simulation)))
    folder.info |= {
        "cardsim_parallel": __version__,
        "format": FORMAT,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": f"{platform.system()} {platform.machine()}",
    }


class MemorySaver:
    score_file = None

    def __init__(self, plan: Plan) -> None:
        if plan.score_bytes(plan.trials) > MEMORY_SCORE_BYTES:
            raise InputError(
                f"the score would pass {MEMORY_SCORE_BYTES // 10**9} GB of memory; "
                "give out=, or set output.score = false"
            )
        self._score = np.empty((plan.trials, plan.score_width), np.uint8)
        self._rows = 0

    def append(self, part: Part) -> None:
        for block in part.score:
            self._score[self._rows : self._rows + len(block)] = block
            self._rows += len(block)

    def checkpoint_if_due(self, totals: Totals) -> None:
        pass

    def catch_up(self) -> None:
        pass

    def finish(self, outcome: Outcome) -> None:
        outcome.score = self._score[: self._rows] if outcome.plan.score_width else None


class FolderSaver:
    """Files are written in an order that leaves the folder resumable after a kill at any point."""

    def __init__(self, folder: Folder, totals: Totals, earlier: Checkpoint | None = None) -> None:
        self.folder, self.plan = folder, totals.plan
        plan, path = self.plan, folder.path / SCORE
        self._score = None
        if plan.score_width:  # first, so that a damaged folder is left as it is
            stored = (earlier.trials * earlier.line_size, earlier.score_digest) if earlier else ()
            self._score = AppendedFile(path, *stored)
        self._code = earlier.code if earlier else None
        if not earlier and plan.runs_users_code:
            self._code = CodeRecord().also(users_code(plan.simulation))
        if earlier:
            folder.make_durable()
        folder.info.pop(IN_SWEEP, None)  # a point that is resumed by itself goes its own way
        begin_folder(folder, plan)
        if self._score:
            self._score.cut_back()
        finished = bool(earlier and earlier.complete) and Team([totals]).complete
        outcome = Outcome(plan, totals.tally, totals.milestones, complete=finished)
        if not finished:
            folder.write(SUMMARY, summary_bytes(outcome))
        earlier_config = earlier.identity.config if earlier else None
        folder.write(CHECKPOINT, self._checkpoint(outcome, earlier_config))
        folder.write(CONFIG, tomli_w.dumps(plan.tables).encode())
        self._pacer = Pacer()

    @property
    def score_file(self) -> Path | None:
        return self._score.path.absolute() if self._score else None

    def append(self, part: Part) -> None:
        if self._score and part.written:
            self._score.count_written(part.written)
        elif self._score:
            self._score.append(part.score)

    def checkpoint_if_due(self, totals: Totals) -> None:
        def snapshot() -> Callable[[], None]:
            outcome = Outcome(self.plan, totals.tally, totals.milestones, complete=False)
            return functools.partial(
                self._save_durably, self._checkpoint(outcome), summary_bytes(outcome)
            )

        self._pacer.save_if_due(snapshot)

    def catch_up(self) -> None:
        self._pacer.catch_up()

    def finish(self, outcome: Outcome) -> None:
        self._pacer.finish()
        if self._score:  # workers, all stopped by now, may have written beyond the last part
            self._score.cut_back()
        if self._code and self.plan.runs_users_code:
            self._code = self._code.also(users_code(self.plan.simulation))
        self._save(self._checkpoint(outcome))
        plan, outcome.folder = self.plan, self.folder.path
        if plan.score_width:
            shape = outcome.tally.trials, plan.score_width, len(plan.line_ending)
            outcome.score = map_score(self.folder.path / SCORE, *shape)
        write_sheets(self.folder, outcome)
        record_timing(self.folder, outcome.played, outcome.workers, outcome.seconds)
        self.folder.write(SUMMARY, summary_bytes(outcome))

    def close(self) -> None:
        self._pacer.close()
        if self._score:  # a second Ctrl-C comes here without finishing
            with contextlib.suppress(OSError):
                self._score.cut_back()

    def _checkpoint(self, outcome: Outcome, earlier_config: dict[str, Any] | None = None) -> bytes:
        return checkpoint_bytes(outcome, self._score, self._code, earlier_config)

    def _save_durably(self, checkpoint: bytes, summary: bytes) -> None:
        self.folder.make_durable()
        self._save(checkpoint)
        self.folder.write(SUMMARY, summary)

    def _save(self, checkpoint: bytes) -> None:
        if self._score and self.folder.durable:
            self._score.sync()
        self.folder.write(CHECKPOINT, checkpoint)


def begin_folder(folder: Folder, plan: Plan) -> None:
    """List a run's files, and keep a copy of each of its inputs."""
    identity = plan.identity
    note_machine(folder, plan)
    folder.info |= {"stream": identity.stream, "revision": identity.revision}
    folder.adopt(*core_files(plan), *plan.profile.sheet_names)
    folder.save_info()
    for name, content in plan.copies.items():
        if not (folder.path / name).exists():
            folder.write(name, content)


def checkpoint_bytes(
    outcome: Outcome,
    score: AppendedFile | None,
    code: CodeRecord | None,
    earlier_config: dict[str, Any] | None = None,
) -> bytes:
    plan, digest = outcome.plan, score.digest if score else ""
    totals = outcome.tally.to_data(), outcome.milestones
    return sealed(
        Checkpoint(
            plan.identity, outcome.complete, *totals, plan.score_width, digest, earlier_config, code
        )
    )


def summary_bytes(outcome: Outcome) -> bytes:
    return json_text(outcome.summary_data()).encode()


def write_sheets(folder: Folder, outcome: Outcome) -> None:
    if outcome.complete:
        for name, sheet in sheets(outcome.plan.simulation, outcome.tally).items():
            folder.write(name, csv_bytes(sheet))


def record_timing(folder: Folder, trials: int, workers: int, seconds: float) -> None:
    timing = {"trials": trials, "workers": workers, "seconds": seconds}
    folder.info.setdefault("timings", []).append(timing)
    folder.info["workers"] = workers
    folder.save_info()


def seconds_a_trial(folder: Folder) -> float | None:
    """What one worker took in the longest sitting that the folder has recorded."""
    try:
        timing = max(folder.info["timings"], key=lambda timing: timing["trials"])
        return float(timing["seconds"] * timing["workers"] / timing["trials"])
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return None
