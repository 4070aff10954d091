"""Working an analysis out, in memory or in a folder."""

import contextlib
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from cardsim_parallel.analyses.steps import Model, Steps, Stopped
from cardsim_parallel.content import Report, Sheet
from cardsim_parallel.engine.options import Options
from cardsim_parallel.errors import RunError
from cardsim_parallel.inputs.seeds import fresh_seed
from cardsim_parallel.jobs.commands import write_report
from cardsim_parallel.messages.progress import progress_bar
from cardsim_parallel.report.page import REPORT_ENDINGS
from cardsim_parallel.storage.csv_text import csv_bytes
from cardsim_parallel.storage.folder import Destination, Folder, locked
from cardsim_parallel.storage.formats import FORMAT, SUMMARY, read_versioned
from cardsim_parallel.storage.json_text import json_text, plain_data
from cardsim_parallel.storage.replacing import Contents, making_room
from cardsim_parallel.storage.whole_files import write_errors

INCOMPLETE = "INCOMPLETE: it was stopped before its end."


class Analysis(ABC):
    """It plays its steps one after another, and can say at any time what they show."""

    kind: ClassVar[str]

    @abstractmethod
    def play(self, steps: Steps) -> None: ...

    @abstractmethod
    def most_calls(self) -> int:
        """Give the length of its progress bar."""

    @abstractmethod
    def so_far(self) -> str:
        """Word its answer for the progress bar."""

    @abstractmethod
    def findings(self) -> dict[str, Any]:
        """Give its own part of the summary, which has `trials`, `rows` and `notes`."""

    @abstractmethod
    def report(self, summary: Mapping[str, Any]) -> Report: ...

    def fixed(self) -> dict[str, Any]:
        """Give, as plain data, its own arguments that cannot change in a folder."""
        return {}


class Ending(NamedTuple):
    summary: dict[str, Any]
    signal: int | None  # that stopped it


def work_out(
    analysis: Analysis,
    model: Model,
    seed: int | None,
    destination: Destination | None,
    options: Options,
) -> Ending:
    """Play an analysis. Without a `seed`, it takes that of its folder, or else a fresh one."""
    fixed = {"batch": model.settings.batch, **analysis.fixed()}
    with contextlib.ExitStack() as stack:
        folder = None
        earlier: dict[str, Any] = {}
        if destination:
            folder = stack.enter_context(locked(destination.path))
            stack.enter_context(write_errors())
            earlier = _earlier_summary(analysis, folder, destination)
        if seed is None:
            seed = earlier.get("fixed", {}).get("seed")
        if seed is None:
            seed = fresh_seed()
            options.notify(f"Seed: {seed}")
        fixed["seed"] = seed
        head = {"format": FORMAT, "kind": analysis.kind, "function": model.settings.function}
        head |= {"seed": seed, "fixed": fixed}
        if destination and folder and earlier.get("fixed") != fixed:
            old = Contents(words=_in_the_way(earlier, fixed))
            names = [SUMMARY, f"{analysis.kind}.csv"]
            stack.enter_context(making_room(folder, destination, names, old, options.notify))
            folder.write(SUMMARY, json_text(_summary(analysis, head, False)).encode())
        try:
            stopped_by = _play(analysis, model, seed, folder, options)
        except RunError:
            if folder and not earlier.get("complete"):
                with contextlib.suppress(OSError, RunError):
                    _store(analysis, _summary(analysis, head, False), folder, options)
            raise
        summary = _summary(analysis, head, is_complete=stopped_by is None)
        # A finished answer is worth more than a part of the next.
        if folder and (summary["complete"] or not earlier.get("complete")):
            _store(analysis, summary, folder, options)
    return Ending(summary, stopped_by)


def _play(
    analysis: Analysis, model: Model, seed: int, folder: Folder | None, options: Options
) -> int | None:
    """Play the steps. Gives the signal that stopped them, if any."""
    bar = progress_bar(0, analysis.most_calls(), "trial", options.shows_bar, analysis.so_far)
    try:
        with bar as advance:
            analysis.play(Steps(model, seed, folder, options, advance))
    except Stopped as stopped:
        return stopped.number
    except KeyboardInterrupt:  # between two steps
        return signal.SIGINT
    return None


def _earlier_summary(
    analysis: Analysis, folder: Folder, destination: Destination
) -> dict[str, Any]:
    """Give the folder's summary, if this kind of analysis may go on from it."""
    has_summary = SUMMARY in folder.files and (folder.path / SUMMARY).exists()
    if destination.if_occupied == "replace" or not has_summary:
        return {}
    summary = read_versioned(folder.path / SUMMARY)
    if summary.get("kind") != analysis.kind:
        return {}
    return summary


def _in_the_way(earlier: Mapping[str, Any], fixed: Mapping[str, Any]) -> str:
    """Say what a folder holds, from which the call cannot go on."""
    for key, value in earlier.get("fixed", {}).items():
        if value != fixed.get(key) and isinstance(value, list):
            return f"results with other {key}"
        if value != fixed.get(key):
            return f"results with {key}={value}"
    return "other results"


def _summary(analysis: Analysis, head: Mapping[str, Any], is_complete: bool) -> dict[str, Any]:
    summary: dict[str, Any] = plain_data({**head, "complete": is_complete, **analysis.findings()})
    if not is_complete:
        summary["notes"].insert(0, INCOMPLETE)
    return summary


def _store(analysis: Analysis, summary: dict[str, Any], folder: Folder, options: Options) -> None:
    files = {SUMMARY: json_text(summary).encode()}
    if summary["rows"]:
        files[f"{analysis.kind}.csv"] = csv_bytes(Sheet.of(summary["rows"]))
    folder.check_free(files)
    folder.write_all(files)
    if summary["complete"]:
        write_report(analysis.report(summary), folder, options.notify)
    else:
        folder.remove_outdated([], REPORT_ENDINGS)
