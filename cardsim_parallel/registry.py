"""From a TOML file or a dict to everything a run needs, validated before any work."""

import copy
import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, structs

from cardsim_parallel.casino import GAMES, game_class
from cardsim_parallel.casino.cards.shoes import FileShoes, ShoeSource, batches
from cardsim_parallel.casino.game import Game
from cardsim_parallel.casino.own_game import OwnGame, UserGame
from cardsim_parallel.errors import InputError, error_context, excerpt, suggestion
from cardsim_parallel.inputs.overrides import apply_overrides
from cardsim_parallel.inputs.settings import Settings, as_table, read_settings
from cardsim_parallel.inputs.textfiles import read_file
from cardsim_parallel.parallel.pools import MAX_WORKERS
from cardsim_parallel.parallel.seeds import MAX_SEED, fresh_seed

MAX_TRIALS = 10**13
CONFIG_MB = 1
SHOES_MB = 64
TABLES = ("run", "game", "trips", "output")
LINE_ENDINGS = {"lf": b"\n", "cr": b"\r", "crlf": b"\r\n"}

ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Trials = Annotated[int, Meta(ge=1, le=MAX_TRIALS)]


class RunSettings(Settings, frozen=True):
    shoes: Trials | None = None
    trials: Trials | None = None
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] | None = None
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] | None = None
    precision: Annotated[float, Meta(gt=0)] | None = None
    cards: str | None = None
    records: str | None = None

    def __post_init__(self) -> None:
        if self.shoes and self.trials:
            raise InputError("shoes and trials are two spellings of one key; keep one")
        if self.cards is not None and self.records is not None:
            raise InputError("give cards or records, not both")


class OutputSettings(Settings, frozen=True):
    score: bool = True
    line_ending: Literal["lf", "cr", "crlf"] = "lf"
    report: bool = True


@dataclass(frozen=True)
class Config:
    game: Game
    source: ShoeSource
    trials: int
    workers: int | None
    precision: float | None
    output: OutputSettings
    tables: dict[str, Any]  # config.toml: every setting resolved, workers left out
    copies: dict[str, bytes]  # of the files it names, by the names it gives them
    fresh_seed: bool

    @property
    def score_width(self) -> int:
        return self.game.score_width if self.output.score else 0

    @property
    def line_ending(self) -> bytes:
        return LINE_ENDINGS[self.output.line_ending]

    @property
    def digests(self) -> dict[str, str]:
        return {name: hashlib.sha256(data).hexdigest() for name, data in self.copies.items()}


def load_config(
    source: ConfigSource,
    overrides: Mapping[str, Any] | None = None,
    game: UserGame | type[UserGame] | None = None,
) -> Config:
    """Paths in a file are relative to it; those in a dict or an override, to the current folder."""
    if isinstance(source, Mapping):
        return build_config(source, Path(), overrides or {}, game)
    path = Path(source)
    with error_context(path):
        return build_config(read_toml(path), path.parent, overrides or {}, game)


def read_toml(path: Path) -> dict[str, Any]:
    content = read_file(path, CONFIG_MB)
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.strip().split("\n")[-1] if not place else text.split("\n")[int(place[1]) - 1]
        raise InputError(
            f"is not valid TOML: {error}: {excerpt(line.strip())}. Write one key = value to a "
            "line, words and paths in straight quotes ('...' keeps backslashes), true and false "
            "in lower case, and numbers as 1_000_000 or 0.5"
        ) from None
    except RecursionError:
        raise InputError("is nested too deeply to be a config") from None


