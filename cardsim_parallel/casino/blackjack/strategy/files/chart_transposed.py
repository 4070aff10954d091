"""Turning over a chart's table that has a column for each hand and a row for each dealer's card."""

import itertools
from typing import NamedTuple

from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import read_heading
from cardsim_parallel.casino.blackjack.strategy.files.chart_layouts import is_hand
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    is_answer,
    read_dealers,
    read_mark,
    read_play,
)
from cardsim_parallel.casino.blackjack.totals import VALUES
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, split_row

MOST_LINES = 16  # the hands, their kinds, thirteen dealer cards, and one to spare


class Turned(NamedTuple):
    """A table cut into columns, each of which can be read as a row of a grid."""

    lines: list[int]  # that the table takes up: one for each cell of a column
    columns: list[list[str]]  # from the one that holds the dealer's cards


def turn_over(lines: list[tuple[int, str]], square_too: bool = False) -> Turned | None:
    """Turn over the table that begins on the first of these lines, if it lies that way.

    A table of pairs that runs from 2 to A both ways is turned only with `square_too`.
    """
    for delimiter in DELIMITERS:
        first = split_row(lines[0][1], delimiter)
        if not any(is_hand(cell) or read_heading(cell).is_sure for cell in first[1:]):
            continue
        rows = [split_row(line, delimiter) for _, line in lines[:MOST_LINES]]
        table = _table(rows, delimiter, square_too)
        if table:
            columns = [list(column) for column in itertools.zip_longest(*table, fillvalue="")]
            numbers = [number for number, _ in lines[: len(table)]]
            return Turned(numbers, [column for column in columns if any(column)])
    return None


def _table(rows: list[list[str]], delimiter: str, square_too: bool) -> list[list[str]] | None:
    """Pick out the row of hands, that of their kinds if there is one, and the rows of plays."""
    above = 1  # how many rows stand above the plays
    if len(rows) > 2 and delimiter != SPACES and (_is_kinds(rows[0]) or _is_kinds(rows[1])):
        above = 2
    body = list(itertools.takewhile(_is_dealers_row, rows[above:]))
    if not body:
        return None
    head = rows[:above]
    hands_place = 0
    if above == 2 and _is_kinds(rows[0]):
        hands_place = 1
    corner = _first_filled(body[0])
    hands = head[hands_place]
    if corner < len(hands) and is_hand(hands[corner]) and len(hands) + 1 == len(body[0]):
        hands = [*hands[:corner], "", *hands[corner:]]  # it has no corner cell
        head[hands_place] = hands
    if any(body[0][len(hands) :]) or not _are_hands(hands[corner + 1 :], body, square_too):
        return None
    if above == 1 and len(rows) > above + len(body):
        below = rows[above + len(body)]
        # A row with gaps belongs to the next table, as a band of merged cells above it.
        if _is_kinds(below) and _are_filled_alike(hands[corner + 1 :], below[corner + 1 :]):
            body.append(below)
    return head + body


def _are_filled_alike(hands: list[str], kinds: list[str]) -> bool:
    """Tell whether there is a kind under each hand, and nowhere else."""
    columns = itertools.zip_longest(hands, kinds, fillvalue="")
    return all(bool(hand) == bool(kind) for hand, kind in columns)


def _are_hands(cells: list[str], body: list[list[str]], square_too: bool) -> bool:
    """Tell whether the cells over the rows of `body` are hands, and not dealer cards or plays."""
    filled = [cell for cell in cells if cell and not read_heading(cell).is_sure]
    hands = [cell for cell in filled if is_hand(cell) and not read_mark(cell)]
    if 2 * len(hands) <= len(filled) or any(map(read_play, filled)):
        return False
    # 9, 10 and 11 may be hands or dealer cards. Whichever side has all the cards is the dealer's.
    across: set[int] = set()
    for cell in hands:
        across.update(read_dealers(cell))
    down: set[int] = set()
    for row in body:
        down.update(read_dealers(row[_first_filled(row)]))
    only_hands = [cell for cell in hands if not read_dealers(cell)]
    if len(across) == len(VALUES):
        return len(only_hands) > 2 or (square_too and down == across)
    return bool(only_hands) or len(down) == len(VALUES)


def _is_kinds(row: list[str]) -> bool:
    """Tell whether a row says hard, soft, pairs or surrender over the columns."""
    headings = [read_heading(cell) for cell in row[1:] if cell]
    # Besides them there may be a corner cell, as in Markdown, and a column of notes.
    return (
        any(heading.is_sure for heading in headings)
        and all(heading.is_sure for heading in headings[1:-1])
        and not any(map(is_hand, row[1:]))
    )


def _is_dealers_row(row: list[str]) -> bool:
    """Tell whether a row begins with a dealer's card, and then has a play, a mark or nothing."""
    filled = [cell for cell in row if cell]
    if not filled or not read_dealers(filled[0]):
        return False
    return len(filled) == 1 or any(is_answer(cell) for cell in filled[1:])


def _first_filled(row: list[str]) -> int:
    return next(place for place, cell in enumerate(row) if cell)
