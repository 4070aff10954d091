"""Runs from Python."""

import os
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardsim_parallel.arrays import Array, Bytes
from cardsim_parallel.casino.own_game import OwnGame
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.engine import run as engine
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.notices import notify
from cardsim_parallel.registry import ConfigSource, load_plan, stored_loader
from cardsim_parallel.storage.checkpoint import read_checkpoint, read_versioned
from cardsim_parallel.storage.folder import SUMMARY, Destination


@dataclass(frozen=True, eq=False)
class Result:
    """A run's results: what `run`, `resume` and `load` return.

    Attributes:
        summary: The figures, as summary.json holds them. Shares are fractions, and `x_se` (or `se`)
            is a standard error.
        score: score.txt as uint8 ASCII, with a row for each shoe; None if the run has none. When
            it is on disk it is mapped, and read only as it is used.
        folder: The results folder; None if the run was kept in memory.
    """

    summary: dict[str, Any]
    score: Bytes | None = field(repr=False)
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
    game: OwnGame | type[OwnGame] | None = None,
    progress: bool = False,
    cluster: str | None = None,
) -> Result:
    """Play a card game's config, as `cardsim-par run` does.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        shoes: How many to play, in place of the config's number.
        trials: Another spelling of `shoes`.
        seed: In place of the config's. With neither, a fresh seed is printed to stderr.
        workers: How many processes; by default, one for each core.
        out: A results folder. Without one, no file is written.
        force: Let `out` replace another run's files.
        game: A game of your own: an instance, or a class to build from the [game] table.
        progress: Show a progress bar.
        cluster: The address of a dask scheduler, whose workers are used instead.

    Raises:
        InputError: If the config or an argument cannot be used.
        RunError: If the run fails. Its finished shoes are in `out`, as they are after Ctrl-C.

    >>> result = run({"game": {"name": "baccarat"}}, shoes=1000, seed=1)
    >>> round(result.summary["outcomes"]["banker"]["share"], 2)
    0.46
    """
    overrides = run_overrides(trials=_length(shoes, trials), seed=seed, workers=workers)
    plan = load_plan(config, overrides, game)
    if plan.fresh_seed:
        notify(f"Seed: {plan.seed}")
    destination = None if out is None else Destination(Path(out), "replace" if force else "refuse")
    return _result(engine.start(plan, destination, Options(cluster, progress)))


def resume(
    folder: str | os.PathLike[str],
    *,
    shoes: int | None = None,
    trials: int | None = None,
    workers: int | None = None,
    game: OwnGame | type[OwnGame] | None = None,
    progress: bool = False,
    cluster: str | None = None,
) -> Result:
    """Finish an interrupted run, or extend a finished one, playing only what is missing.

    The files end up as those of an undisturbed run. The other arguments are as for `run`.

    Args:
        folder: The run's results folder.
        shoes: Extend it to so many in all. This drops any `run.precision`.
        game: The game of your own that it played, since a folder holds no code.

    >>> _ = run({"game": {"name": "blackjack"}}, shoes=100, seed=1, out="longer")
    >>> resume("longer", shoes=300).summary["shoes"]
    300
    """
    length, options = _length(shoes, trials), Options(cluster, progress)
    return _result(engine.resume(Path(folder), stored_loader(game), length, workers, options))


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a results folder, finished or not. It plays nothing, and needs no code.

    >>> _ = run({"game": {"name": "baccarat"}}, shoes=100, seed=1, out="saved")
    >>> load("saved").score.shape
    (100, 104)
    """
    path = Path(folder)
    summary = read_versioned(path / SUMMARY)  # first: a live run's checkpoint is never behind it
    checkpoint = read_checkpoint(path)
    trials = summary.get("trials")
    if not isinstance(trials, int) or not 0 <= trials <= checkpoint.trials:
        raise InputError(f"{path / SUMMARY} disagrees with the checkpoint; `resume` rewrites it")
    return Result(summary, checkpoint.mapped_score(path, trials), path)


def blackjack_money(players: int, seed: int | None = None) -> Array:
    """Play one game of the simple blackjack exercise: 1,000 decks, $100 each and $1 a hand.

    Args:
        players: From 1 to 5.
        seed: Without one, a fresh seed is printed to stderr.

    Returns:
        The Money matrix: a column for each player, a first row of starting bankrolls, and a row
        after each round.

    >>> blackjack_money(2, seed=1)[0].tolist()
    [100, 100]
    """
    from cardsim_parallel.casino.blackjack.simple.game import SimpleBlackjack

    tables = {"run": {"trials": 1}, "game": {"name": SimpleBlackjack.name, "players": players}}
    plan = load_plan(tables, run_overrides(seed=seed))
    if plan.fresh_seed:
        notify(f"Seed: {plan.seed}")
    simulation = card_simulation(plan)
    assert isinstance(simulation.game, SimpleBlackjack)
    return simulation.game.money(simulation.source.shoes(range(1)))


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
        notify(f"Stopped after {outcome.tally.trials:,} {outcome.plan.profile.unit}s{kept}.")
        signal.raise_signal(outcome.signal)
        if not outcome.complete:
            raise RunError(f"the run was stopped by {signal.Signals(outcome.signal).name}")
    return Result(outcome.summary_data(), outcome.score, outcome.folder)
