"""From a study's arguments, a config's [study] table, or a folder, to a grid for the engine."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import msgspec
from msgspec import Meta, structs

from cardsim_parallel.engine.grid.model import Grid, Point, describe
from cardsim_parallel.engine.plan import Plan, Precision, RunSettings, extended_to
from cardsim_parallel.engine.simulation import Profile
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.arguments import OnError
from cardsim_parallel.inputs.settings import Settings, as_table, read_settings
from cardsim_parallel.parallel.seeds import fresh_seed
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Identity
from cardsim_parallel.storage.grid_state import GridState
from cardsim_parallel.studies.conditions import (
    Conditions,
    condition_keys,
    decoded,
    encoded,
    read_grid,
)
from cardsim_parallel.studies.simulation import ConditionSimulation, TrialSettings
from cardsim_parallel.usercode.fingerprint import VERSION
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.refusals import check_before_playing

STREAM = 1  # trial or block i has parfor's Generator i
MAX_BATCH = 10**8
VALUES_A_BATCH = 2**17  # enough to outweigh Python's overhead, and few enough for the cache
CALLS_A_BATCH = 4096


class StudyRunSettings(RunSettings, frozen=True):
    precision: Precision | dict[str, Precision] | None = None


class StudySettings(Settings, frozen=True):
    function: str
    grid: Any = None
    batch: Annotated[int, Meta(ge=1, le=MAX_BATCH)] | None = None
    keep: bool = False
    compare: bool = False
    on_error: OnError = "raise"
    seed_globals: bool | None = None  # that of the stored study, or else true


class StudyOutputSettings(Settings, frozen=True):
    report: bool = True


def study_grid(
    function: Callable[..., Any],
    grid: Conditions,
    run: StudyRunSettings,
    study: StudySettings,
    stored: GridState | None,
    report: bool = True,
) -> Grid:
    """A `stored` study that this one may go on from supplies a missing seed or length."""
    if not callable(function):
        raise InputError(f"a study needs a function of (rng, **condition), not {function!r}")
    earlier = stored.recipe["run"] if stored and stored.kind == "study" else {}
    seed = earlier.get("seed") if run.seed is None else run.seed
    if (trials := run.trials or earlier.get("trials")) is None:
        raise InputError("trials is missing; say how many each condition may have at most")
    conditions = read_grid(grid)
    _check_arguments(function, conditions, study.batch)
    check_before_playing([function, conditions])
    if study.seed_globals is None:
        was = stored.recipe["study"]["seed_globals"] if stored and earlier and stored.runs else True
        study = structs.replace(study, seed_globals=was)
    run = structs.replace(run, seed=fresh_seed() if seed is None else seed, trials=trials)
    if stored and earlier and stored.runs and stored.recipe["study"]["keep"]:
        study = structs.replace(study, keep=True)  # kept values must stay in step with the totals
    # A study of 1.1.0 knows its conditions by keys that tell fewer apart, and must go on with them.
    is_older = bool(stored and earlier and stored.runs and "keys" not in stored.recipe)
    version = 1 if is_older else VERSION
    data = [{name: encoded(value, version) for name, value in x.items()} for x in conditions]
    keys = None if is_older else condition_keys(data, sees_order=_takes_any_keyword(function))
    planned = _grid(function, conditions, data, keys, run, study, report)
    return replace(planned, fresh_seed=seed is None)


def study_of_config(
    tables: Mapping[str, Any], code: ModuleType | None, stored: GridState | None
) -> Grid:
    for name in tables.keys() - {"run", "study", "output"}:
        raise InputError(f"a study has the tables [run], [study] and [output], but not [{name}]")
    run = read_settings(tables.get("run", {}), StudyRunSettings, "run")
    # The grid's values go to the function just as they were written: 2.0 stays a float.
    table = dict(tables["study"])
    grid = table.pop("grid", None)
    study = read_settings(table, StudySettings, "study")
    report = read_settings(tables.get("output", {}), StudyOutputSettings, "output").report
    return study_grid(_function(code, study.function), grid, run, study, stored, report)


def stored_study(
    state: GridState, trials: int | None, code: ModuleType | None, plays: bool
) -> Grid:
    """Unless it `plays`, it needs no code."""
    recipe = state.recipe
    length = {key.removeprefix("run."): x for key, x in extended_to(trials).items()}
    run = read_settings(recipe["run"] | length, StudyRunSettings, "run")
    study = msgspec.convert(recipe["study"], StudySettings)
    if any("failures" in stored.tally for stored in state.runs.values()):
        study = structs.replace(study, on_error="record")  # as they were, if a replay is to agree
    function = _function(code, study.function) if plays else None
    data = recipe["conditions"]
    conditions = [{k: decoded(v, or_name=not plays) for k, v in x.items()} for x in data]
    return _grid(function, conditions, data, recipe.get("keys"), run, study, recipe["report"])


def shown_conditions(recipe: Mapping[str, Any]) -> list[dict[str, Any]]:
    """As rows hold them: plain values as they were given, and other objects by name."""
    return [{k: decoded(v, or_name=True) for k, v in x.items()} for x in recipe["conditions"]]


def _grid(
    function: Callable[..., Any] | None,
    conditions: list[dict[str, Any]],
    data: list[dict[str, Any]],
    keys: list[str] | None,
    run: StudyRunSettings,
    study: StudySettings,
    report: bool,
) -> Grid:
    assert run.seed is not None and run.trials
    recipe: dict[str, Any] = {
        "run": as_table(structs.replace(run, workers=None)),
        "study": as_table(study),
        "conditions": data,
        "report": report,
    }
    if keys is not None:
        recipe["keys"] = keys
    names = list(dict.fromkeys(name for condition in conditions for name in condition))
    records = study.on_error == "record"
    needs_values = records or study.keep or study.compare
    trial = None if function is None else Isolated(function, run.seed, bool(study.seed_globals))
    how = TrialSettings(trial, run.seed, study.batch, records, needs_values, names)
    identity = Identity(STREAM, 1, {"run": {"seed": run.seed}, "study": recipe["study"]}, {})
    block = study.batch or 1
    calls = min(max(VALUES_A_BATCH // block, 1), CALLS_A_BATCH) if needs_values else CALLS_A_BATCH
    profile = Profile(study.function, batch=calls * block, block=block, keeps_values=study.keep)
    points, keys = [], condition_keys(data, sees_order=None) if keys is None else keys
    for condition, key, shown in zip(conditions, keys, shown_conditions(recipe), strict=True):
        plain = {
            k: str(v) if isinstance(v, float) and not math.isfinite(v) else v
            for k, v in shown.items()
        }
        simulation = ConditionSimulation(how, condition, describe(plain), identity, profile)
        plan = Plan(simulation, run.trials, run.precision or None, run.workers)
        points.append(Point(key, plain, plan, f"values-{key}.bin"))
    return Grid(
        kind="study",
        name=study.function,
        points=points,
        compare=study.compare,
        recipe=recipe,
        conflict=functools.partial(_conflict, recipe),
        report=report,
        check_failures=_check_failures,
    )


def _check_failures(point: Point, tally: Tally) -> None:
    simulation = point.plan.simulation
    assert isinstance(simulation, ConditionSimulation)
    if tally.failures and not simulation.how.record_errors:
        kind, failure = min(tally.failures.items(), key=lambda item: item[1].first)
        error = simulation.error_at(failure.first, kind, failure.message)
        error.add_note('It is stored from a call with on_error="record"; give that again to go on.')
        raise error


def _takes_any_keyword(function: Callable[..., Any]) -> bool:
    """Only through `**keywords` can a function see the order of a condition's names."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have none
        return False
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _conflict(recipe: Mapping[str, Any], path: Path, state: GridState) -> str | None:
    """A study may gain conditions, trials and precision, but must draw its trials as before."""
    for table, key in (
        ("run", "seed"),
        ("study", "batch"),
        ("study", "seed_globals"),
        ("study", "keep"),
    ):
        if (was := state.recipe[table].get(key)) != recipe[table].get(key):
            return f"{key}={was}"
    return None


def _function(code: ModuleType | None, name: str) -> Callable[..., Any]:
    if code is None:
        raise InputError(
            f"a study runs the function {name}, and no code is loaded unless you ask: name its "
            "file with --code FILE.py, or call cardsim_parallel.study from Python"
        )
    functions = {key: value for key, value in vars(code).items() if callable(value)}
    if name not in functions:
        raise InputError(
            f"{Path(code.__file__ or '').name} has no function {name!r}; "
            f"{suggestion(name, functions)}"
        )
    found: Callable[..., Any] = functions[name]
    return found


def _check_arguments(
    function: Callable[..., Any], conditions: list[dict[str, Any]], batch: int | None
) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # some compiled functions have none
        return
    leading = ["rng", "size"] if batch else ["rng"]
    for names in dict.fromkeys(map(tuple, conditions)):
        try:
            signature.bind(*leading, **dict.fromkeys(names))
        except TypeError as error:
            call = ", ".join([*leading, *(f"{name}=..." for name in names)])
            raise InputError(
                f"the function takes ({', '.join(signature.parameters)}), but the study calls it "
                f"with ({call}): {error}"
            ) from None
