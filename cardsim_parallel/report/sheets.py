"""CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import TextIO

from cardsim_parallel.report.content import Sheet


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def csv_bytes(sheet: Sheet) -> bytes:
    text = io.StringIO()
    write_rows(text, [sheet.header])
    write_rows(text, sheet.rows)
    return text.getvalue().encode()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
