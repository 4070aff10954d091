"""The questions that `exact`, `hand`, `indices` and `ramp` answer, for the shell and for Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardsim_parallel.casino.game import CardGame
from cardsim_parallel.casino.simulation import card_simulation
from cardsim_parallel.content import Page, Report
from cardsim_parallel.engine.options import Options
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.jobs.commands import open_state
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.registry import ONE_TRIAL, ConfigSource, job_loader, load_plan
from cardsim_parallel.storage.formats import read_job
from cardsim_parallel.storage.state import KIND_NAMES

if TYPE_CHECKING:
    from cardsim_parallel.casino.blackjack.analysis.hand_values import Question
    from cardsim_parallel.casino.blackjack.betting.summary import BlackjackFigures
    from cardsim_parallel.casino.blackjack.game import Blackjack


def table_game(config: ConfigSource, overrides: Mapping[str, Any], options: Options) -> CardGame:
    """Give a config's game, and its notices. It need not say how many shoes to play."""
    game = card_simulation(load_plan(config, {**ONE_TRIAL, **overrides})).game.on_the_table()
    for notice in game.labels.notices:
        options.notify(notice)
    return game


def exact_page(
    config: ConfigSource, overrides: Mapping[str, Any], removed: str, options: Options
) -> Page:
    return table_game(config, overrides, options).exact(removed)


def hand_page(config: ConfigSource, overrides: Mapping[str, Any], question: "Question") -> Page:
    return _blackjack(table_game(config, overrides, Options()), "hand").hand(question)


def indices_page(
    config: ConfigSource, overrides: Mapping[str, Any], top: int | None, options: Options
) -> Page:
    # Its own index plays are beside the point, and may name the file that is about to be written.
    try:
        found = table_game(config, {**overrides, "game.deviations": []}, options)
    except InputError:  # perhaps because that key is unknown to its game, which is then named
        found = table_game(config, overrides, options)
    game = _blackjack(found, "indices")
    return game.indices(top, lambda steps, unit: progress_bar(0, steps, unit, options.progress))


def ramp_page(
    folders: Sequence[Path], arguments: Mapping[str, Any], options: Options, ranks: bool
) -> tuple[Page, Report]:
    """Give the answer, and a card to print. If it `ranks` the games, that is the best one's."""
    from cardsim_parallel.casino.blackjack.betting import money, printed_card, purse, ranking

    if not folders or len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("name the results folder of each game, once")
    names = [str(folder) for folder in folders]
    purses = dict(zip(names, purse.read_purses(arguments, len(folders)), strict=True))
    runs = {}
    pages = {}
    answers = {}
    for name, folder in zip(names, folders, strict=True):
        game, figures = _counted_run(folder, options)
        with error_context(folder if ranks else None):
            pages[name] = money.ramp_page(figures, purses[name])
        runs[name] = game, figures
        answers[name] = pages[name].data | {"rules": game.labels.rules}
    best = names[0]
    page = pages[best]
    if ranks:
        page = ranking.ranking_page(answers, purses)
        best = page.data["games"][0]["folder"]
    game, figures = runs[best]
    return page, printed_card.printed_card(pages[best].data, purses[best], figures, game.card())


def _counted_run(folder: Path, options: Options) -> tuple["Blackjack", "BlackjackFigures"]:
    """Open a run of blackjack that kept a count, and give its game and its figures."""
    check_single_run(folder)
    state = open_state(folder, job_loader(), options)
    played = card_simulation(state.job.plan).game
    game = _blackjack(played.on_the_table(), "ramp")
    if played is not game:
        raise InputError(f"{folder} holds trips; ramp needs a run of that game without [trips]")
    if not game.count:
        raise InputError(f'{folder} kept no count; run it again with count = "hi-lo" under [game]')
    if not state.complete:
        options.notify(f"{folder} is unfinished; this is from its first {state.trials:,} shoes.")
    if state.job.plan.shard:
        options.notify(f"{folder} is one shard; merge the shards to use all of their shoes.")
    return game, game.figures(state.condition_runs[0].tally)


def check_single_run(folder: Path) -> None:
    """Refuse a folder that holds any other kind of job."""
    kind = read_job(folder).kind
    if kind == "sweep":
        raise InputError(
            f"{folder} holds a sweep; give one of its runs, such as {folder / 'point-1'}"
        )
    if kind != "run":
        raise InputError(f"{folder} holds {KIND_NAMES[kind]}, not a single run")


def _blackjack(game: CardGame, command: str) -> "Blackjack":
    """Give the game back if it is blackjack, which `command` needs."""
    from cardsim_parallel.casino.blackjack.game import Blackjack

    if not isinstance(game, Blackjack):
        raise InputError(f"{command} is for blackjack, and this game is {game.labels.name}")
    return game
