"""What sweeps and studies share: a row of figures for each of some conditions."""

import operator
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from cardsim_parallel import advice
from cardsim_parallel.content import Picture, Report, Sheet, Table
from cardsim_parallel.engine.job import Job, Outcome, label
from cardsim_parallel.engine.pair import DIFFERENCE
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.jobs.convergence import convergence_picture
from cardsim_parallel.report.grid_pictures import MOST_PLOTTED, curve_pictures, grid_pictures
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
from cardsim_parallel.stats.figures import AnyEstimate, AnyFigure, figure_columns
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import FORMAT
from cardsim_parallel.storage.json_text import plain_data

MOST_SHOWN = 6  # figures in the table, unless more are asked for; the CSV has them all
MOST_NAMED = 8  # in a note


@dataclass(frozen=True, kw_only=True)
class Grid(Job):
    figures: list[str] | None = None  # the keys of those to show
    how_to_show: ClassVar[str] = ""  # added to the note on figures that are left out
    # From one checkpoint to the next, most points of a large grid have not changed.
    _figures_by_tally: WeakKeyDictionary[Tally, Mapping[str, AnyFigure]] = field(
        default_factory=WeakKeyDictionary
    )

    @abstractmethod
    def counts(self, run: Run) -> dict[str, int]:
        """Give the columns that stand between a row's condition and its figures."""

    @abstractmethod
    def settings(self) -> tuple[str, str]:
        """Give the report's remark on its settings, and those settings as TOML."""

    @abstractmethod
    def trial_notes(self, outcome: Outcome) -> Iterator[str]:
        """Yield the notes that are particular to this kind's trials."""

    @property
    def compared_with(self) -> str:
        return "the first row"

    def kept_values(self, outcome: Outcome) -> list[dict[str, Any]]:
        """Say how to read each point's file of rows."""
        return []

    def summary(self, outcome: Outcome) -> dict[str, Any]:
        runs = outcome.point_runs
        figures = [self.figures_of(run) for run in runs]
        comparisons = self._comparisons(outcome)
        # The first point that has one gives its name and place.
        estimates: dict[str, AnyEstimate] = {}
        for run, found in zip(runs, figures, strict=True):
            of_pairs = {
                k: x for k, x in comparisons.get(run, {}).items() if not k.endswith(DIFFERENCE)
            }
            for key, figure in {**found, **of_pairs}.items():
                if isinstance(figure, Estimate | ArrayEstimate):
                    estimates.setdefault(figure_name(key), figure)
        conditions = list(dict.fromkeys(key for point in self.points for key in point.condition))
        rows = []
        for point, run, found in zip(self.points, runs, figures, strict=True):
            own = figure_columns({**found, **comparisons.get(run, {})})
            rows.append(point.condition | self.counts(run) | own)
        columns = dict.fromkeys([*conditions, *(key for row in rows for key in row)])
        shown = self.shown(runs, estimates)
        left_out = [key for key in estimates if key not in shown]
        return {
            "format": FORMAT,
            "kind": self.kind,
            "name": self.plan.labels.name,
            "seed": self.plan.seed,
            "complete": outcome.complete,
            "trials": outcome.trials,
            **self.shard_facts(),
            "conditions": conditions,
            "figures": {
                key: {
                    "name": figure_name(estimates[key].name) or key,
                    "percent": estimates[key].percent,
                    "shown": key in shown,
                }
                for key in shown + left_out
            },
            "notes": list(self.notes(outcome, left_out)),
            "code_changed_after": outcome.code_changes(),
            "failures": [
                {"row": number, "error": kind, **failure._asdict()}
                for number, run in enumerate(runs)
                for kind, failure in run.tally.failures_in_order()
            ],
            "values": self.kept_values(outcome),
            "rows": plain_data([{key: row.get(key) for key in columns} for row in rows]),
        }

    def sheet_names(self) -> list[str]:
        return [f"{self.kind}.csv"]

    def sheets(self, outcome: Outcome) -> dict[str, Sheet]:
        summary = outcome.summary()
        arrays = array_columns(summary)
        header = [key for key in summary["rows"][0] if key not in arrays]
        cells = [[csv_cell(row[key]) for key in header] for row in summary["rows"]]
        return {f"{self.kind}.csv": Sheet(header, cells)}

    def text(self, outcome: Outcome) -> list[str | Table]:
        seeds = dict.fromkeys(str(point.plan.seed) for point in self.points)
        facts = [f"Seed: {', '.join(seeds)}"] if self.plan.labels.uses_seed else []
        facts.append(f"Results: {outcome.folder}")
        if outcome.folder and not outcome.complete:
            facts.append(advice.going_on(outcome.folder, self.plan.runs_users_code))
        return [grid_table(outcome.summary(), screen_width()), "\n".join(facts)]

    def report(self, outcome: Outcome) -> Report:
        summary = outcome.summary()
        table, *tables = report_tables(summary)
        sentence = f"{outcome.trials:,} {self.plan.labels.unit}s"
        if len(self.points) > 1:
            sentence += f" in all. {_range_of_first_figure(summary)}"
        else:
            figures = [f"{x.title}: {x.cells[0]}" for x in figure_cells(summary)]
            sentence += f". {first_few(figures, '; ')}."
        settings_note, settings = self.settings()
        return Report(
            title=f"{self.kind.title()} of {self.plan.labels.name}",
            warning="" if outcome.complete else "Incomplete.",
            sentence=sentence,
            estimates=table,
            tables=tables,
            settings_note=settings_note,
            settings=settings,
            pictures=self.pictures(outcome),
        )

    def pictures(self, outcome: Outcome) -> list[Picture]:
        summary = outcome.summary()
        if summary["conditions"]:
            scalars = grid_pictures(summary)
        else:
            scalars = _convergence(outcome, self.figures_of(outcome.point_runs[0]))
        return scalars + curve_pictures(summary)

    def figures_of(self, run: Run) -> Mapping[str, AnyFigure]:
        if run.trials and run.tally not in self._figures_by_tally:
            self._figures_by_tally[run.tally] = run.plan.simulation.figures(run.tally)
        return self._figures_by_tally.get(run.tally, {})

    def _comparisons(self, outcome: Outcome) -> dict[Run, dict[str, AnyEstimate]]:
        """Give each compared run's figures against the first of its group, whose own are 0."""
        found = {}
        for group in outcome.groups:
            if later := group.comparisons():
                found[group.runs[0]] = _no_differences(later)
                found |= dict(zip(group.runs[1:], later, strict=True))
        return found

    def shown(self, runs: list[Run], estimates: Mapping[str, AnyEstimate]) -> list[str]:
        """Choose the figures for the table: those asked for, or what the settings are about."""
        if self.figures:
            return [key for key in dict.fromkeys(self.figures) if key in estimates]
        key_of: dict[str, str] = {}
        for key, estimate in estimates.items():
            key_of.setdefault(estimate.name, key)
        keys: dict[str, None] = {}
        for run in runs:
            if run.trials and len(keys) < min(MOST_SHOWN, len(estimates)):
                simulation = run.plan.simulation
                names = (estimate.name for estimate in simulation.key_estimates(run.tally))
                main = simulation.main_figures() or [key_of[x] for x in names if x in key_of]
                keys |= dict.fromkeys(key for key in main if key in estimates)
        return list(keys or estimates)[:MOST_SHOWN]

    def notes(self, outcome: Outcome, left_out: list[str]) -> Iterator[str]:
        """Yield what a reader of the table must know. `left_out` are figures that it lacks."""
        if self.plan.shard:
            yield self.shard_facts()["part"]
        if outcome.stored.spoiled:
            yield f"WRONG RESULTS: {outcome.stored.spoiled}."
        elif not outcome.complete:
            yield f"INCOMPLETE: not every {self.plan.labels.unit} has been played."
        yield from self.trial_notes(outcome)
        if note := _precision_note(outcome):
            yield note
        if changes := outcome.code_changes():
            yield (
                f"The code was changed after {changes[-1]:,} trials, and these results mix both "
                "versions."
            )
        if len(outcome.groups) < len(self.points):
            yield f"Differences are from {self.compared_with}, paired on the same trials."
        if left_out:
            names = first_few(left_out)
            yield f"Left out here, but in the rows and the CSV: {names}{self.how_to_show}."


