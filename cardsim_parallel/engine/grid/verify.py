"""Playing a stored grid again, to see whether its files tell the truth."""

import csv
import io
from pathlib import Path

import xxhash

from cardsim_parallel.engine.grid.model import GridLoader, GridOutcome, describe
from cardsim_parallel.engine.grid.presentation import grid_sheet
from cardsim_parallel.engine.grid.rows import grid_summary
from cardsim_parallel.engine.grid.run import open_grid
from cardsim_parallel.engine.grid.saving import is_detached
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.replay import Replay, replayed_parts
from cardsim_parallel.engine.totals import Totals
from cardsim_parallel.engine.verify import (
    check_sheets,
    disagreement,
    is_of_this_release,
    naming_changed_versions,
    without_errors,
)
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.stats.samples import whole_rows
from cardsim_parallel.storage.checkpoint import read_versioned
from cardsim_parallel.storage.folder import SUMMARY, Folder, holds_first_release_sweep
from cardsim_parallel.storage.grid_state import StoredRun
from cardsim_parallel.storage.score import checked_hash

NOTHING = StoredRun.empty()


def verify_grid(path: Path, loader: GridLoader, workers: int | None, options: Options) -> str:
    """What was checked. Raises RunError at the first difference."""
    grid, state = open_grid(path, loader, options, workers=workers)
    if state.code and state.code.changed_after:
        raise InputError(
            f"{path} mixes results of two versions of its code, so no replay can match"
        )
    plans = grid.plans()
    where = {x.key: f"{path}, with {describe(x.condition)}" for x in grid.points if x.condition}
    replays = {
        key: Replay(plan, state.runs.get(key, NOTHING), where.get(key, path))
        for key, plan in plans.items()
    }
    hashes = {replay: xxhash.xxh3_64() for replay in replays.values()}
    with naming_changed_versions(path, grid.points[0].plan):
        for replay, part in replayed_parts(grid.teams(replays), options):
            is_older = grid.kind == "study" and replay.stored.by_figure is None
            for block in part.score:
                hashes[replay].update((whole_rows(block) if is_older else block).reshape(-1).data)

    runs = {}
    for key, replay in replays.items():
        # A study's figures depend on which totals it has. A game needs all of today's.
        tally = replay.tally.only(replay.stored.names) if grid.kind == "study" else replay.tally
        runs[key] = Totals(plans[key], tally, replay.milestones)
    outcome, made_by_1_0_0 = GridOutcome(grid, runs), holds_first_release_sweep(path)
    for point in grid.points:
        stored, run = state.runs.get(point.key, NOTHING), runs[point.key]
        if grid.kind == "sweep" and not made_by_1_0_0 and is_detached(Folder(path / point.key)):
            continue
        if point.plan.keeps_rows and stored.trials:
            try:
                checked_hash(
                    path / point.score_file,
                    stored.score_size,
                    hashes[replays[point.key]].hexdigest(),
                )
            except InputError:
                raise RunError(
                    f"{path / point.score_file} is missing, or differs from the replay"
                ) from None
        if grid.kind == "sweep" and state.complete:
            alone = Outcome(run.plan, run.tally, run.milestones, complete=True)
            _check_summary(path / point.key, alone.summary_data())
            check_sheets(path / point.key, alone)
    if state.complete:  # after a kill, these may be one checkpoint behind
        summary = grid_summary(outcome)
        if not made_by_1_0_0:
            _check_summary(
                path, {"rows": summary["rows"], "failures": summary["failures"]}, only=True
            )
        _check_table(path / f"{grid.kind}.csv", csv_bytes(grid_sheet(outcome, summary)))
    trials = sum(runs[point.key].trials for point in grid.points)
    return (
        f"Verified: all {trials:,} {grid.unit}s{'' if state.complete else ' so far'} in {path} "
        "agree."
    )


def _check_summary(folder: Path, fresh: dict[str, object], only: bool = False) -> None:
    """With `only`, just those keys of the stored summary are compared."""
    stored = read_versioned(folder / SUMMARY)
    if not is_of_this_release(folder):
        stored = without_errors(stored)
    if key := disagreement({x: stored.get(x) for x in fresh} if only else stored, fresh, ""):
        raise RunError(f"{folder / SUMMARY} differs from the replay at {key}")


def _check_table(path: Path, fresh: bytes) -> None:
    """Column by column, since a later release may have more."""

    def columns(content: bytes) -> dict[str, list[object]]:
        rows = csv.reader(io.StringIO(content.decode(errors="replace"), newline=""))
        return {name: list(map(_number, cells)) for name, *cells in zip(*rows, strict=False)}

    stored = columns(path.read_bytes()) if path.is_file() else {}
    if not is_of_this_release(path.parent):
        stored = without_errors(stored)
    if key := disagreement(stored, columns(fresh), "") if stored else "its start":
        raise RunError(f"{path} is missing, or differs from the replay at {key}")


def _number(cell: str) -> object:
    try:
        return cell if cell.lower() == "nan" else float(cell)
    except ValueError:
        return cell
