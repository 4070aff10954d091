"""Reading people's own records of Banker, Player and Tie, a shoe at a time."""

import io
import itertools
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from cardsim_parallel.casino.baccarat.rules import LETTERS, WINNERS
from cardsim_parallel.casino.cards.shoes import FileShoes
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.textfiles import DELIMITERS, MAX_LINE, cells, has_gap, numbered_lines
from cardsim_parallel.notices import notify

WORDS = {winner.upper(): letter for winner, letter in zip(WINNERS, LETTERS, strict=True)}
REMEMBERED_SHOES = 100_000  # enough to notice rows out of order, in bounded memory
_SEPARATORS = re.compile(r"""[\s,;"'|-]+""")
_SHOE_NUMBER = re.compile(r"""^[\s,;"']*(SHOE\s*)?#?\d+(\.0+)?[.:)]?(?![^\s,;"'|-])""")
_NUMBERED = r"([\s_]*(no\.?|nr\.?|num|number|id|#))?"

Shoe = tuple[int, str]  # the line it starts on, and its letters


class _Header(NamedTuple):
    delimiter: str
    cells: list[str]
    shoe: int
    winner: int
    hand: int | None


def read_records(file: BinaryIO, skipped: Callable[[str], None]) -> Iterator[Shoe]:
    """A line a shoe, or a row a hand under a header. `skipped` hears of each title line."""
    lines = numbered_lines(file)
    for number, line in lines:
        if header := _header(line):
            yield from _hand_rows(lines, header)
            return
        if not _SEPARATORS.sub("", line):
            continue
        if not _is_title(line):
            yield from _shoe_lines(itertools.chain([(number, line)], lines))
            return
        if len(re.findall(r"shoe\W*\d", line.lower())) > 1 and re.search("[,;\t]", line):
            raise InputError(f"line {number} heads a column a shoe; turn it into a row a shoe")
        skipped(f"Line {number} is taken for a title, and not counted: {excerpt(line)}")


def records_as_shoes(content: bytes) -> FileShoes:
    shoes = read_records(io.BytesIO(content), notify)
    rows = {number: np.frombuffer(letters.encode(), np.uint8) for number, letters in shoes}
    return FileShoes.of(rows, recorded=True)


def _shoe_lines(lines: Iterator[tuple[int, str]]) -> Iterator[Shoe]:
    shoes = hands = 0
    for number, line in lines:
        if line.strip(LETTERS):  # anything but a line of our own score.txt
            if re.fullmatch(r"shoe\W*\d+\W*?", line.lower()) and line[-1] not in ",;":
                raise InputError(f"line {number} is a heading; put each whole shoe on one line")
            line = _letters(number, _SHOE_NUMBER.sub("", line.upper()))
        if line:
            shoes, hands = shoes + 1, hands + len(line)
            yield number, line
    if hands == shoes > 1:
        raise InputError(
            "has one result on each line, so where its shoes end is unknown; write a line a "
            "shoe, or add a header row with a shoe column and a winner column"
        )


def _hand_rows(lines: Iterator[tuple[int, str]], header: _Header) -> Iterator[Shoe]:
    shoe, start, last_hand = "", 0, -1
    letters: list[str] = []
    finished: set[str] = set()
    for number, line in lines:
        row = _cells(line, header.delimiter)
        if not any(row) or [cell.lower() for cell in row] == header.cells:
            continue
        row += [""] * (len(header.cells) - len(row))
        if row[header.shoe] not in ("", shoe):  # an empty cell goes on with the shoe above
            if shoe and any(map(str.isdigit, shoe)) != any(map(str.isdigit, row[header.shoe])):
                raise InputError(
                    f"line {number}: shoe {excerpt(row[header.shoe])} follows {excerpt(shoe)}; "
                    "give every shoe a number, or none"
                )
            if letters:
                yield start, "".join(letters)
            if len(finished) < REMEMBERED_SHOES:
                finished.add(shoe)
            shoe, start, last_hand, letters = row[header.shoe], number, -1, []
            if shoe in finished:
                raise InputError(
                    f"line {number}: shoe {excerpt(shoe)} comes up again; sort the rows by shoe "
                    "and hand, and give each shoe a number of its own"
                )
        if header.hand is not None and re.fullmatch(r"[0-9]{1,9}", row[header.hand]):
            if int(row[header.hand]) <= last_hand:
                raise InputError(
                    f"line {number}: hand {row[header.hand]} comes after hand {last_hand}; "
                    "sort the rows by shoe and hand"
                )
            last_hand = int(row[header.hand])
        # Under a last column, a whole shoe may be spread over further cells.
        spread = header.hand is None and not any(header.cells[header.winner + 1 :])
        winner = ",".join(row[header.winner :]) if spread else row[header.winner]
        if not shoe or not (results := _letters(number, winner.upper())):
            raise InputError(f"line {number} has no {'winner' if shoe else 'shoe'}; fill it in")
        if len(results) > 1 and (letters or header.hand is not None):
            raise InputError(
                f"line {number} adds several results to shoe {excerpt(shoe)}; write a row a hand, "
                "or a row a shoe with a number of its own"
            )
        letters += results
        if len(letters) > MAX_LINE:
            raise InputError(f"line {number}: a shoe may have {MAX_LINE:,} hands at most")
    if letters:
        yield start, "".join(letters)


def _letters(number: int, text: str) -> str:
    if has_gap(text):
        raise InputError(f"line {number} has an empty cell between results; fill or remove it")
    words = [WORDS.get(word, word) for word in _SEPARATORS.split(text)]
    for word in words:
        if stray := word.strip(LETTERS):
            shown = stray[0] if _mostly_letters(word) else word
            raise InputError(
                f"line {number}: {excerpt(shown)} is not a result; write B, P and T, or Banker, "
                "Player and Tie"
            )
    return "".join(words)


def _header(line: str) -> _Header | None:
    def column(names: list[str], *patterns: str) -> int | None:
        found = (i for p in patterns for i, name in enumerate(names) if re.fullmatch(p, name))
        return next(found, None)

    for delimiter in DELIMITERS + " ":
        names = _cells(line.lower(), delimiter)
        shoe, winner = (
            column(names, "shoe" + _NUMBERED),
            column(names, "winner", "result", "outcome"),
        )
        hand = column(names, "hand" + _NUMBERED)
        prose = delimiter == " " and len(names) > 2 and hand is None
        if shoe is not None and winner is not None and not prose:
            return _Header(delimiter, names, shoe, winner, hand)
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return line.split() if delimiter == " " else cells(line, delimiter)


def _is_title(line: str) -> bool:
    """A line that is mostly results is a record with a slip in it, and must be refused."""
    numbered = _SHOE_NUMBER.match(line.upper())
    words = [word for word in _SEPARATORS.split(line.upper()) if word and not word.isdigit()]
    results = [word in WORDS or not word.strip(LETTERS) for word in words]
    if not words:
        return len(_SEPARATORS.split(line.strip(",;"))) > 1  # hand numbers above the columns
    if all(results) or any(map(_mostly_letters, words)) or (numbered and any(results)):
        return False
    return sum(results) < max(2, len(words) / 2)


def _mostly_letters(word: str) -> bool:
    return len(word) >= 3 and sum(map(word.count, LETTERS)) > 0.6 * len(word)
