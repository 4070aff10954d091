"""What runs, studies and sweeps return, and opening their folders."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from cardsim_parallel.basics.arrays import Array, Bytes
from cardsim_parallel.casino.config import GAMES, MAIN_KEYS
from cardsim_parallel.content import Table
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.errors import InputError
from cardsim_parallel.jobs.grid_display import array_columns
from cardsim_parallel.jobs.single_display import HEADER, score_lines
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.older.folders import summary_of_sweep_1_0
from cardsim_parallel.parallel.signals import pass_on
from cardsim_parallel.report.drawing import load_plots
from cardsim_parallel.report.grid_pictures import figure_panel
from cardsim_parallel.report.grid_tables import PAGE_WIDTH, grid_table, screen_width
from cardsim_parallel.report.page import table_html
from cardsim_parallel.report.paper import latex, markdown, paper_table
from cardsim_parallel.report.text import render
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import Figure, figure_columns, flat_figures
from cardsim_parallel.storage.formats import (
    GRID,
    SUMMARY,
    is_sweep_of_1_0,
    read_job,
    read_versioned,
    refuse_loop,
    score_line_size,
    where_replaced,
)
from cardsim_parallel.storage.score import SCORE, map_score, score_holders
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.studies.conditions import decoded, encoded, read_conditions
from cardsim_parallel.studies.planning import values_file

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run`, `study`, `sweep`, `resume` and `load` return. It prints as a table.

    Attributes:
        summary: What summary.json holds. Shares are fractions, and `x_se` (or `se`) is a standard
            error.
        score: score.txt as uint8 ASCII, with a row for each shoe; None if there is none. When it is
            on disk it is mapped, and read only as it is used.
        folder: The results folder; None if the results were kept in memory.
        rows: A flat dict for each condition of a study or sweep, or one for a run, ready for
            `pandas.DataFrame`. A figure `x` comes with `x_se`, and its 95% interval as `x_low` and
            `x_high`. For a figure that is an array, each of those is an array.
    """

    summary: dict[str, Any]
    score: Bytes | None
    folder: Path | None
    rows: list[dict[str, Any]] = field(default_factory=list)
    _kept: Mapping[str, bytearray] = field(default_factory=dict)
    _checksums: Mapping[str, tuple[int, str]] = field(default_factory=dict)  # with sizes, by file

    def values(self, row: int | Mapping[str, Any] = 0) -> dict[str, Array]:
        """Every trial's figures, by name, from a study with `keep=True`.

        A trial that raised an error is left out. A figure that it lacked is NaN. An array has a row
        for each trial.

        Args:
            row: One of `rows`, or its place among them, or enough of a condition to pick it out.
        """
        if not self.summary.get("values") or "kind" not in self.summary:
            raise InputError("only a study with keep=True keeps the values of its trials")
        kept = self.summary["values"][self._place(row)]
        points_by_array = kept.get("points", {})
        names = sorted(kept["types"])  # as in a row of the file
        width = sum(points_by_array.get(name, 1) for name in names)
        flat = self._read_values(kept["file"], kept["rows"] * width)
        table = flat.reshape(kept["rows"], width)
        columns = {}
        start = 0
        for name in names:
            if name in points_by_array:
                stop = start + points_by_array[name]
                columns[name] = table[:, start:stop]
            else:
                stop = start + 1
                columns[name] = table[:, start]
            start = stop
        return {name: columns[name].astype(kind) for name, kind in kept["types"].items()}

    def _read_values(self, file: str, count: int) -> Array:
        """Give the first `count` numbers of a file of values, from the folder or from memory."""
        if self.folder:
            size, checksum = self._checksums.get(file, (0, ""))
            return _checked_values(self.folder / file, size, checksum)[:count]
        return np.frombuffer(self._kept.get(file, b""), "<f8", count)

    def plot(self, figure: str | None = None) -> "matplotlib.figure.Figure":
        """Plot a figure of a study or a sweep as its report does, with 95% intervals.

        Args:
            figure: Its name, such as "bias" or "bias_diff"; by default, the first.
        """
        summary = self._grid_summary()
        if figure is None:
            figure = next(iter(summary["figures"]), "")
        panel = figure_panel(summary, figure)
        drawn: matplotlib.figure.Figure = load_plots().figure_of(panel)
        return drawn

    def to_markdown(self, figures: Iterable[str] | None = None) -> str:
        """Give the table of a study or a sweep as a paper has it, with errors in brackets.

        Args:
            figures: Those to show, such as `["bias", "bias_diff"]`; by default, as it prints.
        """
        return markdown(paper_table(self._grid_summary(), figures))

    def to_latex(self, figures: Iterable[str] | None = None) -> str:
        """Give the same table as `to_markdown`, as a `tabular` that needs no package."""
        return latex(paper_table(self._grid_summary(), figures))

    def _grid_summary(self) -> dict[str, Any]:
        if self.summary.get("kind") not in ("study", "sweep"):
            raise InputError("only the result of a study or a sweep has such a table or plot")
        return self.summary

    def __repr__(self) -> str:
        return render([self._table(screen_width())], getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        return table_html(self._table(PAGE_WIDTH))

    def _unmap(self, path: Path) -> None:
        """Copy its score into memory, if that is mapped from the file at `path`."""
        if not isinstance(self.score, np.memmap):
            return
        if Path(self.score.filename or "").resolve() == path.resolve():
            object.__setattr__(self, "score", np.array(self.score))

    def _place(self, row: int | Mapping[str, Any]) -> int:
        """Find the place among `rows` of the one that `values` was asked for."""
        if not isinstance(row, Mapping):
            return range(len(self.rows))[row]  # as a list would: from the end, or IndexError
        wanted = {key: _as_in_rows(value) for key, value in row.items()}
        places = [i for i, own in enumerate(self.rows) if own is row]
        if not places:
            places = [i for i, own in enumerate(self.rows) if _matches(own, wanted)]
        if len(places) == 1:
            return places[0]
        raise InputError(
            f"{len(places)} rows match {dict(row)}; give one of result.rows, or its place"
        )

    def _table(self, width: int) -> Table:
        if "game" in self.summary:
            return _run_table(self.summary)
        return grid_table(self.summary, width)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run, a study or a sweep, finished or not; or one of `protect`.

    It needs no code, and runs none.

    Examples:
        >>> from cardsim_parallel import run
        >>> _ = run({"game": {"name": "baccarat"}}, shoes=100, seed=1, out="saved")
        >>> load("saved").score.shape
        (100, 104)
    """
    path = Path(folder)
    refuse_loop(path)
    if is_sweep_of_1_0(path):
        return _result(_summary_of_points(path), path, read_job(path))
    replaced = where_replaced(path)
    if replaced and not (path / SUMMARY).exists():
        raise InputError(f"{path} holds no results yet; {replaced}")
    summary = read_versioned(path / SUMMARY)  # first: a live job's checkpoint is never behind it
    if summary.get("kind") == "protection":
        return _result(summary, path, StoredJob("protection", {}))
    stored = read_job(path)
    if stored.spoiled:
        notify(f"{path}: {advice.spoiled(stored.spoiled)}.")
    if stored.kind == "run":
        return _result(summary, path, stored, _stored_score(path, summary, stored))
    conditions = stored.recipe.get("points") or stored.recipe["conditions"]
    if len(summary.get("rows", ())) != len(conditions):
        raise InputError(f"{path / SUMMARY} disagrees with {GRID}; `resume` rewrites it")
    return _result(summary, path, stored)


def _stored_score(folder: Path, summary: Mapping[str, Any], stored: StoredJob) -> Bytes | None:
    """Map the lines of a run's score that its summary covers; or give None, if it has no score."""
    trials = summary.get("trials")
    width = stored.recipe["score_width"]
    if not isinstance(trials, int) or not 0 <= trials <= stored.trials:
        raise InputError(f"{folder / SUMMARY} disagrees with the checkpoint; `resume` rewrites it")
    if not width:
        return None
    return map_score(folder / SCORE, trials, width, score_line_size(stored.recipe))


def result_of(state: JobState) -> Result:
    """Give a job's Result. If a signal stopped it, that signal now takes its course."""
    job = state.job
    if state.signal:
        notice = f"Stopped after {state.trials:,} {job.plan.labels.unit}s"
        if state.folder and job.goes_on_when_repeated:
            notice += "; the same call goes on"
        elif state.folder:
            notice += f"; {advice.command('resume', state.folder)} goes on"
        pass_on(state.signal, f"{notice}.", state.complete)
    score = None
    if job.kind == "run":
        score = score_lines(state)
    return _result(state.summary(), state.folder, state.stored, score, state.rows_in_memory)


def _result(
    summary: dict[str, Any],
    folder: Path | None,
    stored: StoredJob,
    score: Bytes | None = None,
    kept: Mapping[str, bytearray] | None = None,
) -> Result:
    """Make a Result. `kept` has the files of values, by name, if they are in memory."""
    rows = _rows(summary, stored)
    checksums = {}
    for key, run in stored.runs.items():
        checksums[values_file(key)] = (run.rows_size, run.rows_digest)
    result = Result(summary, score, folder, rows, kept or {}, checksums)
    score_holders.add(result)
    return result


def _rows(summary: dict[str, Any], stored: StoredJob) -> list[dict[str, Any]]:
    """Make `Result.rows` for any kind of job."""
    if stored.kind == "run":
        return [figure_columns(_run_figures(summary))]
    if stored.kind == "protection":
        return [figure_columns(flat_figures(cut, MAIN_KEYS)) for cut in summary["cuts"]]
    if stored.kind == "study":
        return _study_rows(summary, stored)
    return [dict(row) for row in summary["rows"]]


def _study_rows(summary: dict[str, Any], stored: StoredJob) -> list[dict[str, Any]]:
    # JSON has no tuples or infinity, but the recipe has.
    conditions = read_conditions(stored.recipe, or_name=True)
    rows = [row | condition for row, condition in zip(summary["rows"], conditions, strict=True)]
    for key in array_columns(summary):
        for row in rows:
            if row[key]:
                row[key] = np.array(row[key], float)
    return rows


def _as_in_rows(value: Any) -> Any:
    """Give a value of a condition as a row has it, where an object is known by its name."""
    if isinstance(value, np.generic):
        value = value.item()
    return decoded(encoded(value), or_name=True)


def _matches(row: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """Tell whether a row has all of the wanted values. Arrays match nothing."""
    scalars = {key: value for key, value in row.items() if not isinstance(value, np.ndarray)}
    return wanted.items() <= scalars.items()


def _checked_values(path: Path, size: int, checksum: str) -> Array:
    """Read the first `size` bytes of a file of values, which must have this checksum."""
    if path.is_file():
        content = np.fromfile(path, np.uint8, size)
    else:
        content = np.empty(0, np.uint8)
    if size and xxhash.xxh3_64_hexdigest(content.data) != checksum:
        raise InputError(
            f"{path} no longer holds this result's values: it is missing or damaged, or another "
            "study has replaced it. Open the folder again, or play the study again with force=True"
        )
    return content.view("<f8")


def _run_figures(summary: Mapping[str, Any]) -> dict[str, Figure]:
    figures = {key: value for key, value in summary.items() if key not in HEADER}
    if summary["game"] in GAMES:
        return flat_figures(figures, MAIN_KEYS)
    return flat_figures(figures, ())


def _run_table(summary: Mapping[str, Any]) -> Table:
    """Make the table that a single run prints as."""
    rows = [_figure_cells(key, figure) for key, figure in _run_figures(summary).items()]
    title = str(summary["game"])
    if "sitting" not in summary:
        title += f", seed {summary['seed']}"
    if not summary["complete"]:
        title += ", INCOMPLETE"
    if isinstance(summary.get("shard"), str):
        title += f", ONLY SHARD {summary['shard']}"
    return Table(title, ["Figure", "Value", "Std error"], rows)


def _figure_cells(key: str, figure: Figure) -> list[str]:
    """Give a figure's name, value and standard error, as text."""
    if not isinstance(figure, Estimate):
        return [key, _plain(figure), ""]
    if figure.se:
        return [key, figure.show(figure.value), figure.show_error()]
    return [key, str(figure), figure.show_error()]


def _summary_of_points(sweep: Path) -> dict[str, Any]:
    """Make the summary of a sweep of 1.0.0 from its `point-N` folders."""
    stored = read_job(sweep)
    results = [load(sweep / key) for key in stored.runs]
    conditions = [recipe["condition"] for recipe in stored.recipe["points"]]
    rows = [result.rows[0] for result in results]
    return summary_of_sweep_1_0(conditions, rows, _run_figures(results[0].summary))


def _plain(number: float | None) -> str:
    if number is None:
        return "-"
    if isinstance(number, int):
        return f"{number:,}"
    return f"{number:.6g}"
