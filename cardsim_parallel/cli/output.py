"""Where the commands that play write, and what they print when they are done."""

import sys
from dataclasses import dataclass
from pathlib import Path

import click

from cardsim_parallel import advice
from cardsim_parallel.engine.grid.model import GridOutcome
from cardsim_parallel.engine.grid.rows import grid_summary
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.presentation import summary_text
from cardsim_parallel.engine.simulation import users_code
from cardsim_parallel.notices import notify
from cardsim_parallel.report.grids import grid_table
from cardsim_parallel.report.json_text import json_text
from cardsim_parallel.report.text import render
from cardsim_parallel.storage.folder import Destination


@dataclass(frozen=True)
class Output:
    cluster: str | None = None
    quiet: bool = False
    as_json: bool = False
    accept_changed_code: bool = False

    @property
    def options(self) -> Options:
        notices = (lambda message: None) if self.quiet else notify
        return Options(self.cluster, not self.quiet, self.accept_changed_code, notices, self.run)

    def run(self, outcome: Outcome) -> None:
        if not self.as_json:
            click.echo(summary_text(outcome, sys.stdout.encoding))
            return
        click.echo(json_text(outcome.summary_data()), nl=False)
        if not outcome.complete and not self.quiet:
            notify(summary_text(outcome))

    def grid(self, outcome: GridOutcome) -> None:
        grid, summary = outcome.grid, grid_summary(outcome)
        if self.as_json:
            if grid.kind == "sweep":
                summary["points"] = _finished_points(outcome)
            click.echo(json_text(summary), nl=False)
            return
        seeds = dict.fromkeys(str(point.plan.seed) for point in grid.points)
        facts = [f"Seed: {', '.join(seeds)}", f"Results: {outcome.folder}"]
        if outcome.folder and not outcome.complete:
            needs_code = users_code(grid.points[0].plan.simulation) is not None
            facts.append(advice.going_on(outcome.folder, needs_code))
        click.echo(render([grid_table(summary), "\n".join(facts)], sys.stdout.encoding))


def destination(out: Path | None, force: bool, usual_name: str) -> Destination:
    if out is None:
        return Destination(Path("results", usual_name.strip(".") or "run"), "move-aside")
    return Destination(out, "replace" if force else "refuse")


def _finished_points(outcome: GridOutcome) -> list[dict[str, object]]:
    points: list[dict[str, object]] = []
    for number, point in enumerate(outcome.grid.points):
        if outcome.team_of(number).complete:
            run = outcome.runs[point.key]
            summary = Outcome(run.plan, run.tally, run.milestones, complete=True).summary_data()
            points.append({"settings": point.condition, "summary": summary})
    return points
