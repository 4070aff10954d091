"""Commands that look into shoes: those of a run, or a user's own records."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from cardsim_parallel.cli import options
from cardsim_parallel.cli.printing import print_page, save_picture, write_sheets
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.messages.notices import notify

if TYPE_CHECKING:
    from cardsim_parallel.casino.simulation import CardSimulation
    from cardsim_parallel.content import Sheet

EXPORT_BATCH = 1000  # trials, whose every pay-off and count is held at once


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
    from cardsim_parallel.native.kernel import announcing_compilation
    from cardsim_parallel.storage.formats import read_job

    if read_job(folder).kind == "study":
        _show_study(folder, trial, picture, code, as_json)
        return
    wanted = range(trial - 1, trial)
    simulation = _replayable(folder, [wanted], code)
    name = simulation.labels.name
    unit = simulation.labels.unit
    seed = simulation.source.seed
    with announcing_compilation(notify):
        shoe = simulation.source.shoes(wanted)
        page = simulation.game.show(shoe)
    if picture and page.picture is None:
        raise InputError(f"there is no picture for the game {name}")
    save_picture(page, picture, force)
    heading = f"{unit.title()} {trial} of {folder}"
    if simulation.labels.uses_seed:
        heading += f", seed {seed}"
    context = {"game": name, "seed": seed, "trial": trial, unit: trial}
    print_page(page, as_json, context, heading)


@click.command()
@options.folder
@click.option(
    "--shoes", "--trials", "spans", metavar="1-1000", required=True, help="Or 7, or 1-5,9."
)
@click.option(
    "--per",
    type=click.Choice(["hand", "shoe", "trip"], case_sensitive=False),
    default="hand",
    help="What a row is.  [default: hand]",
)
@options.to_file
def export(folder: Path, spans: str, per: str, out: Path | None, force: bool) -> None:
    """Write shoes or trips of a run as CSV, a row a hand or a row each."""
    ranges = _read_spans(spans)
    simulation = _replayable(folder, ranges)
    unit = simulation.labels.unit
    if per not in ("hand", unit):
        raise InputError(f"{folder} holds {unit}s; give --per {unit} or --per hand")
    write_sheets(_exported_sheets(simulation, ranges, per), out, force)


def _read_spans(spans: str) -> list[range]:
    """Read "1-5,9", which counts from 1, into ranges of trials that count from 0."""
    refusal = f"--shoes {spans!r} should look like 7, 1-1000 or 1-5,9"
    if re.search(r", *0", spans):  # 1,000 is not shoes 1 and 0
        raise InputError(refusal)
    ranges = []
    for span in spans.split(","):
        found = re.fullmatch(r" *([0-9]{1,15})(?: *- *([0-9]{1,15}))? *", span)
        if not found:
            raise InputError(refusal)
        first = int(found[1])
        last = int(found[2] or found[1])
        if last < first:
            raise InputError(refusal)
        ranges.append(range(first - 1, last))
    return ranges


def _exported_sheets(
    simulation: "CardSimulation", ranges: list[range], per: str
) -> Iterator["Sheet"]:
    """Replay these trials a batch at a time, and yield the rows of each batch."""
    from cardsim_parallel.casino.cards.shoes import batches

    game = simulation.game
    for span in ranges:
        for batch in batches(span, min(game.cost.batch, EXPORT_BATCH)):
            shoes = simulation.source.shoes(batch)
            if per == "hand":
                yield game.export(shoes, batch)
            else:
                yield game.export_trials(shoes, batch)


@click.command()
@click.argument("file", type=options.PATH)
@click.option("--decks", type=click.IntRange(1, 1000), default=8, help="Of the fair shoe.  [8]")
@click.option("--ties-break-streaks", is_flag=True, help="A tie ends a Banker or Player streak.")
@click.option("--shoe", type=options.WHOLE, default=1, help="Draw the roads of this one.  [1]")
@click.option("--picture", metavar="FILE.png", type=options.PATH, help="Also save its roads.")
@options.layout
@options.force
@options.as_json
def analyze(
    file: Path,
    layout: Any,
    decks: int,
    ties_break_streaks: bool,
    shoe: int,
    picture: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Draw the roads of your own B/P/T records, and compare them with a fair shoe.

    FILE may also be one shoe's results, such as BPPTB or "B P P", or - for standard input.
    """
    from cardsim_parallel.casino.baccarat.records import analysis
    from cardsim_parallel.casino.baccarat.records.reading import read_records
    from cardsim_parallel.casino.game import RecordsReading

    with error_context(file), _history(file, layout) as opened:
        records = read_records(opened, RecordsReading(notify, layout))
        page = analysis.analyze(records, decks, ties_break_streaks, shoe)
    save_picture(page, picture, force)
    print_page(page, as_json)


def _history(file: Path, layout: Any) -> BinaryIO:
    """Open what `analyze` was given: standard input, results typed in its place, or a file."""
    from cardsim_parallel.casino.baccarat.records.reading import records_table
    from cardsim_parallel.inputs.sheets import file_and_sheet, refuse_other_formats
    from cardsim_parallel.inputs.textfiles import open_file
    from cardsim_parallel.inputs.workbooks import is_workbook

    if str(file) == "-":
        return sys.stdin.buffer
    begins_as_results = r"\W*(banker|player|tie\b|[bpt]\W*[bpt]|[bpt]$)[^./\\]*"
    if re.fullmatch(begins_as_results, str(file), re.IGNORECASE) and not os.path.lexists(file):
        return io.BytesIO(str(file).encode())
    path, sheet = file_and_sheet(file)
    if path.is_file():  # a pipe could not be read twice
        with open_file(path) as opened:
            start = opened.read(200)
        if sheet is not None or is_workbook(start):
            return io.BytesIO(records_table(file, layout))
        refuse_other_formats(start)
    return open_file(file)  # text may be of any size, and is read as it is needed


def _show_study(
    folder: Path, trial: int, picture: Path | None, code: ModuleType | None, as_json: bool
) -> None:
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.jobs.commands import open_job
    from cardsim_parallel.registry import job_loader
    from cardsim_parallel.studies.showing import show_trial

    study, _ = open_job(folder, job_loader(code), Options())
    if picture:
        raise InputError("there is no picture for a trial of a study")
    last = study.plan.whole().trials
    if not 1 <= trial <= last:
        raise InputError(f"{folder} has trials 1 to {last:,}; choose among those")
    heading = f"Trial {trial} (i={trial - 1}) of {folder}, seed {study.plan.seed}"
    context = {"seed": study.plan.seed, "trial": trial}
    print_page(show_trial(study, trial - 1), as_json, context, heading)


def _replayable(
    folder: Path, wanted: list[range], code: ModuleType | None = None
) -> "CardSimulation":
    """Load the simulation of a folder's run, and check that the run has the `wanted` trials."""
    from cardsim_parallel.api.questions import check_single_run
    from cardsim_parallel.casino.simulation import card_simulation
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.jobs.commands import open_job
    from cardsim_parallel.registry import job_loader

    check_single_run(folder)
    job, stored = open_job(folder, job_loader(code), Options())
    plan = job.plan
    last = plan.whole().trials
    if stored.complete and not plan.shard:
        last = stored.trials
    if any(span.start < 0 or span.stop > last for span in wanted):
        raise InputError(f"{folder} has {plan.labels.unit}s 1 to {last:,}; choose among those")
    return card_simulation(plan)


COMMANDS = [show, export, analyze]
