"""`show` for a study: one trial's figures under every condition."""

from dataclasses import replace

from cardsim_parallel.content import Page, Table
from cardsim_parallel.engine.job import Job
from cardsim_parallel.report.grid_tables import short_label
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.studies.simulation import simulation_of


def show_trial(study: Job, i: int) -> Page:
    rows = []
    for plan in study.plans:
        simulation = simulation_of(plan)
        how = replace(simulation.how, needs_values=True, record_errors=True)
        calls = replace(simulation.calls, how=how)
        batch = replace(simulation, calls=calls).play(range(i, i + 1))
        if (trial := batch.of_trials(range(i, i + 1))).failed:
            rows.append(plan.condition | {"failed": ": ".join(trial.failed[0][:2])})
        else:
            figures = {figure_name(name): x[0].tolist() for name, x in trial.columns.items()}
            rows.append(plan.condition | figures)
    header = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[short_label(row.get(key, "")) for key in header] for row in rows]
    return Page(
        {"i": i, "rows": rows}, [Table("", header, cells, left=len(study.plans[0].condition))]
    )
