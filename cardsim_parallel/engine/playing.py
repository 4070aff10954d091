"""Playing the trials that runs still lack, on a pool."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

from cardsim_parallel.engine.job import Job, Member, Part, Parts
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import CallsIsolated, tally_first_trial, users_code
from cardsim_parallel.engine.totals import Team, Totals
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.notices import Notify
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Cost, Scheduler
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.stats.tally import Tally

TINY_RUN_SECONDS = 0.17  # played sooner than workers could start
TEAMS_SENT_TOGETHER = 32  # they share a user's code, but a worker need not hold a whole sweep


def missing_parts(
    teams: Sequence[Team],
    pool: Pool,
    stopped: Callable[[], bool] = lambda: False,
    score_file: Path | None = None,
    while_starting: Callable[[], object] | None = None,
    while_waiting: Callable[[], object] = lambda: None,
    quiet: bool = False,
) -> Generator[tuple[Team, Totals, Part], None, None]:
    """Each run's parts in order.

    The caller adds a part to its totals before asking for the next. Workers on this machine write
    a single run's lines straight into its `score_file`, so that the parent need not copy them.
    If `quiet`, what a user's code prints and logs is dropped.
    """
    teams = [team for team in teams if not team.complete]
    assert score_file is None or sum(len(team.members) for team in teams) <= 1
    if isinstance(pool, ThisProcess) or not pool.on_this_machine:
        score_file = None
    works = [
        _work(teams, range(len(teams))[first : first + TEAMS_SENT_TOGETHER], score_file)
        for first in range(0, len(teams), TEAMS_SENT_TOGETHER)
    ]
    for work in works:
        work.quiet = quiet
    scheduler: Scheduler[Parts] = Scheduler(
        pool, lambda i, span: _describe(teams[i], span), stopped, while_waiting
    )
    asked: dict[int, int] = {}  # how far each team's trials have been asked for

    def ask_for_more(stream: int, start: int) -> None:
        team, work = teams[stream], works[stream // TEAMS_SENT_TOGETHER]
        asked[stream], block = team.next_stop, team.runs[0].plan.profile.block
        scheduler.add(stream, work, range(start, asked[stream]), _cost(team), block)

    for stream, team in enumerate(teams):
        ask_for_more(stream, min(x.trials for x in team.members if x.trials < x.plan.trials))
    with contextlib.ExitStack() as stack:
        if any(work.users_code is not None for work in works):
            stack.enter_context(one_thread())
        for stream, trials, pieces in stack.enter_context(scheduler.results(while_starting)):
            team = teams[stream]
            for parts in pieces if stream in asked else ():
                members = team.members
                yield from ((team, members[i], part) for i, part in parts.items())
                team.check_precision()
                if team.complete:  # perhaps at a milestone within a block, whose rest is dropped
                    del asked[stream]
                    break
            if asked.get(stream) == trials.stop:
                ask_for_more(stream, trials.stop)


def pool_for(
    plans: Sequence[tuple[Plan, int]], cluster: object
) -> contextlib.AbstractContextManager[Pool]:
    """Open a pool for playing so many trials of each plan."""
    seconds = sum(trials * (plan.profile.seconds or 1) for plan, trials in plans)
    workers = plans[0][0].workers
    if workers is None and cluster is None and seconds <= TINY_RUN_SECONDS:
        workers = 1
    return open_pool(workers, cluster)


def first_trial(plan: Plan, notify: Notify) -> Tally:
    """Playing it shows which totals a simulation keeps, and compiles whatever kernels it calls."""
    with announcing_compilation(notify):
        return tally_first_trial(plan.simulation)


def compile_for(pool: Pool, plans: Sequence[Plan], notify: Notify) -> None:
    """With a cold cache, compile here and not in every worker. A cluster has its own caches."""
    if compiled := [plan for plan in plans if plan.profile.compiled]:
        if not isinstance(pool, ThisProcess):
            pool.start()
        with announcing_compilation(notify):
            for plan in compiled if pool.on_this_machine else ():
                tally_first_trial(plan.simulation)


def _work(teams: Sequence[Team], streams: range, score_file: Path | None) -> Work[Parts]:
    members = {
        i: [Member.of(x.plan, x.trials, score_file) for x in teams[i].members] for i in streams
    }
    simulations = [run.plan.simulation for i in streams for run in teams[i].runs]
    code = [users_code(simulation) for simulation in simulations]
    if code[0] is None:
        return Work(Job(members))
    calls = [x.isolated_call() for x in simulations if isinstance(x, CallsIsolated)]
    arguments = [arguments for _, arguments in calls]
    return Work(Job(members), [*code, *arguments], calls[0][0] if calls else None)


def _cost(team: Team) -> Cost | None:
    seconds = sum(run.plan.profile.seconds or 0 for run in team.runs)
    return Cost(seconds, sum(run.plan.score_width for run in team.runs)) if seconds else None


def _describe(team: Team, trials: range) -> str:
    return f"{team.runs[0].plan.profile.unit}s {trials.start + 1:,} to {trials.stop:,}"
