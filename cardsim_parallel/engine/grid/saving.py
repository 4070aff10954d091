"""Where a grid's results go as it is played.

grid.json holds every total. A sweep's points also get ordinary results folders, which are written
from it. A point that is then resumed by itself is left alone from then on.
"""

import functools
from collections.abc import Callable

import tomli_w

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.grid.model import GridOutcome, Point, grid_code
from cardsim_parallel.engine.grid.presentation import grid_sheet
from cardsim_parallel.engine.grid.rows import grid_summary
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.presentation import REPORT_ENDINGS, write_report
from cardsim_parallel.engine.saving import (
    IN_SWEEP,
    MEMORY_SCORE_BYTES,
    NEXT_CONFIG,
    begin_folder,
    checkpoint_bytes,
    core_files,
    note_machine,
    summary_bytes,
    write_sheets,
)
from cardsim_parallel.engine.totals import Team
from cardsim_parallel.errors import RunError
from cardsim_parallel.notices import Notify
from cardsim_parallel.report.json_text import json_text
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.stats.samples import whole_rows
from cardsim_parallel.storage.checkpoint import CHECKPOINT, GRID, digest, sealed
from cardsim_parallel.storage.folder import (
    CONFIG,
    RUN_INFO,
    SUMMARY,
    Folder,
    holds_first_release_sweep,
)
from cardsim_parallel.storage.grid_state import GridState, StoredRun
from cardsim_parallel.storage.pacing import Pacer
from cardsim_parallel.storage.score import AppendedFile


def grid_files(outcome: GridOutcome) -> list[str]:
    """Those that it cannot do without."""
    grid = outcome.grid
    if grid.kind == "sweep":
        return [GRID, SUMMARY, "sweep.csv", *(point.key for point in grid.points)]
    return [GRID, SUMMARY, "study.csv", *(x.score_file for x in grid.points if x.plan.keeps_rows)]


def is_detached(point_folder: Folder) -> bool:
    """Whether it has been resumed by itself, and so is no longer the sweep's to write."""
    return bool(point_folder.files) and IN_SWEEP not in point_folder.info


class GridMemory:
    def __init__(self, outcome: GridOutcome) -> None:
        self._kept = outcome.kept
        self._files = {point.key: point.score_file for point in outcome.grid.points}
        self._size = 0

    def append(self, key: str, blocks: list[Bytes]) -> None:
        self._size += sum(block.size for block in blocks)
        if self._size > MEMORY_SCORE_BYTES:
            raise RunError(
                f"the kept values pass {MEMORY_SCORE_BYTES // 10**9} GB of memory; give out="
            )
        for block in blocks:
            self._kept.setdefault(self._files[key], bytearray()).extend(block.tobytes())

    def checkpoint_if_due(self) -> None:
        pass

    def catch_up(self) -> None:
        pass

    def finish_team(self, team: Team) -> None:
        pass

    def finish(self) -> None:
        pass


