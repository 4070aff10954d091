"""Strategy charts: a play for each hand against each of the dealer's cards.

A play is H, S or P; Dh or Ds (double, else hit or stand); Ph (split if doubling after it is
allowed, else hit); or Rh, Rs or Rp (surrender, else hit, stand or split).
"""

from typing import Literal, NamedTuple, TypeAlias

from cardsim_parallel.casino.blackjack.rules import ACE_VALUE, VALUES
from cardsim_parallel.content import Sheet

Kind: TypeAlias = Literal["hard", "soft", "pair"]


class Row(NamedTuple):
    """The hands that share one row of a chart."""

    kind: Kind
    number: int  # the total, or the value of each card of a pair

    def __str__(self) -> str:
        if self.kind == "pair":
            letter = card_letter(self.number)
            return letter + letter
        return f"{self.kind} {self.number}"

    @property
    def label(self) -> str:
        """As players write it: 16, A8 or TT."""
        if self.kind == "soft" and self.number > 12:
            return f"A{card_letter(self.number - ACE_VALUE)}"
        if self.kind == "hard":
            return str(self.number)
        return str(self)


Chart: TypeAlias = dict[tuple[Row, int], str]  # by row and dealer's card

NUMBERS: dict[Kind, range] = {"hard": range(4, 22), "soft": range(12, 22), "pair": VALUES}
ROWS = [Row(kind, number) for kind, numbers in NUMBERS.items() for number in numbers]


def card_letter(value: int) -> str:
    """Write a card's value as one character: 2 to 9, T or A."""
    return {10: "T", ACE_VALUE: "A"}.get(value, str(value))


def chart_sheet(chart: Chart) -> Sheet:
    """Lay a chart out with a row for each hand and a column for each of the dealer's cards."""
    rows = []
    for row in ROWS:
        plays = [chart[row, up] for up in VALUES]
        rows.append([str(row), *plays])
    return Sheet(["hand", *map(card_letter, VALUES)], rows)
