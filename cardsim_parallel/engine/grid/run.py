"""Playing a grid, going on with one, and reporting on one."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from cardsim_parallel.engine.grid.model import (
    PAIR_KEY,
    Grid,
    GridLoader,
    GridOutcome,
    describe,
    grid_code,
)
from cardsim_parallel.engine.grid.older_studies import complete_totals
from cardsim_parallel.engine.grid.presentation import write_grid_report
from cardsim_parallel.engine.grid.rows import check_figures, grid_summary
from cardsim_parallel.engine.grid.saving import GridMemory, GridSaver, grid_files
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import precision_dropped
from cardsim_parallel.engine.playing import compile_for, first_trial, missing_parts, pool_for
from cardsim_parallel.engine.presentation import REPORT, REPORT_ENDINGS
from cardsim_parallel.engine.probe import probe
from cardsim_parallel.engine.replay import stored_totals
from cardsim_parallel.engine.saving import check_disk, record_timing, seconds_a_trial
from cardsim_parallel.engine.totals import Totals
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.parallel.signals import StopRequest, stop_requests
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.folder import (
    Destination,
    Folder,
    holds_grid,
    locked,
    read_run_info,
    reopened,
    versions_in,
)
from cardsim_parallel.storage.grid_state import GridState, read_grid_state
from cardsim_parallel.storage.replacing import Room
from cardsim_parallel.storage.whole_files import write_errors
from cardsim_parallel.usercode.changes import explaining_changes
from cardsim_parallel.usercode.fingerprint import CodeRecord

Announce = Callable[[GridOutcome], None]  # called before the report is drawn


def play_grid(
    grid: Grid, destination: Destination | None, options: Options, announce: Announce | None = None
) -> GridOutcome:
    """Play what the destination does not hold already. Without one, no file is written."""
    for notice in dict.fromkeys(x for point in grid.points for x in point.plan.profile.notices):
        options.notify(notice)
    if grid.figures:
        check_figures(grid, (first_trial(point.plan, options.notify) for point in grid.points))
    plans = [(point.plan, point.plan.trials) for point in grid.points]
    with pool_for(plans, options.cluster) as pool:
        if destination is None:
            outcome = GridOutcome(grid, {key: Totals(plan) for key, plan in grid.plans().items()})
            with stop_requests() as stop:
                _play(outcome, GridMemory(outcome), pool, options, stop)
            return outcome
        with (
            locked(destination.path) as folder,
            write_errors(),
            _state_for(grid, folder, destination, options) as state,
        ):
            if left_out := {key for key in state.runs if PAIR_KEY not in key} - {*grid.plans()}:
                options.notify(
                    f"{folder.path} also stores {len(left_out)} other condition(s). They are kept, "
                    "and shown only when the grid names them."
                )
            return _play_into(folder, grid, state, pool, options, announce)


def resume_grid(
    path: Path,
    loader: GridLoader,
    trials: int | None,
    workers: int | None,
    options: Options,
    announce: Announce | None = None,
) -> GridOutcome:
    """Finish the grid in a folder, or extend each of its points to `trials` in all."""
    with reopened(path) as folder, write_errors():
        grid, state = open_grid(path, loader, options, trials, workers)
        with error_context(path):
            if longer := _longer_than(grid, state):
                raise InputError(
                    f"holds {longer}, and cannot shrink; give the length wanted in all"
                )
        if trials and (precision := loader(path, state, None).points[0].plan.precision):
            options.notify(precision_dropped(precision))
        stored = {key: run.trials for key, run in state.runs.items()}
        missing = [(x.plan, x.plan.trials - stored.get(x.key, 0)) for x in grid.points]
        with pool_for(missing, options.cluster) as pool:
            return _play_into(folder, grid, state, pool, options, announce)


def report_grid(path: Path, loader: GridLoader, options: Options) -> Path:
    with reopened(path) as folder, write_errors():
        grid, state = open_grid(path, loader, options)
        if not state.runs:
            raise InputError(f"{path} has no results yet; `resume` plays them")
        folder.check_free([REPORT])
        outcome = _stored_outcome(path, grid, state, options)
        if grid.kind == "study":
            complete_totals(outcome, state, folder, options)
            if folder.durable:  # its totals have just been replaced
                GridSaver(folder, outcome, state, options.notify).finish()
        write_grid_report(outcome, grid_summary(outcome), folder, options.notify)
    return path / REPORT


def open_grid(
    path: Path,
    loader: GridLoader,
    options: Options,
    trials: int | None = None,
    workers: int | None = None,
) -> tuple[Grid, GridState]:
    """A stored grid that would be played the same way today."""
    state = read_grid_state(path)
    with error_context(path):
        grid = loader(path, state, trials)
        state.code = _code_record(grid, state, path, options)
    points = [replace(point, plan=replace(point.plan, workers=workers)) for point in grid.points]
    return replace(grid, points=points), state


@contextlib.contextmanager
def _state_for(
    grid: Grid, folder: Folder, destination: Destination, options: Options
) -> Iterator[GridState]:
    """The folder's state if the grid can go on from it. Otherwise an empty one, with room made."""
    holding, holds_nothing, stored = "another run", False, None
    if folder.files and holds_grid(folder.path) and destination.if_occupied != "replace":
        try:
            state = read_grid_state(folder.path)
            if not state.runs:
                holds_nothing = True
            elif conflict := _conflict(grid, state, folder, destination):
                holding = f"a {state.kind} with {conflict}"
            else:
                with error_context(folder.path):
                    state.code = _code_record(grid, state, folder.path, options)
                stored = state
        except InputError:
            if destination.if_occupied == "refuse":
                raise
    if stored:
        yield stored
        return
    names = grid_files(GridOutcome(grid, {key: Totals(plan) for key, plan in grid.plans().items()}))
    empty = GridState(grid.kind, grid.recipe, False, {})
    empty.code = _code_record(grid, empty, folder.path, options)
    room = Room(folder, destination, names, holds_nothing=holds_nothing, holding=holding)
    with room.taken(options.notify):
        yield empty


