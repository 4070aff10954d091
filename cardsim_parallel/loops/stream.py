"""`iparfor`: a parallel loop whose results are yielded as they come."""

import contextlib
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import numpy as np

from cardsim_parallel.inputs.arguments import OnError
from cardsim_parallel.loops.arguments import MAX_ITERATIONS, loop_items, loop_of
from cardsim_parallel.loops.folder import Loop
from cardsim_parallel.loops.iterations import Iterations
from cardsim_parallel.loops.parts import LoopPart
from cardsim_parallel.loops.playing import describe_iterations
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.parallel.check import result_check
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.scheduler import Scheduler
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.parallel.users_work import users_work
from cardsim_parallel.usercode.isolation import Isolated


def iparfor(
    body: Callable[[Any, np.random.Generator], Any],
    n: int | Iterable[Any] | None,
    *,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | Any | None = None,
    on_error: OnError = "raise",
    seed_globals: bool = True,
    setup: Callable[[], object] | None = None,
    fresh: bool = False,
    check: bool = True,
    timeout: float | None = None,
) -> Generator[Any, None, None]:
    """Yield the results of `parfor` in order of `i`, as they come, without holding them.

    The call returns when the first result is ready. Workers then stay a few tasks ahead. `break`
    stops them, if nothing else refers to the iterator; otherwise call its `close()`. No iteration
    sees what you change between results. The arguments that are not listed are as for `parfor`.

    Args:
        body: A function of the iteration's number and of a NumPy Generator that is its own.
        n: How many iterations, or a sequence of items; or None, for a loop that has no end.

    Raises:
        IterationError: In its turn, after the results of all earlier iterations.

    Examples:
        >>> for i, roll in enumerate(iparfor(lambda i, rng: rng.integers(1, 7), None, seed=1)):
        ...     if roll == 6:
        ...         break
        >>> from cardsim_parallel import parfor
        >>> parfor(lambda i, rng: rng.integers(1, 7), 100, seed=1).index(6) == i
        True
    """
    loop = loop_of(
        body,
        loop_items(MAX_ITERATIONS if n is None else n),
        seed=seed,
        on_error=on_error,
        seed_globals=seed_globals,
        setup=setup,
        fresh=fresh,
        check=check,
        timeout=timeout,
    ).with_defaults()
    if seed is None:
        notify(f"iparfor: seed={loop.seed}")
    results = _results(loop, workers, cluster)
    next(results)  # so that the iterations meet the program as it is now
    return results


def _results(loop: Loop, workers: int | None, cluster: Any) -> Generator[Any, None, None]:
    """Yield None once the loop has begun, and then each result."""
    with contextlib.closing(_parts(loop, workers, cluster)) as parts:
        first = next(parts, [])
        yield None
        yield from first
        for part in parts:
            yield from part


def _parts(loop: Loop, workers: int | None, cluster: Any) -> Generator[LoopPart, None, None]:
    """Yield the results in parts. Between those, nothing of ours is in force in this process."""
    has_timeout = loop.timeout is not None
    with contextlib.ExitStack() as stack:
        pool = open_pool(workers, cluster, setup=loop.setup, has_timeout=has_timeout)
        opened = stack.enter_context(pool)
        isolated = Isolated(loop.body, loop.call_settings(), caller_writes=True)
        stack.callback(isolated.let_go)
        iterations = Iterations(isolated, loop.items, loop.record_errors)
        checking = result_check([iterations], opened, len(loop.items), is_suspended=True)
        check = stack.enter_context(checking)
        sampled_after = check.sampled_after if check else math.inf
        scheduler: Scheduler[LoopPart] = Scheduler(
            opened,
            lambda queue, span: describe_iterations(span, isolated.seed),
            check=check,
            may_close_early=True,
        )
        work = users_work(iterations, [iterations], sampled_after=sampled_after)
        scheduler.add(0, work, range(len(loop.items)))
        are_all_none = True
        for task_parts in _on_one_thread(stack.enter_context(scheduler.results())):
            for part in task_parts.parts:
                are_all_none = are_all_none and all(result is None for result in part)
                yield part
        if are_all_none:
            scheduler.notices.behaviour.check_results_not_lost()
        if check:
            with one_thread():
                check.finish()


def _on_one_thread(steps: Iterator[Any]) -> Iterator[Any]:
    """Limit the libraries' threads while each step is made, and not between the steps."""
    while True:
        with one_thread():
            step = next(steps, None)
        if step is None:
            return
        yield step
