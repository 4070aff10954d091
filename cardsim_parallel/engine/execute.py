"""The one loop that plays every job."""

import contextlib
import functools
import math
import time
from collections.abc import Iterable, Iterator

from cardsim_parallel.basics.garbage import collector_paused
from cardsim_parallel.content import one_line
from cardsim_parallel.engine.early import read_parts
from cardsim_parallel.engine.job import Job, JobState
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.playing import compile_kernels, missing_parts
from cardsim_parallel.engine.probe import check_same_results, record_shard
from cardsim_parallel.engine.replay import add_missing_totals
from cardsim_parallel.engine.runs import Group, unfinished_runs
from cardsim_parallel.engine.stores import Store
from cardsim_parallel.errors import SpoiledResults, error_context
from cardsim_parallel.messages.progress import Advance, progress_bar
from cardsim_parallel.parallel.check import ResultCheck, result_check
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.signals import StopRequest, stop_requests
from cardsim_parallel.storage.folder import Folder

LONGEST_CONDITION = 24  # characters, on the progress bar
LONG_PLAY_SECONDS = 10.0
PREPARING_SECONDS = 0.02  # at a time, so that no worker waits for a task
_NO_CHORE = object()


def execute(
    job: Job,
    store: Store,
    pool: Pool,
    options: Options,
    chores: Iterable[object] = (),
) -> JobState:
    """Play the trials that the store lacks, and keep them there however the play ends.

    While workers play, this process steps through `chores`, which need not all be done.
    """
    path = None
    if store.folder:
        path = store.folder.path
    state = JobState.of(job, store.stored, path)
    # The check begins before any trial is played again, while this process is still fresh.
    with _letting_go(job), _result_check(state, pool) as check:
        if store.folder:
            _take_up(state, store.folder, pool, options)
        with stop_requests() as stop, store.opened(state):
            try:
                _play(state, store, pool, options, stop, iter(chores), check)
                if not stop():
                    if state.seconds > LONG_PLAY_SECONDS:  # then the check too may take long
                        store.save_if_due()
                    _check_results(state, check)
            # A second Ctrl-C is not caught here. It can land halfway through adding a part, so
            # after it the last checkpoint stands.
            except Exception as error:
                if isinstance(error, SpoiledResults):
                    state.stored.spoiled = str(error)
                    state.complete = False
                with contextlib.suppress(Exception):
                    store.commit_last()
                raise
            state.complete = _is_complete(state)
            store.commit_last()
    state.signal = stop.signal
    return state


@contextlib.contextmanager
def _letting_go(job: Job) -> Iterator[None]:
    """Free the copies of the user's data when the play ends."""
    try:
        yield
    finally:
        caller = job.plan.simulation.caller()
        if caller:
            caller.isolated.let_go()


def _result_check(
    state: JobState, pool: Pool
) -> contextlib.AbstractContextManager[ResultCheck | None]:
    """Make the check of results, for the calls of a user's function that are still to come."""
    callers = []
    calls = 0
    for run in state.condition_runs:
        caller = run.plan.simulation.caller()
        if caller:
            callers.append(caller)
            calls += math.ceil((run.plan.trials - run.trials) / run.plan.cost.block)
    return result_check(callers, pool, calls)


def _take_up(state: JobState, folder: Folder, pool: Pool, options: Options) -> None:
    """Check what the folder holds, and bring it up to date."""
    stored = state.stored
    if stored.runs:
        state.job.check_stored(state)
        check_same_results(state, folder, pool, options)
        add_missing_totals(state, options, folder)
        state.complete = stored.complete and _is_complete(state)
    if stored.early and stored.early_under == state.job.totals_digest():
        for key in stored.early.keys() & state.runs.keys():
            state.runs[key].early = read_parts(stored.early[key])
    if state.job.plan.shard and not (stored.shard and stored.trials):
        record_shard(state, pool)


def _check_results(state: JobState, check: ResultCheck | None) -> None:
    state.job.check_played(state)
    if check:
        check.finish()
        state.checked = check.checked


def _play(
    state: JobState,
    store: Store,
    pool: Pool,
    options: Options,
    stop: StopRequest,
    chores: Iterator[object],
    check: ResultCheck | None,
) -> None:
    """Play each stage of the job until it ends or is stopped, and store the parts as they come."""
    finished: list[Group] = []  # that have not yet been prepared for the end

    def while_waiting() -> bool:
        store.save_if_due()
        did_a_chore = next(chores, _NO_CHORE) is not _NO_CHORE
        _prepare(finished, state, store)
        return did_a_chore or bool(finished)

    job = state.job
    trials_before = state.trials
    condition_runs = set(state.condition_runs)
    unfinished = unfinished_runs(state.groups)
    done = sum(run.trials for run in unfinished)
    total = sum(run.plan.trials for run in unfinished)
    compile_kernels(state.groups, pool, options.notify)
    state.workers = pool.workers
    started = time.perf_counter()
    with _progress(state, options, done, total) as advance:
        for groups in job.stages(state.runs):
            parts = missing_parts(
                groups,
                pool,
                stopped=stop,
                lines_file=store.lines_file,
                between_parts=store.save_if_due,
                while_waiting=while_waiting,
                check=check,
                keeps_early=bool(store.folder and job.totals_digest()),
            )
            with contextlib.closing(parts):
                for group, run, part in parts:
                    if stop() and part.tally.failures:  # the signal itself may have made them fail
                        break
                    if run in condition_runs:
                        plan = run.plan
                        with error_context(plan.condition and f"with {plan.description}"):
                            run.add(part, functools.partial(store.append, plan, part))
                        advance(part.tally.trials)
                    else:
                        run.add(part)
                    if run is group.all_runs[-1] and group.complete:
                        advance(0, needless=_unplayed_trials(group))
                        store.commit(group)
                        finished.append(group)
                    else:
                        store.commit(None)
            if stop():
                break
    state.seconds = time.perf_counter() - started
    state.played = state.trials - trials_before
    state.workers = pool.workers  # again, since a cluster may have grown


def _prepare(finished: list[Group], state: JobState, store: Store) -> None:
    """Work out some finished groups' figures and JSON, which would leave workers idle at the end.

    Those that are done are taken off the list.
    """
    deadline = time.perf_counter() + PREPARING_SECONDS
    while finished and time.perf_counter() < deadline:
        group = finished.pop()
        with collector_paused():
            store.prepare(group)
            for run in group.runs:
                state.display.prepare(run)


def _progress(
    state: JobState, options: Options, done: int, total: int
) -> contextlib.AbstractContextManager[Advance]:
    if options.advance:
        return contextlib.nullcontext(options.advance)
    estimate = functools.partial(_first_estimate, state)
    return progress_bar(done, total, state.job.plan.labels.unit, options.shows_bar, estimate)


def _first_estimate(state: JobState) -> str:
    """Word a study's first figure so far, under its first condition."""
    run = state.condition_runs[0]
    if not run.trials or run.plan.simulation.caller() is None:
        return ""
    for estimate in run.plan.simulation.key_estimates(run.tally):
        words = f"{estimate.name} {estimate}"
        if run.plan.condition:
            words += f" ({run.plan.description[:LONGEST_CONDITION]})"
        return one_line(words)
    return ""


def _unplayed_trials(group: Group) -> int:
    return sum(run.plan.trials - run.trials for run in group.runs)


def _is_complete(state: JobState) -> bool:
    return all(group.complete for group in state.groups)
