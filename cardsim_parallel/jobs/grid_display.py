"""What sweeps and studies both show: a row of figures for each of some conditions."""

import operator
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from cardsim_parallel.content import Picture, Report, Sheet, Table
from cardsim_parallel.engine.condition_text import label
from cardsim_parallel.engine.display import Display
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.pair import DIFFERENCE
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.jobs.convergence import convergence_picture
from cardsim_parallel.jobs.shard_facts import shard_facts
from cardsim_parallel.messages import advice
from cardsim_parallel.report.grid_pictures import curve_pictures, grid_pictures
from cardsim_parallel.report.grid_tables import (
    figure_cells,
    grid_table,
    report_tables,
    row_estimate,
    screen_width,
    short_label,
    usual_cell,
)
from cardsim_parallel.stats.array_estimate import ArrayEstimate
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import BLOCKS_TO_STOP
from cardsim_parallel.stats.figures import AnyEstimate, figure_columns
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.storage.formats import FORMAT
from cardsim_parallel.storage.json_text import plain_data

MOST_NAMED = 8  # in a note
MOST_CONVERGING = 3  # figures that are plotted against the trials played

Row = dict[str, Any]
Estimates = dict[str, AnyEstimate]  # by key


@dataclass(frozen=True)
class GridDisplay(Display):
    state: JobState

    how_to_show: ClassVar[str] = ""  # added to the note on figures that are left out

    @property
    def job(self) -> Job:
        return self.state.job

    @abstractmethod
    def counts(self, run: Run) -> Mapping[str, int | None]:
        """Give the columns that stand between a row's condition and its figures."""

    @abstractmethod
    def shown(self, estimates: Estimates) -> list[str]:
        """Choose the keys of the figures for the table. The CSV has them all."""

    @abstractmethod
    def settings(self) -> tuple[str, str]:
        """Give the report's remark on its settings, and those settings as TOML."""

    @abstractmethod
    def trial_notes(self) -> Iterator[str]:
        """Yield the notes that are particular to this kind's trials."""

    @property
    def compared_with(self) -> str:
        return "the first row"

    def kept_values(self) -> list[dict[str, Any]]:
        """Say how to read each condition's file of rows."""
        return []

    def further_facts(self) -> dict[str, Any]:
        """Give any last keys of the summary, which only this kind has."""
        return {}

    def figure_facts(self, key: str, estimate: AnyEstimate, rows: list[Row]) -> dict[str, Any]:
        """Give what tables and plots must know of a figure. `estimate` is the first row's."""
        return {}

    def prepare(self, finished: Run) -> None:
        self.state.figures_of(finished)

    def summary(self) -> dict[str, Any]:
        state = self.state
        comparisons = self._comparisons()
        estimates = self._first_estimates(comparisons)
        conditions = _all_keys([plan.condition for plan in self.job.plans])
        rows = self._rows(conditions, comparisons)
        shown = self.shown(estimates)
        left_out = [key for key in estimates if key not in shown]
        figures = {}
        for key in shown + left_out:
            estimate = estimates[key]
            figures[key] = {
                "name": figure_name(estimate.name) or key,
                "percent": estimate.percent,
                "shown": key in shown,
                **self.figure_facts(key, estimate, rows),
            }
        return {
            "format": FORMAT,
            "kind": self.job.kind,
            "name": self.job.plan.labels.name,
            "seed": self.job.plan.seed,
            "complete": state.complete,
            "trials": state.trials,
            **shard_facts(self.job),
            "conditions": conditions,
            "figures": figures,
            "notes": list(self._notes(left_out)),
            "code_changed_after": state.code_changes(),
            "failures": self._failures(),
            "values": self.kept_values(),
            "rows": rows,
            **self.further_facts(),
        }

    def sheets(self) -> dict[str, Sheet]:
        summary = self.state.summary()
        arrays = array_columns(summary)
        header = [key for key in summary["rows"][0] if key not in arrays]
        cells = []
        for row in summary["rows"]:
            cells.append([csv_cell(row[key]) for key in header])
        return {f"{self.job.kind}.csv": Sheet(header, cells)}

    def text(self) -> list[str | Table]:
        state = self.state
        facts = []
        if self.job.plan.labels.uses_seed:
            seeds = dict.fromkeys(str(plan.seed) for plan in self.job.plans)
            facts.append(f"Seed: {', '.join(seeds)}")
        facts.append(f"Results: {state.folder}")
        if state.folder and not state.complete:
            facts.append(advice.going_on(state.folder, self.job.plan.runs_users_code))
        return [grid_table(state.summary(), screen_width()), "\n".join(facts)]

    def report(self) -> Report:
        summary = self.state.summary()
        labels = self.job.plan.labels
        table, *tables = report_tables(summary)
        sentence = f"{self.state.trials:,} {labels.unit}s"
        if len(self.job.plans) > 1:
            sentence += f" in all. {_range_of_first_figure(summary)}"
        else:
            figures = [f"{column.title}: {column.cells[0]}" for column in figure_cells(summary)]
            sentence += f". {first_few(figures, '; ')}."
        warning = ""
        if not self.state.complete:
            warning = "Incomplete."
        settings_note, settings = self.settings()
        return Report(
            title=f"{self.job.kind.title()} of {labels.name}",
            warning=warning,
            sentence=sentence,
            estimates=table,
            tables=tables,
            settings_note=settings_note,
            settings=settings,
            pictures=self.pictures() + self._convergence_pictures(),
        )

    def pictures(self) -> list[Picture]:
        """Give the pictures of its answers."""
        summary = self.state.summary()
        if summary["conditions"]:
            return grid_pictures(summary) + curve_pictures(summary)
        return curve_pictures(summary)

    def _comparisons(self) -> dict[Run, Estimates]:
        """Give each compared run's figures against the first of its group, whose own are 0."""
        found = {}
        for group in self.state.groups:
            later = group.comparisons()
            if later:
                found[group.runs[0]] = _no_differences(later)
                found.update(zip(group.runs[1:], later, strict=True))
        return found

    def _first_estimates(self, comparisons: Mapping[Run, Estimates]) -> Estimates:
        """Give each figure's estimate in the first row that has one. Differences are no figures."""
        estimates: Estimates = {}
        for run in self.state.condition_runs:
            figures = dict(self.state.figures_of(run))
            for key, estimate in comparisons.get(run, {}).items():
                if not key.endswith(DIFFERENCE):
                    figures[key] = estimate
            for key, figure in figures.items():
                if isinstance(figure, Estimate | ArrayEstimate):
                    estimates.setdefault(figure_name(key), figure)
        return estimates

    def _rows(self, conditions: list[str], comparisons: Mapping[Run, Estimates]) -> list[Row]:
        """Give a row of plain data for each condition, all with the same columns."""
        own_columns = []
        for plan, run in zip(self.job.plans, self.state.condition_runs, strict=True):
            figures = {**self.state.figures_of(run), **comparisons.get(run, {})}
            own_columns.append({**plan.condition, **self.counts(run), **figure_columns(figures)})
        keys = _all_keys([dict.fromkeys(conditions), *own_columns])
        arrays = _arrays_among(own_columns, keys[len(conditions) :])
        rows = []
        for own in own_columns:
            row = {key: plain_data(own.get(key)) for key in keys}
            for key in arrays:
                if not isinstance(row[key], list | None):  # it is a number under this condition
                    row[key] = [row[key]]
            rows.append(row)
        return rows

    def _failures(self) -> list[dict[str, Any]]:
        failures = []
        for number, run in enumerate(self.state.condition_runs):
            for kind, failure in run.tally.failures_in_order():
                failures.append({"row": number, "error": kind, **failure._asdict()})
        return failures

    def _notes(self, left_out: list[str]) -> Iterator[str]:
        """Yield what a reader of the table must know. `left_out` are figures that it lacks."""
        state = self.state
        if self.job.plan.shard:
            yield shard_facts(self.job)["part"]
        if state.stored.spoiled:
            yield f"WRONG RESULTS: {state.stored.spoiled}."
        elif not state.complete:
            yield f"INCOMPLETE: not every {self.job.plan.labels.unit} has been played."
        yield from self.trial_notes()
        yield from _precision_notes(state)
        changes = state.code_changes()
        if changes:
            yield (
                f"The code was changed after {changes[-1]:,} trials, and these results mix both "
                "versions."
            )
        if len(state.groups) < len(self.job.plans):
            yield f"Differences are from {self.compared_with}, paired on the same trials."
        if left_out:
            names = first_few(left_out)
            yield f"Left out here, but in the rows and the CSV: {names}{self.how_to_show}."

    def _convergence_pictures(self) -> list[Picture]:
        """Plot a few figures against the trials played, for want of a condition to plot against."""
        if self.state.summary()["conditions"]:
            return []
        run = self.state.condition_runs[0]
        figures = self.state.figures_of(run)
        numbers = [(key, found) for key, found in figures.items() if isinstance(found, Estimate)]
        facts = self.state.summary()["figures"]
        derived = [(key, found) for key, found in numbers if "derived" in facts[key]]
        others = [(key, found) for key, found in numbers if "derived" not in facts[key]]
        pictures = []
        for number, (key, estimate) in enumerate((derived + others)[:MOST_CONVERGING], start=1):
            picture = convergence_picture(run, estimate)
            if picture:
                caption = f"{key} as the {self.job.kind} went on."
                pictures.append(replace(picture, name=f"convergence-{number}", caption=caption))
        return pictures


