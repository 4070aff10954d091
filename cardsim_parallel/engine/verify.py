"""Playing a stored run again, to see whether its files tell the truth."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.opening import open_run
from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.plan import Loader, Plan
from cardsim_parallel.engine.replay import Replay, replayed_parts
from cardsim_parallel.engine.simulation import sheets
from cardsim_parallel.engine.totals import Team
from cardsim_parallel.errors import RunError, excerpt
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.storage.checkpoint import read_versioned
from cardsim_parallel.storage.folder import SUMMARY, read_run_info, versions_in
from cardsim_parallel.storage.score import SCORE
from cardsim_parallel.usercode.changes import changed_versions
from cardsim_parallel.version import __version__

_ERROR = re.compile(r"(^|[_ ])(se|low|high|interval)$")


def verify(path: Path, loader: Loader, workers: int | None, options: Options) -> str:
    """What was checked. Raises RunError at the first difference."""
    checkpoint, plan = open_run(path, loader, options)
    summary, unit = read_versioned(path / SUMMARY), plan.profile.unit
    # After a kill, the summary may be one checkpoint behind.
    claimed = summary.get("trials")
    behind = not summary.get("complete") and type(claimed) is int
    summarized = min(claimed or 0, checkpoint.trials) if behind else checkpoint.trials
    if plan.score_width and not (path / SCORE).is_file():
        raise RunError(f"{path / SCORE} is missing")

    totals = Replay(replace(plan, workers=workers), checkpoint, path)
    with (
        naming_changed_versions(path, plan),
        (path / SCORE).open("rb") if plan.score_width else contextlib.nullcontext() as score,
    ):
        tallies = []
        for stop in (summarized, checkpoint.trials):
            totals.plan = replace(totals.plan, trials=stop)
            for _, part in (
                replayed_parts([Team([totals])], options) if stop > totals.trials else ()
            ):
                if score:
                    _compare_lines(score, np.concatenate(part.score), totals.trials, unit)
            tallies.append(totals.tally)
        if score and checkpoint.complete and score.read(1):
            raise RunError(f"{path / SCORE} goes on past its last {unit}, {checkpoint.trials}")

    complete = bool(summary.get("complete")) and checkpoint.complete
    fresh = Outcome(plan, tallies[0], [], complete).summary_data()
    # An earlier release may have had fewer figures, but this one's summary must have them all.
    same_release = is_of_this_release(path)
    if not same_release:
        summary = without_errors(summary)
    same_columns = totals.stored.names == totals.tally.names
    lacking = disagreement(fresh, summary, "") if same_release and same_columns else None
    if key := disagreement(summary, fresh, "") or lacking:
        raise RunError(f"{path / SUMMARY} differs from the replay at {key}")
    check_sheets(path, Outcome(plan, totals.tally, [], complete))
    state = "" if checkpoint.complete else " so far"
    return f"Verified: all {checkpoint.trials:,} {unit}s{state} in {path} agree."


def is_of_this_release(path: Path) -> bool:
    return bool(read_run_info(path).get("cardsim_parallel", __version__) == __version__)


def without_errors(stored: Any) -> Any:
    """An earlier release's figures, less the errors and intervals, which have been corrected."""
    if isinstance(stored, Mapping):
        return {key: without_errors(x) for key, x in stored.items() if not _ERROR.search(key)}
    return list(map(without_errors, stored)) if isinstance(stored, list) else stored


@contextlib.contextmanager
def naming_changed_versions(path: Path, plan: Plan) -> Iterator[None]:
    """Add to a difference that a user's code gives the likely cause of it."""
    try:
        yield
    except RunError as error:
        changes = changed_versions(versions_in(read_run_info(path)))
        if not changes or not plan.runs_users_code:
            raise
        raise RunError(f"{error}.{changes}") from error


def check_sheets(path: Path, outcome: Outcome) -> None:
    fresh = sheets(outcome.plan.simulation, outcome.tally) if outcome.complete else {}
    for name, sheet in fresh.items():
        if not (path / name).is_file() or (path / name).read_bytes() != csv_bytes(sheet):
            raise RunError(f"{path / name} is missing, or differs from the replay")


def _compare_lines(score: BinaryIO, lines: Bytes, first_trial: int, unit: str) -> None:
    stored = np.frombuffer(score.read(lines.size), np.uint8)
    if np.array_equal(stored, lines.reshape(-1)):
        return
    wrong = np.append(stored != lines.reshape(-1)[: len(stored)], True)
    row, place = divmod(int(wrong.argmax()), lines.shape[1])
    found = stored[row * lines.shape[1] :][place : lines.shape[1]].tobytes().decode("latin-1")
    replayed = lines[row, place:].tobytes().decode()
    raise RunError(
        f"{score.name}: {unit} {first_trial + row + 1} differs. From character {place + 1} the "
        f"file has {excerpt(found)}, and the replay {excerpt(replayed)}"
    )


def disagreement(stored: Any, fresh: Any, key: str) -> str | None:
    """The first key of `stored` with another value in `fresh`.

    Floats need only be close, since another machine may round a logarithm otherwise.
    """
    if isinstance(stored, Mapping) and isinstance(fresh, Mapping):
        prefix = f"{key}." if key else ""
        pairs = [(item, fresh.get(name, ...), prefix + name) for name, item in stored.items()]
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        pairs = [(item, fresh[i], f"{key}[{i}]") for i, item in enumerate(stored)]
    elif isinstance(stored, float) and isinstance(fresh, float):
        return None if math.isclose(stored, fresh, rel_tol=1e-12) else key
    else:
        return None if stored == fresh else key
    return next(filter(None, (disagreement(*pair) for pair in pairs)), None)
