"""Tables and scoreboards for the terminal."""

import textwrap
from collections.abc import Iterable, Sequence

import click

from cardsim_parallel.content import NOTE_WIDTH, Board, Mark, Table, one_line
from cardsim_parallel.stats.estimate import Estimate


def render(parts: Iterable[str | Table | Board], encoding: str | None = None) -> str:
    """Write parts as paragraphs of text that a console with this encoding can print."""
    encoding = encoding or "utf-8"
    paragraphs = []
    for part in parts:
        if isinstance(part, str):
            text = part
        elif isinstance(part, Table):
            text = _table(part, encoding)
        else:
            text = _board(part)
        if text:
            paragraphs.append(_printable(text, encoding))
    return "\n\n".join(paragraphs)


def estimates_table(estimates: Sequence[Estimate], exact_note: str, note: str = "") -> Table:
    """Give a row to each estimate.

    Args:
        estimates: If any has an exact value, the table gets a column for those.
        exact_note: What stands below a table that has that column.
        note: What stands below the table in any case.
    """
    with_exact = any(estimate.exact is not None for estimate in estimates)
    header = ["", "Estimate", "Std error", "95% interval"]
    if with_exact:
        header.append("Exact")
    rows = [_estimate_row(estimate, with_exact) for estimate in estimates]
    notes = []
    if with_exact and exact_note:
        notes.append(exact_note)
    if note:
        notes.append(note)
    return Table("", header, rows, "\n".join(notes))


def _estimate_row(estimate: Estimate, with_exact: bool) -> list[str]:
    low, value, high = map(estimate.show, estimate.span)
    interval = "-"
    if estimate.interval:
        interval = f"{low} to {high}"
    row = [estimate.name, value, estimate.show_error(), interval]
    if with_exact:
        exact = ""
        if estimate.exact is not None:
            exact = estimate.show(estimate.exact)
        row.append(exact)
    return row


def _printable(text: str, encoding: str) -> str:
    """Spell out the characters that an encoding lacks."""
    has_plus_minus = bool("±".encode(encoding, "ignore"))
    if not has_plus_minus:
        text = text.replace("±", "+/-")
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _table(table: Table, encoding: str) -> str:
    rows = []
    for row in (table.header, *table.rows):
        # Cells are spelled out before they are measured, since that can lengthen them.
        rows.append([_printable(one_line(cell), encoding) for cell in row])
    widths = []
    for place in range(len(table.header)):
        widths.append(max(len(row[place]) for row in rows))
    lines = [table.title]
    for row in rows:
        lines.append(_aligned(row, widths, table.left))
    for note in table.note.splitlines():
        lines.append(textwrap.fill(note, NOTE_WIDTH, break_on_hyphens=False))
    return "\n".join(line for line in lines if line)


def _aligned(row: Sequence[str], widths: list[int], left: int) -> str:
    """Pad a row's cells to their widths. The first `left` align left, and the rest right."""
    cells = []
    for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
        if place < left:
            cells.append(cell.ljust(width))
        else:
            cells.append(cell.rjust(width))
    return "  ".join(cells).rstrip()


def _board(board: Board) -> str:
    """Write a board with two characters a cell, so that a whole shoe fits across a terminal."""
    grid = [["· "] * board.columns for _ in range(board.rows)]
    for mark in board.marks:
        grid[mark.row][mark.column] = _cell(mark)
    title = board.title
    if any(mark.ties for mark in board.marks):
        title += " (a digit counts ties)"
    rows = ["".join(cells) for cells in grid]
    return "\n".join([title, *rows])


def _cell(mark: Mark) -> str:
    """Write a mark's letter, or else its colour's initial, and then its ties."""
    letter = mark.letter or mark.colour[0]
    if not mark.ties:
        ties = " "
    elif mark.ties < 10:
        ties = str(mark.ties)
    else:
        ties = "+"
    return click.style(letter, fg=mark.colour) + click.style(ties, fg="green")
