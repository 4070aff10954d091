"""Tables and scoreboards for the terminal."""

import textwrap
from collections.abc import Callable, Iterable, Sequence

import click

from cardsim_parallel.content import NOTE_WIDTH, Board, Table, one_line
from cardsim_parallel.stats.estimate import Estimate


def render(parts: Iterable[str | Table | Board], encoding: str | None = None) -> str:
    """As text that a console with this encoding can print."""

    def printable(text: str) -> str:
        if not "±".encode(encoding or "utf-8", "ignore"):
            text = text.replace("±", "+/-")
        return text.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")

    def text(part: str | Table | Board) -> str:
        if isinstance(part, str):
            return printable(part)
        return printable(_table(part, printable) if isinstance(part, Table) else _board(part))

    return "\n\n".join(filter(None, map(text, parts)))


def estimates_table(estimates: Sequence[Estimate], exact_note: str, note: str = "") -> Table:
    with_exact = any(estimate.exact is not None for estimate in estimates)
    rows = []
    for estimate in estimates:
        low, value, high = map(estimate.show, estimate.span)
        exact = "" if estimate.exact is None else estimate.show(estimate.exact)
        interval = f"{low} to {high}" if estimate.interval else "-"
        row = [estimate.name, value, estimate.show_error(), interval, exact]
        rows.append(row if with_exact else row[:-1])
    header = ["", "Estimate", "Std error", "95% interval", *(["Exact"] if with_exact else [])]
    return Table("", header, rows, "\n".join(filter(None, [exact_note * with_exact, note])))


def _table(table: Table, printable: Callable[[str], str]) -> str:
    rows = [[printable(one_line(cell)) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(len(row[i]) for row in rows) for i in range(len(table.header))]
    lines = [
        "  ".join(
            cell.ljust(width) if i < table.left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
    note = [
        textwrap.fill(line, NOTE_WIDTH, break_on_hyphens=False) for line in table.note.splitlines()
    ]
    return "\n".join(filter(None, [table.title, *lines, *note]))


def _board(board: Board) -> str:
    """Two characters a cell, so that a whole shoe fits across a terminal."""
    grid = [["· "] * board.columns for _ in range(board.rows)]
    for mark in board.marks:
        ties = " " if not mark.ties else str(mark.ties) if mark.ties < 10 else "+"
        cell = click.style(mark.letter or mark.colour[0], fg=mark.colour) + click.style(
            ties, fg="green"
        )
        grid[mark.row][mark.column] = cell
    return "\n".join(
        [
            board.title + " (a digit counts ties)" * any(x.ties for x in board.marks),
            *map("".join, grid),
        ]
    )
