"""The folder of a `parfor(out=)`: its results so far, or their running total, as pickles."""

import hashlib
import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import cloudpickle
import msgspec
import numpy as np

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.errors import InputError
from cardsim_parallel.older.classes import Unpickler
from cardsim_parallel.storage.folder import Folder
from cardsim_parallel.storage.formats import LOOP, read_sealed, sealed
from cardsim_parallel.storage.pacing import Pacer
from cardsim_parallel.storage.score import AppendedFile
from cardsim_parallel.storage.whole_files import discard
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.code_record import CodeRecord

RESULTS = "results.pickle"
# They take turns, so that the one which the checkpoint names is never being written.
TOTALS = ("total-a.pickle", "total-b.pickle")
EARLY = "early.pickle"
LOOP_FILES = (LOOP, RESULTS, *TOTALS, EARLY)

# Results that ended while an earlier iteration was still running, by the `i` of their first.
Early: TypeAlias = dict[int, list[Any]]


class LoopState(msgspec.Struct):
    """The checkpoint of a loop, as parfor.json holds it."""

    seed: int
    reduces: bool
    seed_globals: bool
    code: CodeRecord
    items: int  # how many
    items_fingerprint: str
    done: int = 0
    file: str = ""  # that holds the results, or the total
    size: int = 0
    checksum: str = ""
    # What the first iterations gave, and then the same after each accepted change of the body.
    outlines: list[list[Outline]] = []
    first_error: tuple[int, str] | None = None  # that was recorded: its `i` and its cause
    seeding_version: int = 1
    early: str = ""  # the checksum of the file of early results, if there is one
    spoiled: str = ""  # why its results are wrong, if they have been found to be


class Progress(NamedTuple):
    """How far a loop has come."""

    done: int
    held: list[Any]  # all the results so far, or their total alone
    outlines: list[list[Outline]]
    first_error: tuple[int, str] | None


def read_loop_state(folder: Folder) -> LoopState | None:
    """Read the folder's checkpoint of a loop. None if it has none that is ours."""
    path = folder.path / LOOP
    if LOOP in folder.files and path.exists():
        return read_sealed(path, LoopState)
    return None


class LoopFiles:
    """Reads and writes a loop's files, in a folder that is locked. `open` comes first."""

    def __init__(self, folder: Folder, state: LoopState, copies_results: bool) -> None:
        """`copies_results` is for results that an iteration may change as they are written."""
        self._copies_results = copies_results
        self.folder = folder
        self.state = state
        self._pacer = Pacer(only_new_results=not state.reduces)
        self._results: AppendedFile | None = None

    def open(self) -> list[Any]:
        """Check for damage, then read the stored results or, for a reduction, their total."""
        state = self.state
        path = self.folder.path / (state.file or RESULTS)
        stored = []
        if not state.reduces:
            self._results = AppendedFile(path, state.size, state.checksum)
            self.folder.adopt(*LOOP_FILES)
            self._results.cut_back()
            with path.open("rb") as file:
                while file.tell() < state.size:
                    stored += Unpickler(file).load()
        elif state.done:
            content = b""
            if path.exists():
                content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() != state.checksum:
                raise InputError(f"{path} is damaged or missing; start again with force=True")
            stored = Unpickler(io.BytesIO(content)).load()
        self.folder.adopt(*LOOP_FILES)
        self.folder.make_durable()
        self.folder.write(LOOP, sealed(state))
        return stored

    def save_if_due(self, progress: Callable[[], Progress]) -> None:
        """Note that there are new results. `progress` is called only when they are to be saved."""
        self._pacer.note(lambda: self._snapshot(progress()))
        self._pacer.save_if_due()

    def catch_up(self) -> None:
        self._pacer.save_if_due()

    def read_early(self) -> Early:
        """Give the results that ended before their turn. If they are damaged, there are none."""
        path = self.folder.path / EARLY
        content = b""
        if self.state.early and path.is_file():
            content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.state.early:
            return {}
        return dict(Unpickler(io.BytesIO(content)).load())

    def save(self, progress: Progress, early: Early) -> None:
        """Save for the last time."""
        self._pacer.finish()
        if not early:
            self.state.early = ""  # or the checkpoint would name the file that is removed below
        write = self._snapshot(progress)
        write()
        if early:
            content = _pickled(list(early.items()))
            self.state.early = hashlib.sha256(content).hexdigest()
            self.folder.write_all({EARLY: content, LOOP: sealed(self.state)})
        elif (self.folder.path / EARLY).exists():
            self.folder.remove([EARLY])

    def close(self) -> None:
        self._pacer.close()

    def _snapshot(self, progress: Progress) -> Callable[[], None]:
        """Pickle what is to be saved, now. Returns a function that writes it, on any thread."""
        earlier = msgspec.structs.replace(
            self.state, outlines=progress.outlines, first_error=progress.first_error
        )
        if self._results:
            pieces = _pickled_in_pieces(progress.held[earlier.done : progress.done])
            if self._copies_results:
                pieces = [np.concatenate(pieces)]
            return partial(self._append_results, self._results, pieces, earlier, progress.done)
        content = _pickled(progress.held)
        return partial(self._write_total, content, earlier, progress.done)

    def _append_results(
        self, results: AppendedFile, pieces: list[Bytes], earlier: LoopState, done: int
    ) -> None:
        """Append pickled results to their file, and then write the checkpoint that counts them.

        Args:
            results: The file.
            pieces: The pickle of the results that it lacks.
            earlier: The state before these results.
            done: How many iterations are done, with these.
        """
        self.folder.check_held()
        results.append(pieces)
        state = msgspec.structs.replace(
            earlier, done=done, file=RESULTS, size=results.size, checksum=results.digest
        )
        self.state = state  # they are in their file now, even if what follows fails
        results.sync()
        self.folder.write(LOOP, sealed(state))

    def _write_total(self, content: bytes, earlier: LoopState, done: int) -> None:
        """Write a pickled total, then the checkpoint that names it, and then delete the last one.

        Args:
            content: The pickle of the total.
            earlier: The state that names the last total.
            done: How many iterations are in the new total.
        """
        self.folder.check_held()
        if earlier.file == TOTALS[0]:
            file = TOTALS[1]
        else:
            file = TOTALS[0]
        checksum = hashlib.sha256(content).hexdigest()
        self.folder.write(file, content)
        state = msgspec.structs.replace(
            earlier, done=done, file=file, size=len(content), checksum=checksum
        )
        self.folder.write(LOOP, sealed(state))
        self.state = state
        if earlier.file:
            discard(self.folder.path / earlier.file)


class _Pieces:
    """A file that keeps a view of whatever is written to it."""

    def __init__(self) -> None:
        self.views: list[Bytes] = []

    def write(self, piece: Any) -> None:
        self.views.append(np.frombuffer(pickle.PickleBuffer(piece).raw(), np.uint8))


def _pickled(values: list[Any]) -> bytes:
    return b"".join(piece.data for piece in _pickled_in_pieces(values))


def _pickled_in_pieces(values: list[Any]) -> list[Bytes]:
    """Pickle values. The pieces of a large array are its own memory, and not a copy."""
    # By name where that works, so that a script gets back its own classes.
    for dump in (pickle.dump, cloudpickle.dump):
        pieces = _Pieces()
        try:
            dump(values, pieces, protocol=5)
            return pieces.views
        except Exception as error:
            problem = error
    raise InputError(f"the results cannot be kept in a folder ({problem}); return plain values")
