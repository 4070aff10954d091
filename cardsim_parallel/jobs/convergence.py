"""A picture of how a figure settled as its run went on."""

import math
from dataclasses import replace

from cardsim_parallel.content import Panel, Picture, Series, one_line
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.stats.estimate import Estimate, proportion
from cardsim_parallel.stats.milestones import is_milestone

GROWTH_SHOWN = 1000  # the run's last so-many-fold growth; its rough start would spoil the scale
FEWEST_POINTS = 5


def convergence_picture(run: Run, figure: Estimate) -> Picture | None:
    """Plot a figure at the run's milestones; or give None, if it has too few of them."""
    points = {}
    for milestone in run.milestones:
        is_shown = milestone.trials * GROWTH_SHOWN >= run.trials and is_milestone(milestone.trials)
        if is_shown and figure.name in milestone.estimates:
            value, se = milestone.estimates[figure.name]
            points[milestone.trials] = _as_it_was(figure, value, se, milestone.trials)
    points[run.trials] = figure
    if len(points) < FEWEST_POINTS:
        return None
    series = Series.of(list(points), list(points.values()), "Estimate, 95% interval", "line")
    x_label = f"{run.plan.labels.unit.title()}s played"
    y_label = one_line(figure.name)
    scale = 1
    if figure.percent:
        y_label += " (%)"
        scale = 100
    level = None
    if figure.exact is not None:
        level = ("Exact", scale * figure.exact)
    panel = Panel("Convergence", x_label, y_label, [series], level, log_x=True)
    caption = (
        "The headline figure as the run went on. Ten times the precision takes 100 times the play."
    )
    return Picture("convergence", caption, [panel])


def _as_it_was(figure: Estimate, value: float | None, se: float | None, trials: int) -> Estimate:
    """Give a figure after so many trials, with the interval that a table would have shown then."""
    if figure.bounds and value is not None and 0 <= value <= 1:
        events = value * trials
        share = proportion(round(events), trials)
        if math.isclose(events, round(events)) and math.isclose(
            se or 0, share.se or 0, rel_tol=0.1
        ):
            return replace(share, percent=figure.percent)
    return Estimate(value, se or None, percent=figure.percent)  # no error yet is no interval
