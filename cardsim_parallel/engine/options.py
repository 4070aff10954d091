"""How to go about a job."""

from dataclasses import dataclass
from typing import Any

from cardsim_parallel.messages.notices import Notify, notify
from cardsim_parallel.messages.progress import Advance
from cardsim_parallel.usercode.turns import is_within_a_loop


@dataclass(frozen=True, kw_only=True)
class Options:
    """None of this changes what a trial gives."""

    cluster: str | Any | None = None
    progress: bool | None = False  # None leaves it to `progress_bar`
    advance: Advance | None = None  # of the caller's own bar, in place of the job's
    accept_changed_code: bool = False
    notify: Notify = notify
    owns_process: bool = False  # it is the command's, so no other program's state is in it

    @property
    def shows_bar(self) -> bool | None:
        """As `progress`; but a call within a loop shows none unless it is asked to."""
        if self.progress is None and is_within_a_loop():
            return False
        return self.progress
