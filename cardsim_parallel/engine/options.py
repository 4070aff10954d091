"""How to go about a job."""

from dataclasses import dataclass
from typing import Any

from cardsim_parallel.messages.notices import Notify, notify


@dataclass(frozen=True, kw_only=True)
class Options:
    """None of this changes what a trial gives."""

    cluster: str | Any | None = None
    progress: bool | None = False  # None leaves it to `progress_bar`
    accept_changed_code: bool = False
    notify: Notify = notify
    owns_process: bool = False  # it is the command's, so no other program's state is in it
