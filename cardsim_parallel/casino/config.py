"""From a config's tables to the plan of a card run, validated before any work."""

import functools
import hashlib
import importlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.casino.cards.shoes import FileShoes, ShoeSource, batches
from cardsim_parallel.casino.cards.streams import STREAM
from cardsim_parallel.casino.game import CardGame, RecordsReading
from cardsim_parallel.casino.own_game import AdaptedGame, OwnGame
from cardsim_parallel.casino.simulation import CardSimulation
from cardsim_parallel.casino.trips.game import Trips
from cardsim_parallel.engine.plan import (
    OutputSettings,
    Plan,
    PlanLoader,
    Precision,
    RunSettings,
    Trials,
)
from cardsim_parallel.errors import InputError, error_context, excerpt, suggestion
from cardsim_parallel.inputs.seeds import fresh_seed
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.inputs.sheets import Check, read_table
from cardsim_parallel.inputs.textfiles import CONFIG_MB, DATA_MB
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.storage.state import Identity

# The module and class of each built-in game. A run imports only the game that it plays.
GAMES = {
    "baccarat": ("baccarat.game", "Baccarat"),
    "blackjack": ("blackjack.game", "Blackjack"),
    "blackjack-simple": ("blackjack.simple.game", "SimpleBlackjack"),
}
# In their summary.json, a bare `se` is the error of whichever of these it stands beside.
MAIN_KEYS = ("ev", "share", "mean", "units")
HANDS_ALONE = "The file has hands alone: they are played as they stand, with no burn or cut."


class CardRunSettings(RunSettings, frozen=True):
    """The [run] table of a card game."""

    shoes: Trials | None = None
    precision: Precision | None = None
    cards: str | None = None
    records: str | None = None
    layout: Literal["rows", "columns", "bead-plate"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shoes and self.trials:
            raise InputError("shoes and trials are two spellings of one key; keep one")
        if self.cards is not None and self.records is not None:
            raise InputError("give cards or records, not both")
        if self.layout and self.records is None:
            raise InputError("layout has no effect without records")


def card_plan(
    tables: Mapping[str, Any],
    folder: Path,
    overrides: Mapping[str, Any],
    own: OwnGame | type[OwnGame] | None,
    stored: bool,
    loader: PlanLoader,
) -> Plan:
    """Check a config's tables, and make the plan of its run.

    Args:
        tables: The config, with the overrides already in it.
        folder: Where the config's relative paths start from.
        overrides: What flags gave, by dotted key such as "run.shoes".
        own: The user's own game, or None for a built-in one.
        stored: Whether the tables come from a results folder.
        loader: What makes such plans, for the plan to keep.
    """
    run = read_settings(tables.get("run", {}), CardRunSettings, "run")
    output = read_settings(tables.get("output", {}), OutputSettings, "output")
    files = _Files(folder, overrides)
    game = _build_game(tables.get("game", {}), files, own, stored)
    seed = run.seed
    if seed is None:
        seed = fresh_seed()
    resolved: dict[str, Any] = {"run": {"seed": seed}}
    resolved["game"] = {"name": game.labels.name, **game.settings}
    if "trips" in tables:
        trips = Trips(game, tables["trips"])
        resolved["trips"] = trips.trip_settings
        game = trips

    if run.records is None:
        key = "cards"
        path = run.cards
    else:
        key = "records"
        path = run.records
    from_file = None
    trials = run.shoes or run.trials
    if path is not None:
        quietly = RecordsReading(lambda notice: None, run.layout, assumes_rows=stored)
        check = functools.partial(_read_shoes, game, key, quietly)
        content = files.attach(f"run.{key}", path, f"{key}.txt", DATA_MB, check)
        resolved["run"][key] = f"{key}.txt"
        if run.layout:
            resolved["run"]["layout"] = run.layout
        with error_context(path):
            from_file = _read_shoes(game, key, quietly._replace(skipped=notify), content)
            if from_file.holds == "hands":
                notify(HANDS_ALONE)
            trials = _length_with_file(trials, len(from_file.sizes), key, overrides)
            _try_own_shoes(game, ShoeSource(seed, from_file), trials)
        if run.seed is None and not game.labels.uses_seed:
            seed = 0  # so that the same command gives the same files
            resolved["run"]["seed"] = seed
    if trials is None:
        raise InputError("run.shoes is missing; add, say, shoes = 10_000 under [run]")

    digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.copies.items()}
    identity = Identity(STREAM, game.revision, resolved, digests)
    simulation = CardSimulation(game, ShoeSource(seed, from_file), identity)
    plan = Plan(
        simulation,
        trials,
        precision=run.precision,
        workers=run.workers,
        output=output,
        copies=files.copies,
        fresh_seed=run.seed is None and game.labels.uses_seed,
        loader=loader,
    )
    return plan.as_shard(run.shard)


