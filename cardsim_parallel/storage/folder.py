"""A results folder: locked while in use, written atomically, and careful of other people's files.

run.json lists the files that are ours. No other file is ever replaced, moved or removed.
"""

import contextlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.storage.checkpoint import read_checkpoint

RUN_INFO = "run.json"
SUMMARY = "summary.json"
CONFIG = "config.toml"
LOCK = ".cardsim.lock"


class Destination(NamedTuple):
    path: Path
    if_occupied: Literal["move-aside", "refuse", "replace"]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.info = read_run_info(path)

    @property
    def files(self) -> list[str]:
        names: list[str] = self.info.setdefault("files", [])
        return names

    def is_foreign(self, name: str) -> bool:
        return name not in self.files and os.path.lexists(self.path / name)

    def adopt(self, *names: str) -> None:
        """List files before they exist, so that a kill leaves none that looks foreign."""
        if new := [name for name in (RUN_INFO, *names) if name not in self.files]:
            self.files.extend(dict.fromkeys(new))
            self.save_info()

    def save_info(self) -> None:
        self._replace(RUN_INFO, json.dumps(self.info, indent=2).encode() + b"\n", durable=False)

    def write(self, name: str, content: bytes, durable: bool = False) -> None:
        """`durable` waits for the disk, so that the file survives a power cut."""
        self.adopt(name)
        self._replace(name, content, durable)

    def remove(self, names: Iterable[str]) -> None:
        # The summary goes first, since it vouches for the rest; the list of our files, last.
        for name in sorted(names, key=lambda name: (name != SUMMARY, name == RUN_INFO)):
            path = self.path / name
            if path.is_dir() and not path.is_symlink():  # a point of a sweep
                with locked(path) as inner:
                    inner.remove(inner.files)
                (path / LOCK).unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # it stays if the user keeps files there
                    path.rmdir()
            else:
                path.unlink(missing_ok=True)

    def move_aside(self) -> Path:
        for number in itertools.count(1):
            aside = self.path.with_name(f"{self.path.name}.{number}")
            with contextlib.suppress(FileExistsError):
                aside.mkdir()
                break
        for name in sorted(self.files, key=lambda name: name == RUN_INFO):
            with contextlib.suppress(FileNotFoundError):
                (self.path / name).rename(aside / name)
        return aside

    def _replace(self, name: str, content: bytes, durable: bool) -> None:
        draft = self.path / f".cardsim.{name}.tmp"
        try:
            with draft.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(self.path / name)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(self.path / name)) from None


def read_run_info(path: Path) -> dict[str, Any]:
    """Empty unless the folder's run.json is ours."""
    try:
        info: dict[str, Any] = json.loads((path / RUN_INFO).read_bytes())
        plain = all(name == Path(name).name and name.strip(".") for name in info["files"])
        return info if plain and "cardsim_parallel" in info else {}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Folder]:
    lock = FileLock(path / LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another process; wait for it, or choose another folder with --out"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be a results folder ({error.strerror})") from None
    try:
        yield Folder(path)
    finally:
        lock.release()


@contextlib.contextmanager
def write_errors() -> Iterator[None]:
    """A full or failing disk is a clear error, not a traceback."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.errno is None:
            raise
        raise RunError(f"{error.filename or 'cannot write'}: {error.strerror}") from error


@contextlib.contextmanager
def reopened(path: Path) -> Iterator[Folder]:
    """Lock a folder that holds a run already."""
    read_checkpoint(path)  # before locking, which would create the folder
    with locked(path) as folder:
        if not folder.files:
            raise InputError(
                f"{path / RUN_INFO} is damaged or missing, so the run's files are unknown; "
                f"`cardsim-par run {path / CONFIG}` plays it again"
            )
        yield folder


def make_room(
    folder: Folder,
    destination: Destination,
    names: Iterable[str],
    replaceable: bool,
    notify: Callable[[str], None],
) -> None:
    """Clear our earlier files away, for a run that will write `names`."""
    for name in (RUN_INFO, *names):
        if folder.is_foreign(name):
            raise InputError(
                f"{folder.path / name} is in the way, and no run is known to have written it; "
                "move it, or choose another folder with --out"
            )
    if replaceable or not folder.files or destination.if_occupied == "replace":
        folder.remove(folder.files)
    elif destination.if_occupied == "move-aside":
        notify(f"Moved the earlier results in {folder.path} to {folder.move_aside()}")
    else:
        raise InputError(
            f"{folder.path} holds another run, or an unfinished one; choose another folder, "
            "finish it with `cardsim-par resume`, or replace it with --force"
        )
    folder.info = {}
