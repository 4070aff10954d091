"""A user's function, under one condition, as a Simulation."""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from cardsim_parallel.arrays import Array, Ints, round_up
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import BATCH_SECONDS, Cost, Labels, Simulation, Summary
from cardsim_parallel.errors import InputError, IterationError, Refusal, Unplayable, error_context
from cardsim_parallel.stats.derived import Derived, Formula
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyFigure
from cardsim_parallel.stats.points import point_name, shown_name
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity
from cardsim_parallel.studies.adding_up import of_block_totals
from cardsim_parallel.studies.derivation import Derivation
from cardsim_parallel.studies.figures import check_fits_memory, check_names, count_points
from cardsim_parallel.studies.gathering import Blocks, Gatherer, Records, Rows, SummedBlocks
from cardsim_parallel.studies.means import mean_figures, mean_stopping_errors, number_mean
from cardsim_parallel.studies.repeats import RepeatWatch, constant_figures
from cardsim_parallel.studies.samples import FailedTrials, Samples, nan_unless
from cardsim_parallel.usercode.beacon import ITERATION
from cardsim_parallel.usercode.callers import Caller
from cardsim_parallel.usercode.doomed import check_not_doomed, first_doomed
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.numba_body import NumbaBody, is_numba_body
from cardsim_parallel.usercode.recent import LAST

Raised: TypeAlias = dict[int, BaseException]  # by call

# A batch of arrays holds so many values, which then stay in the processor's cache. But it may have
# enough trials to outweigh what adding up costs for each point.
MOST_VALUES = 2**19
ENOUGH_TRIALS = 512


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
    checked_names: set[tuple[str, ...]] = field(default_factory=set)  # found to be good


