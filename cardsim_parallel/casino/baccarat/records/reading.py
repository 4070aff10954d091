"""Reading people's own records of Banker, Player and Tie, a shoe at a time."""

import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from cardsim_parallel.casino.baccarat.records.layouts import Layout, Line, Sheet
from cardsim_parallel.casino.baccarat.records.lines import begins_with_number, read_line, read_lines
from cardsim_parallel.casino.baccarat.records.rows import read_rows
from cardsim_parallel.casino.baccarat.records.words import (
    BARE_E,
    END,
    Header,
    UnknownWord,
    is_all_numbers,
    mostly_letters,
    numbers_for_results,
    read_header,
    read_results,
    word_results,
    words_of,
)
from cardsim_parallel.casino.cards.shoes import FileShoes
from cardsim_parallel.casino.game import RecordsReading
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.sheets import read_table
from cardsim_parallel.inputs.textfiles import DATA_MB, MAX_LINE, numbered_lines

MOST_TITLES = 20  # more than this are data that we cannot read
Shoe: TypeAlias = tuple[int, str]  # the line it starts on, and its letters


def read_records(file: BinaryIO, reading: RecordsReading) -> Iterator[Shoe]:
    """Yield the shoes of a file, which may have a few lines of titles above them."""
    titles: list[Line] = []
    try:
        yield from _read(numbered_lines(file), titles, reading)
    except UnknownWord as error:
        # In a language that we lack, the first records look like titles.
        for number, title in titles:
            words = _words_but_numbers(title.upper())
            if error.word in words:
                read_results(number, " ".join(words))
        raise


def _read(lines: Iterator[Line], titles: list[Line], reading: RecordsReading) -> Iterator[Shoe]:
    """Do as `read_records` does, and add the lines that are passed over to `titles`."""
    header: Header | None = None  # the last title that names any column
    for number, as_written in lines:
        line = as_written.upper()
        found = read_header(line)
        if found and found.winner is not None and len(found.names) > 1:
            if reading.layout not in (None, "rows"):
                raise InputError(
                    f"line {number} is a header that has a winner; leave out the layout"
                )
            pieces = read_rows(lines, found)
        elif not words_of(line):
            continue
        elif not _is_title(line):
            pieces = _without_header(
                itertools.chain([(number, line)], lines), titles, header, reading
            )
        elif len(titles) < MOST_TITLES:
            titles.append((number, as_written))
            if found:
                header = found
            continue
        else:
            break
        # The records begin on this line, and `pieces` reads the rest of the file.
        shoes = _shoes(pieces)
        first_shoe = next(shoes, None)
        for title_number, title in titles:
            shown = excerpt(title.rstrip(",;"))
            reading.skipped(f"Line {title_number} is taken for a title, and not counted: {shown}")
        if first_shoe is not None:
            yield first_shoe
            yield from shoes
        elif is_all_numbers(line):  # each line was taken for a shoe's number, with no results
            raise numbers_for_results(number)
        return
    if titles:  # there was nothing else, so say why the last of them is not a record
        number, line = titles[-1]
        _refuse_last_title(number, line.upper(), header)


def _without_header(
    lines: Iterator[Line], titles: list[Line], header: Header | None, reading: RecordsReading
) -> Iterator[Line]:
    """Read records whose header, if they have one, names no winner. That leaves `titles`."""
    above = ""
    if titles:
        above = titles[-1][1].upper()
    sheet = Sheet(((number, line.upper()) for number, line in lines), above)
    if sheet.has_header:
        titles.pop()
    shoes = sheet.shoes(reading.layout, reading.assumes_rows)
    first = list(itertools.islice(shoes, 1))
    if first:
        _check_first_line(*first[0], header)
    return read_lines(itertools.chain(first, shoes))


def records_as_shoes(content: bytes, reading: RecordsReading) -> FileShoes:
    """Read a file's records as shoes that hold only winners, for trips to bet on."""
    shoes = read_records(io.BytesIO(content), reading)
    rows = {number: np.frombuffer(letters.encode(), np.uint8) for number, letters in shoes}
    return FileShoes.of(rows, "winners")


def records_table(path: Path, layout: Layout | None) -> bytes:
    """Give the text of the sheet of a workbook that has the records."""
    quietly = RecordsReading(lambda notice: None, layout)
    return read_table(path, DATA_MB, lambda text: records_as_shoes(text, quietly))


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
