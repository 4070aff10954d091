"""Where a run's results go as it is played: into memory, or into a folder with checkpoints."""

import platform
import shutil
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import sheets
from cardsim_parallel.engine.totals import Totals
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.json_text import json_text
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.storage.checkpoint import CHECKPOINT, FORMAT, Checkpoint
from cardsim_parallel.storage.folder import CONFIG, RUN_INFO, SUMMARY, Folder
from cardsim_parallel.storage.score import SCORE, ScoreFile, map_score
from cardsim_parallel.version import __version__

CHECKPOINT_SECONDS = 1.0
MEMORY_SCORE_BYTES = 4 * 10**9


def core_files(plan: Plan) -> list[str]:
    return [SUMMARY, CHECKPOINT, CONFIG, *plan.copies, *([SCORE] if plan.score_width else [])]


def check_disk(plan: Plan, path: Path, trials: int, reclaimed: int = 0) -> None:
    """With a precision the length is only a cap, and a full disk can be resumed from."""
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    needed, free = plan.score_bytes(trials), shutil.disk_usage(existing).free + reclaimed
    if needed > free and not plan.precision:
        raise InputError(
            f"{path / SCORE} would need {needed / 1e9:,.1f} GB; the disk has {free / 1e9:,.1f}; "
            f"play fewer {plan.profile.unit}s, or set output.score = false"
        )


def machine_info() -> dict[str, Any]:
    return {
        "cardsim_parallel": __version__,
        "format": FORMAT,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": f"{platform.system()} {platform.machine()}",
    }


class MemorySaver:
    def __init__(self, plan: Plan) -> None:
        if plan.score_bytes(plan.trials) > MEMORY_SCORE_BYTES:
            raise InputError(
                f"the score would pass {MEMORY_SCORE_BYTES // 10**9} GB of memory; "
                "give out=, or set output.score = false"
            )
        self._score = np.empty((plan.trials, plan.score_width), np.uint8)
        self._rows = 0

    def append(self, blocks: list[Bytes]) -> None:
        for block in blocks:
            self._score[self._rows : self._rows + len(block)] = block[:, : self._score.shape[1]]
            self._rows += len(block)

    def checkpoint_if_due(self, totals: Totals) -> None:
        pass

    def finish(self, outcome: Outcome) -> None:
        outcome.score = self._score[: self._rows] if outcome.plan.score_width else None


class FolderSaver:
    """Files are written in an order that leaves the folder resumable after a kill at any point."""

    def __init__(self, folder: Folder, totals: Totals, earlier: Checkpoint | None = None) -> None:
        self.folder, self.plan = folder, totals.plan
        plan, identity = self.plan, self.plan.identity
        self._earlier_config = earlier.identity.config if earlier else None
        self._score: ScoreFile | None = None
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._due: float | None = None
        # A run so short that it never waited for the disk is cheaper to repeat than to sync.
        self._durable = earlier is not None
        if earlier and plan.score_width:  # first, so that a damaged folder is left as it is
            size = earlier.trials * earlier.line_size
            self._score = ScoreFile(folder.path / SCORE, size, earlier.score_digest)
        folder.info |= machine_info() | {"stream": identity.stream, "revision": identity.revision}
        core = core_files(plan)
        folder.adopt(*core, *plan.profile.sheet_names)
        if plan.score_width and not self._score:
            self._score = ScoreFile(folder.path / SCORE)
        if not earlier:
            for name, content in plan.copies.items():
                folder.write(name, content)
        finished = bool(earlier and earlier.complete) and totals.complete
        outcome = Outcome(plan, totals.tally, totals.milestones, complete=finished)
        if not finished:
            self._write_summary(outcome)
            folder.remove(set(folder.files) - {*core, RUN_INFO})  # pictures of a shorter run
        folder.write(CHECKPOINT, self._checkpoint(outcome), self._durable)
        folder.write(CONFIG, tomli_w.dumps(plan.tables).encode(), self._durable)
        self._earlier_config = None

    def append(self, blocks: list[Bytes]) -> None:
        if self._score:
            self._score.append(blocks)

    def checkpoint_if_due(self, totals: Totals) -> None:
        """Checkpoint now and then, on a thread, so that waiting for the disk stalls no worker."""
        now = time.monotonic()
        self._due = self._due or now + CHECKPOINT_SECONDS
        if now >= self._due and (self._writing is None or self._writing.done()):
            if self._writing:
                self._writing.result()
            self._durable = True
            outcome = Outcome(self.plan, totals.tally, totals.milestones, complete=False)
            summary = json_text(outcome.summary_data()).encode()
            self._writing = self._writer.submit(self._save, self._checkpoint(outcome), summary)
            # A large tally is slow to write out, and so is written less often.
            self._due = now + max(CHECKPOINT_SECONDS, 200 * (time.monotonic() - now))

    def finish(self, outcome: Outcome) -> None:
        self._writer.shutdown()
        self._save(self._checkpoint(outcome), None)
        plan, outcome.folder = self.plan, self.folder.path
        if plan.score_width:
            shape = outcome.tally.trials, plan.score_width, len(plan.line_ending)
            outcome.score = map_score(self.folder.path / SCORE, *shape)
        if outcome.complete:
            for name, sheet in sheets(plan.simulation, outcome.tally).items():
                self.folder.write(name, csv_bytes(sheet))
        sitting = {"trials": outcome.played, "workers": outcome.workers, "seconds": outcome.seconds}
        self.folder.info.setdefault("timings", []).append(sitting)
        self.folder.info["workers"] = outcome.workers
        self.folder.save_info()
        self._write_summary(outcome)

    def close(self) -> None:
        self._writer.shutdown()  # no checkpoint may be written once the folder is unlocked
        if self._score:
            self._score.close()

    def _write_summary(self, outcome: Outcome) -> None:
        self.folder.write(SUMMARY, json_text(outcome.summary_data()).encode(), self._durable)

    def _checkpoint(self, outcome: Outcome) -> bytes:
        return Checkpoint(
            self.plan.identity,
            outcome.complete,
            outcome.tally.to_data(),
            outcome.milestones,
            self.plan.score_width,
            self._score.digest if self._score else "",
            self._earlier_config,
        ).to_bytes()

    def _save(self, checkpoint: bytes, summary: bytes | None) -> None:
        if self._score and self._durable:
            self._score.sync()
        self.folder.write(CHECKPOINT, checkpoint, self._durable)
        if summary:
            self.folder.write(SUMMARY, summary)
