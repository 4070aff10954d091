"""`sensitivity`: each of a trial's calls of the model is a condition of a study.

Trial `i` has the same random numbers under every condition of a study. So the calls that must share
their noise are in one step, and those that need other noise are in the next.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardsim_parallel.analyses.analysis import Analysis
from cardsim_parallel.analyses.mishaps import Mishaps
from cardsim_parallel.analyses.sensitivity_view import SensitivityView
from cardsim_parallel.analyses.sobol_indices import Calls, Indices, indices_of, spread_of
from cardsim_parallel.analyses.steps import Steps, power_of_two_within
from cardsim_parallel.analyses.uncertain_inputs import SobolPairs, UncertainInput
from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.content import Report, counted
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.studies.input_caller import DREW, TrialInputs
from cardsim_parallel.studies.kept_trials import KeptTrials

FIRST_ROUND = 256  # trials. Each later round doubles them, which keeps Sobol points even
FEWEST_TRIALS = 16
MOST_VALUES = 10**8  # trials, times calls, times figures. They are all kept
FEWEST_BLOCKS = 8  # in a round, if the model draws noise in blocks
CALL = "model call"  # the key of a step's grid
FIRST = "all first"
SECOND = "all second"

Figures = dict[str, Floats]  # a value for each trial, by figure


class Sensitivity(Analysis):
    kind = "sensitivity"

    def __init__(
        self, inputs: dict[str, UncertainInput], most_trials: int, precision: float | None
    ) -> None:
        self._inputs = inputs
        self._most_trials = most_trials
        self._precision = precision
        self._check_fits(figures=1)
        self._noise = "noise"  # its name among the inputs
        while self._noise in inputs:
            self._noise += "_"
        self._is_noisy = False
        self._trials = 0
        self._rounds: list[dict[str, Figures]] = []  # each by call
        self._blocks: list[Ints] = []  # the block of each trial of each round, with `batch`
        self._indices: dict[str, dict[str, Indices]] = {}  # by figure, and then by input
        self._calls: dict[str, Calls] = {}  # by figure
        self._failed = 0
        self._mishaps = Mishaps()

    def play(self, steps: Steps) -> None:
        pairs = SobolPairs(self._inputs, steps.seed)
        while self._trials < self._most_trials:
            size = max(self._trials, FIRST_ROUND)
            trials = min(size, self._most_trials - self._trials)
            self._play_round(steps, pairs, size, trials)
            self._trials += trials
            self._estimate()
            if self._is_precise():
                break
        steps.advance(0, needless=(self._most_trials - self._trials) * self._calls_a_trial())

    def most_calls(self) -> int:
        return self._most_trials * self._calls_a_trial()

    def so_far(self) -> str:
        for by_input in self._indices.values():
            name = max(by_input, key=lambda name: by_input[name].total.value or 0)
            return f"{name} {by_input[name].total}"
        return ""

    def findings(self) -> dict[str, Any]:
        rows = []
        for figure, by_input in self._indices.items():
            for name, indices in by_input.items():
                row: dict[str, Any] = {"figure": figure, "input": name}
                rows.append(
                    row | _columns("first", indices.first) | _columns("total", indices.total)
                )
        return {
            "trials": self._trials,
            "failed": self._failed,
            "calls": self._trials * self._calls_a_trial(),
            "notes": self._notes(),
            "rows": rows,
            "figures": {figure: spread_of(calls) for figure, calls in self._calls.items()},
        }

    def report(self, summary: Mapping[str, Any]) -> Report:
        return SensitivityView(summary).report()

    def fixed(self) -> dict[str, Any]:
        """Know each input by its quantiles, rounded so that a new SciPy gives the same."""
        described = []
        for name, uncertain in self._inputs.items():
            quantiles = [f"{quantile:.9g}" for quantile in uncertain.quantiles]
            described.append([name, digest(quantiles)[:16]])
        return {"inputs": described}

    def _calls_a_trial(self) -> int:
        return len(self._inputs) + 2 + self._is_noisy

    def _play_round(self, steps: Steps, pairs: SobolPairs, size: int, trials: int) -> None:
        """Play so many `trials` of a round of this `size`."""
        first, second = pairs.draw(size)
        batch = steps.model.settings.batch
        block = power_of_two_within(min(batch or 1, size // FEWEST_BLOCKS))
        is_first_round = not self._rounds
        same_noise = {FIRST: TrialInputs(first, reports_draws=is_first_round)}
        for name in self._inputs:
            same_noise[_swapping(name)] = TrialInputs(first | {name: second[name]})
        found = self._play_step(steps, same_noise, trials, block)
        if is_first_round:
            self._is_noisy = bool(np.nansum(found[FIRST].pop(DREW, 0)))
            self._check_fits(len(found[FIRST]))
            steps.advance(0, needless=-self._most_trials * self._is_noisy)
        other_noise = {SECOND: TrialInputs(second)}
        if self._is_noisy:
            other_noise[_swapping(self._noise)] = TrialInputs(first)
        found |= self._play_step(steps, other_noise, trials, block)
        self._rounds.append(found)
        if batch and self._is_noisy:
            earlier = self._blocks[-1][-1] + 1 if self._blocks else 0
            self._blocks.append(earlier + np.arange(trials) // block)

    def _play_step(
        self, steps: Steps, calls: dict[str, TrialInputs], trials: int, block: int
    ) -> dict[str, Figures]:
        state = steps.play([{CALL: name} for name in calls], trials, block, list(calls.values()))
        self._mishaps.add(state)
        kept = KeptTrials.of(state)
        return {name: kept.figures(place, trials) for place, name in enumerate(calls)}

    def _estimate(self) -> None:
        """Work the indices out from all the rounds so far, without the trials that failed."""
        figures: dict[str, None] = {}
        for by_call in self._rounds:
            for by_figure in by_call.values():
                figures |= dict.fromkeys(by_figure)
        by_figure_and_call = {figure: self._joined(figure) for figure in figures}
        is_sound = np.full(self._trials, bool(figures))
        for joined in by_figure_and_call.values():
            for values in joined.values():
                is_sound &= np.isfinite(values)
        self._failed = self._trials - int(is_sound.sum())
        names = list(self._inputs)
        if self._is_noisy:
            names.append(self._noise)
        blocks = None
        if self._blocks:
            blocks = np.concatenate(self._blocks)[is_sound]
        for figure, joined in by_figure_and_call.items():
            swapped = {name: joined[_swapping(name)][is_sound] for name in names}
            calls = Calls(joined[FIRST][is_sound], joined[SECOND][is_sound], swapped, blocks)
            self._calls[figure] = calls
            self._indices[figure] = indices_of(calls)

    def _joined(self, figure: str) -> dict[str, Array]:
        """Give a figure's values in all the rounds, by call. One that is missing is NaN."""
        joined = {call: np.full(self._trials, np.nan) for call in self._rounds[0]}
        for number, by_call in enumerate(self._rounds):
            start = 0 if number == 0 else FIRST_ROUND * 2 ** (number - 1)
            for call, by_figure in by_call.items():
                values = by_figure.get(figure, ())
                joined[call][start : start + len(values)] = values
        return joined

    def _is_precise(self) -> bool:
        """A figure that has not varied has no indices, and does not count."""
        errors = []
        for by_input in self._indices.values():
            for indices in by_input.values():
                errors += [index.se for index in indices if index.se is not None]
        return bool(self._precision and errors and max(errors) <= self._precision)

    def _check_fits(self, figures: int) -> None:
        values = self._most_trials * (len(self._inputs) + 3) * figures
        if values > MOST_VALUES:
            raise InputError(
                f"trials, times calls of the model, times figures is {values:,}, which is past the "
                f"limit of {MOST_VALUES:,}; ask for fewer trials, or return fewer figures"
            )

    def _notes(self) -> list[str]:
        notes = []
        for figure, by_input in self._indices.items():
            if any(indices.total.value is None for indices in by_input.values()):
                notes.append(f"{figure} did not vary, so it has no indices.")
        if self._is_noisy:
            notes.append(f"The input {self._noise} stands for the model's own random numbers.")
        if self._precision and self._trials == self._most_trials and not self._is_precise():
            notes.append(f"The limit of {self._trials:,} trials came before the precision.")
        if self._failed:
            notes.append(
                f"The figures leave out {counted(self._failed, 'trial')} of {self._trials:,}, in "
                "which a call failed. If that depends on the inputs, the indices are biased."
            )
        return notes + self._mishaps.notes("call")


def _swapping(name: str) -> str:
    """Name the call in which only this input has its second value."""
    return f"second {name}"


def _columns(key: str, estimate: Estimate) -> dict[str, float | None]:
    low, value, high = estimate.span
    return {key: value, f"{key}_se": estimate.se, f"{key}_low": low, f"{key}_high": high}
