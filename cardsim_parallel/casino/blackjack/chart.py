"""Strategy charts, and reading them as people save them."""

import io
import re
from typing import Literal, NamedTuple, TypeAlias

from cardsim_parallel.casino.blackjack.rules import ACE_VALUE, VALUES
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.textfiles import DELIMITERS, cells, numbered_lines
from cardsim_parallel.report.content import Sheet

Kind: TypeAlias = Literal["hard", "soft", "pair"]


class Row(NamedTuple):
    kind: Kind
    number: int  # the total, or the value of each card of a pair

    def __str__(self) -> str:
        return 2 * card_letter(self.number) if self.kind == "pair" else f"{self.kind} {self.number}"


Chart: TypeAlias = dict[tuple[Row, int], str]  # by row and dealer's card

NUMBERS: dict[Kind, range] = {"hard": range(4, 22), "soft": range(12, 22), "pair": VALUES}
ROWS = [Row(kind, number) for kind, numbers in NUMBERS.items() for number in numbers]
OBVIOUS = {Row("hard", 4): "H", Row("hard", 21): "S", Row("soft", 12): "H", Row("soft", 21): "S"}
CELLS = {cell.lower(): cell for cell in ("H", "S", "P", "Dh", "Ds", "Ph", "Rh", "Rs", "Rp")}
CELLS |= {"d": "Dh", "r": "Rh", "hit": "H", "stand": "S", "split": "P", "double": "Dh"}
CARDS = {str(value): value for value in VALUES} | dict.fromkeys("tjqk", 10)
CARDS |= dict.fromkeys(("a", "ace"), ACE_VALUE)
_CARD = r"(10|[2-9tjqka])"


def card_letter(value: int) -> str:
    return {10: "T", ACE_VALUE: "A"}.get(value, str(value))


def chart_sheet(chart: Chart) -> Sheet:
    rows = [[str(row), *(chart[row, up] for up in VALUES)] for row in ROWS]
    return Sheet(["hand", *map(card_letter, VALUES)], rows)


def read_chart(content: bytes) -> Chart:
    chart: Chart = {}
    columns: dict[int, int] = {}  # the dealer's card over each
    delimiter = ","
    section: Kind = "hard"
    for number, line in numbered_lines(io.BytesIO(content)):
        with error_context(f"line {number}"):
            line = line.lower()
            if header := _header(line):
                delimiter, columns = header
                section = _section(line) or section
                continue
            row = cells(line, delimiter)
            if not columns or not _holds_plays(row, min(columns)):
                section = _section(line) or section
                continue
            first = min(columns)
            if _is_split_label(row, first):
                row[first - 1 : first + 1] = [",".join(row[first - 1 : first + 1])]
            row += [""] * (max(columns) + 1 - len(row))
            if len(row) > max(columns) + 1 and row[max(columns) + 1] in CELLS:
                raise InputError("has more plays than the header has dealer cards")
            for hand in read_label(" ".join(row[:first]), section):
                for column, up in columns.items():
                    _enter(chart, hand, up, row[column])
    if not columns:
        raise InputError(
            "has no header of dealer cards; begin with a row such as hand,2,3,...,10,A"
        )
    chart = {(row, up): cell for row, cell in OBVIOUS.items() for up in VALUES} | chart
    if missing := [str(row) for row in ROWS if (row, ACE_VALUE) not in chart]:
        raise InputError(f"has no row for {', '.join(missing)}; add them")
    return chart


def read_label(label: str, section: Kind = "hard") -> list[Row]:
    """The rows that a label stands for. A bare number takes its kind from its section."""
    text = " ".join(label.lower().replace("\N{EN DASH}", "-").split())
    if row := _one_row(text, section):
        return [row]
    ends: tuple[Row | None, Row | None] = (None, None)
    if found := re.fullmatch(r"(.+?) ?(?:\+|(?:or|and) (?:more|up|higher|over))|>= ?(.+)", text):
        low = _one_row(found[1] or found[2], section)
        ends = low, low and Row(low.kind, NUMBERS[low.kind][-1])
    elif found := re.fullmatch(r"(.+?) ?(?:-|(?:or|and) (?:less|lower|under))|<= ?(.+)", text):
        high = _one_row(found[1] or found[2], section)
        ends = high and Row(high.kind, NUMBERS[high.kind][0]), high
    elif found := re.fullmatch(r"(.+?) ?(?:-|to) ?(.+)", text):
        low = _one_row(found[1], section)
        ends = low, low and _one_row(found[2], low.kind)
    low, high = ends
    if low and high and low.kind == high.kind:
        numbers = sorted((low.number, high.number))
        return [Row(low.kind, number) for number in range(numbers[0], numbers[1] + 1)]
    raise InputError(
        f"{excerpt(label.strip())} is not a hand; write 16, 17+, 5-8, A7, soft 18 or 8,8 "
        "(a spreadsheet turns 5-8 into a date, but leaves hard 5-8 alone)"
    )


