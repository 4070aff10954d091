"""CSV files."""

import csv
import io
import itertools
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from cardsim_parallel.content import Sheet
from cardsim_parallel.storage.json_text import float_texts

ROWS_AT_ONCE = 2000


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write rows that end in a newline, and that no spreadsheet would run as formulas."""
    # csv quotes a cell for the characters of its own line ending alone, so it is told of both.
    writer = csv.writer(_EndingInNewline(file), lineterminator="\r\n")
    # A column's cells are mostly alike, so it is quicker to prepare many rows by their columns.
    for _, of_one_length in itertools.groupby(rows, len):
        while some_rows := list(itertools.islice(of_one_length, ROWS_AT_ONCE)):
            columns = [_as_written(column) for column in zip(*some_rows, strict=True)]
            writer.writerows(zip(*columns, strict=True))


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


def _as_written(column: Sequence[object]) -> Sequence[object]:
    """Prepare the cells of a column for `csv`."""
    kinds = set(map(type, column))
    if kinds == {float}:
        return float_texts(np.array(column))
    if kinds == {int}:
        return column
    return [_inert(cell) if isinstance(cell, str) else cell for cell in column]


def _inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
