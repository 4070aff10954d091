"""Arguments and flags that several commands share."""

import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import click

from cardsim_parallel.inputs.overrides import parse_set

Command = TypeVar("Command", bound=Callable[..., Any])


class WholeNumber(click.types.IntParamType):
    """Takes 1000000, 1_000_000, 1,000,000 and 1e6."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value).strip()
        if re.fullmatch(r"\d{1,3}(,\d{3})+|-?\d+(_\d+)*(\.\d+)?([eE]\+?\d\d?)?", text):
            number = Decimal(text.replace(",", ""))
            if number == int(number):
                return int(number)
        self.fail(f"{value!r} is not a whole number", param, ctx)


class Amount(click.types.FloatParamType):
    """Takes 10000, 10,000, $10,000, 7.50 and, for a share, 5%."""

    name = "X"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip().strip("$€£")
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
            text = text.replace(",", "")
        try:
            if text.endswith("%"):
                return float(text.removesuffix("%")) / 100
            return float(text)
        except ValueError:
            self.fail(f"{value!r} is not a number", param, ctx)


WHOLE = WholeNumber()
AMOUNT = Amount()

layout = click.option(
    "--layout",
    type=click.Choice(["rows", "columns", "bead-plate"], case_sensitive=False),
    help="Which way the shoes of your records run.",
)
PATH = click.Path(path_type=Path)


def _load_code(path: Path | None) -> ModuleType | None:
    if path is None:
        return None
    from cardsim_parallel.usercode.files import load_code

    return load_code(path)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Join decorators into one, as if they were written above a command in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


config = click.argument("config", type=PATH)
folder = click.argument("folder", metavar="DIR", type=PATH)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
settings = click.option(
    "--set",
    "settings",
    metavar="TABLE.KEY=VALUE",
    multiple=True,
    callback=lambda ctx, param, flags: dict(map(parse_set, flags)),
    help="Override a key of the config. May be repeated.",
)
force = click.option("--force", is_flag=True, help="Replace what is there.")
to_file = stacked(
    click.option("--out", metavar="FILE", type=PATH, help="[default: standard output]"), force
)
quiet = click.option("--quiet", is_flag=True, help="No progress or notices.")
code = click.option(
    "--code",
    metavar="FILE.py",
    type=PATH,
    callback=lambda ctx, param, path: _load_code(path),
    help="Load a study's function, or a game of your own, from this file.",
)
accept_changed_code = click.option(
    "--accept-changed-code", is_flag=True, help="Go on although that code has changed."
)
pool = stacked(
    click.option("--workers", type=WHOLE, help="Worker processes.  [default: every core]"),
    click.option("--cluster", metavar="tcp://HOST:PORT", help="Play on this dask cluster."),
    quiet,
)
seed = click.option("--seed", type=WHOLE, help="From 0 to 2^53 - 1.")
to_folder = stacked(
    click.option("--out", metavar="DIR", type=PATH, help="[default: under results/]"),
    click.option("--force", is_flag=True, help="Let --out replace another run."),
)
new_run = stacked(
    config,
    click.option("--shoes", "--trials", "trials", type=WHOLE, help="How many to play."),
    seed,
    click.option("--shard", metavar="K/N", help="Play only the Kth of N shares, for `merge`."),
    settings,
    code,
    accept_changed_code,
    to_folder,
    pool,
    as_json,
)
