"""Commands that set up and play runs."""

import functools
import sys
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cardsim_parallel.cli import options
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.overrides import parse_vary, run_overrides
from cardsim_parallel.notices import notify

if TYPE_CHECKING:
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.engine.outcome import Outcome
    from cardsim_parallel.storage.folder import Destination


@click.command()
@click.argument("name", required=False)
def init(name: str | None) -> None:
    """Write a shipped config here; without NAME, list them."""
    folder = resources.files("cardsim_parallel") / "configs"
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    shipped = {Path(x.name).stem: x.read_bytes() for x in files if x.name.endswith(".toml")}
    if name is None:
        for stem, content in shipped.items():
            click.echo(f"{stem:<20}{content.decode().splitlines()[0].lstrip('# ')}")
        return
    stem = name.lower().removesuffix(".toml")
    if stem not in shipped:
        raise InputError(f"there is no shipped config {name!r}; {suggestion(stem, shipped)}")
    path = Path(f"{stem}.toml")
    try:
        if not path.exists():
            path.write_bytes(shipped[stem])
        elif path.read_bytes() != shipped[stem]:
            raise InputError(f"{path} exists, with other contents; move it away first")
    except OSError as error:
        raise InputError(f"{path} cannot be written here ({error.strerror})") from None
    click.echo(f"Wrote {path}. Next: cardsim-par run {path}")


@click.command()
@options.new_run
@click.option("--cards", metavar="FILE", help="Play your own shoes, a line each.")
@click.option("--records", metavar="FILE", help="Play [trips] on your own B/P/T records.")
def run(
    config: Path,
    settings: dict[str, Any],
    out: Path | None,
    force: bool,
    cluster: str | None,
    quiet: bool,
    as_json: bool,
    **run_keys: object,
) -> None:
    """Play a config, print its summary, and write a results folder."""
    from cardsim_parallel.engine.run import start
    from cardsim_parallel.registry import load_plan

    loaded = load_plan(config, settings | run_overrides(**run_keys))
    destination = _destination(out, force, config.stem)
    _exit_as_signalled(start(loaded, destination, _options(cluster, quiet, as_json)).signal)


@click.command()
@options.folder
@click.option("--shoes", "--trials", "trials", type=options.WHOLE, help="Extend to so many in all.")
@options.pool
@options.as_json
def resume(
    folder: Path,
    trials: int | None,
    workers: int | None,
    cluster: str | None,
    quiet: bool,
    as_json: bool,
) -> None:
    """Finish an interrupted run, or extend a finished one."""
    from cardsim_parallel.engine import run
    from cardsim_parallel.registry import stored_loader

    _exit_as_signalled(
        run.resume(
            folder, stored_loader(), trials, workers, _options(cluster, quiet, as_json)
        ).signal
    )


@click.command()
@options.folder
@options.pool
def verify(folder: Path, workers: int | None, cluster: str | None, quiet: bool) -> None:
    """Play a run again; exit 0 only if its stored results agree."""
    from cardsim_parallel.engine import verify
    from cardsim_parallel.registry import stored_loader

    click.echo(verify.verify(folder, stored_loader(), workers, _options(cluster, quiet)))


@click.command()
@click.option(
    "--vary",
    metavar="TABLE.KEY=A,B,C",
    multiple=True,
    required=True,
    help="A key and its values. Repeat it to try every combination.",
)
@options.new_run
def sweep(
    config: Path,
    vary: tuple[str, ...],
    settings: dict[str, Any],
    out: Path | None,
    force: bool,
    cluster: str | None,
    quiet: bool,
    as_json: bool,
    **run_keys: object,
) -> None:
    """Run each combination of some settings, into one table and plot."""
    from cardsim_parallel.engine import sweep
    from cardsim_parallel.registry import load_plan
    from cardsim_parallel.report.json_text import json_text
    from cardsim_parallel.report.text import render

    destination = _destination(out, force, f"{config.stem}_sweep")
    varied, overrides = list(map(parse_vary, vary)), settings | run_overrides(**run_keys)
    result = sweep.sweep(
        functools.partial(load_plan, config),
        overrides,
        varied,
        destination,
        _options(cluster, quiet),
    )
    if as_json:
        click.echo(json_text(result.data()), nl=False)
    else:
        seeds = dict.fromkeys(str(outcome.plan.seed) for _, outcome in result.points)
        status = "INCOMPLETE: only the finished points are shown." if result.signal else ""
        facts = f"Seed: {', '.join(seeds)}\nResults: {destination.path}"
        click.echo(render([result.table(), status, facts]))
    _exit_as_signalled(result.signal)


@click.command()
@options.folder
def report(folder: Path) -> None:
    """Write a run's report.html and plots again."""
    from cardsim_parallel.engine.presentation import report_again
    from cardsim_parallel.registry import stored_loader

    click.echo(report_again(folder, stored_loader(), _options(None, quiet=False)))


def _destination(out: Path | None, force: bool, name: str) -> "Destination":
    from cardsim_parallel.storage.folder import Destination

    if out is None:
        return Destination(Path("results", name.strip(".") or "run"), "move-aside")
    return Destination(out, "replace" if force else "refuse")


def _options(cluster: str | None, quiet: bool, as_json: bool | None = None) -> "Options":
    """With `as_json` None, runs print no summary of their own."""
    from cardsim_parallel.engine.options import Options
    from cardsim_parallel.engine.presentation import summary_text
    from cardsim_parallel.report.json_text import json_text

    def announce(outcome: "Outcome") -> None:
        if as_json:
            click.echo(json_text(outcome.summary_data()), nl=False)
            if not outcome.complete and not quiet:
                notify(summary_text(outcome))
        elif as_json is not None:
            click.echo(summary_text(outcome))

    return Options(cluster, not quiet, (lambda message: None) if quiet else notify, announce)


def _exit_as_signalled(signal: int | None) -> None:
    if signal:
        sys.exit(128 + signal)


COMMANDS = [init, run, resume, verify, sweep, report]