def array_columns(summary: Mapping[str, Any]) -> list[str]:
    """List the columns of its rows that hold a figure's points."""
    columns = [key for key in summary["rows"][0] if key not in summary["conditions"]]
    return [key for key in columns if any(type(row[key]) is list for row in summary["rows"])]


def first_few(names: Sequence[object], between: str = ", ") -> str:
    """Join some names for a note, and count the rest."""
    text = between.join(map(str, names[:MOST_NAMED]))
    if len(names) > MOST_NAMED:
        text += f" and {len(names) - MOST_NAMED} more"
    return text


def _no_differences(later: list[dict[str, AnyEstimate]]) -> dict[str, AnyEstimate]:
    """Give the first of some compared runs a 0 for all that any later one is compared in."""
    zeros: dict[str, AnyEstimate] = {}
    for figures in later:
        for key, figure in figures.items():
            known = zeros.get(key)
            if isinstance(figure, Estimate):
                zeros[key] = Estimate(0.0, 0.0, figure.name, percent=figure.percent)
            elif not isinstance(known, ArrayEstimate) or len(known) < len(figure):
                zeros[key] = ArrayEstimate.zeros(len(figure))
    return zeros


def _precision_note(outcome: Outcome) -> str | None:
    numbers = {run: number for number, run in enumerate(outcome.point_runs, start=1)}
    short = {
        numbers[run]: run
        for group in outcome.groups
        if group.plan.may_stop_early and group.complete and not group.meets_precision()
        for run in group.runs
    }
    if not short:
        return None
    where = ""
    if len(outcome.groups) > 1:
        where = f" in {'rows' if len(short) > 1 else 'row'} {first_few(sorted(short))}"
    note = f"The precision was not reached{where} within the trials allowed; allow more."
    runs, block = short.values(), outcome.job.plan.cost.block
    if block > 1 and any(run.trials < BLOCKS_TO_STOP * block for run in runs):
        note += f" It takes at least {BLOCKS_TO_STOP} blocks to trust an error."
    if any(x.se == 0 and not x.bounds for run in runs for x in run.estimates().values()):
        note += " An error of 0 does not count: it means only that nothing has varied yet."
    return note


