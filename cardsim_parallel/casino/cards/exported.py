"""The cards in an exported CSV file, which plays again as a cards file."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from cardsim_parallel.casino.cards.shoes import Holding, Shoes
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, is_ruled, split_row

WHOLE_SHOE = "cards"  # the column that has it, on a shoe's first row
SIDES = ("player_cards", "banker_cards")

Row: TypeAlias = dict[str, str]
InOrder: TypeAlias = Callable[[str, str], list[str]]  # from those sides, the cards as dealt


def whole_shoe(shoes: Shoes, row: int, decks: int) -> str:
    """Nothing, if the run was itself played from the hands alone."""
    if shoes.from_file and shoes.from_file.holds != "shoes":
        return ""
    return " ".join(shoes.take(slice(row, row + 1)).names(decks))


class ExportedColumns:
    def __init__(self, names: list[str], delimiter: str) -> None:
        self.names, self.delimiter = names, delimiter

    @classmethod
    def of(cls, line: str) -> "ExportedColumns | None":
        """If the line is the header of an export."""
        for delimiter in DELIMITERS:
            if delimiter == SPACES or delimiter not in line:  # spaces part the cards in a cell
                continue
            names = [name.lower().replace(" ", "_") for name in split_row(line, delimiter)]
            if {"shoe", WHOLE_SHOE} <= {*names} or {"shoe", *SIDES} <= {*names}:
                return cls(names, delimiter)
            if "trip" in names and any(x == "system" or x.endswith("ending") for x in names):
                raise InputError("is an export of trips, which has no cards; export a plain run")
        return None

    def shoes(
        self, lines: Iterable[tuple[int, str]], in_order: InOrder | None
    ) -> Iterator[tuple[int, str, Holding]]:
        """Each shoe's first line, its cards as text, and whether they are the whole shoe."""
        seen = set()
        for shoe, group in itertools.groupby(self._rows(lines), lambda x: x[1]["shoe"]):
            (first, opening), *rest = rows = list(group)
            if shoe in seen:
                raise InputError(f"line {first} goes back to shoe {shoe}; sort by shoe and hand")
            seen.add(shoe)
            if again := [number for number, row in rest if row.get(WHOLE_SHOE)]:
                raise InputError(
                    f"line {again[0]}: {WHOLE_SHOE} belong on a shoe's first row alone"
                )
            if opening.get(WHOLE_SHOE):
                yield first, opening[WHOLE_SHOE], "shoes"
            else:
                yield first, " ".join(_cards_of_hands(rows, in_order)), "hands"

    def _rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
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


def _cards_of_hands(rows: list[tuple[int, Row]], in_order: InOrder | None) -> Iterator[str]:
    for due, (number, row) in enumerate(rows, start=1):
        with error_context(f"line {number}"):
            if not in_order or not all(map(row.get, SIDES)):
                raise InputError(
                    f"has nothing under {WHOLE_SHOE}, nor a hand under {' and '.join(SIDES)}"
                )
            if plain_number(row.get("hand", str(due)), [due]) != str(due):
                raise InputError(f"should be hand {due} of its shoe; give every hand, in order")
            cards = in_order(*(row[side] for side in SIDES))
        yield from cards
