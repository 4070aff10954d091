"""Playing one trial of a study again, in this process, where a debugger can follow it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cardsim_parallel.engine.job import Job
from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.behaviour import BehaviourNotices
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.studies.conditions import (
    Conditions,
    read_conditions,
    read_grid,
    stored_conditions,
    without_names,
)
from cardsim_parallel.studies.figures import ONE_FIGURE, as_figures
from cardsim_parallel.studies.planning import lone_caller, versions_of
from cardsim_parallel.studies.simulation import simulation_of


@dataclass(frozen=True)
class CallObjects:
    """What a study was called with that no folder can keep. A pickle leaves it behind too."""

    conditions: list[Mapping[str, Any]] | None = None
    setup: Callable[[], object] | None = None

    @classmethod
    def of(cls, study: Job) -> "CallObjects":
        callers = [simulation_of(plan).calls for plan in study.plans]
        trial = callers[0].how.trial
        if trial is None:
            return cls()
        return cls([caller.arguments for caller in callers], trial.settings.setup)

    def __reduce__(self) -> tuple[Any, ...]:
        return CallObjects, ()


def condition_at(
    place: int, recipe: Mapping[str, Any], objects: CallObjects, grid: Conditions
) -> Mapping[str, Any]:
    """Give a study's condition as its function takes it. `grid` is the one given again, if any."""
    stored = recipe["conditions"][place]
    if grid is not None:
        conditions = read_grid(grid)
        data, _ = stored_conditions(conditions, versions_of(recipe)["fingerprint"])
        if stored not in data:
            raise InputError("grid lacks that row's condition; give the study's own grid")
        return without_names(conditions[data.index(stored)])
    if objects.conditions is not None:
        return objects.conditions[place]
    try:
        (condition,) = read_conditions({**recipe, "conditions": [stored]}, or_name=False)
    except InputError:
        raise InputError(
            "that condition holds an object, which a folder cannot keep; give the study's grid=..."
        ) from None
    return condition


def rerun_trial(
    function: Callable[..., Any],
    i: int,
    condition: Mapping[str, Any],
    recipe: Mapping[str, Any],
    setup: Callable[[], object] | None,
) -> Any:
    """Give what the function returns for a trial. Of a block, that is the trial's own row."""
    caller = lone_caller(function, condition, recipe, setup)
    isolated = caller.isolated
    size = caller.how.batch
    try:
        with isolated.stretch():  # which calls `setup`, and starts any threads that need limits
            pass
        with one_thread():
            result = caller.run(i // (size or 1))
    finally:
        isolated.let_go()
    BehaviourNotices().tell(function, isolated.behaviour)
    if size is None or result is None:
        return result
    figures = as_figures(result)
    if figures.get(ONE_FIGURE) is result:  # it is a bare array
        return _row_of(result, i % size)
    return {name: _row_of(block, i % size) for name, block in figures.items()}


def _row_of(block: Any, place: int) -> Any:
    if hasattr(block, "iloc"):  # whose plain index goes by label
        return block.iloc[place]
    return block[place]
