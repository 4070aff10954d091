"""A single file that a user asks for. It replaces nothing without leave."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cardsim_parallel import advice
from cardsim_parallel.errors import InputError
from cardsim_parallel.storage.folder import write_errors


@contextlib.contextmanager
def new_file(path: Path, force: bool, kind: str) -> Iterator[Any]:
    """`kind` is "t" for text, or "b" for bytes."""
    try:
        file = path.open(("w" if force else "x") + kind, encoding="utf-8" if kind == "t" else None)
    except FileExistsError:
        raise InputError(
            f"{path} exists; choose another name, or replace it with {advice.switch('force')}"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror})") from None
    with write_errors(), file:
        yield file


def write_new_file(path: Path, content: bytes, force: bool) -> None:
    with new_file(path, force, "b") as file:
        file.write(content)
