"""Reading people's own records of Banker, Player and Tie, a shoe at a time."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO, TypeAlias

import numpy as np

from cardsim_parallel.casino.baccarat.records.lines import read_line, read_lines, split_number
from cardsim_parallel.casino.baccarat.records.rows import read_rows
from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
    Header,
    is_all_numbers,
    mostly_letters,
    numbers_for_results,
    read_header,
    read_results,
    word_results,
    words_of,
)
from cardsim_parallel.casino.cards.shoes import FileShoes
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.textfiles import MAX_LINE, numbered_lines
from cardsim_parallel.notices import Notify, notify

MOST_TITLES = 20  # more than this are data that we cannot read
Shoe: TypeAlias = tuple[int, str]  # the line it starts on, and its letters


def read_records(file: BinaryIO, skipped: Notify) -> Iterator[Shoe]:
    """A line a shoe, or a row a hand. `skipped` hears of each title line above them."""
    lines = numbered_lines(file)
    titles: list[tuple[int, str]] = []
    header: Header | None = None
    for number, as_written in lines:
        line = as_written.upper()
        found = read_header(line)
        if found and found.winner is not None and len(found.names) > 1:
            pieces = read_rows(lines, found)
        elif not words_of(line):
            continue
        elif not _is_title(line):
            _check_first_line(number, line, header)
            pieces = read_lines(itertools.chain([(number, line)], lines))
        elif len(re.findall(r"SHOE\W*\d", line)) > 1 and re.search("[,;\t]", line):
            raise InputError(f"line {number} heads a column a shoe; turn it into a row a shoe")
        elif len(titles) < MOST_TITLES:
            titles.append((number, as_written))
            header = found or header
            continue
        else:
            break
        for title_number, title in titles:
            skipped(f"Line {title_number} is taken for a title, and not counted: {excerpt(title)}")
        shoes = _shoes(pieces)
        if first := next(shoes, None):
            yield first
            yield from shoes
        elif is_all_numbers(line):  # each line was taken for a shoe's number, with no results
            raise numbers_for_results(number)
        return
    if titles:  # there was nothing else, so say why the last of them is not a record
        number, line = titles[-1]
        _refuse_last_title(number, line.upper(), header)


def records_as_shoes(content: bytes) -> FileShoes:
    shoes = read_records(io.BytesIO(content), notify)
    rows = {number: np.frombuffer(letters.encode(), np.uint8) for number, letters in shoes}
    return FileShoes.of(rows, "winners")


def _shoes(pieces: Iterator[tuple[int, str]]) -> Iterator[Shoe]:
    """Join pieces of results, by line, into shoes.

    Shoes that share a line get rising numbers, so that each has its own.
    """
    start, shoe, size = 0, list[str](), 0
    tied, doubtful = False, 0
    for number, letters in itertools.chain(pieces, [(0, END)]):
        tied = tied or "T" in letters
        doubtful = doubtful or number * (BARE_E in letters.removesuffix(BARE_E + END))
        for i, part in enumerate(letters.replace(BARE_E, END).split(END)):
            if i and shoe:
                yield start, "".join(shoe)
                shoe, size = [], 0
            if part:
                start = start if shoe else max(number, start + 1)
                shoe.append(part)
                if (size := size + len(part)) > MAX_LINE:
                    raise InputError(f"line {number}: a shoe may have {MAX_LINE:,} hands at most")
    if doubtful and not tied:
        raise InputError(
            f"line {doubtful}: with no tie anywhere, E may be a tie or a shoe's end; write T or END"
        )


def _check_first_line(number: int, line: str, header: Header | None) -> None:
    """Blame a header that names no winner, if it or the line under it cannot be read as data."""
    try:
        read_line(number, line)
    except InputError:
        if _lacks_winner(header):
            raise _no_winner_column(f"above line {number}") from None
        if _lacks_winner(read_header(line)):  # its "player" and "banker" look like results
            raise _no_winner_column(f"on line {number}") from None


def _refuse_last_title(number: int, line: str, header: Header | None) -> None:
    if _lacks_winner(header) and read_header(line) != header:
        raise _no_winner_column(f"above line {number}")
    if is_all_numbers(line):
        raise numbers_for_results(number)
    read_results(number, " ".join(word for word in words_of(line) if not word.isdigit()))


def _lacks_winner(header: Header | None) -> bool:
    return header is not None and header.winner is None and len(header.names) > 1


def _no_winner_column(where: str) -> InputError:
    return InputError(
        f"the header {where} has no column of winners; name that column winner or "
        "result, and write B, P or T in it"
    )


def _is_title(line: str) -> bool:
    """A line that is mostly results is a record with a mistake in it, and must be refused."""
    words = [word for word in words_of(line) if not word.isdigit()]
    results = [word_results(word) not in (None, "", END, BARE_E) for word in words]
    if not words:
        return len(words_of(line)) > 1  # hand numbers above the columns
    if any(results) and (
        all(word_results(word) is not None for word in words) or split_number(line)[0]
    ):
        return False
    return not any(map(mostly_letters, words)) and sum(results) < max(2, len(words) / 2)
