"""Telling the user what their function has been seen to do, once in a process."""

import inspect
import re
import warnings

from cardsim_parallel.messages.notices import advise
from cardsim_parallel.messages.progress import bars_cleared
from cardsim_parallel.usercode.behaviour import Behaviour
from cardsim_parallel.usercode.ownership import code_of
from cardsim_parallel.usercode.refusals import listed
from cardsim_parallel.usercode.seeding import unseeded_warning

_told_variables: set[str] = set()
_told_notices: set[tuple[object, str]] = set()


class BehaviourNotices:
    """Those of one call."""

    def __init__(self) -> None:
        self.behaviour = Behaviour()  # the first that told of a change
        self._warned = False

    def tell(self, function: object, behaviour: Behaviour) -> None:
        if behaviour.changed and not self.behaviour.changed:
            self.behaviour = behaviour
        _tell_of_changes(behaviour)
        for notice in sorted(behaviour.notices):
            advise_once(code_of(function), notice)
        if behaviour.unseeded and not self._warned:
            self._warned = True
            warnings.warn(unseeded_warning({*behaviour.unseeded}), stacklevel=_levels_to_caller())


def advise_once(function_code: object, notice: str) -> None:
    if (function_code, notice) not in _told_notices:
        _told_notices.add((function_code, notice))
        with bars_cleared():
            advise(notice)


def _tell_of_changes(behaviour: Behaviour) -> None:
    new = [name for name in behaviour.changed if _variable_of(name) not in _told_variables]
    if not new:
        return
    _told_variables.update(map(_variable_of, new))
    micro = behaviour.undo_seconds * 1e6
    cost = f"{micro:,.0f} microseconds" if micro < 1000 else f"{micro / 1000:,.0f} ms"
    with bars_cleared():
        advise(
            f"The function changes {listed(new)}. Every iteration starts from the original, which "
            f"costs about {cost} each time to copy back. If it is a memo, or is loaded on first "
            "use, that work is repeated too: use functools.cache, which is kept."
        )


def _variable_of(name: str) -> str:
    """Give `grid[]` for `grid[3]`, since its other items need no notice of their own."""
    return re.sub(r"\[\d+\]", "[]", name)


def _levels_to_caller() -> int:
    """Find the `stacklevel` at which a warning points to the user's own line."""
    frames = inspect.stack(context=0)[1:]
    ours = [x.frame.f_globals.get("__name__", "").startswith("cardsim_parallel.") for x in frames]
    return 1 + [*ours, False].index(False)
