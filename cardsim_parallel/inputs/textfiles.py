"""Reading the text files that users hand us."""

import csv
import io
import itertools
import re
import unicodedata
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
        content = b"".join(itertools.islice(iter(lambda: file.read(10**6), b""), limit_mb + 1))
    if len(content) > limit_mb * 10**6:
        raise InputError(f"is larger than the limit of {limit_mb} MB for such a file")
    return content


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Lines with any ending, stripped and numbered from 1, less blank ones and comments."""
    # A title in another encoding does no harm, and a bad cell gets named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), start=1):
        if "\0" in line:
            raise InputError(f"line {number} is not UTF-8 text; save the file as UTF-8 text or CSV")
        if len(line) == MAX_LINE:
            raise InputError(f"line {number} is past the limit of {MAX_LINE:,} characters")
        line = unicodedata.normalize("NFKC", line)  # full-width digits, hard spaces and their like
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


def plain_number(cell: str) -> str:
    """A whole number as it was before a spreadsheet respelled it: 1.0, 1,00, 01, '1 or 1,000."""
    if cell.isascii() and cell.isdigit():
        return cell.lstrip("0") or "0"
    found = re.fullmatch(r"'?([0-9]{1,3}(?:[, ][0-9]{3})+|[0-9]+)(?:[.,]0*)?", cell)
    if not found:
        # Only where the exponent drops no digit: 1.23E+11 may stand for many numbers.
        power = re.fullmatch(r"([0-9])[.,]([0-9]+)[eE]\+?0?([0-9])", cell)
        whole = (
            power and int(power[3]) <= len(power[2]) and not power[2][int(power[3]) :].strip("0")
        )
        return power[1] + power[2][: int(power[3])] if power and whole else cell
    return re.sub("[, ]", "", found[1]).lstrip("0") or "0"


def has_gap(line: str) -> bool:
    """Whether an empty cell lies between two filled ones."""
    return bool(_GAP.search(line))
