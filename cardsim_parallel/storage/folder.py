"""A results folder: locked while in use, written atomically, and careful of other people's files.

run.json lists the files that are ours. No other file is ever replaced, moved or removed.
"""

import contextlib
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from cardsim_parallel import advice
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.storage.checkpoint import (
    CHECKPOINT,
    GRID,
    LOOP,
    read_checkpoint,
    read_versioned,
)
from cardsim_parallel.storage.score import SCORE, remove_score
from cardsim_parallel.version import __version__

RUN_INFO = "run.json"
SUMMARY = "summary.json"
CONFIG = "config.toml"
A_RUN = "another run, or an unfinished one"
LOCK = ".cardsim.lock"
# Windows will not replace a file while anyone is reading it. These add up to five seconds.
READER_PAUSES = [0.01 * 2**attempt for attempt in range(9)]
POINT = "point-"  # and a number from 1: the folder of a point of a sweep
MOVED_TO = "moved_to"  # in run.json, while a run is being moved aside


class Destination(NamedTuple):
    path: Path
    if_occupied: Literal["move-aside", "refuse", "replace"]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.info = read_run_info(path)
        self.durable = False  # a run so short that it never syncs is cheaper to repeat than to sync

    @property
    def files(self) -> list[str]:
        names: list[str] = self.info.setdefault("files", [])
        return names

    def is_foreign(self, name: str) -> bool:
        return name not in self.files and os.path.lexists(self.path / name)

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to write where a file is that is not ours.

        A point's folder is checked by itself.
        """
        for name in names:
            if self.is_foreign(name) and not (
                name.startswith(POINT)
                and (self.path / name).is_dir()
                and not read_run_info(self.path / name)
            ):
                raise InputError(
                    f"{self.path / name} is in the way, and no run is known to have written it; "
                    f"move it, or choose another folder with {advice.option('out')}"
                )

    def adopt(self, *names: str) -> None:
        """List files before they exist, so that a kill leaves none that looks foreign."""
        listed = set(self.files)
        if new := [name for name in (RUN_INFO, *names) if name not in listed]:
            self.info.setdefault("cardsim_parallel", __version__)  # which marks run.json as ours
            self.files.extend(dict.fromkeys(new))
            self.save_info()

    def has_no_results(self) -> bool:
        """As after a kill that came before the first checkpoint."""
        folders = [self.path, *self.points]
        if any((folder / name).exists() for folder in folders for name in (CHECKPOINT, GRID, LOOP)):
            return False
        try:
            return SUMMARY not in self.files or not read_versioned(self.path / SUMMARY)["trials"]
        except (InputError, KeyError):
            return not (self.path / SUMMARY).exists()

    def save_info(self) -> None:
        self._replace(RUN_INFO, json.dumps(self.info, indent=2).encode() + b"\n")

    def write(self, name: str, content: bytes) -> None:
        self.adopt(name)
        self._replace(name, content)

    def make_durable(self) -> None:
        """Wait until its files would survive a power cut, and do so for every file from now on."""
        if not self.durable:
            self.durable = True
            for path in (self.path / name for name in self.files):
                if path.is_dir():
                    Folder(path).make_durable()
                elif path.exists():
                    with path.open("ab") as file:
                        os.fsync(file.fileno())
            _sync_names(self.path)
            _sync_names(self.path.absolute().parent)

    @property
    def points(self) -> list[Path]:
        """A sweep's folders."""
        paths = (self.path / name for name in self.files)
        return [path for path in paths if path.is_dir() and not path.is_symlink()]

    def remove(self, names: Iterable[str]) -> None:
        names, points = list(names), set(self.points)
        if SCORE in names:  # first, since it alone may refuse to go
            remove_score(self.path / SCORE)
        # Then the summary, since it vouches for the rest; and the list of our files, last.
        for name in sorted(names, key=lambda name: (name != SUMMARY, name == RUN_INFO)):
            path = self.path / name
            if path in points:
                inner = Folder(path)
                inner.remove([*inner.files, LOCK])
                with contextlib.suppress(OSError):  # it stays if the user keeps files there
                    path.rmdir()
            else:
                path.unlink(missing_ok=True)

    def move_aside(self) -> Path:
        """To `<name>.1`, or the next free number. After a kill the run is whole, here or there."""
        draft = self.path / ".cardsim.moving"
        shutil.rmtree(draft, ignore_errors=True)
        self._link_into(draft)
        asides = (self.path.with_name(f"{self.path.name}.{n}") for n in itertools.count(1))
        aside = next(path for path in asides if not os.path.lexists(path))
        self.info[MOVED_TO] = aside.name
        self.save_info()
        draft.rename(aside)
        self.finish_moving()
        return aside

    def finish_moving(self) -> None:
        """Once a run has arrived in its new folder, its files here are only second names."""
        if name := self.info.pop(MOVED_TO, None):
            if (self.path.parent / name / RUN_INFO).exists():
                self.remove(self.files)
                self.info = {}
            else:
                self.save_info()

    def _link_into(self, target: Path) -> None:
        target.mkdir()
        points = set(self.points)
        for path in (self.path / name for name in self.files):
            if path in points:
                Folder(path)._link_into(target / path.name)
            elif path.exists():
                try:
                    os.link(path, target / path.name)
                except OSError:  # a file system without links
                    shutil.copy2(path, target / path.name)

    def _replace(self, name: str, content: bytes) -> None:
        draft = self.path / f".cardsim.{name}.tmp"
        try:
            with draft.open("wb") as file:
                file.write(content)
                if self.durable:
                    file.flush()
                    os.fsync(file.fileno())
            for pause in READER_PAUSES:
                with contextlib.suppress(PermissionError):
                    draft.replace(self.path / name)
                    break
                time.sleep(pause)
            else:
                draft.replace(self.path / name)
            if self.durable:
                _sync_names(self.path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, str(self.path / name)) from None


