"""What runs, studies and sweeps return, and opening their folders."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cardsim_parallel.analyses.sensitivity_view import SensitivityView
from cardsim_parallel.analyses.solving_view import SolvingView
from cardsim_parallel.api.run_view import RunView, run_figures
from cardsim_parallel.basics.arrays import Array, Bytes
from cardsim_parallel.casino.config import MAIN_KEYS
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.plan import MAX_TRIALS
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.jobs.grid_display import array_columns
from cardsim_parallel.jobs.single_display import score_lines
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.older.folders import summary_of_sweep_1_0
from cardsim_parallel.parallel.signals import pass_on
from cardsim_parallel.report.drawing import load_plots
from cardsim_parallel.report.grid_tables import PAGE_WIDTH, screen_width
from cardsim_parallel.report.page import table_html
from cardsim_parallel.report.paper import latex, markdown
from cardsim_parallel.report.text import render
from cardsim_parallel.report.views import GridView, View
from cardsim_parallel.stats.figures import figure_columns, flat_figures
from cardsim_parallel.storage.formats import (
    ANALYSES,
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
from cardsim_parallel.studies.conditions import Conditions, decoded, encoded, read_conditions
from cardsim_parallel.studies.kept_trials import KeptTrials
from cardsim_parallel.studies.rerunning import CallObjects, condition_at, rerun_trial

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `study`, `solve`, `sensitivity`, `run`, `sweep` and `load` return.

    It prints as a table.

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
    _kept: KeptTrials | None = None  # of a study
    _objects: CallObjects = field(default_factory=CallObjects)

    def values(self, row: int | Mapping[str, Any] = 0) -> dict[str, Array]:
        """Every trial's figures, by name, from a study with `keep=True`.

        A trial that raised an error is left out. A figure that it lacked is NaN. An array has a row
        for each trial.

        Args:
            row: One of `rows`, or its place among them, or enough of a condition to pick it out.
        """
        return self._kept_trials().values(self._place(row))

    def trials(self, row: int | Mapping[str, Any] | None = None) -> dict[str, Array]:
        """Every trial of a study with `keep=True`, as columns for `pandas.DataFrame`.

        The columns are the keys of the grid, `i`, each figure, and `error`. A trial that raised an
        error has its text there, and NaN for its figures. An array has a column for each point,
        such as `x[0]`. If you have taken the name `i` or `error`, ours ends in an underscore.

        Args:
            row: Picks one condition, as for `values`. By default there are all.
        """
        kept = self._kept_trials()
        if row is None:
            return kept.table(range(len(self.rows)), self.rows)
        return kept.table([self._place(row)], self.rows)

    def rerun(
        self,
        trial: Callable[..., Any],
        i: int,
        row: int | Mapping[str, Any] | None = None,
        *,
        grid: Conditions = None,
        setup: Callable[[], object] | None = None,
    ) -> Any:
        """Play one trial of a study again, in this process, where a debugger can follow it.

        It gives what the function returns, or raises what that raises. With `batch`, the trial's
        whole block is drawn, and the trial's own values are given.

        Args:
            trial: The study's function. You may have added prints to it.
            i: The trial, from 0, as in `trials()`.
            row: Its condition, as for `values`. It may be left out if there is only one.
            grid: The study's grid, if this result was loaded and the grid holds objects.
            setup: The study's `setup`, if this result was loaded.
        """
        if self._kept is None:
            raise InputError("only the result of a study can play a trial again")
        if row is None and len(self.rows) > 1:
            raise InputError(f"the study has {len(self.rows):,} conditions; say which, with row")
        i = whole_number("i", i, 0, MAX_TRIALS)
        recipe = self._kept.recipe
        place = self._place(0 if row is None else row)
        condition = condition_at(place, recipe, self._objects, grid)
        return rerun_trial(trial, i, condition, recipe, setup or self._objects.setup)

    def plot(
        self,
        figure: str | None = None,
        *,
        x: str | None = None,
        by: str | Iterable[str] | None = None,
    ) -> "matplotlib.figure.Figure":
        """Plot a figure as its report does, with 95% intervals.

        Args:
            figure: Its name, such as "bias" or "bias_diff"; by default, the first.
            x: The key of the grid that runs along the axis.
            by: The key, or keys, whose values each get a curve. By default, all others that vary.
        """
        curves = None
        if isinstance(by, str):
            curves = [by]
        elif by is not None:
            curves = list(by)
        panel = self._view().panel(figure, x, curves)
        drawn: matplotlib.figure.Figure = load_plots().figure_of(panel)
        return drawn

    def to_markdown(self, figures: Iterable[str] | None = None) -> str:
        """Give the table of a study or a sweep as a paper has it, with errors in brackets.

        Args:
            figures: Those to show, such as `["bias", "bias_diff"]`; by default, as it prints.
        """
        return markdown(self._view().paper_table(figures))

    def to_latex(self, figures: Iterable[str] | None = None) -> str:
        """Give the same table as `to_markdown`, as a `tabular` that needs no package."""
        return latex(self._view().paper_table(figures))

    def _kept_trials(self) -> KeptTrials:
        if self._kept is None or not self.summary.get("values"):
            raise InputError(
                "only a study with keep=True keeps the values of its trials; call it again so"
            )
        return self._kept

    def __repr__(self) -> str:
        return render([self._view().table(screen_width())], getattr(sys.stdout, "encoding", None))

    def _repr_html_(self) -> str:
        return table_html(self._view().table(PAGE_WIDTH))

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

    def _view(self) -> View:
        if "game" in self.summary:
            return RunView(self.summary)
        if self.summary["kind"] == "solve":
            return SolvingView(self.summary)
        if self.summary["kind"] == "sensitivity":
            return SensitivityView(self.summary)
        return GridView(self.summary)


def load(folder: str | os.PathLike[str]) -> Result:
    """Open the folder of a run, study, sweep, `solve`, `sensitivity` or `protect`, finished or not.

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
    if summary.get("kind") in ANALYSES:
        return result_of_analysis(summary, path)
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
    if stored.kind != "study":
        return _result(summary, path, stored)
    return _result(summary, path, stored, kept=KeptTrials.in_folder(summary, stored, path))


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
    """Give a job's Result. If a signal stopped it, that signal now takes its course.

    The KeyboardInterrupt of a Ctrl-C then carries the Result so far, as its `result`.
    """
    result = _result_so_far(state)
    if state.signal:
        if state.signal == signal.SIGINT and state.trials and state.job.kind != "protection":
            notify(repr(result).rstrip())
        pass_on_with(result, state.signal, _stopped_notice(state), state.complete)
    return result


