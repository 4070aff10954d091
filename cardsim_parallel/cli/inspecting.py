"""Commands that answer a question without making a run."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from cardsim_parallel.cli import options
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.notices import notify

if TYPE_CHECKING:
    from cardsim_parallel.casino.game import CardGame
    from cardsim_parallel.casino.simulation import CardSimulation
    from cardsim_parallel.report.content import Page, Sheet

to_file = options.stacked(
    click.option("--out", metavar="FILE", type=options.PATH, help="[default: standard output]"),
    options.force,
)


@click.command()
@options.folder
@click.option("--shoe", "--trial", "trial", type=options.WHOLE, required=True, help="From 1.")
@click.option("--picture", metavar="FILE.png", type=options.PATH, help="Also save a picture of it.")
@options.force
@options.code
@options.as_json
def show(
    folder: Path,
    trial: int,
    picture: Path | None,
    force: bool,
    code: ModuleType | None,
    as_json: bool,
) -> None:
    """Replay one shoe of a run hand by hand, or one trial of a study."""
    from cardsim_parallel.casino.game import Replays, feature
    from cardsim_parallel.native.kernel import announcing_compilation
    from cardsim_parallel.storage.folder import holds_grid

    if holds_grid(folder):
        _show_study(folder, trial, picture, code, as_json)
        return
    simulation = _replayable(folder, [range(trial - 1, trial)], code)
    name, unit, seed = simulation.profile.name, simulation.profile.unit, simulation.source.seed
    with announcing_compilation(notify):
        shoe = simulation.source.shoes(range(trial - 1, trial))
        page = feature(simulation.game, Replays, "replay").show(shoe)
    if picture:
        from cardsim_parallel.report.drawing import png

        if page.picture is None:
            raise InputError(f"there is no picture for the game {name}")
        if picture.suffix.lower() != ".png":
            raise InputError(f"{picture}: the picture is a PNG; end its name with .png")
        content = png(page.picture)
        with _new_file(picture, force, "b") as file:
            file.write(content)
    heading = f"{unit.title()} {trial} of {folder}, seed {seed}"
    _print(page, as_json, {"game": name, "seed": seed, "trial": trial, unit: trial}, heading)


@click.command()
@options.folder
@click.option(
    "--shoes", "--trials", "spans", metavar="1-1000", required=True, help="Or 7, or 1-5,9."
)
@to_file
def export(folder: Path, spans: str, out: Path | None, force: bool) -> None:
    """Write shoes of a baccarat run as CSV, a row a hand."""
    from cardsim_parallel.casino.cards.shoes import batches
    from cardsim_parallel.casino.game import Exports, feature

    parts = [re.fullmatch(r" *([0-9]{1,15})(?: *- *([0-9]{1,15}))? *", x) for x in spans.split(",")]
    ranges = [range(int(part[1]) - 1, int(part[2] or part[1])) for part in parts if part]
    if len(ranges) < len(parts) or not all(ranges) or re.search(r", *0", spans):
        raise InputError(f"--shoes {spans!r} should look like 7, 1-1000 or 1-5,9")
    simulation = _replayable(folder, ranges)
    profile, source = simulation.profile, simulation.source
    game = feature(simulation.game, Exports, f"export of {profile.unit}s")
    pieces = (piece for span in ranges for piece in batches(span, profile.batch))
    _write_sheets((game.export(source.shoes(piece), piece) for piece in pieces), out, force)


@click.command()
@options.config
@click.option("--remove", metavar="CARDS", multiple=True, help='Cards gone, such as "8 8 9h Kd".')
@options.settings
@options.as_json
def exact(config: Path, remove: tuple[str, ...], settings: dict[str, Any], as_json: bool) -> None:
    """Give exact baccarat odds, edges and effects of removal."""
    from cardsim_parallel.casino.game import HasExactOdds, feature

    game = feature(_table_game(config, settings), HasExactOdds, "exact odds")
    _print(game.exact(" ".join(remove)), as_json)


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--decks", type=click.IntRange(1, 1000), default=8, help="Of the fair shoe.  [8]")
@click.option("--ties-break-streaks", is_flag=True, help="A tie ends a Banker or Player streak.")
@options.as_json
def analyze(file: Path, decks: int, ties_break_streaks: bool, as_json: bool) -> None:
    """Compare your own B/P/T records with a fair shoe."""
    from cardsim_parallel.casino.baccarat import analysis
    from cardsim_parallel.casino.baccarat.records import read_records
    from cardsim_parallel.inputs.textfiles import open_file

    with error_context(file), open_file(file) as opened:
        page = analysis.analyze(read_records(opened, notify), decks, ties_break_streaks)
    _print(page, as_json)


@click.command()
@options.config
@options.settings
@to_file
def chart(config: Path, settings: dict[str, Any], out: Path | None, force: bool) -> None:
    """Write a blackjack config's strategy as a CSV chart to edit."""
    from cardsim_parallel.casino.game import HasStrategyChart, feature

    game = feature(_table_game(config, settings), HasStrategyChart, "strategy chart")
    _write_sheets([game.strategy_chart()], out, force)


