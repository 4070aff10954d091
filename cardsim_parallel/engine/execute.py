"""The one loop that plays every job."""

import contextlib
import functools
import math
import time
from collections.abc import Iterable, Iterator

from cardsim_parallel.engine.early import read_parts
from cardsim_parallel.engine.job import Job, Outcome
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import compile_kernels, missing_parts
from cardsim_parallel.engine.probe import check_same_results, record_shard
from cardsim_parallel.engine.replay import add_missing_totals
from cardsim_parallel.engine.stores import Store
from cardsim_parallel.errors import SpoiledResults, error_context
from cardsim_parallel.parallel.check import ResultCheck, result_check
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.signals import StopRequest, stop_requests
from cardsim_parallel.progress import progress_bar
from cardsim_parallel.storage.folder import Folder


def execute(
    job: Job,
    store: Store,
    pool: Pool,
    options: Options,
    chores: Iterable[object] = (),
) -> Outcome:
    """Play the trials that the store lacks, and keep them there however the play ends.

    While workers play, this process steps through `chores`, which need not all be done.
    """
    outcome = Outcome.of(job, store.stored, store.folder.path if store.folder else None)
    # It begins before any trial is played again, while this process is still fresh.
    with _letting_go(job), _result_check(outcome, pool) as check:
        if store.folder:
            _take_up(outcome, store.folder, pool, options)
        with stop_requests() as stop, store.opened(outcome):
            try:
                _play(outcome, store, pool, options, stop, iter(chores), check)
                if not stop():
                    _check_results(outcome, check)
            # A second Ctrl-C is not caught here. It can land halfway through adding a part, so
            # after it the last checkpoint stands.
            except Exception as error:
                if isinstance(error, SpoiledResults):
                    outcome.stored.spoiled = str(error)
                    outcome.complete = False
                with contextlib.suppress(Exception):
                    store.commit_last()
                raise
            outcome.complete = _is_complete(outcome)
            store.commit_last()
    outcome.signal = stop.signal
    return outcome


@contextlib.contextmanager
def _letting_go(job: Job) -> Iterator[None]:
    try:
        yield
    finally:
        caller = job.plan.simulation.caller()
        if caller:
            caller.isolated.let_go()


def _result_check(
    outcome: Outcome, pool: Pool
) -> contextlib.AbstractContextManager[ResultCheck | None]:
    callers = []
    calls = 0
    for run in outcome.point_runs:
        caller = run.plan.simulation.caller()
        if caller:
            callers.append(caller)
            calls += math.ceil((run.plan.trials - run.trials) / run.plan.cost.block)
    return result_check(callers, pool, calls)


def _take_up(outcome: Outcome, folder: Folder, pool: Pool, options: Options) -> None:
    """Check what the folder holds, and bring it up to date."""
    stored = outcome.stored
    if stored.runs:
        outcome.job.check_stored(outcome)
        check_same_results(outcome, folder, pool, options)
        add_missing_totals(outcome, options, folder)
        outcome.complete = stored.complete and _is_complete(outcome)
    if stored.early and stored.early_under == outcome.job.totals_digest():
        for key in stored.early.keys() & outcome.runs.keys():
            outcome.runs[key].early = read_parts(stored.early[key])
    if outcome.job.plan.shard and not (stored.shard and stored.trials):
        record_shard(outcome, pool)


def _check_results(outcome: Outcome, check: ResultCheck | None) -> None:
    outcome.job.check_played(outcome)
    if check:
        check.finish()
        outcome.checked = check.checked


def _play(
    outcome: Outcome,
    store: Store,
    pool: Pool,
    options: Options,
    stop: StopRequest,
    chores: Iterator[object],
    check: ResultCheck | None,
) -> None:
    def while_waiting() -> None:
        store.catch_up()
        next(chores, None)

    job, before = outcome.job, outcome.trials
    points = dict(zip(outcome.point_runs, job.points, strict=True))
    unfinished = [run for group in outcome.groups if not group.complete for run in group.runs]
    done, total = sum(x.trials for x in unfinished), sum(x.plan.trials for x in unfinished)
    compile_kernels(outcome.groups, pool, options.notify)
    started = time.perf_counter()
    with progress_bar(done, total, job.plan.labels.unit, options.progress) as advance:
        for groups in job.stages(outcome.runs):
            parts = missing_parts(
                groups,
                pool,
                stopped=stop,
                lines_file=store.lines_file,
                while_waiting=while_waiting,
                check=check,
                keeps_early=bool(store.folder and job.totals_digest()),
            )
            with contextlib.closing(parts):
                for group, run, part in parts:
                    if stop() and part.tally.failures:  # the signal itself may have made them fail
                        break
                    if point := points.get(run):
                        with error_context(point.condition and f"with {point.description}"):
                            run.add(part.tally, functools.partial(store.append, point, part))
                        advance(part.tally.trials)
                    else:
                        run.add(part.tally)
                    has_finished = run is group.members[-1] and group.complete
                    if has_finished:
                        advance(0, needless=sum(x.plan.trials - x.trials for x in group.runs))
                    store.commit(group if has_finished else None)
            if stop():
                break
    outcome.seconds = time.perf_counter() - started
    outcome.played, outcome.workers = outcome.trials - before, pool.workers


def _is_complete(outcome: Outcome) -> bool:
    return all(group.complete for group in outcome.groups)
