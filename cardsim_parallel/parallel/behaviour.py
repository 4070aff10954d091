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
    """The notices and warnings that one call gives about its function."""

    def __init__(self) -> None:
        self.behaviour = Behaviour()  # the first that told of a change
        self._warned = False

    def tell(self, function: object, behaviour: Behaviour) -> None:
        """Tell the user of whatever in the function's behaviour has not been told yet."""
        if behaviour.changed and not self.behaviour.changed:
            self.behaviour = behaviour
        _tell_of_changes(behaviour)
        for notice in sorted(behaviour.notices):
            advise_once(code_of(function), notice)
        if behaviour.unseeded and not self._warned:
            self._warned = True
            warning = unseeded_warning(set(behaviour.unseeded))
            warnings.warn(warning, stacklevel=_levels_to_caller())


def advise_once(function_code: object, notice: str) -> None:
    """Give a notice about a function, unless this process has given it before."""
    if (function_code, notice) not in _told_notices:
        _told_notices.add((function_code, notice))
        with bars_cleared():
            advise(notice)


def _tell_of_changes(behaviour: Behaviour) -> None:
    new = [name for name in behaviour.changed if _variable_of(name) not in _told_variables]
    if not new:
        return
    _told_variables.update(map(_variable_of, new))
    microseconds = behaviour.undo_seconds * 1e6
    if microseconds < 1000:
        cost = f"{microseconds:,.0f} microseconds"
    else:
        cost = f"{microseconds / 1000:,.0f} ms"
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
    level = 1
    for frame_info in inspect.stack(context=0)[1:]:
        module = frame_info.frame.f_globals.get("__name__", "")
        if not module.startswith("cardsim_parallel."):
            break
        level += 1
    return level
