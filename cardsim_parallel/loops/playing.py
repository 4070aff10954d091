"""Playing the iterations of a `parfor` on a pool."""

import contextlib
import gc
import math
from collections.abc import Callable

from cardsim_parallel.errors import IterationError
from cardsim_parallel.loops.collector import Collector
from cardsim_parallel.loops.files import Early
from cardsim_parallel.loops.folder import Loop
from cardsim_parallel.loops.iterations import Iterations
from cardsim_parallel.loops.parts import LoopPart, joined
from cardsim_parallel.messages.notices import advise
from cardsim_parallel.parallel.check import ResultCheck, result_check
from cardsim_parallel.parallel.pool import Pool, ThisProcess
from cardsim_parallel.parallel.scheduler import Scheduler, TaskParts
from cardsim_parallel.parallel.signals import StopRequest
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.parallel.users_work import users_work
from cardsim_parallel.usercode.isolation import Isolated

MANY_ITERATIONS = 100_000


class LoopPlayer:
    """Plays one call: any stored iterations that are compared, and then the missing ones."""

    def __init__(self, pool: Pool, stack: contextlib.ExitStack, reduces: bool) -> None:
        """Get ready. What it opens stays open until `stack` is closed."""
        self._pool = pool
        self._stack = stack
        self._reduces = reduces
        self._isolated: Isolated | None = None
        self._check: ResultCheck | None = None

    def replay(self, loop: Loop, span: range) -> tuple[list[object], float]:
        """Play stored iterations again, in silence. Returns their results and their seconds."""
        iterations = Iterations(self._begin(loop), loop.items[: span.stop], loop.record_errors)
        scheduler: Scheduler[LoopPart] = Scheduler(self._pool, self._describe, is_replay=True)
        scheduler.add(0, users_work(iterations, [iterations], quiet=True), span)
        results: list[object] = []
        with scheduler.results() as tasks:
            for task_parts in tasks:
                results += joined(task_parts.parts)
        return results, scheduler.seconds_played

    def play(
        self, loop: Loop, collector: Collector, stop: StopRequest, advance: Callable[[int], object]
    ) -> None:
        """Give the collector the results that it lacks, and check them.

        Args:
            loop: The loop, with its seed settled.
            collector: Holds the results so far.
            stop: Tells whether a signal has asked the loop to stop.
            advance: Is told the number of iterations in each task that is collected.
        """
        iterations = Iterations(self._begin(loop), loop.items, loop.record_errors)
        check = self._check
        scheduler: Scheduler[LoopPart] = Scheduler(
            self._pool,
            self._describe,
            stop,
            collector.catch_up,
            check,
            keeps_early=bool(collector.files),
        )
        sampled_after = math.inf
        if check:
            sampled_after = check.sampled_after
        work = users_work(iterations, [iterations], sampled_after=sampled_after)
        known = _as_task_parts(collector.early)
        scheduler.add(0, work, range(collector.done, len(loop.items)), known=known)
        if len(loop.items) > MANY_ITERATIONS:
            gc.collect(1)  # the list of results then counts as old, and is seldom searched
        timed_out = 0
        try:
            with scheduler.results() as tasks:
                for _, span, parts in tasks:
                    if stop() and _errors_in(parts):
                        break  # the signal itself may have made it fail
                    if loop.timeout:
                        timed_out += sum(error.timed_out for error in _errors_in(parts))
                    collector.add(parts, scheduler.notices.behaviour)
                    advance(len(span))
        finally:
            collector.early = {}
            for _, span, parts in scheduler.early:
                if not _errors_in(parts):
                    collector.early[span.start] = joined(parts)
        if timed_out:
            advise(
                f"The function ran past its time limit in {timed_out:,} iteration(s). That depends "
                "on the machine, so these results may not repeat."
            )
        if stop():
            return
        collector.check_not_all_none(scheduler.notices.behaviour)
        if check:
            check.finish()
            collector.checked = check.checked

    def _begin(self, loop: Loop) -> Isolated:
        """Begin the check before the first iteration of any kind, while this process is fresh."""
        if self._isolated is None:
            self._isolated = Isolated(loop.body, loop.call_settings(), caller_writes=self._reduces)
            self._stack.callback(self._isolated.let_go)
            callers = [Iterations(self._isolated, loop.items)]
            if self._reduces or isinstance(self._pool, ThisProcess):  # a user's function runs here
                self._stack.enter_context(one_thread())
            checking = result_check(callers, self._pool, len(loop.items))
            self._check = self._stack.enter_context(checking)
        return self._isolated

    def _describe(self, queue: int, span: range) -> str:
        """Name some iterations in a message. A loop has only one queue."""
        assert self._isolated
        return describe_iterations(span, self._isolated.seed)


def describe_iterations(span: range, seed: int) -> str:
    if len(span) == 1:
        return f"iteration i={span[0]} with seed={seed}"
    return f"iterations {span[0]} to {span[-1]} with seed={seed}"


def _as_task_parts(early: Early) -> list[TaskParts[LoopPart]]:
    """Give results that ended before their turn as the tasks that a scheduler need not play."""
    tasks: list[TaskParts[LoopPart]] = []
    for first, results in early.items():
        span = range(first, first + len(results))
        tasks.append(TaskParts(0, span, [results]))
    return tasks


def _errors_in(parts: list[LoopPart]) -> list[IterationError]:
    return [result for result in joined(parts) if isinstance(result, IterationError)]
