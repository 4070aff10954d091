"""A study as a job: what it says of its failures, its errors and its kept values."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from cardsim_parallel.content import Picture, Sheet
from cardsim_parallel.engine.job import Outcome, Point
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.inputs.tables import first_difference
from cardsim_parallel.jobs.grid import MOST_NAMED, Grid, array_columns, csv_cell, first_few
from cardsim_parallel.older.totals import errors_need_figure_totals
from cardsim_parallel.report.grid_tables import point_labels
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.derived import Formula, with_totals_for
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.needs import Need
from cardsim_parallel.stats.points import Labels, figure_name, shown_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.studies.histograms import histogram_pictures
from cardsim_parallel.studies.means import has_only_one_block, shares_of_largest
from cardsim_parallel.studies.pair import ConditionPair, column_in_pair
from cardsim_parallel.studies.repeats import check_not_seeded_alike
from cardsim_parallel.studies.simulation import simulation_of

# A study may gain conditions, trials and precision, but must draw and keep its trials as before.
FIXED = [("run", "seed"), ("study", "batch"), ("study", "seed_globals"), ("study", "keep")]
POINTS = "study-points.csv"
SMALL_RATE = 0.001  # a share below this is not shown as a percentage


@dataclass(frozen=True, kw_only=True)
class Study(Grid):
    kind = "study"
    pair_class = ConditionPair
    code_name = "the function"
    may_keep_older_totals = True

    @property
    def compared_by(self) -> str | None:
        """The key of the grid whose values are compared, if `compare` names one."""
        compare = self.recipe["study"]["compare"]
        return compare if isinstance(compare, str) else None

    @property
    def compared_with(self) -> str:
        return f"the first {self.compared_by}" if self.compared_by else "the first row"

    def families(self) -> list[list[Point]]:
        if self.compared_by is None:
            return super().families()
        families: dict[str, list[Point]] = {}
        for point, stored in zip(self.points, self.recipe["conditions"], strict=True):
            others = digest({key: x for key, x in stored.items() if key != self.compared_by})
            families.setdefault(others, []).append(point)
        return list(families.values())

    def summary(self, outcome: Outcome) -> dict[str, Any]:
        summary, formulas = super().summary(outcome), dict[str, Formula]()
        for run in outcome.point_runs:
            formulas |= simulation_of(run.plan).formulas(run.tally)
        for key, row in itertools.product(array_columns(summary), summary["rows"]):
            if not isinstance(row[key], list | None):  # it is an array under another condition
                row[key] = [row[key]]
        for key, figure in summary["figures"].items():
            figure |= _figure_facts(key, summary["rows"], formulas.get(key), figure["percent"])
            figure |= _label_facts([run.tally.labels.get(key) for run in outcome.point_runs])
        if self.compared_by:
            firsts = {family[0].key for family in self.families()}
            rows = [number for number, point in enumerate(self.points) if point.key in firsts]
            summary["compare"] = {"by": self.compared_by, "first_rows": rows}
        return summary

    def shown(self, runs: list[Run], estimates: Mapping[str, AnyEstimate]) -> list[str]:
        return list(estimates)

    def sheet_names(self) -> list[str]:
        return [*super().sheet_names(), POINTS]

    def sheets(self, outcome: Outcome) -> dict[str, Sheet]:
        sheets = super().sheets(outcome)
        if columns := array_columns(outcome.summary()):
            sheets[POINTS] = _points_sheet(outcome.summary(), columns)
        return sheets

    def pictures(self, outcome: Outcome) -> list[Picture]:
        return super().pictures(outcome) + histogram_pictures(outcome)

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        for table, key in FIXED:
            if (was := stored.recipe[table].get(key)) != self.recipe[table].get(key):
                return f"{key}={was}"
        # A shard cannot grow, since it must match the others. Their merged folder can.
        if stored.shard or self.plan.shard:
            was, now = (_without_choices(x) for x in (stored.recipe, self.recipe))
            if difference := first_difference(was, now):
                return f"{difference.key} = {difference.was!r}"
        return None

    def check_stored(self, outcome: Outcome) -> None:
        """Raise the first stored failure, unless failures are to be recorded."""
        super().check_stored(outcome)
        for run in outcome.point_runs:
            simulation = simulation_of(run.plan)
            simulation.formulas(run.tally)  # which refuses one that does not fit its figures
            if run.tally.failures and not simulation.how.record_errors:
                kind, failure = run.tally.failures_in_order()[0]
                raise simulation.error_at(failure.first, kind, failure.message).as_stored()

    def totals_digest(self) -> str:
        return digest(_without_choices(self.recipe)["study"])

    def check_played(self, outcome: Outcome) -> None:
        for point, run in zip(self.points, outcome.point_runs, strict=True):
            if run.tally.repeats:
                check_not_seeded_alike(run.tally, run.plan.cost.block, _where(point))

    def upgraded_tally(self, run: Run, group: Group) -> Tally | None:
        needs = _needs(run, group)
        if run.tally.by_figure is not None:
            return with_totals_for(run.tally, needs, column_in_pair if run in group.pairs else str)
        # A precision must see whether a few trials carry a figure.
        if needs or (run.plan.may_stop_early and not group.complete):
            return None
        in_blocks, is_pair = run.plan.cost.block > 1, run in group.pairs
        if errors_need_figure_totals(run.tally, in_blocks=in_blocks, is_pair=is_pair):
            return None
        return run.tally

    def counts(self, run: Run) -> dict[str, int]:
        return {"trials": run.trials, "failed": run.trials - run.tally.samples}

    def kept_values(self, outcome: Outcome) -> list[dict[str, Any]]:
        if not self.plan.keeps_rows:
            return []
        return [_kept_values(point, outcome.runs[point.key].tally) for point in self.points]

    def trial_notes(self, outcome: Outcome) -> Iterator[str]:
        tallies = [(point, outcome.runs[point.key].tally) for point in self.points]
        yield from _failure_notes([(point, tally) for point, tally in tallies if tally.failures])
        yield from _error_notes(tallies)
        yield from _constant_notes(tallies)
        if simulation_of(self.plan).derivation:
            yield from self._formula_notes(outcome)

    def _formula_notes(self, outcome: Outcome) -> Iterator[str]:
        """Say why a derived figure has no value, or no error."""
        rows: dict[str, list[str]] = {}  # by the problem
        for point, run in zip(self.points, outcome.point_runs, strict=True):
            simulation, figures = simulation_of(run.plan), self.figures_of(run)
            if any(
                getattr(figures[name], "se", None) is None
                for name in simulation.formulas(run.tally)
            ):
                for name, derived in simulation.derived(run.tally).items():
                    if derived.problem:
                        rows.setdefault(f"{name} {derived.problem}", []).append(point.description)
        for problem, conditions in rows.items():
            is_everywhere = len(conditions) == len(self.points)
            yield (
                f"{problem}."
                if is_everywhere
                else f"With {first_few(conditions, '; ')}, {problem}."
            )

    def settings(self) -> tuple[str, str]:
        tables = {name: self.recipe[name] for name in ("run", "study")}
        return f"Seed {self.plan.seed}.", tomli_w.dumps(tables)


def _without_choices(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the settings that change no trial that has been stored."""
    return {
        **recipe,
        "report": None,
        "study": recipe["study"] | {"on_error": None, "check": None, "timeout": None},
    }


