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
    """Where results are to go, and what to do if others are there."""

    path: Path
    if_occupied: Literal["move-aside", "refuse", "replace"]


class Folder:
    """A results folder, with the contents of its run.json as `info`.

    Args:
        path: Where the folder is.
        lease: The lock that this process holds on it, if any. Changes are refused once it is lost.
    """

    def __init__(self, path: Path, lease: Lease | None = None) -> None:
        self.path = path
        self._lease = lease
        self.info = read_run_info(path)
        self.durable = False  # a run so short that it never syncs is cheaper to repeat than to sync
        self.was_put_back = False

    @property
    def files(self) -> list[str]:
        """The names of the files that are ours. Some may not exist."""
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
        """Tell whether something of this name is there, and is not ours."""
        return name not in self.files and os.path.lexists(self.path / name)

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to write where a file is that is not ours.

        A point's folder is checked by itself.
        """
        for name in names:
            if self.is_foreign(name) and not self._is_unused_point(name):
                raise InputError(
                    f"{self.path / name} is in the way, and no run is known to have written it; "
                    f"move it, or choose another folder with {advice.option('out')}"
                )

    def adopt(self, *names: str) -> None:
        """List files before they exist, so that a kill leaves none that looks foreign."""
        listed = set(self.files)
        new_names = []
        for name in (RUN_INFO, *names):
            if name not in listed:
                listed.add(name)
                new_names.append(name)
        if new_names:
            self.info.setdefault("cardsim_parallel", __version__)  # which marks run.json as ours
            self.files.extend(new_names)
            self.save_info()

    def has_no_results(self) -> bool:
        """Tell whether the folder is as a kill before the first checkpoint would leave it."""
        for folder in [self.path, *self.points]:
            if any((folder / name).exists() for name in (CHECKPOINT, GRID, LOOP)):
                return False
        # A folder that has lost its checkpoint may still hold what every trial gave.
        growing_files = [self.path / name for name in self.files if _grows(name)]
        if any(path.is_file() and path.stat().st_size for path in growing_files):
            return False
        if SUMMARY not in self.files:
            return True
        try:
            return not read_versioned(self.path / SUMMARY)["trials"]
        except (InputError, KeyError):
            return not (self.path / SUMMARY).exists()

    def trials_stored(self) -> int:
        """Count the trials that the folder's files tell of. It is 0 if they cannot be read."""
        trials, _ = self._progress()
        return trials

    def is_whole(self) -> bool:
        """Tell whether the folder holds all the trials that were asked for."""
        _, is_complete = self._progress()
        return is_complete

    def note_versions(self, versions: Mapping[str, str]) -> None:
        """Record the versions of Python and the libraries. The first that played here are kept."""
        self.info["versions"] = {**versions, **versions_in(self.info)}

    def record_timing(self, trials: int, workers: int, seconds: float) -> None:
        """Add to run.json how many trials one sitting played, and in how long."""
        timing = {"trials": trials, "workers": workers, "seconds": seconds}
        self.info.setdefault("timings", []).append(timing)
        self.info["workers"] = workers
        self.save_info()

    def record_checked(self, count: int) -> None:
        """Add to the number of results that have been checked against a fresh process."""
        earlier = self.info.get("checked")
        if not isinstance(earlier, int):
            earlier = 0
        self.info["checked"] = count + earlier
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
        """Write files that belong together: all of them or, if the disk is full, none.

        Args:
            contents: The bytes of each file, by its name.
            with_drafts: Further files to put in place, whose drafts have been written already.
        """
        self.adopt(*contents)
        self._replace(contents, with_drafts)

    def make_durable(self) -> None:
        """Wait until its files would survive a power cut, and do so for every file from now on."""
        if self.durable:
            return
        self.durable = True
        for name in self.files:
            path = self.path / name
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
        """Delete these files, and the results in these points' folders."""
        self.check_held()
        names = list(names)
        points = set(self.points)
        if SCORE in names:  # first, since it alone may refuse to go
            remove_score(self.path / SCORE)
        for name in sorted(names, key=_removal_rank):
            path = self.path / name
            if path in points:
                _delete_results(path)
            else:
                discard(path)

    def remove_outdated(self, current: Iterable[str], endings: tuple[str, ...]) -> None:
        """Remove the files with these endings that earlier results left, except `current`."""
        with_ending = {name for name in self.files if name.endswith(endings)}
        self.remove(with_ending - set(current))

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
        self.info = read_run_info(self.path)
        self.was_put_back = True
        _delete_results(aside)

    def discard_replaced(self) -> None:
        """Delete the results that were set aside, if those that replace them are whole."""
        replaced = self._replaced()
        if replaced and self.is_whole():
            self.make_durable()
            for path in replaced:
                _delete_results(path)

    def renew_growing_files(self) -> None:
        """Make new copies of the files that grow in place, which their last owner may have open."""
        for name in self.files:
            path = self.path / name
            if path.is_dir():
                Folder(path).renew_growing_files()
            elif _grows(path.name) and path.is_file():
                renew(path)

    def finish_moving(self) -> None:
        """End a move that was cut short. If the run has arrived, its files here are only links."""
        name = self.info.pop(MOVED_TO, None)
        if not name:
            return
        if name.startswith(REPLACED):
            aside = self.path / name
        else:
            aside = self.path.parent / name
        if (aside / RUN_INFO).exists():
            self.remove(self.files)
            self.info = {}
        else:
            self.save_info()

    def _is_unused_point(self, name: str) -> bool:
        """Tell whether this is the name of a point's folder that has no run.json of ours."""
        path = self.path / name
        return name.startswith(POINT) and path.is_dir() and not read_run_info(path)

    def _move_to(self, choices: Iterator[Path]) -> Path:
        """Move the results to the first of these paths that is free, and return that path.

        After a kill the results are whole, here or there.
        """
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
        """List the folders of the results that have been set aside."""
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
        """Link or copy our files into the folder `target`, which is made if it is missing."""
        make_folder(target)
        points = set(self.points)
        for name in self.files:
            path = self.path / name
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


