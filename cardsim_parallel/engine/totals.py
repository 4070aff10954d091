"""A run's totals so far, and teams of runs that go through their trials together."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from cardsim_parallel.engine.compare import difference_totals, differences
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import WatchesEveryFigure, key_estimates
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.report.figures import estimates_among
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figure_totals import FigureTotals
from cardsim_parallel.stats.milestones import (
    FIRST_STOP,
    OUTLINED,
    is_milestone,
    is_precise,
    next_milestone,
)
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Milestone, tally_digest
from cardsim_parallel.usercode.changes import Outline

OUTLINED_PLACES = 20


@dataclass(eq=False)
class Totals:
    plan: Plan
    tally: Tally = field(default_factory=Tally)
    milestones: list[Milestone] = field(default_factory=list)

    @property
    def trials(self) -> int:
        return self.tally.trials

    def add(self, tally: Tally, save: Callable[[], None] = lambda: None) -> None:
        """`save` is called once nothing else can fail, so that both happen or neither does."""
        merged, reached = self.tally + tally, []
        is_outlined = merged.trials in OUTLINED and self.plan.runs_users_code
        if (is_milestone(merged.trials) or is_outlined) and not self.plan.in_memory:
            estimates = key_estimates(self.plan.simulation, merged)
            figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
            outlines: list[Outline | None] = [_outline(merged)] if is_outlined else []
            reached.append(Milestone(merged.trials, tally_digest(merged), figures, outlines))
        save()
        self.tally, self.milestones = merged, self.milestones + reached

    def estimates(self) -> dict[str, Estimate]:
        """By their keys in a flat row."""
        return (
            estimates_among(self.plan.simulation.summarize(self.tally).figures)
            if self.trials
            else {}
        )


@dataclass(eq=False)
class Team:
    """One run alone; or several, with a pair for each after the first, which stop together."""

    runs: list[Totals]
    pairs: list[Totals] = field(default_factory=list)

    @property
    def members(self) -> list[Totals]:
        return self.runs + self.pairs

    @property
    def last(self) -> Totals:
        """The member whose part of any trials comes last."""
        return (self.pairs or self.runs)[-1]

    @property
    def complete(self) -> bool:
        return all(x.trials >= x.plan.trials for x in self.members) or self.precise

    @property
    def next_stop(self) -> int:
        """How far to play before looking again, so that a precision makes no trial needless."""
        counts, plan = {member.trials for member in self.members}, self.runs[0].plan
        longest = max(member.plan.trials for member in self.members)
        if not plan.precision:
            return longest
        if len(counts) > 1:  # some must catch up first
            return max(counts)
        stop = next_milestone(max(*counts, FIRST_STOP - 1))
        return min(longest, stop + -stop % plan.profile.block)  # a block is drawn whole anyway

    @property
    def precise(self) -> bool:
        """Whether it stands at a milestone, with errors as small as its plans ask."""
        trials = self.runs[0].trials
        if not self.runs[0].plan.precision or trials < FIRST_STOP or not is_milestone(trials):
            return False
        return all(x.trials == trials for x in self.members) and self.meets_precision()

    def meets_precision(self) -> bool:
        precision = self.runs[0].plan.precision or {}
        errors = self._stopping_errors()
        if not isinstance(precision, Mapping):
            return bool(errors) and all(is_precise(error, precision) for _, error in errors)
        watched = [is_precise(error, precision[key]) for key, error in errors if key in precision]
        return bool(watched) and all(watched)

    def check_precision(self) -> None:
        """A precision by figure can be checked only once some trial has given its figures."""
        precision, tally = self.runs[0].plan.precision, self.runs[0].tally
        if isinstance(precision, Mapping) and (figures := tally.figure_totals()):
            for key in precision.keys() - figures.keys():
                raise InputError(
                    f"precision names {key!r}, which is not a figure; {suggestion(key, figures)}"
                )

    def differences(self) -> list[dict[str, Estimate]]:
        """For each run after the first. A pair that has yet to catch up has none."""
        found: list[dict[str, Estimate]] = []
        first = self.runs[0].estimates() if self.pairs else {}
        for run, pair in zip(self.runs[1:], self.pairs, strict=True):
            if not pair.trials == run.trials == self.runs[0].trials:
                found.append({})
            elif isinstance(run.plan.simulation, WatchesEveryFigure):
                by_figure = self._figure_differences(run, pair)
                found.append({key: x.difference(shares) for key, x, shares in by_figure})
            else:
                found.append(differences(pair.tally, first, run.estimates()))
        return found

    def _figure_differences(
        self, run: Totals, pair: Totals
    ) -> Iterator[tuple[str, FigureTotals, bool]]:
        """In a study: each figure's name, its difference's totals, and whether it is a share."""
        first = self.runs[0].tally.figure_totals()
        for key, own in run.tally.figure_totals().items():
            if key in first and (totals := difference_totals(pair.tally, key)):
                yield key, totals, own.is_share and first[key].is_share

    def _stopping_errors(self) -> list[tuple[str, float | None]]:
        first = self.runs[0]
        simulation = first.plan.simulation
        if isinstance(simulation, WatchesEveryFigure):
            if not self.pairs:
                return list(simulation.stopping_errors(first.tally).items())
            return [
                (key, totals.stopping_error(totals.difference(of_shares), of_shares))
                for run, pair in zip(self.runs[1:], self.pairs, strict=True)
                for key, totals, of_shares in self._figure_differences(run, pair)
            ]
        headline = simulation.summarize(first.tally).headline
        if not self.pairs:
            return [("", headline.se)]
        keys = [key for key, x in first.estimates().items() if x.slopes == headline.slopes][:1]
        return [
            ("", found[key].se if key in found else None)
            for found in self.differences()
            for key in keys
        ]


def _outline(tally: Tally) -> Outline:
    """The mean of each figure or column, beside its SD, or its own size if it has none."""
    outline: Outline = {}
    for name, totals in tally.figure_totals().items():
        if totals.count:
            mean = float(totals.total / totals.count)
            outline[name] = mean, totals.sd or abs(mean)
    if tally.by_figure is None:  # a game's columns may each have several places
        for name in tally.columns:
            for at in range(1, min(len(tally.sums[name]), OUTLINED_PLACES)):
                mean = tally.total(name, at) / tally.trials
                outline[f"{name}[{at}]"] = mean, tally.sd(name, at) or abs(mean)
    return outline
