"""The registry of what can be simulated: it turns a config into work for the engine."""

import copy
import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from cardsim_parallel.casino.config import GAMES, card_plan
from cardsim_parallel.casino.own_game import OwnGame, game_in
from cardsim_parallel.engine.grid.model import Grid, GridLoader
from cardsim_parallel.engine.plan import Loader, Plan
from cardsim_parallel.engine.sweep import stored_sweep, sweep_grid
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.overrides import apply_overrides
from cardsim_parallel.inputs.tables import read_toml
from cardsim_parallel.storage.folder import Destination, holds_grid
from cardsim_parallel.storage.grid_state import GridState, read_grid_state
from cardsim_parallel.studies.grid import stored_study, study_of_config

TABLES = ("run", "game", "trips", "study", "output")

ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
# A user's game, or the file of theirs that has a game or a study's function.
Code: TypeAlias = OwnGame | type[OwnGame] | ModuleType | None


def load_work(
    source: ConfigSource, overrides: Mapping[str, Any], code: Code, destination: Destination | None
) -> Plan | Grid:
    """A card game's plan, or a study's grid.

    Paths in a file are relative to it; those in a dict or an override, to the current folder.
    """
    path = None if isinstance(source, Mapping) else Path(source)
    with error_context(path):
        tables = _with_overrides(_tables(source), overrides)
        if "study" in tables:
            module = code if isinstance(code, ModuleType) else None
            return study_of_config(tables, module, earlier_grid(destination))
        return _card_plan(tables, path.parent if path else Path(), overrides, code, stored=False)


def load_plan(
    source: ConfigSource, overrides: Mapping[str, Any] | None = None, game: Code = None
) -> Plan:
    """For what only a card game can do."""
    path = None if isinstance(source, Mapping) else Path(source)
    with error_context(path):
        tables = _with_overrides(_tables(source), overrides or {})
        if "study" in tables:
            raise InputError("this needs the config of a card game, not of a study")
        return _card_plan(tables, path.parent if path else Path(), overrides or {}, game, False)


def load_sweep(
    source: ConfigSource,
    overrides: Mapping[str, Any],
    varied: Sequence[tuple[str, Sequence[Any]]],
    compare: bool,
    figures: list[str] | None,
    code: Code,
    destination: Destination | None,
) -> Grid:
    """A sweep of a study's grid is that study, with those values."""
    in_grid = {key: list(values) for key, values in varied if key.startswith("study.grid.")}
    if in_grid or any(key.startswith("study.") for key, _ in varied):
        if len(in_grid) < len(varied) or figures:
            raise InputError(
                "a sweep of a study varies only keys under study.grid, and shows every figure"
            )
        compared = {"study.compare": True} if compare else {}
        grid = load_work(source, {**overrides, **in_grid, **compared}, code, destination)
        assert isinstance(grid, Grid)
        return grid
    earlier = earlier_grid(destination)
    seed = earlier.recipe.get("seed") if earlier else None
    return sweep_grid(
        functools.partial(load_plan, source, game=code), overrides, varied, compare, figures, seed
    )


def earlier_grid(destination: Destination | None) -> GridState | None:
    """What a folder that the user named holds, if a call may go on from it."""
    if destination and destination.if_occupied == "refuse" and holds_grid(destination.path):
        return read_grid_state(destination.path)
    return None


def stored_loader(code: Code = None) -> Loader:
    """For the configs that results folders hold."""
    return functools.partial(_stored_plan, code=code)


def grid_loader(code: Code = None, plays: bool = True) -> GridLoader:
    def load(path: Path, state: GridState, trials: int | None) -> Grid:
        if state.kind == "sweep":
            return stored_sweep(path, state, trials, stored_loader(code))
        return stored_study(state, trials, code if isinstance(code, ModuleType) else None, plays)

    return load


def _stored_plan(
    tables: Mapping[str, Any], folder: Path, overrides: Mapping[str, Any], code: Code
) -> Plan:
    return _card_plan(_with_overrides(tables, overrides), folder, overrides, code, stored=True)


def _tables(source: ConfigSource) -> Mapping[str, Any]:
    return source if isinstance(source, Mapping) else read_toml(Path(source))


def _with_overrides(tables: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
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
    game = code
    if isinstance(code, ModuleType):
        table, file = tables.get("game", {}), Path(code.__file__ or "").name
        if (name := table.get("name")) in GAMES:
            raise InputError(f"{name} is built in, so --code {file} would have no effect")
        if (game := game_in(code, table)) is None:
            which = f"named {name!r}" if name else "or has several; give game.name"
            raise InputError(
                f"{file} has no game {which}. A game is a class with name, play and summarize"
            )
    assert not isinstance(game, ModuleType)
    return replace(card_plan(tables, folder, overrides, game, stored), loader=stored_loader(code))