def _needs(run: Run, group: Group) -> list[Need]:
    """List the totals that the formulas of a stored run, or pair, need."""
    if not isinstance(pair := run.plan.simulation, ConditionPair):
        return simulation_of(run.plan).derivation.needs(run.tally.figure_totals())
    first, other = group.runs[0], group.runs[1 + group.pairs.index(run)]
    return pair.needs(first.tally.figure_totals(), other.tally.figure_totals())


def _figure_facts(
    key: str, rows: list[dict[str, Any]], formula: Formula | None, percent: bool
) -> dict[str, Any]:
    """Give what tables and plots must know of a figure, besides its name."""
    if formula or f"{key}_sd" not in rows[0]:
        target = formula.target if formula else 0  # the only other is the gain of a pair
        return {"derived": True} | ({} if target is None else {"target": target})
    facts: dict[str, Any] = {}
    if lengths := [len(row[key]) for row in rows if isinstance(row[key], list)]:
        facts["points"] = max(lengths)
    if percent:
        shares = np.hstack([row[key] or row[f"{key}_high"] or 1 for row in rows]).astype(float)
        facts["percent"] = not ((shares > 0) & (shares < SMALL_RATE)).any()
    return facts


def _label_facts(by_row: list[Labels | None]) -> dict[str, Any]:
    """Give the labels of a figure's points, for each row if they differ. Mere places are none."""
    if all(x is None or x == tuple(map(str, range(len(x)))) for x in by_row):
        return {}
    distinct = set(filter(None, by_row))
    if len(distinct) == 1:
        return {"labels": list(distinct.pop())}
    return {"labels_by_row": [list(labels or ()) for labels in by_row]}


