"""Drawing scoreboards, all on one grid."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from cardsim_parallel.content import Board, Colour, Mark
from cardsim_parallel.report import palette

CELL_INCHES = 0.2
CELL_POINTS = 72 * CELL_INCHES
TITLE_ROWS = 1.6
MIN_COLUMNS = 24
MAX_COLUMNS = 120


def draw_boards(boards: Sequence[Board]) -> Figure:
    """Draw boards one below another. The unit of both axes is a cell, and y runs downwards."""
    widest = max(board.columns for board in boards)
    columns = min(max(MIN_COLUMNS, widest), MAX_COLUMNS)
    height = sum(board.rows + TITLE_ROWS for board in boards) + 0.5
    figure = Figure(figsize=((columns + 1) * CELL_INCHES, height * CELL_INCHES))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, columns + 0.5), ylim=(height, 0))
    axes.set_axis_off()
    top = TITLE_ROWS
    for board in boards:
        title = board.title
        if board.columns > columns:
            title += f" (first {columns} columns)"
        axes.text(0, top - 0.35, title)
        bottom = top + board.rows
        vertical = [[(x, top), (x, bottom)] for x in range(columns + 1)]
        horizontal = [[(0, top + y), (columns, top + y)] for y in range(board.rows + 1)]
        grid = LineCollection([*vertical, *horizontal], colors=palette.GRID, linewidths=0.7)
        axes.add_collection(grid)
        marks = [mark for mark in board.marks if mark.column < columns]
        _draw_marks(axes, marks, board.shape, top)
        _draw_ties(axes, marks, top)
        top = bottom + TITLE_ROWS
    return figure


def _draw_marks(axes: Axes, marks: list[Mark], shape: str, top: float) -> None:
    """Draw the marks of the board whose upper edge is at `top`, those that look alike at once."""
    by_look: dict[tuple[Colour, str], list[Mark]] = {}
    for mark in marks:
        by_look.setdefault((mark.colour, mark.letter), []).append(mark)
    cell_area = CELL_POINTS**2
    for (colour, letter), alike in by_look.items():
        x = [mark.column + 0.5 for mark in alike]
        y = [top + mark.row + 0.5 for mark in alike]
        ink = palette.NAMED[colour]
        if shape == "slash":
            slash = MarkerStyle([(-1, -1), (1, 1)])
            axes.scatter(x, y, cell_area * 0.4, ink, marker=slash, lw=2)
        elif shape == "ring":
            axes.scatter(x, y, cell_area * 0.5, "white", edgecolors=ink, linewidths=1.8)
        elif letter:
            axes.scatter(x, y, cell_area * 0.75, ink, linewidths=0)
        else:
            axes.scatter(x, y, cell_area * 0.5, ink, linewidths=0)
        if shape == "bead":  # as one marker for all, far quicker than a text for each
            axes.scatter(x, y, cell_area * 0.25, "white", marker=_glyph(letter), linewidths=0.3)


def _draw_ties(axes: Axes, marks: list[Mark], top: float) -> None:
    """Write the number of ties on each mark that has any."""
    green = palette.NAMED["green"]
    for mark in marks:
        if mark.ties:
            x = mark.column + 0.5
            y = top + mark.row + 0.55
            text = str(mark.ties)
            axes.text(x, y, text, c=green, size=8, weight="bold", ha="center", va="center")


def _glyph(letter: str) -> MarkerStyle:
    """Make a marker in the shape of a letter, centred on its point."""
    path = TextPath((0, 0), letter)
    box = path.get_extents()
    centre_x = (box.x0 + box.x1) / 2
    centre_y = (box.y0 + box.y1) / 2
    return MarkerStyle(path.transformed(Affine2D().translate(-centre_x, -centre_y)))
