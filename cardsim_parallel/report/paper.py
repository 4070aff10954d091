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
)
from cardsim_parallel.stats.estimate import Estimate

LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*"},  # which may follow a row's end
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
_POWER_OF_TEN = re.compile(r"(?<=\d)e([-+]?\d+)")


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
        _latex_row(table.header, columns),
        r"\hline",
    ]
    for row in table.rows:
        lines.append(_latex_row(row, table.left))
    lines.append(r"\hline")
    lines.append(r"\end{tabular}")
    for note in table.note.splitlines():
        lines.append(f"% {one_line(note)}")
    return "\n".join(lines) + "\n"


def _paper_cell(estimate: Estimate) -> str:
    """Write an estimate to the first digit of its error, which follows in brackets."""
    if estimate.show_error() == "-":
        return str(estimate)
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


def _latex_row(cells: Iterable[str], words: int) -> str:
    """Write a row whose first `words` cells hold text, and whose others hold numbers."""
    written = []
    for place, cell in enumerate(cells):
        if place < words:
            written.append(_latex_text(cell))
        else:
            written.append(_latex_number(cell))
    return " & ".join(written) + r" \\"


def _latex_text(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(character, character) for character in one_line(text))


def _latex_number(text: str) -> str:
    """Write a cell of numbers with true minus signs and powers of ten."""
    text = re.sub(r"(?<!e)-(?=\d)", "$-$", _latex_text(text))
    return _POWER_OF_TEN.sub(lambda found: rf"$\times 10^{{{int(found[1])}}}$", text)
