"""How much time the check of results may take. Repeated calls of one function share it."""

import time
from dataclasses import dataclass, field

# Each is a little less than the manual promises, since the last replay must also be cleared away.
LEAST_SECONDS = 0.35
SHARE_OF_PLAY = 0.04
MOST_FUNCTIONS = 1000  # whose budgets are remembered
SHARE_OF_SHORT_CALLS = 0.1  # after the first few, so that a loop of short calls is not slowed much
PAUSE_SECONDS = 5.0  # a call after so long is a person's, and is checked as a first one is


@dataclass
class Budget:
    """The time for checking one function, played in one way.

    Attributes:
        first_calls: How many calls are checked however short they are.
        calls: How many have begun.
        ended_at: When the last one ended.
        played: The seconds of those that have ended, without their checks.
        spent: The seconds of all checks.
        seconds_each: What an iteration took in the last call.
        least_cost: What the last check took to make one replay.
        unsteady: The figures that have been found not to repeat.
    """

    first_calls: int
    calls: int = 0
    ended_at: float = 0.0
    played: float = 0.0
    spent: float = 0.0
    seconds_each: float = 0.0
    least_cost: float = 0.0
    unsteady: set[str] = field(default_factory=set)

    def begin_call(self) -> None:
        # A check that had to start a process is too slow to make after every pause.
        long_pause = PAUSE_SECONDS + self.least_cost / SHARE_OF_PLAY
        if time.perf_counter() - self.ended_at > long_pause:
            self.start_again()
        self.calls += 1

    def end_call(self, seconds: float, iterations: int) -> None:
        self.played += seconds
        self.seconds_each = seconds / iterations
        self.ended_at = time.perf_counter()

    def allowance(self, seconds: float) -> float:
        """Give the time left for checking, once the current call has played so long."""
        played = self.played + seconds
        allowed = max(LEAST_SECONDS, SHARE_OF_PLAY * played)
        if self.calls > self.first_calls:
            allowed = min(allowed, SHARE_OF_SHORT_CALLS * played)
        own_share = SHARE_OF_PLAY * seconds
        if own_share > LEAST_SECONDS:
            # What earlier calls overspent, on starting a process, is no reason to spare a long one.
            return own_share
        left = max(allowed - self.spent, 0.0)
        return min(LEAST_SECONDS, left)

    def affords_a_check(self, seconds: float) -> bool:
        """Tell whether there is time for one replay, once the current call has played so long."""
        return self.allowance(seconds) > self.least_cost

    def start_again(self) -> None:
        """Let the next call be checked as a first one is."""
        self.calls = 0
        self.played = 0.0
        self.spent = 0.0
        self.least_cost = 0.0


_budgets: dict[tuple[object, object], Budget] = {}  # the oldest first


def budget_of(function_code: object, way: object, first_calls: int) -> Budget:
    """Give a function's budget, making it if there is none.

    Args:
        function_code: Stands for the function.
        way: Stands for how it is played. Each way has a budget of its own.
        first_calls: As in `Budget`, for a new one.
    """
    budget = _budgets.setdefault((function_code, way), Budget(first_calls))
    if len(_budgets) > MOST_FUNCTIONS:
        oldest_key = next(iter(_budgets))
        del _budgets[oldest_key]
    return budget