def _points_sheet(summary: Mapping[str, Any], columns: list[str]) -> Sheet:
    """Give each condition a row for each point of its arrays."""
    place = "point"
    while place in (*summary["conditions"], *columns):
        place += "_"
    labelled = [key for key in summary["figures"] if point_labels(summary, key, 0) is not None]
    rows = []
    for number, row in enumerate(summary["rows"]):
        condition = [csv_cell(row[key]) for key in summary["conditions"]]
        arrays = [point_labels(summary, key, number) or [] for key in labelled]
        arrays += [row[key] or [] for key in columns]
        rows += [[*condition, k, *cells] for k, cells in enumerate(itertools.zip_longest(*arrays))]
    label_columns = [f"{key}_label" for key in labelled]
    return Sheet([*summary["conditions"], place, *label_columns, *columns], rows)


def _kept_values(point: Point, tally: Tally) -> dict[str, Any]:
    rows = tally.samples if tally.by_figure is None else tally.returned
    types, points = dict[str, str](), dict[str, int]()
    for column, totals in tally.figure_totals().items():
        name = figure_name(column)
        if isinstance(totals, ArrayTotals):
            points[name] = len(totals)
            is_bool = bool((totals.counts == rows).all())
            is_bool = is_bool and all(tally.is_true_or_false(column, k) for k in range(len(totals)))
        else:
            is_bool = totals.count == rows and tally.is_true_or_false(column)
        types[name] = "bool" if is_bool else "float"
    return {"file": point.rows_file, "rows": rows, "types": types} | (
        {"points": points} if points else {}
    )


def _failure_notes(failing: list[tuple[Point, Tally]]) -> Iterator[str]:
    for point, tally in failing[:MOST_NAMED]:
        for kind, (count, first, message) in tally.failures_in_order():
            trials = f"{count:,} trials{_where(point)}"
            yield f"{trials} failed with {kind}, first at i={first}: {message}"
    if any(tally.first_timed_out is not None for _, tally in failing):
        yield "A time limit depends on the machine, so these results may not repeat."
    if failing:
        more = f", as in {len(failing) - MOST_NAMED} more rows" if failing[MOST_NAMED:] else ""
        yield (
            f"Each figure is over the trials that gave it{more}. That biases it, unless failing "
            "has nothing to do with it."
        )


def _error_notes(tallies: list[tuple[Point, Tally]]) -> Iterator[str]:
    """Say why any errors are missing, or not to be trusted."""
    has_one_block, carried = False, []
    for point, tally in tallies:
        has_one_block = has_one_block or has_only_one_block(tally)
        for name, share in shares_of_largest(tally).items():
            carried.append(f"{shown_name(name)}{_where(point)} (one has {share:.0%})")
    if has_one_block:
        yield (
            "One block gives no error, since its trials may share a draw. Play more trials, or use "
            "a smaller batch."
        )
    if carried:
        yield (
            f"A few trials carry most of the variance of {first_few(carried, '; ')}. Such an error "
            "is rough, and may be too small; play more trials."
        )


def _constant_notes(tallies: list[tuple[Point, Tally]]) -> Iterator[str]:
    points = [
        point
        for point, tally in tallies
        if tally.repeats and simulation_of(point.plan).without_error(tally)
    ]
    if points:
        where = ""
        if len(points) < len(tallies):
            where = f" with {first_few([point.description for point in points], '; ')}"
        yield (
            f"The trials{where} were all alike, and drew from no generator that we seed, so they "
            "give no interval. If they should vary, the function or a library uses a fixed seed of "
            "its own: take that from `rng`."
        )


def _where(point: Point) -> str:
    return f" with {point.description}" if point.condition else ""