def _conflict(grid: Grid, state: GridState, folder: Folder, destination: Destination) -> str | None:
    if state.kind != grid.kind:
        return "other results"
    # The default folder holds the latest command's results, so only that command goes on there.
    if destination.if_occupied == "move-aside" and state.recipe != grid.recipe:
        return "other settings"
    return grid.conflict(folder.path, state) or _longer_than(grid, state)


def _longer_than(grid: Grid, state: GridState) -> str | None:
    for point in grid.points:
        if (run := state.runs.get(point.key)) and run.trials > point.plan.trials:
            return f"{run.trials:,} {grid.unit}s already, which is more than {point.plan.trials:,}"
    return None


def _code_record(grid: Grid, state: GridState, path: Path, options: Options) -> CodeRecord | None:
    if (code := grid_code(grid)) is None:
        return state.code
    record, accept = state.code or CodeRecord(), options.accept_changed_code
    with explaining_changes(versions_in(read_run_info(path))):
        return record.checked(code, accept, _trials_stored(state), _what(grid))


def _trials_stored(state: GridState) -> int:
    return sum(run.trials for key, run in state.runs.items() if PAIR_KEY not in key)


def _what(grid: Grid) -> str:
    return "the function" if grid.kind == "study" else "the game"


def _stored_outcome(path: Path, grid: Grid, state: GridState, options: Options) -> GridOutcome:
    runs = {}
    for key, plan in grid.plans().items():
        if (stored := state.runs.get(key)) is None:
            runs[key] = Totals(plan)
        elif grid.kind == "sweep":
            runs[key] = stored_totals(path / key, stored, plan, options)
        else:  # a study's columns are its function's figures, which no release adds to
            runs[key] = Totals(plan, Tally.from_data(stored.tally), stored.milestones)
    others = sum(
        x.trials for key, x in state.runs.items() if key not in runs and PAIR_KEY not in key
    )
    changes = state.code.changed_after if state.code else []
    return GridOutcome(grid, runs, changes, path, others, stored=state.runs)


def _play_into(
    folder: Folder,
    grid: Grid,
    state: GridState,
    pool: Pool,
    options: Options,
    announce: Announce | None,
) -> GridOutcome:
    outcome = _stored_outcome(folder.path, grid, state, options)
    for team in outcome.teams:
        team.check_precision()
    runs = [outcome.runs[point.key] for point in grid.points]
    for point, run in zip(grid.points, runs, strict=True):
        grid.check_failures(point, run.tally)
    with error_context(folder.path), explaining_changes(versions_in(folder.info)):
        has_changed = probe(runs, pool, options, _what(grid), seconds_a_trial(folder))
    if has_changed and state.code:
        state.code = state.code.with_change(_trials_stored(state))
        outcome.code_changes = state.code.changed_after
    if grid.kind == "study":
        complete_totals(outcome, state, folder, options)
    check_disk([(run.plan, run.plan.trials - run.trials) for run in runs], folder.path)
    state.recipe, before = grid.recipe, sum(run.trials for run in runs)
    started = time.perf_counter()
    with (
        stop_requests() as stop,
        contextlib.closing(GridSaver(folder, outcome, state, options.notify)) as saver,
    ):
        workers = _play(outcome, saver, pool, options, stop)
        played = sum(run.trials for run in runs) - before
        record_timing(folder, played, workers, time.perf_counter() - started)
    try:
        if announce:
            announce(outcome)
    finally:  # even if nobody is reading the table
        if outcome.complete and grid.report and not outcome.signal:
            write_grid_report(outcome, grid_summary(outcome), folder, options.notify)
        elif outcome.complete and played:
            folder.remove_outdated([], REPORT_ENDINGS)
    return outcome


def _play(
    outcome: GridOutcome,
    saver: GridMemory | GridSaver,
    pool: Pool,
    options: Options,
    stop: StopRequest,
) -> int:
    """Returns the number of workers."""
    grid, teams = outcome.grid, [team for team in outcome.teams if not team.complete]
    keys = {run: key for key, run in outcome.runs.items()}
    conditions = {outcome.runs[point.key]: describe(point.condition) for point in grid.points}
    runs = [run for team in teams for run in team.runs]
    done, total = sum(run.trials for run in runs), sum(run.plan.trials for run in runs)
    try:
        compile_for(pool, [run.plan for run in runs], options.notify)
        with (
            progress_bar(done, total, grid.unit, options.progress) as advance,
            contextlib.closing(
                missing_parts(teams, pool, stop, while_waiting=saver.catch_up)
            ) as parts,
        ):
            for team, run, part in parts:
                if stop() and part.tally.failures:  # the signal itself may have made them fail
                    break
                with error_context(conditions.get(run) and f"with {conditions[run]}"):
                    run.add(part.tally, functools.partial(saver.append, keys[run], part.score))
                advance(part.tally.trials if run in conditions else 0)
                if run is team.last and team.complete:
                    advance(0, sum(run.plan.trials - run.trials for run in team.runs))
                    saver.finish_team(team)
                saver.checkpoint_if_due()
        workers = pool.workers
    # Save what has been added. A second Ctrl-C is not caught here: it can land halfway through
    # adding a part, so after it the last checkpoint stands.
    except Exception:
        with contextlib.suppress(Exception):
            saver.finish()
        raise
    saver.finish()
    outcome.signal = stop.signal
    return workers
