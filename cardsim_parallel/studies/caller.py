"""Calling a study's function under one condition, and gathering what it gives.

A *call* is one trial; or with `batch`, one block of trials.
"""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.engine.simulation import BATCH_SECONDS
from cardsim_parallel.errors import InputError, IterationError
from cardsim_parallel.studies.failures import NoResult, Raised, no_results
from cardsim_parallel.studies.figures import check_names
from cardsim_parallel.studies.gathering import Blocks, Gatherer, Records, Rows, SummedBlocks
from cardsim_parallel.studies.repeats import RepeatWatch
from cardsim_parallel.usercode.beacon import ITERATION
from cardsim_parallel.usercode.call_loop import Bound, CallLoop
from cardsim_parallel.usercode.doomed import check_not_doomed, first_doomed
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.numba_body import NumbaBody, is_numba_body
from cardsim_parallel.usercode.recent import LAST


@dataclass(frozen=True, kw_only=True)
class TrialSettings:
    """How a study's trials are drawn, whatever the condition."""

    trial: Isolated | None  # None where only stored results are wanted
    seed: int
    batch: int | None
    record_errors: bool
    needs_values: bool  # to keep them, to pair them, for formulas, or to drop failures
    grid_keys: Sequence[str]
    conditions: int  # in the grid
    keeps_values: bool
    has_open_intervals: bool  # whether `low` and `high` may be infinite beside an `estimate`
    checked_names: set[tuple[str, ...]] = field(default_factory=set)  # found to be good

    def check_names(self, names: tuple[str, ...]) -> None:
        """Refuse figures whose columns would clash with others."""
        if names not in self.checked_names:
            check_names(names, self.grid_keys, counted=self.record_errors)
            self.checked_names.add(names)


