"""What a sweep shows."""

from collections.abc import Iterator

import tomli_w

from cardsim_parallel.engine.runs import Run
from cardsim_parallel.jobs.grid_display import Estimates, GridDisplay

MOST_SHOWN = 6  # figures in the table, unless more are asked for
SHARED_TRIALS = (
    "The points share their random numbers, so their errors move together: the error bars do "
    "not test differences between points. With --compare (compare=True) the table does."
)


class SweepDisplay(GridDisplay):
    how_to_show = "; choose with --figures (figures=)"

    def counts(self, run: Run) -> dict[str, int]:
        return {"trials": run.trials, "seed": run.plan.seed}

    def shown(self, estimates: Estimates) -> list[str]:
        """Choose those that were asked for, or else what the settings are about."""
        asked = self.job.recipe["figures"]
        if asked:
            return [key for key in dict.fromkeys(asked) if key in estimates]
        key_by_name: dict[str, str] = {}
        for key, estimate in estimates.items():
            key_by_name.setdefault(estimate.name, key)
        chosen: list[str] = []
        for run in self.state.condition_runs:
            if run.trials and len(chosen) < min(MOST_SHOWN, len(estimates)):
                for key in _main_keys(run, key_by_name):
                    if key in estimates and key not in chosen:
                        chosen.append(key)
        return list(chosen or estimates)[:MOST_SHOWN]

    def trial_notes(self) -> Iterator[str]:
        seeds = {plan.seed for plan in self.job.plans}
        if not self.job.compare and len(seeds) < len(self.job.plans):
            yield SHARED_TRIALS

    def settings(self) -> tuple[str, str]:
        plan = self.job.plan
        return f"Seed {plan.seed}. These are the first row's.", tomli_w.dumps(plan.tables)


def _main_keys(run: Run, key_by_name: dict[str, str]) -> list[str]:
    """List the figures that a run's settings are about; or else those that its milestones keep."""
    simulation = run.plan.simulation
    main = simulation.main_figures()
    if main:
        return main
    names = [estimate.name for estimate in simulation.key_estimates(run.tally)]
    return [key_by_name[name] for name in names if name in key_by_name]
