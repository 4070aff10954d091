"""A run's state so far, and groups of runs that go through their trials together."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from cardsim_parallel.basics.arrays import round_up
from cardsim_parallel.engine.pair import DIFFERENCE, Pair, PairTallies
from cardsim_parallel.engine.parts import Part
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.milestones import (
    FIRST_STOP,
    MILESTONES,
    OUTLINED,
    is_milestone,
    is_precise,
    next_milestone,
)
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Milestone
from cardsim_parallel.storage.tally_digest import tally_digest
from cardsim_parallel.usercode.changes import Outline

OUTLINED_PLACES = 20  # of an array


@dataclass(eq=False)
class Run:
    """A plan, and how far it has been played."""

    plan: Plan
    tally: Tally = field(default_factory=Tally)
    milestones: list[Milestone] = field(default_factory=list)
    in_folder: bool = True  # otherwise it needs no milestones, and its lines no endings
    skips_early_milestones: bool = False  # as most runs of a large grid do, to save time
    early: dict[int, Part] = field(default_factory=dict)  # that ended before their turn, by start

    @property
    def first_milestone(self) -> int | None:
        if not self.in_folder:
            return None
        if self.skips_early_milestones:
            return FIRST_STOP
        return OUTLINED[0] if self.plan.runs_users_code else MILESTONES[0]

    @property
    def trials(self) -> int:
        return self.tally.trials

    def add(self, tally: Tally, save: Callable[[], None] = lambda: None) -> None:
        """Add the next trials. `save` is called once nothing else can fail, so both happen."""
        merged, reached = self.tally + tally, []
        at = self.plan.first + merged.trials
        is_outlined = at in OUTLINED and self.plan.runs_users_code
        is_kept = self.first_milestone is not None and at >= self.first_milestone
        if is_kept and (is_milestone(at) or is_outlined):
            reached.append(milestone_of(self.plan, merged, is_outlined))
        save()
        self.tally, self.milestones = merged, self.milestones + reached

    def estimates(self) -> dict[str, Estimate]:
        return self.plan.simulation.estimates(self.tally)


@dataclass(eq=False)
class Group:
    """One run alone; or several, with a pair for each after the first, which stop together."""

    runs: list[Run]
    pairs: list[Run] = field(default_factory=list)
    _has_known_targets: bool = False

    @property
    def all_runs(self) -> list[Run]:
        return self.runs + self.pairs

    @functools.cached_property
    def others_by_pair(self) -> dict[Run, Run]:
        """For each pair, the run that it compares with the first."""
        return dict(zip(self.pairs, self.runs[1:], strict=True))

    @property
    def plan(self) -> Plan:
        """The first run's, whose precision and block the others share."""
        return self.runs[0].plan

    @property
    def complete(self) -> bool:
        """Whether it has played every trial, or stands at a milestone with the precision asked."""
        if all(run.trials >= run.plan.trials for run in self.all_runs):
            return True
        trials = self.runs[0].trials
        if (
            not self.plan.may_stop_early
            or trials < self.plan.min_trials
            or not is_milestone(trials)
        ):
            return False
        return all(run.trials == trials for run in self.all_runs) and self.meets_precision()

    @property
    def next_stop(self) -> int:
        """How far to play before looking again, so that a precision makes no trial needless."""
        counts = {run.trials for run in self.all_runs}
        longest = max(run.plan.trials for run in self.all_runs)
        if not self.plan.may_stop_early:
            return longest
        if len(counts) > 1:  # some must catch up first
            return max(counts)
        stop = next_milestone(max(*counts, self.plan.min_trials - 1))
        return min(longest, round_up(stop, self.plan.cost.block))  # a block is drawn whole anyway

    def meets_precision(self) -> bool:
        checks = [is_precise(error, wanted) for error, wanted in self._errors_and_targets()]
        return bool(checks) and all(checks)

    def check_precision(self) -> None:
        """Refuse a precision for an unknown figure. That shows only once a trial has given some."""
        for name in ("precision", "rel_precision"):
            wanted = getattr(self.plan, name)
            if self._has_known_targets or not isinstance(wanted, Mapping):
                continue
            if not all(run.tally.figure_totals() for run in self.runs):
                return
            keys = [key for run in self.runs for key in run.estimates()]
            figures = {figure_name(key) for key in keys + self._pairs_own_figures()}
            for key in wanted.keys() - figures:
                raise InputError(
                    f"{name} names {key!r}, which is not a figure; {suggestion(key, figures)}"
                )
        self._has_known_targets = True

    def _errors_and_targets(self) -> Iterator[tuple[float | None, float]]:
        """Yield each error that is watched, with what it must fall below.

        In a comparison, `precision` is for the differences. `rel_precision` is for each run's own
        figures, since a difference may truly be 0.
        """
        plan, pairs = self.plan, self._pairs_with_tallies()
        if plan.precision:
            errors = [pair.difference_errors(tallies) for pair, tallies in pairs]
            for by_key in errors or [plan.simulation.stopping_errors(self.runs[0].tally)]:
                for key, error in by_key.items():
                    if wanted := _wanted(plan.precision, key):
                        yield error, wanted
        if plan.rel_precision:
            figures = [
                (x.estimates(), x.plan.simulation.stopping_errors(x.tally)) for x in self.runs
            ]
            figures += [(pair.own_figures(x), pair.difference_errors(x)) for pair, x in pairs]
            for estimates, by_key in figures:
                for key, estimate in estimates.items():
                    if share := _wanted(plan.rel_precision, key):
                        yield by_key[key], share * abs(estimate.value or 0)

    def _pairs_own_figures(self) -> list[str]:
        return [key for pair, x in self._pairs_with_tallies() for key in pair.own_figures(x)]

    def comparisons(self) -> list[dict[str, AnyEstimate]]:
        """Give each later run's figures against the first. A pair that lags behind has none."""
        found = []
        for pair, tallies in self._pairs_with_tallies():
            figures: dict[str, AnyEstimate] = {}
            if len({x.trials for x in tallies}) == 1:
                figures = {key + DIFFERENCE: x for key, x in pair.differences(tallies).items()}
                figures |= pair.own_figures(tallies)
            found.append(figures)
        return found

    def _pairs_with_tallies(self) -> list[tuple[Pair, PairTallies]]:
        found = []
        for pair, run in self.others_by_pair.items():
            assert isinstance(pair.plan.simulation, Pair)
            tallies = PairTallies(self.runs[0].tally, run.tally, pair.tally)
            found.append((pair.plan.simulation, tallies))
        return found


