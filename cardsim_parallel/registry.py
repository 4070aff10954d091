"""The registry of what can be simulated: it turns a config into a plan for the engine."""

import copy
import functools
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from cardsim_parallel.casino.config import card_plan
from cardsim_parallel.casino.own_game import OwnGame
from cardsim_parallel.engine.plan import Loader, Plan
from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.overrides import apply_overrides
from cardsim_parallel.inputs.tables import read_toml

TABLES = ("run", "game", "trips", "output")

ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


def load_plan(
    source: ConfigSource,
    overrides: Mapping[str, Any] | None = None,
    game: OwnGame | type[OwnGame] | None = None,
) -> Plan:
    """Paths in a file are relative to it; those in a dict or an override, to the current folder."""
    if isinstance(source, Mapping):
        return _build_plan(source, Path(), overrides or {}, game, stored=False)
    path = Path(source)
    with error_context(path):
        return _build_plan(read_toml(path), path.parent, overrides or {}, game, stored=False)


def stored_loader(game: OwnGame | type[OwnGame] | None = None) -> Loader:
    """For the configs that results folders hold."""
    return functools.partial(_build_plan, game=game, stored=True)


def _build_plan(
    tables: Mapping[str, Any],
    folder: Path,
    overrides: Mapping[str, Any],
    game: OwnGame | type[OwnGame] | None,
    stored: bool,
) -> Plan:
    tables = copy.deepcopy(dict(tables))
    apply_overrides(tables, overrides)
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise InputError(f"{name} must be, or stand under, one of [{'], ['.join(TABLES)}]")
        if name not in TABLES:
            raise InputError(f"unknown table [{name}]; {suggestion(str(name), TABLES)}")
    return replace(card_plan(tables, folder, overrides, game, stored), loader=stored_loader(game))
