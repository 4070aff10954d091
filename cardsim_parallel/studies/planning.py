"""From a study's arguments, a config's [study] table, or a folder, to a job."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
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
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.arguments import OnError
from cardsim_parallel.inputs.seeds import fresh_seed
from cardsim_parallel.inputs.settings import Settings, as_table, read_settings
from cardsim_parallel.older.folders import study_versions_before_1_3
from cardsim_parallel.stats.milestones import FIRST_STOP
from cardsim_parallel.storage.state import Identity, StoredJob
from cardsim_parallel.studies.caller import ConditionCaller, TrialSettings
from cardsim_parallel.studies.conditions import (
    Conditions,
    condition_context,
    condition_keys,
    decoded,
    names_in,
    read_conditions,
    read_grid,
    stored_conditions,
    without_names,
)
from cardsim_parallel.studies.derivation import Derivation, measures_for
from cardsim_parallel.studies.figures import check_names
from cardsim_parallel.studies.input_caller import InputCaller, TrialInputs
from cardsim_parallel.studies.job import Study
from cardsim_parallel.studies.simulation import ConditionSimulation
from cardsim_parallel.usercode.fingerprint import VERSION as FINGERPRINT_VERSION
from cardsim_parallel.usercode.isolation import CallSettings, Isolated, checked_setup
from cardsim_parallel.usercode.numba_body import MOST_ITERATIONS, is_numba_body
from cardsim_parallel.usercode.refusals import check_before_playing
from cardsim_parallel.usercode.seeding import SEEDING_VERSION

STREAM = 1  # trial or block i has parfor's Generator i
# Before version 2 of the intervals, a trial with an infinite `low` or `high` failed.
VERSIONS = {"seeding": SEEDING_VERSION, "fingerprint": FINGERPRINT_VERSION, "intervals": 2}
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
    inputs: Sequence[TrialInputs] | None = None,
) -> Study:
    """Check what a study was asked to do, and make its job.

    Args:
        stored: A study that it may go on from, which supplies a missing seed or length.
        report: Whether to write a report in its folder.
        setup: What each process calls before its first trial.
        inputs: For each condition, what its trials are given in its place.
    """
    if not callable(function):
        raise InputError(f"a study needs a function of (rng, **condition), not {function!r}")
    run, has_fresh_seed = _with_seed_and_trials(run, stored)
    named = read_grid(grid)
    conditions = [without_names(condition) for condition in named]
    _check_compared(study.compare, conditions)
    if inputs:
        _check_arguments(function, [dict(inputs[0].columns)], study.batch)
    else:
        _check_arguments(function, conditions, study.batch)
    check_before_playing(function, conditions)
    begun = None
    if stored and stored.has_results:
        begun = stored.recipe
    study = _in_step_with(begun, study)
    recipe = _recipe(function, named, report, begun)
    setup = checked_setup(setup)
    return _study(function, setup, conditions, recipe, run, study, has_fresh_seed, inputs)


def study_of_config(
    tables: Mapping[str, Any], code: ModuleType | None, stored: StoredJob | None
) -> Study:
    """Make the study of a config, whose functions are in `code`. It may go on from `stored`."""
    unknown = tables.keys() - {"run", "study", "output"}
    if unknown:
        name = min(unknown)
        raise InputError(f"a study has the tables [run], [study] and [output], but not [{name}]")
    run = read_settings(tables.get("run", {}), StudyRunSettings, "run")
    # The grid's values go to the function just as they were written: 2.0 stays a float.
    table = dict(tables["study"])
    grid = table.pop("grid", None)
    study = read_settings(table, StudySettings, "study")
    report = read_settings(tables.get("output", {}), StudyOutputSettings, "output").report
    function = _function(code, study.function)
    setup = None
    if study.setup:
        setup = _function(code, study.setup)
    return plan_study(function, grid, run, study, stored, report, setup)


def stored_study(
    state: StoredJob, trials: int | None, code: ModuleType | None, plays: bool
) -> Study:
    """Build a stored study again.

    Args:
        trials: A new length for each condition, which drops any precision; or None.
        code: The file that has its functions.
        plays: Whether it will play any trials. If not, it needs no code.
    """
    recipe = state.recipe
    table = recipe["run"]
    if trials is not None:
        table = {"seed": table["seed"], "trials": trials}
    run = read_settings(table, StudyRunSettings, "run")
    study = msgspec.convert(recipe["study"], StudySettings)
    if any("failures" in stored.tally for stored in state.runs.values()):
        study = structs.replace(study, on_error="record")  # as they were, if a replay is to agree
    function = None
    setup = None
    if plays:
        function = _function(code, study.function)
        if study.setup:
            setup = _function(code, study.setup)
    conditions = read_conditions(recipe, or_name=not plays)
    return _study(function, setup, conditions, recipe, run, study)


def lone_caller(
    function: Callable[..., Any],
    condition: Mapping[str, Any],
    recipe: Mapping[str, Any],
    setup: Callable[[], object] | None,
) -> ConditionCaller:
    """Make what calls a function in this process, as the study of a recipe called it."""
    study = msgspec.convert(recipe["study"], StudySettings)
    if not callable(function):
        raise InputError(f"trial must be the study's function, not {function!r}")
    if study.setup and setup is None:
        raise InputError(f"the study has a setup, {study.setup}; give it as setup=")
    _check_arguments(function, [dict(condition)], study.batch)
    check_before_playing(function, [condition])
    settings = _call_settings(study, recipe["run"]["seed"], checked_setup(setup), recipe)
    trial = Isolated(function, settings._replace(fresh=False, timeout=None))
    how = _trial_settings(trial, study, recipe, [condition])
    return ConditionCaller(key="", how=how, arguments=condition, description="")


def _with_seed_and_trials(
    run: StudyRunSettings, stored: StoredJob | None
) -> tuple[StudyRunSettings, bool]:
    """Fill in a missing seed or length from a stored study. Also tell whether the seed is fresh."""
    earlier = {}
    if stored:
        earlier = stored.recipe["run"]
    trials = run.trials or earlier.get("trials")
    if trials is None:
        raise InputError("trials is missing; say how many each condition may have at most")
    if run.shard:  # stored in one spelling, however it was written
        run = structs.replace(run, shard=str(Shard.read(run.shard)))
    seed = run.seed
    if seed is None:
        seed = earlier.get("seed")
    has_fresh_seed = seed is None
    if has_fresh_seed:
        seed = fresh_seed()
    run = structs.replace(run, seed=seed, trials=trials)
    if run.min_trials and run.min_trials > trials:
        raise InputError(f"min_trials is {run.min_trials:,}, which is more than trials, {trials:,}")
    return run, has_fresh_seed


def _in_step_with(begun: Mapping[str, Any] | None, study: StudySettings) -> StudySettings:
    """Settle `seed_globals` and `keep`. `begun` is the recipe of any results to go on from."""
    if study.seed_globals is None:
        seed_globals = True
        if begun:
            seed_globals = begun["study"]["seed_globals"]
        study = structs.replace(study, seed_globals=seed_globals)
    if begun and begun["study"]["keep"]:
        study = structs.replace(study, keep=True)  # kept values must stay in step with the totals
    return study


def _recipe(
    function: Callable[..., Any],
    conditions: list[dict[str, Any]],
    report: bool,
    begun: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """Make a recipe, all but its settings. It keeps to the versions of a recipe already `begun`."""
    versions = VERSIONS
    if begun:
        versions = versions_of(begun)
    data, shared = stored_conditions(conditions, versions["fingerprint"])
    recipe: dict[str, Any] = {"conditions": data, "report": report}
    if not begun or "versions" in begun:
        recipe["versions"] = versions
    if versions["fingerprint"] > 1:
        recipe["keys"] = condition_keys(data, sees_order=_takes_any_keyword(function))
    if shared:
        recipe["shared"] = shared
    return recipe


@collector_paused()
def _study(
    function: Callable[..., Any] | None,
    setup: Callable[[], object] | None,
    conditions: list[dict[str, Any]],
    recipe: dict[str, Any],
    run: StudyRunSettings,
    study: StudySettings,
    has_fresh_seed: bool = False,
    inputs: Sequence[TrialInputs] | None = None,
) -> Study:
    """Make the job, with a plan for each condition.

    Args:
        function: None where only stored results are wanted.
        conditions: As the function takes them.
        recipe: It has the same conditions, as they are stored.
    """
    assert run.seed is not None
    recipe = recipe | {
        "run": as_table(structs.replace(run, workers=None)),
        "study": _study_table(study),
    }
    # A grid may have thousands of conditions, so what they can share is made once.
    trial = None
    if function is not None:
        trial = Isolated(function, _call_settings(study, run.seed, setup, recipe))
    how = _trial_settings(trial, study, recipe, conditions)
    identity = Identity(STREAM, 1, {"run": {"seed": run.seed}, "study": recipe["study"]}, {})
    labels = Labels(study.function)
    cost = _cost(function, study, how.needs_values)
    derivations = _Derivations(study, how)
    keys = recipe.get("keys") or condition_keys(recipe["conditions"], sees_order=None)

    plans: list[Plan] = []
    for condition, key, data in zip(conditions, keys, recipe["conditions"], strict=True):
        shown = _shown_condition(data)
        description = describe(shown)
        caller = ConditionCaller(key=key, how=how, arguments=condition, description=description)
        if inputs:
            own = inputs[len(plans)]
            caller = InputCaller(
                key=key, how=how, arguments={}, description=description, inputs=own
            )
        simulation = ConditionSimulation(
            calls=caller,
            identity=identity,
            labels=labels,
            cost=cost,
            keeps_rows=study.keep,
            derivation=derivations.make(condition, description),
        )
        plans.append(_condition_plan(simulation, shown, run))
    return Study(
        plans=plans,
        fresh_seed=has_fresh_seed,
        recipe=recipe,
        compare=bool(study.compare),
        wants_report=recipe["report"],
    )


def _call_settings(
    study: StudySettings, seed: int, setup: Callable[[], object] | None, recipe: Mapping[str, Any]
) -> CallSettings:
    return CallSettings(
        seed=seed,
        seed_globals=bool(study.seed_globals),
        seeding_version=versions_of(recipe)["seeding"],
        setup=setup,
        fresh=study.fresh,
        check=study.check,
        timeout=study.timeout,
    )


def _trial_settings(
    trial: Isolated | None,
    study: StudySettings,
    recipe: Mapping[str, Any],
    conditions: Sequence[Mapping[str, Any]],
) -> TrialSettings:
    record_errors = study.on_error == "record"
    needs_values = bool(record_errors or study.keep or study.compare or _has_formulas(study))
    return TrialSettings(
        trial=trial,
        seed=recipe["run"]["seed"],
        batch=study.batch,
        record_errors=record_errors,
        needs_values=needs_values,
        grid_keys=names_in(conditions),
        conditions=len(conditions),
        keeps_values=study.keep,
        has_open_intervals=versions_of(recipe).get("intervals", 1) > 1,
    )


def _has_formulas(study: StudySettings) -> bool:
    return bool(study.derive) or study.truth is not None


def _cost(function: Callable[..., Any] | None, study: StudySettings, needs_values: bool) -> Cost:
    """Choose how many trials to play at a time. It is fewer if their values must be held."""
    if is_numba_body(function) and not study.batch and not study.fresh:
        return Cost(batch=MOST_ITERATIONS)
    block = study.batch or 1
    calls = CALLS_A_BATCH
    if needs_values:
        calls_that_fit = max(VALUES_A_BATCH // block, 1)
        calls = min(calls_that_fit, CALLS_A_BATCH)
    return Cost(batch=calls * block, block=block, stops_in_time=True)


class _Derivations:
    """Makes the Derivation of each condition, and limits the distributions that they all need."""

    def __init__(self, study: StudySettings, how: TrialSettings) -> None:
        self._study = study
        self._has_open_intervals = how.has_open_intervals
        self._check_names = functools.partial(
            check_names, grid_keys=how.grid_keys, counted=study.on_error == "record"
        )
        if study.derive:
            self._check_names(list(study.derive))
        self._without_formulas = Derivation({}, {}, None, self._check_names)
        self._distributions = 0

    def make(self, condition: Mapping[str, Any], description: str) -> Derivation:
        """Read the formulas under one more condition. Its `description` goes into any error."""
        study = self._study
        if not _has_formulas(study):
            return self._without_formulas
        with condition_context(description):
            measures = measures_for(study.truth, condition, self._has_open_intervals)
            derivation = Derivation(study.derive or {}, condition, measures, self._check_names)
            needs = derivation.needs_as_written()
        self._distributions += sum(need.kind == "distribution" for need in needs)
        if self._distributions > MAX_DISTRIBUTIONS:
            raise InputError(
                f"quantiles and shortfalls are past their limit of {MAX_DISTRIBUTIONS:,} figures, "
                "counting each condition's apart; split the grid"
            )
        return derivation


def _shown_condition(data: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a stored condition into plain values for tables. Any other object gives its name."""
    return {name: _finite_or_text(decoded(value, or_name=True)) for name, value in data.items()}


