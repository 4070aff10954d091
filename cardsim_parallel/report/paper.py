"""A grid's table as a paper has it, in Markdown or LaTeX."""

import math
import re
from collections.abc import Iterable

from cardsim_parallel.content import Table, one_line
from cardsim_parallel.report.grid_tables import (
    PAGE_WIDTH,
    GridSummary,
    figure_cells,
    grid_table,
    small_power,
    unvaried_cell,
)
from cardsim_parallel.report.latex_text import latex_text
from cardsim_parallel.stats.estimate import Estimate


def paper_table(summary: GridSummary, figures: Iterable[str] | None) -> Table:
    """Tabulate the figures of these names, or by default those that are shown."""
    if isinstance(figures, str):
        figures = [figures]
    columns = figure_cells(summary, figures, _paper_cell)
    return grid_table(summary, PAGE_WIDTH, columns)


def markdown(table: Table) -> str:
    """Write a Markdown table. Its notes follow as paragraphs."""
    rule = []
    for place in range(len(table.header)):
        if place < table.left:
            rule.append("---")
        else:
            rule.append("--:")
    lines = [_markdown_row(table.header), _markdown_row(rule)]
    for row in table.rows:
        lines.append(_markdown_row(row))
    for note in table.note.splitlines():
        lines.append("")
        lines.append(_markdown_text(note))
    return "\n".join(lines) + "\n"


def latex(table: Table) -> str:
    """Write a tabular. Its notes follow as comments, since a caption is the author's."""
    columns = len(table.header)
    alignment = "l" * table.left + "r" * (columns - table.left)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\hline",
        _latex_row(table.header),
        r"\hline",
    ]
    for row in table.rows:
        lines.append(_latex_row(row))
    lines.append(r"\hline")
    lines.append(r"\end{tabular}")
    for note in table.note.splitlines():
        lines.append(f"% {one_line(note)}")
    return "\n".join(lines) + "\n"


def _paper_cell(estimate: Estimate) -> str:
    """Write an estimate to the first digit of its error, which follows in brackets."""
    if estimate.show_error() == "-":
        return unvaried_cell(estimate)
    power = small_power(estimate)
    if estimate.percent:
        scaled = estimate * 100
        fewest_decimals = 1
        unit = "%"
    else:
        scaled = estimate / 10.0**power
        fewest_decimals = 0
        unit = ""
    assert scaled.se is not None
    rounded_error = float(f"{scaled.se:.0e}")  # 0.096 is written as 0.1, with one decimal
    decimals = max(fewest_decimals, -math.floor(math.log10(rounded_error)))
    value = f"{scaled.value:z,.{decimals}f}"
    error = f"{scaled.se:,.{decimals}f}"
    if power:
        value += f"e{power}"
        error += f"e{power}"
    return f"{value}{unit} ({error})"


def _markdown_row(cells: Iterable[str]) -> str:
    escaped = [_markdown_text(cell) for cell in cells]
    return "| " + " | ".join(escaped) + " |"


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", one_line(text))


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(latex_text, cells)) + r" \\"
