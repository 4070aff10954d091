"""How a Result shows its summary."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from cardsim_parallel.content import Panel, Table
from cardsim_parallel.errors import InputError
from cardsim_parallel.report.grid_pictures import figure_panel
from cardsim_parallel.report.grid_tables import PAGE_WIDTH, GridSummary, grid_table
from cardsim_parallel.report.paper import paper_table


class View(ABC):
    """There is one for each kind of summary."""

    @abstractmethod
    def table(self, width: int) -> Table:
        """Give the table that it prints as. If it can, that fits in so many characters."""

    def paper_table(self, figures: Iterable[str] | None) -> Table:
        """Give a table for a paper, of the figures that are named."""
        if figures is not None:
            raise InputError("only the table of a study or a sweep lets you choose its figures")
        return self.table(PAGE_WIDTH)

    def panel(self, figure: str | None, x: str | None, by: Sequence[str] | None) -> Panel:
        """Give its plot. The arguments are those of `Result.plot`."""
        raise InputError("this result has no such plot; its folder's report has its pictures")


class GridView(View):
    """That of a study or a sweep."""

    def __init__(self, summary: GridSummary) -> None:
        self._summary = summary

    def table(self, width: int) -> Table:
        return grid_table(self._summary, width)

    def paper_table(self, figures: Iterable[str] | None) -> Table:
        return paper_table(self._summary, figures)

    def panel(self, figure: str | None, x: str | None, by: Sequence[str] | None) -> Panel:
        if figure is None:
            figure = next(iter(self._summary["figures"]), "")
        return figure_panel(self._summary, figure, x, by)
