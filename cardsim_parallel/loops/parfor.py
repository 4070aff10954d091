"""`parfor`: a parallel loop whose result depends on the seed alone."""

import contextlib
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

import numpy as np

from cardsim_parallel.errors import InputError, IterationError
from cardsim_parallel.inputs.arguments import OnError, whole_number
from cardsim_parallel.inputs.seeds import MAX_SEED
from cardsim_parallel.loops.arguments import MAX_ITERATIONS, loop_items, loop_of
from cardsim_parallel.loops.collector import Collector
from cardsim_parallel.loops.folder import kept_loop
from cardsim_parallel.loops.iterations import Iterations
from cardsim_parallel.loops.playing import LoopPlayer
from cardsim_parallel.messages.notices import notify
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.parallel.behaviour import BehaviourNotices
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.pool import ThisProcess
from cardsim_parallel.parallel.signals import (
    StopRequest,
    has_default_handlers,
    pass_on,
    stop_requests,
)
from cardsim_parallel.parallel.threads import one_thread
from cardsim_parallel.usercode.isolation import CallSettings, Isolated, checked_setup
from cardsim_parallel.usercode.refusals import check_before_playing
from cardsim_parallel.usercode.turns import is_within_a_loop

T = TypeVar("T")
Total = TypeVar("Total")

_NO_INITIAL: Any = object()


class _Options(TypedDict, total=False):
    """The arguments of `parfor` that have no bearing on the type of its result."""

    seed: int | None
    workers: int | None
    progress: bool | None
    cluster: str | Any | None
    out: str | os.PathLike[str] | None
    force: bool
    accept_changed_code: bool
    seed_globals: bool | None
    setup: Callable[[], object] | None
    fresh: bool
    check: bool
    timeout: float | None


@overload
def parfor(
    body: Callable[[Any, np.random.Generator], T],
    n: int | Iterable[Any],
    *,
    reduce: None = None,
    on_error: Literal["raise"] = "raise",
    **options: Unpack[_Options],
) -> list[T]: ...


@overload
def parfor(
    body: Callable[[Any, np.random.Generator], T],
    n: int | Iterable[Any],
    *,
    reduce: None = None,
    on_error: Literal["record"],
    **options: Unpack[_Options],
) -> list[T | IterationError]: ...


@overload
def parfor(
    body: Callable[[Any, np.random.Generator], T],
    n: int | Iterable[Any],
    *,
    reduce: Callable[[T, T], T],
    on_error: Literal["raise"] = "raise",
    **options: Unpack[_Options],
) -> T: ...


@overload
def parfor(
    body: Callable[[Any, np.random.Generator], T],
    n: int | Iterable[Any],
    *,
    reduce: Callable[[Total, Any], Total],
    initial: Total,
    on_error: OnError = "raise",
    **options: Unpack[_Options],
) -> Total: ...


