"""A results folder: locked while in use, written atomically, and careful of other people's files.

run.json lists the files that are ours. No other file is ever replaced, moved or removed.
"""

import contextlib
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from cardsim_parallel import advice
from cardsim_parallel.errors import InputError
from cardsim_parallel.storage.checkpoint import (
    CHECKPOINT,
    GRID,
    LOOP,
    read_checkpoint,
    read_versioned,
)
from cardsim_parallel.storage.score import SCORE, remove_score
from cardsim_parallel.storage.whole_files import replace_files, sync_names, write_errors
from cardsim_parallel.usercode.changes import PYTHON
from cardsim_parallel.version import __version__

RUN_INFO = "run.json"
SUMMARY = "summary.json"
CONFIG = "config.toml"
LOCK = ".cardsim.lock"
REPLACED = "cardsim-replaced-"  # and a number: results that wait until others are whole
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
        self.was_put_back = False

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
        # A folder that has lost its checkpoint may still hold what every trial gave.
        kept = [self.path / x for x in self.files if x == SCORE or x.endswith((".bin", ".pickle"))]
        if any(path.is_file() and path.stat().st_size for path in kept):
            return False
        try:
            return SUMMARY not in self.files or not read_versioned(self.path / SUMMARY)["trials"]
        except (InputError, KeyError):
            return not (self.path / SUMMARY).exists()

    def trials_stored(self) -> int:
        return self._progress()[0]

    def is_whole(self) -> bool:
        return self._progress()[1]

    def note_versions(self, versions: Mapping[str, str]) -> None:
        """Record those of Python and the libraries. The first that played here are kept."""
        self.info["versions"] = {**versions, **versions_in(self.info)}

    def save_info(self) -> None:
        self._replace({RUN_INFO: json.dumps(self.info, indent=2).encode() + b"\n"})

    def write(self, name: str, content: bytes) -> None:
        self.write_all({name: content})

    def write_all(self, contents: Mapping[str, bytes], with_drafts: Iterable[Path] = ()) -> None:
        """Write files that belong together: all of them or, if the disk is full, none."""
        self.adopt(*contents)
        self._replace(contents, with_drafts)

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
            sync_names(self.path)
            sync_names(self.path.absolute().parent)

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
                _delete_results(path)
            else:
                path.unlink(missing_ok=True)

    def remove_outdated(self, current: Iterable[str], endings: tuple[str, ...]) -> None:
        """Remove the files with these endings that earlier results left, except `current`."""
        self.remove({name for name in self.files if name.endswith(endings)} - set(current))

    def move_aside(self) -> Path:
        """Move the results for good, to `<name>.1` or the next free number."""
        asides = (self.path.with_name(f"{self.path.name}.{n}") for n in itertools.count(1))
        aside = self._move_to(asides)
        for path in self._replaced():
            path.rename(aside / path.name)
        return aside

    def set_aside(self) -> Path:
        """Move the results into a folder within this one, until others have replaced them."""
        return self._move_to(self.path / f"{REPLACED}{n}" for n in itertools.count(1))

    def put_back(self, aside: Path) -> None:
        """Undo `set_aside`, in place of any results since."""
        self.remove(self.files)
        Folder(aside)._link_into(self.path)
        self.info, self.was_put_back = read_run_info(self.path), True
        _delete_results(aside)

    def discard_replaced(self) -> None:
        if (replaced := self._replaced()) and self.is_whole():
            self.make_durable()
            for path in replaced:
                _delete_results(path)

    def finish_moving(self) -> None:
        """Once a run has arrived in its new folder, its files here are only second names."""
        if name := self.info.pop(MOVED_TO, None):
            parent = self.path if name.startswith(REPLACED) else self.path.parent
            if (parent / name / RUN_INFO).exists():
                self.remove(self.files)
                self.info = {}
            else:
                self.save_info()

    def _move_to(self, choices: Iterator[Path]) -> Path:
        """Take the first that is free. After a kill the results are whole, here or there."""
        aside = next(path for path in choices if not os.path.lexists(path))
        draft = self.path / ".cardsim.moving"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            self._link_into(draft)
            self.info[MOVED_TO] = aside.name
            self.save_info()
            draft.rename(aside)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        try:
            self.finish_moving()
        except InputError:  # the score is held open, and nothing here has gone
            self.save_info()
            _delete_results(aside)
            raise
        return aside

    def _replaced(self) -> list[Path]:
        return [path for path in self.path.glob(f"{REPLACED}*") if read_run_info(path)]

    def _progress(self) -> tuple[int, bool]:
        """The trials that its files tell of, and whether those are all."""
        try:
            if LOOP in self.files:
                state = read_versioned(self.path / LOOP)["state"]
                return state["done"], state["done"] >= state["items"]
            summary = read_versioned(self.path / SUMMARY)
            return summary["trials"], summary["complete"]
        except (InputError, KeyError):
            return 0, False

    def _link_into(self, target: Path) -> None:
        target.mkdir(exist_ok=True)
        points = set(self.points)
        for path in (self.path / name for name in self.files):
            if path in points:
                Folder(path)._link_into(target / path.name)
            elif path.exists():
                try:
                    os.link(path, target / path.name)
                except OSError:  # a file system without links
                    shutil.copy2(path, target / path.name)

    def _replace(self, contents: Mapping[str, bytes], with_drafts: Iterable[Path] = ()) -> None:
        paths = {self.path / name: content for name, content in contents.items()}
        replace_files(paths, self.durable, with_drafts)


def _delete_results(path: Path) -> None:
    """And their folder, unless the user keeps files there."""
    folder = Folder(path)
    folder.remove([*folder.files, LOCK])
    with contextlib.suppress(OSError):
        path.rmdir()


def read_run_info(path: Path) -> dict[str, Any]:
    """Empty unless the folder's run.json is ours."""
    try:
        info: dict[str, Any] = json.loads((path / RUN_INFO).read_bytes())
        plain = all(name == Path(name).name and name.strip(".") for name in info["files"])
        return info if plain and "cardsim_parallel" in info else {}
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return {}


def versions_in(info: Mapping[str, Any]) -> dict[str, str]:
    """Of Python and the libraries that played a folder's first trials."""
    of_1_1 = {PYTHON: info.get("python"), "numpy": info.get("numpy")}
    found = info.get("versions", of_1_1)
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: version for name, version in pairs if isinstance(version, str)}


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
        with write_errors():
            folder.discard_replaced()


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
