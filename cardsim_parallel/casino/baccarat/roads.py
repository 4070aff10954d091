"""The scoreboards: the bead plate, the big road and the three roads derived from it."""

import itertools
from collections.abc import Sequence

from cardsim_parallel.content import Board, Colour, Mark, Picture

ROWS = 6
COLOURS: dict[str, Colour] = {"B": "red", "P": "blue", "T": "green"}


def bead_plate(letters: str) -> Board:
    """Draw a bead for each hand, down each column in turn. `letters` are B, P and T."""
    marks = []
    for hand, letter in enumerate(letters):
        column, row = divmod(hand, ROWS)
        marks.append(Mark(column, row, COLOURS[letter], letter))
    return Board("Bead plate", "bead", marks, ROWS)


def big_road(letters: str) -> Board:
    """Draw a column for each streak of Banker or Player. Ties are counted on the cell before."""
    decided = letters.replace("T", "")
    ties = [0] * max(1, len(decided))
    seen = 0
    for letter in letters:
        if letter == "T":
            ties[max(seen - 1, 0)] += 1  # ties before any result mark the first cell
        else:
            seen += 1
    cells = decided or letters[:1]  # a shoe of nothing but ties still gets its one cell
    marks = []
    for (column, row), letter, tie_count in zip(_places(cells), cells, ties, strict=False):
        marks.append(Mark(column, row, COLOURS[letter], letter, tie_count))
    return Board("Big road", "ring", marks, ROWS)


def derived_colours(letters: str, back: int) -> list[Colour]:
    """Red where the big road repeats the shape it had `back` columns earlier."""
    decided = letters.replace("T", "")
    lengths = [len(list(streak)) for _, streak in itertools.groupby(decided)]
    colours: list[Colour] = []
    for column, length in enumerate(lengths):
        if column > back:
            # A column's first cell compares the column just ended with the one `back` before it.
            if lengths[column - 1] == lengths[column - 1 - back]:
                colours.append("red")
            else:
                colours.append("blue")
        if column >= back:
            # Each later cell is blue only if it is the first to pass the earlier column's end.
            earlier_length = lengths[column - back]
            for row in range(1, length):
                if row == earlier_length:
                    colours.append("blue")
                else:
                    colours.append("red")
    return colours


def _derived_marks(letters: str, back: int) -> list[Mark]:
    colours = derived_colours(letters, back)
    marks = []
    for (column, row), colour in zip(_places(colours), colours, strict=True):
        marks.append(Mark(column, row, colour))
    return marks


def roads_picture(letters: str, which: str) -> Picture:
    """Draw all five scoreboards of a shoe. `which` names it in the caption, as in "shoe 3"."""
    boards = [
        bead_plate(letters),
        big_road(letters),
        Board("Big eye boy", "ring", _derived_marks(letters, back=1), ROWS),
        Board("Small road", "dot", _derived_marks(letters, back=2), ROWS),
        Board("Cockroach pig", "slash", _derived_marks(letters, back=3), ROWS),
    ]
    caption = f"The scoreboards of {which}. Banker is red, Player blue, and ties green."
    return Picture("roads", caption, boards=boards)


def _places(results: Sequence[str]) -> list[tuple[int, int]]:
    """Give each result a column and a row.

    A streak runs down, and turns right at the bottom or when blocked.
    """
    places: dict[tuple[int, int], None] = {}  # a set that keeps its order
    start = -1  # the column in which the streak begins
    for _, streak in itertools.groupby(results):
        start += 1
        while (start, 0) in places:
            start += 1
        column = start
        row = 0
        for _ in streak:
            places[column, row] = None
            has_room_below = row + 1 < ROWS and (column, row + 1) not in places
            if column == start and has_room_below:
                row += 1
            else:
                column += 1
    return list(places)
