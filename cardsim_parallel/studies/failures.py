"""The ways in which a study's trial fails: it raises an error, or gives no finite number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Ints
from cardsim_parallel.stats.points import point_name, shown_name
from cardsim_parallel.stats.trial_log import ErrorSpan, TrialLog, WarningCount, joined_spans

LONGEST_ERROR = 500  # characters, that are kept for each trial

Raised: TypeAlias = dict[int, BaseException]  # by call


class FailedTrials(NamedTuple):
    """Some trials that failed alike."""

    kind: str
    message: str
    trials: Ints  # rising


class NoResult(Exception):
    """A trial that returns None or a bare NaN has failed, as one that raises has."""

    @property
    def result(self) -> float | None:
        result: float | None = self.args[0]
        return result

    @property
    def kind(self) -> str:
        if self.result is None:
            return "None"
        if math.isnan(self.result):
            return "NaN"
        return "infinity"


def no_results(start: int, values: list[Any] | Array) -> Raised:
    """Find the results of a compiled loop from `start` that are None, or a float but not finite."""
    missing: Raised = {}
    if isinstance(values, list):
        for i, value in enumerate(values, start):
            if value is None or (isinstance(value, float) and not math.isfinite(value)):
                missing[i] = NoResult(value)
    elif values.dtype.kind == "f" and not _is_surely_finite(values):
        for place in np.flatnonzero(~np.isfinite(values)).tolist():
            missing[start + place] = NoResult(float(values[place]))
    return missing


def raising_trials(raised: Raised, block: int) -> list[FailedTrials]:
    """List the trials of each call that failed. A call draws a `block` of them."""
    failed = []
    for i, error in raised.items():
        trials = np.arange(i * block, (i + 1) * block)
        if isinstance(error, NoResult):
            failed.append(FailedTrials(error.kind, f"the function returned {error.result}", trials))
        else:
            failed.append(FailedTrials(type(error).__name__, str(error), trials))
    return failed


def not_finite_trials(columns: Mapping[str, Array], trials: range) -> list[FailedTrials]:
    """Find the trials with a figure that is not finite. Each counts under its first one."""
    failed = []
    is_left = np.ones(len(trials), bool)  # by row: it has not been counted
    for name, column in columns.items():
        if column.dtype == bool or _is_surely_finite(column):
            continue
        table = column.reshape(len(column), -1)
        is_odd = ~np.isfinite(table)
        rows = np.flatnonzero(is_left & is_odd.any(axis=1))
        is_left[rows] = False
        places = is_odd[rows].argmax(axis=1)  # the first such point of each
        is_nan = np.isnan(table[rows, places])
        for place in np.unique(places).tolist():
            figure = shown_name(point_name(name, place))
            kinds = [("NaN", "NaN or None", is_nan), ("infinity", "infinite", ~is_nan)]
            for kind, words, is_of_kind in kinds:
                own = trials.start + rows[is_of_kind & (places == place)]
                if own.size:
                    failed.append(FailedTrials(kind, f"the figure {figure!r} is {words}", own))
    return failed


@dataclass(frozen=True)
class CallEvents:
    """What some calls did besides giving figures, by their numbers. Each drew `block` trials."""

    block: int
    warnings: Mapping[int, Mapping[str, str]]  # the first message of each kind
    errors: Mapping[int, str]

    def log_of(self, trials: range) -> TrialLog:
        """Give the log of some of their trials. What a call did counts for each of its own."""
        warned = 0
        counts: dict[str, WarningCount] = {}
        for i, messages in self.warnings.items():
            own = self._among(i, trials)
            warned += len(own)
            for kind, message in messages.items():
                if own:
                    count = counts.get(kind, WarningCount(0, own.start, message))
                    counts[kind] = count._replace(trials=count.trials + len(own))
        spans = []
        for i in sorted(self.errors):
            own = self._among(i, trials)
            if own:
                spans.append(ErrorSpan(own.start, own.stop, self.errors[i]))
        return TrialLog(warned, counts, joined_spans(spans))

    def _among(self, i: int, trials: range) -> range:
        return range(max(i * self.block, trials.start), min((i + 1) * self.block, trials.stop))


def error_texts(raised: Raised) -> dict[int, str]:
    """Word each call's error for the table of trials."""
    texts = {}
    for i, error in raised.items():
        if isinstance(error, NoResult):
            texts[i] = f"the function returned {error.result}"
        else:
            texts[i] = f"{type(error).__name__}: {error}"[:LONGEST_ERROR]
    return texts


def succeeded(failed: list[FailedTrials], trials: range) -> Array:
    """Tell for each of these trials whether it is none of those that failed."""
    rows = np.ones(len(trials), bool)
    for failure in failed:
        rows[failure.trials - trials.start] = False
    return rows


def _is_surely_finite(values: Array) -> bool:
    # Adding is quicker than testing each value, and any NaN or infinity spoils the sum.
    return math.isfinite(np.einsum("i->", values.reshape(-1)))
