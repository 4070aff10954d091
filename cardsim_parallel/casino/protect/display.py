"""What a `protect` job shows."""

from dataclasses import dataclass
from typing import Any

from cardsim_parallel.casino.protect.findings import Target, findings_of
from cardsim_parallel.casino.protect.presentation import protection_page, protection_report
from cardsim_parallel.content import Page, Report, Table
from cardsim_parallel.engine.display import Display
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.errors import InputError
from cardsim_parallel.jobs.single_display import incomplete_line
from cardsim_parallel.storage.formats import FORMAT

# The keys of its two runs.
CHOOSING = "choosing"
MEASURING = "measuring"


@dataclass(frozen=True)
class ProtectionDisplay(Display):
    state: JobState
    config: Plan  # of the game that is attacked
    target: Target

    def summary(self) -> dict[str, Any]:
        state = self.state
        header = summary_header(state.job, self.config, self._shoes_measured, state.complete)
        if not state.complete:
            return header | {"cuts": []}
        return header | self._page().data

    def text(self) -> list[str | Table]:
        state = self.state
        facts = f"Seed: {self.config.seed}\nResults: {state.folder}"
        if not state.complete:
            return [incomplete_line(state, self._shoes_measured, state.job.plan), facts]
        parts = [part for part in self._page().parts if isinstance(part, str | Table)]
        return [*parts, facts]

    def report(self) -> Report:
        state = self.state
        if not state.complete:
            raise InputError(f"{state.folder} is unfinished; resume it first")
        deepest_cut = state.job.recipe["cuts"][-1]
        rules = self.target.games[deepest_cut].labels.rules
        return protection_report(self._page(), state.summary(), rules)

    @property
    def _shoes_measured(self) -> int:
        return self.state.runs[MEASURING].trials

    def _page(self) -> Page:
        runs = self.state.runs
        recipe = self.state.job.recipe
        chosen = []
        if CHOOSING in runs:
            chosen = self.target.attack.best_triggers(runs[CHOOSING].tally)
        findings = findings_of(self.target, chosen, runs[MEASURING].tally)
        return protection_page(findings, recipe["cuts"], recipe["shoes"])


def summary_header(job: Job, config: Plan, trials: int, complete: bool) -> dict[str, Any]:
    """Give the start of summary.json, which says what job this is and how far it came."""
    settings = {"bet": job.recipe["bet"], "cuts": job.recipe["cuts"], "game": config.tables["game"]}
    return {
        "format": FORMAT,
        "game": config.labels.name,
        "kind": job.kind,
        "seed": config.seed,
        "complete": complete,
        "trials": trials,
        "shoes": trials,
        "settings": settings,
        "files": config.identity.copies,
    }
