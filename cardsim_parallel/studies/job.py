"""A study as a job: what it says of its failures, its errors and its kept values."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from cardsim_parallel.engine.job import Outcome, Point
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.jobs.grid import MOST_NAMED, Grid, first_few
from cardsim_parallel.older.totals import errors_need_figure_totals
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import StoredJob
from cardsim_parallel.studies.pair import ConditionPair
from cardsim_parallel.studies.simulation import ConditionSimulation

# A study may gain conditions, trials and precision, but must draw and keep its trials as before.
FIXED = [("run", "seed"), ("study", "batch"), ("study", "seed_globals"), ("study", "keep")]


@dataclass(frozen=True, kw_only=True)
class Study(Grid):
    kind = "study"
    pair_class = ConditionPair
    code_name = "the function"
    may_keep_older_totals = True

    def conflict(self, folder: Path, stored: StoredJob) -> str | None:
        for table, key in FIXED:
            if (was := stored.recipe[table].get(key)) != self.recipe[table].get(key):
                return f"{key}={was}"
        return None

    def check_stored(self, outcome: Outcome) -> None:
        """Raise the first stored failure, unless failures are to be recorded."""
        super().check_stored(outcome)
        for run in outcome.point_runs:
            simulation = run.plan.simulation
            assert isinstance(simulation, ConditionSimulation)
            if run.tally.failures and not simulation.how.record_errors:
                kind, failure = run.tally.failures_in_order()[0]
                raise simulation.error_at(failure.first, kind, failure.message).as_stored()

    def upgraded_tally(self, run: Run, group: Group) -> Tally | None:
        if run.tally.by_figure is not None:
            return run.tally
        if run.plan.precision and not group.complete:  # it must see whether a few trials carry it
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

    def settings(self) -> tuple[str, str]:
        tables = {name: table for name, table in self.plan.tables.items() if name != "output"}
        return f"Seed {self.plan.seed}.", tomli_w.dumps(tables)


def _kept_values(point: Point, tally: Tally) -> dict[str, Any]:
    rows, types = tally.samples if tally.by_figure is None else tally.returned, {}
    for name, totals in tally.figure_totals().items():
        is_bool = totals.count == rows and tally.is_true_or_false(name)
        types[name] = "bool" if is_bool else "float"
    return {"file": point.rows_file, "rows": rows, "types": types}


def _failure_notes(failing: list[tuple[Point, Tally]]) -> Iterator[str]:
    for point, tally in failing[:MOST_NAMED]:
        for kind, (count, first, message) in tally.failures_in_order():
            trials = f"{count:,} trials{_where(point)}"
            yield f"{trials} failed with {kind}, first at i={first}: {message}"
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
        for name, totals in tally.figure_totals().items():
            has_one_block = has_one_block or totals.is_one_block
            if share := totals.share_of_largest:
                carried.append(f"{name}{_where(point)} (one has {share:.0%})")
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


def _where(point: Point) -> str:
    return f" with {point.description}" if point.condition else ""
