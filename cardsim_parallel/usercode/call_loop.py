"""The loop that calls a user's function from Python, for `parfor` and for `study`."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cardsim_parallel.errors import Refusal, Unplayable
from cardsim_parallel.usercode.doomed import first_doomed
from cardsim_parallel.usercode.isolation import Isolated

# The function, with all of its arguments for one iteration but the Generator.
Bound: TypeAlias = Callable[[np.random.Generator], Any]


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
    """

    isolated: Isolated
    key: str
    run: Callable[[int], Any]
    arguments: Mapping[str, Any]

    def play(
        self,
        indices: range,
        bound: Iterable[Bound | None],
        take: Callable[[int, Any], bool],
        deadline: float,
    ) -> LoopEnd:
        """Play at least one iteration, and stop at the first that raises an error.

        Args:
            indices: The iterations.
            bound: For each in turn, the function to call; or None, for `run`.
            take: Is given `i` and the result of each, and returns whether to go on.
            deadline: By `time.perf_counter`. No iteration begins after it.
        """
        isolated = self.isolated
        stop = first_doomed(isolated.doomed, self.key, indices)
        if stop == indices.start:
            return LoopEnd(stop, isolated.doomed[self.key, stop])
        # Local names, since a short iteration would feel each look-up.
        call = isolated.call
        arguments = self.arguments
        clock = time.perf_counter
        isolated.beacon.enter(self.key)
        end = LoopEnd(stop)
        for i, function in zip(range(indices.start, stop), bound, strict=False):
            try:
                if function is None:
                    result = self.run(i)
                else:
                    result = call(function, i, arguments)
            except (Refusal, Unplayable):
                raise
            except (Exception, SystemExit) as error:
                end = LoopEnd(i, error)
                break
            if not take(i, result) or clock() > deadline:
                end = LoopEnd(i + 1)
                break
        # After Ctrl-C the beacon stays as it was, so that the iteration can be named.
        isolated.beacon.leave()
        return end
