"""Playing the trials that runs still lack, on a pool."""

import contextlib
import math
from collections.abc import Callable, Generator, Iterable, Sequence

from cardsim_parallel.arrays import round_up
from cardsim_parallel.engine.early import keep_early, known_deliveries
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import Member, Part, PartPlayer, Parts, Section, section_at
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.notices import Notify
from cardsim_parallel.parallel.check import ResultCheck
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Scheduler, TrialCost
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.parallel.users_work import users_work
from cardsim_parallel.stats.milestones import next_milestone
from cardsim_parallel.storage.score import LinesFile
from cardsim_parallel.usercode.callers import Caller

TINY_RUN_SECONDS = 0.17  # played sooner than workers could start
GROUPS_SENT_TOGETHER = 32  # they share a user's code, but a worker need not hold a whole sweep
MOST_IN_ONE_WORK = 2000  # conditions and pairs
FEWEST_QUEUES, GROUPS_IN_A_QUEUE = 32, 512


def pool_for(
    missing: Sequence[tuple[Plan, int]], options: Options
) -> contextlib.AbstractContextManager[Pool]:
    """Open a pool for playing so many trials of each plan."""
    seconds = sum(trials * (plan.cost.seconds or 1) for plan, trials in missing)
    plan = missing[0][0]
    workers = plan.workers
    is_tiny = seconds <= TINY_RUN_SECONDS and not plan.runs_users_code
    if workers is None and options.cluster is None and is_tiny:
        workers = 1
    caller = plan.simulation.caller()
    return open_pool(
        workers,
        options.cluster,
        runs_users_code=plan.runs_users_code,
        may_fork=options.owns_process and not plan.runs_users_code,
        setup=caller.isolated.settings.setup if caller else None,
        has_timeout=bool(caller and caller.isolated.settings.timeout),
    )


def compile_kernels(groups: Iterable[Group], pool: Pool, notify: Notify) -> None:
    """Fill a cold cache here, and not in every worker. A cluster has its own caches."""
    runs = [run for group in groups if not group.complete for run in group.runs]
    compiled = [run.plan.simulation for run in runs if run.plan.cost.compiled]
    if pool.on_this_machine:
        with announcing_compilation(notify):
            for simulation in compiled:
                simulation.tally_first_trial()
    if compiled and not isinstance(pool, ThisProcess):
        pool.start()  # now, so that forked workers have the kernels, and no thread is running yet


def missing_parts(
    groups: Sequence[Group],
    pool: Pool,
    *,
    stopped: Callable[[], bool] = lambda: False,
    lines_file: LinesFile | None = None,
    while_waiting: Callable[[], object] = lambda: None,
    quiet: bool = False,
    is_replay: bool = False,
    check: ResultCheck | None = None,
    keeps_early: bool = False,
) -> Generator[tuple[Group, Run, Part], None, None]:
    """Yield each run's parts in order. Add a part to its run before asking for the next.

    Workers on this machine write a single run's lines straight into its `lines_file`, so that the
    parent need not copy them. If `quiet`, what a user's code prints and logs is dropped.
    `is_replay` and `check` are as for `Scheduler`. If it `keeps_early`, closing this gives the runs
    their parts that had ended before their turn.
    """
    if isinstance(pool, ThisProcess) or not pool.on_this_machine:
        lines_file = None
    queues = _queues([group for group in groups if not group.complete], pool)
    sections = [_sections(queue, lines_file) for queue in queues]

    def describe(queue: int, span: range) -> str:
        section = sections[queue][section_at(sections[queue], span.start)]
        trials = section.trials[span.start - section.start : span.stop - section.start]
        return f"{queues[queue][0].plan.labels.unit}s {trials.start + 1:,} to {trials.stop:,}"

    scheduler: Scheduler[tuple[int, Parts]] = Scheduler(
        pool, describe, stopped, while_waiting, check, is_replay
    )
    works = _works(sections, quiet, check.sampled_after if check else math.inf)
    asked: dict[int, int] = {}  # how far each unfinished queue has been asked for

    def ask_for_more(queue: int, start: int) -> None:
        group, last = queues[queue][-1], sections[queue][-1]
        asked[queue] = last.start + group.plan.first + group.next_stop - last.trials.start
        span, block = range(start, asked[queue]), group.plan.cost.block
        known = known_deliveries(queue, queues[queue], sections[queue])
        scheduler.add(queue, works[queue], span, _cost(queues[queue][0]), block, known)

    def keep_early_parts() -> None:
        for delivery in scheduler.early:
            keep_early(delivery, queues[delivery.queue], sections[delivery.queue])

    for queue, (first, *_) in enumerate(sections):
        ask_for_more(queue, first.start)
    scheduler.keeps_early = keeps_early
    with contextlib.ExitStack() as stack:
        stack.callback(keep_early_parts)
        if any(work.users_code is not None for work in works):
            stack.enter_context(one_thread())
        for queue, span, pieces in stack.enter_context(scheduler.results()):
            if queue not in asked:
                continue
            for number, parts in pieces:
                group = queues[queue][number]
                for place, part in parts.items():
                    yield group, group.members[place], part
                group.check_precision()
                scheduler.attend()
                # It may end at a milestone within a block, whose rest is then dropped.
                if group is queues[queue][-1] and group.complete:
                    del asked[queue]
                    break
            if asked.get(queue) == span.stop:
                ask_for_more(queue, span.stop)


