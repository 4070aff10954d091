"""The cards in an exported CSV file, which plays again as a cards file."""

from collections.abc import Iterable, Iterator

from cardsim_parallel.casino.cards.shoes import Holding, Shoes
from cardsim_parallel.casino.cards.text import card_words
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.textfiles import DELIMITERS, cells, plain_number

WHOLE_SHOE = "cards"  # the column that has it, on a shoe's first row
SIDES = ("player_cards", "banker_cards")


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
        for delimiter in filter(line.__contains__, DELIMITERS):
            names = [name.lower().replace(" ", "_") for name in cells(line, delimiter)]
            if {"shoe", WHOLE_SHOE} <= {*names} or {"shoe", *SIDES} <= {*names}:
                return cls(names, delimiter)
            if "trip" in names and {"system", "ending"} & {*names}:
                raise InputError("is an export of trips, which has no cards; export a plain run")
        return None

    def shoes(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, Holding]]:
        """Each shoe's first line, its cards as text, and whether they are the whole shoe."""
        shoes: dict[str, tuple[int, list[dict[str, str]]]] = {}
        last = None
        for number, line in lines:
            with error_context(f"line {number}"):
                row = dict.fromkeys(self.names, "")
                row |= dict(zip(self.names, cells(line, self.delimiter), strict=False))
                if not any(row.values()):
                    continue
                if not (shoe := plain_number(row["shoe"])).isdigit():
                    raise InputError("has no number in its shoe column")
                if shoe != last and shoe in shoes:
                    raise InputError(f"goes back to shoe {shoe}; sort the rows by shoe and hand")
                rows, last = shoes.setdefault(shoe, (number, []))[1], shoe
                if not row.get(WHOLE_SHOE) and not (rows and rows[0].get(WHOLE_SHOE)):
                    row["in order"] = _hand_in_order(row, len(rows) + 1)
                elif rows and row.get(WHOLE_SHOE):
                    raise InputError(
                        f"gives the cards of shoe {shoe} again, or not on its first row"
                    )
                rows.append({key: row.get(key, "") for key in (WHOLE_SHOE, "in order")})
        for number, rows in shoes.values():
            if rows[0][WHOLE_SHOE]:
                yield number, rows[0][WHOLE_SHOE], "shoes"
            else:
                yield number, " ".join(row["in order"] for row in rows), "hands"


def _hand_in_order(row: dict[str, str], due: int) -> str:
    """A hand of baccarat, as its cards left the shoe."""
    player, banker = (card_words(row.get(side, "")) for side in SIDES)
    if not {len(player), len(banker)} <= {2, 3}:
        raise InputError(f"needs the shoe under {WHOLE_SHOE}, or two or three cards for each side")
    if plain_number(row.get("hand", str(due))) != str(due):
        raise InputError(f"should be hand {due} of its shoe; give every hand, in order")
    return " ".join([player[0], banker[0], player[1], banker[1], *player[2:], *banker[2:]])
