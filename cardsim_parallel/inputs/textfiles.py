"""Reading the text files that users hand us."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cardsim_parallel.errors import InputError

CONFIG_MB = 1  # the limit for configs and charts
DATA_MB = 64  # and for the other files that a config names
MAX_LINE = 1_000_000
DELIMITERS = "\t;,"
# A comment needs its space, because #N/A is a spreadsheet's error. sep= is Excel's own hint.
_ASIDE = re.compile(r"#+(\s|$)|sep=.?$", re.IGNORECASE)
_GAP = re.compile(r"""[^,;\t"' ]["' ]*[,;\t]["' ]*[,;\t][,;\t"' ]*[^,;\t"' ]""")


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path") from None
    except ValueError:
        raise InputError("is not a file name") from None


def read_file(path: Path, limit_mb: int) -> bytes:
    with open_file(path) as file:
        content = file.read(limit_mb * 10**6 + 1)
    if len(content) > limit_mb * 10**6:
        raise InputError(f"is larger than the limit of {limit_mb} MB for such a file")
    return content


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Lines with any ending, stripped and numbered from 1, less blank ones and comments."""
    # Our data is ASCII, so a title in another encoding does no harm, and a bad cell gets named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
        if "\0" in line:
            raise InputError(f"line {number} is not UTF-8 text; save the file as UTF-8 text or CSV")
        if len(line) == MAX_LINE:
            raise InputError(f"line {number} is past the limit of {MAX_LINE:,} characters")
        # Leading tabs stay: they are empty cells.
        if (content := line.rstrip().lstrip(" ")) and not _ASIDE.match(content):
            yield number, content


def cells(line: str, delimiter: str) -> list[str]:
    """One line of a CSV file, each cell stripped."""
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"is not CSV ({error})") from None
    return [cell.strip() for cell in row]


def has_gap(line: str) -> bool:
    """Whether an empty cell lies between two filled ones."""
    return bool(_GAP.search(line))
