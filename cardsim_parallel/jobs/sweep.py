"""A sweep: a run for each combination of some settings, all on one seed."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from cardsim_parallel.engine.condition_text import describe
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.plan import Plan, PlanLoader
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.single import SingleRun
from cardsim_parallel.jobs.stored_config import check_unedited, stored_plan
from cardsim_parallel.jobs.sweep_display import SweepDisplay
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.storage.folder import is_detached
from cardsim_parallel.storage.formats import POINT
from cardsim_parallel.storage.json_text import plain_data
from cardsim_parallel.storage.score import SCORE
from cardsim_parallel.storage.state import StoredJob

MAX_POINTS = 1000


@dataclass(frozen=True, kw_only=True)
class Sweep(Job):
    kind = "sweep"

    @classmethod
    def of(
        cls,
        single_runs: list[tuple[dict[str, Any], Plan]],
        compare: bool,
        figures: list[str] | None,
        fresh_seed: bool = False,
    ) -> Self:
        """Make a sweep from each condition's plan. `figures` are the keys of those to show."""
        plans = []
        points = []
        for number, (condition, plan) in enumerate(single_runs, start=1):
            key = f"{POINT}{number}"
            plans.append(replace(plan, key=key, condition=condition, rows_file=f"{key}/{SCORE}"))
            points.append({"condition": condition, "identity": msgspec.to_builtins(plan.identity)})
        recipe = {"seed": plans[0].seed, "points": points, "compare": compare, "figures": figures}
        return cls(plans=plans, recipe=recipe, compare=compare, fresh_seed=fresh_seed)

    @classmethod
    def stored(cls, folder: Path, stored: StoredJob, trials: int | None, load: PlanLoader) -> Self:
        """Build the sweep that a folder holds, perhaps with another number of `trials` for each."""
        single_runs = []
        for number, point in enumerate(stored.recipe["points"], start=1):
            key = f"{POINT}{number}"
            with error_context(key):
                if not is_detached(folder, key):
                    check_unedited(point, folder / key)
                plan = stored_plan(point, folder / key, load, trials)
                single_runs.append((point["condition"], plan))
        return cls.of(single_runs, stored.recipe["compare"], stored.recipe["figures"])

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        """Refuse other points. A sweep may only grow longer or more precise."""
        if len(stored.recipe["points"]) != len(self.plans):
            return "other points"
        assert self.plan.loader
        try:
            earlier = self.stored(folder, stored, None, self.plan.loader)
        except InputError as error:
            return f"points that cannot go on: {error}"
        for was, now in zip(earlier.plans, self.plans, strict=True):
            difference = first_difference(_fixed_settings(was), _fixed_settings(now))
            if difference:
                return f"{difference.key} = {difference.was!r} in {was.key}"
        return None

    def point_jobs(self) -> dict[str, Job]:
        return {plan.key: SingleRun.of(plan.alone()) for plan in self.plans}

    def sheet_names(self) -> list[str]:
        return ["sweep.csv"]

    def display(self, state: JobState) -> SweepDisplay:
        return SweepDisplay(state)


def plan_sweep(
    load: Callable[[Mapping[str, Any]], Plan],
    overrides: Mapping[str, Any],
    varied: Sequence[tuple[str, Sequence[Any]]],
    *,
    compare: bool,
    figures: list[str] | None,
    stored_seed: int | None,
) -> Sweep:
    """Check every combination, and make their sweep.

    Args:
        load: Makes a plan from overrides.
        overrides: The settings that every condition shares, by dotted key.
        varied: Each dotted key that is varied, with its values.
        compare: Whether each condition is paired with the first.
        figures: The keys of the figures to show; None for the usual ones.
        stored_seed: The seed of an earlier sweep to go on with, for a config that gives none.
    """
    names = [name for name, _ in varied]
    keys = [key.replace("run.shoes", "run.trials") for key in (*names, *overrides)]
    if len(set(keys)) < len(keys) or {"run.workers", "run.shard"} & set(names):
        raise InputError(
            "a sweep varies each key once, and none that is also set, nor run.workers or run.shard"
        )
    value_lists = [values for _, values in varied]
    count = math.prod(len(values) for values in value_lists)
    if count > MAX_POINTS:
        raise InputError(f"{count:,} combinations are past the limit of {MAX_POINTS:,}")
    # Points need only their figures; `cardsim-par report` draws one's report on request.
    shared = {"output.score": False, "output.report": False, **overrides}
    single_runs = []
    fresh_seed = False
    for values in itertools.product(*value_lists):
        condition = dict(zip(names, values, strict=True))
        with error_context(f"with {describe(plain_data(condition))}"):
            plan = load(shared | condition)
            if plan.fresh_seed:
                if stored_seed is None:
                    fresh_seed = True
                    shared["run.seed"] = plan.seed
                else:
                    shared["run.seed"] = stored_seed
                plan = load(shared | condition)
        single_runs.append((plain_data(condition), plan))
    plans = [plan for _, plan in single_runs]
    lengths = {(plan.seed, plan.trials, plan.precision, plan.labels.unit) for plan in plans}
    if compare and len(lengths) > 1:
        raise InputError("points that are compared must share their seed, length and precision")
    if figures:
        _check_figures(figures, plans)
    return Sweep.of(single_runs, compare, figures, fresh_seed)


def _check_figures(figures: list[str], plans: list[Plan]) -> None:
    """Refuse to show a figure that no condition has."""
    known: dict[str, Estimate] = {}
    for plan in plans:
        known |= plan.simulation.estimates(plan.simulation.tally_first_trial())
    for key in figures:
        if key not in known:
            raise InputError(f"there is no figure {key!r}; {suggestion(key, known)}")


def _fixed_settings(plan: Plan) -> dict[str, Any]:
    """Give the settings that must stay the same for a sweep's point to go on."""
    identity = plan.simulation.identity
    output = {"score": plan.output.score, "line_ending": plan.output.line_ending}
    fixed = identity.config | {"output": output, "files": identity.copies}
    # Another length would give a shard other trials.
    return fixed | {"shard": plan.shard_label, "trials": plan.trials_in_all}
