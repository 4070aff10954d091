"""The seam between a job and what it shows."""

from abc import ABC, abstractmethod
from typing import Any

from cardsim_parallel.content import Report, Sheet, Table
from cardsim_parallel.engine.runs import Run


class Display(ABC):
    """Shows one job as it stands. All that it gives is plain data, which `report/` draws."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Give summary.json. It has no times, paths or workers, so a job repeats byte for byte."""

    @abstractmethod
    def text(self) -> list[str | Table]:
        """Give what a command prints."""

    @abstractmethod
    def report(self) -> Report:
        """Give what report.html shows."""

    def prepare(self, finished: Run) -> None:  # noqa: B027
        """Work out now, while there is time, what the summary will need of a finished run."""

    def sheets(self) -> dict[str, Sheet]:
        """Give the CSV files, under the job's `sheet_names`."""
        return {}
