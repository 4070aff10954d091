"""What is written of a grid besides its totals: the CSV file, the plots and the page."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomli_w

from cardsim_parallel.engine.grid.model import GridOutcome, label
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.presentation import convergence, write_page
from cardsim_parallel.engine.simulation import key_estimates
from cardsim_parallel.notices import Notify
from cardsim_parallel.report.content import Picture, Sheet
from cardsim_parallel.report.grids import grid_pictures, grid_table, row_estimate, short_label
from cardsim_parallel.report.page import Report
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.storage.folder import Folder


def grid_sheet(outcome: GridOutcome, summary: Mapping[str, Any]) -> Sheet:
    rows = summary["rows"]
    if outcome.grid.kind == "sweep":  # its key figures also stand under their names, and first
        named = _key_columns(outcome)
        lead = [*summary["conditions"], "trials", "seed"]
        rows = [{x: row[x] for x in lead} | own | row for row, own in zip(rows, named, strict=True)]
    return Sheet(list(rows[0]), [list(map(_cell, row.values())) for row in rows])


def write_grid_report(
    outcome: GridOutcome, summary: Mapping[str, Any], folder: Folder, notify: Notify
) -> None:
    grid, rows = outcome.grid, len(summary["rows"])
    pictures = grid_pictures(summary) if summary["conditions"] else _convergence(outcome)
    table = grid_table(summary)
    sentence = f"{summary['trials']:,} {grid.unit}s"
    if rows > 1:
        sentence += f" in all. {_range_of_first_figure(summary)}"
    else:
        first = len(summary["conditions"]) + 1 + bool(summary["failures"])
        figures = zip(table.header[first:], table.rows[0][first:], strict=True)
        sentence += f". {'; '.join(f'{name}: {cell}' for name, cell in figures)}."
    tables = grid.points[0].plan.tables
    if grid.kind == "study":
        del tables["output"]  # which is about scores
    report = Report(
        title=f"{grid.kind.title()} of {grid.name}",
        warning="" if summary["complete"] else "Incomplete.",
        sentence=sentence,
        estimates=table,
        tables=(),
        settings_note=f"Seed {grid.seed}." + " These are the first row's." * (grid.kind == "sweep"),
        settings=tomli_w.dumps(tables),
    )
    write_page(folder, report, pictures, notify)


def _range_of_first_figure(summary: Mapping[str, Any]) -> str:
    def at(row: Mapping[str, Any]) -> str:
        where = ", ".join(f"{x} = {short_label(row[x])}" for x in summary["conditions"])
        return f"{row_estimate(summary, row, key)} ({where})"

    for key, figure in summary["figures"].items():
        if figure["shown"] and (rows := [x for x in summary["rows"] if x[key] is not None]):
            low, high = (pick(rows, key=operator.itemgetter(key)) for pick in (min, max))
            return f'The figure "{figure["name"]}" runs from {at(low)} to {at(high)}.'
    return ""


def _key_columns(outcome: GridOutcome) -> list[dict[str, float | None]]:
    runs = [outcome.runs[point.key] for point in outcome.grid.points]
    found = [
        {x.name: x for x in key_estimates(run.plan.simulation, run.tally)} if run.trials else {}
        for run in runs
    ]
    names = dict.fromkeys(name for estimates in found for name in estimates)
    columns: list[dict[str, float | None]] = [{} for _ in runs]
    for own, estimates in zip(columns, found, strict=True):
        for name in names:
            estimate = estimates.get(name, Estimate(None, None))
            own |= {name: estimate.value, f"{name} se": estimate.se}
    return columns


def _convergence(outcome: GridOutcome) -> list[Picture]:
    """With no grid to plot against, each figure is plotted against the trials played."""
    (run,) = outcome.runs.values()
    alone = Outcome(run.plan, run.tally, run.milestones, outcome.complete)
    return [
        replace(picture, name=f"convergence-{number}", caption=f"{key} as the study went on.")
        for number, (key, estimate) in enumerate(run.estimates().items(), start=1)
        for picture in convergence(alone, estimate)
    ]


def _cell(value: Any) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number or value is None else label(value)
