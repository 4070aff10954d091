"""Index plays as a CSV file: a header that names the columns, then a row a play."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cardsim_parallel.casino.blackjack.chart_words import read_play
from cardsim_parallel.casino.blackjack.settings import MAX_INDEX_PLAYS, IndexPlay
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.inputs.textfiles import DELIMITERS, cells, numbered_lines
from cardsim_parallel.report.content import Sheet

NEEDED = ("hand", "dealer", "play", "index")
COLUMNS = (*NEEDED, "below", "gain")
PLAYS = {"H": "hit", "S": "stand", "P": "split", "D": "double", "R": "surrender"}
BELOW = dict.fromkeys(["true", "yes", "y", "x", "1", "below"], True)
BELOW |= dict.fromkeys(["false", "no", "n", "0", ""], False)


def index_sheet(plays: Sequence[Mapping[str, Any]]) -> Sheet:
    rows = [play | {"below": "true" * ("below" in play)} for play in map(dict, plays)]
    return Sheet(COLUMNS, [[row.get(column, "") for column in COLUMNS] for row in rows])


def read_index_plays(content: bytes) -> list[tuple[int, IndexPlay]]:
    """Each play, after the number of its line."""
    lines = numbered_lines(io.BytesIO(content))
    delimiter, header = _header(lines)
    plays = []
    for number, line in lines:
        with error_context(f"line {number}"):
            row = cells(line.lower(), delimiter)
            if sum(map(bool, row)) < 2 and re.search(r"[a-z]\W+[+-]?\d+\W*$", line.lower()):
                raise InputError("has one cell; part its cells as the header's are")
            if sum(map(bool, row)) < 2 or row == header:  # a note, or the header again
                continue
            if any(row[len(header) :]):
                raise InputError('has more cells than the header; write A,8 as A8, or as "A,8"')
            plays.append((number, _index_play(dict(zip(header, row, strict=False)))))
            if len(plays) > MAX_INDEX_PLAYS:
                raise InputError(f"is past the limit of {MAX_INDEX_PLAYS} plays")
    return plays


def _header(lines: Iterator[tuple[int, str]]) -> tuple[str, list[str]]:
    """Titles above it are passed over."""
    for number, line in lines:
        for delimiter in (*DELIMITERS, "|"):
            with error_context(f"line {number}"):
                header = cells(line.lower(), delimiter)
                if set(NEEDED) <= set(header):
                    if twice := [name for name in COLUMNS if header.count(name) > 1]:
                        raise InputError(f"has two columns named {twice[0]}; keep one")
                    return delimiter, header
    raise InputError(f"has no header; begin with the row {','.join(NEEDED)}")


def _index_play(row: dict[str, str]) -> IndexPlay:
    hand, dealer, play, index, below = (row.get(column, "") for column in COLUMNS[:5])
    number = index.replace("\N{MINUS SIGN}", "-").replace(",", ".").lstrip("'")
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d\d?)?", number):
        raise InputError(f"the index {excerpt(index)} is not a number; write 3, +3 or -1")
    if below not in BELOW:
        raise InputError(f"below is {excerpt(below)}; write true, or leave it empty")
    table: dict[str, Any] = {"index": float(number), "below": BELOW[below] or None}
    if play.startswith("ins") or (hand.startswith("ins") and not play):
        table["play"] = "insure"
    else:
        table |= {"play": PLAYS.get((read_play(play) or " ")[0], play)}
        table |= {"hand": hand or None, "dealer": dealer or None}
    return read_settings(table, IndexPlay, "")
