"""What a study shows, besides what any grid does."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tomli_w

from cardsim_parallel.content import Picture, Sheet
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.jobs.grid_display import Estimates, GridDisplay, Row, array_columns, csv_cell
from cardsim_parallel.report.grid_tables import point_labels
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.derived import Formula
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.points import PointLabels, figure_name
from cardsim_parallel.stats.trial_log import TrialLog
from cardsim_parallel.studies.histograms import histogram_pictures
from cardsim_parallel.studies.measures import PRECISION_GAIN
from cardsim_parallel.studies.notes import study_notes
from cardsim_parallel.studies.simulation import simulation_of

POINTS = "study-points.csv"
SMALL_RATE = 0.001  # a share below this is not shown as a percentage


class StudyDisplay(GridDisplay):
    @property
    def compared_with(self) -> str:
        return f"the first {compared_key(self.job.recipe) or 'row'}"

    def counts(self, run: Run) -> dict[str, int | None]:
        counts: dict[str, int | None] = {
            "trials": run.trials,
            "failed": run.trials - run.tally.samples,
        }
        if self._warned_column:
            counts[self._warned_column] = _warned(run)
        return counts

    def shown(self, estimates: Estimates) -> list[str]:
        return list(estimates)

    def settings(self) -> tuple[str, str]:
        tables = {name: self.job.recipe[name] for name in ("run", "study")}
        return f"Seed {self.job.plan.seed}.", tomli_w.dumps(tables)

    def trial_notes(self) -> Iterator[str]:
        return study_notes(self.state)

    def kept_values(self) -> list[dict[str, Any]]:
        if not self.job.plan.keeps_rows:
            return []
        return [_kept_values(run) for run in self.state.condition_runs]

    def further_facts(self) -> dict[str, Any]:
        return self._comparison_facts() | self._warning_facts() | self._lacking_facts()

    def _warning_facts(self) -> dict[str, Any]:
        warnings = []
        for number, run in enumerate(self.state.condition_runs):
            for kind, count in (run.tally.log or TrialLog()).warnings_in_order():
                warnings.append({"row": number, "warning": kind, **count._asdict()})
        if not warnings:
            return {}
        return {"warnings": warnings, "warned_column": self._warned_column}

    def _lacking_facts(self) -> dict[str, Any]:
        """Count, among each row's failed trials, those that lack only some of their figures."""
        tallies = [run.tally for run in self.state.condition_runs]
        lacking = [max(tally.returned - tally.samples, 0) for tally in tallies]
        if not any(lacking):
            return {}
        return {"lacking": lacking}

    @functools.cached_property
    def _warned_column(self) -> str | None:
        """Name that column, after any of the user's that has its name. An older study has none."""
        runs = self.state.condition_runs
        if all(_warned(run) is None for run in runs):
            return None
        taken: set[str] = set()
        for run in runs:
            taken.update(run.plan.condition, map(figure_name, self.state.figures_of(run)))
        name = "warned"
        while name in taken:
            name += "_"
        return name

    def _comparison_facts(self) -> dict[str, Any]:
        key = compared_key(self.job.recipe)
        if not key:
            return {}
        firsts = {group.runs[0] for group in self.state.groups}
        rows = [number for number, run in enumerate(self.state.condition_runs) if run in firsts]
        return {"compare": {"by": key, "first_rows": rows}}

    def figure_facts(self, key: str, estimate: AnyEstimate, rows: list[Row]) -> dict[str, Any]:
        facts: dict[str, Any]
        if key in self._formulas:
            facts = {"derived": True}
            if self._formulas[key].target is not None:
                facts["target"] = self._formulas[key].target
        elif key == PRECISION_GAIN and simulation_of(self.job.plan).derivation.measures:
            facts = {"derived": True, "target": 0}
        else:
            facts = _returned_facts(key, rows, estimate.percent)
        labels = [run.tally.labels.get(key) for run in self.state.condition_runs]
        return facts | _label_facts(labels)

    def sheets(self) -> dict[str, Sheet]:
        sheets = super().sheets()
        summary = self.state.summary()
        columns = array_columns(summary)
        if columns:
            sheets[POINTS] = _points_sheet(summary, columns)
        return sheets

    def pictures(self) -> list[Picture]:
        return super().pictures() + histogram_pictures(self.state)

    @functools.cached_property
    def _formulas(self) -> dict[str, Formula]:
        formulas = {}
        for run in self.state.condition_runs:
            formulas.update(simulation_of(run.plan).formulas(run.tally))
        return formulas