def _range_of_first_figure(summary: Mapping[str, Any]) -> str:
    def at(row: Mapping[str, Any]) -> str:
        where = ", ".join(f"{x} = {short_label(row[x])}" for x in summary["conditions"])
        return f"{usual_cell(row_estimate(summary, row, key))} ({where})"

    # What a study derives is what it is about.
    for key, figure in sorted(summary["figures"].items(), key=lambda x: "derived" not in x[1]):
        if (
            figure["shown"]
            and "points" not in figure
            and (rows := [x for x in summary["rows"] if x[key] is not None])
        ):
            low, high = (pick(rows, key=operator.itemgetter(key)) for pick in (min, max))
            return f'The figure "{figure["name"]}" runs from {at(low)} to {at(high)}.'
    return ""


def _convergence(outcome: Outcome, figures: Mapping[str, AnyFigure]) -> list[Picture]:
    """Plot each figure against the trials played, since there is no condition to plot against."""
    (run,), pictures = outcome.point_runs, []
    scalars = [(key, x) for key, x in figures.items() if isinstance(x, Estimate)]
    for number, (key, estimate) in enumerate(scalars[:MOST_PLOTTED], start=1):
        if picture := convergence_picture(run, estimate):
            caption = f"{key} as the {outcome.job.kind} went on."
            pictures.append(replace(picture, name=f"convergence-{number}", caption=caption))
    return pictures


def csv_cell(value: Any) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number or value is None else label(value)
