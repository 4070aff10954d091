"""Records under a header: a row a hand, or a row a shoe."""

import re
from collections.abc import Iterator

from cardsim_parallel.casino.baccarat.records.words import BARE_E, END, Header, read_results
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.numbers import plain_number

REMEMBERED_SHOES = 100_000  # enough to notice rows out of order, in bounded memory
LONGEST_SHOE = 104  # hands, from eight decks
# What a spreadsheet shows for an error, for a narrow column, or for a number whose digits it lost.
_SPOILED = re.compile(r"#+|#[A-Z/0_]+[!?]|#N/A|ERR:\d+|\d[.,]?\d*E\+\d+")


def read_rows(lines: Iterator[tuple[int, str]], header: Header) -> Iterator[tuple[int, str]]:
    """Each row's results, with an END wherever a shoe ends."""
    rows = _Rows(header)
    for number, line in lines:
        yield number, rows.read(number, line)
    if header.shoe is None and not rows.ends and rows.hands > LONGEST_SHOE:
        raise InputError(
            f"has no shoe column, and nothing marks where a shoe ends among its {rows.hands:,} "
            "hands; add a shoe column, number the hands from 1 in each shoe, or put END after each"
        )


class _Rows:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.shoe, self.last_hand = "", -1
        self.hands = 0  # in this shoe
        self.ends = 0
        self.number = 0  # of the line being read
        self._finished: set[str] = set()

    def read(self, number: int, line: str) -> str:
        header, self.number = self.header, number
        try:  # error_context would slow each of millions of rows
            row = header.cells(line)
        except InputError as error:
            raise InputError(f"line {number} {error}") from None
        filled = list(filter(None, row))
        if (
            not filled
            or [cell.upper() for cell in row] == header.names
            or not re.search(r"\w", line)
        ):
            return ""
        assert header.winner is not None
        # Under a last column, a whole shoe may be spread over further cells.
        spread = header.hand is None and not any(header.names[header.winner + 1 :])
        text = ",".join(row[header.winner :]) if spread else row[header.winner]
        results = (
            read_results(number, text.upper())
            if text or len(filled) > 1
            else _only_a_mark(number, filled[0].upper())
        )
        if results and not results.strip(END + BARE_E):
            self._end_shoe()
            return results
        hand = self._hand(row)
        several = len(results.rstrip(END + BARE_E)) > 1
        ended = (
            self._ends_by_number(hand)
            if header.shoe is None
            else self._ends_by_name(row[header.shoe], hand, several)
        )
        if ended:
            self._end_shoe()
        if hand is not None:
            if hand <= self.last_hand:
                raise InputError(
                    f"line {number}: hand {hand} comes after hand {self.last_hand}; sort the rows "
                    "by shoe and hand"
                )
            self.last_hand = hand
        if not results:
            raise InputError(f"line {number} has no winner; fill it in")
        if several and header.shoe is None and header.hand is None and not self.hands:
            self._end_shoe()
            return results + END  # a row a shoe
        if several and (self.hands or header.hand is not None):
            raise InputError(
                f"line {number} adds several results to shoe {excerpt(self.shoe)}; write a row a "
                "hand, or a row a shoe with a number of its own"
            )
        self.hands += len(results)
        return END * ended + results

    def _hand(self, row: list[str]) -> int | None:
        if self.header.hand is None:
            return None
        cell = plain_number(row[self.header.hand], due=[self.last_hand + 1])
        if re.fullmatch(r"[0-9]{1,18}", cell):
            return int(cell)
        if self.header.shoe is None:
            raise InputError(
                f"line {self.number}: the hand {excerpt(cell)} is not a number, and only those "
                "show where shoes end"
            )
        return None

    def _ends_by_number(self, hand: int | None) -> bool:
        return hand is not None and hand <= 1 and hand < self.last_hand

    def _ends_by_name(self, cell: str, hand: int | None, is_whole_shoe: bool) -> bool:
        earlier, due = self.shoe, []
        # Here two shoes that 1E+01 had made one would be noticed, so it is safe to take it for 10.
        if (hand is not None or is_whole_shoe) and re.fullmatch(r"[0-9]{1,18}", earlier):
            due = [int(earlier), int(earlier) + 1]
        shoe = plain_number(cell, due)
        if _SPOILED.fullmatch(shoe.upper()):
            raise InputError(
                f"line {self.number}: the shoe is {excerpt(cell)}, which a spreadsheet has "
                "spoiled; put its number back"
            )
        if not shoe and not earlier:
            raise InputError(f"line {self.number} has no shoe; fill it in")
        if shoe.upper() in ("", earlier.upper()) and (self.hands or not shoe or not earlier):
            return False  # an empty cell goes on with the shoe above
        # A name of another form, with the hands counting on, is a mistake and not a new shoe.
        is_typo = hand == self.last_hand + 1 > 1 and shoe.isdigit() != earlier.isdigit()
        is_typo = (
            is_typo or earlier.endswith(f" {shoe}") or shoe.endswith(f" {earlier}")
        )  # "about 1"
        if earlier and (is_typo or any(map(str.isdigit, earlier)) != any(map(str.isdigit, shoe))):
            raise InputError(
                f"line {self.number}: shoe {excerpt(shoe)} follows {excerpt(earlier)}; give every "
                "shoe a plain number, or none"
            )
        if len(self._finished) < REMEMBERED_SHOES:
            self._finished.add(earlier)
        if shoe in self._finished:
            raise InputError(
                f"line {self.number}: shoe {excerpt(shoe)} comes up again; sort the rows by shoe "
                "and hand, and give each shoe a number of its own"
            )
        self.shoe = shoe
        return True

    def _end_shoe(self) -> None:
        self.last_hand, self.hands, self.ends = -1, 0, self.ends + 1


def _only_a_mark(number: int, cell: str) -> str:
    """A row with one cell, outside the winner's column, may end a shoe."""
    try:
        results = read_results(number, cell)
    except InputError:
        return ""
    return "" if results.strip(END + BARE_E) else results
