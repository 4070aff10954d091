"""A sweep: a grid with a run for each combination of some settings, all on one seed."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from cardsim_parallel.engine.grid.model import Grid, Point, describe
from cardsim_parallel.engine.opening import reloaded
from cardsim_parallel.engine.plan import Loader, Plan, extended_to
from cardsim_parallel.engine.saving import IN_SWEEP, NEXT_CONFIG
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.tables import first_difference, read_toml
from cardsim_parallel.report.json_text import plain_data
from cardsim_parallel.storage.checkpoint import Identity, digest
from cardsim_parallel.storage.folder import CONFIG, point_name, read_run_info
from cardsim_parallel.storage.grid_state import GridState
from cardsim_parallel.storage.score import SCORE

MAX_POINTS = 1000


def sweep_grid(
    load: Callable[[Mapping[str, Any]], Plan],
    overrides: Mapping[str, Any],
    varied: Sequence[tuple[str, Sequence[Any]]],
    compare: bool,
    figures: list[str] | None,
    stored_seed: int | None,
) -> Grid:
    """`load` makes a plan from overrides. Every combination is checked before any is played."""
    names = [name for name, _ in varied]
    keys = [key.replace("run.shoes", "run.trials") for key in (*names, *overrides)]
    if len(set(keys)) < len(keys) or "run.workers" in names:
        raise InputError("a sweep varies each key once, and none that is also set, nor run.workers")
    if (count := math.prod(len(values) for _, values in varied)) > MAX_POINTS:
        raise InputError(f"{count:,} combinations are past the limit of {MAX_POINTS:,}")
    # Points need only their figures; `cardsim-par report` draws one's report on request.
    shared = {"output.score": False, "output.report": False, **overrides}
    points, fresh_seed = [], False
    for values in itertools.product(*(values for _, values in varied)):
        condition = dict(zip(names, values, strict=True))
        with error_context(f"with {describe(plain_data(condition))}"):
            plan = load(shared | condition)
            if plan.fresh_seed:
                fresh_seed = stored_seed is None
                shared["run.seed"] = plan.seed if fresh_seed else stored_seed
                plan = load(shared | condition)
        points.append((plain_data(condition), plan))
    lengths = {(x.seed, x.trials, x.precision, x.profile.unit) for _, x in points}
    if compare and len(lengths) > 1:
        raise InputError("points that are compared must share their seed, length and precision")
    return replace(_grid(points, compare, figures), fresh_seed=fresh_seed)


def stored_sweep(path: Path, state: GridState, trials: int | None, loader: Loader) -> Grid:
    overrides = extended_to(trials)
    points = []
    for number, point in enumerate(state.recipe["points"], start=1):
        identity = msgspec.convert(point["identity"], Identity)
        _check_unedited(path / (name := point_name(number)), identity)
        with error_context(name):
            points.append((point["condition"], reloaded(identity, path / name, loader, overrides)))
    return _grid(points, state.recipe["compare"], state.recipe["figures"])


def _check_unedited(point: Path, identity: Identity) -> None:
    """Refuse to overwrite a point's config.toml that someone has changed."""
    info = read_run_info(point)
    if IN_SWEEP not in info or not (point / CONFIG).exists():
        return  # it was resumed by itself, and is left alone
    with error_context(f"{point.name}/{CONFIG}"):
        found = read_toml(point / CONFIG)
        if difference := first_difference(identity.config, found):
            with contextlib.suppress(TypeError):  # it has a date, which no config of ours has
                if digest(found) == info.get(NEXT_CONFIG):
                    return
            raise InputError(
                f"has been edited: {difference.key} was {difference.was!r} and is now "
                f"{difference.now!r}; put it back, or start a new sweep"
            )


def _grid(
    points: list[tuple[dict[str, Any], Plan]], compare: bool, figures: list[str] | None
) -> Grid:
    recipe = {
        "seed": points[0][1].seed,
        "points": [
            {"condition": condition, "identity": msgspec.to_builtins(plan.identity)}
            for condition, plan in points
        ],
        "compare": compare,
        "figures": figures,
    }
    named = [
        Point(point_name(number), condition, plan, f"{point_name(number)}/{SCORE}")
        for number, (condition, plan) in enumerate(points, start=1)
    ]
    conflict = functools.partial(_conflict, [plan for _, plan in points])
    return Grid("sweep", points[0][1].profile.name, named, compare, recipe, conflict, figures)


def _conflict(plans: list[Plan], path: Path, state: GridState) -> str | None:
    """A sweep may grow longer or more precise, but its points stay the same."""

    def lasting(plan: Plan) -> dict[str, Any]:
        identity = plan.simulation.identity
        score = {"output": {"score": plan.output.score, "line_ending": plan.output.line_ending}}
        return identity.config | score | {"files": identity.copies}

    if len(state.recipe["points"]) != len(plans):
        return "other points"
    assert plans[0].loader
    try:
        stored = stored_sweep(path, state, None, plans[0].loader)
    except InputError as error:
        return f"points that cannot go on: {error}"
    for point, plan in zip(stored.points, plans, strict=True):
        if difference := first_difference(lasting(point.plan), lasting(plan)):
            return f"{difference.key} = {difference.was!r} in {point.key}"
    return None
