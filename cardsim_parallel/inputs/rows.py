"""Splitting a line of a table into cells, for every reader of tables."""

import csv
import re

from cardsim_parallel.errors import InputError

SPACES = " "  # as a delimiter: any run of white space
DELIMITERS = ("\t", ";", ",", "|", SPACES)
# What a spreadsheet shows for an error, for a narrow column, or for a number whose digits it lost.
SPOILED = re.compile(r"#+|#[A-Z/0_]+[!?]|#N/A|ERR:\d+|\d[.,]?\d*E\+\d+")
_EMPHASIS = re.compile(r"([*_`]{1,3})([^*_`]+)\1")
_GAP = re.compile(r"""[^,;\t"' ]["' ]*[,;\t]["' ]*[,;\t][,;\t"' ]*[^,;\t"' ]""")


def split_row(line: str, delimiter: str) -> list[str]:
    """Split a line of CSV, of a Markdown table or of lined-up text into stripped cells.

    Markdown's outer bars give an empty cell at each end, in the header as in the rows.
    """
    if delimiter == SPACES:
        return line.split()
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"is not CSV ({error})") from None
    if delimiter == "|":
        return [_without_emphasis(cell.strip()) for cell in row]
    return [cell.strip() for cell in row]


def _without_emphasis(cell: str) -> str:
    """Take off Markdown's marks for bold, italics or code around a whole cell."""
    found = _EMPHASIS.fullmatch(cell)
    if found:
        return found[2].strip()
    return cell


def has_gap(line: str) -> bool:
    """Tell whether an empty cell lies between two filled ones."""
    return bool(_GAP.search(line))


def is_ruled(line: str) -> bool:
    """Tell whether a line is only ruling or empty cells, such as |---|---| or ,,,."""
    return not line.strip(" \t,;|\"':=+*_-\N{EN DASH}\N{EM DASH}")
