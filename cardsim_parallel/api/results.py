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
        widths = {name: kept.get("points", {}).get(name) for name in sorted(kept["types"])}
        width = sum(points or 1 for points in widths.values())
        count = kept["rows"] * width
        if self.folder:
            size, checksum = self._checksums.get(kept["file"], (0, ""))
            flat = _checked_values(self.folder / kept["file"], size, checksum)[:count]
        else:
            flat = np.frombuffer(self._kept.get(kept["file"], b""), "<f8", count)
        table, start, columns = flat.reshape(kept["rows"], width), 0, {}
        for name, points in widths.items():
            columns[name] = table[:, start : start + points] if points else table[:, start]
            start += points or 1
        return {name: columns[name].astype(kind) for name, kind in kept["types"].items()}

    def plot(self, figure: str | None = None) -> "matplotlib.figure.Figure":
        """Plot a figure of a study or a sweep as its report does, with 95% intervals.

        Args:
            figure: Its name, such as "bias" or "bias_diff"; by default, the first.
        """
        summary = self._grid_summary()
        panel = figure_panel(
            summary, next(iter(summary["figures"]), "") if figure is None else figure
        )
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
        if (
            isinstance(self.score, np.memmap)
            and Path(self.score.filename or "").resolve() == path.resolve()
        ):
            object.__setattr__(self, "score", np.array(self.score))

    def _place(self, row: int | Mapping[str, Any]) -> int:
        if not isinstance(row, Mapping):
            return range(len(self.rows))[row]
        given = {key: x.item() if isinstance(x, np.generic) else x for key, x in row.items()}
        wanted = {key: decoded(encoded(value), or_name=True) for key, value in given.items()}
        places = [i for i, own in enumerate(self.rows) if own is row] or [
            i for i, own in enumerate(self.rows) if _matches(own, wanted)
        ]
        if len(places) == 1:
            return places[0]
        raise InputError(
            f"{len(places)} rows match {dict(row)}; give one of result.rows, or its place"
        )

    def _table(self, width: int) -> Table:
        summary = self.summary
        if "game" not in summary:
            return grid_table(summary, width)
        rows = [
            [key, x.show(x.value) if x.se else str(x), x.show_error()]
            if isinstance(x, Estimate)
            else [key, _plain(x), ""]
            for key, x in _run_figures(summary).items()
        ]
        state = "" if summary["complete"] else ", INCOMPLETE"
        if isinstance(summary.get("shard"), str):
            state += f", ONLY SHARD {summary['shard']}"
        seed = "" if "sitting" in summary else f", seed {summary['seed']}"
        title = f"{summary['game']}{seed}{state}"
        return Table(title, ["Figure", "Value", "Std error"], rows)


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
    stored, score = read_job(path), None
    if stored.spoiled:
        notify(f"{path}: {advice.spoiled(stored.spoiled)}.")
    if stored.kind == "run":
        trials, width = summary.get("trials"), stored.recipe["score_width"]
        if not isinstance(trials, int) or not 0 <= trials <= stored.trials:
            raise InputError(
                f"{path / SUMMARY} disagrees with the checkpoint; `resume` rewrites it"
            )
        if width:
            score = map_score(path / SCORE, trials, width, score_line_size(stored.recipe))
    elif len(summary.get("rows", ())) != len(
        stored.recipe.get("points") or stored.recipe["conditions"]
    ):
        raise InputError(f"{path / SUMMARY} disagrees with {GRID}; `resume` rewrites it")
    return _result(summary, path, stored, score)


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
    if stored.kind == "run":
        rows = [figure_columns(_run_figures(summary))]
    elif stored.kind == "protection":
        rows = [figure_columns(flat_figures(cut, MAIN_KEYS)) for cut in summary["cuts"]]
    elif stored.kind == "study":  # JSON has no tuples or infinity, but the recipe has
        conditions = read_conditions(stored.recipe, or_name=True)
        rows = [row | condition for row, condition in zip(summary["rows"], conditions, strict=True)]
        for key in array_columns(summary):
            for row in rows:
                row[key] = row[key] and np.array(row[key], float)
    else:
        rows = list(map(dict, summary["rows"]))
    checksums = {values_file(key): (x.rows_size, x.rows_digest) for key, x in stored.runs.items()}
    result = Result(summary, score, folder, rows, kept or {}, checksums)
    score_holders.add(result)
    return result


def _matches(row: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    scalars = {key: x for key, x in row.items() if not isinstance(x, np.ndarray)}
    return wanted.items() <= scalars.items()


def _checked_values(path: Path, size: int, checksum: str) -> Array:
    content = np.fromfile(path, np.uint8, size) if path.is_file() else np.empty(0, np.uint8)
    if size and xxhash.xxh3_64_hexdigest(content.data) != checksum:
        raise InputError(
            f"{path} no longer holds this result's values: it is missing or damaged, or another "
            "study has replaced it. Open the folder again, or play the study again with force=True"
        )
    return content.view("<f8")


def _run_figures(summary: Mapping[str, Any]) -> dict[str, Figure]:
    figures = {key: value for key, value in summary.items() if key not in HEADER}
    return flat_figures(figures, MAIN_KEYS if summary["game"] in GAMES else ())


def _summary_of_points(sweep: Path) -> dict[str, Any]:
    stored = read_job(sweep)
    points = [load(sweep / key) for key in stored.runs]
    conditions = [point["condition"] for point in stored.recipe["points"]]
    rows = [point.rows[0] for point in points]
    return summary_of_sweep_1_0(conditions, rows, _run_figures(points[0].summary))


def _plain(number: float | None) -> str:
    return "-" if number is None else f"{number:,}" if isinstance(number, int) else f"{number:.6g}"
