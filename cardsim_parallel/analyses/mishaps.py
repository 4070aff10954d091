"""The failures and warnings of all the steps of an analysis."""

from collections import Counter

from cardsim_parallel.content import counted, one_line
from cardsim_parallel.engine.job import JobState


class Mishaps:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()  # by what happened
        self._first: dict[str, str] = {}  # message, likewise

    def add(self, state: JobState) -> None:
        for run in state.condition_runs:
            for kind, failure in run.tally.failures_in_order():
                self._note(f"failed with {kind}", failure.trials, failure.message)
            if run.tally.log:
                for kind, count in run.tally.log.warnings_in_order():
                    self._note(f"gave a {kind}", count.trials, count.message)

    def notes(self, unit: str) -> list[str]:
        """Word each kind. `unit` is what one trial of a step is called."""
        notes = []
        for what, count in self._counts.items():
            notes.append(f"{counted(count, unit)} {what}: {one_line(self._first[what])}")
        return notes

    def _note(self, what: str, count: int, message: str) -> None:
        self._counts[what] += count
        self._first.setdefault(what, message)
