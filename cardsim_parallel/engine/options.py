"""How to go about a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cardsim_parallel.engine.outcome import Outcome
from cardsim_parallel.notices import Notify, notify


@dataclass(frozen=True)
class Options:
    """None of this changes what a trial gives."""

    cluster: str | Any | None = None
    progress: bool = False
    accept_changed_code: bool = False
    notify: Notify = notify
    announce: Callable[[Outcome], None] = lambda outcome: None  # called before the report is drawn