@dataclass(kw_only=True)
class ConditionSimulation(Simulation):
    """It is a `Caller` too."""

    key: str
    how: TrialSettings
    condition: Mapping[str, Any]
    description: str  # of the condition
    identity: Identity
    labels: Labels
    cost: Cost
    keeps_rows: bool
    derivation: Derivation
    _numba_body: NumbaBody | None = None
    _has_own_draws: bool = False  # as far as this process has seen
    _points: int = 1  # its figures and the points of its arrays, likewise

    @property
    def isolated(self) -> Isolated:
        if self.how.trial is None:
            raise InputError("a study runs its function; name the file that has it with --code")
        return self.how.trial

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.condition

    @property
    def is_small(self) -> bool:
        return not self._changeable()

    def users_code(self) -> object:
        return self.how.trial.code if self.how.trial else None

    def caller(self) -> Caller | None:
        return self if self.how.trial else None

    def run(self, i: int) -> Any:
        """Call the function for one trial or block, and watch its draws."""
        check_not_doomed(self.isolated.doomed, self.key, i)
        if self.isolated.elsewhere:
            self.isolated.beacon.cells[ITERATION] = i
            return self.isolated.elsewhere(self.key, i)
        return self.isolated.call_and_watch_draws(self._bound_function(), i, self._changeable())

    def describe(self, i: int) -> str:
        return f"{self._unit()} i={i} with seed={self.how.seed}"

    def play(self, trials: range) -> Samples:
        """Play whole blocks, as far as a trial that fails unless failures are being recorded."""
        with error_context(self.description and f"with {self.description}"):
            watch = RepeatWatch(self._has_own_draws, in_blocks=self.cost.block > 1)
            self.isolated.beacon.enter(self.key)
            samples, raised = self._play(trials, watch)
            self.isolated.beacon.leave()
            self._has_own_draws = watch.varies
            samples.repeats = None if samples.failed else watch.repeats
            samples.needs = self.derivation.needs(samples.columns)
            for name in {name for need in samples.needs for name in need.figures}:
                samples.for_formulas[name] = self.derivation.column(name, samples)
        if self.how.record_errors or not samples.failed:
            return samples
        kind, message, (trial, *_) = min(samples.failed, key=lambda failure: failure.trials[0])
        error = self.error_at(int(trial), kind, message)
        error.__cause__ = raised.get(error.i)
        return replace(samples.of_trials(range(samples.trials.start, int(trial))), error=error)

    def error_at(self, trial: int, kind: str, message: str) -> IterationError:
        i = trial // self.cost.block
        return IterationError(i, self.how.seed, f"{kind}: {message}", self._unit())

    def summarize(self, tally: Tally) -> Summary:
        figures = self.figures(tally)
        estimates = [x for x in figures.values() if isinstance(x, Estimate)]
        return Summary(figures, headline=next(iter(estimates), Estimate(None, None)))

    def figures(self, tally: Tally) -> dict[str, AnyFigure]:
        figures = mean_figures(tally, self.without_error(tally), counted=self.how.record_errors)
        for name, derived in self.derived(tally).items():
            figures[name] = derived.estimate
            if self.how.record_errors:
                figures[f"{name}_n"] = derived.trials
        return figures

    def formulas(self, tally: Tally) -> dict[str, Formula]:
        return self.derivation.formulas(tally.figure_totals())

    def derived(self, tally: Tally) -> dict[str, Derived]:
        found = {}
        without_error = self.without_error(tally)
        for name, formula in self.formulas(tally).items():
            derived = formula.estimate(tally, in_blocks=self.cost.block > 1)
            estimate = derived.estimate
            if name in without_error:
                estimate = Estimate(estimate.value, None)
            found[name] = derived._replace(estimate=estimate.named(name, percent=formula.percent))
        return found

    def without_error(self, tally: Tally) -> set[str]:
        """Name the figures that may rest on a single draw, however many trials gave them."""
        names = constant_figures(tally, self.cost.block)
        if names and len(names) == len(tally.point_totals()):
            names |= self.formulas(tally).keys()
        return names

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        """Leave out the points of arrays, which are too many to follow."""
        without_error = self.without_error(tally)
        numbers = tally.number_totals()
        means = [number_mean(tally, name, x, without_error) for name, x in numbers.items()]
        return means + [derived.estimate for derived in self.derived(tally).values()]

    def stopping_errors(self, tally: Tally) -> dict[str, float | None]:
        figures = tally.number_totals()
        formulas = self.formulas(tally)
        errors = mean_stopping_errors(tally)
        for name, derived in self.derived(tally).items():
            averaged = [figures[x] for term in formulas[name].terms for x in term if x in figures]
            is_rough = any(totals.share_of_largest for totals in averaged)
            errors[name] = None if is_rough else derived.stopping_error()
        return errors | dict.fromkeys(self.without_error(tally))

    def _unit(self) -> str:
        unit = "block" if self.how.batch else "trial"
        return f"{unit} ({self.description})" if self.description else unit

    def _play(self, trials: range, watch: RepeatWatch) -> tuple[Samples, Raised]:
        block = self.cost.block
        calls = range(trials.start // block, round_up(trials.stop, block) // block)
        is_whole_blocks = trials == range(calls.start * block, calls.stop * block)
        if block > 1 and not self.how.needs_values and is_whole_blocks:
            summed = SummedBlocks(calls, self._check_names, block)
            if not self._call_each(summed, watch) and summed.all_finite:
                rows = range(trials.start, summed.calls.stop * block)
                by_point = summed.totals()
                self._note_points(sum(map(len, by_point.values())))
                totals = of_block_totals(by_point)
                return Samples(
                    {}, trials=rows, block=block, summed=totals, labels=summed.labels
                ), {}
            # A trial has failed, which ends the study. Playing them again finds which.
        if self._points > 1:
            most_trials = max(MOST_VALUES // self._points, ENOUGH_TRIALS)
            calls = calls[: math.ceil(most_trials / block)]
        gathered, raised = self._gather(calls, watch)
        rows = range(calls.start * block, gathered.calls.stop * block)
        samples = Samples(gathered.columns(), trials=rows, block=block, labels=gathered.labels)
        self._note_points(count_points(samples.columns))
        for i, error in raised.items():
            failed = np.arange(i * block, (i + 1) * block)
            samples.failed.append(FailedTrials(*_kind_and_message(error), failed))
        if raised:
            samples.returned = samples.succeeded()
        if not_finite := _not_finite(samples):
            has_figures = samples.succeeded()
            samples.figures = {
                name: nan_unless(has_figures, x) for name, x in samples.columns.items()
            }
            samples.failed += not_finite
            gathered.forget((np.flatnonzero(~samples.succeeded()) + rows.start).tolist())
            samples.columns = gathered.columns()
        return samples, raised

    def _note_points(self, points: int) -> None:
        check_fits_memory(points, self.how.conditions)
        self._points = points

    def _gather(self, calls: range, watch: RepeatWatch) -> tuple[Rows | Blocks, Raised]:
        if self.how.batch:
            blocks = Blocks(calls, self._check_names, self.how.batch)
            return blocks, self._call_each(blocks, watch)
        if is_numba_body(self.isolated.function):
            records = Records(calls, self._check_names)
            raised = self._call_in_loop(calls, records)
            if raised is not None:
                if not raised:
                    self._watch_first_calls(records.calls, watch)
                return records, raised
        rows = Rows(calls, self._check_names)
        return rows, self._call_each(rows, watch)

    def _call_each(self, gathered: Gatherer, watch: RepeatWatch) -> Raised:
        """Call the function from Python, until time is up. Returns the errors that calls raised."""
        isolated = self.isolated
        raised = Raised()
        call = self._bound_function()
        changeable = self._changeable()
        is_special = bool(isolated.elsewhere or isolated.doomed)
        is_simple = not (watch.wants_more or is_special)
        clock = time.perf_counter
        deadline = clock() + BATCH_SECONDS
        for i in gathered.calls:
            try:
                if is_simple:
                    result = isolated.call(call, i, changeable)
                else:
                    result = self._run_watched(i, watch)
                    is_simple = not (watch.wants_more or is_special)
                if result is None and not self.how.record_errors:
                    isolated.behaviour.check_results_not_lost()
                if result is None or (isinstance(result, float) and not math.isfinite(result)):
                    raise NoResult(result)
            except (Refusal, Unplayable):
                raise
            except (Exception, SystemExit) as error:
                raised[i] = error
                if not self.how.record_errors:
                    break
            else:
                gathered.add(i, result)
            if clock() > deadline:
                gathered.calls = range(gathered.calls.start, i + 1)
                break
        isolated.beacon.leave()
        self._keep_recent(gathered, raised)
        return raised

    def _run_watched(self, i: int, watch: RepeatWatch) -> Any:
        result = self.run(i)
        if watch.wants_more:
            watch.note(self.isolated.behaviour.draws, result)
        if self.isolated.recent.wants_first:
            self.isolated.recent.add(self.key, [(i, result)])
        return result

    def _watch_first_calls(self, calls: range, watch: RepeatWatch) -> None:
        """Call a compiled function again from Python, since its loop cannot watch draws."""
        for i in calls:
            if not watch.wants_more:
                break
            self._run_watched(i, watch)

    def _keep_recent(self, gathered: Gatherer, raised: Raised) -> None:
        results = []
        for i in gathered.calls[-LAST:]:
            error = raised.get(i)
            if isinstance(error, NoResult):
                results.append((i, error.args[0]))
            elif error is not None and (self.key, i) not in self.isolated.doomed:
                results.append((i, error))
            elif i in gathered.results:
                results.append((i, gathered.results[i]))
        self.isolated.recent.add(self.key, results)

    def _call_in_loop(self, calls: range, gathered: Records) -> Raised | None:
        """Call the function in a compiled loop, if it can be. Returns errors as `_call_each`."""
        self._numba_body = self._numba_body or NumbaBody(self.isolated, self.condition)
        raised = Raised()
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
            missing = {start + place: NoResult(value) for place, value in _no_results(values)}
            if len(missing) < len(values):
                gathered.add_all(start, values, fields)
                gathered.forget(list(missing))
            raised |= missing
            start += len(values)
            if error:
                raised[start] = error
                start += 1
            if time.perf_counter() > deadline:
                gathered.calls = range(calls.start, start)
                break
        return raised

    def _bound_function(self) -> Callable[[np.random.Generator], Any]:
        call = functools.partial(self.isolated.function, **self.condition)
        if self.how.batch:
            return functools.partial(_call_with_size, call, self.how.batch)
        return call

    def _changeable(self) -> dict[str, Any]:
        return {name: x for name, x in self.condition.items() if not is_immutable(type(x))}

    def _check_names(self, names: tuple[str, ...]) -> None:
        if names not in self.how.checked_names:
            check_names(names, self.how.grid_keys, counted=self.how.record_errors)
            self.how.checked_names.add(names)


def simulation_of(plan: Plan) -> ConditionSimulation:
    """Give the simulation of one of a study's points."""
    assert isinstance(plan.simulation, ConditionSimulation)
    return plan.simulation


class NoResult(Exception):
    """A trial that returns None or a bare NaN has failed, as one that raises has."""


def _call_with_size(function: Callable[..., Any], size: int, rng: np.random.Generator) -> Any:
    return function(rng, size)


def _last_results(
    start: int, values: list[Any] | Array, fields: Sequence[str]
) -> list[tuple[int, Any]]:
    """Give the last results of a compiled loop from `start`, as a plain call would return them."""
    first = max(0, len(values) - LAST)
    last = values[first:] if isinstance(values, list) else values[first:].tolist()
    if fields:
        last = [dict(zip(fields, value, strict=True)) for value in last]
    return list(enumerate(last, start + first))


def _no_results(values: list[Any] | Array) -> list[tuple[int, Any]]:
    """Find the results of a compiled loop that are None, or a bare float that is not finite."""
    if isinstance(values, list):
        found = [(k, x) for k, x in enumerate(values) if x is None or isinstance(x, float)]
        return [(k, x) for k, x in found if x is None or not math.isfinite(x)]
    if values.dtype.kind != "f" or math.isfinite(np.einsum("i->", values)):
        return []
    return [(k, float(values[k])) for k in np.flatnonzero(~np.isfinite(values)).tolist()]


def _kind_and_message(error: BaseException) -> tuple[str, str]:
    if not isinstance(error, NoResult):
        return type(error).__name__, str(error)
    (result,) = error.args
    kind = "None" if result is None else "NaN" if math.isnan(result) else "infinity"
    return kind, f"the function returned {result}"


def _not_finite(samples: Samples) -> list[FailedTrials]:
    """Find the trials with a figure that is not finite. Each counts under its first one."""
    failed: list[FailedTrials] = []
    is_left = np.ones(len(samples.trials), bool)  # by row: it has not been counted
    for name, column in samples.columns.items():
        # Adding is quicker than testing each value, and any NaN or infinity spoils the sum.
        if column.dtype == bool or math.isfinite(np.einsum("i->", column.reshape(-1))):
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
                trials: Ints = samples.trials.start + rows[is_of_kind & (places == place)]
                if trials.size:
                    failed.append(FailedTrials(kind, f"the figure {figure!r} is {words}", trials))
    return failed