def array_columns(summary: Mapping[str, Any]) -> list[str]:
    """List the columns of its rows that hold a figure's points."""
    keys = [key for key in summary["rows"][0] if key not in summary["conditions"]]
    return _arrays_among(summary["rows"], keys)


def first_few(names: Sequence[object], between: str = ", ") -> str:
    """Join some names for a note, and count the rest."""
    text = between.join(map(str, names[:MOST_NAMED]))
    if len(names) > MOST_NAMED:
        text += f" and {len(names) - MOST_NAMED} more"
    return text


def csv_cell(value: Any) -> Any:
    """Leave a number or None as it is, and write any other value as text."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number or value is None:
        return value
    return label(value)


def _all_keys(tables: Sequence[Mapping[str, Any]]) -> list[str]:
    """List each key once, in the order in which they first come."""
    merged: dict[str, Any] = {}
    for table in tables:
        merged.update(table)
    return list(merged)


def _arrays_among(rows: Sequence[Row], keys: Sequence[str]) -> list[str]:
    """Pick the keys under which any row has a list."""
    return [key for key in keys if any(type(row.get(key)) is list for row in rows)]


def _no_differences(later: list[Estimates]) -> Estimates:
    """Give the first of some compared runs a 0 for all that any later one is compared in."""
    zeros: Estimates = {}
    for figures in later:
        for key, figure in figures.items():
            known = zeros.get(key)
            if isinstance(figure, Estimate):
                zeros[key] = Estimate(0.0, 0.0, figure.name, percent=figure.percent)
            elif not isinstance(known, ArrayEstimate) or len(known) < len(figure):
                zeros[key] = ArrayEstimate.zeros(len(figure))
    return zeros


def _precision_notes(state: JobState) -> Iterator[str]:
    """Yield a note, if any rows have ended without the precision that was asked for."""
    short: set[Run] = set()
    for group in state.groups:
        if group.plan.may_stop_early and group.complete and not group.meets_precision():
            short.update(group.runs)
    if not short:
        return
    where = ""
    if len(state.groups) > 1:
        numbers = [number for number, run in enumerate(state.condition_runs, 1) if run in short]
        noun = "rows" if len(numbers) > 1 else "row"
        where = f" in {noun} {first_few(numbers)}"
    note = f"The precision was not reached{where} within the trials allowed; allow more."
    block = state.job.plan.cost.block
    if block > 1 and any(run.trials < BLOCKS_TO_STOP * block for run in short):
        note += f" It takes at least {BLOCKS_TO_STOP} blocks to trust an error."
    if any(map(_has_an_error_of_zero, short)):
        note += " An error of 0 does not count: it means only that nothing has varied yet."
    yield note


def _has_an_error_of_zero(run: Run) -> bool:
    return any(estimate.se == 0 and not estimate.bounds for estimate in run.estimates().values())


def _range_of_first_figure(summary: Mapping[str, Any]) -> str:
    figures = summary["figures"]
    # What a study derives is what it is about.
    derived = [key for key in figures if "derived" in figures[key]]
    others = [key for key in figures if "derived" not in figures[key]]
    for key in derived + others:
        if not figures[key]["shown"] or "points" in figures[key]:
            continue
        rows = [row for row in summary["rows"] if row[key] is not None]
        if rows:
            lowest = _figure_at(summary, min(rows, key=operator.itemgetter(key)), key)
            highest = _figure_at(summary, max(rows, key=operator.itemgetter(key)), key)
            return f'The figure "{figures[key]["name"]}" runs from {lowest} to {highest}.'
    return ""


def _figure_at(summary: Mapping[str, Any], row: Row, key: str) -> str:
    """Write a row's figure, with that row's condition in brackets."""
    where = ", ".join(f"{name} = {short_label(row[name])}" for name in summary["conditions"])
    return f"{usual_cell(row_estimate(summary, row, key))} ({where})"
