"""How the Result of a single run shows its figures."""

from collections.abc import Mapping
from typing import Any

from cardsim_parallel.casino.config import GAMES, MAIN_KEYS
from cardsim_parallel.content import Table
from cardsim_parallel.jobs.single_display import HEADER
from cardsim_parallel.report.views import View
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.figures import Figure, flat_figures


class RunView(View):
    def __init__(self, summary: Mapping[str, Any]) -> None:
        self._summary = summary

    def table(self, width: int) -> Table:
        return _run_table(self._summary)


def run_figures(summary: Mapping[str, Any]) -> dict[str, Figure]:
    figures = {key: value for key, value in summary.items() if key not in HEADER}
    if summary["game"] in GAMES:
        return flat_figures(figures, MAIN_KEYS)
    return flat_figures(figures, ())


def _run_table(summary: Mapping[str, Any]) -> Table:
    """Make the table that a single run prints as."""
    rows = [_figure_cells(key, figure) for key, figure in run_figures(summary).items()]
    title = str(summary["game"])
    if "sitting" not in summary:
        title += f", seed {summary['seed']}"
    if not summary["complete"]:
        title += ", INCOMPLETE"
    if isinstance(summary.get("shard"), str):
        title += f", ONLY SHARD {summary['shard']}"
    return Table(title, ["Figure", "Value", "Std error"], rows)


def _figure_cells(key: str, figure: Figure) -> list[str]:
    """Give a figure's name, value and standard error, as text."""
    if not isinstance(figure, Estimate):
        return [key, _plain(figure), ""]
    if figure.se:
        return [key, figure.show(figure.value), figure.show_error()]
    return [key, str(figure), figure.show_error()]


def _plain(number: float | None) -> str:
    if number is None:
        return "-"
    if isinstance(number, int):
        return f"{number:,}"
    return f"{number:.6g}"
