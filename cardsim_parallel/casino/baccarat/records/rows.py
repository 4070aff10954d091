"""Records under a header: a row a hand, or a row a shoe."""

import re
from collections.abc import Iterator

from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
    Header,
    has_results,
    read_results,
)
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import SPOILED

REMEMBERED_SHOES = 100_000  # enough to notice rows out of order, in bounded memory
LONGEST_SHOE = 104  # hands, from eight decks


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
    """Reads rows in turn, and keeps track of which shoe and hand they have come to."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.shoe = ""  # as the shoe column names it
        self.last_hand = -1  # as the hand column numbers it; -1 before the shoe's first
        self.hands = 0  # in this shoe
        self.ends = 0  # of shoes, so far
        self.number = 0  # of the line being read
        self._finished: set[str] = set()

    def read(self, number: int, line: str) -> str:
        """Read line `number`: its results, with an END on whichever side a shoe ends."""
        header = self.header
        self.number = number
        try:  # error_context would slow each of millions of rows
            row = header.cells(line)
        except InputError as error:
            raise InputError(f"line {number} {error}") from None
        if self._is_filler(row, line):
            return ""
        results = self._results(row)
        if results and not has_results(results):  # the row only marks the end of a shoe
            self._end_shoe()
            return results
        hand = self._hand(row)
        several = len(results.rstrip(END + BARE_E)) > 1
        if header.shoe is None:
            ended = self._ends_by_number(hand)
        else:
            ended = self._ends_by_name(row[header.shoe], hand, several)
        if ended:
            self._end_shoe()
        if hand is not None:
            self._advance_to(hand)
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
        if ended:
            return END + results
        return results

    def _is_filler(self, row: list[str], line: str) -> bool:
        """Whether a row is empty, repeats the header, or is only punctuation."""
        if not any(row):
            return True
        if [cell.upper() for cell in row] == self.header.names:
            return True
        return not re.search(r"\w", line)

    def _results(self, row: list[str]) -> str:
        """Read the results, or the end of a shoe, from a row that is not empty."""
        header = self.header
        assert header.winner is not None
        # Under a last column, a whole shoe may be spread over further cells.
        may_spread = header.hand is None and not any(header.names[header.winner + 1 :])
        text = row[header.winner]
        if may_spread:
            text = ",".join(row[header.winner :])
        if not text:
            filled = [cell for cell in row if cell]
            if len(filled) == 1:
                return _only_a_mark(self.number, filled[0].upper())
        return read_results(self.number, text.upper())

    def _advance_to(self, hand: int) -> None:
        """Note the number of this row's hand, which must be higher than the last."""
        if hand <= self.last_hand:
            raise InputError(
                f"line {self.number}: hand {hand} comes after hand {self.last_hand}; sort the rows "
                "by shoe and hand"
            )
        self.last_hand = hand

    def _hand(self, row: list[str]) -> int | None:
        """Read the number of a row's hand, if it has one."""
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
        """Whether the hands' numbers start again, from 0 or 1."""
        return hand is not None and hand <= 1 and hand < self.last_hand

    def _ends_by_name(self, cell: str, hand: int | None, is_whole_shoe: bool) -> bool:
        """Whether a row begins a new shoe, which then becomes the one being read.

        Args:
            cell: The row's cell in the shoe column.
            hand: The number of its hand, if it has one.
            is_whole_shoe: Whether it holds several results.
        """
        earlier = self.shoe
        due = []
        # Here two shoes that 1E+01 had made one would be noticed, so it is safe to take it for 10.
        if (hand is not None or is_whole_shoe) and re.fullmatch(r"[0-9]{1,18}", earlier):
            due = [int(earlier), int(earlier) + 1]
        shoe = plain_number(cell, due)
        if SPOILED.fullmatch(shoe.upper()):
            raise InputError(
                f"line {self.number}: the shoe is {excerpt(cell)}, which a spreadsheet has "
                "spoiled; put its number back"
            )
        if not shoe and not earlier:
            raise InputError(f"line {self.number} has no shoe; fill it in")
        if not shoe:
            return False  # an empty cell goes on with the shoe above
        if shoe.upper() == earlier.upper() and self.hands:
            return False
        if earlier and self._is_misnamed(shoe, hand):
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

    def _is_misnamed(self, shoe: str, hand: int | None) -> bool:
        """Whether a name that follows this shoe's looks like a mistake, and not a new shoe."""
        earlier = self.shoe
        hands_count_on = self.last_hand > 0 and hand == self.last_hand + 1
        if hands_count_on and shoe.isdigit() != earlier.isdigit():
            return True
        if earlier.endswith(f" {shoe}") or shoe.endswith(f" {earlier}"):  # "1" and "about 1"
            return True
        return _has_digit(earlier) != _has_digit(shoe)

    def _end_shoe(self) -> None:
        self.last_hand = -1
        self.hands = 0
        self.ends += 1


def _has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)


def _only_a_mark(number: int, cell: str) -> str:
    """A row with one cell, outside the winner's column, may end a shoe."""
    try:
        results = read_results(number, cell)
    except InputError:
        return ""
    if has_results(results):
        return ""
    return results
