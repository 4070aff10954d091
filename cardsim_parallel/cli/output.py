"""Where the commands that play write, and what they print when they are done."""

import sys
from pathlib import Path
from typing import Any

import click

from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.shard import Shard
from cardsim_parallel.jobs import commands
from cardsim_parallel.notices import notify
from cardsim_parallel.report.text import render
from cardsim_parallel.storage.folder import Destination
from cardsim_parallel.storage.json_text import json_text


class Output:
    def __init__(self, flags: dict[str, Any]) -> None:
        """Take its own flags out of `flags`. What is left there are keys of [run]."""
        quiet, self._as_json = flags.pop("quiet", False), flags.pop("as_json", False)
        self.options = Options(
            cluster=flags.pop("cluster", None),
            progress=not quiet,
            accept_changed_code=flags.pop("accept_changed_code", False),
            notify=(lambda message: None) if quiet else notify,
            **click.get_current_context().ensure_object(dict),
        )

    def start(self, job: Job, folder: Destination) -> None:
        exit_if_stopped(commands.start(job, folder, self.options, self.announce))

    def announce(self, state: JobState) -> None:
        if not self._as_json:
            click.echo(render(state.display.text(), sys.stdout.encoding))
            return
        click.echo(json_text(state.summary()), nl=False)
        if not state.complete:
            self.options.notify(render(state.display.text()))


def destination(
    out: Path | None, force: bool, usual_name: str = "", shard: str | None = None
) -> Destination:
    if out is None and shard is not None:
        usual_name += f"_shard_{Shard.read(shard).number}"
    if out is None:
        return Destination(Path("results", usual_name.strip(".") or "run"), "move-aside")
    return Destination(out, "replace" if force else "refuse")


def exit_if_stopped(state: JobState) -> None:
    if state.signal:
        sys.exit(128 + state.signal)
