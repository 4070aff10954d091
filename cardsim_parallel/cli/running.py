"""Commands that set up and play runs."""

import sys
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from cardsim_parallel.cli import options
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.overrides import parse_vary, run_overrides
from cardsim_parallel.storage.whole_files import write_new_file

if TYPE_CHECKING:
    from cardsim_parallel.cli.output import Output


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
    if not path.exists():
        write_new_file(path, shipped[stem], force=False)
    elif not path.is_file() or path.read_bytes() != shipped[stem]:
        raise InputError(f"{path} exists, with other contents; move it away first")
    click.echo(f"Wrote {path}. Next: cardsim-par run {path}")


@click.command()
@options.new_run
@click.option("--cards", metavar="FILE", help="Play your own shoes, a line each.")
@click.option("--records", metavar="FILE", help="Play [trips] on your own B/P/T records.")
def run(
    config: Path,
    settings: dict[str, Any],
    code: ModuleType | None,
    out: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Play a config, print its summary, and write a results folder."""
    from cardsim_parallel.cli.output import destination
    from cardsim_parallel.engine.grid.model import Grid
    from cardsim_parallel.engine.grid.run import play_grid
    from cardsim_parallel.engine.run import start
    from cardsim_parallel.registry import load_work

    output = _output(flags)
    folder = destination(out, force, config.stem)
    work = load_work(config, settings | run_overrides(**flags), code, folder)
    if isinstance(work, Grid):
        _exit_as_signalled(play_grid(work, folder, output.options, output.grid).signal)
    else:
        _exit_as_signalled(start(work, folder, output.options).signal)


@click.command()
@options.folder
@click.option("--shoes", "--trials", "trials", type=options.WHOLE, help="Extend to so many in all.")
@options.code
@options.accept_changed_code
@options.pool
@options.as_json
def resume(
    folder: Path, trials: int | None, code: ModuleType | None, workers: int | None, **flags: Any
) -> None:
    """Finish an interrupted run, study or sweep, or extend a finished one."""
    from cardsim_parallel.engine import run
    from cardsim_parallel.engine.grid.run import resume_grid
    from cardsim_parallel.registry import grid_loader, stored_loader
    from cardsim_parallel.storage.folder import holds_grid

    output = _output(flags)
    if holds_grid(folder):
        grid = resume_grid(folder, grid_loader(code), trials, workers, output.options, output.grid)
        _exit_as_signalled(grid.signal)
    else:
        _exit_as_signalled(
            run.resume(folder, stored_loader(code), trials, workers, output.options).signal
        )


@click.command()
@options.folder
@options.code
@options.pool
def verify(folder: Path, code: ModuleType | None, workers: int | None, **flags: Any) -> None:
    """Play a folder's trials again; exit 0 only if its stored results agree."""
    from cardsim_parallel.engine import verify
    from cardsim_parallel.engine.grid.verify import verify_grid
    from cardsim_parallel.registry import grid_loader, stored_loader
    from cardsim_parallel.storage.folder import holds_grid

    if holds_grid(folder):
        click.echo(verify_grid(folder, grid_loader(code), workers, _output(flags).options))
    else:
        click.echo(verify.verify(folder, stored_loader(code), workers, _output(flags).options))


@click.command()
@click.option(
    "--vary",
    metavar="TABLE.KEY=A,B,C",
    multiple=True,
    required=True,
    help="A key and its values. Repeat it to try every combination.",
)
@click.option("--compare", is_flag=True, help="Add paired differences from the first point.")
@click.option("--figures", metavar="A,B", multiple=True, help="The figures to show, such as ev,sd.")
@options.new_run
def sweep(
    config: Path,
    vary: tuple[str, ...],
    compare: bool,
    figures: tuple[str, ...],
    settings: dict[str, Any],
    code: ModuleType | None,
    out: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Run each combination of some settings, into one table and plot."""
    from cardsim_parallel.cli.output import destination
    from cardsim_parallel.engine.grid.run import play_grid
    from cardsim_parallel.registry import load_sweep

    output = _output(flags)
    folder = destination(out, force, f"{config.stem}_sweep")
    varied, overrides = list(map(parse_vary, vary)), settings | run_overrides(**flags)
    shown = [key.strip() for keys in figures for key in keys.split(",")] or None
    grid = load_sweep(config, overrides, varied, compare, shown, code, folder)
    _exit_as_signalled(play_grid(grid, folder, output.options, output.grid).signal)


@click.command()
@options.folder
@options.code
def report(folder: Path, code: ModuleType | None) -> None:
    """Write a folder's report.html and plots again."""
    from cardsim_parallel.engine.grid.run import report_grid
    from cardsim_parallel.engine.run import report_again
    from cardsim_parallel.registry import grid_loader, stored_loader
    from cardsim_parallel.storage.folder import holds_grid

    if holds_grid(folder):
        click.echo(
            report_grid(folder, grid_loader(code, plays=code is not None), _output({}).options)
        )
    else:
        click.echo(report_again(folder, stored_loader(code), _output({}).options))


def _output(flags: dict[str, Any]) -> "Output":
    """Takes its own flags out of `flags`. What is left are keys of [run]."""
    from cardsim_parallel.cli.output import Output

    own = ("cluster", "quiet", "as_json", "accept_changed_code")
    return Output(**{name: flags.pop(name) for name in own if name in flags})


def _exit_as_signalled(signal: int | None) -> None:
    if signal:
        sys.exit(128 + signal)


COMMANDS = [init, run, resume, verify, sweep, report]
