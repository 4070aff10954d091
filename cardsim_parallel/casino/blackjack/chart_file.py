"""Reading a strategy chart as people save it: a header of dealer cards, then a row a hand."""

import contextlib
import io
import re
from typing import NamedTuple

from cardsim_parallel.casino.blackjack.chart import ROWS, Chart, Kind, Row, card_letter
from cardsim_parallel.casino.blackjack.chart_words import (
    AS_TOTAL,
    CARDS,
    AmbiguousLabel,
    read_dealer,
    read_label,
    read_play,
)
from cardsim_parallel.casino.blackjack.rules import ACE_VALUE, VALUES
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.textfiles import DELIMITERS, cells, numbered_lines

MOST_FAULTS = 6  # in one message
MOST_ROWS = 1000
SPACES = " "  # as a delimiter: cells that are lined up
# If a chart stops short of these, they are played so. A gap in the middle is a fault.
LOW_ENDS = [*(Row("hard", total) for total in range(4, 9)), Row("soft", 12)]
HIGH_ENDS = [
    *(Row("hard", total) for total in range(17, 22)),
    *(Row("soft", x) for x in (19, 20, 21)),
]
NEVER_SPLIT = [Row("pair", 5), Row("pair", 10)]


class _Header(NamedTuple):
    delimiter: str
    columns: dict[int, int]  # the dealer's card over each column of plays


def read_chart(content: bytes) -> Chart:
    reader = _Reader()
    for number, line in numbered_lines(io.BytesIO(content)):
        with error_context(f"line {number}"):
            reader.read(f"line {number}", line.lower())
    return reader.chart()


class _Reader:
    def __init__(self) -> None:
        self.cells: Chart = {}
        self.header: _Header | None = None
        self.section: Kind = "hard"
        self.rows = 0
        self.faults: list[str] = []
        self.doubts: list[str] = []  # such as "soft 8": an impossible row, unless a row is missing

    def read(self, where: str, line: str) -> None:
        if header := _header(line):
            self.header, self.section = header, _section(line) or self.section
            return
        label, plays = _label_and_plays(line, self.header) if self.header else ("", [])
        if not self.header or not self._is_row(label, plays[: len(self.header.columns)]):
            self.section = _section(line) or self.section  # a title, a section's name or a note
            return
        if (rows := self.rows + 1) > MOST_ROWS:
            raise InputError(f"is past the limit of {MOST_ROWS:,} rows")
        self.rows, ups = rows, list(self.header.columns.values())
        if min(self.header.columns) > 1:  # a column of sections, each named on its first row
            self.section = _section(label) or self.section
        try:
            if any(map(read_play, plays[len(ups) : len(ups) + 1])):
                raise InputError("has more plays than the header has dealer cards")
            for row in read_label(label, self.section):
                for up, text in zip(ups, plays, strict=False):
                    self._enter(where, row, up, text)
        except AmbiguousLabel as doubt:
            self.doubts.append(f"{where}: {doubt}")
        except InputError as fault:
            self.faults.append(f"{where}: {fault}")

    def chart(self) -> Chart:
        if not self.header:
            raise InputError(
                "has no header of dealer cards; begin with a row such as hand,2,3,...,10,A"
            )
        given = {row for row, _ in self.cells}
        for row in set(ROWS) - given:
            numbers = [other.number for other in given if other.kind == row.kind] or [row.number]
            if row in LOW_ENDS and row.number < min(numbers):
                self.cells |= {(row, up): "H" for up in VALUES}
            elif row in HIGH_ENDS and (row.number > max(numbers) or row.number == 21):
                self.cells |= {(row, up): "S" for up in VALUES}
            elif row in NEVER_SPLIT and not self.doubts:
                self.cells |= {(row, up): AS_TOTAL for up in VALUES}
        if missing := [str(row) for row in ROWS if (row, ACE_VALUE) not in self.cells]:
            self.faults = [
                *self.doubts,
                *self.faults,
                f"has no row for {', '.join(missing)}; add them",
            ]
        if self.faults:
            more = len(self.faults) - MOST_FAULTS
            raise InputError(
                "\n".join(self.faults[:MOST_FAULTS] + [f"and {more} more"] * (more > 0))
            )
        return {
            (row, up): self.cells[_total_of(row), up] if cell == AS_TOTAL else cell
            for (row, up), cell in self.cells.items()
        }

    def _is_row(self, label: str, plays: list[str]) -> bool:
        filled = [text for text in plays if text]
        known = sum(read_play(text) is not None for text in filled)
        if 2 * known > len(plays) or 2 * sum(len(text) <= 3 for text in filled) > len(plays) + 4:
            return bool(known) or bool(re.search(r"\w", "".join(filled)))  # not a ruled line
        with contextlib.suppress(InputError):  # a short row, or one in a code that we do not know
            read_label(label, self.section)
            return bool(filled) and (known == len(filled) or len(filled) == len(plays))
        return False

    def _enter(self, where: str, row: Row, up: int, text: str) -> None:
        cell, fault = read_play(text), None
        if (
            cell == "Rh"
            and row.kind == "hard"
            and row.number >= 17
            and text != "r"
            and "h" not in text
        ):
            cell = "Rs"  # nobody who writes only "surrender" there means to hit 17
        if cell is None:
            fault = f"is {excerpt(text)}" if text else "is empty"
            fault += "; write H, S, P, D, Ds, Ph, R, Rs or Rp"
        elif row.kind != "pair" and cell in ("P", "Ph", "Rp", AS_TOTAL):
            fault = f"is {excerpt(text)}, but only a pair can be split"
        elif self.cells.get((row, up), cell) not in (cell, ""):
            fault = (
                f"is {cell} here, and {self.cells[row, up]} on an earlier line or in another column"
            )
        self.cells.setdefault((row, up), cell or "")
        if fault:
            self.faults.append(f"{where}: {row} against {card_letter(up)} {fault}")


