"""CSV files, with the bytes that Python's `csv` would write.

That looks at every character of every number, which would be most of a long sheet's time.
"""

import io
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

import numpy as np

from cardsim_parallel.content import Sheet
from cardsim_parallel.storage.json_text import float_texts

ROWS_AT_ONCE = 2000

_NEEDS_QUOTES = re.compile('[",\r\n]')


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write rows that end in a newline, and that no spreadsheet would run as formulas."""
    # A column's cells are mostly alike, so it is quicker to prepare many rows by their columns.
    for length, of_one_length in itertools.groupby(rows, len):
        while some_rows := list(itertools.islice(of_one_length, ROWS_AT_ONCE)):
            columns = [_column_texts(column) for column in zip(*some_rows, strict=True)]
            if length == 0:
                lines = [""] * len(some_rows)
            elif length == 1:  # a blank line would be read as a row with no cell
                lines = [text or '""' for text in columns[0]]
            else:
                lines = list(map(",".join, zip(*columns, strict=True)))
            file.write("\n".join(lines) + "\n")


def csv_bytes(sheet: Sheet) -> bytes:
    text = io.StringIO()
    write_rows(text, [sheet.header])
    write_rows(text, sheet.rows)
    return text.getvalue().encode(errors="backslashreplace")


def _column_texts(column: Sequence[object]) -> list[str]:
    kinds = set(map(type, column))
    if kinds == {float}:
        return float_texts(np.fromiter(column, float))
    if kinds == {int}:
        return list(map(str, column))
    return [_cell_text(cell) for cell in column]


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        text = _inert(cell)
    else:
        text = str(cell)
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def _inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
