"""`protect`, for the shell and for Python."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cardsim_parallel.api.questions import table_game
from cardsim_parallel.api.results import PROTECTION
from cardsim_parallel.api.runs import named_folder
from cardsim_parallel.casino.game import HasSideBets, feature
from cardsim_parallel.casino.protect.cuts import cuts_to_play
from cardsim_parallel.casino.protect.findings import find
from cardsim_parallel.casino.protect.presentation import protection_page, protection_report
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.presentation import REPORT, write_page
from cardsim_parallel.engine.run import start
from cardsim_parallel.engine.simulation import Simulation
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.inputs.overrides import run_overrides
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.signals import pass_on
from cardsim_parallel.registry import ConfigSource, load_plan
from cardsim_parallel.report.content import Page
from cardsim_parallel.report.json_text import json_text
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import FORMAT, read_versioned
from cardsim_parallel.storage.folder import (
    SUMMARY,
    Destination,
    Folder,
    locked,
)
from cardsim_parallel.storage.replacing import Room
from cardsim_parallel.storage.whole_files import write_errors

USUAL_SHOES = 60_000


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
    progress: bool = False,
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
        out: A folder for report.html and summary.json. Without one, no file is written.
        force: Let `out` replace other results.
        set: Keys to override, such as `{"game.decks": 6}`.
        progress: Show progress bars.
        cluster: A dask scheduler's address, or a dask Client, whose workers are used instead.

    Returns:
        What `cardsim-par protect --json` prints: the `verdict`, the return table, the best
        `counts`, and under `cuts` what `perfect` play and the best `count` win at each.

    >>> found = protect({"game": {"name": "baccarat"}}, "dragon7", shoes=300, seed=1)
    >>> found["counts"][0]["tags"]
    [0, 0, 0, 0, 0, -1, -1, 1, 1, 0]
    """
    overrides = {**(set or {}), **run_overrides(seed=seed, workers=workers)}
    options, folder = Options(cluster, progress), named_folder(out, force)
    return protection(config, overrides, bet, cuts, shoes, folder, options).data


def protection(
    config: ConfigSource,
    overrides: Mapping[str, Any],
    bet_name: str,
    cuts: Iterable[int] | None,
    shoes: int | None,
    destination: Destination | None,
    options: Options,
) -> Page:
    plan = load_plan(config, {**overrides, "run.trials": 1})
    simulation = card_simulation(plan)
    game, shoes = (
        simulation.table_game,
        whole_number("shoes", USUAL_SHOES if shoes is None else shoes, 2, 10**9),
    )
    if simulation.source.from_file:
        raise InputError("protect deals its own shoes; take cards or records out of [run]")
    bet = feature(game, HasSideBets, "protection report").book.bet(bet_name)
    asked, depths = cuts_to_play(game, cuts)
    games = {cut: _game_at(cut, config, overrides) for cut in depths}
    for notice in dict.fromkeys(x for cut in asked for x in games[cut].profile.notices):
        options.notify(notice)
    if plan.fresh_seed:
        notify(f"Seed: {plan.seed}")
    header = {
        "format": FORMAT,
        "game": game.profile.name,
        "kind": PROTECTION,
        "seed": plan.seed,
        "complete": True,
        "trials": shoes,
        "shoes": shoes,
        "settings": {"bet": bet.name, "cuts": asked, "game": plan.tables["game"]},
        "files": simulation.identity.copies,
    }

    def play(attack: Simulation, trials: int) -> Tally:
        outcome = start(Plan(attack, trials, workers=plan.workers), None, options)
        if outcome.signal:
            pass_on(outcome.signal, "Stopped; protect keeps nothing to go on from.", False)
        return outcome.tally

    def find_page() -> Page:
        page = protection_page(find(games, bet, shoes, simulation.identity, play), asked, shoes)
        return replace(page, data=header | page.data)

    if destination is None:
        return find_page()
    with locked(destination.path) as folder, write_errors():
        same = _holds_the_same(folder, header)
        names = [SUMMARY, REPORT]
        room = Room(folder, destination, names, holds_the_same=same, holding="other results")
        page = find_page()
        assert page.picture
        report = protection_report(page, games[asked[-1]].profile.rules)
        with room.taken(options.notify):
            folder.write(SUMMARY, json_text(page.data).encode())
            write_page(folder, report, [page.picture], options.notify)
    return page


def _game_at(cut: int, config: ConfigSource, overrides: Mapping[str, Any]) -> HasSideBets:
    with error_context(f"a cut of {cut}"):
        game = table_game(config, {**overrides, "game.cut": cut})
    return feature(game, HasSideBets, "protection report")


def _holds_the_same(folder: Folder, header: Mapping[str, Any]) -> bool:
    try:
        stored = read_versioned(folder.path / SUMMARY)
    except InputError:
        return False
    return all(stored.get(key) == value for key, value in header.items())