def _condition_plan(
    simulation: ConditionSimulation, shown: dict[str, Any], run: StudyRunSettings
) -> Plan:
    """Make the plan of one condition. `shown` is that condition as tables show it."""
    assert run.trials
    key = simulation.calls.key
    plan = Plan(
        simulation,
        run.trials,
        key=key,
        condition=shown,
        rows_file=values_file(key),
        precision=run.precision or None,
        rel_precision=run.rel_precision or None,
        min_trials=run.min_trials or FIRST_STOP,
        workers=run.workers,
    )
    return plan.as_shard(run.shard)


def _study_table(study: StudySettings) -> dict[str, Any]:
    """Give its settings as they are stored. Older folders lack two, so defaults leave them out."""
    table = as_table(study)
    if not study.fresh:
        del table["fresh"]
    if study.check:
        del table["check"]
    return table


def versions_of(recipe: Mapping[str, Any]) -> dict[str, int]:
    """Give the versions of the seeding and of the fingerprints that a study was begun under."""
    versions: dict[str, int] = recipe.get("versions") or study_versions_before_1_3(recipe)
    return versions


def values_file(key: str) -> str:
    """Name the file that keeps the trials of the condition with this key."""
    return f"values-{key}.bin"


def _finite_or_text(value: Any) -> Any:
    """Spell out infinity and NaN, which JSON lacks."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def _takes_any_keyword(function: Callable[..., Any]) -> bool:
    """Tell whether it has `**keywords`, which alone show the order of a condition's names."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have none
        return False
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _function(code: ModuleType | None, name: str) -> Callable[..., Any]:
    """Find a function by its name in the user's file."""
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
    """Refuse a key to compare that some condition lacks."""
    if not isinstance(compare, str):
        return
    for condition in conditions:
        if compare not in condition:
            cure = "there is no grid"
            if condition:
                cure = suggestion(compare, condition)
            raise InputError(f"compare names {compare!r}, which is not a key of the grid; {cure}")


def _check_arguments(
    function: Callable[..., Any], conditions: list[dict[str, Any]], batch: int | None
) -> None:
    """Refuse a function that cannot be called with the names of every condition."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some compiled functions have none
        return
    leading = ["rng"]
    if batch:
        leading.append("size")
    tried = set()  # binding is slow, and most conditions have the same names
    for condition in conditions:
        names = tuple(condition)
        if names in tried:
            continue
        tried.add(names)
        try:
            signature.bind(*leading, **condition)
        except TypeError as error:
            keywords = [f"{name}=..." for name in names]
            call = ", ".join(leading + keywords)
            raise InputError(
                f"the function takes ({', '.join(signature.parameters)}), but the study calls it "
                f"with ({call}): {error}"
            ) from None