def _total_of(pair: Row) -> Row:
    return Row("soft", 12) if pair.number == ACE_VALUE else Row("hard", 2 * pair.number)


def _header(line: str) -> _Header | None:
    for delimiter in (*DELIMITERS, "|", SPACES):
        row = line.split() if delimiter == SPACES else cells(line, delimiter)
        columns = {i: up for i, cell in enumerate(row) if (up := read_dealer(cell))}
        others = sorted(up for up in columns.values() if up != 10)  # J, Q and K may have columns
        if others == [up for up in VALUES if up != 10] and 10 in columns.values():
            # With no corner cell over the labels, every column is one further on.
            shift = 1 - min(columns) if delimiter == SPACES else min(columns) == 0
            return _Header(delimiter, {i + shift: up for i, up in columns.items()})
        mostly_cards = 2 * len(columns) > sum(map(bool, row)) + 2
        if mostly_cards and len(set(columns.values())) > len(VALUES) // 2:
            raise InputError("a header needs each dealer card once: 2 to 10 (or T), and A (or 11)")
    return None


def _label_and_plays(line: str, header: _Header) -> tuple[str, list[str]]:
    """A cell for each of the header's columns, and then the cell after the last."""
    first, last = min(header.columns), max(header.columns)
    if header.delimiter == SPACES:
        row = re.split(r"\s{2,}|\t", line.strip())  # which lets a play be several words
        if len(row) <= len(header.columns) or not all(map(read_play, row[1 : last + 1])):
            words = line.split()  # the label may be several words
            start = next((i for i in range(1, len(words)) if read_play(words[i])), 1)
            row = [" ".join(words[:start]), *words[start:]]
    else:
        row = cells(line, header.delimiter)
        if len(row) > first and row[first] in CARDS and row[first - 1] in CARDS:
            row[first - 1 : first + 1] = [",".join(row[first - 1 : first + 1])]  # an unquoted A,7
    row += [""] * (last + 2 - len(row))
    return " ".join(row[:first]).strip(), [row[i] for i in (*header.columns, last + 1)]


def _section(line: str) -> Kind | None:
    words: dict[Kind, str] = {"hard": "hard", "soft": "soft", "pair": "pair|split"}
    named = [kind for kind, pattern in words.items() if re.search(rf"\b({pattern})", line)]
    # The rules in a title or a note, such as "hits soft 17, double after split", open no section.
    is_rule = re.search(r"soft.?17|after split|split aces|=", line)
    return named[0] if len(named) == 1 and not is_rule else None
