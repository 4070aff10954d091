"""`solve`: a search for each row of the grid. Each step tries one value for every search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cardsim_parallel.analyses.analysis import Analysis
from cardsim_parallel.analyses.mishaps import Mishaps
from cardsim_parallel.analyses.points import Point
from cardsim_parallel.analyses.search import Search
from cardsim_parallel.analyses.solving_view import SolvingView, answer_cell
from cardsim_parallel.analyses.steps import Steps, power_of_two_within
from cardsim_parallel.analyses.target import Target, Unknown
from cardsim_parallel.basics.arrays import round_up
from cardsim_parallel.content import Report
from cardsim_parallel.engine.condition_text import describe
from cardsim_parallel.engine.job import JobState
from cardsim_parallel.engine.runs import Run
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import AnyEstimate
from cardsim_parallel.stats.intervals import Z95
from cardsim_parallel.studies.conditions import Conditions, names_in, read_grid
from cardsim_parallel.studies.simulation import simulation_of

FIRST_STEP = 32  # trials
GROWTH = 0.15  # a later step has this share of all the trials before it
FEWEST_BLOCKS = 16  # in a step, whose error comes from how they differ
FEWEST_TRIALS = 200  # that a search may be limited to
MOST_ROWS = 1000
MOST_NOTES = 8  # about single rows


@dataclass(eq=False)
class _Row:
    condition: dict[str, Any]
    search: Search
    shown: dict[str, Any] = field(default_factory=dict)  # the condition, as tables show it
    trials: int = 0
    has_errors: bool = True  # a figure has none if its trials draw no random numbers


class Solving(Analysis):
    kind = "solve"

    def __init__(
        self,
        grid: Conditions,
        unknown: Unknown,
        target: Target,
        most_trials: int,
        precision: float | None,
        rel_precision: float,
    ) -> None:
        """The arguments are those of `solve`."""
        conditions = read_grid(grid)
        self._keys = names_in(conditions)
        if len(conditions) > MOST_ROWS:
            raise InputError(f"the grid is past solve's limit of {MOST_ROWS:,} conditions")
        if unknown.name in self._keys:
            raise InputError(f"{unknown.name!r} is to be found, so take it out of the grid")
        for column in (f"{unknown.name}_low", f"{unknown.name}_high"):
            if column in (*self._keys, target.figure):
                raise InputError(f"{column!r} is an end of the answer's interval; rename yours")
        self._unknown = unknown
        self._target = target
        self._most_trials = most_trials
        self._rows = []
        for condition in conditions:
            self._rows.append(_Row(condition, Search(unknown, target, precision, rel_precision)))
        self._is_percent = False
        self._is_at_limit = False
        self._mishaps = Mishaps()

    def play(self, steps: Steps) -> None:
        played = 0
        going_on = self._rows
        while going_on:
            wanted = max(FIRST_STEP, int(GROWTH * played))
            block = power_of_two_within(wanted // FEWEST_BLOCKS)
            trials = round_up(wanted, min(steps.model.settings.batch or 1, block))
            if played + trials > self._most_trials:
                self._is_at_limit = True
                steps.advance(0, needless=len(going_on) * (self._most_trials - played))
                return
            state = steps.play([self._next_condition(row) for row in going_on], trials, block)
            played += trials
            self._mishaps.add(state)
            for row, run in zip(going_on, state.condition_runs, strict=True):
                self._take(row, run, state)
                if row.search.next_value is None:
                    steps.advance(0, needless=self._most_trials - played)
            going_on = [row for row in going_on if row.search.next_value is not None]

    def most_calls(self) -> int:
        return len(self._rows) * self._most_trials

    def so_far(self) -> str:
        answer = self._rows[0].search.answer
        if answer.x is None:
            return ""
        return f"{self._unknown.name} {answer_cell(answer.x, answer.low, answer.high)}"

    def findings(self) -> dict[str, Any]:
        notes = [note for row in self._rows for note in self._notes_on(row)]
        if len(notes) > MOST_NOTES:
            notes[MOST_NOTES:] = [f"There are {len(notes) - MOST_NOTES} more such notes."]
        if not all(row.has_errors for row in self._rows):
            notes.append(
                f"{self._target.figure} has no error, since the trials drew no random numbers of "
                "ours. So the interval shows only how far the search went."
            )
        return {
            "trials": sum(row.trials for row in self._rows),
            "conditions": self._keys,
            "unknown": self._unknown._asdict(),
            "target": self._target._asdict() | {"percent": self._is_percent},
            "notes": notes + self._mishaps.notes("trial"),
            "rows": [self._flat(row) for row in self._rows],
            "points": [self._points_of(row) for row in self._rows],
        }

    def report(self, summary: Mapping[str, Any]) -> Report:
        return SolvingView(summary).report()

    def _next_condition(self, row: _Row) -> dict[str, Any]:
        assert row.search.next_value is not None
        value = self._unknown.as_argument(row.search.next_value)
        return row.condition | {self._unknown.name: value}

    def _take(self, row: _Row, run: Run, state: JobState) -> None:
        """Tell a row's search what its run of a step has given."""
        row.shown = run.plan.condition
        row.trials += run.trials
        estimate = self._figure_of(run, state)
        if estimate is None or estimate.value is None:
            row.search.take(None)
            return
        self._is_percent = estimate.percent
        if self._target.figure in simulation_of(run.plan).without_error(run.tally):
            row.has_errors = False
            estimate = Estimate(estimate.value, 0.0)
        assert row.search.next_value is not None
        row.search.take(_point(row.search.next_value, run.trials, estimate, self._target))

    def _figure_of(self, run: Run, state: JobState) -> Estimate | None:
        """Give the target's figure; or None, if every trial has failed."""
        figures = state.figures_of(run)
        name = self._target.figure
        found = figures.get(name)
        if isinstance(found, Estimate):
            return found
        if not run.tally.returned:
            return None
        if isinstance(found, AnyEstimate):
            raise InputError(f"target: {name!r} is an array; return the point that you want")
        numbers = [key for key, figure in figures.items() if isinstance(figure, Estimate)]
        raise InputError(f"target: there is no figure {name!r}; {suggestion(name, numbers)}")

    def _flat(self, row: _Row) -> dict[str, Any]:
        answer = row.search.answer
        name = self._unknown.name
        flat = {key: row.shown.get(key) for key in self._keys}
        for key, x in (
            (name, answer.x),
            (f"{name}_low", answer.low),
            (f"{name}_high", answer.high),
        ):
            flat[key] = None if x is None else self._unknown.as_argument(x)
        flat[self._target.figure] = answer.value
        flat[f"{self._target.figure}_se"] = answer.se
        flat["trials"] = row.trials
        return flat

    def _points_of(self, row: _Row) -> list[dict[str, Any]]:
        """Describe each value that was tried."""
        sign = self._target.sign
        described = []
        for point in sorted(row.search.points.values()):
            value = self._target.level + sign * point.margin
            ends = [value - sign * Z95 * point.below, value + sign * Z95 * point.above]
            tried = {"at": self._unknown.as_argument(point.x), "trials": point.trials}
            described.append(tried | {"value": value, "low": min(ends), "high": max(ends)})
        return described

    def _notes_on(self, row: _Row) -> list[str]:
        problem = self._problem_of(row.search)
        if not problem:
            return []
        where = describe({key: row.shown[key] for key in self._keys if key in row.shown})
        if where:
            return [f"With {where}, {problem}."]
        return [f"Here, {problem}."]

    def _problem_of(self, search: Search) -> str:
        """Say why a search has no answer, or one less precise than was asked for."""
        unknown = self._unknown
        bounds = f"{unknown.name} = {unknown.low:.12g} and {unknown.high:.12g}"
        limit = f"the limit of {self._most_trials:,} trials"
        verdict = search.answer.verdict
        if verdict == "always met":
            return f"{self._target} holds at both bounds, {bounds}, so the answer is beyond them"
        if verdict == "never met":
            return f"{self._target} holds at neither bound, {bounds}, so any answer is beyond them"
        if verdict == "both ways":
            return f"{self._target.figure} both rises and falls between {bounds}; narrow the bounds"
        if search.next_value is None or not self._is_at_limit:
            return ""
        if verdict == "unknown":
            return f"{limit} came before the target was seen to lie between {bounds}"
        return f"{limit} came before the precision; raise trials"


def _point(x: float, trials: int, estimate: Estimate, target: Target) -> Point | None:
    """Turn an estimate into a Point; or give None, if it has no interval."""
    low, value, high = estimate.span
    if low is None or value is None or high is None or not math.isfinite(high - low):
        return None
    below = max(value - low, 0) / Z95
    above = max(high - value, 0) / Z95
    se = estimate.se
    if se is None:
        se = (below + above) / 2
    margin = target.sign * (value - target.level)
    if target.sign < 0:
        return Point(x, trials, margin, se, below=above, above=below)
    return Point(x, trials, margin, se, below, above)
