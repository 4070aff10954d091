"""Records without a header: a line a shoe, or a line a hand with something to end each shoe."""

import re
from collections.abc import Iterator

from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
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
_NUMBER = re.compile(
    rf"""[\s,;"'|]*(SHOE\s*|第|슈\s*)?#?(?P<number>{_RESPELLED})(靴[.:)]?|[.:)]?(?![^\s,;"'|-]))"""
)
_HEADING = re.compile(r"\W*(SHOE\W*\d+|第\d+靴|슈\s*\d+)[^\w,;]*")


def split_number(line: str) -> tuple[str | None, str]:
    """The number that a line begins with, if any, and the rest of it."""
    found = _NUMBER.match(line)
    if not found:
        return None, line
    return plain_number(found["number"]), line[found.end() :]


def read_lines(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each line's results, with an END wherever a shoe ends."""
    singles: list[tuple[int, str]] = []  # lines of one result: a shoe, if something marks its end
    since_mark = 0  # lines of several results
    marked = False  # a line that only ends or heads a shoe has been seen
    pending = 0  # such a line, which is in doubt if anything follows it
    unended = whole_lines = 0
    last_hand: str | None = None
    for number, line in lines:
        label, letters = read_line(number, line.upper())
        if not letters:
            continue
        if pending and letters.strip(END + BARE_E):
            raise _in_doubt(pending)
        restarts = bool(singles) and label in ("0", "1") and last_hand not in (None, "0", "1")
        if restarts or not letters.strip(END + BARE_E):
            pending = pending or number * (since_mark > 1)
            yield from singles
            yield number, END if restarts else letters + END * (not singles)
            singles, since_mark, marked, unended = [], 0, True, 0
        if len(letters) == 1 and letters in LETTERS and len(singles) < MAX_LINE:
            singles.append((number, letters))
            last_hand = label
        elif letters.strip(END + BARE_E):
            ended = letters[-1] in END + BARE_E
            if ended and unended:
                raise InputError(
                    f"line {unended} does not mark the end of its shoe, but line {number} does; "
                    "put each whole shoe on one line"
                )
            yield from ((single, letter + END) for single, letter in singles)
            yield number, letters + END
            singles, since_mark, unended = (
                [],
                0 if ended else since_mark + 1,
                0 if ended else number,
            )
            whole_lines += len(letters) > 1
            if marked and since_mark > 1:
                raise _in_doubt(number)
    if len(singles) > 1 and not marked and not whole_lines:
        raise InputError(
            "has one result on each line, so where its shoes end is unknown; write a line a "
            "shoe, put END after each shoe, or add a header row with a shoe column and a winner "
            "column"
        )
    yield from ((number, letter + END * (not marked)) for number, letter in singles)


def read_line(number: int, line: str) -> tuple[str | None, str]:
    """Read a line in upper case: the number that it begins with, and its results."""
    if not line.strip(LETTERS):  # as in our own score.txt
        return None, line
    if _HEADING.fullmatch(line):
        return None, END
    label, rest = split_number(line)
    if label and split_number(rest)[0]:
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
