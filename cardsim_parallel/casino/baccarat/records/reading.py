"""Reading people's own records of Banker, Player and Tie, a shoe at a time."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import BinaryIO, TypeAlias

import numpy as np

from cardsim_parallel.casino.baccarat.records.lines import begins_with_number, read_line, read_lines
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
from cardsim_parallel.messages.notices import Notify, notify

MOST_TITLES = 20  # more than this are data that we cannot read
Shoe: TypeAlias = tuple[int, str]  # the line it starts on, and its letters


def read_records(file: BinaryIO, skipped: Notify) -> Iterator[Shoe]:
    """Yield the shoes of a file that has a line a shoe, or a row a hand.

    Args:
        file: The records, which may have a few lines of titles above them.
        skipped: Is told of each line that is taken for a title.
    """
    lines = numbered_lines(file)
    titles: list[tuple[int, str]] = []
    header: Header | None = None  # the last title that names any column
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
        elif _heads_shoe_columns(line):
            raise InputError(f"line {number} heads a column a shoe; turn it into a row a shoe")
        elif len(titles) < MOST_TITLES:
            titles.append((number, as_written))
            if found:
                header = found
            continue
        else:
            break
        # The records begin on this line, and `pieces` reads the rest of the file.
        for title_number, title in titles:
            skipped(f"Line {title_number} is taken for a title, and not counted: {excerpt(title)}")
        shoes = _shoes(pieces)
        first_shoe = next(shoes, None)
        if first_shoe is not None:
            yield first_shoe
            yield from shoes
        elif is_all_numbers(line):  # each line was taken for a shoe's number, with no results
            raise numbers_for_results(number)
        return
    if titles:  # there was nothing else, so say why the last of them is not a record
        number, line = titles[-1]
        _refuse_last_title(number, line.upper(), header)


def records_as_shoes(content: bytes) -> FileShoes:
    """Read a file's records as shoes that hold only winners, for trips to bet on."""
    shoes = read_records(io.BytesIO(content), notify)
    rows = {number: np.frombuffer(letters.encode(), np.uint8) for number, letters in shoes}
    return FileShoes.of(rows, "winners")


def _shoes(pieces: Iterator[tuple[int, str]]) -> Iterator[Shoe]:
    """Join pieces of results, by line, into shoes.

    Shoes that share a line get rising numbers, so that each has its own.
    """
    start = 0  # the number of the shoe being joined
    shoe: list[str] = []  # its parts so far
    hands = 0  # in those parts
    has_tie = False
    doubtful_line = 0  # the first with an E that may mean a tie, or 0
    last_end = (0, END)  # so that the last shoe is yielded like the others
    for number, letters in itertools.chain(pieces, [last_end]):
        if "T" in letters:
            has_tie = True
        if not doubtful_line and BARE_E in letters.removesuffix(BARE_E + END):
            doubtful_line = number
        parts = letters.replace(BARE_E, END).split(END)
        for place, part in enumerate(parts):
            follows_an_end = place > 0
            if follows_an_end and shoe:
                yield start, "".join(shoe)
                shoe = []
                hands = 0
            if not part:
                continue
            if not shoe:
                start = max(number, start + 1)
            shoe.append(part)
            hands += len(part)
            if hands > MAX_LINE:
                raise InputError(f"line {number}: a shoe may have {MAX_LINE:,} hands at most")
    if doubtful_line and not has_tie:
        raise InputError(
            f"line {doubtful_line}: with no tie anywhere, E may be a tie or a shoe's end; "
            "write T or END"
        )


def _heads_shoe_columns(line: str) -> bool:
    """Whether a line names several shoes, in cells side by side."""
    shoe_names = re.findall(r"SHOE\W*\d", line)
    return len(shoe_names) > 1 and re.search("[,;\t]", line) is not None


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
    """Raise the error that says why a title is not a record, if it has such a fault."""
    if _lacks_winner(header) and read_header(line) != header:
        raise _no_winner_column(f"above line {number}")
    if is_all_numbers(line):
        raise numbers_for_results(number)
    words = _words_but_numbers(line)
    read_results(number, " ".join(words))  # which refuses the first that is not a result


def _words_but_numbers(line: str) -> list[str]:
    return [word for word in words_of(line) if not word.isdigit()]


def _lacks_winner(header: Header | None) -> bool:
    return header is not None and header.winner is None and len(header.names) > 1


def _no_winner_column(where: str) -> InputError:
    return InputError(
        f"the header {where} has no column of winners; name that column winner or "
        "result, and write B, P or T in it"
    )


def _is_title(line: str) -> bool:
    """Whether a line above the records may be passed over.

    A line that is mostly results is a record with a mistake in it, and must be refused.
    """
    words = _words_but_numbers(line)
    if not words:
        return len(words_of(line)) > 1  # hand numbers above the columns
    meanings = [word_results(word) for word in words]
    result_words = sum(meaning not in (None, "", END, BARE_E) for meaning in meanings)
    all_known = None not in meanings
    if result_words and (all_known or begins_with_number(line)):
        return False
    if any(mostly_letters(word) for word in words):
        return False
    return result_words < max(2, len(words) / 2)
