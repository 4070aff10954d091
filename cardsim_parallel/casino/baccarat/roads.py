"""The scoreboards: the bead plate, the big road and the three roads derived from it."""

import itertools
from collections.abc import Sequence

from cardsim_parallel.content import Board, Colour, Mark, Picture

ROWS = 6
COLOURS: dict[str, Colour] = {"B": "red", "P": "blue", "T": "green"}


def bead_plate(letters: str) -> Board:
    marks = [Mark(*divmod(i, ROWS), COLOURS[letter], letter) for i, letter in enumerate(letters)]
    return Board("Bead plate", "bead", marks, ROWS)


def big_road(letters: str) -> Board:
    decided = letters.replace("T", "")
    ties = [0] * max(1, len(decided))
    seen = 0
    for letter in letters:
        if letter == "T":
            ties[max(seen - 1, 0)] += 1  # ties before any result mark the first cell
        else:
            seen += 1
    cells = decided or letters[:1]  # a shoe of nothing but ties still gets its one cell
    marks = [
        Mark(*place, COLOURS[letter], letter, count)
        for place, letter, count in zip(_places(cells), cells, ties, strict=False)
    ]
    return Board("Big road", "ring", marks, ROWS)


def derived_colours(letters: str, back: int) -> list[Colour]:
    """Red where the big road repeats the shape it had `back` columns earlier."""
    lengths = [len(list(streak)) for _, streak in itertools.groupby(letters.replace("T", ""))]
    colours: list[Colour] = []
    for column, length in enumerate(lengths):
        if column > back:
            colours.append("red" if lengths[column - 1] == lengths[column - 1 - back] else "blue")
        if column >= back:
            earlier = lengths[column - back]
            colours.extend("blue" if earlier == row else "red" for row in range(1, length))
    return colours


def roads_picture(letters: str, which: str) -> Picture:
    def derived(back: int) -> list[Mark]:
        colours = derived_colours(letters, back)
        return [Mark(*place, c) for place, c in zip(_places(colours), colours, strict=True)]

    boards = [
        bead_plate(letters),
        big_road(letters),
        Board("Big eye boy", "ring", derived(1), ROWS),
        Board("Small road", "dot", derived(2), ROWS),
        Board("Cockroach pig", "slash", derived(3), ROWS),
    ]
    caption = f"The scoreboards of {which}. Banker is red, Player blue, and ties green."
    return Picture("roads", caption, boards=boards)


def _places(results: Sequence[str]) -> list[tuple[int, int]]:
    """Column and row: a streak runs down, and turns right at the bottom or when blocked."""
    places: dict[tuple[int, int], None] = {}
    start = -1
    for _, streak in itertools.groupby(results):
        start = next(column for column in itertools.count(start + 1) if (column, 0) not in places)
        column, row = start, 0
        for _ in streak:
            places[column, row] = None
            if column == start and row + 1 < ROWS and (column, row + 1) not in places:
                row += 1
            else:
                column += 1
    return list(places)
