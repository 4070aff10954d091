"""Telling the user, once in a call, what their function has been seen to do."""

import inspect
import warnings

from cardsim_parallel.notices import notify
from cardsim_parallel.progress import bars_cleared
from cardsim_parallel.usercode.generators import unseeded_warning
from cardsim_parallel.usercode.isolation import Findings
from cardsim_parallel.usercode.turns import is_within_a_loop

_told_within_loops: set[tuple[str, ...]] = set()


class Teller:
    def __init__(self) -> None:
        self.findings = Findings()  # the first that told of a change
        self._warned = False

    def tell(self, findings: Findings) -> None:
        if findings.changed and not self.findings.changed:
            self.findings = findings
            if is_within_a_loop():  # which would otherwise say it for each of its iterations
                if findings.changed in _told_within_loops:
                    return
                _told_within_loops.add(findings.changed)
            with bars_cleared():
                notify(findings.notice())
        if findings.unseeded and not self._warned:
            self._warned = True
            warnings.warn(unseeded_warning({*findings.unseeded}), stacklevel=_levels_to_caller())


def _levels_to_caller() -> int:
    """The `stacklevel` at which a warning points to the user's own line."""
    frames = inspect.stack(context=0)[1:]
    ours = [x.frame.f_globals.get("__name__", "").startswith("cardsim_parallel.") for x in frames]
    return 1 + [*ours, False].index(False)
