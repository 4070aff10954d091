"""What to show, as plain data. `report/` turns it into text, PNG and HTML."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.stats.estimate import Estimate

Numbers: TypeAlias = Sequence[float] | Array
Colour: TypeAlias = Literal["red", "blue", "green", "black"]
Style: TypeAlias = Literal["line", "faint", "points", "joined", "bars", "span"]
NOTE_WIDTH = 100  # to which text for the terminal is wrapped
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Table:
    """A table of text, for `Summary.tables`.

    Attributes:
        title: What stands above it.
        header: The name of each column.
        rows: The cells, already formatted.
        note: What stands below it.
        left: How many columns hold words. The rest hold numbers, and align to the right.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    left: int = 1


class ChartCell(NamedTuple):
    """One cell of a `ColourChart`, or one entry of its legend."""

    text: str
    colour: Literal["white", "yellow", "green", "blue", "red"]
    remarks: Sequence[str] = ()  # small lines below the text


@dataclass(frozen=True)
class ColourChart:
    """A card to print: blocks of coloured cells, each with a label for every row."""

    title: str
    columns: Sequence[str]
    blocks: Mapping[str, Mapping[str, Sequence[ChartCell]]]  # by block's name, then row's label
    legend: Sequence[ChartCell]
    note: str = ""


@dataclass(frozen=True)
class Sheet:
    """A CSV file."""

    header: Sequence[str]
    rows: Iterable[Sequence[object]]

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, object]]) -> Self:
        """Make a sheet from one row or more, each keyed by the same columns."""
        rest = iter(rows)
        first = next(rest)
        header = list(first)
        every_row = itertools.chain([first], rest)
        return cls(header, (list(row.values()) for row in every_row))


@dataclass(frozen=True)
class Series:
    """One line, or one set of points or bars, in a `Panel`.

    `low` and `high` are a band around a line, or error bars on points and bars. A "span"
    is a thick line with a mark at each point. `width` is that of a bar.
    """

    x: Numbers
    y: Numbers
    label: str = ""
    style: Style = "line"
    low: Numbers | None = None
    high: Numbers | None = None
    colour: Colour | None = None
    width: float = 0.8

    @classmethod
    def of(cls, x: Numbers, estimates: Sequence[Estimate], label: str, style: Style) -> Self:
        """Plot estimates with their 95% intervals, in the units they are shown in."""
        lows = []
        values = []
        highs = []
        for estimate in estimates:
            low, value, high = estimate.span
            lows.append(_plotted(low, estimate.percent))
            values.append(_plotted(value, estimate.percent))
            highs.append(_plotted(high, estimate.percent))
        return cls(x, values, label, style, lows, highs)


def _plotted(value: float | None, is_percent: bool) -> float:
    """Give a value in the units it is shown in, or NaN if it has no place on an axis."""
    if value is None or math.isinf(value):
        return math.nan
    if is_percent:
        return value * 100
    return value


@dataclass(frozen=True)
class Panel:
    """One pair of axes. `level` is a labelled horizontal line, such as an exact value."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    level: tuple[str, float] | None = None
    log_x: bool = False
    log_y: bool = False
    x_names: Sequence[str] = ()
    x_ticks: Sequence[float] = ()  # in place of round numbers


class Mark(NamedTuple):
    """One filled cell of a `Board`."""

    column: int
    row: int
    colour: Colour
    letter: str = ""
    ties: int = 0


@dataclass(frozen=True)
class Board:
    """A scoreboard: marks on a grid."""

    title: str
    shape: Literal["bead", "ring", "dot", "slash"]
    marks: Sequence[Mark]
    rows: int

    @property
    def columns(self) -> int:
        return max((mark.column + 1 for mark in self.marks), default=0)


@dataclass(frozen=True)
class Picture:
    """One PNG file, of panels or of boards."""

    name: str
    caption: str
    panels: Sequence[Panel] = ()
    boards: Sequence[Board] = ()
    footnote: str = ""  # drawn into the picture, for one that travels without its caption


@dataclass(frozen=True)
class Page:
    """An answer for the terminal, with its JSON twin."""

    data: dict[str, Any]
    parts: Sequence[str | Table | Board] = field(default=())
    picture: Picture | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """What report.html shows."""

    title: str
    warning: str
    sentence: str
    estimates: Table | None = None
    tables: Sequence[Table] = ()
    settings_note: str = ""
    settings: str = ""
    rules: str = ""
    sections: Sequence[Table | ColourChart] = ()  # before the pictures
    pictures: Sequence[Picture] = ()
    is_one_page: bool = False  # when it is printed


def counted(count: int, noun: str) -> str:
    """Write "1 shoe", or "2,000 shoes"."""
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {noun}s"


def percent(value: float | None, digits: int = 4, sign: str = "") -> str:
    """Write a share as a percentage, or None as "-". A `sign` of "+" marks positive ones too."""
    if value is None:
        return "-"
    return f"{100 * value:{sign}.{digits}f}%"


def number(value: float | None, digits: int = 2, sign: str = "") -> str:
    """Write a number with commas, or None as "-". A `sign` of "+" marks positive ones too."""
    if value is None:
        return "-"
    return f"{value:{sign},.{digits}f}"


def every_digit(value: float, sign: str = "") -> str:
    """Write an amount in full: 1999999 and 0.95, with no exponent and no trailing zeros."""
    rounded = Decimal(f"{value:.15g}")
    return f"{rounded:{sign}f}"


def amount(value: float) -> int | float:
    """Give money as people write it: 3, not 3.0."""
    if value == int(value):
        return int(value)
    return value


def one_line(text: str) -> str:
    """Spell out the control characters and lone surrogates of a user's text, as in \\r."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