def _table_game(config: Path, settings: dict[str, Any]) -> "CardGame":
    from cardsim_parallel.casino.simulation import card_simulation
    from cardsim_parallel.registry import load_plan

    return card_simulation(load_plan(config, {"run.trials": 1} | settings)).table_game


def _show_study(
    folder: Path, trial: int, picture: Path | None, code: ModuleType | None, as_json: bool
) -> None:
    from cardsim_parallel.engine.grid.run import open_grid
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.registry import grid_loader
    from cardsim_parallel.studies.showing import show_trial

    grid, _ = open_grid(folder, grid_loader(code), Options())
    if grid.kind == "sweep":
        raise InputError(
            f"{folder} holds a sweep; show one of its points, such as {folder / 'point-1'}"
        )
    if picture:
        raise InputError("there is no picture for a trial of a study")
    if not 1 <= trial <= (last := grid.points[0].plan.trials):
        raise InputError(f"{folder} has trials 1 to {last:,}; choose among those")
    heading = f"Trial {trial} (i={trial - 1}) of {folder}, seed {grid.seed}"
    _print(show_trial(grid, trial - 1), as_json, {"seed": grid.seed, "trial": trial}, heading)


def _replayable(
    folder: Path, wanted: list[range], code: ModuleType | None = None
) -> "CardSimulation":
    from cardsim_parallel.casino.simulation import card_simulation
    from cardsim_parallel.engine.opening import open_run
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.registry import stored_loader

    checkpoint, plan = open_run(folder, stored_loader(code), Options())
    last = checkpoint.trials if checkpoint.complete else plan.trials
    if any(span.start < 0 or span.stop > last for span in wanted):
        raise InputError(f"{folder} has {plan.profile.unit}s 1 to {last:,}; choose among those")
    return card_simulation(plan)


def _print(
    page: "Page", as_json: bool, context: dict[str, Any] | None = None, heading: str = ""
) -> None:
    from cardsim_parallel.report.json_text import json_text
    from cardsim_parallel.report.text import render

    if as_json:
        click.echo(json_text((context or {}) | page.data), nl=False)
    else:
        click.echo(render([heading, *page.parts]))


def _write_sheets(sheets: Iterable["Sheet"], out: Path | None, force: bool) -> None:
    """The pieces of one long sheet."""
    from cardsim_parallel.report.sheets import write_rows

    pieces = iter(sheets)
    first = next(pieces)  # before any file is made, since it may fail
    if out and out.suffix.lower() not in ("", ".csv", ".txt"):
        notify(
            f"{out} is written as CSV, whatever its name says; spreadsheets expect it to end in "
            ".csv."
        )
    with _new_file(out, force, "t") if out else contextlib.nullcontext(sys.stdout) as file:
        write_rows(file, [first.header])
        write_rows(file, first.rows)
        for piece in pieces:
            write_rows(file, piece.rows)


@contextlib.contextmanager
def _new_file(path: Path, force: bool, kind: str) -> Iterator[Any]:
    from cardsim_parallel.storage.folder import write_errors

    try:
        file = path.open(("w" if force else "x") + kind, encoding="utf-8" if kind == "t" else None)
    except FileExistsError:
        raise InputError(
            f"{path} exists; choose another name, or replace it with --force"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror})") from None
    with write_errors(), file:
        yield file


COMMANDS = [show, export, exact, analyze, chart]
