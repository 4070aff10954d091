"""From a study's arguments, a config's [study] table, or a folder, to a job."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import msgspec
from msgspec import Meta, structs

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.engine.condition_text import describe
from cardsim_parallel.engine.plan import Plan, Precision, RunSettings, Trials
from cardsim_parallel.engine.shard import Shard
from cardsim_parallel.engine.simulation import Cost, Labels
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.arguments import OnError
from cardsim_parallel.inputs.seeds import fresh_seed
from cardsim_parallel.inputs.settings import Settings, as_table, read_settings
from cardsim_parallel.older.folders import study_versions_before_1_3
from cardsim_parallel.stats.milestones import FIRST_STOP
from cardsim_parallel.storage.state import Identity, StoredJob
from cardsim_parallel.studies.caller import ConditionCaller, TrialSettings
from cardsim_parallel.studies.conditions import (
    Conditions,
    condition_keys,
    decoded,
    read_conditions,
    read_grid,
    stored_conditions,
)
from cardsim_parallel.studies.derivation import Derivation, measures_for
from cardsim_parallel.studies.figures import check_names
from cardsim_parallel.studies.job import Study
from cardsim_parallel.studies.simulation import ConditionSimulation
from cardsim_parallel.usercode.fingerprint import VERSION as FINGERPRINT_VERSION
from cardsim_parallel.usercode.isolation import CallSettings, Isolated, checked_setup
from cardsim_parallel.usercode.numba_body import MOST_ITERATIONS, is_numba_body
from cardsim_parallel.usercode.refusals import check_before_playing
from cardsim_parallel.usercode.seeding import SEEDING_VERSION

STREAM = 1  # trial or block i has parfor's Generator i
VERSIONS = {"seeding": SEEDING_VERSION, "fingerprint": FINGERPRINT_VERSION}
MAX_BATCH = 10**8
MAX_FORMULAS = 100
MAX_DISTRIBUTIONS = 1000  # in the whole grid; each takes up to a few megabytes
VALUES_A_BATCH = 2**17  # enough to outweigh Python's overhead, and few enough for the cache
CALLS_A_BATCH = 2**14


class StudyRunSettings(RunSettings, frozen=True):
    precision: Precision | dict[str, Precision] | None = None
    rel_precision: Precision | dict[str, Precision] | None = None
    min_trials: Trials | None = None


class StudySettings(Settings, frozen=True):
    function: str
    grid: Any = None
    batch: Annotated[int, Meta(ge=1, le=MAX_BATCH)] | None = None
    keep: bool = False
    compare: bool | str = False
    on_error: OnError = "raise"
    seed_globals: bool | None = None  # that of the stored study, or else true
    derive: Annotated[dict[str, str], Meta(max_length=MAX_FORMULAS)] | None = None
    truth: float | str | None = None
    setup: str | None = None  # the name of that function
    fresh: bool = False
    check: bool = True
    timeout: Annotated[float, Meta(gt=0)] | None = None


class StudyOutputSettings(Settings, frozen=True):
    report: bool = True


@collector_paused()
def plan_study(
    function: Callable[..., Any],
    grid: Conditions,
    run: StudyRunSettings,
    study: StudySettings,
    stored: StoredJob | None,
    report: bool = True,
    setup: Callable[[], object] | None = None,
) -> Study:
    """Make a study. A `stored` one that it may go on from supplies a missing seed or length."""
    if not callable(function):
        raise InputError(f"a study needs a function of (rng, **condition), not {function!r}")
    earlier = stored.recipe["run"] if stored else {}
    seed = earlier.get("seed") if run.seed is None else run.seed
    if (trials := run.trials or earlier.get("trials")) is None:
        raise InputError("trials is missing; say how many each condition may have at most")
    run = structs.replace(run, shard=run.shard and str(Shard.read(run.shard)))
    run = structs.replace(run, seed=fresh_seed() if seed is None else seed, trials=trials)
    if (run.min_trials or 0) > trials:
        raise InputError(f"min_trials is {run.min_trials:,}, which is more than trials, {trials:,}")
    conditions = read_grid(grid)
    _check_compared(study.compare, conditions)
    _check_arguments(function, conditions, study.batch)
    check_before_playing(function, conditions)
    begun = stored.recipe if stored and stored.has_results else None
    if study.seed_globals is None:
        study = structs.replace(study, seed_globals=not begun or begun["study"]["seed_globals"])
    if begun and begun["study"]["keep"]:
        study = structs.replace(study, keep=True)  # kept values must stay in step with the totals
    versions = _versions_of(begun) if begun else VERSIONS
    data, shared = stored_conditions(conditions, versions["fingerprint"])
    recipe: dict[str, Any] = {"conditions": data, "report": report}
    if not begun or "versions" in begun:
        recipe["versions"] = versions
    if versions["fingerprint"] > 1:
        recipe["keys"] = condition_keys(data, sees_order=_takes_any_keyword(function))
    if shared:
        recipe["shared"] = shared
    return _study(function, checked_setup(setup), conditions, recipe, run, study, seed is None)


def study_of_config(
    tables: Mapping[str, Any], code: ModuleType | None, stored: StoredJob | None
) -> Study:
    for name in tables.keys() - {"run", "study", "output"}:
        raise InputError(f"a study has the tables [run], [study] and [output], but not [{name}]")
    run = read_settings(tables.get("run", {}), StudyRunSettings, "run")
    # The grid's values go to the function just as they were written: 2.0 stays a float.
    table = dict(tables["study"])
    grid = table.pop("grid", None)
    study = read_settings(table, StudySettings, "study")
    report = read_settings(tables.get("output", {}), StudyOutputSettings, "output").report
    function = _function(code, study.function)
    setup = _function(code, study.setup) if study.setup else None
    return plan_study(function, grid, run, study, stored, report, setup)


def stored_study(
    state: StoredJob, trials: int | None, code: ModuleType | None, plays: bool
) -> Study:
    """Build a stored study again. Unless it `plays`, it needs no code."""
    recipe = state.recipe
    table = recipe["run"] if trials is None else {"seed": recipe["run"]["seed"], "trials": trials}
    run = read_settings(table, StudyRunSettings, "run")
    study = msgspec.convert(recipe["study"], StudySettings)
    if any("failures" in stored.tally for stored in state.runs.values()):
        study = structs.replace(study, on_error="record")  # as they were, if a replay is to agree
    function = _function(code, study.function) if plays else None
    setup = _function(code, study.setup) if plays and study.setup else None
    return _study(function, setup, read_conditions(recipe, or_name=not plays), recipe, run, study)


@collector_paused()
def _study(
    function: Callable[..., Any] | None,
    setup: Callable[[], object] | None,
    conditions: list[dict[str, Any]],
    recipe: dict[str, Any],
    run: StudyRunSettings,
    study: StudySettings,
    has_fresh_seed: bool = False,
) -> Study:
    """Make the job. The `recipe` has the conditions as they are stored."""
    assert run.seed is not None and run.trials
    recipe = recipe | {
        "run": as_table(structs.replace(run, workers=None)),
        "study": _study_table(study),
    }
    names = list(dict.fromkeys(name for condition in conditions for name in condition))
    records = study.on_error == "record"
    needs_values = bool(
        records or study.keep or study.compare or study.derive or study.truth is not None
    )
    settings = CallSettings(
        seed=run.seed,
        seed_globals=bool(study.seed_globals),
        seeding_version=_versions_of(recipe)["seeding"],
        setup=setup,
        fresh=study.fresh,
        check=study.check,
        timeout=study.timeout,
    )
    trial = None if function is None else Isolated(function, settings)
    how = TrialSettings(
        trial=trial,
        seed=run.seed,
        batch=study.batch,
        record_errors=records,
        needs_values=needs_values,
        grid_keys=names,
        conditions=len(conditions),
    )
    identity = Identity(STREAM, 1, {"run": {"seed": run.seed}, "study": recipe["study"]}, {})
    block, calls = study.batch or 1, CALLS_A_BATCH
    if needs_values:
        calls = min(max(VALUES_A_BATCH // block, 1), CALLS_A_BATCH)
    labels, cost = (
        Labels(study.function),
        Cost(batch=calls * block, block=block, stops_in_time=True),
    )
    if is_numba_body(function) and not study.batch and not study.fresh:
        cost = Cost(batch=MOST_ITERATIONS)
    check = functools.partial(check_names, grid_keys=names, counted=records)
    if study.derive:
        check(list(study.derive))
    plans, keys = [], recipe.get("keys") or condition_keys(recipe["conditions"], sees_order=None)
    distributions, derivation = 0, Derivation({}, {}, None, check)
    for condition, key, data in zip(conditions, keys, recipe["conditions"], strict=True):
        plain = {name: _finite_or_text(decoded(x, or_name=True)) for name, x in data.items()}
        description = describe(plain)
        if study.derive or study.truth is not None:
            with error_context(description and f"with {description}"):
                measures = measures_for(study.truth, condition)
                derivation = Derivation(study.derive or {}, condition, measures, check)
                needs = derivation.needs_as_written()
            distributions += sum(need.kind == "distribution" for need in needs)
        if distributions > MAX_DISTRIBUTIONS:
            raise InputError(
                f"quantiles and shortfalls are past their limit of {MAX_DISTRIBUTIONS:,} figures, "
                "counting each condition's apart; split the grid"
            )
        simulation = ConditionSimulation(
            calls=ConditionCaller(key=key, how=how, arguments=condition, description=description),
            identity=identity,
            labels=labels,
            cost=cost,
            keeps_rows=study.keep,
            derivation=derivation,
        )
        plan = Plan(
            simulation,
            run.trials,
            key=key,
            condition=plain,
            rows_file=values_file(key),
            precision=run.precision or None,
            rel_precision=run.rel_precision or None,
            min_trials=run.min_trials or FIRST_STOP,
            workers=run.workers,
        ).as_shard(run.shard)
        plans.append(plan)
    return Study(
        plans=plans,
        fresh_seed=has_fresh_seed,
        recipe=recipe,
        compare=bool(study.compare),
        wants_report=recipe["report"],
    )


def _study_table(study: StudySettings) -> dict[str, Any]:
    """Give its settings as they are stored. Older folders lack two, so defaults leave them out."""
    table = as_table(study)
    if not study.fresh:
        del table["fresh"]
    if study.check:
        del table["check"]
    return table


def _versions_of(recipe: Mapping[str, Any]) -> dict[str, int]:
    """Give the versions of the seeding and of the fingerprints that a study was begun under."""
    versions: dict[str, int] = recipe.get("versions") or study_versions_before_1_3(recipe)
    return versions


def values_file(key: str) -> str:
    return f"values-{key}.bin"


def _finite_or_text(value: Any) -> Any:
    """Spell out infinity and NaN, which JSON lacks."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _takes_any_keyword(function: Callable[..., Any]) -> bool:
    """Tell whether it has `**keywords`, which alone show the order of a condition's names."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have none
        return False
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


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


def _check_compared(compare: bool | str, conditions: list[dict[str, Any]]) -> None:
    for condition in conditions:
        if isinstance(compare, str) and compare not in condition:
            cure = suggestion(compare, condition) if condition else "there is no grid"
            raise InputError(f"compare names {compare!r}, which is not a key of the grid; {cure}")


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
