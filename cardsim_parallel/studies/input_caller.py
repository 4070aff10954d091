"""Calling a study's function with other arguments in each trial, as `sensitivity` needs."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.errors import IterationError
from cardsim_parallel.studies.caller import ConditionCaller, call_with_size
from cardsim_parallel.studies.figures import as_figures
from cardsim_parallel.studies.gathering import Records
from cardsim_parallel.studies.repeats import RepeatWatch
from cardsim_parallel.usercode.call_loop import Bound
from cardsim_parallel.usercode.doomed import check_not_doomed

DREW = "drew random numbers"  # the name of a figure that we add


class TrialInputs(NamedTuple):
    """The arguments of a condition's trials.

    Attributes:
        columns: By name, a value for each trial, up to the end of the last block.
        reports_draws: Whether the trials get the figure `DREW`.
    """

    columns: Mapping[str, Array]
    reports_draws: bool = False


@dataclass(kw_only=True)
class InputCaller(ConditionCaller):
    """The function is given `inputs`, and not the condition, which only names them."""

    inputs: TrialInputs

    def run(self, i: int) -> Any:
        if self.isolated.elsewhere:
            return super().run(i)
        check_not_doomed(self.isolated.doomed, self.key, i)
        if not self.inputs.reports_draws:
            return self.isolated.call(self._bound_for(i), i, {})
        result = self.isolated.call_and_watch_draws(self._bound_for(i), i, {})
        if result is None:
            return None
        draws = self.isolated.behaviour.draws
        drew: Any = draws.are_its_own or bool(draws.moved)
        if self.how.batch:
            drew = np.full(self.how.batch, drew)
        return {**as_figures(result), DREW: drew}

    def error_at(self, trial: int, kind: str, message: str) -> IterationError:
        error = super().error_at(trial, kind, message)
        if not self.how.batch:
            error.add_note(f"Its inputs were {self._arguments_of(trial)}")
        return error

    def _bound_functions(self, calls: range, watch: RepeatWatch) -> Iterator[Bound | None]:
        isolated = self.isolated
        for i in calls:
            if isolated.elsewhere or self.inputs.reports_draws or isolated.recent.wants_first:
                yield None
            else:
                yield self._bound_for(i)

    def _run_watched(self, watch: RepeatWatch, i: int) -> Any:
        """Watch for no repeats: these trials differ even if they draw nothing."""
        result = self.run(i)
        if self.isolated.recent.wants_first:
            self.isolated.recent.add(self.key, [(i, result)])
        return result

    def _call_compiled(self, gathered: Records, watch: RepeatWatch) -> None:
        """Decline, since a compiled loop gives every call the same arguments."""

    def _bound_for(self, i: int) -> Bound:
        call = functools.partial(self.isolated.function, **self._arguments_of(i))
        if self.how.batch:
            return functools.partial(call_with_size, call, self.how.batch)
        return call

    def _arguments_of(self, i: int) -> dict[str, Any]:
        columns = self.inputs.columns.items()
        size = self.how.batch
        if size:  # copies, which the function may change
            return {name: column[i * size : (i + 1) * size].copy() for name, column in columns}
        return {name: column.item(i) for name, column in columns}
