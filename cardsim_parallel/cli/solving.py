"""Commands that work an answer out: exact odds, the best play and the best bets."""

import re
from pathlib import Path
from typing import Any

import click

from cardsim_parallel.cli import options
from cardsim_parallel.cli.printing import print_page, write_sheets
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.overrides import run_overrides

removed_cards = click.option(
    "--remove", metavar="CARDS", multiple=True, help='Cards gone, such as "8 8 9h Kd".'
)


@click.command()
@options.config
@removed_cards
@options.settings
@options.as_json
def exact(config: Path, remove: tuple[str, ...], settings: dict[str, Any], as_json: bool) -> None:
    """Give a game's exact edges and effects of removal."""
    from cardsim_parallel.api.questions import exact_page
    from cardsim_parallel.engine.options import Options

    page = exact_page(config, settings, " ".join(remove), Options())
    print_page(page, as_json)


@click.command()
@options.config
@click.argument("cards", nargs=-1, required=True)
@click.option("--up", metavar="CARD", required=True, help="The dealer's card.")
@removed_cards
@click.option("--doubled", count=True, help="Its last card came with a double. Repeat for more.")
@click.option("--free", is_flag=True, help="It is a hand that a free split added.")
@options.settings
@options.as_json
def hand(
    config: Path,
    cards: tuple[str, ...],
    up: str,
    remove: tuple[str, ...],
    doubled: int,
    free: bool,
    settings: dict[str, Any],
    as_json: bool,
) -> None:
    """Give the exact value of each play of a blackjack hand, such as "A 7"."""
    from cardsim_parallel.api.questions import hand_page
    from cardsim_parallel.casino.blackjack.analysis.hand_values import Question

    question = Question(" ".join(cards), up, " ".join(remove), doubled, free)
    page = hand_page(config, settings, question)
    print_page(page, as_json)


@click.command()
@options.config
@options.settings
@options.to_file
def chart(config: Path, settings: dict[str, Any], out: Path | None, force: bool) -> None:
    """Write a blackjack config's strategy as a CSV chart to edit."""
    from cardsim_parallel.api.questions import table_game
    from cardsim_parallel.engine.options import Options

    sheet = table_game(config, settings, Options()).strategy_chart()
    write_sheets([sheet], out, force)


@click.command()
@options.config
@click.option("--top", metavar="N", type=click.IntRange(1), help="Only the most valuable.")
@click.option("--out", metavar="FILE.csv", type=options.PATH, help="Write them for deviations.")
@options.force
@options.settings
@options.quiet
@options.as_json
def indices(
    config: Path,
    top: int | None,
    out: Path | None,
    force: bool,
    settings: dict[str, Any],
    quiet: bool,
    as_json: bool,
) -> None:
    """Find the index plays for a blackjack config's rules, count and bets."""
    from cardsim_parallel.api.questions import indices_page
    from cardsim_parallel.casino.blackjack.strategy.files.index_file import index_sheet
    from cardsim_parallel.cli.output import Printer

    output = Printer({"quiet": quiet})
    page = indices_page(config, settings, top, output.options)
    if out:
        write_sheets([index_sheet(page.data["indices"])], out, force)
    print_page(page, as_json)


@click.command()
@click.argument("folders", metavar="DIR...", type=options.PATH, nargs=-1, required=True)
@click.option("--bankroll", type=options.AMOUNT, required=True, help="In money, like the next.")
@click.option(
    "--min", type=options.AMOUNT, multiple=True, required=True, help="The table's smallest bet."
)
@click.option(
    "--max",
    type=options.AMOUNT,
    multiple=True,
    help="And its largest. Bets are then sized to --risk.",
)
@click.option("--spread", type=options.AMOUNT, help="The largest bet, in multiples of --min.")
@click.option("--chip", type=options.AMOUNT, help="Bet multiples of this.  [default: 5, or 1]")
@click.option("--rounds-per-hour", type=options.AMOUNT, multiple=True, help="[default: 100]")
@click.option("--hours", type=options.AMOUNT, help="Also give the risk for a trip so long.")
@click.option("--risk", type=options.AMOUNT, help="Of ever losing the bankroll.  [default: 0.05]")
@click.option("--out", metavar="FILE.html", type=options.PATH, help="Write a card to print.")
@options.force
@options.quiet
@options.as_json
def ramp(
    folders: tuple[Path, ...],
    out: Path | None,
    force: bool,
    quiet: bool,
    as_json: bool,
    **purse: Any,
) -> None:
    """Find the best bets, the win and the risk from a blackjack run; or rank several runs.

    Give --min, --max and --rounds-per-hour once for all folders, or once for each.
    """
    from cardsim_parallel.api.questions import ramp_page
    from cardsim_parallel.cli.output import Printer
    from cardsim_parallel.report.page import REPORT, report_files
    from cardsim_parallel.storage.whole_files import write_new_file

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the card is a web page; end its name with .html")
    output = Printer({"quiet": quiet})
    are_several = len(folders) > 1
    page, card = ramp_page(folders, purse, output.options, are_several)
    if out:
        write_new_file(out, report_files(card)[REPORT], force)
    print_page(page, as_json)


@click.command()
@options.config
@click.option("--bet", metavar="NAME", required=True, help="Built in, or from the config.")
@click.option("--cuts", metavar="364,390,402", help="Cards dealt.  [default: the config's cut]")
@click.option("--shoes", type=options.WHOLE, help="How many measure the gains.  [default: 60,000]")
@options.seed
@options.settings
@options.to_folder
@options.pool
@options.as_json
def protect(
    config: Path,
    bet: str,
    cuts: str | None,
    shoes: int | None,
    settings: dict[str, Any],
    out: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Report what the best count, and a computer, can win from a bet."""
    from cardsim_parallel.cli.output import Printer, destination
    from cardsim_parallel.registry import load_protection

    depths = _read_cuts(cuts)
    name = re.sub(r"[^\w+]+", "-", bet.lower())[:80]  # as a folder may be called anywhere
    folder = destination(out, force, f"{config.stem}_protect_{name}")
    output = Printer(flags)
    overrides = settings | run_overrides(**flags)
    job = load_protection(config, overrides, folder, bet=bet, cuts=depths, shoes=shoes)
    output.start(job, folder)


def _read_cuts(cuts: str | None) -> list[int] | None:
    """Read `--cuts` into numbers of cards, if it was given."""
    if cuts is None:
        return None
    if not re.fullmatch(r" *[0-9]{1,9}([, ]+[0-9]{1,9})*[, ]*", cuts):
        raise InputError(f"--cuts {cuts!r} should be numbers of cards, such as 364,390,402")
    return [int(depth) for depth in re.findall("[0-9]+", cuts)]


COMMANDS = [exact, protect, hand, chart, indices, ramp]
