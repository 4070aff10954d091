"""A study's grid as a table: a header of names, and then a row for each condition."""

import io
import re
from pathlib import Path
from typing import Any

from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, SPOILED, is_ruled, split_row
from cardsim_parallel.inputs.sheets import read_table
from cardsim_parallel.inputs.textfiles import CONFIG_MB, numbered_lines

LIMIT_MB = 4 * CONFIG_MB
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|[-+]?inf", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[-+]?[\d.]*\d,[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)
_SPACED = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d*)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")

Line = tuple[int, str]


def read_grid_file(path: Path) -> list[dict[str, Any]]:
    with error_context(path):
        return _conditions(read_table(path, LIMIT_MB, _conditions))


def _conditions(content: bytes) -> list[dict[str, Any]]:
    lines = [line for line in numbered_lines(io.BytesIO(content)) if not is_ruled(line[1])]
    delimiter, start = _layout(lines)
    header = split_row(lines[start][1], delimiter)
    columns: dict[str, list[Any]] = {}
    for name in filter(None, header):
        if name in columns:
            raise InputError(f"line {lines[start][0]} has two columns named {excerpt(name)}")
        columns[name] = []
    for number, line in lines[start + 1 :]:
        with error_context(f"line {number}"):
            cells = split_row(line, delimiter)
            cells += [""] * (len(header) - len(cells))
            for place, cell in enumerate(cells):
                if place < len(header) and header[place]:
                    columns[header[place]].append(_value(cell, header[place], delimiter))
                elif cell:
                    raise InputError(f"{excerpt(cell)} stands under no name")
    for values in columns.values():
        _make_whole_if_all_are(values)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _layout(lines: list[Line]) -> tuple[str, int]:
    """Find the delimiter, and the header's place: that of the first line as wide as the last."""
    if len(lines) < 2:
        raise InputError("needs a header of names, and then a row for each condition")
    for delimiter in DELIMITERS:
        if delimiter in lines[-1][1] and delimiter != SPACES:
            widths = [sum(map(bool, split_row(line, delimiter))) for _, line in lines]
            start = next(place for place, width in enumerate(widths) if width >= widths[-1])
            if start < len(lines) - 1:
                return delimiter, start
    return "\t", 0  # one column, whose commas are decimal ones


def _value(cell: str, name: str, delimiter: str) -> Any:
    if not cell:
        raise InputError(f"has nothing under {excerpt(name)}; fill it in")
    if SPOILED.fullmatch(cell.upper()) and not _NUMBER.fullmatch(cell.replace(",", ".")):
        raise InputError(f"{name} is {excerpt(cell)}, which is a spreadsheet's error")
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    text = cell.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
    if _SPACED.fullmatch(text):
        text = text.replace(" ", "")
    # Where semicolons part the cells, a point may part the thousands.
    with_commas = text.replace(".", ",") if delimiter == ";" else text
    is_garbled = _COMMA_NUMBER.fullmatch(text) and not _NUMBER.fullmatch(text.replace(",", "."))
    if _THOUSANDS.fullmatch(with_commas) or is_garbled:
        raise InputError(
            f"{name} is {excerpt(cell)}, which may or may not have thousands; write them with no "
            "separator of thousands, or add a decimal"
        )
    text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        return cell
    if cell.endswith("%"):
        return float(f"{float(text) / 100:.15g}")
    if re.fullmatch(r"[-+]?\d{1,300}", text):
        return int(text)  # with every digit, as a seed needs
    return float(text)


def _make_whole_if_all_are(values: list[Any]) -> None:
    """Give a column's numbers one type, in place. A spreadsheet does not tell 10 from 10.0."""
    places = [place for place, value in enumerate(values) if type(value) in (int, float)]
    are_whole = all(values[place] % 1 == 0 for place in places)
    for place in places:
        values[place] = int(values[place]) if are_whole else float(values[place])
