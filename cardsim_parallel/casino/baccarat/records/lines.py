"""Records without a header: a line a shoe, or a line a hand with something to end each shoe."""

import re
from collections.abc import Iterator

from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
    has_results,
    is_all_numbers,
    numbers_for_results,
    read_results,
)
from cardsim_parallel.casino.baccarat.rules import LETTERS
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.numbers import SCIENTIFIC, plain_number
from cardsim_parallel.inputs.textfiles import MAX_LINE

# 1,00 is one number only where the comma cannot be the delimiter.
_RESPELLED = rf"""{SCIENTIFIC}|\d{{1,18}}(?:\.0+|,0+(?=[;\t"]))?"""
# The number of a shoe or a hand at the start of a line, such as "12.", "#12" or "SHOE 12:".
_NUMBER = re.compile(
    rf"""[\s,;"'|]*(SHOE\s*|第|슈\s*)?#?(?P<number>{_RESPELLED})(靴[.:)]?|[.:)]?(?![^\s,;"'|-]))"""
)
# A line that only names a shoe, in English, Chinese or Korean.
_HEADING = re.compile(r"\W*(SHOE\W*\d+|第\d+靴|슈\s*\d+)[^\w,;]*")


def split_number(line: str) -> tuple[str | None, str]:
    """The number that a line begins with, if any, and the rest of it."""
    found = _NUMBER.match(line)
    if not found:
        return None, line
    return plain_number(found["number"]), line[found.end() :]


def begins_with_number(line: str) -> bool:
    label, _ = split_number(line)
    return bool(label)


def read_lines(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each line's results, with an END wherever a shoe ends."""
    reader = _Lines()
    for number, line in lines:
        label, letters = read_line(number, line.upper())
        if letters:
            yield from reader.read(number, label, letters)
    yield from reader.finish()


class _Lines:
    """Works out where shoes end, from lines in turn. Its methods yield what `read_lines` does.

    A *single* is a line of one result. A *mark* is a line that only ends or heads a shoe. A line
    whose number starts again from 0 or 1 also serves as one.
    """

    def __init__(self) -> None:
        # Held back, since they are one shoe if a mark follows, and otherwise a shoe each.
        self.singles: list[tuple[int, str]] = []
        self.last_hand: str | None = None  # the number that the last single began with
        self.has_mark = False  # whether any has been seen
        self.has_long_line = False  # whether any line has had several letters
        self.since_mark = 0  # lines of several results, since anything marked a shoe's end
        self.unended_line = 0  # the last of those, or 0
        self.doubtful_line = 0  # a mark that is in doubt if any result follows it, or 0

    def read(self, number: int, label: str | None, letters: str) -> Iterator[tuple[int, str]]:
        """Take line `number`, whose `label` and `letters` are as `read_line` gave them."""
        is_mark = not has_results(letters)
        if self.doubtful_line and not is_mark:
            raise _in_doubt(self.doubtful_line)
        if self._numbering_restarts(label):
            yield from self._mark(number, END)
        elif is_mark and self.singles:
            yield from self._mark(number, letters)
        elif is_mark:
            yield from self._mark(number, letters + END)
        if is_mark:
            return
        is_single = len(letters) == 1 and letters in LETTERS
        if is_single and len(self.singles) < MAX_LINE:
            self.singles.append((number, letters))
            self.last_hand = label
        else:
            yield from self._whole_shoe(number, letters)

    def _numbering_restarts(self, label: str | None) -> bool:
        """Whether a line numbered 0 or 1 comes after singles whose numbers had gone higher."""
        if not self.singles or label not in ("0", "1"):
            return False
        return self.last_hand not in (None, "0", "1")

    def _mark(self, number: int, ending: str) -> Iterator[tuple[int, str]]:
        """Yield the singles as one shoe, and then the `ending` that line `number` gives it."""
        if not self.doubtful_line and self.since_mark > 1:
            self.doubtful_line = number
        yield from self.singles
        yield number, ending
        self.singles = []
        self.has_mark = True
        self.since_mark = 0
        self.unended_line = 0

    def _whole_shoe(self, number: int, letters: str) -> Iterator[tuple[int, str]]:
        """Yield each single as a shoe of its own, and then line `number` as another."""
        marks_its_end = letters[-1] in END + BARE_E
        if marks_its_end and self.unended_line:
            raise InputError(
                f"line {self.unended_line} does not mark the end of its shoe, but line {number} "
                "does; put each whole shoe on one line"
            )
        for single_number, letter in self.singles:
            yield single_number, letter + END
        yield number, letters + END
        self.singles = []
        if marks_its_end:
            self.since_mark = 0
            self.unended_line = 0
        else:
            self.since_mark += 1
            self.unended_line = number
        if len(letters) > 1:
            self.has_long_line = True
        if self.has_mark and self.since_mark > 1:
            raise _in_doubt(number)

    def finish(self) -> Iterator[tuple[int, str]]:
        """Yield the singles that are left at the end of the file."""
        if self.has_mark:
            yield from self.singles
            return
        if len(self.singles) > 1 and not self.has_long_line:
            raise InputError(
                "has one result on each line, so where its shoes end is unknown; write a line a "
                "shoe, put END after each shoe, or add a header row with a shoe column and a "
                "winner column"
            )
        for number, letter in self.singles:
            yield number, letter + END


def read_line(number: int, line: str) -> tuple[str | None, str]:
    """Read a line in upper case: the number that it begins with, and its results."""
    if not line.strip(LETTERS):  # as in our own score.txt
        return None, line
    if _HEADING.fullmatch(line):
        return None, END
    label, rest = split_number(line)
    if label and begins_with_number(rest):
        if is_all_numbers(line):
            raise numbers_for_results(number)
        raise InputError(
            f"line {number} has several numbers before its result; add a header row, such as "
            "shoe,hand,winner"
        )
    return label, read_results(number, rest)


def _in_doubt(number: int) -> InputError:
    return InputError(
        f"line {number} is a heading, or follows one, among lines that may each be a shoe or only "
        "part of one; put each whole shoe on one line"
    )
