"""Laying groups of runs out in the scheduler's queues, and making the work that plays those."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from cardsim_parallel.basics.arrays import round_up
from cardsim_parallel.engine.parts import GroupParts, PartPlayer, SentGroup, SentRun
from cardsim_parallel.engine.runs import Group, Run
from cardsim_parallel.engine.simulation import Simulation
from cardsim_parallel.engine.turns import Turns
from cardsim_parallel.parallel.task import Work
from cardsim_parallel.parallel.users_work import users_work
from cardsim_parallel.stats.milestones import next_milestone
from cardsim_parallel.storage.score import LinesFile

FEWEST_QUEUES = 32
GROUPS_IN_A_QUEUE = 512
GROUPS_SENT_TOGETHER = 32  # they share a user's code, but a worker need not hold a whole sweep
MOST_IN_ONE_WORK = 2000  # conditions and pairs
LARGE_GROUP = 50  # likewise
EARLY_ENDS = (100, 1000)  # in trials; they are milestones, so a part ends there anyway


class GroupQueue(NamedTuple):
    """Groups whose trials lie end to end, in one of the scheduler's queues."""

    groups: list[Group]
    sent: list[SentGroup]  # the same, as workers know them

    def steps(self, positions: range) -> list[range]:
        """Cut some of its positions where no task should reach across.

        Most milestones come early, and those of a large group keep the parent busy for seconds. It
        can begin on them sooner if the first tasks are short.
        """
        group = self.groups[0]
        if len(group.all_runs) < LARGE_GROUP or not group.runs[0].in_folder:
            return [positions]
        ends = [positions.start]
        for trials in EARLY_ENDS:
            end = self.sent[0].position_of(round_up(trials, group.plan.cost.block))
            if ends[-1] < end < positions.stop:
                ends.append(end)
        ends.append(positions.stop)
        return [range(start, stop) for start, stop in itertools.pairwise(ends)]


