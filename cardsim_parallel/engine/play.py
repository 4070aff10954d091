"""Starting a run, or going on with one."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from cardsim_parallel.casino.own_game import UserGame
from cardsim_parallel.engine.merger import Merger, compile_once, worker_count
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.reporting import write_report
from cardsim_parallel.engine.store import FolderStore, MemoryStore, check_disk, core_files
from cardsim_parallel.engine.stored import (
    check_unedited,
    first_difference,
    identity_of,
    line_size,
    open_run,
    resume_command,
)
from cardsim_parallel.errors import InputError, RunError, error_context
from cardsim_parallel.notices import notify
from cardsim_parallel.parallel.pool import Pool
from cardsim_parallel.parallel.pools import open_pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.parallel.signals import StopRequest, stop_requests
from cardsim_parallel.registry import Config, build_config
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import CHECKPOINT, read_checkpoint
from cardsim_parallel.storage.folder import (
    RUN_INFO,
    Destination,
    Folder,
    locked,
    make_room,
    reopened,
    write_errors,
)
from cardsim_parallel.storage.score import SCORE, check_size


@dataclass(frozen=True)
class Options:
    """How to go about a run. None of this changes its results."""

    cluster: str | None = None
    progress: bool = False
    notify: Callable[[str], None] = notify
    announce: Callable[[Outcome], None] = lambda outcome: None  # called before the report is drawn


def start(config: Config, destination: Destination | None, options: Options) -> Outcome:
    with open_pool(worker_count(config, config.trials), options.cluster) as pool:
        return start_on(pool, config, destination, options)


def start_on(
    pool: Pool, config: Config, destination: Destination | None, options: Options
) -> Outcome:
    merger = Merger(config)
    if destination is None:
        with stop_requests() as stop:
            return _play(merger, MemoryStore(config), pool, options, stop)
    old_score = destination.path / SCORE
    replaced = destination.if_occupied != "move-aside" and old_score.is_file()
    check_disk(config, destination.path, config.trials, old_score.stat().st_size if replaced else 0)
    with locked(destination.path) as folder, _resumable_errors(folder):
        with stop_requests() as stop:
            names = [*core_files(config), *config.game.sheet_names]
            make_room(folder, destination, names, replaceable(folder, config), options.notify)
            with contextlib.closing(FolderStore(folder, merger)) as store:
                outcome = _play(merger, store, pool, options, stop)
        return _present(outcome, folder, options)


def resume(
    path: Path,
    trials: int | None,
    workers: int | None,
    options: Options,
    game: UserGame | type[UserGame] | None = None,
) -> Outcome:
    """Finish the run in a folder, or extend it to `trials` in all."""
    with reopened(path) as folder, _resumable_errors(folder):
        checkpoint, config = open_run(path, game)
        if trials is not None:
            with error_context(path):
                overrides = {"run.trials": trials, "run.precision": None}
                config = build_config(config.tables, path, overrides, game)
            if config.trials < checkpoint.trials:
                raise InputError(
                    f"{path} already holds {checkpoint.trials:,} {config.game.unit}s, "
                    f"and cannot shrink to {config.trials:,}; give the length wanted in all"
                )
        config = replace(config, workers=workers)
        merger = Merger(config, Tally.from_data(checkpoint.tally), checkpoint.milestones)
        missing = 0 if merger.complete else config.trials - checkpoint.trials
        if checkpoint.complete and checkpoint.score_width:
            check_size(path / SCORE, checkpoint.trials * line_size(checkpoint), exactly=True)
        check_disk(config, path, missing)
        count = worker_count(config, missing)
        with (
            open_pool(count, options.cluster) as pool,
            stop_requests() as stop,
            contextlib.closing(FolderStore(folder, merger, checkpoint)) as store,
        ):
            outcome = _play(merger, store, pool, options, stop)
        return _present(outcome, folder, options)


def _play(
    merger: Merger,
    store: MemoryStore | FolderStore,
    pool: Pool,
    options: Options,
    stop: StopRequest,
) -> Outcome:
    config, first = merger.config, merger.tally.trials
    try:
        if not merger.complete and options.cluster is None:
            compile_once(config, options.notify)
        started = time.perf_counter()
        bar = progress_bar(first, config.trials, config.game.unit, options.progress)
        with bar as advance, contextlib.closing(merger.missing_parts(pool, stop)) as parts:
            for trials, part in parts:
                store.append(part.score)
                merger.add(part.tally)
                store.tick(merger)
                advance(len(trials))
        seconds, workers = time.perf_counter() - started, pool.workers
    except (OSError, RunError):
        # Keep what was merged. Any other interruption may have come between score and tally.
        with contextlib.suppress(OSError):
            store.finish(Outcome(config, merger.tally, merger.milestones, complete=False))
        raise
    outcome = Outcome(config, merger.tally, merger.milestones, merger.complete)
    outcome.played, outcome.seconds, outcome.workers = merger.tally.trials - first, seconds, workers
    store.finish(outcome)
    outcome.signal = stop.signal
    return outcome


def _present(outcome: Outcome, folder: Folder, options: Options) -> Outcome:
    options.announce(outcome)
    if outcome.complete and outcome.config.output.report and not outcome.signal:
        write_report(outcome, folder, options.notify)
    return outcome


def replaceable(folder: Folder, config: Config) -> bool:
    """Whether nothing would be lost: the folder holds this very run, finished, or none at all."""
    if set(folder.files) <= {RUN_INFO}:
        return True
    try:
        stored = read_checkpoint(folder.path)
        check_unedited(folder.path, stored)
    except InputError:
        return False
    fresh = identity_of(config)
    reports = {"output": stored.identity.config["output"] | {"report": config.output.report}}
    same_settings = not first_difference(stored.identity.config | reports, fresh.config)
    same_code = (stored.identity.revision, stored.identity.stream) == (fresh.revision, fresh.stream)
    return (
        stored.complete and same_settings and same_code and stored.identity.copies == fresh.copies
    )


@contextlib.contextmanager
def _resumable_errors(folder: Folder) -> Iterator[None]:
    try:
        with write_errors():
            yield
    except RunError as error:
        if not (folder.path / CHECKPOINT).exists():
            raise
        raise RunError(f"{error}. To go on: {resume_command(folder.path)}") from error
