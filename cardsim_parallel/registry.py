"""The registry of what can be simulated: it turns a config, or a results folder, into a job."""

import copy
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from cardsim_parallel.casino.config import GAMES, card_plan
from cardsim_parallel.casino.own_game import OwnGame, game_in
from cardsim_parallel.engine.job import Job
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.inputs.overrides import apply_overrides
from cardsim_parallel.inputs.tables import read_toml
from cardsim_parallel.jobs.commands import JobLoader
from cardsim_parallel.jobs.single import SingleRun
from cardsim_parallel.jobs.sweep import Sweep, plan_sweep
from cardsim_parallel.storage.folder import Destination
from cardsim_parallel.storage.formats import holds_job, read_job
from cardsim_parallel.storage.state import Kind, StoredJob

TABLES = ("run", "game", "trips", "study", "output")
PROTECTION_SHOES = 60_000
ONE_TRIAL = {"run.trials": 1, "run.shard": None}  # overrides, where only a config's game matters

ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""What a `config` may be: the path of a TOML file, or a dict of its tables."""
# A user's game, or the file of theirs that has a game or a study's function.
Code: TypeAlias = OwnGame | type[OwnGame] | ModuleType | None


def load_job(
    source: ConfigSource, overrides: Mapping[str, Any], code: Code, destination: Destination | None
) -> Job:
    """Make a config's job: a study, or a run of a card game."""
    with error_context(_path(source)):
        tables = _with_overrides(_tables(source), overrides)
        if "study" in tables:
            from cardsim_parallel.studies.planning import study_of_config

            grid = tables["study"].get("grid")
            if isinstance(grid, str) and "study.grid" not in overrides:
                tables["study"]["grid"] = _folder(source) / grid
            return study_of_config(tables, _module(code), earlier_job(destination, "study"))
        return SingleRun.of(_card_plan(tables, _folder(source), overrides, code, stored=False))


def load_plan(
    source: ConfigSource, overrides: Mapping[str, Any] | None = None, game: Code = None
) -> Plan:
    """Make the plan of a card game.

    Paths in a file are relative to it; those in a dict or an override, to the current folder.
    """
    with error_context(_path(source)):
        tables = _with_overrides(_tables(source), overrides or {})
        if "study" in tables:
            raise InputError("this needs the config of a card game, not of a study")
        return _card_plan(tables, _folder(source), overrides or {}, game, stored=False)


def load_sweep(
    source: ConfigSource,
    overrides: Mapping[str, Any],
    code: Code,
    destination: Destination | None,
    *,
    varied: Sequence[tuple[str, Sequence[Any]]],
    compare: bool,
    figures: list[str] | None,
) -> Job:
    """Make a sweep. One of a study's grid is that study, with those values.

    Args:
        destination: Its folder. A sweep that is already there supplies a missing seed.
        varied: Each dotted key, with the values to try.
        compare: Whether to add each row's paired difference from the first.
        figures: Those to print and plot; None for the usual ones.
    """
    if any(key.startswith("study.") for key, _ in varied):
        if figures or not all(key.startswith("study.grid.") for key, _ in varied):
            raise InputError(
                "a sweep of a study varies only keys under study.grid, and shows every figure"
            )
        overrides = dict(overrides)
        for key, values in varied:
            overrides[key] = list(values)
        if compare:
            overrides["study.compare"] = True
        return load_job(source, overrides, code, destination)
    load = functools.partial(load_plan, source, game=code)
    seed = _stored_seed(destination, "sweep")
    return plan_sweep(load, overrides, varied, compare=compare, figures=figures, stored_seed=seed)