def _queues(groups: list[Group], pool: Pool) -> list[list[Group]]:
    """Put groups end to end. One with a precision goes alone, since its length is not known."""
    size = max(1, min(len(groups) // FEWEST_QUEUES, GROUPS_IN_A_QUEUE))
    if isinstance(pool, ThisProcess):  # which plays them in turn anyway
        size = GROUPS_IN_A_QUEUE
    if any(group.plan.may_stop_early for group in groups):
        size = 1
    return [groups[first : first + size] for first in range(0, len(groups), size)]


def _sections(groups: list[Group], lines_file: LinesFile | None) -> list[Section]:
    sections, end = [], 0
    for group in groups:
        members = [_member(run, lines_file) for run in group.members]
        first = min(member.trials.start for member in members if member.trials)
        trials = range(first, max(member.trials.stop for member in members))
        block = group.plan.cost.block
        sections.append(Section(round_up(end, block) + first % block, trials, members))
        end = sections[-1].start + len(trials)
    return sections


def _works(
    sections: list[list[Section]], quiet: bool, sampled_after: float
) -> list[Work[tuple[int, Parts]]]:
    """Give each queue its work. Neighbours share one, so that it is sent to a worker once."""
    works: list[Work[tuple[int, Parts]]] = []
    while len(works) < len(sections):
        first = len(works)
        count = max(1, GROUPS_SENT_TOGETHER // len(sections[first]))
        caller = sections[first][0].members[0].simulation.caller()
        if caller and _is_one_work(caller, sections):
            count = len(sections)
        queues = dict(enumerate(sections[first : first + count], first))
        works += [_work(queues, quiet, sampled_after)] * len(queues)
    return works


def _is_one_work(caller: Caller, sections: list[list[Section]]) -> bool:
    """Tell whether a study is best sent whole. Each work has to send and watch its data anew."""
    if caller.isolated.settings.setup or caller.isolated.settings.fresh:
        return True
    members = [x for queue in sections for section in queue for x in section.members]
    if len(members) > MOST_IN_ONE_WORK:
        return False
    # A condition that holds more than numbers and texts may hold large data.
    return all(member.simulation.is_small for member in members)


def _work(
    queues: dict[int, list[Section]], quiet: bool, sampled_after: float
) -> Work[tuple[int, Parts]]:
    members = [x for queue in queues.values() for section in queue for x in section.members]
    simulations = [member.simulation for member in members]
    callers = list(filter(None, (simulation.caller() for simulation in simulations)))
    player = PartPlayer(queues)
    if callers:
        work = users_work(player, callers, quiet, sampled_after)
    else:
        work = Work(player, quiet=quiet)
        if simulations[0].users_code() is not None:  # a game of the user's own
            work.users_code = [simulation.users_code() for simulation in simulations]
    work.costs = player.costs
    return work


def _member(run: Run, lines_file: LinesFile | None) -> Member:
    first_stop = next_milestone(run.plan.min_trials - 1) if run.plan.may_stop_early else None
    return Member(
        simulation=run.plan.simulation,
        trials=range(run.plan.first + run.trials, run.plan.first + run.plan.trials),
        keeps_rows=run.plan.keeps_rows,
        line_ending=run.plan.line_ending if run.in_folder else b"",
        lines_file=lines_file,
        first_line=run.plan.first,
        stops_from=min(filter(None, [run.first_milestone, first_stop]), default=None),
    )


def _cost(group: Group) -> TrialCost | None:
    seconds = sum(run.plan.cost.seconds or 0 for run in group.runs)
    return TrialCost(seconds, sum(run.plan.line_width for run in group.runs)) if seconds else None
