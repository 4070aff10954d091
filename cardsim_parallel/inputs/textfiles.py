"""Reading the text files that users hand us."""

import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from cardsim_parallel.errors import InputError

CONFIG_MB = 1  # the limit for configs and charts
DATA_MB = 64  # and for the other files that a config names
MB = 10**6
MAX_LINE = 1_000_000
MOST_BREAKS = 20  # of lines, within one cell
_INSIDE = r'(?:[^"]|"")*+'
_CELL = rf'(?:"{_INSIDE}"|(?!")[^,;\t]*+)'
_WHOLE_CELLS = re.compile(rf"(?:{_CELL}[,;\t])*+{_CELL}")
_OPEN_CELL = re.compile(rf'(?:{_CELL}[,;\t])*+"{_INSIDE}')
# A comment needs its space, because #N/A is a spreadsheet's error. sep= is Excel's own hint,
# and ``` is Markdown's fence.
_ASIDE = re.compile(r"#+(\s|$)|sep=.?$|```\w*$", re.IGNORECASE)


def open_file(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path") from None
    except ValueError:
        raise InputError("is not a file name") from None


def read_file(path: Path, limit_mb: int) -> bytes:
    """Read a whole file, or refuse it if it is larger than the limit."""
    pieces = []
    with open_file(path) as file:
        for _ in range(limit_mb + 1):  # no further, since a pipe or a device may never end
            piece = file.read(MB)
            if not piece:
                break
            pieces.append(piece)
    content = b"".join(pieces)
    check_size(content, limit_mb)
    return content


def check_size(content: bytes, limit_mb: int) -> None:
    if len(content) > limit_mb * MB:
        raise InputError(f"is larger than the limit of {limit_mb} MB for such a file")


def every_line(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Yield lines with any ending, stripped and numbered from 1.

    A line break within a quoted cell becomes a space.
    """
    held: list[tuple[int, str]] = []  # since a quote opened a cell
    for number, line in _single_lines(file):
        if not held and '"' not in line:
            yield number, line
            continue
        held.append((number, line))
        joined = " ".join(text for _, text in held)
        if _WHOLE_CELLS.fullmatch(joined):
            yield held[0][0], joined
            held = []
        elif len(held) > MOST_BREAKS or not _OPEN_CELL.fullmatch(joined):
            yield from held  # the quote was only a character
            held = []
    yield from held


def _single_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    # A title in another encoding does no harm, and a bad cell gets named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    number = 0
    while True:
        line = text.readline(MAX_LINE)
        if not line:
            return
        number += 1
        if "\0" in line:
            raise InputError(f"line {number} is not UTF-8 text; save the file as UTF-8 text or CSV")
        if len(line) == MAX_LINE:
            raise InputError(f"line {number} is past the limit of {MAX_LINE:,} characters")
        line = unicodedata.normalize("NFKC", line)  # full-width digits, hard spaces and their like
        yield number, line.rstrip().lstrip(" ")  # leading tabs stay: they are empty cells


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Yield every line but blank ones and comments."""
    for number, line in every_line(file):
        if line and not is_comment(line):
            yield number, line


def is_comment(line: str) -> bool:
    """Tell whether a line is a comment, which a Markdown heading also looks like."""
    return bool(_ASIDE.match(line))
