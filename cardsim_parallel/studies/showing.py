"""`show` for a study: one trial's figures under every condition."""

from dataclasses import replace
from typing import Any

from cardsim_parallel.content import Page, Table
from cardsim_parallel.engine.job import Job
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.report.grid_tables import short_label
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.studies.conditions import names_in
from cardsim_parallel.studies.simulation import simulation_of


def show_trial(study: Job, i: int) -> Page:
    """Play trial `i` under every condition, and give a row for each."""
    rows = [plan.condition | _trial_figures(plan, i) for plan in study.plans]
    header = names_in(rows)
    cells = []
    for row in rows:
        cells.append([short_label(row.get(key, "")) for key in header])
    table = Table("", header, cells, left=len(study.plans[0].condition))
    return Page({"i": i, "rows": rows}, [table])


def _trial_figures(plan: Plan, i: int) -> dict[str, Any]:
    """Play trial `i` of a plan, and give its figures; or under "failed", why it has none."""
    simulation = simulation_of(plan)
    how = replace(simulation.how, needs_values=True, record_errors=True)
    calls = replace(simulation.calls, how=how)
    trials = range(i, i + 1)
    whole_block = replace(simulation, calls=calls).play(trials)
    batch = whole_block.of_trials(trials)
    if batch.failed:
        failure = batch.failed[0]
        return {"failed": f"{failure.kind}: {failure.message}"}
    return {figure_name(name): column[0].tolist() for name, column in batch.columns.items()}