def compared_key(recipe: Mapping[str, Any]) -> str | None:
    """Give the key of the grid whose values a study compares, if `compare` names one."""
    compare = recipe["study"]["compare"]
    if isinstance(compare, str):
        return compare
    return None


def _warned(run: Run) -> int | None:
    """Count the trials that gave a warning; None if an earlier release played some of them."""
    if run.tally.log:
        return run.tally.log.warned
    if run.trials:
        return None
    return 0


def _returned_facts(key: str, rows: list[Row], is_share: bool) -> dict[str, Any]:
    """Give the facts of a figure that the function returns."""
    facts: dict[str, Any] = {}
    lengths = [len(row[key]) for row in rows if isinstance(row[key], list)]
    if lengths:
        facts["points"] = max(lengths)
    if is_share:
        # A share that is still 0 is judged by its upper limit.
        by_row = [row[key] or row[f"{key}_high"] or 1 for row in rows]
        shares = np.hstack(by_row).astype(float)
        is_small = (shares > 0) & (shares < SMALL_RATE)
        facts["percent"] = not is_small.any()
    return facts


def _label_facts(by_row: list[PointLabels | None]) -> dict[str, Any]:
    """Give the labels of a figure's points, for each row if they differ."""
    distinct = {labels for labels in by_row if labels}
    if all(map(_are_only_places, distinct)):
        return {}
    if len(distinct) == 1:
        return {"labels": list(distinct.pop())}
    return {"labels_by_row": [list(labels or ()) for labels in by_row]}


def _are_only_places(labels: PointLabels) -> bool:
    return all(label == str(place) for place, label in enumerate(labels))


def _points_sheet(summary: Mapping[str, Any], columns: list[str]) -> Sheet:
    """Give each condition a row for each point of its arrays, which are in these columns."""
    place_column = "point"
    while place_column in summary["conditions"] or place_column in columns:
        place_column += "_"
    labelled = [key for key in summary["figures"] if point_labels(summary, key, 0) is not None]
    label_columns = [f"{key}_label" for key in labelled]
    header = [*summary["conditions"], place_column, *label_columns, *columns]
    return Sheet(header, _rows_of_points(summary, labelled, columns))


def _rows_of_points(
    summary: Mapping[str, Any], labelled: list[str], columns: list[str]
) -> Iterator[tuple[object, ...]]:
    """Yield the rows of `_points_sheet`. The figures that are `labelled` have a further column."""
    for number, row in enumerate(summary["rows"]):
        arrays = [point_labels(summary, key, number) or [] for key in labelled]
        arrays += [row[key] or [] for key in columns]
        length = max(map(len, arrays))
        condition = [[csv_cell(row[key])] * length for key in summary["conditions"]]
        yield from itertools.zip_longest(*condition, range(length), *arrays)


def _kept_values(run: Run) -> dict[str, Any]:
    """Say how to read a run's file of values."""
    tally = run.tally
    rows = tally.returned
    if tally.by_figure is None:  # 1.1.0 kept only the trials that gave every figure
        rows = tally.samples
    types = {}
    points = {}
    for column, totals in tally.figure_totals().items():
        name = figure_name(column)
        if isinstance(totals, ArrayTotals):
            points[name] = len(totals)
            places = range(len(totals))
            is_whole = bool((totals.counts == rows).all())
            is_bool = is_whole and all(tally.is_true_or_false(column, at) for at in places)
        else:
            is_bool = totals.count == rows and tally.is_true_or_false(column)
        types[name] = "bool" if is_bool else "float"
    facts = {"file": run.plan.rows_file, "rows": rows, "types": types}
    if points:
        facts["points"] = points
    return facts