def parfor(
    body: Callable[[Any, np.random.Generator], Any],
    n: int | Iterable[Any],
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: Callable[[Any, Any], Any] | None = None,
    initial: Any = _NO_INITIAL,
    progress: bool | None = None,
    cluster: str | Any | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    accept_changed_code: bool = False,
    on_error: OnError = "raise",
    seed_globals: bool | None = None,
    setup: Callable[[], object] | None = None,
    fresh: bool = False,
    check: bool = True,
    timeout: float | None = None,
) -> Any:
    """Run `[body(i, rng) for i in range(n)]` in parallel. The result depends on the seed alone.

    Every iteration meets the program as it was at the call, and your objects are left unchanged.

    Args:
        body: A function of the iteration's number and of a NumPy Generator that is its own. It
            may be a lambda or a closure.
        n: How many iterations; or a sequence, whose items the body gets in place of `i`.
        seed: From 0 to 2**53 - 1. Without one, that of `out`, or a fresh one printed to stderr.
        workers: How many processes; by default, or with -1, one for each core. With 1, the loop
            runs here.
        reduce: A function that folds each result into a total, in order of `i`, as
            `functools.reduce` does. The results are then not all held in memory.
        initial: The total before the first result.
        progress: Whether to show progress. By default, a terminal or a notebook gets a bar after
            two seconds.
        cluster: A dask scheduler's address, or a dask Client, whose workers are used instead.
        out: A folder that keeps the results so far. After Ctrl-C, an error or a kill, the same
            call goes on from there. It holds pickles, so trust it as you would code.
        force: Start again, and replace what `out` holds.
        accept_changed_code: Go on in `out` although the body has changed.
        on_error: With "record", an iteration that fails gives its IterationError as its result.
        seed_globals: With False, no generator but `rng` is seeded for each iteration. By default
            all are, unless `out` was begun without that.
        setup: A function of no arguments, which each process calls before its first iteration.
        fresh: Give each iteration a process of its own, so that nothing can outlast it.
        check: With False, no results are checked against a fresh process.
        timeout: The most seconds for an iteration. One that takes longer is ended, and fails.

    Returns:
        The results in order of `i`; with `reduce`, their total.

    Raises:
        InputError: If no copy and no seed can make the body's iterations independent, or the
            check finds that they were not.
        IterationError: For the lowest `i` whose body raised an error, timed out or crashed.

    Examples:
        >>> parfor(lambda i, rng: i * i, 5, seed=1)
        [0, 1, 4, 9, 16]
        >>> parfor(lambda size, rng: len(rng.random(size)), [10, 20, 30], seed=1, reduce=max)
        30
    """
    items = loop_items(n)
    has_initial = initial is not _NO_INITIAL
    _check_reduce(reduce, has_initial, items)
    if out is None and (force or accept_changed_code):
        raise InputError("force and accept_changed_code have no effect without out")
    loop = loop_of(
        body,
        items,
        seed=seed,
        on_error=on_error,
        seed_globals=seed_globals,
        setup=setup,
        fresh=fresh,
        check=check,
        timeout=timeout,
    )
    if has_initial:
        collector = Collector(reduce, held=[initial])
    else:
        collector = Collector(reduce, held=[])
    stop = StopRequest()
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(
            open_pool(workers, cluster, setup=setup, has_timeout=timeout is not None)
        )
        player = LoopPlayer(pool, stack, reduces=reduce is not None)
        if out is None:
            loop = loop.with_defaults()
            if not isinstance(pool, ThisProcess) and has_default_handlers():
                stop = stack.enter_context(stop_requests())  # so that it can say what was running
        else:
            kept = kept_loop(
                Path(out),
                loop,
                collector,
                player.replay,
                force=force,
                accept_changed_code=accept_changed_code,
                plays_here=isinstance(pool, ThisProcess),
            )
            signals = stack.enter_context(contextlib.ExitStack())  # held until the last save
            loop = stack.enter_context(kept)
            stop = signals.enter_context(stop_requests())
        if seed is None:
            notify(f"parfor: seed={loop.seed}")
        done = min(collector.done, len(items))
        if progress is None and is_within_a_loop():
            progress = False
        with progress_bar(done, len(items), "iteration", progress) as advance:
            player.play(loop, collector, stop, advance)
    if stop.signal:
        notice = _stopped_notice(collector, has_folder=out is not None)
        pass_on(stop.signal, notice, complete=collector.done >= len(items))
    if reduce is operator.add and collector.done > 1 and isinstance(collector.held[0], tuple):
        notify("parfor: adding tuples joins them. To add them up, return an array.")
    if reduce is not None:
        return collector.held[0]
    del collector.held[len(items) :]  # a folder may hold those of a longer loop
    return collector.held


def rerun(
    body: Callable[[Any, np.random.Generator], T],
    i: int,
    *,
    seed: int,
    items: Iterable[Any] | None = None,
    seed_globals: bool = True,
    setup: Callable[[], object] | None = None,
) -> T:
    """Run one iteration of a `parfor` alone, in this process, where a debugger can follow it.

    Args:
        body: The loop's body.
        i: The iteration, from 0.
        seed: The loop's seed.
        items: The loop's sequence, if it had one in place of a count.
        seed_globals: As for the loop.
        setup: As for the loop.

    Returns:
        What `parfor(body, n, seed=seed)[i]` is.

    Examples:
        >>> body = lambda i, rng: rng.normal()
        >>> rerun(body, 7, seed=1) == parfor(body, 10, seed=1)[7]
        True
    """
    sequence: Sequence[Any]
    if items is None:
        sequence = range(MAX_ITERATIONS + 1)
    else:
        sequence = loop_items(items)
    i = whole_number("i", i, 0, len(sequence) - 1)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    check_before_playing(body)
    isolated = Isolated(body, CallSettings(seed, seed_globals, setup=checked_setup(setup)))
    with isolated.stretch():  # which calls `setup`, and starts any threads that must be limited
        pass
    with one_thread():
        result: T = Iterations(isolated, sequence).run(i)
    isolated.let_go()
    BehaviourNotices().tell(body, isolated.behaviour)
    return result


def _check_reduce(reduce: object, has_initial: bool, items: Sequence[Any]) -> None:
    """Refuse a `reduce` that is no function, and an initial value that is useless or lacking."""
    if reduce is None:
        if has_initial:
            raise InputError("initial has no meaning without reduce")
        return
    if not callable(reduce):
        raise InputError(
            f"reduce must be a function of two values, such as operator.add, not {reduce!r}"
        )
    if not items and not has_initial:
        raise InputError("reducing no iterations needs an initial value")


def _stopped_notice(collector: Collector, has_folder: bool) -> str:
    """Say how far a loop had come when a signal stopped it."""
    notice = f"Stopped after {collector.done:,} iterations"
    if collector.early:
        later = sum(len(results) for results in collector.early.values())
        notice += f", and {later:,} later ones"
    if has_folder:
        notice += "; the same call goes on"
    return f"{notice}."
