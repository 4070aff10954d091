"""What the totals of a study's figures give, be they numbers or arrays.

`without_error` always names the figures and points that may rest on a single draw.
"""

from collections.abc import Collection
from dataclasses import replace

from cardsim_parallel.stats.array_estimate import ArrayEstimate, ArrayEstimator
from cardsim_parallel.stats.array_totals import ArrayTotals
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import FEWEST_BLOCKS, FigureTotals
from cardsim_parallel.stats.figures import AnyFigure
from cardsim_parallel.stats.points import point_name, point_names
from cardsim_parallel.stats.tally import Tally


def mean_figures(
    tally: Tally, without_error: Collection[str], counted: bool
) -> dict[str, AnyFigure]:
    """Give each figure's mean and its SD; and if they are `counted`, how many trials gave it."""
    figures: dict[str, AnyFigure] = {}
    for name, totals in tally.figure_totals().items():
        if isinstance(totals, FigureTotals):
            figures[name] = number_mean(tally, name, totals, without_error)
            figures[f"{name}_sd"] = None if is_ever_infinite(tally, totals) else totals.sd
            count: AnyFigure = totals.count
        else:
            estimator = ArrayEstimator(totals)
            means = replace(estimator.estimate(), name=name, percent=tally.is_true_or_false(name))
            drop_errors(means, name, without_error)
            figures[name] = means
            figures[f"{name}_sd"] = estimator.sds()
            count = totals.counts.tolist()
        if counted:
            figures[f"{name}_n"] = count
    return figures


def number_mean(
    tally: Tally, name: str, totals: FigureTotals, without_error: Collection[str]
) -> Estimate:
    mean = totals.estimate()
    if is_ever_infinite(tally, totals):
        mean = Estimate(None, None)
    elif name in without_error:
        mean = Estimate(mean.value, None)
    return mean.named(name, percent=tally.is_true_or_false(name))


def is_ever_infinite(tally: Tally, totals: FigureTotals) -> bool:
    """Tell whether a figure is the open end of an interval, in trials that did not fail."""
    return totals.count < tally.samples


def drop_errors(estimate: ArrayEstimate, name: str, without_error: Collection[str]) -> None:
    """Take away, in place, the errors of those of an array's points that are `without_error`."""
    if not without_error:
        return
    for place, point in enumerate(point_names(name, len(estimate))):
        if point in without_error:
            estimate.put([place], Estimate(estimate.values[place], None))


def mean_stopping_errors(tally: Tally) -> dict[str, float | None]:
    """Give what a precision is compared with, for each number and each point of an array."""
    errors = {}
    for name, totals in tally.figure_totals().items():
        if isinstance(totals, FigureTotals):
            errors[name] = totals.stopping_error(totals.estimate(), totals.is_share)
        else:
            names = point_names(name, len(totals))
            errors.update(zip(names, ArrayEstimator(totals).stopping_errors(), strict=True))
    return errors


def shares_of_largest(tally: Tally) -> dict[str, float]:
    """Give `FigureTotals.share_of_largest`, for each number or point that has one."""
    shares = {}
    for name, totals in tally.figure_totals().items():
        if isinstance(totals, ArrayTotals):
            for place, share in ArrayEstimator(totals).shares_of_largest().items():
                shares[point_name(name, place)] = share
        elif totals.share_of_largest:
            shares[name] = totals.share_of_largest
    return shares


def has_only_one_block(tally: Tally) -> bool:
    """Tell whether any number or point rests on a single block."""
    for totals in tally.figure_totals().values():
        if isinstance(totals, FigureTotals):
            if totals.is_one_block:
                return True
        elif (totals.blocks < FEWEST_BLOCKS).any():
            return True
    return False