def _sync_names(folder: Path) -> None:
    """Put a folder's list of files on disk. Windows, and some file systems, have no way to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
    """A sweep and its points shut each other out: each takes its lock, then tries the others."""
    with _lock(path):
        folder = Folder(path)
        parent = path.absolute().parent
        if path.absolute().name in read_run_info(parent).get("files", ()):
            with _lock(parent, seconds=1):  # another point may be trying it just now
                pass
        for point in folder.points:
            if (point / LOCK).exists():
                with _lock(point):
                    pass
        with write_errors():
            folder.finish_moving()
        yield folder


@contextlib.contextmanager
def _lock(path: Path, seconds: float = 0) -> Iterator[None]:
    lock = FileLock(path / LOCK, timeout=seconds)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by another process; wait for it, or choose another folder with "
            f"{advice.option('out')}"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be a results folder ({error.strerror})") from None
    try:
        yield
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


def point_name(number: int) -> str:
    return f"{POINT}{number}"


def holds_first_release_sweep(path: Path) -> bool:
    """A sweep of 1.0.0 has only its points."""
    return holds_grid(path) and not (path / GRID).exists()


def holds_grid(path: Path) -> bool:
    """A study or a sweep."""
    return (path / GRID).is_file() or point_name(1) in read_run_info(path).get("files", ())


@contextlib.contextmanager
def reopened(path: Path) -> Iterator[Folder]:
    """Lock a folder that holds a run, a study or a sweep already."""
    if not holds_grid(path):
        read_checkpoint(path)  # before locking, which would create the folder
    with locked(path) as folder:
        if not folder.files:
            raise InputError(
                f"{path / RUN_INFO} is damaged or missing, so the run's files are unknown; "
                f"{advice.play_again(path)}"
            )
        yield folder


def make_room(
    folder: Folder,
    destination: Destination,
    names: Iterable[str],
    replaceable: bool,
    notify: Callable[[str], None],
    holding: str | None = None,
) -> None:
    """Clear our earlier files away, for a run that will write `names`.

    `holding` says what is there, if that is known not to be a run that could go on.
    """
    folder.check_free([RUN_INFO, *names])
    if replaceable or folder.has_no_results() or destination.if_occupied == "replace":
        folder.remove(folder.files)
    elif destination.if_occupied == "move-aside":
        notify(f"Moved the earlier results in {folder.path} to {folder.move_aside()}")
    else:
        going_on = f"go on with it by `{advice.command('resume', folder.path)}`, " * (not holding)
        raise InputError(
            f"{folder.path} holds {holding or A_RUN}; choose another folder, {going_on}or replace "
            f"it with {advice.switch('force')}"
        )
    folder.info = {}
