"""The kept trials of a study, as a Result gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.shard import Shard
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.grid_tables import point_labels
from cardsim_parallel.stats.trial_log import ErrorSpan, TrialLog
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.studies.planning import values_file


@dataclass(frozen=True)
class KeptTrials:
    """Reads the files of a study's values.

    Attributes:
        in_memory: Without a folder, what each file would hold, by its name.
        checksums: With one, each file's size and checksum, likewise.
        errors: The trials that each file lacks, likewise.
    """

    summary: Mapping[str, Any]
    recipe: Mapping[str, Any]
    folder: Path | None
    in_memory: Mapping[str, bytearray]
    checksums: Mapping[str, tuple[int, str]]
    errors: Mapping[str, Sequence[ErrorSpan]]

    @classmethod
    def of(cls, state: JobState) -> "KeptTrials":
        """Give those of a study that has just been played."""
        errors = {}
        for run in state.condition_runs:
            if run.tally.log:
                errors[run.plan.rows_file] = run.tally.log.errors
        checksums = _checksums(state.stored)
        recipe = state.job.recipe
        return cls(state.summary(), recipe, state.folder, state.rows_in_memory, checksums, errors)

    @classmethod
    def in_folder(cls, summary: Mapping[str, Any], stored: StoredJob, path: Path) -> "KeptTrials":
        errors = {}
        for key, run in stored.condition_runs().items():
            if "log" in run.tally:
                errors[values_file(key)] = TrialLog.from_data(run.tally["log"]).errors
        return cls(summary, stored.recipe, path, {}, _checksums(stored), errors)

    def figures(self, place: int, count: int) -> dict[str, Array]:
        """Give a column of floats for each figure and point of a condition of so many trials."""
        has_figures = self._enter_errors(place, range(count), np.empty(count, object))
        columns = {}
        for name, values in self._figure_columns(place).items():
            columns[name] = np.full(count, np.nan)
            columns[name][has_figures] = values
        return columns

    def values(self, place: int) -> dict[str, Array]:
        """Give the figures of the trials that gave any, under the condition at this place."""
        types = self.summary["values"][place]["types"]
        stored = self._stored_figures(place)
        return {name: stored[name].astype(kind) for name, kind in types.items()}

    def table(self, places: Sequence[int], rows: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
        """Give every trial of the conditions at some places. `rows` are the result's."""
        counts = [rows[place]["trials"] for place in places]
        columns = {}
        for name in self.summary["conditions"]:
            columns[name] = np.repeat(_as_column([rows[place][name] for place in places]), counts)
        numbers = np.empty(sum(counts), np.int64)
        errors = np.full(sum(counts), None, object)
        figures = self._empty_figures(places, counts)
        start = 0
        for place, count in zip(places, counts, strict=True):
            own = slice(start, start + count)
            trials = range(self.first_trial, self.first_trial + count)
            numbers[own] = np.arange(trials.start, trials.stop)
            has_figures = self._enter_errors(place, trials, errors[own])
            for name, values in self._figure_columns(place).items():
                figures[name][own][has_figures] = values
            start += count
        columns[_free_name("i", [*columns, *figures])] = numbers
        for name, values in figures.items():
            columns[_free_name(name, list(columns))] = values
        columns[_free_name("error", list(columns))] = errors
        return columns

    @property
    def first_trial(self) -> int:
        """Its lowest `i`, which is 0 unless it is a shard."""
        run = self.recipe["run"]
        if not run.get("shard"):
            return 0
        block = self.recipe["study"].get("batch") or 1
        return Shard.read(run["shard"]).share(run["trials"], block, "trial").start

    def _empty_figures(self, places: Sequence[int], counts: list[int]) -> dict[str, Array]:
        """Make each figure's column. It is of true and false only if every trial gives it so."""
        true_or_false: dict[str, int] = {}  # by column: the trials that give it so
        for place in places:
            kept = self.summary["values"][place]
            for name, kind in kept["types"].items():
                for column in self._column_names(place, name):
                    true_or_false.setdefault(column, 0)
                    if kind == "bool":
                        true_or_false[column] += kept["rows"]
        figures: dict[str, Array] = {}
        for column, count in true_or_false.items():
            if count == sum(counts):
                figures[column] = np.zeros(sum(counts), bool)
            else:
                figures[column] = np.full(sum(counts), np.nan)
        return figures

    def _enter_errors(self, place: int, trials: range, errors: Array) -> Array:
        """Put each trial's error in its row of `errors`. Gives which trials have none."""
        kept = self.summary["values"][place]
        has_figures = np.ones(len(trials), bool)
        for start, stop, error in self.errors.get(kept["file"], ()):
            rows = slice(start - trials.start, stop - trials.start)
            errors[rows] = error
            has_figures[rows] = False
        if np.count_nonzero(has_figures) != kept["rows"]:
            raise InputError(
                "an earlier release stored this study, and did not note which of its trials "
                "failed; use values(), or play it again with force=True"
            )
        return has_figures

    def _figure_columns(self, place: int) -> dict[str, Array]:
        """Give the stored figures, with a column for each point of an array."""
        columns: dict[str, Array] = {}
        for name, values in self._stored_figures(place).items():
            points = [values]
            if values.ndim > 1:
                points = list(values.T)
            columns.update(zip(self._column_names(place, name), points, strict=True))
        return columns

    def _column_names(self, place: int, figure: str) -> list[str]:
        points = self.summary["values"][place].get("points", {}).get(figure)
        if points is None:
            return [figure]
        labels: Sequence[object] | None = point_labels(self.summary, figure, place)
        if not labels or len(set(labels)) < points:
            labels = range(points)
        return [f"{figure}[{label}]" for label in labels]

    def _stored_figures(self, place: int) -> dict[str, Array]:
        """Give views of a file's floats, by figure."""
        kept = self.summary["values"][place]
        points_by_array = kept.get("points", {})
        names = sorted(kept["types"])  # as in a row of the file
        width = sum(points_by_array.get(name, 1) for name in names)
        table = self._read(kept["file"], kept["rows"] * width).reshape(kept["rows"], width)
        figures = {}
        start = 0
        for name in names:
            stop = start + points_by_array.get(name, 1)
            if name in points_by_array:
                figures[name] = table[:, start:stop]
            else:
                figures[name] = table[:, start]
            start = stop
        return figures

    def _read(self, file: str, count: int) -> Array:
        """Give the first `count` numbers of a file, from the folder or from memory."""
        if self.folder is None:
            return np.frombuffer(self.in_memory.get(file, b""), "<f8", count)
        size, checksum = self.checksums.get(file, (0, ""))
        return _checked_values(self.folder / file, size, checksum)[:count]


def _checksums(stored: StoredJob) -> dict[str, tuple[int, str]]:
    """Give the size and the checksum of each of a study's files of values, by its name."""
    return {values_file(key): (run.rows_size, run.rows_digest) for key, run in stored.runs.items()}


def _checked_values(path: Path, size: int, checksum: str) -> Array:
    """Map the first `size` bytes of a file of values, which must have this checksum."""
    if not size:
        return np.empty(0)
    if path.is_file() and path.stat().st_size >= size:
        content = np.memmap(path, np.uint8, "r", shape=size)
        if xxhash.xxh3_64_hexdigest(content.data) == checksum:
            return np.asarray(content).view("<f8")
    raise InputError(
        f"{path} no longer holds this result's values: it is missing or damaged, or another "
        "study has replaced it. Open the folder again, or play the study again with force=True"
    )


def _as_column(values: list[Any]) -> Array:
    """Put a key's values in an array: of numbers if they all are such, and otherwise of objects."""
    kinds = set(map(type, values))
    if kinds == {bool} or kinds <= {int, float}:
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _free_name(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "_"
    return name
