"""Playing stored trials again: to check them, or to get totals that their release did not keep."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from cardsim_parallel.engine.job import Part
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.playing import compile_for, first_trial, missing_parts, pool_for
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Milestone, tally_digest


class StoredTotals(Protocol):
    @property
    def tally(self) -> dict[str, Any]: ...

    @property
    def milestones(self) -> list[Milestone]: ...


class Replay(Totals):
    """Totals that must agree with stored ones wherever those were recorded. `where` names them."""

    def __init__(self, plan: Plan, stored: StoredTotals, where: object) -> None:
        self.stored, self.where, self._agreed = Tally.from_data(stored.tally), where, 0
        super().__init__(replace(plan, trials=self.stored.trials, precision=None))
        self._digests = {milestone.trials: milestone.digest for milestone in stored.milestones}
        self._digests[self.stored.trials] = tally_digest(self.stored)

    def check(self) -> None:
        if self.trials in self._digests:
            # Only what was stored is compared: today's tally may hold more.
            if tally_digest(self.tally.only(self.stored.names)) != self._digests[self.trials]:
                stretch = f"{self.plan.profile.unit}s {self._agreed + 1} to {self.trials}"
                raise RunError(f"{self.where}: the totals first differ within {stretch}")
            self._agreed = self.trials


def replayed_parts(teams: Sequence[Team], options: Options) -> Iterator[tuple[Replay, Part]]:
    """Play teams of Replays. Each part is yielded just before it is added and checked."""
    runs = [run for team in teams for run in team.runs]
    missing = [(run.plan, run.plan.trials - run.trials) for run in runs]
    done, total = sum(run.trials for run in runs), sum(run.plan.trials for run in runs)
    with (
        pool_for(missing, options.cluster) as pool,
        progress_bar(done, total, runs[0].plan.profile.unit, options.progress) as advance,
        contextlib.closing(missing_parts(teams, pool)) as parts,
    ):
        compile_for(pool, [run.plan for run in runs], options.notify)
        for team, replay, part in parts:
            assert isinstance(replay, Replay)
            yield replay, part
            replay.add(part.tally)
            replay.check()
            advance(part.tally.trials if replay in team.runs else 0)


def stored_totals(where: object, stored: StoredTotals, plan: Plan, options: Options) -> Totals:
    """Stored totals, with every column that the simulation keeps today."""
    tally = Tally.from_data(stored.tally)
    if not tally.trials:
        return Totals(plan)
    today = first_trial(plan, options.notify)
    if dropped := tally.sums.keys() - today.sums.keys():
        raise InputError(
            f"{where} holds totals of {min(dropped, key=len)!r}, which {plan.profile.name} no "
            "longer keeps; put that column back, or start a new run"
        )
    if today.names <= tally.names:
        # 1.0.0 did not store a histogram's empty last bins.
        empty = {name: 0 * bins for name, bins in today.histograms.items()}
        return Totals(plan, tally + Tally(histograms=empty), stored.milestones)
    options.notify(
        f"{where} lacks totals that are kept today, so its {tally.trials:,} "
        f"{plan.profile.unit}s are played again."
    )
    replay = Replay(plan, stored, where)
    for _ in replayed_parts([Team([replay])], options):
        pass
    return Totals(plan, replay.tally, replay.milestones)
