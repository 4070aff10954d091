"""Advice in the terms that the user is working in: flags in a shell, and arguments in Python."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

_in_shell = ContextVar("in_shell", default=False)


@contextlib.contextmanager
def in_shell() -> Iterator[None]:
    """Within this block, word all advice for the command line."""
    token = _in_shell.set(True)
    try:
        yield
    finally:
        _in_shell.reset(token)


def switch(name: str) -> str:
    """Write a switch that is on: `--force`, or `force=True`."""
    if _in_shell.get():
        return f"--{name.replace('_', '-')}"
    return f"{name}=True"


def option(name: str) -> str:
    """Write an option that takes a value: `--out`, or `out=`."""
    if _in_shell.get():
        return f"--{name}"
    return f"{name}="


def command(name: str, path: Path) -> str:
    """Write a command on a path: `cardsim-par resume DIR`, or `cardsim_parallel.resume('DIR')`."""
    if _in_shell.get():
        return f"cardsim-par {name} {_quoted_for_shell(path)}"
    return f"cardsim_parallel.{name}({str(path)!r})"


def _quoted_for_shell(path: Path) -> str:
    if sys.platform == "win32":
        return f'"{path}"'
    return shlex.quote(str(path))


def going_on(folder: Path, needs_code: bool) -> str:
    """Say how to resume a folder. With `needs_code`, the user must give their own code again."""
    how = command("resume", folder)
    if not needs_code:
        return f"To go on: {how}"
    if _in_shell.get():
        return f"To go on: {how} --code FILE.py"
    return f"To go on: {how}, with game="


def play_again(folder: Path) -> str:
    """Give the cure for a damaged folder."""
    config = folder / "config.toml"
    if config.exists():
        return f"`{command('run', config)}` plays it again"
    return f"start again with {switch('force')}"


def spoiled(cause: str) -> str:
    """Word the refusal of a folder whose results were found to be wrong."""
    return (
        f"its results were found to be wrong: {cause}. They are kept, but nothing goes on from "
        f"them; mend that, and choose another folder or start again with {switch('force')}"
    )
