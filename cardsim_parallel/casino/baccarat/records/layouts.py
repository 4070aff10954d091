"""Records in a sheet's cells: a row a shoe, a column a shoe, or bead plates.

Whichever way they lie, they are turned into lines that have a shoe each.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
    has_results,
    mostly_letters,
    read_results,
    word_results,
    words_of,
)
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, SPOILED, is_ruled, split_row
from cardsim_parallel.messages import advice

Layout: TypeAlias = Literal["rows", "columns", "bead-plate"]
Line: TypeAlias = tuple[int, str]  # its number, and its text

SAMPLE = 300  # lines, from which the layout is judged
PLATE_ROWS = 6
MOST_CELLS = 10**7  # that are held at once, to be read down their columns
_SHOE = re.compile(r"SHOE\W*(NO\W*)?(\d+|[A-Z])\W*|第\d+靴|슈\s*\d+")
_HAND = re.compile(r"(HAND|COUP|ROUND|局|핸드)\W*(NO\W*|NUMBER\W*)?(?P<number>\d*)\W*")


class _Row(NamedTuple):
    number: int
    cells: list[str]


class Sheet:
    """The lines of a file's records, from the first that has results.

    Attributes:
        has_header: Whether the line above them is a header, and not only a title.
    """

    def __init__(self, lines: Iterator[Line], above: str) -> None:
        """`above` is the last line before them, if any. All are in upper case."""
        sample = list(itertools.islice(lines, SAMPLE))
        self._lines = itertools.chain(sample, lines)
        self._delimiter = _delimiter_of([line for _, line in sample])
        self._header = split_row(above, self._delimiter)
        rows = [self._row(line) for line in sample]
        self._rows = [row for row in rows if any(map(_holds_results, row.cells))]
        # The columns before the hands, such as a date, a casino or a number.
        self._labels = min(map(_first_result, self._rows), default=0)
        self._shoe_columns = [i for i, name in enumerate(self._header) if _SHOE.fullmatch(name)]
        self._stated = self._stated_layout()
        self.has_header = self._stated is not None and self._is_headed()

    def shoes(self, layout: Layout | None, assumes_rows: bool) -> Iterator[Line]:
        """Give a line for each shoe, or else the lines as they stand.

        Args:
            layout: What the user has said.
            assumes_rows: Whether to take rows for shoes, where they could run either way.
        """
        if layout and self._stated not in (None, layout) and self._is_headed():
            raise InputError(
                f"its headings say that its layout is {self._stated}, and not {layout}"
            )
        layout = layout or self._stated
        if layout == "columns":
            return self._by_columns()
        if layout == "bead-plate":
            return self._by_plates()
        if layout is None and not assumes_rows and self._could_run_down():
            raise InputError(
                "its shoes could run along its rows or down its columns. Say which, with "
                f"{advice.option('layout')}: rows, columns or bead-plate; or head each shoe, as in "
                "Shoe 1"
            )
        if self._has_other_columns():
            return self._without_labels()
        return self._lines

    def _row(self, line: Line) -> _Row:
        number, text = line
        with error_context(f"line {number}"):
            return _Row(number, split_row(text, self._delimiter))

    def _is_headed(self) -> bool:
        return len(self._shoe_columns) > 1 or any(map(_HAND.fullmatch, self._header))

    def _stated_layout(self) -> Layout | None:
        """Give the layout that its headings, or the labels of its rows, show."""
        if len(self._shoe_columns) > 1:
            return "columns"
        hands = [found for found in map(_HAND.fullmatch, self._header) if found]
        if sum(bool(found["number"]) for found in hands) > 1:
            return "rows"
        labels = [cell for row in self._rows for cell in row.cells[: self._labels] if cell]
        if not labels or len(self._rows) < 2:
            return None
        names = self._header[: self._labels]
        numbers_hands = any(map(_HAND.fullmatch, [*names, *labels]))
        if numbers_hands and max(map(_length, self._rows)) > self._labels + 1:
            return "columns"
        return "rows"

    def _could_run_down(self) -> bool:
        """Tell whether its cells would look as they do, if its columns had been filled in turn."""
        rows = self._rows
        if len(rows) < 2 or any(len(_letters(cell) or "") > 1 for cell in rows[0].cells):
            return False
        lengths = [_length(row) for row in rows]
        first_row_ends_a_shoe = _letters(rows[0].cells[lengths[0] - 1]) in (END, BARE_E)
        if max(lengths) <= self._labels + 1 or first_row_ends_a_shoe:
            return False
        if any(not all(row.cells[self._labels : _length(row)]) for row in rows):
            return True
        # Below a column's end its cells are empty, so no row is longer than the one above.
        never_grow = lengths == sorted(lengths, reverse=True)
        _, most_alike = Counter(lengths).most_common(1)[0]
        top = lengths[:PLATE_ROWS]
        begins_as_plate = len(top) == PLATE_ROWS and top == sorted(top, reverse=True)
        return (never_grow and most_alike >= 3) or (begins_as_plate and top[0] - top[-1] <= 1)

    def _has_other_columns(self) -> bool:
        """Tell whether whole shoes follow columns that are more than their numbers."""
        labels = [cell for row in self._rows for cell in row.cells[: self._labels] if cell]
        is_table = len(self._rows) > 1 or sum(map(bool, self._header)) > self._labels
        is_even = len({_first_result(row) for row in self._rows}) == 1
        has_hands = any(len(_row_letters(row, self._labels)) > 1 for row in self._rows)
        may_be_hands = any(mostly_letters(cell) or SPOILED.fullmatch(cell) for cell in labels)
        if may_be_hands or not (is_table and is_even and has_hands):
            return False
        return self._labels > 1 or not all(plain_number(cell).isdigit() for cell in labels)

    def _without_labels(self) -> Iterator[Line]:
        for number, text in self._lines:
            cells = self._row((number, text)).cells
            if any(map(_holds_results, cells[: self._labels])):
                raise InputError(f"line {number} has results where the lines above have labels")
            if len(cells) <= self._labels and _letters(text) is not None:  # it only ends a shoe
                yield number, text
            elif cells != self._header:
                yield number, ",".join(cells[self._labels :])

    def _blocks(self) -> Iterator[list[_Row]]:
        """Yield the rows in blocks, between lines that head or end shoes."""
        block: list[_Row] = []
        cells = 0
        for line in self._lines:
            row = self._row(line)
            filled = [cell for cell in row.cells[self._labels :] if cell]
            is_mark = all(
                _SHOE.fullmatch(cell) or _letters(cell) in (END, BARE_E) for cell in filled
            )
            if is_ruled(line[1]):
                continue
            if is_mark or row.cells == self._header:
                yield block
                block = []
                continue
            block.append(row)
            cells += len(row.cells)
            if cells > MOST_CELLS:
                raise InputError(f"line {row.number} is past the limit of {MOST_CELLS:,} cells")
        yield block

    def _columns(self, rows: list[_Row]) -> Iterator[list[Line]]:
        """Yield each column's cells, from the top, with their lines."""
        width = max((len(row.cells) for row in rows), default=0)
        if width * len(rows) > MOST_CELLS:
            raise InputError(f"is past the limit of {MOST_CELLS:,} cells")
        for place in self._in_order(range(self._labels, width)):
            column = [(row.number, "".join(row.cells[place : place + 1])) for row in rows]
            is_headed_otherwise = len(self._shoe_columns) > 1 and place not in self._shoe_columns
            if not is_headed_otherwise or any(_holds_results(cell) for _, cell in column):
                yield column

    def _in_order(self, places: range) -> list[int]:
        """Sort the columns by their shoes' numbers, if the headings give each its own."""
        numbers = {}
        for place in self._shoe_columns:
            numbers[place] = int(re.sub(r"\D", "", self._header[place])[:18] or 0)
        if len(set(numbers.values())) < len(numbers):
            return list(places)
        return sorted(places, key=lambda place: numbers.get(place, math.inf))

    def _by_columns(self) -> Iterator[Line]:
        for block in self._blocks():
            for column in self._columns(block):
                yield from _shoe_of(column)

    def _by_plates(self) -> Iterator[Line]:
        """Read each plate down its columns. Plates lie one below another, or a column apart."""
        for block in self._blocks():
            if len(block) % PLATE_ROWS:
                raise InputError(
                    f"line {block[0].number} begins {len(block)} rows, but a bead plate has "
                    f"{PLATE_ROWS}"
                )
            for start in range(0, len(block), PLATE_ROWS):
                cells: list[Line] = []
                for column in self._columns(block[start : start + PLATE_ROWS]):
                    if any(cell for _, cell in column):
                        cells += column
                    else:
                        yield from _shoe_of(cells)
                        cells = []
                yield from _shoe_of(cells)


