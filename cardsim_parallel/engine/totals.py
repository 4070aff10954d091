"""A run's totals so far, and teams of runs that go through their trials together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cardsim_parallel.engine.compare import differences
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import WatchesEveryFigure, key_estimates
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.report.figures import estimates_among
from cardsim_parallel.stats.estimate import Z95, Estimate
from cardsim_parallel.stats.milestones import FIRST_STOP, is_milestone, is_precise, next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Milestone, tally_digest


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
        if is_milestone(merged.trials) and not self.plan.in_memory:
            estimates = key_estimates(self.plan.simulation, merged)
            figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
            reached.append(Milestone(merged.trials, tally_digest(merged), figures))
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
        if isinstance(precision, Mapping) and tally.samples:
            for key in precision.keys() - set(tally.columns):
                raise InputError(
                    f"precision names {key!r}, which is not a figure; "
                    f"{suggestion(key, tally.columns)}"
                )

    def differences(self) -> list[dict[str, Estimate]]:
        """For each run after the first. A pair that has yet to catch up has none."""
        first = self.runs[0].estimates() if self.pairs else {}
        return [
            differences(pair.tally, first, run.estimates())
            if pair.trials == run.trials == self.runs[0].trials
            else {}
            for run, pair in zip(self.runs[1:], self.pairs, strict=True)
        ]

    def _stopping_errors(self) -> list[tuple[str, float | None]]:
        first = self.runs[0]
        simulation = first.plan.simulation
        if isinstance(simulation, WatchesEveryFigure):
            if not self.pairs:
                return list(simulation.stopping_errors(first.tally).items())
            # Shares that have not differed yet get the error of an event that has not happened yet.
            unseen = Z95 / 2 / (first.trials + Z95**2)
            differences = [item for found in self.differences() for item in found.items()]
            return [(key, unseen if x.percent and x.se == 0 else x.se) for key, x in differences]
        headline = simulation.summarize(first.tally).headline
        if not self.pairs:
            return [("", headline.se)]
        keys = [key for key, x in first.estimates().items() if x.slopes == headline.slopes][:1]
        return [
            ("", found[key].se if key in found else None)
            for found in self.differences()
            for key in keys
        ]
