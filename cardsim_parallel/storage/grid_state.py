"""grid.json: all that is needed to go on with a study or a sweep. It is plain, versioned data."""

import csv
import json
from pathlib import Path
from typing import Any, Literal

import msgspec

from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import (
    CHECKPOINT,
    GRID,
    Milestone,
    read_checkpoint,
    read_sealed,
)
from cardsim_parallel.storage.folder import POINT, read_run_info
from cardsim_parallel.usercode.fingerprint import CodeRecord


class StoredRun(msgspec.Struct, frozen=True):
    tally: dict[str, Any]
    milestones: list[Milestone]
    score_size: int = 0  # of its score or kept values, in bytes
    score_digest: str = ""

    @property
    def trials(self) -> int:
        return int(self.tally["trials"])

    @classmethod
    def empty(cls) -> "StoredRun":
        return cls(Tally().to_data(), [])


class GridState(msgspec.Struct):
    kind: Literal["study", "sweep"]
    recipe: dict[str, Any]  # the latest call, from which the grid can be built again
    complete: bool
    runs: dict[str, StoredRun]  # by key; those of conditions since left out of the grid stay
    code: CodeRecord | None = None


def read_grid_state(folder: Path) -> GridState:
    return (
        read_sealed(folder / GRID, GridState)
        if (folder / GRID).exists()
        else _first_release_sweep(folder)
    )


def _first_release_sweep(folder: Path) -> GridState:
    """1.0.0 kept only a folder for each point, and sweep.csv, which says what was varied."""
    names = [name for name in read_run_info(folder).get("files", ()) if name.startswith(POINT)]
    table = folder / "sweep.csv"
    header, *rows = csv.reader(table.read_text("utf-8").splitlines()) if table.exists() else [[]]
    whole = all((folder / name / CHECKPOINT).exists() for name in names) and len(rows) == len(names)
    if not whole or "trials" not in header:
        raise InputError(
            f"{folder} holds a sweep that was stopped before it listed its points; sweep again. "
            "Each point's own folder can still be opened"
        )
    varied = header[: header.index("trials")]
    points, runs = [], {}
    for name, row in zip(names, rows, strict=True):
        checkpoint = read_checkpoint(folder / name)
        condition = {key: _cell_value(cell) for key, cell in zip(varied, row, strict=False)}
        points.append(
            {"condition": condition, "identity": msgspec.to_builtins(checkpoint.identity)}
        )
        score = checkpoint.trials * checkpoint.line_size, checkpoint.score_digest
        runs[name] = StoredRun(checkpoint.tally, checkpoint.milestones, *score)
    return GridState("sweep", {"points": points, "compare": False, "figures": None}, True, runs)


def _cell_value(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return cell
