"""A run's state so far, and groups of runs that go through their trials together."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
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
    is_stored_milestone,
    next_milestone,
)
from cardsim_parallel.stats.points import figure_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Milestone
from cardsim_parallel.storage.tally_json import tally_digest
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
        """The number of trials at which it keeps its first milestone; None if it keeps none."""
        if not self.in_folder:
            return None
        if self.skips_early_milestones:
            return FIRST_STOP
        if self.plan.runs_users_code:
            return OUTLINED[0]
        return MILESTONES[0]

    @property
    def trials(self) -> int:
        return self.tally.trials

    def add(self, part: Part, save: Callable[[], None] = lambda: None) -> None:
        """Add the next trials. `save` is called once nothing else can fail, so both happen."""
        merged = self.tally + part.tally
        reached = []
        at = self.plan.first + merged.trials
        if is_stored_milestone(at, self.first_milestone):
            is_outlined = at in OUTLINED and self.plan.runs_users_code
            reached.append(milestone_of(self.plan, merged, is_outlined, part.digest))
        save()
        self.tally = merged
        self.milestones = self.milestones + reached  # a new list tells the store of the change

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
        (played,) = counts
        stop = next_milestone(max(played, self.plan.min_trials - 1))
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
            figures = self._figure_names()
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
        pairs = self._pairs_with_tallies()
        if self.plan.precision:
            yield from self._absolute_targets(self.plan.precision, pairs)
        if self.plan.rel_precision:
            yield from self._relative_targets(self.plan.rel_precision, pairs)

    def _absolute_targets(
        self, precision: float | Mapping[str, float], pairs: list[tuple[Pair, PairTallies]]
    ) -> Iterator[tuple[float | None, float]]:
        if pairs:
            watched = [pair.difference_errors(tallies) for pair, tallies in pairs]
        else:
            watched = [self.plan.simulation.stopping_errors(self.runs[0].tally)]
        for errors in watched:
            for key, error in errors.items():
                wanted = _wanted(precision, key)
                if wanted:
                    yield error, wanted

    def _relative_targets(
        self, rel_precision: float | Mapping[str, float], pairs: list[tuple[Pair, PairTallies]]
    ) -> Iterator[tuple[float | None, float]]:
        watched = []
        for run in self.runs:
            watched.append((run.estimates(), run.plan.simulation.stopping_errors(run.tally)))
        for pair, tallies in pairs:
            watched.append((pair.own_figures(tallies), pair.difference_errors(tallies)))
        for estimates, errors in watched:
            for key, estimate in estimates.items():
                share = _wanted(rel_precision, key)
                if share:
                    yield errors[key], share * abs(estimate.value or 0)

    def _figure_names(self) -> set[str]:
        """Name the figures of its runs, and those that only its pairs have."""
        keys: list[str] = []
        for run in self.runs:
            keys.extend(run.estimates())
        for pair, tallies in self._pairs_with_tallies():
            keys.extend(pair.own_figures(tallies))
        return {figure_name(key) for key in keys}

    def comparisons(self) -> list[dict[str, AnyEstimate]]:
        """Give each later run's figures against the first. A pair that lags behind has none."""
        found = []
        for pair, tallies in self._pairs_with_tallies():
            figures: dict[str, AnyEstimate] = {}
            if tallies.first.trials == tallies.other.trials == tallies.pair.trials:
                for key, difference in pair.differences(tallies).items():
                    figures[key + DIFFERENCE] = difference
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


def unfinished_runs(groups: Iterable[Group]) -> list[Run]:
    """List the runs of the groups that are not complete, without their pairs."""
    runs = []
    for group in groups:
        if not group.complete:
            runs += group.runs
    return runs


def milestone_of(
    plan: Plan, tally: Tally, is_outlined: bool, digest: str | None = None
) -> Milestone:
    """Record where a run stands. An outline lets changed code be compared with it later.

    The tally's `digest` is worked out here, unless it is given.
    """
    if digest is None:
        digest = tally_digest(tally)
    if plan.first:  # its figures depend on the earlier shards too
        return Milestone(tally.trials, digest, {}, tally=tally.to_data())
    estimates = plan.simulation.key_estimates(tally)
    figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
    outlines: list[Outline | None] = []
    if is_outlined:
        outlines.append(outline_of(tally))
    return Milestone(tally.trials, digest, figures, outlines)


def _wanted(precision: float | Mapping[str, float], key: str) -> float | None:
    """Give a figure's target. An array's is for each of its points."""
    if isinstance(precision, Mapping):
        return precision.get(figure_name(key))
    return precision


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