def _shoe_of(cells: list[Line]) -> Iterator[Line]:
    """Yield the line of a shoe whose hands are in these cells, if it has any."""
    letters = ""
    gap = 0  # the line of the first empty cell
    for number, cell in cells:
        if not cell:
            gap = gap or number
            continue
        if gap:
            raise InputError(f"line {gap} has an empty cell within a shoe; fill or remove it")
        read = read_results(number, cell)
        if len(read) > 1:
            raise InputError(
                f"line {number}: {excerpt(cell)} is not one hand, as each cell must be"
            )
        letters += read
    if has_results(letters):
        yield cells[0][0], " ".join(letters.rstrip(END + BARE_E)).replace(END, "END")


def _delimiter_of(lines: list[str]) -> str:
    for delimiter in DELIMITERS:
        if 2 * sum(delimiter in line for line in lines) > len(lines):
            return delimiter
    return SPACES


def _letters(cell: str) -> str | None:
    """Give a cell's results and ends of shoes; or None, if it holds anything else."""
    meanings = [word_results(word) for word in words_of(cell)]
    if None in meanings:
        return None
    return "".join(map(str, meanings))


def _holds_results(cell: str) -> bool:
    return has_results(_letters(cell) or "")


def _first_result(row: _Row) -> int:
    return next(place for place, cell in enumerate(row.cells) if _holds_results(cell))


def _row_letters(row: _Row, start: int) -> str:
    return "".join(_letters(cell) or "" for cell in row.cells[start:])


def _length(row: _Row) -> int:
    """Count its cells, up to the last that is filled."""
    return 1 + max(place for place, cell in enumerate(row.cells) if cell)
