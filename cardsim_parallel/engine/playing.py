"""Playing the trials that runs still lack, on a pool."""

import contextlib
import functools
import math
from collections.abc import Callable, Generator, Iterable, Sequence

from cardsim_parallel.engine.early import keep_early, known_early_parts
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.parts import GroupParts, Part, group_at
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.queues import GroupQueue, lay_out, lay_out_in_turns, works_for
from cardsim_parallel.engine.runs import Group, Run, unfinished_runs
from cardsim_parallel.engine.turns import Turns
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.native.kernel import announcing_compilation
from cardsim_parallel.parallel.check import ResultCheck
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Scheduler, TrialCost
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.storage.score import LinesFile

TINY_RUN_SECONDS = 0.17  # played sooner than workers could start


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
    setup = None
    has_timeout = False
    caller = plan.simulation.caller()
    if caller:
        setup = caller.isolated.settings.setup
        has_timeout = bool(caller.isolated.settings.timeout)
    return open_pool(
        workers,
        options.cluster,
        runs_users_code=plan.runs_users_code,
        may_fork=options.owns_process and not plan.runs_users_code,
        setup=setup,
        has_timeout=has_timeout,
    )


def compile_kernels(groups: Iterable[Group], pool: Pool, notify: Notify) -> None:
    """Fill a cold cache here, and not in every worker. A cluster has its own caches."""
    runs = unfinished_runs(groups)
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
    between_parts: Callable[[], object] = lambda: None,
    while_waiting: Callable[[], bool | None] = lambda: None,
    quiet: bool = False,
    is_replay: bool = False,
    check: ResultCheck | None = None,
    keeps_early: bool = False,
) -> Generator[tuple[Group, Run, Part], None, None]:
    """Yield each run's parts in order. Add a part to its run before asking for the next.

    Args:
        groups: The runs to play. Groups that are complete are passed over.
        pool: The workers that play them.
        stopped: Tells whether a stop has been asked for.
        lines_file: Where workers on this machine write a single run's lines, so that the parent
            need not copy them.
        between_parts: Is called after each group's parts, unless every trial has been played.
        while_waiting: As for `Scheduler`.
        quiet: Whether to drop what a user's code prints and logs.
        is_replay: As for `Scheduler`.
        check: As for `Scheduler`.
        keeps_early: Whether closing this gives the runs their parts that had ended before their
            turn.
    """
    plays_here = isinstance(pool, ThisProcess)
    if plays_here or not pool.on_this_machine:
        lines_file = None
    unfinished = [group for group in groups if not group.complete]
    in_turns = None
    if not is_replay:
        in_turns = lay_out_in_turns(unfinished, plays_here, pool.workers)
    if in_turns:
        queues, turns = in_turns
    else:
        queues = lay_out(unfinished, plays_here, lines_file)
        turns = Turns(range(len(queues)), range(0), range(0), pool.workers)
    sampled_after = math.inf
    if check:
        sampled_after = check.sampled_after
    works = works_for(queues, plays_here, quiet, sampled_after)
    scheduler: Scheduler[GroupParts] = Scheduler(
        pool,
        functools.partial(_describe, queues),
        stopped,
        while_waiting,
        check,
        is_replay=is_replay,
        keeps_early=keeps_early,
        in_turns=in_turns is not None,
    )
    asked: dict[int, int] = {}  # for each unfinished queue, the position up to which it is wanted

    def ask_for_more(number: int, start: int) -> None:
        """Ask for the queue of this number, from the position `start` up to its next stop."""
        queue = queues[number]
        # Only a queue's last group can be asked for in steps, since then it is alone.
        last = queue.groups[-1]
        asked[number] = queue.sent[-1].position_of(last.plan.first + last.next_stop)
        cost = _cost(queue.groups[0])
        known = known_early_parts(number, queue)
        for positions in queue.steps(range(start, asked[number])):
            scheduler.add(number, works[number], positions, cost, last.plan.cost.block, known)

    def keep_early_parts() -> None:
        for task_parts in scheduler.early:
            keep_early(task_parts, queues[task_parts.queue])

    def begin(numbers: Sequence[int]) -> None:
        for number in numbers:
            ask_for_more(number, queues[number].sent[0].start)

    begin(turns.first)
    with contextlib.ExitStack() as stack:
        stack.callback(keep_early_parts)
        if any(work.users_code is not None for work in works):
            stack.enter_context(one_thread())
        for number, positions, parts in stack.enter_context(scheduler.results()):
            if number not in asked:
                continue
            # Each is freed as it is used, or the garbage collector would search them all again.
            parts.reverse()
            while parts:
                group_parts = parts.pop()
                group = queues[number].groups[group_parts.group]
                runs = group.all_runs
                for place, part in group_parts.by_run.items():
                    yield group, runs[place], part
                group.check_precision()
                if group_parts.by_run:
                    begin(turns.after(group, next(iter(group_parts.by_run.values()))))
                scheduler.attend()
                if scheduler.is_playing:
                    between_parts()
                # It may end at a milestone within a block, whose rest is then dropped.
                if group is queues[number].groups[-1] and group.complete:
                    del asked[number]
                    break
            if asked.get(number) == positions.stop:
                ask_for_more(number, positions.stop)


def _describe(queues: list[GroupQueue], number: int, positions: range) -> str:
    """Name the trials at some positions of the queue of this number, for a message."""
    queue = queues[number]
    trials = queue.sent[group_at(queue.sent, positions.start)].trials_at(positions)
    unit = queue.groups[0].plan.labels.unit
    return f"{unit}s {trials.start + 1:,} to {trials.stop:,}"


def _cost(group: Group) -> TrialCost | None:
    """Guess what a trial costs all of a group's runs, if their simulations can tell."""
    seconds = sum(run.plan.cost.seconds or 0 for run in group.runs)
    if not seconds:
        return None
    return TrialCost(seconds, size=sum(run.plan.line_width for run in group.runs))
