"""Playing the trials that runs still lack, on a pool."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path

from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import Member, Part, PartPlayer, Parts
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.notices import Notify
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Scheduler, TrialCost
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.parallel.threads import one_thread

TINY_RUN_SECONDS = 0.17  # played sooner than workers could start
GROUPS_SENT_TOGETHER = 32  # they share a user's code, but a worker need not hold a whole sweep


def pool_for(
    missing: Sequence[tuple[Plan, int]], options: Options
) -> contextlib.AbstractContextManager[Pool]:
    """Open a pool for playing so many trials of each plan."""
    seconds = sum(trials * (plan.cost.seconds or 1) for plan, trials in missing)
    workers = missing[0][0].workers
    if workers is None and options.cluster is None and seconds <= TINY_RUN_SECONDS:
        workers = 1
    return open_pool(workers, options.cluster)


def compile_kernels(groups: Iterable[Group], pool: Pool, notify: Notify) -> None:
    """Fill a cold cache here, and not in every worker. A cluster has its own caches."""
    runs = [run for group in groups if not group.complete for run in group.runs]
    compiled = [run.plan.simulation for run in runs if run.plan.cost.compiled]
    if compiled and not isinstance(pool, ThisProcess):
        pool.start()
    if pool.on_this_machine:
        with announcing_compilation(notify):
            for simulation in compiled:
                simulation.tally_first_trial()


def missing_parts(
    groups: Sequence[Group],
    pool: Pool,
    *,
    stopped: Callable[[], bool] = lambda: False,
    lines_file: Path | None = None,
    while_starting: Callable[[], object] | None = None,
    while_waiting: Callable[[], object] = lambda: None,
    quiet: bool = False,
) -> Generator[tuple[Group, Run, Part], None, None]:
    """Yield each run's parts in order. Add a part to its run before asking for the next.

    Workers on this machine write a single run's lines straight into its `lines_file`, so that the
    parent need not copy them. If `quiet`, what a user's code prints and logs is dropped.
    """
    groups = [group for group in groups if not group.complete]
    if isinstance(pool, ThisProcess) or not pool.on_this_machine:
        lines_file = None
    works = []
    for first in range(0, len(groups), GROUPS_SENT_TOGETHER):
        together = dict(enumerate(groups[first : first + GROUPS_SENT_TOGETHER], first))
        works.append(_work(together, lines_file, quiet))
    scheduler: Scheduler[Parts] = Scheduler(
        pool, lambda queue, trials: _describe(groups[queue], trials), stopped, while_waiting
    )
    asked: dict[int, int] = {}  # how far each unfinished group's trials have been asked for

    def ask_for_more(queue: int, start: int) -> None:
        group, work = groups[queue], works[queue // GROUPS_SENT_TOGETHER]
        asked[queue] = group.next_stop
        scheduler.add(queue, work, range(start, asked[queue]), _cost(group), group.plan.cost.block)

    for queue, group in enumerate(groups):
        ask_for_more(queue, min(x.trials for x in group.members if x.trials < x.plan.trials))
    with contextlib.ExitStack() as stack:
        if any(work.users_code is not None for work in works):
            stack.enter_context(one_thread())
        for queue, trials, pieces in stack.enter_context(scheduler.results(while_starting)):
            if queue not in asked:
                continue
            group, members = groups[queue], groups[queue].members
            for parts in pieces:
                for place, part in parts.items():
                    yield group, members[place], part
                group.check_precision()
                if group.complete:  # perhaps at a milestone within a block, whose rest is dropped
                    del asked[queue]
                    break
            if asked.get(queue) == trials.stop:
                ask_for_more(queue, trials.stop)


def _work(groups: dict[int, Group], lines_file: Path | None, quiet: bool) -> Work[Parts]:
    members = {i: [_member(run, lines_file) for run in x.members] for i, x in groups.items()}
    simulations = [run.plan.simulation for group in groups.values() for run in group.runs]
    if simulations[0].users_code() is None:
        return Work(PartPlayer(members, runs_users_code=False))
    code = [x.users_code() for x in simulations] + [x.isolated_call()[1] for x in simulations]
    isolated, _ = simulations[0].isolated_call()
    return Work(PartPlayer(members, runs_users_code=True), code, isolated, quiet)


def _member(run: Run, lines_file: Path | None) -> Member:
    return Member(
        simulation=run.plan.simulation,
        trials=range(run.trials, run.plan.trials),
        keeps_rows=run.plan.keeps_rows,
        line_ending=run.plan.line_ending if run.in_folder else b"",
        lines_file=lines_file,
        stops_at_milestones=run.in_folder or bool(run.plan.precision),
    )


def _cost(group: Group) -> TrialCost | None:
    seconds = sum(run.plan.cost.seconds or 0 for run in group.runs)
    return TrialCost(seconds, sum(run.plan.line_width for run in group.runs)) if seconds else None


def _describe(group: Group, trials: range) -> str:
    return f"{group.plan.labels.unit}s {trials.start + 1:,} to {trials.stop:,}"
