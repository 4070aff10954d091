"""A user's table as text, whether its file is text or a workbook.

A path may end in `#` and the name of a sheet.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from cardsim_parallel.errors import InputError, error_context, suggestion
from cardsim_parallel.inputs.textfiles import DATA_MB, MB, check_size, read_file
from cardsim_parallel.inputs.workbooks import is_workbook, read_workbook

# How the files of other formats begin.
FORMATS = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftyp|II\*\0|MM\0\*",
    "a web page": rb"(?i:\s*<(!doctype|html|\?xml|table))",
    "a document in rich text": rb"\{\\rtf",
    "JSON": rb'\s*(\[\s*)*\{\s*"|\s*\[\s*(\[|"[BPTbpt][a-z]*(?<![Tt][cdhs])")',
}
_WORD = re.compile(rb'[^\s\d,".-]+')  # numbers say nothing of what a sheet holds
Check = Callable[[bytes], object]  # raises InputError unless the text is of the kind that is wanted


def read_table(
    path: Path, limit_mb: int, check: Check, is_heading: Callable[[str], bool] | None = None
) -> bytes:
    """Give the text of a file, or of a workbook's sheet.

    Args:
        limit_mb: For the text.
        check: Tells which of several sheets could serve.
        is_heading: If the table may be spread over sheets: whether a sheet's name heads a part.
    """
    file, sheet = file_and_sheet(path)
    content = read_file(file, DATA_MB)
    if is_workbook(content):
        return workbook_table(content, sheet, limit_mb, check, is_heading)
    if sheet is not None:
        raise InputError(f"{file.name} is not a workbook, and so has no sheets")
    check_size(content, limit_mb)
    refuse_other_formats(content)
    return content


def file_and_sheet(path: Path) -> tuple[Path, str | None]:
    """Part a path from the name of a sheet. A file may itself have a # in its name."""
    for mark in re.finditer("#", path.name):
        file = path.parent / path.name[: mark.start()]
        if os.path.isfile(file) and not os.path.lexists(path):  # noqa: PTH113 (it never raises)
            return file, path.name[mark.end() :]
    return path, None


def refuse_other_formats(start: bytes) -> None:
    start = start[:200].removeprefix(b"\xef\xbb\xbf")
    for name, pattern in FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"is {name}; give a table as text, as CSV or as a workbook")


def workbook_table(
    content: bytes,
    sheet: str | None,
    limit_mb: int,
    check: Check,
    is_heading: Callable[[str], bool] | None = None,
) -> bytes:
    """Do as `read_table` does for a workbook. `sheet` is the one that was asked for, if any."""
    sheets = read_workbook(content)
    if sheet is not None:
        if sheet not in sheets:
            raise InputError(f"has no filled sheet {sheet!r}; {suggestion(sheet, sheets)}")
        sheets = {sheet: sheets[sheet]}
    if sum(map(len, sheets.values())) > limit_mb * MB:
        raise InputError(f"unpacks to more than the limit of {limit_mb} MB for such a file")
    if len(sheets) == 1:
        return next(iter(sheets.values()))
    serving = [name for name, text in sheets.items() if _passes(check, text)]
    if len(serving) < 2 and is_heading and any(map(is_heading, sheets)):
        return _joined(sheets, serving, check, is_heading)
    if not serving:
        largest = max(sheets, key=lambda name: len(sheets[name]))
        with error_context(f"none of its sheets will do. Its largest, {largest!r}"):
            check(sheets[largest])
    # One that is like it may be meant too, and have a mistake in it.
    chosen = sheets[serving[0]]
    rivals = [name for name, text in sheets.items() if name in serving or _is_like(text, chosen)]
    if len(rivals) > 1:
        raise InputError(
            f"has several sheets that could serve: {', '.join(rivals)}. Choose one, by adding "
            f"#{rivals[0]} to the file's name"
        )
    return chosen


def _joined(
    sheets: dict[str, bytes], serving: list[str], check: Check, is_heading: Callable[[str], bool]
) -> bytes:
    """Put the sheets that are parts of one table below each other, each under its name."""
    parts = [name for name in sheets if name in serving or is_heading(name)]
    parts += [
        name
        for name in sheets
        if name not in parts and any(_is_like(sheets[name], sheets[part]) for part in parts)
    ]
    names = [name for name in sheets if name in parts]
    text = b"".join(name.encode(errors="replace") + b"\n" + sheets[name] for name in names)
    with error_context(f"with the sheets {', '.join(names)} one below another"):
        check(text)
    return text


def _passes(check: Check, text: bytes) -> bool:
    try:
        check(text)
    except InputError:
        return False
    return True


def _is_like(text: bytes, other: bytes) -> bool:
    """Tell whether most of a sheet's words are also in another."""
    first_line, _, rest = text.lstrip(b',"\n').partition(b"\n")
    if other.lstrip(b',"\n').startswith(first_line.rstrip(b",")):  # perhaps a title for them all
        text = rest
    words = _WORD.findall(text[:MB].lower())
    known = set(_WORD.findall(other[:MB].lower()))
    return 2 * sum(word in known for word in words) > len(words)
