"""Collecting a `parfor`'s results."""

import copy
import functools
import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cardsim_parallel.errors import IterationError
from cardsim_parallel.loops.files import Early, LoopFiles, Progress
from cardsim_parallel.loops.parts import LoopPart, joined
from cardsim_parallel.storage.whole_files import write_errors
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.outlines import stored_outline

OUTLINED = 100  # iterations, whose results a later call compares
# Any function that only adds its two arguments has this bytecode, whatever their names.
_SUM_INSTRUCTIONS = (lambda total, result: total + result).__code__.co_code


@dataclass
class Collector:
    """Takes a loop's results in order, keeps or reduces them, and saves them if it has `files`."""

    reduce: Callable[[Any, Any], Any] | None
    held: list[Any]  # the results so far; with `reduce`, their total alone, once there is one
    done: int = 0
    files: LoopFiles | None = None
    consistent: bool = True  # False while `held` and `done` may disagree
    all_none: bool = True  # whether every result has been None
    outlines: list[list[Outline]] = field(default_factory=lambda: [[]])  # as in `LoopState`
    first_error: tuple[int, str] | None = None
    early: Early = field(default_factory=dict)
    checked: int = 0  # of this call's results, against a fresh process

    @property
    def adds(self) -> bool:
        """Whether `reduce` is known to be plain addition."""
        code = getattr(self.reduce, "__code__", None)
        instructions = getattr(code, "co_code", None)
        is_named = any(self.reduce is add for add in (operator.add, operator.iadd, np.add))
        return is_named or instructions == _SUM_INSTRUCTIONS

    def add(self, parts: list[LoopPart], behaviour: Behaviour) -> None:
        """Take the next results. `behaviour` is what the body has been seen to do so far."""
        each_result = itertools.chain.from_iterable(parts)
        self.all_none = self.all_none and all(result is None for result in each_result)
        if self.files:
            self._note(joined(parts))
        if self.adds:
            self.check_not_all_none(behaviour)
        self.consistent = False
        if self.reduce is None:
            for part in parts:  # joining them first would cost a third as much again
                self.held.extend(part)
        else:
            self.held = [self._total_with(self.reduce, joined(parts))]
        self.done += sum(map(len, parts))
        self.consistent = True
        if self.files:
            with write_errors():
                self.files.save_if_due(self.progress)

    def progress(self) -> Progress:
        """Give what a checkpoint keeps. The outlines are copied, since they grow in place."""
        outlines = [list(version) for version in self.outlines]
        return Progress(self.done, self.held, outlines, self.first_error)

    def catch_up(self) -> None:
        """Save any results that came too soon after the last checkpoint, if one is due now."""
        if self.files:
            with write_errors():
                self.files.catch_up()

    def check_not_all_none(self, behaviour: Behaviour) -> None:
        if self.all_none:
            behaviour.check_results_not_lost()

    def _total_with(self, reduce: Callable[[Any, Any], Any], results: list[Any]) -> Any:
        if self.adds and not set(map(type, results)) <= {bool, int, float}:
            results = list(map(_countable, results))
        if self.held:
            return _reduced(reduce, results, self.held[0])
        return _reduced(reduce, results[1:], _copied(results[0]))

    def _note(self, results: list[Any]) -> None:
        """Keep what a later call needs to know of the next results."""
        if len(self.outlines) == 1:  # no change of the body has been accepted
            outlines = self.outlines[0]
            if len(outlines) == self.done and self.done < OUTLINED:
                outlines.extend(map(_outline, results[: OUTLINED - self.done]))
        if self.first_error is None:
            self.first_error = first_error(results, self.done)


def _outline(result: Any) -> Outline:
    """Give the outline of a result that a later call compares, or an empty one for a timeout."""
    # Another machine, or another limit, may let an iteration end that timed out here.
    if type(result) is IterationError and result.timed_out:
        return {}
    return stored_outline(result)


def _reduced(reduce: Callable[[Any, Any], Any], results: list[Any], total: Any) -> Any:
    try:
        return functools.reduce(reduce, results, total)
    except Exception as error:
        error.add_note("reduce is given the total and one result; for a sum, use operator.add")
        raise


def first_error(results: list[Any], start: int) -> tuple[int, str] | None:
    """Find the first error that was recorded among these results: its `i` and its cause.

    Args:
        results: Those of consecutive iterations.
        start: The `i` of the first of them.
    """
    if IterationError not in set(map(type, results)):  # quicker than the loop, and the usual case
        return None
    for i, result in enumerate(results, start):
        if type(result) is IterationError and result.i == i:
            return i, result.args[2]
    return None


def is_numpy_bool(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind == "b"


def _countable(result: Any) -> Any:
    """Turn true and false into integers, since NumPy adds them as OR."""
    if is_numpy_bool(result):
        return result.astype(np.int64)
    return result


def _copied(first: Any) -> Any:
    """Copy the first result, since a reduction may change its total in place."""
    try:
        return copy.deepcopy(first)
    except Exception:  # what cannot be copied could not have come from a worker either
        return first
