"""The files of earlier releases, brought to today's form as plain data."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.estimate import Estimate

# A trip's exact edge now allows for records that leave out their ties.
_ERROR_KEY = re.compile(r"(^|[_ ])(se|low|high|interval)$|^exact_edge$|^expected_net$")
_WORDED_KEYS = ("notes", "figures", "values", "verdict")


def config_before_extension(checkpoint: Mapping[str, Any]) -> dict[str, Any] | None:
    """Give what config.toml may still hold, if 1.0.0 or 1.1.0 was killed while extending a run."""
    earlier_run = checkpoint.get("earlier_run")
    if earlier_run:
        return {**checkpoint["identity"]["config"], "run": earlier_run}
    return checkpoint.get("earlier_config")


def library_versions_of_1_1(run_info: Mapping[str, Any]) -> dict[str, Any]:
    """Give the only two versions that its run.json recorded."""
    return {"Python": run_info.get("python"), "numpy": run_info.get("numpy")}


def study_versions_before_1_3(recipe: Mapping[str, Any]) -> dict[str, int]:
    """Give the versions that such a study did not record. One of 1.1.0 has no list of keys."""
    if "keys" in recipe:
        return {"seeding": 1, "fingerprint": 2}
    return {"seeding": 1, "fingerprint": 1}


def conditions_of_sweep_1_0(folder: Path, checkpoints: list[Path]) -> list[dict[str, Any]]:
    """Read what a sweep varied from sweep.csv, since 1.0.0 had no grid.json."""
    table = folder / "sweep.csv"
    header: list[str] = []
    rows: list[list[str]] = []
    if table.exists():
        header, *rows = csv.reader(table.read_text("utf-8").splitlines())
    has_every_run = len(rows) == len(checkpoints) and all(path.exists() for path in checkpoints)
    if not has_every_run or "trials" not in header:
        raise InputError(
            f"{folder} holds a sweep that was stopped before it listed its points; sweep again. "
            "Each point's own folder can still be opened"
        )
    varied = header[: header.index("trials")]
    return [dict(zip(varied, map(_cell_value, row), strict=False)) for row in rows]


def summary_of_sweep_1_0(
    conditions: Sequence[dict[str, Any]], rows: Sequence[dict[str, Any]], first: Mapping[str, Any]
) -> dict[str, Any]:
    """Make the summary that 1.0.0 did not write, from each run's row and the first's figures."""
    estimates = [key for key, figure in first.items() if isinstance(figure, Estimate)]
    shown = estimates[:3]
    figures = {key: {"name": key, "percent": False, "shown": key in shown} for key in estimates}
    blank_row: dict[str, Any] = {}  # so that every row has every column
    for row in rows:
        for key in row:
            blank_row[key] = None
    full_rows = []
    for condition, row in zip(conditions, rows, strict=True):
        full_rows.append(condition | blank_row | row)
    return {
        "kind": "sweep",
        "complete": True,
        "conditions": list(conditions[0]),
        "figures": figures,
        "notes": [],
        "failures": [],
        "rows": full_rows,
    }


def summary_to_verify(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out of an earlier summary its errors and its words, which have since been corrected."""
    kept = _without_errors(summary)
    return {key: value for key, value in kept.items() if key not in _WORDED_KEYS}


def columns_to_verify(stored: Mapping[str, Any], today: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out of an earlier CSV file its errors, and the columns that repeated others."""
    return {name: cells for name, cells in _without_errors(stored).items() if name in today}


def _without_errors(stored: Any) -> Any:
    """Copy plain data without its standard errors and intervals, at any depth."""
    if isinstance(stored, Mapping):
        kept = {}
        for key, value in stored.items():
            if not _ERROR_KEY.search(key):
                kept[key] = _without_errors(value)
        return kept
    if isinstance(stored, list):
        return list(map(_without_errors, stored))
    return stored


def _cell_value(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return cell