def _one_row(text: str, section: Kind) -> Row | None:
    row = None
    if found := re.fullmatch(rf"(?:pair )?{_CARD} ?[,/ -]? ?{_CARD}", text):
        low, high = sorted((CARDS[found[1]], CARDS[found[2]]))
        if low == high:
            return Row("pair", low)
        if high == ACE_VALUE:
            return Row("soft", high + low)
    if found := re.fullmatch(r"(?:p|pair|pair of) ?(10|11|[2-9ta])s?", text):
        return Row("pair", CARDS[found[1]])
    if found := re.fullmatch(r"(h|hard|s|soft)? ?([0-9]{1,2})", text):
        kind: Kind = section if not found[1] else "hard" if found[1][0] == "h" else "soft"
        row = Row(kind, int(found[2]))
        # s8 is a soft A,8 to some tools and a split 8,8 to others; 8 under Pairs is 8,8 or 4,4.
        if kind == "pair" or (kind == "soft" and row.number < 12):
            raise InputError(
                f"the label {excerpt(text)} is ambiguous; write hard 8, A8, soft 19 or 8,8"
            )
    return row if row in ROWS else None


def _header(line: str) -> tuple[str, dict[int, int]] | None:
    for delimiter in DELIMITERS:
        row = cells(line, delimiter)
        columns = {i: CARDS[cell] for i, cell in enumerate(row) if cell in CARDS}
        if sorted(columns.values()) == list(VALUES):
            shift = min(columns) == 0  # no corner cell stands over the labels
            return delimiter, {i + shift: value for i, value in columns.items()}
        if len(columns) > len(VALUES) // 2:
            raise InputError("a header needs each dealer card once: 2 to 10 (or T), and A (or 11)")
    return None


def _section(line: str) -> Kind | None:
    words: dict[Kind, str] = {"hard": "hard", "soft": "soft", "pair": "pair|split"}
    named = [kind for kind, pattern in words.items() if re.search(rf"\b({pattern})", line)]
    # The rules in a title or a note, such as "hits soft 17, double after split", open no section.
    is_rule = re.search(r"soft.?17|after split|split aces|=", line)
    return named[0] if len(named) == 1 and not is_rule else None


def _holds_plays(row: list[str], first: int) -> bool:
    """Titles, sections and legends have few cells, and no label that names a hand."""
    filled = [cell for cell in row[first:] if cell]
    names_a_hand = re.search(r"\d|^[at],?[at]$", "".join(row[:first]))
    if names_a_hand and any(cell in CELLS for cell in filled):
        return True
    return sum(len(cell) <= 3 or cell in CELLS for cell in filled) > len(VALUES) // 2


def _is_split_label(row: list[str], first: int) -> bool:
    """A,7 or 8,8 without quotes, in a file of commas."""
    return row[first] in CARDS and bool(re.fullmatch(_CARD, row[first - 1]))


def _enter(chart: Chart, row: Row, up: int, text: str) -> None:
    where = f"{row} against {card_letter(up)}"
    cell = CELLS.get(text.replace("/", ""))
    if cell is None:
        found = f"is {excerpt(text)}" if text else "is empty"
        raise InputError(f"{where} {found}; write H, S, P, D, Ds, Ph, R, Rs or Rp")
    if "p" in cell.lower() and row.kind != "pair":
        raise InputError(f"{where} is {cell}, but only a pair can be split")
    if chart.setdefault((row, up), cell) != cell:
        raise InputError(f"{where} is {cell} here, and {chart[row, up]} on an earlier line")