def lay_out(
    groups: list[Group], plays_here: bool, lines_file: LinesFile | None
) -> list[GroupQueue]:
    """Put groups in queues.

    Args:
        groups: Those that lack trials.
        plays_here: Whether this process plays them, and so one after another anyway.
        lines_file: Where workers write the lines of a single run.
    """
    if any(group.plan.may_stop_early for group in groups):
        size = 1  # since the length of one with a precision is not known
    elif plays_here:
        size = GROUPS_IN_A_QUEUE
    else:
        size = max(1, min(len(groups) // FEWEST_QUEUES, GROUPS_IN_A_QUEUE))
    return _queues_of(size, groups, lines_file)


def lay_out_in_turns(
    groups: list[Group], plays_here: bool, workers: int
) -> tuple[list[GroupQueue], Turns] | None:
    """Put a study's groups in queues that can advance together; or give None, if they cannot.

    Workers hold only a work or two, so they could not go round and round among more.
    """
    if len(groups) < 2 or not _is_one_work(groups):
        return None
    alone = _queues_of(1, groups, None)
    first = min(2 * workers, len(groups))  # enough to keep every worker busy
    packed = lay_out(groups[first:], plays_here, None)
    if len(packed) == len(groups) - first:  # nothing is gained by packing
        return alone, Turns(range(len(alone)), range(0), range(0), workers)
    rest = range(first, len(alone))
    turns = Turns(range(first), rest, range(len(alone), len(alone) + len(packed)), workers)
    return alone + packed, turns


def _queues_of(size: int, groups: list[Group], lines_file: LinesFile | None) -> list[GroupQueue]:
    """Put so many groups in each queue."""
    queues = []
    for first in range(0, len(groups), size):
        own = groups[first : first + size]
        queues.append(GroupQueue(own, _sent_groups(own, lines_file)))
    return queues


def works_for(
    queues: list[GroupQueue], plays_here: bool, quiet: bool, sampled_after: float
) -> list[Work[GroupParts]]:
    """Give each queue its work. Neighbours share one, so that it is sent to a worker once.

    `plays_here` is as for `lay_out`. `quiet` and `sampled_after` are as in `Work`.
    """
    if not queues:
        return []
    count = max(1, GROUPS_SENT_TOGETHER // len(queues[0].groups))
    if _is_one_work(_groups_in(queues)):
        count = len(queues)
    works: list[Work[GroupParts]] = []
    for first in range(0, len(queues), count):
        neighbours = queues[first : first + count]
        work = _work(neighbours, first, plays_here, quiet, sampled_after)
        works += [work for _ in neighbours]
    return works


def _is_one_work(groups: list[Group]) -> bool:
    """Tell whether a study is best sent whole. Each work has to send and watch its data anew."""
    simulations = _simulations(groups)
    caller = simulations[0].caller()
    if caller is None:
        return False
    if caller.isolated.settings.setup or caller.isolated.settings.fresh:
        return True
    if len(groups) <= 2 * GROUPS_SENT_TOGETHER:  # which a worker would hold anyway
        return True
    are_small = all(simulation.is_small for simulation in simulations)
    return are_small and len(simulations) <= MOST_IN_ONE_WORK


def _work(
    queues: list[GroupQueue], first: int, plays_here: bool, quiet: bool, sampled_after: float
) -> Work[GroupParts]:
    """Make the work of some queues, which are numbered from `first` on."""
    by_number = {number: queue.sent for number, queue in enumerate(queues, first)}
    player = PartPlayer(by_number, gives_digests=not plays_here)
    simulations = _simulations(_groups_in(queues))
    callers = []
    for simulation in simulations:
        caller = simulation.caller()
        if caller:
            callers.append(caller)
    if callers:
        return users_work(player, callers, quiet, sampled_after, player.costs)
    users_code = None
    if simulations[0].users_code() is not None:  # a game of the user's own
        users_code = [simulation.users_code() for simulation in simulations]
    return Work(player, users_code=users_code, quiet=quiet, costs=player.costs)


def _groups_in(queues: Sequence[GroupQueue]) -> list[Group]:
    """List each group once, though it may lie in two queues, of which only one is played."""
    groups: list[Group] = []
    for queue in queues:
        groups += queue.groups
    return list(dict.fromkeys(groups))


def _simulations(groups: list[Group]) -> list[Simulation]:
    simulations = []
    for group in groups:
        simulations += [run.plan.simulation for run in group.all_runs]
    return simulations


def _sent_groups(groups: list[Group], lines_file: LinesFile | None) -> list[SentGroup]:
    """Lay groups end to end in one queue, and describe them for the workers."""
    sent = []
    end = 0  # the position after the last group
    for group in groups:
        runs = [_sent_run(run, lines_file) for run in group.all_runs]
        first = min(run.trials.start for run in runs if run.trials)
        trials = range(first, max(run.trials.stop for run in runs))
        # Tasks end at multiples of the block, so a trial keeps its place within one.
        block = group.plan.cost.block
        start = round_up(end, block) + first % block
        sent.append(SentGroup(start, trials, runs))
        end = start + len(trials)
    return sent


def _sent_run(run: Run, lines_file: LinesFile | None) -> SentRun:
    plan = run.plan
    first_stops = []
    if run.first_milestone:
        first_stops.append(run.first_milestone)
    if plan.may_stop_early:
        first_stops.append(next_milestone(plan.min_trials - 1))
    line_ending = b""
    if run.in_folder:
        line_ending = plan.line_ending
    return SentRun(
        simulation=plan.simulation,
        trials=range(plan.first + run.trials, plan.first + plan.trials),
        keeps_rows=plan.keeps_rows,
        line_ending=line_ending,
        lines_file=lines_file,
        first_trial=plan.first,
        stops_from=min(first_stops, default=None),
        first_milestone=run.first_milestone,
    )
