"""Card games from Python."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cardsim_parallel.api.results import Result, result_of
from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.own_game import OwnGame
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.engine.job import Job
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.shard import shard_text
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.jobs import commands
from cardsim_parallel.jobs.single import SingleRun
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.registry import ConfigSource, job_loader, load_plan
from cardsim_parallel.storage.folder import Destination
from cardsim_parallel.usercode.files import refuse_while_loading


def run(
    config: ConfigSource,
    *,
    shoes: int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    game: OwnGame | type[OwnGame] | None = None,
    set: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    cluster: str | Any | None = None,
) -> Result:
    """Play a card game's config, as `cardsim-par run` does.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        shoes: How many to play, in place of the config's number.
        trials: Another spelling of `shoes`.
        seed: In place of the config's. With neither, a fresh seed is printed to stderr.
        shard: `(K, N)` plays only the Kth of N shares of the shoes, from 1. `merge` joins them.
        workers: How many processes; by default, one for each core.
        out: A results folder. Without one, no file is written.
        force: Let `out` replace another run's files.
        game: A game of your own: an instance, or a class to build from the [game] table.
        set: Keys to override, such as `{"game.decks": 6}`.
        progress: Whether to show progress. By default, a terminal or a notebook gets a bar after
            two seconds.
        cluster: A dask scheduler's address, or a dask Client, whose workers are used instead.

    Raises:
        InputError: If the config or an argument cannot be used.
        RunError: If the run fails. Its finished shoes are in `out`, as they are after Ctrl-C.

    Examples:
        >>> result = run({"game": {"name": "baccarat"}}, shoes=1000, seed=1)
        >>> round(result.summary["outcomes"]["banker"]["share"], 2)
        0.46
    """
    refuse_while_loading("run")
    overrides = run_overrides(
        trials=length(shoes, trials), seed=seed, shard=shard_text(shard), workers=workers
    )
    job = SingleRun.of(load_plan(config, {**(set or {}), **overrides}, game))
    return play(job, named_folder(out, force), Options(cluster=cluster, progress=progress))


def resume(
    folder: str | os.PathLike[str],
    *,
    shoes: int | None = None,
    trials: int | None = None,
    workers: int | None = None,
    game: OwnGame | type[OwnGame] | None = None,
    progress: bool | None = None,
    cluster: str | Any | None = None,
    accept_changed_code: bool = False,
) -> Result:
    """Finish an interrupted run, sweep or `protect`, or extend a run or a sweep.

    It plays only what is missing, and the files end up as those of an undisturbed run. The other
    arguments are as for `run`.

    Args:
        folder: The run's results folder.
        shoes: Extend it to so many in all. This drops any `run.precision`.
        game: The game of your own that it played, since a folder holds no code.
        accept_changed_code: Go on although that game's code has changed.

    Examples:
        >>> _ = run({"game": {"name": "blackjack"}}, shoes=100, seed=1, out="longer")
        >>> resume("longer", shoes=300).summary["shoes"]
        300
    """
    options = Options(cluster=cluster, progress=progress, accept_changed_code=accept_changed_code)
    loader = job_loader(game)
    total = length(shoes, trials)
    return result_of(commands.resume(Path(folder), loader, options, trials=total, workers=workers))


def merge(
    *shards: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    force: bool = False,
    game: OwnGame | type[OwnGame] | None = None,
    accept_changed_code: bool = False,
) -> Result:
    """Join the shards of a run, a sweep or a study into the folder that one run would have written.

    The shards are not changed, and a study's function is not needed.

    Args:
        shards: The folder of every shard, in any order; or a list of them.
        out: The merged folder. It can be verified and extended like any other.
        force: Let `out` replace another run's files.
        game: The game of your own that they played, whose `summarize` is needed.
        accept_changed_code: Merge although their code, or its libraries, differ.

    Raises:
        InputError: If a shard is missing, unfinished, repeated or of another job. It names those
            to run again.

    Examples:
        >>> config = {"game": {"name": "baccarat"}}
        >>> for k in (1, 2):
        ...     _ = run(config, shoes=100, seed=1, shard=(k, 2), out=f"shard-{k}")
        >>> merged = merge(["shard-1", "shard-2"], out="all")
        >>> merged.summary == run(config, shoes=100, seed=1).summary
        True
    """
    from cardsim_parallel.jobs import merge as merging

    folders = []
    for given in shards:
        if isinstance(given, str | os.PathLike):
            folders.append(Path(given))
        else:
            folders.extend(Path(path) for path in given)
    destination = _destination(out, force)
    loader = job_loader(game, needs_function=False)
    options = Options(accept_changed_code=accept_changed_code)
    return result_of(merging.merge(folders, destination, loader, options))


def blackjack_money(players: int, seed: int | None = None) -> Array:
    """Play one game of the simple blackjack exercise: 1,000 decks, $100 each and $1 a hand.

    Args:
        players: From 1 to 5.
        seed: Without one, a fresh seed is printed to stderr.

    Returns:
        The Money matrix: a column for each player, a first row of starting bankrolls, and a row
        after each round.

    Examples:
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


def play(job: Job, destination: Destination | None, options: Options) -> Result:
    """Play a job and give its Result. Without a `destination`, it is kept in memory."""
    if job.fresh_seed:
        notify(f"Seed: {job.plan.seed}")
    return result_of(commands.start(job, destination, options))


def named_folder(out: str | os.PathLike[str] | None, force: bool) -> Destination | None:
    """Give the destination that the arguments `out` and `force` ask for, if any."""
    if out is None:
        return None
    return _destination(out, force)


def _destination(out: str | os.PathLike[str], force: bool) -> Destination:
    return Destination(Path(out), "replace" if force else "refuse")


def length(shoes: int | None, trials: int | None) -> int | None:
    """Give whichever of the two arguments was given, and refuse both."""
    if shoes is not None and trials is not None:
        raise InputError("shoes and trials are two spellings of one argument; give one")
    if shoes is None:
        return trials
    return shoes