def build_config(
    tables: Mapping[str, Any],
    folder: Path,
    overrides: Mapping[str, Any],
    own: UserGame | type[UserGame] | None = None,
) -> Config:
    tables = copy.deepcopy(dict(tables))
    apply_overrides(tables, overrides)
    _check_tables(tables)
    run = read_settings(tables.get("run", {}), RunSettings, "run")
    output = read_settings(tables.get("output", {}), OutputSettings, "output")
    files = _Files(folder, overrides)
    game = _build_game(tables.get("game", {}), files, own)
    resolved = {"game": {"name": game.name, **game.settings}}
    if "trips" in tables:
        from cardsim_parallel.casino.trips.game import Trips

        game = Trips(game, tables["trips"])
        resolved["trips"] = game.trip_settings

    given: FileShoes | None = None
    trials = run.shoes or run.trials
    for key, path, read in (
        ("cards", run.cards, game.read_cards),
        ("records", run.records, game.read_records),
    ):
        if path is not None:
            name, content = files.attach(f"run.{key}", path, f"{key}.txt", SHOES_MB)
            with error_context(path):
                given = read(content)
                trials = _length_with_file(trials, len(given.sizes), key, overrides)
            run = structs.replace(run, **{key: name})
    if trials is None:
        raise InputError("run.shoes is missing; add, say, shoes = 10_000 under [run]")
    seed = fresh_seed() if run.seed is None else run.seed
    saved = structs.replace(run, shoes=None, trials=None, seed=seed, workers=None)
    length = {"shoes" if game.unit == "shoe" else "trials": trials}
    resolved = {"run": length | as_table(saved), **resolved, "output": as_table(output)}
    config = Config(
        game,
        ShoeSource(seed, given),
        trials,
        run.workers,
        run.precision,
        output,
        resolved,
        files.copies,
        run.seed is None,
    )
    if given:
        with error_context(files.last):
            _check_shoes_last(config)
    return config


class _Files:
    """Reads the files that a config names, and keeps their bytes to store beside the results."""

    def __init__(self, folder: Path, overrides: Mapping[str, Any]) -> None:
        self.folder, self.overrides = folder, overrides
        self.copies: dict[str, bytes] = {}
        self.last = ""

    def attach(self, key: str, path: str, name: str, limit_mb: int) -> tuple[str, bytes]:
        self.last = path
        with error_context(f"{key}: {path}"):
            folder = Path() if key in self.overrides else self.folder
            self.copies[name] = read_file(folder / path, limit_mb)
        return name, self.copies[name]


def _check_tables(tables: Mapping[str, Any]) -> None:
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            raise InputError(f"{name} must be, or stand under, one of [{'], ['.join(TABLES)}]")
        if name not in TABLES:
            raise InputError(f"unknown table [{name}]; {suggestion(str(name), TABLES)}")


def _build_game(
    table: Mapping[str, Any], files: _Files, own: UserGame | type[UserGame] | None
) -> Game:
    settings = dict(table)
    name = settings.pop("name", None)
    if own is not None:
        game = OwnGame(own, settings)
        if name not in (None, game.name):
            raise InputError(f"game.name is {name!r}, but the game given is {game.name!r}")
        return game
    if name is None:
        raise InputError(f"game.name is missing; choose from {', '.join(GAMES)}")
    known = re.sub(r"[\s_]", "-", str(name).strip().lower())
    if known not in GAMES:
        raise InputError(
            f"game.name cannot be {excerpt(str(name))}; {suggestion(known, GAMES)} "
            "(a game of your own runs from Python, with game=)"
        )
    return game_class(known).from_table(
        settings, lambda key, path: files.attach(f"game.{key}", path, f"{key}.csv", CONFIG_MB)
    )


def _length_with_file(asked: int | None, held: int, key: str, overrides: Mapping[str, Any]) -> int:
    """A file given as a flag is played whole, unless another flag asks for less."""
    by_flag = "run.shoes" in overrides or "run.trials" in overrides
    if asked is None or (f"run.{key}" in overrides and not by_flag):
        return held
    if asked > held:
        raise InputError(f"holds {held:,} shoes, but {asked:,} were asked for; ask for fewer")
    return asked


def _check_shoes_last(config: Config) -> None:
    """Only playing a user's shoes shows whether one ends too soon."""
    for trials in batches(range(config.trials), config.game.batch):
        config.game.play(config.source.shoes(trials))
