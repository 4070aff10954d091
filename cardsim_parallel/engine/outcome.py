"""How a run came out, and its summary.json."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.report.json_text import plain_data
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import FORMAT, Milestone

HEADER = ("format", "game", "seed", "complete")  # the keys of summary.json that are not figures


@dataclass
class Outcome:
    plan: Plan
    tally: Tally
    milestones: list[Milestone]
    complete: bool
    folder: Path | None = None
    score: Bytes | None = None
    signal: int | None = None  # that stopped it
    played: int = 0  # trials, this time
    seconds: float = 0.0
    workers: int = 0

    @cached_property
    def summary(self) -> Summary | None:
        return self.plan.simulation.summarize(self.tally) if self.tally.trials else None

    def summary_data(self) -> dict[str, Any]:
        """No times, paths or worker counts: the same run gives the same bytes."""
        facts = FORMAT, self.plan.profile.name, self.plan.seed, self.complete
        header = dict(zip(HEADER, facts, strict=True)) | {"trials": self.tally.trials}
        figures = plain_data(self.summary.figures) if self.summary else {}
        if clash := header.keys() & figures.keys():
            raise ValueError(f"summary.json keeps the name {min(clash)!r} for itself")
        return header | figures
