"""Keeping the latest results that a process has played, to check them against a fresh process."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from cardsim_parallel.usercode.changes import Outline
from cardsim_parallel.usercode.outlines import full_outline

LAST = 8  # results of each caller
MOST_CALLERS = 8
FEWEST_SAMPLES = 2  # which are outlined however long that takes
LEAST_SECONDS = 0.001  # that outlining the results may take
SHARE_OF_PLAY = 0.005


class RecentResult(NamedTuple):
    """What one iteration gave."""

    key: str  # of its caller: the condition of a study
    i: int
    outline: Outline


class RecentResults:
    """The last few results of the last few conditions.

    Attributes:
        first: The very first that it was given. That one met a process that had played nothing.
        are_sent_at_once: Whether this is a worker, which pickles each result as it comes.
    """

    def __init__(self) -> None:
        self.first: RecentResult | None = None
        self.are_sent_at_once = False
        self._is_first_wanted = False
        self._by_key: dict[str, list[tuple[int, Any]]] = {}  # the latest key last

    @property
    def wants_first(self) -> bool:
        return self._is_first_wanted and self.first is None

    def ask_for_first(self) -> None:
        self._is_first_wanted = True

    def add(self, key: str, results: Iterable[tuple[int, Any]]) -> None:
        """Take some results, each after its `i`. An error that was raised stands for its result."""
        kept = [*self._by_key.pop(key, ()), *results]
        if kept and self.wants_first:
            i, result = kept[0]
            self.first = RecentResult(key, i, full_outline(result))
        self._by_key[key] = kept[-LAST:]
        if len(self._by_key) > MOST_CALLERS:
            oldest_key = next(iter(self._by_key))
            del self._by_key[oldest_key]

    def forget(self) -> None:
        self._by_key = {}

    def take(self, seconds_played: float) -> list[RecentResult]:
        """Outline as many as a small share of the time allows, the latest first, and forget all."""
        deadline = time.perf_counter() + max(LEAST_SECONDS, SHARE_OF_PLAY * seconds_played)
        by_key = self._by_key
        self.forget()
        samples: list[RecentResult] = []
        for age in range(1, LAST + 1):
            for key, results in reversed(by_key.items()):
                if age > len(results):
                    continue
                if len(samples) < FEWEST_SAMPLES or time.perf_counter() < deadline:
                    i, result = results[-age]
                    samples.append(RecentResult(key, i, full_outline(result)))
        return samples
