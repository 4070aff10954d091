"""A user's function, under one condition, as a Simulation."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cardsim_parallel.basics.arrays import Array, round_up
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import Cost, Labels, Simulation, Summary
from cardsim_parallel.stats.derived import Derived, Formula
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyFigure
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.state import Identity
from cardsim_parallel.studies.adding_up import of_block_totals
from cardsim_parallel.studies.batch import StudyBatch, nan_unless
from cardsim_parallel.studies.caller import ConditionCaller, TrialSettings
from cardsim_parallel.studies.conditions import condition_context
from cardsim_parallel.studies.derivation import Derivation
from cardsim_parallel.studies.failures import (
    CallEvents,
    Raised,
    error_texts,
    not_finite_trials,
    raising_trials,
    succeeded,
)
from cardsim_parallel.studies.figures import check_fits_memory, count_points
from cardsim_parallel.studies.means import mean_figures, mean_stopping_errors, number_mean
from cardsim_parallel.studies.measures import without_open_ends
from cardsim_parallel.studies.repeats import RepeatWatch, constant_figures
from cardsim_parallel.usercode.callers import Caller

# A batch of arrays holds so many values, which then stay in the processor's cache. But it may have
# enough trials to outweigh what adding up costs for each point.
MOST_VALUES = 2**19
ENOUGH_TRIALS = 512


@dataclass(kw_only=True)
class ConditionSimulation(Simulation):
    calls: ConditionCaller
    identity: Identity
    labels: Labels
    cost: Cost
    keeps_rows: bool
    derivation: Derivation
    _has_own_draws: bool = False  # as far as this process has seen
    _points: int = 1  # its figures and the points of its arrays, likewise

    @property
    def how(self) -> TrialSettings:
        return self.calls.how

    @property
    def is_small(self) -> bool:
        return not self.calls.changeable

    def users_code(self) -> object:
        if self.how.trial is None:
            return None
        return self.how.trial.code

    def caller(self) -> Caller | None:
        if self.how.trial is None:
            return None
        return self.calls

    def play(self, trials: range) -> StudyBatch:
        """Play whole blocks, as far as a trial that fails unless failures are being recorded."""
        with condition_context(self.calls.description):
            watch = RepeatWatch(self._has_own_draws, in_blocks=self.cost.block > 1)
            batch = self._summed_batch(trials, watch)
            raised: Raised = {}
            if batch is None:
                batch, raised = self._gathered_batch(trials, watch)
            self._has_own_draws = watch.varies
            batch = batch.with_needs(self.derivation.needs(batch.columns), self.derivation.column)
        if self.how.record_errors or not batch.failed:
            return batch
        first = min(batch.failed, key=lambda failure: failure.trials[0])
        trial = int(first.trials[0])
        error = self.calls.error_at(trial, first.kind, first.message)
        error.__cause__ = raised.get(error.i)
        return replace(batch.of_trials(range(batch.trials.start, trial)), error=error)

    def summarize(self, tally: Tally) -> Summary:
        figures = self.figures(tally)
        for figure in figures.values():
            if isinstance(figure, Estimate):
                return Summary(figures, headline=figure)
        return Summary(figures, headline=Estimate(None, None))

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
        """Work out each formula, by its name."""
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
        estimates = []
        for name, totals in tally.number_totals().items():
            estimates.append(number_mean(tally, name, totals, without_error))
        return estimates + [derived.estimate for derived in self.derived(tally).values()]

    def stopping_errors(self, tally: Tally) -> dict[str, float | None]:
        formulas = self.formulas(tally)
        errors = mean_stopping_errors(tally)
        for name, derived in self.derived(tally).items():
            errors[name] = derived.stopping_error()
            if _rests_on_few_trials(formulas[name], tally):
                errors[name] = None
        for name in self.without_error(tally):
            errors[name] = None
        return errors

    def _calls_for(self, trials: range) -> range:
        """Give the calls that draw these trials."""
        block = self.cost.block
        return range(trials.start // block, round_up(trials.stop, block) // block)

    def _trials_of(self, calls: range) -> range:
        return range(calls.start * self.cost.block, calls.stop * self.cost.block)

    def _summed_batch(self, trials: range, watch: RepeatWatch) -> StudyBatch | None:
        """Add up whole blocks as they come, if nothing needs their values.

        It also gives None if a trial fails. That ends the study, and gathering them finds which.
        """
        calls = self._calls_for(trials)
        if self.cost.block == 1 or self.how.needs_values or self._trials_of(calls) != trials:
            return None
        summed = self.calls.sum_blocks(calls, watch)
        if summed is None:
            return None
        added = of_block_totals(summed.totals())
        self._note_points(sum(len(added.sums[name]) for name in added.by_figure))
        return StudyBatch(
            {},
            trials=self._trials_of(summed.calls),
            block=self.cost.block,
            summed=added,
            labels=summed.labels,
            repeats=watch.repeats,
            events=CallEvents(self.cost.block, summed.warnings, errors={}),
        )

    def _gathered_batch(self, trials: range, watch: RepeatWatch) -> tuple[StudyBatch, Raised]:
        """Gather the values of some trials from the front of these, and what their calls raised."""
        block = self.cost.block
        calls = self._calls_for(trials)
        if self._points > 1:
            most_trials = max(MOST_VALUES // self._points, ENOUGH_TRIALS)
            calls = calls[: math.ceil(most_trials / block)]
        gathered, raised = self.calls.gather(calls, watch)
        played = self._trials_of(gathered.calls)
        columns = gathered.columns()
        self._note_points(count_points(columns))
        failed = raising_trials(raised, block)
        returned = succeeded(failed, played)
        figures = None
        to_sum = self._without_open_ends(columns)
        not_finite = not_finite_trials(to_sum, played)
        if not_finite or to_sum is not columns:
            figures = {name: nan_unless(returned, column) for name, column in columns.items()}
        if not_finite:
            failed += not_finite
            failed_trials = played.start + np.flatnonzero(~succeeded(failed, played))
            gathered.forget(failed_trials.tolist())
            to_sum = self._without_open_ends(gathered.columns())
        errors = {}
        if self.how.keeps_values:
            errors = error_texts(raised)
        repeats = None
        if not failed:
            repeats = watch.repeats
        batch = StudyBatch(
            to_sum,
            trials=played,
            block=block,
            failed=failed,
            figures=figures,
            returned=returned if raised else None,
            labels=gathered.labels,
            repeats=repeats,
            events=CallEvents(block, gathered.warnings, errors),
        )
        return batch, raised

    def _without_open_ends(self, columns: dict[str, Array]) -> dict[str, Array]:
        """Give the columns to add up. An infinite end of an interval is no failure."""
        if not self.how.has_open_intervals:
            return columns
        return without_open_ends(columns) or columns

    def _note_points(self, points: int) -> None:
        check_fits_memory(points, self.how.conditions)
        self._points = points


def simulation_of(plan: Plan) -> ConditionSimulation:
    """Give the simulation of one of a study's conditions."""
    assert isinstance(plan.simulation, ConditionSimulation)
    return plan.simulation


def _rests_on_few_trials(formula: Formula, tally: Tally) -> bool:
    """Tell whether a few trials carry the variance of any figure whose mean a formula uses."""
    figures = tally.number_totals()
    for term in formula.terms:
        if any(name in figures and figures[name].share_of_largest for name in term):
            return True
    return False