def pass_on_with(result: Result, number: int, notice: str, complete: bool) -> None:
    """Do as `pass_on` does, and give a KeyboardInterrupt the result so far."""
    try:
        pass_on(number, notice, complete)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["result"] = result
        raise


def result_of_analysis(summary: dict[str, Any], folder: Path | None) -> Result:
    """Make the Result of `solve` or `sensitivity`."""
    return Result(summary, None, folder, [dict(row) for row in summary["rows"]])


def _result_so_far(state: JobState) -> Result:
    summary = state.summary()
    if state.job.kind == "run":
        return _result(summary, state.folder, state.stored, score_lines(state))
    if state.job.kind != "study":
        return _result(summary, state.folder, state.stored)
    objects = CallObjects.of(state.job)
    return _result(summary, state.folder, state.stored, kept=KeptTrials.of(state), objects=objects)


def _stopped_notice(state: JobState) -> str:
    job = state.job
    notice = f"Stopped after {state.trials:,} {job.plan.labels.unit}s"
    if state.folder and job.goes_on_when_repeated:
        return f"{notice}; the same call goes on."
    if state.folder:
        return f"{notice}; {advice.command('resume', state.folder)} goes on."
    if state.signal == signal.SIGINT:
        return f"{notice}; at a prompt or in a notebook, sys.last_value.result has them."
    return f"{notice}."


def _result(
    summary: dict[str, Any],
    folder: Path | None,
    stored: StoredJob,
    score: Bytes | None = None,
    kept: KeptTrials | None = None,
    objects: CallObjects | None = None,
) -> Result:
    """Make a Result. `kept` and `objects` are those of a study."""
    rows = _rows(summary, stored)
    result = Result(summary, score, folder, rows, kept, objects or CallObjects())
    score_holders.add(result)
    return result


def _rows(summary: dict[str, Any], stored: StoredJob) -> list[dict[str, Any]]:
    """Make `Result.rows` for any kind of job."""
    if stored.kind == "run":
        return [figure_columns(run_figures(summary))]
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


def _summary_of_points(sweep: Path) -> dict[str, Any]:
    """Make the summary of a sweep of 1.0.0 from its `point-N` folders."""
    stored = read_job(sweep)
    results = [load(sweep / key) for key in stored.runs]
    conditions = [recipe["condition"] for recipe in stored.recipe["points"]]
    rows = [result.rows[0] for result in results]
    return summary_of_sweep_1_0(conditions, rows, run_figures(results[0].summary))
