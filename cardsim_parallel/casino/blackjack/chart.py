"""Strategy charts: a play for each hand against each of the dealer's cards.

A play is H, S or P; Dh or Ds (double, else hit or stand); Ph (split if doubling after it is
allowed, else hit); or Rh, Rs or Rp (surrender, else hit, stand or split).

Every plain row has all of its cells. A row for a case, such as "hard 14 if 4+ cards", has only
those that are exceptions.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from cardsim_parallel.casino.blackjack.totals import ACE_VALUE, VALUES
from cardsim_parallel.content import Sheet

Kind: TypeAlias = Literal["hard", "soft", "pair"]


class Case(NamedTuple):
    """What a hand must be, beyond its total, for an exception to hold."""

    doubles: int = 0  # at least, like `cards`
    is_free: bool = False
    bonus: str = ""  # the name of a combination that it can make
    cards: int = 0

    def __str__(self) -> str:
        parts = []
        if self.doubles == 1:
            parts.append("doubled")
        elif self.doubles:
            parts.append(f"doubled {self.doubles}+ times")
        if self.is_free:
            parts.append("free")
        if self.bonus:
            parts.append(f"{self.bonus} possible")
        if self.cards:
            parts.append(f"{self.cards}+ cards")
        return " and ".join(parts)


PLAIN = Case()


class Row(NamedTuple):
    """The hands that share one row of a chart."""

    kind: Kind
    number: int  # the total, or the value of each card of a pair
    case: Case = PLAIN

    def __str__(self) -> str:
        if self.kind == "pair":
            return self._with_case(2 * card_letter(self.number))
        return self._with_case(f"{self.kind} {self.number}")

    @property
    def label(self) -> str:
        """As players write it: 16, A8 or TT."""
        if self.kind == "soft" and self.number > 12:
            return self._with_case(f"A{card_letter(self.number - ACE_VALUE)}")
        if self.kind == "hard":
            return self._with_case(str(self.number))
        return str(self)

    @property
    def plain(self) -> "Row":
        return Row(self.kind, self.number)

    def _with_case(self, hand: str) -> str:
        if self.case == PLAIN:
            return hand
        return f"{hand} if {self.case}"


Chart: TypeAlias = dict[tuple[Row, int], str]  # by row and dealer's card

NUMBERS: dict[Kind, range] = {"hard": range(4, 22), "soft": range(12, 22), "pair": VALUES}
ROWS = [Row(kind, number) for kind, numbers in NUMBERS.items() for number in numbers]


def card_letter(value: int) -> str:
    """Write a card's value as one character: 2 to 9, T or A."""
    return {10: "T", ACE_VALUE: "A"}.get(value, str(value))


def exception_rows(places: Iterable[tuple[Row, int]]) -> list[Row]:
    """List the rows for cases, among a chart's cells: for ordinary bets, free ones, and doubled."""

    def place(row: Row) -> tuple[object, ...]:
        return row.case.doubles, row.case.is_free, ROWS.index(row.plain), row.case

    return sorted({row for row, _ in places if row.case != PLAIN}, key=place)


def chart_sheet(chart: Chart) -> Sheet:
    """Lay a chart out with a row for each hand and a column for each of the dealer's cards."""
    rows = []
    for row in ROWS + exception_rows(chart):
        plays = [chart.get((row, up), "") for up in VALUES]
        rows.append([str(row), *plays])
    return Sheet(["hand", *map(card_letter, VALUES)], rows)