def milestone_of(plan: Plan, tally: Tally, is_outlined: bool) -> Milestone:
    if plan.first:  # its figures depend on the earlier shards too
        return Milestone(tally.trials, tally_digest(tally), {}, tally=tally.to_data())
    estimates = plan.simulation.key_estimates(tally)
    figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
    outlines: list[Outline | None] = [outline_of(tally)] if is_outlined else []
    return Milestone(tally.trials, tally_digest(tally), figures, outlines)


def _wanted(precision: float | Mapping[str, float], key: str) -> float | None:
    """Give a figure's target. An array's is for each of its points."""
    return precision.get(figure_name(key)) if isinstance(precision, Mapping) else precision


def outline_of(tally: Tally) -> Outline:
    """Give the mean of each figure or column, beside its SD, or its own size if it has none."""
    outline: Outline = {}
    for name, totals in tally.point_totals(most=OUTLINED_PLACES).items():
        if totals.count:
            mean = float(totals.total / totals.count)
            outline[name] = mean, totals.sd or abs(mean)
    if tally.by_figure is None:  # a column of a Batch may have several places
        for name in tally.columns:
            for at in range(1, min(len(tally.sums[name]), OUTLINED_PLACES)):
                mean = tally.total(name, at) / tally.trials
                outline[f"{name}[{at}]"] = mean, tally.sd(name, at) or abs(mean)
    return outline
