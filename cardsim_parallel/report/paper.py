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
    names = [figures] if isinstance(figures, str) else figures
    return grid_table(summary, PAGE_WIDTH, figure_cells(summary, names, _paper_cell))


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", one_line(text))

    rule = ["---" if place < table.left else "--:" for place in range(len(table.header))]
    header, *rows = (list(map(escaped, row)) for row in (table.header, *table.rows))
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    notes = [f"\n{escaped(note)}" for note in table.note.splitlines()]
    return "\n".join([*lines, *notes]) + "\n"


def latex(table: Table) -> str:
    """Write a tabular. Its notes follow as comments, since a caption is the author's."""

    def line(cells: Iterable[str], words: int) -> str:
        written = [_latex_text(x) if k < words else _latex_number(x) for k, x in enumerate(cells)]
        return " & ".join(written) + r" \\"

    alignment = "l" * table.left + "r" * (len(table.header) - table.left)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline"]
    lines += [line(table.header, len(table.header)), r"\hline"]
    lines += [line(row, table.left) for row in table.rows]
    lines += [r"\hline", r"\end{tabular}"]
    return "\n".join(lines + [f"% {one_line(note)}" for note in table.note.splitlines()]) + "\n"


def _paper_cell(estimate: Estimate) -> str:
    """Write it to the first digit of its error, which follows in brackets."""
    if estimate.show_error() == "-":
        return str(estimate)
    power = small_power(estimate)
    scaled = estimate * 100 if estimate.percent else estimate / 10.0**power
    assert scaled.se is not None
    fewest = 1 if estimate.percent else 0
    decimals = max(fewest, -math.floor(math.log10(float(f"{scaled.se:.0e}"))))
    exponent, unit = f"e{power}" if power else "", "%" if estimate.percent else ""
    return f"{scaled.value:z,.{decimals}f}{exponent}{unit} ({scaled.se:,.{decimals}f}{exponent})"


def _latex_text(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(character, character) for character in one_line(text))


def _latex_number(text: str) -> str:
    text = re.sub(r"(?<!e)-(?=\d)", "$-$", _latex_text(text))
    return _POWER_OF_TEN.sub(lambda found: rf"$\times 10^{{{int(found[1])}}}$", text)
