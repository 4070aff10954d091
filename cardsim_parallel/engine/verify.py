"""Playing a stored run again, to see whether its files tell the truth."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.engine.merger import Merger, compile_once, worker_count
from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.engine.play import Options
from cardsim_parallel.engine.stored import open_run
from cardsim_parallel.errors import RunError, excerpt
from cardsim_parallel.parallel.pools import open_pool
from cardsim_parallel.parallel.progress import progress_bar
from cardsim_parallel.report.sheets import csv_bytes
from cardsim_parallel.storage.checkpoint import Checkpoint, read_versioned
from cardsim_parallel.storage.folder import SUMMARY, read_run_info
from cardsim_parallel.storage.score import SCORE
from cardsim_parallel.version import __version__


def verify(path: Path, workers: int | None, options: Options) -> str:
    """What was checked. Raises RunError at the first difference."""
    checkpoint, config = open_run(path)
    summary = read_versioned(path / SUMMARY)
    merger = Merger(replace(config, workers=workers, precision=None))
    if options.cluster is None:
        compile_once(config, options.notify)
    with contextlib.ExitStack() as stack:
        count = worker_count(merger.config, checkpoint.trials)
        pool = stack.enter_context(open_pool(count, options.cluster))
        if config.score_width and not (path / SCORE).is_file():
            raise RunError(f"{path / SCORE} is missing")
        score = stack.enter_context((path / SCORE).open("rb")) if config.score_width else None
        bar = progress_bar(0, checkpoint.trials, config.game.unit, options.progress)
        advance = stack.enter_context(bar)
        # After a kill, the summary may be one checkpoint behind.
        claimed = summary.get("trials")
        behind = not summary.get("complete") and type(claimed) is int
        summary_trials = min(claimed or 0, checkpoint.trials) if behind else checkpoint.trials
        for stop in (summary_trials, checkpoint.trials):
            merger.config = replace(merger.config, trials=stop)
            parts = merger.missing_parts(pool, lambda: False)
            for trials, part in stack.enter_context(contextlib.closing(parts)):
                if score:
                    _compare_lines(score, np.concatenate(part.score), trials)
                merger.add(part.tally)
                _compare_tallies(merger, checkpoint, path)
                advance(len(trials))
            if stop == summary_trials:
                complete = bool(summary.get("complete")) and checkpoint.complete
                outcome = Outcome(config, merger.tally, merger.milestones, complete)
        if score and checkpoint.complete and score.read(1):
            raise RunError(f"{path / SCORE} goes on past its last shoe, {checkpoint.trials}")
    fresh = outcome.summary_data()
    same_release = read_run_info(path).get("cardsim_parallel", __version__) == __version__
    lacking = _disagreement(fresh, summary, "") if same_release else None
    if key := _disagreement(summary, fresh, "") or lacking:
        raise RunError(f"{path / SUMMARY} differs from the replay at {key}")
    for name, sheet in config.game.sheets(outcome.replay).items() if outcome.complete else ():
        if not (path / name).is_file() or (path / name).read_bytes() != csv_bytes(sheet):
            raise RunError(f"{path / name} is missing, or differs from the replay")
    state = "" if checkpoint.complete else " so far"
    return f"Verified: all {checkpoint.trials:,} {config.game.unit}s{state} in {path} agree."


def _compare_lines(score: BinaryIO, lines: Bytes, trials: range) -> None:
    stored = np.frombuffer(score.read(lines.size), np.uint8)
    if np.array_equal(stored, lines.reshape(-1)):
        return
    wrong = np.append(stored != lines.reshape(-1)[: len(stored)], True)
    row, place = divmod(int(wrong.argmax()), lines.shape[1])
    found = stored[row * lines.shape[1] :][place : lines.shape[1]].tobytes().decode("latin-1")
    raise RunError(
        f"{score.name}: shoe {trials[row] + 1} differs. From character {place + 1} the file has "
        f"{excerpt(found)}, and the replay {excerpt(lines[row, place:].tobytes().decode())}"
    )


def _compare_tallies(merger: Merger, checkpoint: Checkpoint, path: Path) -> None:
    """Without a score, a difference can be placed only between two milestones."""
    trials = merger.tally.trials
    stored = {milestone.trials: milestone.digest for milestone in checkpoint.milestones}
    at_milestone = merger.milestones and merger.milestones[-1].trials == trials
    if (at_milestone and stored.get(trials) != merger.milestones[-1].digest) or (
        trials == checkpoint.trials and merger.tally.to_data() != checkpoint.tally
    ):
        agreed = max((count for count in stored if count < trials), default=0)
        unit = merger.config.game.unit
        raise RunError(f"{path}: the totals first differ within {unit}s {agreed + 1} to {trials}")


def _disagreement(stored: Any, fresh: Any, key: str) -> str | None:
    """A later release may add figures, and another machine may round a logarithm otherwise."""
    if isinstance(stored, Mapping) and isinstance(fresh, Mapping):
        prefix = f"{key}." if key else ""
        pairs = [(item, fresh.get(name, ...), prefix + name) for name, item in stored.items()]
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        pairs = [(item, fresh[i], f"{key}[{i}]") for i, item in enumerate(stored)]
    elif isinstance(stored, float) and isinstance(fresh, float):
        return None if math.isclose(stored, fresh, rel_tol=1e-12) else key
    else:
        return None if stored == fresh else key
    return next(filter(None, (_disagreement(*pair) for pair in pairs)), None)