def load_protection(
    source: ConfigSource,
    overrides: Mapping[str, Any],
    destination: Destination | None,
    *,
    bet: str,
    cuts: Iterable[int] | None,
    shoes: int | None,
) -> Job:
    """Make the job of `protect`, which describes `bet`, `cuts` and `shoes`."""
    from cardsim_parallel.casino.protect.job import Protection  # here, since runs never need it

    overrides = {**overrides, **ONE_TRIAL}
    plan = load_plan(source, overrides)
    if plan.fresh_seed:
        seed = _stored_seed(destination, "protection")
        if seed is not None:
            plan = load_plan(source, overrides | {"run.seed": seed})
    if shoes is None:
        shoes = PROTECTION_SHOES
    return Protection.of(
        plan,
        lambda cut: load_plan(source, overrides | {"game.cut": cut}),
        bet=bet,
        cuts=cuts,
        shoes=whole_number("shoes", shoes, 2, 10**9),
    )


def job_loader(code: Code = None, needs_function: bool = True) -> JobLoader:
    """Make what builds the job of any folder. A study can be shown without its function."""
    load_stored_plan = functools.partial(_stored_plan, code=code)

    def load(folder: Path, stored: StoredJob, trials: int | None) -> Job:
        if stored.kind == "run":
            return SingleRun.stored(folder, stored, trials, load_stored_plan)
        if stored.kind == "sweep":
            return Sweep.stored(folder, stored, trials, load_stored_plan)
        if stored.kind == "protection":
            from cardsim_parallel.casino.protect.job import Protection

            return Protection.stored(folder, stored, trials, load_stored_plan)
        if code is not None and not _module(code):
            raise InputError("holds a study; to go on, call study again with the same out")
        from cardsim_parallel.studies.planning import stored_study

        plays = needs_function or code is not None
        return stored_study(stored, trials, _module(code), plays)

    return load


def earlier_job(destination: Destination | None, kind: Kind) -> StoredJob | None:
    """Read what a folder that the user named holds, if a job of this kind may go on from it."""
    if destination and destination.if_occupied == "refuse" and holds_job(destination.path):
        stored = read_job(destination.path)
        if stored.kind == kind:
            return stored
    return None


def _stored_seed(destination: Destination | None, kind: Kind) -> int | None:
    earlier = earlier_job(destination, kind)
    if earlier is None:
        return None
    return earlier.recipe.get("seed")


def _stored_plan(
    tables: Mapping[str, Any], folder: Path, overrides: Mapping[str, Any], code: Code
) -> Plan:
    return _card_plan(_with_overrides(tables, overrides), folder, overrides, code, stored=True)


def _path(source: ConfigSource) -> Path | None:
    if isinstance(source, Mapping):
        return None
    return Path(source)


def _folder(source: ConfigSource) -> Path:
    """Give the folder that a config's paths are relative to."""
    if isinstance(source, Mapping):
        return Path()
    return Path(source).parent


def _tables(source: ConfigSource) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    return read_toml(Path(source))


def _module(code: Code) -> ModuleType | None:
    if isinstance(code, ModuleType):
        return code
    return None


def _with_overrides(tables: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Copy a config's tables with the overrides in place, and refuse any unknown table."""
    tables = copy.deepcopy(dict(tables))
    apply_overrides(tables, overrides)
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise InputError(f"{name} must be, or stand under, one of [{'], ['.join(TABLES)}]")
        if name not in TABLES:
            raise InputError(f"unknown table [{name}]; {suggestion(str(name), TABLES)}")
    return tables


def _card_plan(
    tables: Mapping[str, Any], folder: Path, overrides: Mapping[str, Any], code: Code, stored: bool
) -> Plan:
    game = _own_game(code, tables.get("game", {}))
    loader = functools.partial(_stored_plan, code=code)
    return card_plan(tables, folder, overrides, game, stored, loader)


def _own_game(code: Code, table: Mapping[str, Any]) -> OwnGame | type[OwnGame] | None:
    """Give the user's game, if any. In a file, it is the one that the [game] `table` asks for."""
    if not isinstance(code, ModuleType):
        return code
    file = Path(code.__file__ or "").name
    name = table.get("name")
    if name in GAMES:
        raise InputError(f"{name} is built in, so --code {file} would have no effect")
    game = game_in(code, table)
    if game is None:
        if name:
            problem = f"has no game named {name!r}"
        else:
            problem = "has no game or has several; give game.name"
        raise InputError(f"{file} {problem}. A game is a class with name, play and summarize")
    return game
