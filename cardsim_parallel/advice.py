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
    token = _in_shell.set(True)
    try:
        yield
    finally:
        _in_shell.reset(token)


def switch(name: str) -> str:
    """`--force`, or `force=True`."""
    return f"--{name.replace('_', '-')}" if _in_shell.get() else f"{name}=True"


def option(name: str) -> str:
    """`--out`, or `out=`."""
    return f"--{name}" if _in_shell.get() else f"{name}="


def command(name: str, path: Path) -> str:
    """`cardsim-par resume DIR`, or `cardsim_parallel.resume('DIR')`."""
    if not _in_shell.get():
        return f"cardsim_parallel.{name}({str(path)!r})"
    quoted = f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))
    return f"cardsim-par {name} {quoted}"


def going_on(folder: Path, needs_code: bool) -> str:
    how = command("resume", folder)
    if needs_code:
        how = f"{how} --code FILE.py" if _in_shell.get() else f"{how}, with game="
    return f"To go on: {how}"


def play_again(folder: Path) -> str:
    """The cure for a damaged folder."""
    config = folder / "config.toml"
    return (
        f"`{command('run', config)}` plays it again"
        if config.exists()
        else f"start again with {switch('force')}"
    )


def spoiled(cause: str) -> str:
    """The refusal of a folder whose results were found to be wrong."""
    return (
        f"its results were found to be wrong: {cause}. They are kept, but nothing goes on from "
        f"them; mend that, and choose another folder or start again with {switch('force')}"
    )
