"""Work that calls a user's function once for each iteration."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from cardsim_parallel.parallel.fresh import InFreshProcesses
from cardsim_parallel.parallel.task import PartCosts, Task, Work, YieldedParts
from cardsim_parallel.usercode.callers import Caller, code_of_callers

T = TypeVar("T")


def users_work(
    function: Callable[[Task], YieldedParts[T]],
    callers: Sequence[Caller],
    quiet: bool = False,
    sampled_after: float = math.inf,
    costs: PartCosts | None = None,
) -> Work[T]:
    """Make the work that plays tasks through a user's function, in fresh processes if it asks.

    Args:
        function: Plays a task, through the callers.
        callers: They all call one function.
        quiet: As in `Work`.
        sampled_after: As in `Work`.
        costs: As in `Work`.
    """
    isolated = callers[0].isolated
    if isolated.settings.fresh:
        function = InFreshProcesses(function, callers)
    return Work(
        function,
        users_code=code_of_callers(callers),
        isolated=isolated,
        callers=callers,
        quiet=quiet,
        plays_elsewhere=isolated.settings.fresh,
        sampled_after=sampled_after,
        costs=costs,
    )
