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

from cardsim_parallel.basics.lease import InUse, Lease, check_unused
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.messages import advice
from cardsim_parallel.older.folders import library_versions_of_1_1
from cardsim_parallel.storage.formats import (
    CHECKPOINT,
    GRID,
    LOOP,
    POINT,
    REPLACED,
    RUN_INFO,
    SUMMARY,
    holds_job,
    read_job,
    read_run_info,
    read_versioned,
)
from cardsim_parallel.storage.score import SCORE, lost_folder, remove_score
from cardsim_parallel.storage.whole_files import (
    discard,
    draft_of,
    link_or_copy,
    make_folder,
    renew,
    replace_files,
    sync_names,
    write_errors,
)
from cardsim_parallel.version import __version__

# Keys of run.json.
MOVED_TO = "moved_to"  # while a run is being moved aside
IN_SWEEP = "written_by_sweep"
CONFIG_DIGEST = "config_digest"


class Destination(NamedTuple):
    path: Path
    if_occupied: Literal["move-aside", "refuse", "replace"]


class Folder:
    def __init__(self, path: Path, lease: Lease | None = None) -> None:
        self.path, self._lease = path, lease
        self.info = read_run_info(path)
        self.durable = False  # a run so short that it never syncs is cheaper to repeat than to sync
        self.was_put_back = False

    @property
    def files(self) -> list[str]:
        names: list[str] = self.info.setdefault("files", [])
        return names

    def check_held(self) -> None:
        """Call this before any change. A process that was suspended may have lost its folder."""
        if self._lease and self._lease.is_lost():
            raise lost_folder(self.path)

    def point(self, name: str) -> "Folder":
        """Give the folder of one of a sweep's points, which the same lease covers."""
        return Folder(self.path / name, self._lease)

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
        """Tell whether it is as a kill before the first checkpoint would leave it."""
        folders = [self.path, *self.points]
        if any((folder / name).exists() for folder in folders for name in (CHECKPOINT, GRID, LOOP)):
            return False
        # A folder that has lost its checkpoint may still hold what every trial gave.
        kept = [self.path / x for x in self.files if _grows(x)]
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

    def record_timing(self, trials: int, workers: int, seconds: float) -> None:
        timing = {"trials": trials, "workers": workers, "seconds": seconds}
        self.info.setdefault("timings", []).append(timing)
        self.info["workers"] = workers
        self.save_info()

    def record_checked(self, count: int) -> None:
        """Add to the number of results that have been checked against a fresh process."""
        earlier = self.info.get("checked")
        self.info["checked"] = count + (earlier if isinstance(earlier, int) else 0)
        self.save_info()

    def seconds_a_trial(self) -> float | None:
        """Give what one worker took in the longest sitting that has been recorded."""
        try:
            timing = max(self.info["timings"], key=lambda timing: timing["trials"])
            return float(timing["seconds"] * timing["workers"] / timing["trials"])
        except (LookupError, TypeError, ValueError, ZeroDivisionError):
            return None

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
                    with path.open("r+b") as file:
                        os.fsync(file.fileno())
            sync_names(self.path)
            sync_names(self.path.absolute().parent)

    @property
    def points(self) -> list[Path]:
        """The folders of a sweep's points."""
        paths = (self.path / name for name in self.files)
        return [path for path in paths if path.is_dir() and not path.is_symlink()]

    def remove(self, names: Iterable[str]) -> None:
        self.check_held()
        names, points = list(names), set(self.points)
        if SCORE in names:  # first, since it alone may refuse to go
            remove_score(self.path / SCORE)
        # Then the summary, since it vouches for the rest; and the list of our files, last.
        for name in sorted(names, key=lambda name: (name != SUMMARY, name == RUN_INFO)):
            path = self.path / name
            if path in points:
                _delete_results(path)
            else:
                discard(path)

    def remove_outdated(self, current: Iterable[str], endings: tuple[str, ...]) -> None:
        """Remove the files with these endings that earlier results left, except `current`."""
        self.remove({name for name in self.files if name.endswith(endings)} - set(current))

    def move_aside(self) -> Path:
        """Move the results for good, to `<name>.1` or the next free number."""
        asides = (self.path.with_name(f"{self.path.name}.{n}") for n in itertools.count(1))
        aside = self._move_to(asides)
        for path in self._replaced():
            self.check_held()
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

    def renew_growing_files(self) -> None:
        """Make new copies of the files that grow in place, which their last owner may have open."""
        for path in (self.path / name for name in self.files):
            if path.is_dir():
                Folder(path).renew_growing_files()
            elif _grows(path.name) and path.is_file():
                renew(path)

    def finish_moving(self) -> None:
        """End a move that was cut short. If the run has arrived, its files here are only links."""
        if name := self.info.pop(MOVED_TO, None):
            parent = self.path if name.startswith(REPLACED) else self.path.parent
            if (parent / name / RUN_INFO).exists():
                self.remove(self.files)
                self.info = {}
            else:
                self.save_info()

    def _move_to(self, choices: Iterator[Path]) -> Path:
        """Move to the first that is free. After a kill the results are whole, here or there."""
        aside = next(path for path in choices if not os.path.lexists(path))
        draft = draft_of(self.path / "moving")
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
        """Count the trials that its files tell of, and say whether those are all."""
        try:
            if LOOP in self.files:
                state = read_versioned(self.path / LOOP)["state"]
                return state["done"], state["done"] >= state["items"]
            summary = read_versioned(self.path / SUMMARY)
            return summary["trials"], summary["complete"]
        except (InputError, KeyError):
            return 0, False

    def _link_into(self, target: Path) -> None:
        make_folder(target)
        points = set(self.points)
        for path in (self.path / name for name in self.files):
            if path in points:
                Folder(path)._link_into(target / path.name)
            elif path.exists():
                link_or_copy(path, target / path.name)

    def _replace(self, contents: Mapping[str, bytes], with_drafts: Iterable[Path] = ()) -> None:
        self.check_held()
        paths = {self.path / name: content for name, content in contents.items()}
        replace_files(paths, self.durable, with_drafts)


