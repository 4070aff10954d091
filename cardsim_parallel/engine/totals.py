"""A run's totals so far, and playing the trials that it still lacks."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field

from cardsim_parallel.engine.job import Job, Part
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import key_estimates
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.notices import Notify
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Cost, Scheduler
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.stats.batch import tally_batch
from cardsim_parallel.stats.milestones import FIRST_STOP, is_milestone, is_precise, next_milestone
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import Milestone, tally_digest

TINY_RUN_SECONDS = 0.17  # played sooner than workers could start


@dataclass
class Totals:
    plan: Plan
    tally: Tally = field(default_factory=Tally)
    milestones: list[Milestone] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return self.tally.trials >= self.plan.trials or self._precise_enough()

    @property
    def next_stop(self) -> int:
        """How far to play before looking again, so that a precision makes no trial needless."""
        if not self.plan.precision:
            return self.plan.trials
        return min(self.plan.trials, next_milestone(max(self.tally.trials, FIRST_STOP - 1)))

    def add(self, tally: Tally) -> None:
        self.tally += tally
        if is_milestone(self.tally.trials):
            estimates = key_estimates(self.plan.simulation, self.tally)
            figures = {estimate.name: (estimate.value, estimate.se) for estimate in estimates}
            self.milestones.append(Milestone(self.tally.trials, tally_digest(self.tally), figures))

    def _precise_enough(self) -> bool:
        trials = self.tally.trials
        if not self.plan.precision or trials < FIRST_STOP or not is_milestone(trials):
            return False
        headline = self.plan.simulation.summarize(self.tally).headline
        return is_precise(headline.se, self.plan.precision)


def missing_parts(
    totals: Totals, pool: Pool, stopped: Callable[[], bool]
) -> Generator[Part, None, None]:
    """The rest of a run, in order. The caller adds each part before asking for the next."""
    plan = totals.plan
    profile, work = plan.profile, Work(Job(plan))
    cost = Cost(profile.seconds, plan.score_width) if profile.seconds else None
    scheduler: Scheduler[Part] = Scheduler(
        pool, lambda stream, span: f"{profile.unit}s {span.start + 1:,} to {span.stop:,}", stopped
    )
    while not totals.complete and not stopped():
        scheduler.add(0, work, range(totals.tally.trials, totals.next_stop), cost)
        with scheduler.results() as deliveries:
            for delivery in deliveries:
                yield from delivery.values


def worker_count(plan: Plan, trials: int) -> int | None:
    """For playing so many trials. None leaves it to the pool, which takes every core."""
    seconds = plan.profile.seconds
    tiny = trials == 0 or (seconds is not None and trials * seconds <= TINY_RUN_SECONDS)
    return plan.workers or (1 if tiny else None)


def first_trial(plan: Plan, notify: Notify) -> Tally:
    """Playing it shows which totals a simulation keeps, and compiles whatever kernels it calls."""
    with announcing_compilation(notify):
        return tally_batch(plan.simulation.play(range(1)), range(1))


def compile_for(pool: Pool, plan: Plan, notify: Notify) -> None:
    """With a cold cache, compile here and not in every worker. A cluster has its own caches."""
    if not plan.profile.compiled:
        return
    if not isinstance(pool, ThisProcess):
        pool.start()
    if pool.shares_cache:
        first_trial(plan, notify)