def _removal_rank(name: str) -> int:
    """Give a file's turn to be deleted. The lowest goes first."""
    if name == SUMMARY:  # it vouches for the rest
        return 0
    if name == RUN_INFO:  # it says which of the rest are ours
        return 2
    return 1


def _delete_results(path: Path) -> None:
    """Delete our files, and their folder too unless the user keeps files there."""
    folder = Folder(path)
    hidden_files = [file.name for file in path.glob(".cardsim.*") if file.is_file()]
    folder.remove([*folder.files, *hidden_files])
    with contextlib.suppress(OSError):
        path.rmdir()


def versions_in(info: Mapping[str, Any]) -> dict[str, str]:
    """Give the versions of Python and of the libraries that played a folder's first trials."""
    found = info.get("versions", library_versions_of_1_1(info))
    if not isinstance(found, dict):
        return {}
    return {name: version for name, version in found.items() if isinstance(version, str)}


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
        taken_over = []
        if lease.took_over:
            taken_over.append(path)
        for other in _sweep_or_points(folder):
            with _refusing_if_unusable(other):
                if check_unused(other):
                    taken_over.append(other)
        with write_errors():
            for taken_path in taken_over:
                Folder(taken_path).renew_growing_files()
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


def _sweep_or_points(folder: Folder) -> list[Path]:
    """Give the folder of its sweep, if this is a point. Otherwise give those of its own points."""
    path = folder.path.absolute()
    if path.name in read_run_info(path.parent).get("files", ()):
        return [path.parent]
    return folder.points


@contextlib.contextmanager
def _refusing_if_unusable(path: Path) -> Iterator[None]:
    """Turn a failure to make or lock the folder at `path` into an InputError."""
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