def _grows(name: str) -> bool:
    """Tell whether it is a file with something of every trial."""
    return name == SCORE or name.endswith((".bin", ".pickle"))


def _delete_results(path: Path) -> None:
    """Delete our files, and their folder too unless the user keeps files there."""
    folder = Folder(path)
    folder.remove(
        [*folder.files, *(file.name for file in path.glob(".cardsim.*") if file.is_file())]
    )
    with contextlib.suppress(OSError):
        path.rmdir()


def versions_in(info: Mapping[str, Any]) -> dict[str, str]:
    """Give the versions of Python and of the libraries that played a folder's first trials."""
    found = info.get("versions", library_versions_of_1_1(info))
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: version for name, version in pairs if isinstance(version, str)}


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Folder]:
    """Lock a folder. A sweep and its points shut each other out, so each also tries the others."""
    with _refusing_if_unusable(path):
        path.mkdir(parents=True, exist_ok=True)
        lease = Lease(path)
    try:
        with _refusing_if_unusable(path):
            lease.guard()
        folder = Folder(path, lease)
        parent = path.absolute().parent
        is_point = path.absolute().name in read_run_info(parent).get("files", ())
        taken_over = [path] if lease.took_over else []
        for other in [parent] if is_point else folder.points:
            with _refusing_if_unusable(other):
                if check_unused(other):
                    taken_over.append(other)
        with write_errors():
            for each in taken_over:
                Folder(each).renew_growing_files()
            folder.finish_moving()
        yield folder
        with write_errors():
            folder.discard_replaced()
    except (OSError, InputError, RunError) as error:
        if lease.is_lost():  # which is the cause, whatever has failed
            raise lost_folder(path) from error
        raise
    finally:
        lease.release()


@contextlib.contextmanager
def _refusing_if_unusable(path: Path) -> Iterator[None]:
    try:
        yield
    except InUse as owner:
        raise InputError(
            f"{path} is in use by another process ({owner}); wait for it, or choose another folder "
            f"with {advice.option('out')}"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be a results folder ({error.strerror})") from None


def is_detached(sweep: Path, point: str) -> bool:
    """Tell whether a point has been resumed by itself, and so is no longer its sweep's to write."""
    info = read_run_info(sweep / point)
    return bool(info) and IN_SWEEP not in info and (sweep / GRID).exists()


@contextlib.contextmanager
def reopened(path: Path) -> Iterator[Folder]:
    """Lock a folder that holds a job already."""
    if not holds_job(path):
        read_job(path)  # which says why not. Locking would create the folder
    with locked(path) as folder:
        if not folder.files:
            raise InputError(
                f"{path / RUN_INFO} is damaged or missing, so the run's files are unknown; "
                f"{advice.play_again(path)}"
            )
        yield folder
