"""`parfor`: a parallel loop whose result depends on the seed alone."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, overload

import numpy as np
from threadpoolctl import threadpool_limits

from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.choice import open_pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.parallel.scheduler import Scheduler
from cardsim_parallel.parallel.seeds import MAX_SEED, fresh_seed
from cardsim_parallel.parallel.task import Pieces, Task, Work

T = TypeVar("T")
Total = TypeVar("Total")

MAX_ITERATIONS = 10**15
_NO_INITIAL: Any = object()


class IterationError(RunError):
    """The body of a `parfor` raised an error, which is this one's `__cause__`.

    Attributes:
        i: The iteration that raised it.
        seed: The loop's seed. `rerun(body, error.i, seed=error.seed)` repeats that iteration.
    """

    def __init__(self, i: int, seed: int, cause: str) -> None:
        super().__init__(i, seed, cause)
        self.i, self.seed = i, seed

    def __str__(self) -> str:
        return f"iteration i={self.i} with seed={self.seed} raised {self.args[2]}"


@overload
def parfor(
    body: Callable[[int, np.random.Generator], T],
    n: int,
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: None = None,
    progress: bool = False,
    cluster: str | None = None,
) -> list[T]: ...


@overload
def parfor(
    body: Callable[[int, np.random.Generator], T],
    n: int,
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: Callable[[T, T], T],
    progress: bool = False,
    cluster: str | None = None,
) -> T: ...


@overload
def parfor(
    body: Callable[[int, np.random.Generator], T],
    n: int,
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: Callable[[Total, T], Total],
    initial: Total,
    progress: bool = False,
    cluster: str | None = None,
) -> Total: ...


def parfor(
    body: Callable[[int, np.random.Generator], Any],
    n: int,
    *,
    seed: int | None = None,
    workers: int | None = None,
    reduce: Callable[[Any, Any], Any] | None = None,
    initial: Any = _NO_INITIAL,
    progress: bool = False,
    cluster: str | None = None,
) -> Any:
    """A parallel `[body(i, rng) for i in range(n)]`, whose result depends on the seed alone.

    Args:
        body: A function of the iteration's number and of a NumPy Generator that is its own. It
            may be a lambda or a closure.
        n: How many iterations.
        seed: From 0 to 2**53 - 1. Without one, a fresh seed is printed to stderr.
        workers: How many processes; by default, one for each core. With 1, the loop runs here.
        reduce: A function that folds each result into a total, in order of `i`, as
            `functools.reduce` does. The results are then not all held in memory.
        initial: The total before the first result.
        progress: Show a progress bar.
        cluster: The address of a dask scheduler, whose workers are used instead.

    Returns:
        The results in order of `i`; with `reduce`, their total.

    Raises:
        IterationError: For the lowest `i` whose body raised an error.

    >>> parfor(lambda i, rng: i * i, 5, seed=1)
    [0, 1, 4, 9, 16]
    >>> parfor(lambda i, rng: rng.random(), 1000, seed=1, reduce=max) < 1
    True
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
    seed = whole_number("seed", seed, 0, MAX_SEED)
    with (
        open_pool(workers, cluster) as pool,
        threadpool_limits(1),
        progress_bar(0, n, "iteration", progress) as advance,
    ):
        scheduler: Scheduler[Any] = Scheduler(pool, lambda stream, span: _describe(span, seed))
        scheduler.add(0, Work(functools.partial(_iterate, body, seed)), range(n))
        with scheduler.results() as deliveries:

            def results() -> Iterator[Any]:
                for _, span, values in deliveries:
                    yield from values
                    advance(len(span))

            if reduce is None:
                return list(results())
            first = [] if initial is _NO_INITIAL else [initial]
            return functools.reduce(reduce, results(), *first)


def rerun(body: Callable[[int, np.random.Generator], T], i: int, *, seed: int) -> T:
    """Run one iteration of a `parfor` alone, in this process, where a debugger can follow it.

    Args:
        body: The loop's body.
        i: The iteration, from 0.
        seed: The loop's seed.

    Returns:
        What `parfor(body, n, seed=seed)[i]` is.

    >>> body = lambda i, rng: rng.normal()
    >>> rerun(body, 7, seed=1) == parfor(body, 10, seed=1)[7]
    True
    """
    i, seed = whole_number("i", i, 0, MAX_ITERATIONS), whole_number("seed", seed, 0, MAX_SEED)
    with threadpool_limits(1):
        return body(i, _generator(seed, i))


def _generator(seed: int, i: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(i,))))


def _iterate(body: Callable[[int, np.random.Generator], T], seed: int, task: Task) -> Pieces[T]:
    for i in task.trials:
        try:
            yield 1, body(i, _generator(seed, i))
        except (Exception, SystemExit) as error:  # from the body, or from pickling its result
            raise IterationError(i, seed, f"{type(error).__name__}: {error}") from error


def _describe(span: range, seed: int) -> str:
    which = f"iteration i={span[0]}" if len(span) == 1 else f"iterations {span[0]} to {span[-1]}"
    return f"{which} with seed={seed}"
