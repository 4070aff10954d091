"""Telling the user, once in a call, what their function has been seen to do."""

import inspect
import warnings

from cardsim_parallel.notices import notify
from cardsim_parallel.progress import bars_cleared
from cardsim_parallel.usercode.generators import unseeded_warning
from cardsim_parallel.usercode.isolation import Behaviour
from cardsim_parallel.usercode.turns import is_within_a_loop

_told_within_loops: set[tuple[str, ...]] = set()


class BehaviourNotices:
    def __init__(self) -> None:
        self.behaviour = Behaviour()  # the first that told of a change
        self._warned = False

    def tell(self, behaviour: Behaviour) -> None:
        if behaviour.changed and not self.behaviour.changed:
            self.behaviour = behaviour
            if is_within_a_loop():  # which would otherwise say it for each of its iterations
                if behaviour.changed in _told_within_loops:
                    return
                _told_within_loops.add(behaviour.changed)
            with bars_cleared():
                notify(behaviour.notice())
        if behaviour.unseeded and not self._warned:
            self._warned = True
            warnings.warn(unseeded_warning({*behaviour.unseeded}), stacklevel=_levels_to_caller())


def _levels_to_caller() -> int:
    """Find the `stacklevel` at which a warning points to the user's own line."""
    frames = inspect.stack(context=0)[1:]
    ours = [x.frame.f_globals.get("__name__", "").startswith("cardsim_parallel.") for x in frames]
    return 1 + [*ours, False].index(False)
