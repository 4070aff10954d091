"""How much time the check of results may take. Repeated calls of one function share it."""

import functools
from dataclasses import dataclass, field
from typing import Any

# Each is a little less than the manual promises, since the last replay must also be cleared away.
LEAST_SECONDS = 0.35
SHARE_OF_PLAY = 0.04
FIRST_CALLS = 3  # which are checked however short they are
SHARE_OF_SHORT_CALLS = 0.2  # after those, so that a loop of short calls is not slowed much


@dataclass
class Budget:
    """Of one function, played in one way.

    Attributes:
        calls: How many have begun.
        played: The seconds of those that have ended, without their checks.
        spent: The seconds of all checks.
        seconds_each: What an iteration took in the last call.
        least_cost: What the last check took to make one replay.
        unsteady: The figures that have been found not to repeat.
    """

    calls: int = 0
    played: float = 0.0
    spent: float = 0.0
    seconds_each: float = 0.0
    least_cost: float = 0.0
    unsteady: set[str] = field(default_factory=set)

    def allowance(self, seconds: float) -> float:
        """Give the time left for checking, once the current call has played so long."""
        played = self.played + seconds
        allowed = max(LEAST_SECONDS, SHARE_OF_PLAY * played)
        if self.calls > FIRST_CALLS:
            allowed = min(allowed, SHARE_OF_SHORT_CALLS * played)
        # What earlier calls overspent, on starting a process, is no reason to spare a long one.
        own_share = SHARE_OF_PLAY * seconds if SHARE_OF_PLAY * seconds > LEAST_SECONDS else 0.0
        most = max(LEAST_SECONDS, SHARE_OF_PLAY * seconds)
        return min(most, max(allowed - self.spent, own_share))

    def affords_a_check(self, seconds: float) -> bool:
        return self.allowance(seconds) > self.least_cost

    def start_again(self) -> None:
        """Let the next call be checked as a first one is."""
        self.calls = 0
        self.played = 0.0
        self.spent = 0.0
        self.least_cost = 0.0


@functools.lru_cache(maxsize=256)
def budget_of(function_and_way: tuple[Any, ...]) -> Budget:
    return Budget()
