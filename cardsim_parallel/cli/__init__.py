"""The `cardsim-par` command. Commands import what they need when run, so --help is instant."""

import errno
import gc
import io
import itertools
import os
import signal
import sys
from typing import Any

import click

from cardsim_parallel.cli import inspecting, running, solving
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.version import __version__

LINE_WIDTH = 100
GROUPS = {
    "Simulate": running.COMMANDS,
    "Look at hands": inspecting.COMMANDS,
    "Find the odds, the best play and the best bets": solving.COMMANDS,
}


class Commands(click.Group):
    """Turns our errors into messages and exit codes, and lists the commands in groups."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with advice.in_shell():
                super().invoke(ctx)
            sys.stdout.flush()  # here, where a full disk can still be reported
        except InputError as error:
            notify(f"Error: {error}")
            ctx.exit(2)
        except RunError as error:
            notify(f"Error: {error}")
            ctx.exit(1)
        except KeyboardInterrupt:
            if ctx.obj:  # it owns the process. One more Ctrl-C would leave a traceback
                signal.signal(signal.SIGINT, signal.SIG_IGN)
            notify("Interrupted.")
            ctx.exit(128 + signal.SIGINT)
        except OSError as error:
            # click itself deals with a closed pipe.
            if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                raise
            notify(f"Error: cannot write: {error.strerror}")
            ctx.exit(1)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in GROUPS.items():
            with formatter.section(title):
                rows = [
                    (f"{command.name:<{width}}", command.get_short_help_str(LINE_WIDTH))
                    for command in commands
                ]
                formatter.write_dl(rows)


@click.group(
    cls=Commands,
    commands=list(itertools.chain.from_iterable(GROUPS.values())),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": LINE_WIDTH},
)
@click.version_option(__version__, prog_name="cardsim-par")
def cli() -> None:
    """Simulate baccarat, blackjack or a study of your own on every core, repeatably from a seed.

    \b
    To begin:
      cardsim-par init baccarat_8deck
      cardsim-par run baccarat_8deck.toml
    """


def _drop_unwritable_output() -> None:
    """Discard output that cannot be written. Python would try again as it exits, and complain."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main() -> None:
    # Start-up outweighs play in most runs: spare it BLAS's threads and the garbage collector.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        cli(prog_name="cardsim-par", obj={"owns_process": True})
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # one more Ctrl-C would leave a traceback
        _drop_unwritable_output()
        choice = sys.modules.get("cardsim_parallel.parallel.choice")
        if choice:  # without it, no workers were started
            choice.dismiss_workers()  # quicker than letting them exit politely
        gc.freeze()
