"""Runs from Python."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardsim_parallel.arrays import Array, Bytes
from cardsim_parallel.casino.own_game import UserGame
from cardsim_parallel.engine import play
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.stored import stored_score
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.notices import notify
from cardsim_parallel.registry import ConfigSource, load_config
from cardsim_parallel.storage.checkpoint import read_checkpoint, read_versioned
from cardsim_parallel.storage.folder import SUMMARY, Destination


@dataclass(frozen=True, eq=False)
class Result:
    summary: dict[str, Any]  # what summary.json holds
    score: Bytes | None = field(repr=False)  # ASCII, a row a shoe; mapped when it is on disk
    folder: Path | None


def run(
    config: ConfigSource,
    *,
    shoes: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    game: UserGame | type[UserGame] | None = None,
    progress: bool = False,
    cluster: str | None = None,
) -> Result:
    """Play a config: the path of a TOML file, or a dict of its tables.

    `shoes` (or `trials`), `seed` and `workers` override the config. Files are written only if
    `out` names a folder; `force` lets them replace another run's. `game` is a game of your own.
    """
    overrides = run_overrides(trials=_length(shoes, trials), seed=seed, workers=workers)
    loaded = load_config(config, overrides, game)
    if loaded.fresh_seed:
        notify(f"Seed: {loaded.source.seed}")
    destination = None if out is None else Destination(Path(out), "replace" if force else "refuse")
    return _result(play.start(loaded, destination, play.Options(cluster, progress)))


def resume(
    folder: str | os.PathLike[str],
    *,
    shoes: int | None = None,
    trials: int | None = None,
    workers: int | None = None,
    game: UserGame | type[UserGame] | None = None,
    progress: bool = False,
    cluster: str | None = None,
) -> Result:
    """Finish the run in a folder, or extend it to `shoes` (or `trials`) in all."""
    options = play.Options(cluster, progress)
    return _result(play.resume(Path(folder), _length(shoes, trials), workers, options, game))


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a results folder, finished or not. It plays nothing, and needs no game."""
    path = Path(folder)
    summary = read_versioned(path / SUMMARY)  # first: a live run's checkpoint is never behind it
    checkpoint = read_checkpoint(path)
    trials = summary.get("trials")
    if not isinstance(trials, int) or not 0 <= trials <= checkpoint.trials:
        raise InputError(f"{path / SUMMARY} disagrees with the checkpoint; `resume` rewrites it")
    return Result(summary, stored_score(path, checkpoint, trials), path)


def blackjack_money(players: int, seed: int | None = None) -> Array:
    """The Money matrix of one game of simple blackjack.

    A column a player; a first row of starting bankrolls, then a row after each round.
    """
    from cardsim_parallel.casino.blackjack.simple.game import SimpleBlackjack

    tables = {"run": {"trials": 1}, "game": {"name": SimpleBlackjack.name, "players": players}}
    config = load_config(tables, run_overrides(seed=seed))
    if config.fresh_seed:
        notify(f"Seed: {config.source.seed}")
    assert isinstance(config.game, SimpleBlackjack)
    return config.game.money(config.source.shoes(range(1)))


def _length(shoes: int | None, trials: int | None) -> int | None:
    if shoes is not None and trials is not None:
        raise InputError("shoes and trials are two spellings of one argument; give one")
    return trials if shoes is None else shoes


def _result(outcome: Outcome) -> Result:
    if outcome.signal:
        # The finished shoes are safe, so the signal may now do what it would have done.
        kept = (
            f"; cardsim_parallel.resume({str(outcome.folder)!r}) goes on" if outcome.folder else ""
        )
        notify(f"Stopped after {outcome.tally.trials:,} {outcome.config.game.unit}s{kept}.")
        signal.raise_signal(outcome.signal)
        if not outcome.complete:
            raise RunError(f"the run was stopped by {signal.Signals(outcome.signal).name}")
    return Result(outcome.summary_data(), outcome.score, outcome.folder)