class GridSaver:
    def __init__(
        self, folder: Folder, outcome: GridOutcome, state: GridState, notify: Notify
    ) -> None:
        self.folder, self.outcome, self.state, self.notify = folder, outcome, state, notify
        grid = outcome.grid
        self._unwritten: dict[Team, list[Point]] = {}  # the points of a sweep, until they finish
        self._scores: dict[str, AppendedFile] = {}
        made_by_1_0_0 = holds_first_release_sweep(folder.path)
        for number, point in enumerate(grid.points):  # first, so that damage leaves all as it is
            if grid.kind == "sweep":
                if not made_by_1_0_0 and is_detached(Folder(folder.path / point.key)):
                    notify(
                        f"{folder.path / point.key} was resumed by itself, and is left as it is."
                    )
                    continue
                self._unwritten.setdefault(outcome.team_of(number), []).append(point)
            if point.plan.keeps_rows:
                run = state.runs.get(point.key)
                stored = (run.score_size, run.score_digest) if run else ()
                self._scores[point.key] = AppendedFile(folder.path / point.score_file, *stored)
        self._check_names_are_free()
        self._pacer = Pacer()
        if state.runs:
            folder.make_durable()
        note_machine(folder, grid.points[0].plan)
        folder.adopt(*grid_files(outcome))
        self._growing = {team for team in self._unwritten if not team.complete}
        for team, points in self._unwritten.items():
            for point in points:
                self._begin_point(point, will_grow=team in self._growing)
        for score in self._scores.values():
            score.cut_back()
        self._snapshot()()

    def append(self, key: str, blocks: list[Bytes]) -> None:
        if key in self._scores:
            run = self.outcome.runs[key]
            if run.plan.profile.keeps_values and run.trials and run.tally.by_figure is None:
                blocks = list(map(whole_rows, blocks))
            self._scores[key].append(blocks)

    def checkpoint_if_due(self) -> None:
        self._pacer.save_if_due(lambda: self._snapshot(durable=True))

    def catch_up(self) -> None:
        self._pacer.catch_up()

    def finish_team(self, team: Team) -> None:
        """Write the folders of a sweep's points."""
        for point in self._unwritten.pop(team, ()):
            run, folder = self.outcome.runs[point.key], Folder(self.folder.path / point.key)
            outcome = Outcome(run.plan, run.tally, run.milestones, team.complete)
            folder.write(CHECKPOINT, checkpoint_bytes(outcome, self._scores.get(point.key), None))
            write_sheets(folder, outcome)
            folder.write(SUMMARY, summary_bytes(outcome))
            if outcome.complete and run.plan.output.report:
                write_report(outcome, folder, self.notify)
            elif outcome.complete and team in self._growing:
                folder.remove_outdated([], REPORT_ENDINGS)

    def finish(self) -> None:
        self._pacer.finish()
        if self.state.code and (code := grid_code(self.outcome.grid)) is not None:
            self.state.code = self.state.code.also(code)
        self._snapshot()()
        for team in list(self._unwritten):
            self.finish_team(team)
        sheet = grid_sheet(self.outcome, grid_summary(self.outcome))
        self.folder.write(f"{self.outcome.grid.kind}.csv", csv_bytes(sheet))

    def close(self) -> None:
        self._pacer.close()

    def _check_names_are_free(self) -> None:
        wanted = [(self.folder, grid_files(self.outcome))]
        for point in (point for points in self._unwritten.values() for point in points):
            names = [RUN_INFO, *core_files(point.plan), *point.plan.profile.sheet_names]
            wanted.append((Folder(self.folder.path / point.key), names))
        for folder, names in wanted:
            folder.check_free(names)

    def _begin_point(self, point: Point, will_grow: bool) -> None:
        (self.folder.path / point.key).mkdir(exist_ok=True)
        folder = Folder(self.folder.path / point.key)
        if will_grow:  # its totals are in grid.json, and these would no longer match its score
            folder.remove({SUMMARY, CHECKPOINT} & set(folder.files))
        folder.info[NEXT_CONFIG] = digest(point.plan.tables)
        folder.info[IN_SWEEP], folder.durable = True, self.folder.durable
        begin_folder(folder, point.plan)
        folder.write(CONFIG, tomli_w.dumps(point.plan.tables).encode())

    def _snapshot(self, durable: bool = False) -> Callable[[], None]:
        state = self.state
        for key, run in self.outcome.runs.items():
            stored, score = state.runs.get(key), self._scores.get(key)
            # Adding to totals makes a new list of milestones, so the same list means no change.
            if run.trials and not (stored and stored.milestones is run.milestones):
                kept = (score.size, score.digest) if score else ()
                state.runs[key] = StoredRun(run.tally.to_data(), run.milestones, *kept)
        summary = grid_summary(self.outcome)
        state.complete = summary["complete"]
        return functools.partial(self._write, sealed(state), json_text(summary).encode(), durable)

    def _write(self, state: bytes, summary: bytes, durable: bool) -> None:
        if durable:
            self.folder.make_durable()
        for score in self._scores.values() if self.folder.durable else ():
            score.sync()
        self.folder.write_all({GRID: state, SUMMARY: summary})
