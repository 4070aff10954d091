"""A study as a job: which conditions it compares, and which stored trials it may go on from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.older.totals import errors_need_figure_totals
from cardsim_parallel.stats.derived import with_totals_for
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.studies.display import POINTS, StudyDisplay, compared_key
from cardsim_parallel.studies.notes import with_condition
from cardsim_parallel.studies.pair import ConditionPair, column_in_pair
from cardsim_parallel.studies.repeats import check_not_seeded_alike
from cardsim_parallel.studies.simulation import simulation_of

# A study may gain conditions, trials and precision, but must draw its trials as before.
FIXED = [("run", "seed"), ("study", "batch"), ("study", "seed_globals")]


@dataclass(frozen=True, kw_only=True)
class Study(Job):
    kind = "study"
    pair_class = ConditionPair
    code_name = "the function"
    may_keep_older_totals = True

    def display(self, state: JobState) -> StudyDisplay:
        return StudyDisplay(state)

    def plans_by_group(self) -> list[list[Plan]]:
        """With a key to compare, gather the conditions that differ only in that key."""
        compared = compared_key(self.recipe)
        if compared is None:
            return super().plans_by_group()
        by_others: dict[str, list[Plan]] = {}
        for plan, condition in zip(self.plans, self.recipe["conditions"], strict=True):
            others = {key: value for key, value in condition.items() if key != compared}
            by_others.setdefault(digest(others), []).append(plan)
        return list(by_others.values())

    def check_played(self, state: JobState) -> None:
        for run in state.condition_runs:
            if run.tally.repeats:
                check_not_seeded_alike(run.tally, run.plan.cost.block, with_condition(run.plan))

    def sheet_names(self) -> list[str]:
        return ["study.csv", POINTS]

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        for table, key in FIXED:
            was = stored.recipe[table].get(key)
            if was != self.recipe[table].get(key):
                return f"{key}={was}"
        # A shard cannot grow, since it must match the others. Their merged folder can.
        if stored.shard or self.plan.shard:
            earlier = _without_choices(stored.recipe)
            difference = first_difference(earlier, _without_choices(self.recipe))
            if difference:
                return f"{difference.key} = {difference.was!r}"
        return None

    def check_stored(self, state: JobState) -> None:
        """Raise the first stored failure, unless failures are to be recorded."""
        super().check_stored(state)
        for run in state.condition_runs:
            simulation = simulation_of(run.plan)
            simulation.formulas(run.tally)  # which refuses one that does not fit its figures
            if run.tally.failures and not simulation.how.record_errors:
                kind, failure = run.tally.failures_in_order()[0]
                raise simulation.calls.error_at(failure.first, kind, failure.message).as_stored()

    def totals_digest(self) -> str:
        return digest(_without_choices(self.recipe)["study"])

    def upgraded_tally(self, run: Run, group: Group) -> Tally | None:
        needs = _needs(run, group)
        is_pair = isinstance(run.plan.simulation, ConditionPair)
        if run.tally.by_figure is not None:
            if is_pair:
                return with_totals_for(run.tally, needs, column_in_pair)
            return with_totals_for(run.tally, needs, column_of=lambda figure: figure)
        # The tally is of 1.1.0. A precision must see whether a few trials carry a figure.
        if needs or (run.plan.may_stop_early and not group.complete):
            return None
        in_blocks = run.plan.cost.block > 1
        if errors_need_figure_totals(run.tally, in_blocks=in_blocks, is_pair=is_pair):
            return None
        return run.tally


def _without_choices(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the settings that change no trial that has been stored."""
    return {
        **recipe,
        "report": None,
        "study": recipe["study"] | {"on_error": None, "check": None, "timeout": None},
    }


def _needs(run: Run, group: Group) -> list[Need]:
    """List the totals that the formulas of a stored run, or pair, need."""
    simulation = run.plan.simulation
    if not isinstance(simulation, ConditionPair):
        return simulation_of(run.plan).derivation.needs(run.tally.figure_totals())
    first = group.runs[0]
    other = group.others_by_pair[run]
    return simulation.needs(first.tally.figure_totals(), other.tally.figure_totals())
