"""Where the commands that play write, and what they print when they are done."""

import sys
from pathlib import Path
from typing import Any

import click

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.shard import Shard
from cardsim_parallel.jobs import commands
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.report.text import render
from cardsim_parallel.storage.folder import Destination
from cardsim_parallel.storage.json_text import json_text


class Printer:
    """The engine's options as a command's flags give them, and the printing of its state."""

    def __init__(self, flags: dict[str, Any]) -> None:
        """Take its own flags out of `flags`. What is left there are keys of [run]."""
        quiet = flags.pop("quiet", False)
        self._as_json = flags.pop("as_json", False)
        self.options = Options(
            cluster=flags.pop("cluster", None),
            progress=not quiet,
            accept_changed_code=flags.pop("accept_changed_code", False),
            notify=_stay_silent if quiet else notify,
            **click.get_current_context().ensure_object(dict),
        )

    def start(self, job: Job, folder: Destination) -> None:
        """Play a job into a folder, and print how it ended."""
        state = commands.start(job, folder, self.options, self.announce)
        exit_if_stopped(state)

    def announce(self, state: JobState) -> None:
        """Print a job's results as text or as JSON. Beside JSON, unfinished ones get a notice."""
        if not self._as_json:
            click.echo(render(state.display.text(), sys.stdout.encoding))
            return
        click.echo(json_text(state.summary()), nl=False)
        if not state.complete:
            self.options.notify(render(state.display.text()))


def _stay_silent(message: str) -> None:
    pass


def destination(
    out: Path | None, force: bool, usual_name: str = "", shard: str | None = None
) -> Destination:
    """Choose the results folder, and what becomes of a run that is already there.

    Args:
        out: The folder that `--out` names, if it was given.
        force: Whether `--out` may replace another run.
        usual_name: What to call the folder under results/, without `--out`.
        shard: The K/N of `--shard`, whose K is added to the usual name.
    """
    if out is not None:
        if force:
            return Destination(out, "replace")
        return Destination(out, "refuse")
    if shard is not None:
        usual_name += f"_shard_{Shard.read(shard).number}"
    name = usual_name.strip(".") or "run"
    return Destination(Path("results", name), "move-aside")


def exit_if_stopped(state: JobState) -> None:
    """If a signal stopped the job, exit with the code that shells give for that signal."""
    if state.signal:
        sys.exit(128 + state.signal)
