"""`protect` from Python."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from cardsim_parallel.api.runs import named_folder, play
from cardsim_parallel.engine.options import Options
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.registry import ConfigSource, load_protection


def protect(
    config: ConfigSource,
    bet: str,
    *,
    cuts: Iterable[int] | None = None,
    shoes: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    set: Mapping[str, Any] | None = None,
    progress: bool | None = None,
    cluster: str | Any | None = None,
) -> dict[str, Any]:
    """What the best count, and a computer, can win from one bet of baccarat or blackjack.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        bet: The name of a built-in bet, or of one in the config.
        cuts: The cards in front of the cut card, for each depth. By default, the config's.
        shoes: How many measure the gains; by default 60,000, whatever the config says.
        seed: In place of the config's. With neither, a fresh seed is printed to stderr.
        workers: How many processes; by default, one for each core.
        out: A results folder, in which the same call goes on. Without one, no file is written.
        force: Let `out` replace other results.
        set: Keys to override, such as `{"game.decks": 6}`.
        progress: Whether to show progress. By default, a terminal or a notebook gets a bar after
            two seconds.
        cluster: A dask scheduler's address, or a dask Client, whose workers are used instead.

    Returns:
        What `cardsim-par protect --json` prints: the `verdict`, the return table, the best
        `counts`, and under `cuts` what `perfect` play and the best `count` win at each.

    Examples:
        >>> found = protect({"game": {"name": "baccarat"}}, "dragon7", shoes=300, seed=1)
        >>> found["counts"][0]["tags"]
        [0, 0, 0, 0, 0, -1, -1, 1, 1, 0]
    """
    overrides = {**(set or {}), **run_overrides(seed=seed, workers=workers)}
    destination = named_folder(out, force)
    job = load_protection(config, overrides, destination, bet=bet, cuts=cuts, shoes=shoes)
    return play(job, destination, Options(cluster=cluster, progress=progress)).summary
