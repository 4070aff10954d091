"""A sweep: a run for each combination of some settings, all on one seed."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import tomli_w

from cardsim_parallel.engine.job import Job, Outcome, Point, describe
from cardsim_parallel.engine.plan import Plan, PlanLoader
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.grid import Grid
from cardsim_parallel.jobs.single import SingleRun
from cardsim_parallel.jobs.stored_config import check_unedited, stored_plan
from cardsim_parallel.storage.folder import is_detached
from cardsim_parallel.storage.formats import POINT
from cardsim_parallel.storage.json_text import plain_data
from cardsim_parallel.storage.score import SCORE
from cardsim_parallel.storage.state import StoredJob

MAX_POINTS = 1000
SHARED_TRIALS = (
    "The points share their random numbers, so their errors move together: the error bars do "
    "not test differences between points. With --compare (compare=True) the table does."
)


@dataclass(frozen=True, kw_only=True)
class Sweep(Grid):
    kind = "sweep"
    how_to_show = "; choose with --figures (figures=)"

    @classmethod
    def of(
        cls, plans: list[tuple[dict[str, Any], Plan]], compare: bool, figures: list[str] | None
    ) -> Self:
        """Make a sweep of a plan for each condition."""
        points, stored = [], []
        for number, (condition, plan) in enumerate(plans, start=1):
            key = f"{POINT}{number}"
            points.append(Point(key, plan, condition, f"{key}/{SCORE}"))
            stored.append({"condition": condition, "identity": msgspec.to_builtins(plan.identity)})
        seed = points[0].plan.seed
        recipe = {"seed": seed, "points": stored, "compare": compare, "figures": figures}
        return cls(points=points, recipe=recipe, compare=compare, figures=figures)

    @classmethod
    def stored(cls, folder: Path, stored: StoredJob, trials: int | None, load: PlanLoader) -> Self:
        plans = []
        for number, point in enumerate(stored.recipe["points"], start=1):
            key = f"{POINT}{number}"
            with error_context(key):
                if not is_detached(folder, key):
                    check_unedited(point, folder / key)
                plans.append((point["condition"], stored_plan(point, folder / key, load, trials)))
        return cls.of(plans, stored.recipe["compare"], stored.recipe["figures"])

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        """Refuse other points. A sweep may only grow longer or more precise."""
        if len(stored.recipe["points"]) != len(self.points):
            return "other points"
        assert self.plan.loader
        try:
            earlier = self.stored(folder, stored, None, self.plan.loader)
        except InputError as error:
            return f"points that cannot go on: {error}"
        for was, now in zip(earlier.points, self.points, strict=True):
            if difference := first_difference(_fixed_settings(was.plan), _fixed_settings(now.plan)):
                return f"{difference.key} = {difference.was!r} in {was.key}"
        return None

    def point_jobs(self) -> dict[str, Job]:
        return {point.key: SingleRun.of(point.plan) for point in self.points}

    def counts(self, run: Run) -> dict[str, int]:
        return {"trials": run.trials, "seed": run.plan.seed}

    def trial_notes(self, outcome: Outcome) -> Iterator[str]:
        seeds = {point.plan.seed for point in self.points}
        if not self.compare and len(seeds) < len(self.points):
            yield SHARED_TRIALS

    def settings(self) -> tuple[str, str]:
        return f"Seed {self.plan.seed}. These are the first row's.", tomli_w.dumps(self.plan.tables)


def plan_sweep(
    load: Callable[[Mapping[str, Any]], Plan],
    overrides: Mapping[str, Any],
    varied: Sequence[tuple[str, Sequence[Any]]],
    *,
    compare: bool,
    figures: list[str] | None,
    stored_seed: int | None,
) -> Sweep:
    """Check every combination, and make their sweep. `load` makes a plan from overrides."""
    names = [name for name, _ in varied]
    keys = [key.replace("run.shoes", "run.trials") for key in (*names, *overrides)]
    if len(set(keys)) < len(keys) or {"run.workers", "run.shard"} & set(names):
        raise InputError(
            "a sweep varies each key once, and none that is also set, nor run.workers or run.shard"
        )
    if (count := math.prod(len(values) for _, values in varied)) > MAX_POINTS:
        raise InputError(f"{count:,} combinations are past the limit of {MAX_POINTS:,}")
    # Points need only their figures; `cardsim-par report` draws one's report on request.
    shared = {"output.score": False, "output.report": False, **overrides}
    plans, fresh_seed = [], False
    for values in itertools.product(*(values for _, values in varied)):
        condition = dict(zip(names, values, strict=True))
        with error_context(f"with {describe(plain_data(condition))}"):
            plan = load(shared | condition)
            if plan.fresh_seed:
                fresh_seed = stored_seed is None
                shared["run.seed"] = plan.seed if fresh_seed else stored_seed
                plan = load(shared | condition)
        plans.append((plain_data(condition), plan))
    lengths = {(x.seed, x.trials, x.precision, x.labels.unit) for _, x in plans}
    if compare and len(lengths) > 1:
        raise InputError("points that are compared must share their seed, length and precision")
    if figures:
        _check_figures(figures, [plan for _, plan in plans])
    return replace(Sweep.of(plans, compare, figures), fresh_seed=fresh_seed)


def _check_figures(figures: list[str], plans: list[Plan]) -> None:
    """Refuse to show a figure that no point has."""
    known = [key for x in plans for key in x.simulation.estimates(x.simulation.tally_first_trial())]
    for key in figures:
        if key not in known:
            raise InputError(f"there is no figure {key!r}; {suggestion(key, dict.fromkeys(known))}")


def _fixed_settings(plan: Plan) -> dict[str, Any]:
    identity = plan.simulation.identity
    output = {"score": plan.output.score, "line_ending": plan.output.line_ending}
    fixed = identity.config | {"output": output, "files": identity.copies}
    # Another length would give a shard other trials.
    return fixed | {"shard": plan.shard and str(plan.shard), "trials": plan.trials_in_all}
