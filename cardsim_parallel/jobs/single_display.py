"""What a single run shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tomli_w

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.content import Report, Sheet, Table, counted
from cardsim_parallel.engine.display import Display
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.engine.simulation import Labels, Summary
from cardsim_parallel.jobs.convergence import convergence_picture
from cardsim_parallel.jobs.shard_facts import shard_facts
from cardsim_parallel.messages import advice
from cardsim_parallel.report.text import estimates_table
from cardsim_parallel.stats.milestones import is_precise
from cardsim_parallel.storage.formats import FORMAT
from cardsim_parallel.storage.json_text import plain_data
from cardsim_parallel.storage.score import SCORE, map_score
from cardsim_parallel.storage.state import ONLY_RUN

HEADER = ("format", "game", "seed", "complete")  # the keys of summary.json that are not figures


@dataclass(frozen=True)
class SingleRunDisplay(Display):
    state: JobState

    def summary(self) -> dict[str, Any]:
        state = self.state
        header = {
            "format": FORMAT,
            "game": self._plan.labels.name,
            "seed": self._plan.seed,
            "complete": state.complete,
            "trials": state.trials,
            **shard_facts(state.job),
        }
        if not state.trials:
            return header
        figures: dict[str, Any] = plain_data(self._meaning().figures)
        clashes = header.keys() & figures.keys()
        if clashes:
            raise ValueError(f"summary.json keeps the name {min(clashes)!r} for itself")
        return header | figures

    def sheets(self) -> dict[str, Sheet]:
        if not (self.state.complete and self.state.job.sheet_names()):
            return {}
        return self._plan.simulation.sheets(self._run.tally)

    def text(self) -> list[str | Table]:
        meaning = None
        tables = []
        if self.state.trials:
            meaning = self._meaning()
            tables = _tables(meaning, self._plan.labels)
        opening = "\n".join(self._opening_lines(meaning))
        facts = "\n".join(self._closing_lines(meaning))
        return [opening, *tables, facts]

    def report(self) -> Report:
        plan = self._plan
        run = self._run
        meaning = self._meaning()
        pictures = plan.simulation.pictures(run.tally, score_lines(self.state))
        convergence = convergence_picture(run, meaning.headline)
        if convergence and plan.labels.uses_seed:  # a user's own shoes are all that there are
            pictures.append(convergence)
        tables = _tables(meaning, plan.labels)
        answers = meaning.answers
        warning = ""
        if not self.state.complete:
            warning = f"Incomplete: {plan.trials:,} were asked for."
        settings_note = "Saved as a config, these settings give the same results on any machine."
        if plan.labels.uses_seed:
            settings_note = f"Seed {plan.seed}. {settings_note}"
        return Report(
            title=f"{plan.labels.name}: {counted(run.trials, plan.labels.unit)}",
            warning=warning,
            sentence=meaning.sentence or f"{meaning.headline.name}: {meaning.headline}.",
            tables=tables[answers:],
            settings_note=settings_note,
            settings=tomli_w.dumps(plan.tables),
            rules=plan.labels.rules_and_bets,
            sections=[*tables[:answers], *plan.simulation.report_sections(run.tally)],
            pictures=pictures,
        )

    @property
    def _plan(self) -> Plan:
        return self.state.job.plan

    @property
    def _run(self) -> Run:
        return self.state.runs[ONLY_RUN]

    def _meaning(self) -> Summary:
        return self._plan.simulation.summarize(self._run.tally)

    def _opening_lines(self, meaning: Summary | None) -> list[str]:
        """Give the lines above the tables. There is no `meaning` before the first trial."""
        state = self.state
        lines: list[str] = []
        if meaning:
            lines += meaning.lines
        if self._plan.shard:
            lines.append(shard_facts(state.job)["part"])
        if not state.complete:
            lines.append(incomplete_line(state, state.trials, self._plan))
        elif meaning and isinstance(self._plan.precision, int | float):
            lines.append(self._precision_line(meaning, self._plan.precision))
        return lines

    def _closing_lines(self, meaning: Summary | None) -> list[str]:
        state = self.state
        labels = self._plan.labels
        lines = []
        if labels.rules:
            lines.append(f"Rules: {labels.rules_and_bets}")
        if labels.uses_seed:
            lines.append(f"Seed: {self._plan.seed}")
        if meaning and state.played and state.seconds:
            lines.append(_speed_line(state, meaning, labels))
        if state.folder:
            lines.append(f"Results: {state.folder}")
        return lines

    def _precision_line(self, meaning: Summary, precision: float) -> str:
        how = "not reached within the cap of"
        if is_precise(meaning.headline.se, precision):
            how = "reached after"
        trials = f"{self.state.trials:,} {self._plan.labels.unit}s"
        return f"Precision {precision:g} on {meaning.headline.name}: {how} {trials}."


def score_lines(state: JobState) -> Bytes | None:
    """Give a single run's score without the line endings, if it keeps one."""
    plan = state.job.plan
    if not plan.line_width:
        return None
    if state.folder:
        return map_score(state.folder / SCORE, state.trials, plan.line_width, plan.line_size)
    content = state.rows_in_memory.get(SCORE, bytearray())
    return np.frombuffer(content, np.uint8).reshape(-1, plan.line_width)


def incomplete_line(state: JobState, trials: int, plan: Plan) -> str:
    """Say that only so many of the plan's trials have been played, and how to go on."""
    line = f"INCOMPLETE: {trials:,} of {plan.trials:,} {plan.labels.unit}s."
    if state.folder:
        line += f" {advice.going_on(state.folder, plan.runs_users_code)}"
    return line


def _speed_line(state: JobState, meaning: Summary, labels: Labels) -> str:
    rate = state.played / state.seconds
    speed = f"{rate:,.0f} {labels.unit}s/s"
    events = meaning.figures.get(labels.events)
    if isinstance(events, int):
        speed += f", {rate * events / state.trials / 1e6:,.1f}M {labels.events}/s"
    workers = counted(state.workers, "worker")
    return f"Speed: {speed} ({state.seconds:.2f} s on {workers}, start-up included)"


def _tables(meaning: Summary, labels: Labels) -> list[Table]:
    """List a summary's tables, the answer first."""
    if not meaning.estimates:
        return list(meaning.tables)
    return [estimates_table(meaning.estimates, labels.exact_note, labels.note), *meaning.tables]
