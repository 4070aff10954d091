"""The questions that `exact`, `hand`, `indices` and `ramp` answer, for the shell and for Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardsim_parallel.casino.game import CardGame, HasExactOdds, feature
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.engine.opening import open_run
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.replay import stored_totals
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.registry import ConfigSource, load_plan, stored_loader
from cardsim_parallel.report.content import Page, Table
from cardsim_parallel.report.page import Report
from cardsim_parallel.storage.folder import holds_grid

if TYPE_CHECKING:
    from cardsim_parallel.casino.blackjack.game import Blackjack


def table_game(config: ConfigSource, overrides: Mapping[str, Any]) -> CardGame:
    """A config's game. It need not say how many shoes to play."""
    return card_simulation(load_plan(config, {"run.trials": 1, **overrides})).table_game


def exact_page(
    config: ConfigSource, overrides: Mapping[str, Any], removed: str, options: Options
) -> Page:
    game = table_game(config, overrides)
    for notice in game.profile.notices:
        options.notify(notice)
    return feature(game, HasExactOdds, "exact odds").exact(removed)


def hand_page(
    config: ConfigSource, overrides: Mapping[str, Any], cards: str, up: str, removed: str
) -> Page:
    return _blackjack(table_game(config, overrides), "hand").hand(cards, up, removed)


def indices_page(
    config: ConfigSource, overrides: Mapping[str, Any], top: int | None, options: Options
) -> Page:
    # Its own index plays are beside the point, and may name the file that is about to be written.
    try:
        found = table_game(config, {**overrides, "game.deviations": []})
    except InputError:  # perhaps because that key is unknown to its game, which is then named
        found = table_game(config, overrides)
    game = _blackjack(found, "indices")
    for notice in game.profile.notices:
        options.notify(notice)
    return game.indices(top, lambda steps, unit: progress_bar(0, steps, unit, options.progress))


def ramp_page(folder: Path, purse: Mapping[str, Any], options: Options) -> tuple[Page, Report]:
    """The answer, and the same as a card to print."""
    from cardsim_parallel.casino.blackjack import money

    given = read_settings({key: x for key, x in purse.items() if x is not None}, money.Purse, "")
    if holds_grid(folder):
        raise InputError(f"{folder} holds several runs; give one, such as {folder / 'point-1'}")
    checkpoint, plan = open_run(folder, stored_loader(), options)
    simulation = card_simulation(plan)
    game = _blackjack(simulation.table_game, "ramp")
    if simulation.game is not game:
        raise InputError(f"{folder} holds trips; ramp needs a run of that game without [trips]")
    if not game.count:
        raise InputError(f'{folder} kept no count; run it again with count = "hi-lo" under [game]')
    if not checkpoint.trials:
        raise InputError(f"{folder} has no results yet; resume it first")
    if not checkpoint.complete:
        options.notify(
            f"{folder} is unfinished; this is from its first {checkpoint.trials:,} shoes."
        )
    tally = stored_totals(folder, checkpoint, plan, options).tally
    page = money.ramp_page(game.figures(tally), given)
    card = Report(
        title="Blackjack: how to play and bet",
        warning=" ".join(page.data["warnings"]),
        sentence=page.data["verdict"],
        rules=game.profile.rules,
        sections=[game.card(), *(part for part in page.parts if isinstance(part, Table))],
    )
    return page, card


def _blackjack(game: CardGame, command: str) -> "Blackjack":
    from cardsim_parallel.casino.blackjack.game import Blackjack

    if not isinstance(game, Blackjack):
        raise InputError(f"{command} is for blackjack, and this game is {game.profile.name}")
    return game