@dataclass(kw_only=True)
class ConditionCaller:
    """The `Caller` of a study's function under one condition.

    Attributes:
        arguments: The condition.
        description: That condition, in words.
    """

    key: str
    how: TrialSettings
    arguments: Mapping[str, Any]
    description: str
    _numba_body: NumbaBody | None = None

    @property
    def isolated(self) -> Isolated:
        if self.how.trial is None:
            raise InputError("a study runs its function; name the file that has it with --code")
        return self.how.trial

    @property
    def changeable(self) -> dict[str, Any]:
        """Those of its arguments that the function could change."""
        arguments = self.arguments.items()
        return {name: value for name, value in arguments if not is_immutable(type(value))}

    def run(self, i: int) -> Any:
        """Make one call, and watch its draws."""
        check_not_doomed(self.isolated.doomed, self.key, i)
        if self.isolated.elsewhere:
            self.isolated.beacon.cells[ITERATION] = i
            return self.isolated.elsewhere(self.key, i)
        return self.isolated.call_and_watch_draws(self._bound_function(), i, self.changeable)

    def describe(self, i: int) -> str:
        return f"{self._unit()} i={i} with seed={self.how.seed}"

    def error_at(self, trial: int, kind: str, message: str) -> IterationError:
        """Make the error of a trial that has failed. It names that trial's call."""
        i = trial // (self.how.batch or 1)
        return IterationError(i, self.how.seed, f"{kind}: {message}", self._unit())

    def gather(self, calls: range, watch: RepeatWatch) -> tuple[Rows | Blocks, Raised]:
        """Make these calls until time is up, or one fails and failures are not being recorded."""
        if self.how.batch:
            blocks = Blocks(calls, self.how.check_names, self.how.batch)
            return blocks, self._call_each(blocks, watch)
        if is_numba_body(self.isolated.function):
            records = Records(calls, self.how.check_names)
            raised = self._call_compiled(records, watch)
            if raised is not None:
                return records, raised
        rows = Rows(calls, self.how.check_names)
        return rows, self._call_each(rows, watch)

    def sum_blocks(self, calls: range, watch: RepeatWatch) -> SummedBlocks | None:
        """Do the same for blocks whose values nothing needs. Gives None if a trial has failed."""
        assert self.how.batch
        summed = SummedBlocks(calls, self.how.check_names, self.how.batch)
        raised = self._call_each(summed, watch)
        if raised or not summed.all_finite:
            return None
        return summed

    def _call_each(self, gathered: Gatherer, watch: RepeatWatch) -> Raised:
        """Call the function from Python. Returns the errors of the calls that failed."""
        raised: Raised = {}
        records_errors = self.how.record_errors
        warnings = self.isolated.warnings

        def take(i: int, result: Any) -> bool:
            """Gather one call's result, and tell whether to go on."""
            if result is None or (isinstance(result, float) and not math.isfinite(result)):
                if result is None and not records_errors:
                    self.isolated.behaviour.check_results_not_lost()
                raised[i] = NoResult(result)
                gathered.skip()
                return records_errors
            gathered.add(i, result)
            return True

        run = functools.partial(self._run_watched, watch)
        loop = CallLoop(
            self.isolated, self.key, run, self.changeable, take, gathered.number_adder()
        )
        deadline = time.perf_counter() + BATCH_SECONDS
        left = gathered.calls
        with warnings.watching(self.isolated.beacon) as gathered.warnings:
            while left:
                stop, error = loop.play(left, self._bound_functions(left, watch), deadline)
                if error is not None:
                    raised[stop] = error
                    gathered.skip()
                    stop += 1
                    warnings.settle()
                left = range(stop, left.stop)
                if (raised and not records_errors) or time.perf_counter() > deadline:
                    break
        gathered.calls = range(gathered.calls.start, left.start)
        self._keep_recent(gathered, raised)
        return raised

    def _bound_functions(self, calls: range, watch: RepeatWatch) -> Iterator[Bound | None]:
        """Give None for as long as calls must go through `run`, and then the bound function."""
        if self.isolated.elsewhere:
            return itertools.repeat(None)
        # One generator for both would slow every call.
        return itertools.chain(_none_while_watched(watch), itertools.repeat(self._bound_function()))

    def _run_watched(self, watch: RepeatWatch, i: int) -> Any:
        result = self.run(i)
        if watch.wants_more:
            watch.note(self.isolated.behaviour.draws, result)
        if self.isolated.recent.wants_first:
            self.isolated.recent.add(self.key, [(i, result)])
        return result

    def _keep_recent(self, gathered: Gatherer, raised: Raised) -> None:
        """Keep what the last calls gave, for the check of results."""
        results: list[tuple[int, Any]] = []
        for i in gathered.calls[-LAST:]:
            error = raised.get(i)
            if isinstance(error, NoResult):
                results.append((i, error.result))
            elif error is not None and (self.key, i) not in self.isolated.doomed:
                results.append((i, error))
            elif gathered.result_of(i) is not None:
                results.append((i, gathered.result_of(i)))
        self.isolated.recent.add(self.key, results)

    def _call_compiled(self, gathered: Records, watch: RepeatWatch) -> Raised | None:
        """Do as `_call_each` does, in a compiled loop. Gives None if there can be none."""
        self.isolated.beacon.enter(self.key)
        raised = self._run_compiled_loop(gathered)
        if raised is not None and not raised:
            # That loop cannot watch draws, so the first calls are made again from Python.
            for i in gathered.calls:
                if not watch.wants_more:
                    break
                self._run_watched(watch, i)
        self.isolated.beacon.leave()
        return raised

    def _run_compiled_loop(self, gathered: Records) -> Raised | None:
        if self._numba_body is None:
            self._numba_body = NumbaBody(self.isolated, self.arguments)
        raised: Raised = {}
        calls = gathered.calls
        start = calls.start
        deadline = time.perf_counter() + BATCH_SECONDS
        while start < calls.stop and (self.how.record_errors or not raised):
            stop = first_doomed(self.isolated.doomed, self.key, range(start, calls.stop))
            if stop == start:
                raised[start] = self.isolated.doomed[self.key, start]
                start += 1
                continue
            looped = self._numba_body.run(range(start, stop), as_array=True)
            if looped is None:
                return None
            values, error, fields = looped
            self.isolated.recent.add(self.key, _last_results(start, values, fields))
            missing = no_results(start, values)
            if len(missing) < len(values):
                gathered.add_all(start, values, fields)
                gathered.forget(list(missing))
            raised.update(missing)
            start += len(values)
            if error:
                raised[start] = error
                start += 1
            if time.perf_counter() > deadline:
                gathered.calls = range(calls.start, start)
                break
        return raised

    def _bound_function(self) -> Bound:
        call = self.isolated.function
        if self.arguments:
            call = functools.partial(call, **self.arguments)
        if self.how.batch:
            return functools.partial(call_with_size, call, self.how.batch)
        return call

    def _unit(self) -> str:
        """Give what messages call one of its calls."""
        unit = "block" if self.how.batch else "trial"
        if self.description:
            return f"{unit} ({self.description})"
        return unit


def _none_while_watched(watch: RepeatWatch) -> Iterator[None]:
    while watch.wants_more:
        yield None


def call_with_size(function: Callable[..., Any], size: int, rng: np.random.Generator) -> Any:
    return function(rng, size)


def _last_results(
    start: int, values: list[Any] | Array, fields: Sequence[str]
) -> list[tuple[int, Any]]:
    """Give the last results of a compiled loop from `start`, as a plain call would return them."""
    first = max(0, len(values) - LAST)
    last = values[first:]
    if not isinstance(last, list):
        last = last.tolist()
    if fields:
        last = [dict(zip(fields, value, strict=True)) for value in last]
    return list(enumerate(last, start + first))
