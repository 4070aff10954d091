"""Commands that set up and play runs."""

from pathlib import Path
from types import ModuleType
from typing import Any

import click

from cardsim_parallel.cli import options
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.overrides import parse_vary, run_overrides
from cardsim_parallel.storage.whole_files import write_new_file


@click.command()
@click.argument("name", required=False)
def init(name: str | None) -> None:
    """Write a shipped config here; without NAME, list them."""
    shipped = _read_shipped_configs()
    if name is None:
        width = 2 + max(map(len, shipped))
        for stem, content in shipped.items():
            first_line = content.decode().splitlines()[0]
            description = first_line.lstrip("# ")
            click.echo(f"{stem:<{width}}{description}")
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
@options.layout
def run(
    config: Path,
    settings: dict[str, Any],
    code: ModuleType | None,
    out: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Play a config, print its summary, and write a results folder."""
    from cardsim_parallel.cli.output import Printer, destination
    from cardsim_parallel.registry import load_job

    output = Printer(flags)
    folder = destination(out, force, config.stem, flags["shard"])
    overrides = settings | run_overrides(**flags)
    job = load_job(config, overrides, code, folder)
    output.start(job, folder)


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
    """Finish an interrupted run, study, sweep or protect, or extend a finished one."""
    from cardsim_parallel.cli.output import Printer, exit_if_stopped
    from cardsim_parallel.jobs import commands
    from cardsim_parallel.registry import job_loader

    output = Printer(flags)
    loader = job_loader(code)
    outcome = commands.resume(
        folder, loader, output.options, output.announce, trials=trials, workers=workers
    )
    exit_if_stopped(outcome)


@click.command()
@options.folder
@options.code
@options.pool
def verify(folder: Path, code: ModuleType | None, workers: int | None, **flags: Any) -> None:
    """Play a folder's trials again; exit 0 only if its stored results agree."""
    from cardsim_parallel.cli.output import Printer
    from cardsim_parallel.jobs import commands
    from cardsim_parallel.registry import job_loader

    loader = job_loader(code)
    output = Printer(flags)
    click.echo(commands.verify(folder, loader, output.options, workers))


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
    from cardsim_parallel.cli.output import Printer, destination
    from cardsim_parallel.registry import load_sweep

    output = Printer(flags)
    folder = destination(out, force, f"{config.stem}_sweep", flags["shard"])
    varied = [parse_vary(flag) for flag in vary]
    overrides = settings | run_overrides(**flags)
    shown = None
    if figures:
        keys = ",".join(figures).split(",")
        shown = [key.strip() for key in keys]
    job = load_sweep(config, overrides, code, folder, varied=varied, compare=compare, figures=shown)
    output.start(job, folder)


@click.command()
@click.argument("folders", metavar="DIR...", type=options.PATH, nargs=-1, required=True)
@click.option("--out", metavar="DIR", type=options.PATH, required=True, help="The merged folder.")
@click.option("--force", is_flag=True, help="Let --out replace another run.")
@options.code
@options.accept_changed_code
@options.quiet
@options.as_json
def merge(
    folders: tuple[Path, ...], out: Path, force: bool, code: ModuleType | None, **flags: Any
) -> None:
    """Join the folders of every --shard into the results of one run."""
    from cardsim_parallel.cli.output import Printer, destination
    from cardsim_parallel.jobs import merge as merging
    from cardsim_parallel.registry import job_loader

    output = Printer(flags)
    loader = job_loader(code, needs_function=False)
    merging.merge(folders, destination(out, force), loader, output.options, output.announce)


@click.command()
@options.folder
@options.code
def report(folder: Path, code: ModuleType | None) -> None:
    """Write a folder's report.html and plots again."""
    from cardsim_parallel.cli.output import Printer
    from cardsim_parallel.jobs import commands
    from cardsim_parallel.registry import job_loader

    loader = job_loader(code, needs_function=False)
    output = Printer({})
    click.echo(commands.report(folder, loader, output.options))


COMMANDS = [init, run, resume, verify, sweep, merge, report]


def _read_shipped_configs() -> dict[str, bytes]:
    """Give the content of each shipped config by its name, in alphabetical order."""
    files = sorted(_shipped_configs().iterdir(), key=lambda file: file.name)
    return {file.stem: file.read_bytes() for file in files if file.name.endswith(".toml")}


def _shipped_configs() -> Path:
    """Find the folder that holds the shipped configs."""
    folder = Path(__file__).parents[1] / "configs"
    if folder.is_file():  # where git cannot make a link, it writes the link's target in a file
        folder = folder.parent / folder.read_text("utf-8").strip()
    if not folder.is_dir():
        raise InputError(
            "this copy was installed from a checkout without links, and lacks the shipped configs; "
            "take them from that checkout's configs folder"
        )
    return folder