def game_class(name: str) -> Any:
    """A built-in game's class, whose `from_table` takes the [game] table and an `Attach`."""
    module, attribute = GAMES[name]
    return getattr(importlib.import_module(f"{__package__}.{module}"), attribute)


class _Files:
    """Reads the files that a config names, and keeps their bytes to store beside the results."""

    def __init__(self, folder: Path, overrides: Mapping[str, Any]) -> None:
        self.folder = folder
        self.overrides = overrides
        self.copies: dict[str, bytes] = {}

    def attach(
        self,
        key: str,
        path: str,
        name: str,
        limit_mb: int,
        check: Check,
        is_heading: Callable[[str], bool] | None = None,
    ) -> bytes:
        """Read the table that the config's `key` names, and keep its text under `name`."""
        folder = self.folder
        if key in self.overrides:
            folder = Path()  # a flag's path starts from the working directory
        with error_context(f"{key}: {path}"):
            self.copies[name] = read_table(folder / path, limit_mb, check, is_heading)
        return self.copies[name]


def _build_game(
    table: Mapping[str, Any], files: _Files, own: OwnGame | type[OwnGame] | None, stored: bool
) -> CardGame:
    """Make the game that a [game] table describes: `own` if there is one, else a built-in."""
    settings = dict(table)
    name = settings.pop("name", None)
    if own is not None:
        adapted = AdaptedGame(own, settings, stored)
        own_name = adapted.labels.name
        if own_name in GAMES:
            raise InputError(f"{own_name} is a built-in game; give yours another name")
        if name not in (None, own_name):
            raise InputError(f"game.name is {name!r}, but the game given is {own_name!r}")
        return adapted
    if name is None:
        raise InputError(f"game.name is missing; choose from {', '.join(GAMES)}")
    known = re.sub(r"[\s_]", "-", str(name).strip().lower())
    if known not in GAMES:
        raise InputError(
            f"game.name cannot be {excerpt(str(name))}; {suggestion(known, GAMES)} "
            "(a game of your own needs its code: --code FILE.py, or game= from Python)"
        )

    def attach(
        key: str, path: str, check: Check, is_heading: Callable[[str], bool] | None = None
    ) -> tuple[str, bytes]:
        copy = f"{key}.csv"
        return copy, files.attach(f"game.{key}", path, copy, CONFIG_MB, check, is_heading)

    game: CardGame = game_class(known).from_table(settings, attach)
    return game


def _read_shoes(game: CardGame, key: str, reading: RecordsReading, content: bytes) -> FileShoes:
    """Read the shoes in a user's file, which `key` says is of "cards" or of "records"."""
    if key == "cards":
        return read_cards(content, game.pack, game.needs, game.on_the_table().cards_in_order)
    if not isinstance(game, Trips):
        raise InputError(
            "records are for trips: add a [trips] table, or use `cardsim-par analyze` for their "
            "counts and streaks"
        )
    return game.game.recorded_hands(content, reading)


def _try_own_shoes(game: CardGame, source: ShoeSource, trials: int) -> None:
    """Play the first `trials` shoes of a user's file, and tell the game that the run is of them."""
    # Only playing a user's shoes shows whether one ends too soon.
    for batch in batches(range(trials), game.cost.batch):
        game.play(source.shoes(batch))
    game.use_own_shoes(source.shoes(range(trials)))


def _length_with_file(asked: int | None, held: int, key: str, overrides: Mapping[str, Any]) -> int:
    """Decide how many shoes to play, when `asked` were asked for and the file holds `held`.

    A file given as a flag is played whole, unless another flag asks for less.
    """
    file_by_flag = f"run.{key}" in overrides
    length_by_flag = "run.shoes" in overrides or "run.trials" in overrides
    if asked is None or (file_by_flag and not length_by_flag):
        return held
    if asked > held:
        raise InputError(f"holds {held:,} shoes, but {asked:,} were asked for; ask for fewer")
    return asked
