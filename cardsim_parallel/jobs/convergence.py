"""A picture of how a figure settled as its run went on."""

from cardsim_parallel.content import Panel, Picture, Series, one_line
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.milestones import is_milestone

GROWTH_SHOWN = 1000  # the run's last so-many-fold growth; its rough start would spoil the scale
FEWEST_POINTS = 5


def convergence_picture(run: Run, figure: Estimate) -> Picture | None:
    points = {}
    for milestone in run.milestones:
        is_shown = milestone.trials * GROWTH_SHOWN >= run.trials and is_milestone(milestone.trials)
        if is_shown and (found := milestone.estimates.get(figure.name)):
            points[milestone.trials] = Estimate(*found, percent=figure.percent)
    points[run.trials] = figure
    if len(points) < FEWEST_POINTS:
        return None
    series = Series.of(list(points), list(points.values()), "Estimate, 95% interval", "line")
    scale, unit = (100, " (%)") if figure.percent else (1, "")
    level = None if figure.exact is None else ("Exact", scale * figure.exact)
    trials = f"{run.plan.labels.unit.title()}s played"
    panel = Panel("Convergence", trials, one_line(figure.name) + unit, [series], level, log_x=True)
    caption = (
        "The headline figure as the run went on. Ten times the precision takes 100 times the play."
    )
    return Picture("convergence", caption, [panel])
