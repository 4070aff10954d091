"""Playing a stored run again: to check it, or to get totals that its release did not keep."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cardsim_parallel.engine.job import Part
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.totals import (
    Totals,
    compile_for,
    first_trial,
    missing_parts,
    worker_count,
)
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Checkpoint, tally_digest


def stored_totals(path: Path, checkpoint: Checkpoint, plan: Plan, options: Options) -> Totals:
    """A folder's totals, with every column that the simulation keeps today."""
    stored = Tally.from_data(checkpoint.tally)
    if not stored.trials:
        return Totals(plan)
    today = first_trial(plan, options.notify)
    if dropped := stored.sums.keys() - today.sums.keys():
        raise InputError(
            f"{path} holds totals of {min(dropped)!r}, which {plan.profile.name} no longer "
            "keeps; put that column back, or start a new run"
        )
    if not (lacking := today.names - stored.names):
        return Totals(plan, stored, checkpoint.milestones)
    options.notify(
        f"{path} was played before {min(lacking, key=len)!r} was counted, so its "
        f"{stored.trials:,} {plan.profile.unit}s are played again."
    )
    totals = Totals(plan)
    for _ in replayed_parts(path, checkpoint, totals, options):
        pass
    totals.plan = plan
    return totals


def replayed_parts(
    path: Path, checkpoint: Checkpoint, totals: Totals, options: Options, pause: int = 0
) -> Iterator[Part]:
    """Play the stored trials into `totals`. RunError where the stored totals differ.

    Each part is yielded just before it is added, and none reaches across trial number `pause`.
    """
    plan, stored = totals.plan, Tally.from_data(checkpoint.tally)
    digests = {milestone.trials: milestone.digest for milestone in checkpoint.milestones}
    digests[stored.trials] = tally_digest(stored)
    with (
        open_pool(worker_count(plan, stored.trials), options.cluster) as pool,
        progress_bar(0, stored.trials, plan.profile.unit, options.progress) as advance,
    ):
        compile_for(pool, plan, options.notify)
        agreed = 0
        for stop in (pause, stored.trials):
            totals.plan = replace(plan, trials=stop, precision=None)
            with contextlib.closing(missing_parts(totals, pool, lambda: False)) as parts:
                for part in parts:
                    yield part
                    totals.add(part.tally)
                    advance(part.tally.trials)
                    if (trials := totals.tally.trials) in digests:
                        # Only what was stored is compared: today's tally may hold more.
                        if tally_digest(totals.tally.only(stored.names)) != digests[trials]:
                            where = f"{plan.profile.unit}s {agreed + 1} to {trials}"
                            raise RunError(f"{path}: the totals first differ within {where}")
                        agreed = trials
