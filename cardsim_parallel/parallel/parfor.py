"""`parfor`: a parallel loop whose result depends on the seed alone."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.ordered import Sizer, ordered_map
from cardsim_parallel.parallel.pool import ThisProcess
from cardsim_parallel.parallel.pools import open_pool, whole_number
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.parallel.seeds import MAX_SEED, fresh_seed
from cardsim_parallel.parallel.task import Work

T = TypeVar("T")
Body: TypeAlias = Callable[[int, np.random.Generator], T]

MAX_ITERATIONS = 10**15
_NO_INITIAL: Any = object()


class IterationError(RunError):
    """The body of a `parfor` raised. `rerun(body, error.i, seed=error.seed)` repeats it."""

    def __init__(self, i: int, seed: int, cause: str) -> None:
        super().__init__(i, seed, cause)
        self.i, self.seed = i, seed

    def __str__(self) -> str:
        return f"iteration i={self.i} with seed={self.seed} raised {self.args[2]}"


def parfor(
    body: Body[Any],
    n: int,
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: Callable[[Any, Any], Any] | None = None,
    initial: Any = _NO_INITIAL,
    progress: bool = False,
    cluster: str | None = None,
) -> Any:
    """Return `[body(i, rng) for i in range(n)]`, each `i` with a Generator of its own.

    With `reduce`, fold the results in order of `i` as they arrive, as `functools.reduce` would.
    Without a `seed`, a fresh one is printed to stderr. `workers` defaults to every core;
    `cluster` is the address of a dask scheduler.
    """
    n = whole_number("n", n, 0, MAX_ITERATIONS)
    if not callable(body):
        raise InputError(f"body must be a function of (i, rng), not {body!r}")
    if reduce is None and initial is not _NO_INITIAL:
        raise InputError("initial has no meaning without reduce")
    if reduce is not None and n == 0 and initial is _NO_INITIAL:
        raise InputError("reducing no iterations needs an initial value")
    if seed is None:
        seed = fresh_seed()
        notify(f"parfor: seed={seed}")
    work = Work(functools.partial(_iterate, body, whole_number("seed", seed, 0, MAX_SEED)))
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(open_pool(workers, cluster))
        stack.enter_context(threadpool_limits(1))
        advance = stack.enter_context(progress_bar(0, n, "iteration", progress))
        # In this process nothing measures a result's size, so few are held at a time.
        sizer = Sizer(limit=8) if isinstance(pool, ThisProcess) else Sizer()
        tasks = ordered_map(work, range(n), pool, sizer, name=lambda span: _name(span, seed))
        stack.enter_context(contextlib.closing(tasks))

        def results() -> Iterator[Any]:
            for span, values in tasks:
                yield from values
                advance(len(span))

        if reduce is None:
            return list(results())
        return functools.reduce(reduce, results(), *([] if initial is _NO_INITIAL else [initial]))


def rerun(body: Body[T], i: int, *, seed: int) -> T:
    """Run iteration `i` of `parfor(body, n, seed=seed)` alone, in this process."""
    i, seed = whole_number("i", i, 0, MAX_ITERATIONS), whole_number("seed", seed, 0, MAX_SEED)
    with threadpool_limits(1):
        return body(i, _generator(seed, i))


def _generator(seed: int, i: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(i,))))


def _iterate(body: Body[T], seed: int, span: range) -> list[T]:
    results = []
    for i in span:
        try:
            results.append(body(i, _generator(seed, i)))
        except (Exception, SystemExit) as error:
            raise IterationError(i, seed, f"{type(error).__name__}: {error}") from error
    return results


def _name(span: range, seed: int) -> str:
    which = f"iteration i={span[0]}" if len(span) == 1 else f"iterations {span[0]} to {span[-1]}"
    return f"{which} with seed={seed}"
