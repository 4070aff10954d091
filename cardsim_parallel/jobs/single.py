"""A single run: a job of one point."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import tomli_w

from cardsim_parallel import advice
from cardsim_parallel.arrays import Bytes
from cardsim_parallel.content import Report, Sheet, Table, counted
from cardsim_parallel.engine.job import Job, Outcome, Point
from cardsim_parallel.engine.plan import Plan, PlanLoader
from cardsim_parallel.engine.simulation import Labels, Summary
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.convergence import convergence_picture
from cardsim_parallel.jobs.stored_config import check_unedited, input_files, stored_plan
from cardsim_parallel.report.text import estimates_table
from cardsim_parallel.stats.milestones import is_precise
from cardsim_parallel.storage.formats import FORMAT, read_job
from cardsim_parallel.storage.json_text import plain_data
from cardsim_parallel.storage.score import SCORE, map_score
from cardsim_parallel.storage.state import ONLY_RUN, StoredJob

HEADER = ("format", "game", "seed", "complete")  # the keys of summary.json that are not figures


@dataclass(frozen=True, kw_only=True)
class SingleRun(Job):
    kind = "run"

    @property
    def goes_on_when_repeated(self) -> bool:
        return self.plan.shard is not None  # since a job that is requeued repeats its command

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(
            points=[Point(ONLY_RUN, plan, rows_file=SCORE)],
            recipe={"identity": msgspec.to_builtins(plan.identity), "score_width": plan.line_width},
            fresh_seed=plan.fresh_seed,
            wants_report=plan.output.report,
        )

    @classmethod
    def stored(cls, folder: Path, stored: StoredJob, trials: int | None, load: PlanLoader) -> Self:
        check_unedited(stored.recipe, folder)
        return cls.of(stored_plan(stored.recipe, folder, load, trials))

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        was, now = (_without_report(x["identity"]) for x in (stored.recipe, self.recipe))
        if difference := first_difference(was, now):
            return f"{difference.key.removeprefix('config.')} = {difference.was!r}"
        return None

    def is_finished_in(self, folder: Path) -> bool:
        try:
            stored = read_job(folder)
            if stored.kind != self.kind or not stored.complete:
                return False
            check_unedited(stored.recipe, folder)
            was, now = (_without_report(x["identity"]) for x in (stored.recipe, self.recipe))
            if was != now and self.plan.loader and not first_difference(was, now, new_keys=True):
                with_defaults = stored_plan(stored.recipe, folder, self.plan.loader, None)
                was = _without_report(msgspec.to_builtins(with_defaults.identity))
        except InputError:
            return False
        code = self.plan.simulation.users_code()
        return was == now and (stored.code is None or stored.code.knows(code))

    def input_files(self) -> dict[str, bytes]:
        return input_files(self.plan)

    def summary(self, outcome: Outcome) -> dict[str, Any]:
        facts = FORMAT, self.plan.labels.name, self.plan.seed, outcome.complete
        header = dict(zip(HEADER, facts, strict=True)) | {"trials": outcome.trials}
        header |= self.shard_facts()
        figures = plain_data(self._meaning(outcome).figures) if outcome.trials else {}
        if clash := header.keys() & figures.keys():
            raise ValueError(f"summary.json keeps the name {min(clash)!r} for itself")
        return header | figures

    def sheet_names(self) -> list[str]:
        return [] if self.plan.shard else list(self.plan.simulation.sheet_names)

    def sheets(self, outcome: Outcome) -> dict[str, Sheet]:
        if not (outcome.complete and self.sheet_names()):
            return {}
        return self.plan.simulation.sheets(outcome.runs[ONLY_RUN].tally)

    def text(self, outcome: Outcome) -> list[str | Table]:
        labels = self.plan.labels
        meaning = self._meaning(outcome) if outcome.trials else None
        opening = list(meaning.lines) if meaning else []
        if self.plan.shard:
            opening.append(self.shard_facts()["part"])
        if not outcome.complete:
            opening.append(incomplete_line(outcome, outcome.trials, self.plan))
        elif meaning and isinstance(self.plan.precision, int | float):
            opening.append(self._precision_line(meaning, self.plan.precision, outcome.trials))
        facts = [f"Rules: {labels.rules}"] if labels.rules else []
        if labels.uses_seed:
            facts.append(f"Seed: {self.plan.seed}")
        if meaning and outcome.played and outcome.seconds:
            facts.append(_speed_line(outcome, meaning, labels))
        if outcome.folder:
            facts.append(f"Results: {outcome.folder}")
        tables = _tables(meaning, labels) if meaning else []
        return ["\n".join(opening), *tables, "\n".join(facts)]

    def report(self, outcome: Outcome) -> Report:
        plan, run, meaning = self.plan, outcome.runs[ONLY_RUN], self._meaning(outcome)
        pictures = plan.simulation.pictures(run.tally, self.lines(outcome))
        if convergence := convergence_picture(run, meaning.headline):
            pictures.insert(1, convergence)
        tables = _tables(meaning, plan.labels)
        return Report(
            title=f"{plan.labels.name}: {counted(run.trials, plan.labels.unit)}",
            warning="" if outcome.complete else f"Incomplete: {plan.trials:,} were asked for.",
            sentence=meaning.sentence or f"{meaning.headline.name}: {meaning.headline}.",
            estimates=tables[0] if tables else None,
            tables=tables[1:],
            settings_note=(
                f"Seed {plan.seed}. " * plan.labels.uses_seed
                + "Saved as a config, these settings give the same results on any machine."
            ),
            settings=tomli_w.dumps(plan.tables),
            rules=plan.labels.rules,
            sections=plan.simulation.report_sections(run.tally),
            pictures=pictures,
        )

    def lines(self, outcome: Outcome) -> Bytes | None:
        """Give its score without the line endings, if it keeps one."""
        if not (width := self.plan.line_width):
            return None
        if outcome.folder:
            return map_score(outcome.folder / SCORE, outcome.trials, width, self.plan.line_size)
        content = outcome.rows_in_memory.get(SCORE, bytearray())
        return np.frombuffer(content, np.uint8).reshape(-1, width)

    def _meaning(self, outcome: Outcome) -> Summary:
        return self.plan.simulation.summarize(outcome.runs[ONLY_RUN].tally)

    def _precision_line(self, meaning: Summary, precision: float, trials: int) -> str:
        how = "not reached within the cap of"
        if is_precise(meaning.headline.se, precision):
            how = "reached after"
        unit = self.plan.labels.unit
        return f"Precision {precision:g} on {meaning.headline.name}: {how} {trials:,} {unit}s."


def incomplete_line(outcome: Outcome, trials: int, plan: Plan) -> str:
    line = f"INCOMPLETE: {trials:,} of {plan.trials:,} {plan.labels.unit}s."
    if outcome.folder:
        line += f" {advice.going_on(outcome.folder, plan.runs_users_code)}"
    return line


def _speed_line(outcome: Outcome, meaning: Summary, labels: Labels) -> str:
    rate = outcome.played / outcome.seconds
    speed = f"{rate:,.0f} {labels.unit}s/s"
    if isinstance(events := meaning.figures.get(labels.events), int):
        speed += f", {rate * events / outcome.trials / 1e6:,.1f}M {labels.events}/s"
    workers = counted(outcome.workers, "worker")
    return f"Speed: {speed} ({outcome.seconds:.2f} s on {workers}, start-up included)"


def _tables(meaning: Summary, labels: Labels) -> list[Table]:
    """List a summary's tables, the answer first."""
    if not meaning.estimates:
        return list(meaning.tables)
    return [estimates_table(meaning.estimates, labels.exact_note, labels.note), *meaning.tables]


def _without_report(identity: Mapping[str, Any]) -> dict[str, Any]:
    """Drop `output.report`, since drawing a report makes no difference to a run."""
    config = identity["config"]
    return {**identity, "config": config | {"output": config["output"] | {"report": None}}}
