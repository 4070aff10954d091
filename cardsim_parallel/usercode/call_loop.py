"""The loop that calls a user's function from Python, for `parfor` and for `study`."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.errors import Refusal, Unplayable
from cardsim_parallel.usercode.beacon import ITERATION
from cardsim_parallel.usercode.doomed import first_doomed
from cardsim_parallel.usercode.isolation import Isolated

# The function, with all of its arguments for one iteration but the Generator.
Bound: TypeAlias = Callable[[np.random.Generator], Any]

WHOLE_TYPES = frozenset([bool, int, np.bool_, np.int64])
FLOAT_TYPES = frozenset([float, np.float64])


class LoopEnd(NamedTuple):
    stop: int  # the first iteration that gave no result
    error: BaseException | None = None  # that this one raised, if it was begun


@dataclass(frozen=True)
class CallLoop:
    """Calls the function for one `Caller`.

    Attributes:
        key: That caller's.
        run: Plays an iteration for which the caller has no bound function. It may be slower.
        arguments: Those of the bound functions that could be changed, by their names.
        take: Is given `i` and the result of each iteration, and returns whether to go on.
        add_number: If there is one, it is given each result that is a finite number, in place of
            `take`, which is slower.
    """

    isolated: Isolated
    key: str
    run: Callable[[int], Any]
    arguments: Mapping[str, Any]
    take: Callable[[int, Any], bool]
    add_number: Callable[[Any], None] | None

    def play(self, indices: range, bound: Iterable[Bound | None], deadline: float) -> LoopEnd:
        """Play at least one iteration, and stop at the first that raises an error.

        Args:
            indices: The iterations.
            bound: For each in turn, the function to call; or None, for `run`.
            deadline: By `time.perf_counter`. No iteration begins after it.
        """
        doomed = self.isolated.doomed
        stop = first_doomed(doomed, self.key, indices)
        if stop == indices.start:
            return LoopEnd(stop, doomed[self.key, stop])
        self.isolated.beacon.enter(self.key)
        end = self._call_each(range(indices.start, stop), bound, deadline)
        # After Ctrl-C the beacon stays as it was, so that the iteration can be named.
        self.isolated.beacon.leave()
        return end

    def _call_each(self, indices: range, bound: Iterable[Bound | None], deadline: float) -> LoopEnd:
        # A short iteration would feel each look-up and each call, so the usual case is written out.
        isolated = self.isolated
        cells = isolated.beacon.cells
        generator_of = isolated.generators.of
        unsettled_warnings = isolated.warnings.unsettled
        add_number = self.add_number
        clock = time.perf_counter
        for i, function in zip(indices, bound, strict=False):
            snapshot = isolated.only_to_check
            result: Any = None
            try:
                if function is None:
                    result = self.run(i)
                elif snapshot is None or self.arguments:
                    result = isolated.call(function, i, self.arguments)
                else:
                    isolated.calls += 1
                    cells[ITERATION] = i
                    try:
                        result = function(generator_of(i))
                    finally:
                        changed = snapshot.quick_check()
                        if changed:
                            result = isolated.undo(changed, result)
                    if changed:
                        isolated.check_not_lost(result)
            except (Refusal, Unplayable):
                raise
            except (Exception, SystemExit) as error:
                return LoopEnd(i, error)
            if unsettled_warnings:
                isolated.warnings.settle()
            kind = type(result)
            if add_number and (kind in WHOLE_TYPES or (kind in FLOAT_TYPES and isfinite(result))):
                add_number(result)
            elif not self.take(i, result):
                return LoopEnd(i + 1)
            if clock() > deadline:
                return LoopEnd(i + 1)
        return LoopEnd(indices.stop)
