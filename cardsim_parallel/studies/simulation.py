"""A user's function, under one condition, as a Simulation."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.engine.simulation import Cost, Labels, Simulation, Summary
from cardsim_parallel.errors import InputError, IterationError, error_context
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity
from cardsim_parallel.studies.figures import as_figures, check_names
from cardsim_parallel.studies.gathering import Blocks, Rows, SummedBlocks
from cardsim_parallel.studies.samples import FailedTrials, Samples
from cardsim_parallel.usercode.isolation import Isolated
from cardsim_parallel.usercode.kinds import is_immutable
from cardsim_parallel.usercode.refusals import Refusal

Gatherer = Rows | Blocks | SummedBlocks


@dataclass(frozen=True, kw_only=True)
class TrialSettings:
    """How a study's trials are drawn, whatever the condition."""

    trial: Isolated | None  # None where only stored results are wanted
    seed: int
    batch: int | None
    record_errors: bool
    needs_values: bool  # to keep them, to pair them, or to leave out those that failed
    grid_keys: Sequence[str]


@dataclass(kw_only=True)
class ConditionSimulation(Simulation):
    how: TrialSettings
    condition: Mapping[str, Any]
    description: str  # of the condition
    identity: Identity
    labels: Labels
    cost: Cost
    keeps_rows: bool
    _checked: set[tuple[str, ...]] = field(default_factory=set)  # names found to be good

    def users_code(self) -> object:
        return self.how.trial.function if self.how.trial else None

    def isolated_call(self) -> tuple[Isolated | None, object]:
        return self.how.trial, self.condition

    def play(self, trials: range) -> Samples:
        """Play whole blocks, as far as a trial that fails unless failures are being recorded."""
        block = self.cost.block
        calls = range(trials.start // block, (trials.stop + block - 1) // block)
        rows = range(calls.start * block, calls.stop * block)
        if self.how.batch and not self.how.needs_values and rows == trials:
            summed = SummedBlocks(block)
            if not self._call_all(calls, summed) and summed.all_finite:
                return Samples({}, trials=rows, block=block, summed=summed.totals())
            # A trial has failed, which ends the study. Playing them again finds which.
        gathered: Blocks | Rows = Blocks(len(calls), block) if self.how.batch else Rows(len(calls))
        raised = self._call_all(calls, gathered)
        with self._naming_the_condition():
            columns = gathered.columns()
        failed = [
            FailedTrials(*_kind_and_message(error), np.arange(i * block, (i + 1) * block))
            for i, error in raised.items()
        ]
        samples = Samples(columns, trials=rows, block=block, failed=failed)
        if raised:
            samples = replace(samples, returned=samples.succeeded())
        if not_finite := _not_finite(samples):
            figures = {
                name: np.where(samples.succeeded(), x, np.nan) for name, x in columns.items()
            }
            samples = replace(samples, failed=[*failed, *not_finite], figures=figures)
            # A NaN must not make numbers of a true-or-false figure.
            gathered.blank(np.flatnonzero(~samples.succeeded()).tolist())
            samples = replace(samples, columns=gathered.columns())
        if self.how.record_errors or not samples.failed:
            return samples
        kind, message, (trial, *_) = min(samples.failed, key=lambda failure: failure.trials[0])
        error = self.error_at(int(trial), kind, message)
        error.__cause__ = raised.get(error.i)
        return replace(samples.of_trials(range(rows.start, int(trial))), error=error)

    def error_at(self, trial: int, kind: str, message: str) -> IterationError:
        where = "block" if self.how.batch else "trial"
        if self.description:
            where += f" ({self.description})"
        i = trial // self.cost.block
        return IterationError(i, self.how.seed, f"{kind}: {message}", where)

    def summarize(self, tally: Tally) -> Summary:
        estimates, figures = self.key_estimates(tally), dict[str, Any]()
        for estimate, totals in zip(estimates, tally.figure_totals().values(), strict=True):
            figures |= {estimate.name: estimate, f"{estimate.name}_sd": totals.sd}
            if self.how.record_errors:
                figures[f"{estimate.name}_n"] = totals.count
        return Summary(figures, estimates[0] if estimates else Estimate(None, None))

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        return [
            totals.estimate().named(name, percent=tally.is_true_or_false(name))
            for name, totals in tally.figure_totals().items()
        ]

    def stopping_errors(self, tally: Tally) -> dict[str, float | None]:
        return {
            name: totals.stopping_error(totals.estimate(), totals.is_share)
            for name, totals in tally.figure_totals().items()
        }

    def _naming_the_condition(self) -> AbstractContextManager[None]:
        return error_context(self.description and f"with {self.description}")

    def _call_all(self, calls: range, gathered: Gatherer) -> dict[int, BaseException]:
        """Make the calls. Returns the errors of those that raised one."""
        with self._naming_the_condition():
            return self._gather(calls, gathered)

    def _gather(self, calls: range, gathered: Gatherer) -> dict[int, BaseException]:
        how, raised = self.how, dict[int, BaseException]()
        if how.trial is None:
            raise InputError("a study runs its function; name the file that has it with --code")
        function, condition = how.trial.function, self.condition
        arguments = {name: x for name, x in condition.items() if not is_immutable(type(x))}
        size = () if how.batch is None else (how.batch,)

        def call(rng: np.random.Generator) -> Any:
            return function(rng, *size, **condition)

        first: tuple[int, Any] | None = None
        for place, i in enumerate(calls):
            try:
                result = how.trial.call(call, i, arguments)
                if result is None and not how.record_errors:
                    how.trial.behaviour.check_results_not_lost()
                if result is None:
                    raise NoResult("None", "the function returned None")
                if isinstance(result, float) and not math.isfinite(result):
                    raise NoResult(
                        "NaN" if math.isnan(result) else "infinity",
                        f"the function returned {result}",
                    )
            except Refusal:
                raise
            except (Exception, SystemExit) as error:
                raised[i] = error
                if how.record_errors:
                    continue
                break
            figures = as_figures(result)
            if first is None:
                first = i, dict.fromkeys(figures).keys()
                self._check_names(tuple(figures))
            elif figures.keys() != first[1]:
                raise InputError(
                    f"i={i} gives the figures {list(figures)}, but i={first[0]} gave "
                    f"{list(first[1])}; return the same figures every time"
                )
            gathered.add(place, figures)
        return raised

    def _check_names(self, names: tuple[str, ...]) -> None:
        if names not in self._checked:
            check_names(names, self.how.grid_keys, counted=self.how.record_errors)
            self._checked.add(names)


class NoResult(Exception):
    """A trial that returns None or a bare NaN has failed, as one that raises has."""


def _kind_and_message(error: BaseException) -> tuple[str, str]:
    kind, message = error.args if isinstance(error, NoResult) else (type(error).__name__, error)
    return kind, str(message)


def _not_finite(samples: Samples) -> list[FailedTrials]:
    """Find the trials with a figure that is not finite. Each counts under its first one."""
    failed: list[FailedTrials] = []
    for name, column in samples.columns.items():
        # Adding is quicker than testing each value, and any NaN or infinity spoils the sum.
        if column.dtype != bool and not math.isfinite(np.einsum("i->", column)):
            for kind, test in (("NaN", np.isnan), ("infinity", np.isinf)):
                trials: Ints = np.flatnonzero(test(column)) + samples.trials.start
                for earlier in failed:
                    trials = np.setdiff1d(trials, earlier.trials)
                words = "NaN or None" if kind == "NaN" else "infinite"
                if trials.size:
                    failed.append(FailedTrials(kind, f"the figure {name!r} is {words}", trials))
    return failed
