"""What runs, studies and sweeps return, and opening their folders."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from cardsim_parallel import advice
from cardsim_parallel.arrays import Array, Bytes
from cardsim_parallel.casino.config import GAMES
from cardsim_parallel.engine.grid.model import GridOutcome
from cardsim_parallel.engine.grid.rows import figure_columns, grid_summary
from cardsim_parallel.engine.outcome import HEADER, Outcome
from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.signals import pass_on
from cardsim_parallel.report.content import Table
from cardsim_parallel.report.figures import MAIN_KEYS, flat_figures
from cardsim_parallel.report.grids import grid_table
from cardsim_parallel.report.page import table_html
from cardsim_parallel.report.text import render
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.storage.checkpoint import GRID, read_checkpoint, read_versioned, refuse_loop
from cardsim_parallel.storage.folder import (
    SUMMARY,
    holds_first_release_sweep,
    holds_grid,
    point_name,
)
from cardsim_parallel.storage.grid_state import StoredRun, read_grid_state
from cardsim_parallel.storage.score import score_holders
from cardsim_parallel.studies.conditions import decoded, encoded
from cardsim_parallel.studies.grid import shown_conditions

PROTECTION = "protection"  # the `kind` in the summary.json of `protect`, which has no checkpoint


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
            `x_high`.
    """

    summary: dict[str, Any]
    score: Bytes | None
    folder: Path | None
    rows: list[dict[str, Any]] = field(default_factory=list)
    _kept: Mapping[str, bytearray] = field(default_factory=dict)
    _checksums: Mapping[str, tuple[int, str]] = field(default_factory=dict)  # with sizes, by file

    def values(self, row: int | Mapping[str, Any] = 0) -> dict[str, Array]:
        """Every trial's figures, by name, from a study with `keep=True`.

        A trial that raised an error is left out. A figure that it lacked is NaN.

        Args:
            row: One of `rows`, or its place among them, or enough of a condition to pick it out.
        """
        if not self.summary.get("values") or "kind" not in self.summary:
            raise InputError("only a study with keep=True keeps the values of its trials")
        kept = self.summary["values"][self._place(row)]
        names = sorted(kept["types"])
        count = kept["rows"] * len(names)
        if self.folder:
            size, checksum = self._checksums.get(kept["file"], (0, ""))
            flat = _checked_values(self.folder / kept["file"], size, checksum)[:count]
        else:
            flat = np.frombuffer(self._kept.get(kept["file"], b""), "<f8", count)
        table = flat.reshape(kept["rows"], len(names))
        return {
            name: table[:, names.index(name)].astype(kind) for name, kind in kept["types"].items()
        }

    def __repr__(self) -> str:
        return render([self._table()], getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        return table_html(self._table())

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
            i for i, own in enumerate(self.rows) if wanted.items() <= own.items()
        ]
        if len(places) == 1:
            return places[0]
        raise InputError(
            f"{len(places)} rows match {dict(row)}; give one of result.rows, or its place"
        )

    def _table(self) -> Table:
        summary = self.summary
        if "game" not in summary:
            return grid_table(summary)
        rows = [
            [key, x.show(x.value) if x.se else str(x), x.show_error()]
            if isinstance(x, Estimate)
            else [key, _plain(x), ""]
            for key, x in _run_figures(summary).items()
        ]
        state = "" if summary["complete"] else ", INCOMPLETE"
        title = f"{summary['game']}, seed {summary['seed']}{state}"
        return Table(title, ["Figure", "Value", "Std error"], rows)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run, a study or a sweep, finished or not; or one of `protect`.

    It needs no code, and runs none.

    >>> from cardsim_parallel import run
    >>> _ = run({"game": {"name": "baccarat"}}, shoes=100, seed=1, out="saved")
    >>> load("saved").score.shape
    (100, 104)
    """
    path = Path(folder)
    refuse_loop(path)
    if holds_grid(path):
        return _loaded_grid(path)
    summary = read_versioned(path / SUMMARY)  # first: a live run's checkpoint is never behind it
    if summary.get("kind") == PROTECTION:
        return Result(
            summary,
            None,
            path,
            [figure_columns(flat_figures(x, MAIN_KEYS)) for x in summary["cuts"]],
        )
    checkpoint = read_checkpoint(path)
    trials = summary.get("trials")
    if not isinstance(trials, int) or not 0 <= trials <= checkpoint.trials:
        raise InputError(f"{path / SUMMARY} disagrees with the checkpoint; `resume` rewrites it")
    return _of_run(summary, checkpoint.mapped_score(path, trials), path)


def result_of(outcome: Outcome | GridOutcome) -> Result:
    """If a signal stopped it, the finished trials are safe, and the signal now takes its course."""
    if isinstance(outcome, Outcome):
        done = f"{outcome.tally.trials:,} {outcome.plan.profile.unit}s"
        going_on = f"{advice.command('resume', outcome.folder or Path())} goes on"
        result = _of_run(outcome.summary_data(), outcome.score, outcome.folder)
    else:
        summary, grid = grid_summary(outcome), outcome.grid
        done, going_on = f"{summary['trials']:,} {grid.unit}s", "the same call goes on"
        result = Result(
            summary,
            None,
            outcome.folder,
            _grid_rows(summary, grid.recipe),
            outcome.kept,
            _checksums(outcome.stored),
        )
    if outcome.signal:
        ending = f"; {going_on}" if outcome.folder else ""
        pass_on(outcome.signal, f"Stopped after {done}{ending}.", outcome.complete)
    return result


def _of_run(summary: dict[str, Any], score: Bytes | None, folder: Path | None) -> Result:
    result = Result(summary, score, folder, [figure_columns(_run_figures(summary))])
    score_holders.add(result)
    return result


def _checksums(runs: Mapping[str, StoredRun]) -> dict[str, tuple[int, str]]:
    return {f"values-{key}.bin": (run.score_size, run.score_digest) for key, run in runs.items()}


def _checked_values(path: Path, size: int, checksum: str) -> Array:
    content = np.fromfile(path, np.uint8, size) if path.is_file() else np.empty(0, np.uint8)
    if size and xxhash.xxh3_64_hexdigest(content.data) != checksum:
        raise InputError(
            f"{path} no longer holds this result's values: it is missing or damaged, or another "
            "study has replaced it. Open the folder again, or play the study again with force=True"
        )
    return content.view("<f8")


def _run_figures(summary: Mapping[str, Any]) -> dict[str, Estimate | float | None]:
    figures = {key: value for key, value in summary.items() if key not in HEADER}
    return flat_figures(figures, MAIN_KEYS if summary["game"] in GAMES else ())


def _loaded_grid(path: Path) -> Result:
    if not holds_first_release_sweep(path):
        summary = read_versioned(path / SUMMARY)  # first: a live study's state is never behind it
        state = read_grid_state(path)
        points = state.recipe["conditions" if state.kind == "study" else "points"]
        if len(summary.get("rows", ())) != len(points):
            raise InputError(f"{path / SUMMARY} disagrees with {GRID}; `resume` rewrites it")
    else:
        state = read_grid_state(path)
        summary = _summary_of_points(path, [point["condition"] for point in state.recipe["points"]])
    return Result(
        summary, None, path, _grid_rows(summary, state.recipe), {}, _checksums(state.runs)
    )


def _summary_of_points(path: Path, conditions: list[dict[str, Any]]) -> dict[str, Any]:
    """For a sweep of 1.0.0, which had no summary of its own."""
    points = [load(path / point_name(number)) for number in range(1, len(conditions) + 1)]
    estimates = [
        key for key, x in _run_figures(points[0].summary).items() if isinstance(x, Estimate)
    ]
    columns = dict.fromkeys(key for point in points for key in point.rows[0])
    return {
        "kind": "sweep",
        "complete": True,
        "conditions": list(conditions[0]),
        "figures": {
            x: {"name": x, "percent": False, "shown": x in estimates[:3]} for x in estimates
        },
        "notes": [],
        "failures": [],
        "rows": [x | columns | point.rows[0] for x, point in zip(conditions, points, strict=True)],
    }


def _grid_rows(summary: Mapping[str, Any], recipe: Mapping[str, Any]) -> list[dict[str, Any]]:
    """JSON has no tuples or infinity, so a study's conditions are taken from its recipe."""
    rows = summary["rows"]
    given = shown_conditions(recipe) if summary["kind"] == "study" else [{}] * len(rows)
    return [row | condition for row, condition in zip(rows, given, strict=True)]


def _plain(number: float | None) -> str:
    return "-" if number is None else f"{number:,}" if isinstance(number, int) else f"{number:.6g}"
