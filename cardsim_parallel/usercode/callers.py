"""What `parfor` and each condition of a study have in common: they call a user's function."""

from collections.abc import Sequence
from typing import Any, Protocol

from cardsim_parallel.usercode.isolation import Isolated


class Caller(Protocol):
    """Calls the function with its own items or condition."""

    @property
    def key(self) -> str:
        """What tells it from the other callers of the function, in any process."""

    @property
    def isolated(self) -> Isolated: ...

    @property
    def arguments(self) -> object:
        """Its items, or its condition."""

    def run(self, i: int) -> Any:
        """Play one iteration in this process, and give what the function returns."""

    def describe(self, i: int) -> str:
        """Name an iteration, for a message."""


def code_of_callers(callers: Sequence[Caller]) -> list[object]:
    """Give all of the user's code and values that they use."""
    return [callers[0].isolated.code, *(caller.arguments for caller in callers)]
