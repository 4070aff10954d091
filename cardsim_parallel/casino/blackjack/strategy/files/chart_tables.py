"""The first step in reading a chart: finding its tables and their rows, whichever way they lie."""

import io
import re
from dataclasses import dataclass, field

from cardsim_parallel.casino.blackjack.chart import Kind
from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import (
    Heading,
    read_heading,
    read_section,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_layouts import (
    CellList,
    Grid,
    HandRow,
    is_hand,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_transposed import MOST_LINES, turn_over
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    is_answer,
    meanings_of,
    mentions_play,
    read_dealers,
    split_at_versus,
)
from cardsim_parallel.casino.blackjack.totals import VALUES
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.rows import DELIMITERS, is_ruled, split_row
from cardsim_parallel.inputs.textfiles import every_line, is_comment

MOST_FILE_LINES = 2000
MOST_WORDS = 20_000  # ten times those of a chart with a row a cell
LONGEST_LINE = 5000  # characters, less any empty cells at its end


@dataclass
class Table:
    """The rows under one heading."""

    heading: Heading
    rows: list[tuple[HandRow, Kind]] = field(default_factory=list)  # each with its section


@dataclass
class Remarks:
    """What there is to say of a file. A fault refuses it."""

    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # faults only if a row is missing
    unused: list[str] = field(default_factory=list)  # lines that hold plays, and are passed over


def find_tables(content: bytes, remarks: Remarks) -> list[Table]:
    """Find every table in a chart's file."""
    lines = _lines(content)
    finder = _Finder(lines, is_transposed=False)
    # Pairs from 2 to A, against 2 to A, do not show which way they lie: they follow the rest.
    all_rows = sum(len(table.rows) for table in finder.tables)
    if 2 * finder.turned_rows > all_rows:
        finder = _Finder(lines, is_transposed=True)
    remarks.faults += finder.remarks.faults
    remarks.unused += finder.remarks.unused
    if not finder.layout:
        raise InputError(
            "has no header of dealer cards; begin with a row such as hand,2,3,...,10,A, or with "
            "hand,dealer,play for a row a cell"
        )
    return [table for table in finder.tables if table.rows]


def _lines(content: bytes) -> list[tuple[int, str]]:
    """Give the lines that may matter, in lower case, each after its number."""
    lines: list[tuple[int, str]] = []
    words = 0
    for number, line in every_line(io.BytesIO(content)):
        if is_ruled(line) or (is_comment(line) and read_heading(line.lower()) == Heading()):
            continue
        if len(line.rstrip(",;")) > LONGEST_LINE:
            raise InputError(f"line {number} is past the limit of {LONGEST_LINE:,} characters")
        if len(lines) == MOST_FILE_LINES:
            raise InputError(f"line {number} is past the limit of {MOST_FILE_LINES:,} rows")
        words += len(re.findall(r"[^\s,;|]+", line))
        if words > MOST_WORDS:
            raise InputError(f"line {number} is past the limit of {MOST_WORDS:,} cells and words")
        lines.append((number, line[:LONGEST_LINE].lower()))
    return lines


class _Finder:
    """Goes through a file's numbered lines, and gathers their rows into `tables`.

    `is_transposed` says that a table which could lie either way has a column for each hand.
    """

    def __init__(self, lines: list[tuple[int, str]], is_transposed: bool) -> None:
        self.is_transposed = is_transposed
        self.is_markdown = any(line.startswith("|") for _, line in lines)
        self.remarks = Remarks()
        self.turned_rows = 0
        self.layout: Grid | CellList | None = None
        self.section: Kind = "hard"
        self.table = Table(Heading())
        self.tables = [self.table]
        self.by_kind: dict[Heading, Table] = {}  # those that a column of kinds has opened
        place = 0
        while place < len(lines):
            with error_context(f"line {lines[place][0]}"):
                place += self._read(lines[place : place + MOST_LINES])

    def _read(self, lines: list[tuple[int, str]]) -> int:
        """Read the first line, or the table that begins there. Return how many lines that took."""
        number, line = lines[0]
        if is_comment(line):
            self._comment(line, lines[1:])
            return 1
        if isinstance(self.layout, CellList) and _is_row_of(self.layout, line):
            self._row(self.layout.split(line), [number], line)  # though A,7,9 looks like a header
            return 1
        turned = turn_over(lines, self.is_transposed)
        if turned:
            self._turned(turned.columns, turned.lines)
            return len(turned.lines)
        layout = _layout(lines)
        if layout:
            self._header(layout)
        elif self.layout:
            self._row(self.layout.split(line), [number], line)
        else:
            self._note(number, line)
        return 1

    def _comment(self, line: str, following: list[tuple[int, str]]) -> None:
        """Read a Markdown heading. In other files, a comment is one only just above a header."""
        heading = read_heading(line)
        is_above_header = bool(following) and bool(turn_over(following) or _layout(following))
        if self.is_markdown or (is_above_header and ":" not in line):
            self.section = heading.kind or self.section
            self._open(heading)
        elif heading.question and heading.is_sure:
            self._open(heading)

    def _turned(self, columns: list[list[str]], lines: list[int]) -> None:
        """Read each column of a table that was turned over as a header or a row."""
        self.layout = None
        self.turned_rows += len(columns) - 1
        for column in columns:
            grid = Grid.of(column, "\t", is_sure=self.layout is None)
            if grid:
                self._header(grid)
            elif self.layout:
                self._row(column, lines, " ".join(column))

    def _header(self, layout: Grid | CellList) -> None:
        """Begin a table under a header, whose other cells may hold its heading."""
        self.layout = layout
        if self.section == "pair" and self.table.rows:  # the pairs are over, unless it says so
            self.section = "hard"
        self.section = read_section(layout.title) or self.section
        self._open(read_heading(layout.title))

    def _open(self, heading: Heading) -> None:
        """Begin a table under a heading, or add to the heading of one that has no rows yet."""
        if heading.question and heading.is_sure and self.section == "pair":
            self.section = heading.kind or "hard"
        if self.table.rows:
            self.table = Table(heading)
            self.tables.append(self.table)
            self.by_kind = {}
        else:
            self.table.heading = self.table.heading.followed_by(heading)

    def _row(self, cells: list[str], lines: list[int], line: str) -> None:
        """Add a row to the current table, or read it as a note if it holds no plays.

        Args:
            cells: The row's cells.
            lines: The number of its line, or of each cell's line if the table was turned over.
            line: Its whole text.
        """
        assert self.layout
        try:
            row = self.layout.row(cells, lines)
        except InputError as fault:
            self.remarks.faults.append(f"line {lines[0]}: {fault}")
            return
        is_empty = row is not None and not any(cell.text for cell in row.cells)
        if row is None or (is_empty and read_heading(line).is_sure):
            self._note(lines[0], line)
            return
        if is_empty:  # perhaps a heading, such as "Soft 13-21"
            self.section = read_section(row.label) or self.section
        row = self._with_kind(row)
        self.table.rows.append((row, self.section))

    def _with_kind(self, row: HandRow) -> HandRow:
        """Move to the table that a row's kind names. It holds for later rows that name none."""
        if not row.kind:
            return row
        heading = read_heading(meanings_of("kinds").get(row.kind, row.kind))
        if not heading.is_sure:
            return row._replace(label=f"{row.kind} {row.label}")  # which is then refused by name
        if heading not in self.by_kind:
            # The heading above the header holds for all the rows under it.
            above = self.by_kind.setdefault(Heading(), Table(self.table.heading))
            self.by_kind[heading] = Table(above.heading.followed_by(heading))
            self.tables.append(self.by_kind[heading])
        self.table = self.by_kind[heading]
        self.section = heading.kind or self.section
        if heading.kind and not row.label.startswith(heading.kind):
            return row._replace(label=f"{heading.kind} {row.label}")
        return row

    def _note(self, number: int, line: str) -> None:
        """Read a title, a section's name or a note."""
        shown = excerpt(line.strip(",; "))
        if _is_stray_row(line):
            self.remarks.faults.append(
                f"line {number}: {shown} is under no header that fits it; put the dealer's cards "
                "above it, parted as its cells are"
            )
            return
        if _may_hold_plays(line) and not read_heading(line).is_sure:
            self.remarks.unused.append(f"line {number}, {shown}")
            if mentions_play(line):  # "Split 8s v 10" opens no section
                return
        section = read_section(line)
        heading = read_heading(line.strip(",;| \t"))
        self.section = section or self.section
        if section or heading != Heading():
            self._open(heading)


def _layout(lines: list[tuple[int, str]]) -> Grid | CellList | None:
    """Recognise the first line as a header."""
    found: list[Grid | CellList] = []
    _, first_line = lines[0]
    for delimiter in DELIMITERS:
        header = split_row(first_line, delimiter)
        if len(header) < 2:
            continue
        grid = Grid.of(header, delimiter)
        if grid and grid.is_whole:
            return grid
        # A note such as "Decks,6,8" resembles a header, so the rows below must bear one out.
        for layout in (grid, CellList.of(header, delimiter)):
            if layout and any(_is_row_of(layout, line) for _, line in lines[1:4]):
                found.append(layout)
    if found:
        return found[0]
    return None


def _is_row_of(layout: Grid | CellList, line: str) -> bool:
    try:
        return layout.row(layout.split(line), [0]) is not None
    except InputError:
        return False


def _is_stray_row(line: str) -> bool:
    """Tell whether a line is a hand and its plays, and nothing else."""
    for label, *rest in _readings(line):
        is_rule = label in ("s17", "h17") and len(rest) < len(VALUES)  # as in S17,yes
        are_codes = all(is_answer(cell) and not cell.isdigit() and len(cell) <= 3 for cell in rest)
        if are_codes and is_hand(label) and not is_rule and any(map(str.isalpha, rest)):
            return True
    return False


def _may_hold_plays(line: str) -> bool:
    """Tell whether a line that is in no table speaks of a hand's play, as a legend does not."""
    hand, dealers = split_at_versus(line)
    if mentions_play(line) or (dealers and is_hand(hand)):
        return True
    for label, *rest in _readings(line):
        plays = [cell for cell in rest if is_answer(cell)]
        if is_hand(label) and all(map(_is_answer_or_dealer, rest)):
            return True
        codes = [play for play in plays if len(play) <= 3]
        has_hand_or_code = re.search(r"\d", label) or len(codes) > 2
        if 2 * len(plays) > len(rest) and has_hand_or_code:
            return True
    return False


def _is_answer_or_dealer(cell: str) -> bool:
    """Tell whether a cell is a play or a mark, or begins with a dealer's card as 9,10,A does."""
    return is_answer(cell) or bool(read_dealers(cell.split(",")[0]))


def _readings(line: str) -> list[list[str]]:
    """Give a line's filled cells, by each delimiter that finds several."""
    readings = []
    for delimiter in DELIMITERS:
        filled = [cell for cell in split_row(line, delimiter) if cell]
        if len(filled) > 1:
            readings.append(filled)
    return readings
