"""The cards in an exported CSV file, which plays again as a cards file."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import Holding, Shoes
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, is_ruled, split_row

WHOLE_SHOE = "cards"  # the column that has it, on a shoe's first row
SIDES = ("player_cards", "banker_cards")

Row: TypeAlias = dict[str, str]
InOrder: TypeAlias = Callable[[str, str], list[str]]  # from those sides, the cards as dealt


def whole_shoe(shoes: Shoes, row: int, pack: Pack) -> str:
    """Write every card of the shoe in this row; or nothing, if its file had the hands alone."""
    if shoes.from_file and shoes.from_file.holds != "shoes":
        return ""
    shoe = shoes.take(slice(row, row + 1))
    return " ".join(shoe.names(pack))


class ExportedColumns:
    """The header of an exported file, by which its rows are read."""

    def __init__(self, names: list[str], delimiter: str) -> None:
        self.names = names
        self.delimiter = delimiter

    @classmethod
    def of(cls, line: str) -> "ExportedColumns | None":
        """Read a line as the header of an export. None if it is not one."""
        for delimiter in DELIMITERS:
            if delimiter == SPACES or delimiter not in line:  # spaces part the cards in a cell
                continue
            names = [name.lower().replace(" ", "_") for name in split_row(line, delimiter)]
            has_cards = WHOLE_SHOE in names or all(side in names for side in SIDES)
            if "shoe" in names and has_cards:
                return cls(names, delimiter)
            has_systems = any(name == "system" or name.endswith("ending") for name in names)
            if "trip" in names and has_systems:
                raise InputError("is an export of trips, which has no cards; export a plain run")
        return None

    def shoes(
        self, lines: Iterable[tuple[int, str]], in_order: InOrder | None
    ) -> Iterator[tuple[int, str, Holding]]:
        """Yield each shoe's first line, its cards as text, and whether they are the whole shoe."""
        seen = set()
        for shoe, group in itertools.groupby(self._rows(lines), _shoe_of):
            rows = list(group)
            first_line, first_row = rows[0]
            if shoe in seen:
                raise InputError(
                    f"line {first_line} goes back to shoe {shoe}; sort by shoe and hand"
                )
            seen.add(shoe)
            for number, row in rows[1:]:
                if row.get(WHOLE_SHOE):
                    raise InputError(
                        f"line {number}: {WHOLE_SHOE} belong on a shoe's first row alone"
                    )
            if first_row.get(WHOLE_SHOE):
                yield first_line, first_row[WHOLE_SHOE], "shoes"
            else:
                yield first_line, " ".join(_cards_of_hands(rows, in_order)), "hands"

    def _rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
        """Yield the number of each line that holds anything, and its cells by column."""
        shoe = 0
        for number, line in lines:
            with error_context(f"line {number}"):
                row = dict(zip(self.names, split_row(line, self.delimiter), strict=False))
                if is_ruled(line) or not any(row.values()):
                    continue
                row["shoe"] = plain_number(row.get("shoe", ""), due=[shoe, shoe + 1])
                if not re.fullmatch(r"[0-9]{1,30}", row["shoe"]):
                    raise InputError("has no number in its shoe column")
                shoe = int(row["shoe"])
            yield number, row


def _shoe_of(numbered_row: tuple[int, Row]) -> str:
    _, row = numbered_row
    return row["shoe"]


def _cards_of_hands(rows: list[tuple[int, Row]], in_order: InOrder | None) -> Iterator[str]:
    """Yield the cards of one shoe's hands, in the order in which they were dealt."""
    for due, (number, row) in enumerate(rows, start=1):
        with error_context(f"line {number}"):
            if not in_order or not all(row.get(side) for side in SIDES):
                raise InputError(
                    f"has nothing under {WHOLE_SHOE}, nor a hand under {' and '.join(SIDES)}"
                )
            hand = plain_number(row.get("hand", str(due)), [due])
            if hand != str(due):
                raise InputError(f"should be hand {due} of its shoe; give every hand, in order")
            player, banker = (row[side] for side in SIDES)
            cards = in_order(player, banker)
        yield from cards
