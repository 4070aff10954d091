"""CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TextIO

from cardsim_parallel.content import Sheet


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write rows that end in a newline, and that no spreadsheet would run as formulas."""
    # csv quotes a cell for the characters of its own line ending alone, so it is told of both.
    writer = csv.writer(_EndingInNewline(file), lineterminator="\r\n")
    for row in rows:
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in row])


def csv_bytes(sheet: Sheet) -> bytes:
    text = io.StringIO()
    write_rows(text, [sheet.header])
    write_rows(text, sheet.rows)
    return text.getvalue().encode(errors="backslashreplace")


class _EndingInNewline:
    """Passes rows on to a file, with a newline alone in place of their CR LF."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, row: str) -> int:
        return self._file.write(row.removesuffix("\r\n") + "\n")


def _inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
