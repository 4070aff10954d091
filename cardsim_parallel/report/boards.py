"""Drawing scoreboards, all on one grid."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from cardsim_parallel.content import Board
from cardsim_parallel.report import palette

CELL_INCHES = 0.2
CELL_POINTS = 72 * CELL_INCHES
TITLE_ROWS = 1.6
MIN_COLUMNS, MAX_COLUMNS = 24, 120


def draw_boards(boards: Sequence[Board]) -> Figure:
    columns = min(max(MIN_COLUMNS, *(board.columns for board in boards)), MAX_COLUMNS)
    height = sum(board.rows + TITLE_ROWS for board in boards) + 0.5
    figure = Figure(figsize=((columns + 1) * CELL_INCHES, height * CELL_INCHES))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, columns + 0.5), ylim=(height, 0))
    axes.set_axis_off()
    top = TITLE_ROWS
    for board in boards:
        cut = f" (first {columns} columns)" if board.columns > columns else ""
        axes.text(0, top - 0.35, board.title + cut)
        bottom = top + board.rows
        lines = [[(x, top), (x, bottom)] for x in range(columns + 1)]
        lines += [[(0, top + y), (columns, top + y)] for y in range(board.rows + 1)]
        axes.add_collection(LineCollection(lines, colors=palette.GRID, linewidths=0.7))
        _draw_marks(axes, board, top, columns)
        top = bottom + TITLE_ROWS
    return figure


def _draw_marks(axes: Axes, board: Board, top: float, columns: int) -> None:
    marks = [mark for mark in board.marks if mark.column < columns]
    for colour, letter in dict.fromkeys((mark.colour, mark.letter) for mark in marks):
        alike = [mark for mark in marks if (mark.colour, mark.letter) == (colour, letter)]
        x, y = [mark.column + 0.5 for mark in alike], [top + mark.row + 0.5 for mark in alike]
        ink = palette.NAMED[colour]
        if board.shape == "slash":
            axes.scatter(
                x, y, CELL_POINTS**2 * 0.4, ink, marker=MarkerStyle([(-1, -1), (1, 1)]), lw=2
            )
        elif board.shape == "ring":
            axes.scatter(x, y, CELL_POINTS**2 * 0.5, "white", edgecolors=ink, linewidths=1.8)
        else:
            axes.scatter(x, y, CELL_POINTS**2 * (0.75 if letter else 0.5), ink, linewidths=0)
        if board.shape == "bead":  # as one marker for all, far quicker than a text for each
            axes.scatter(
                x, y, CELL_POINTS**2 * 0.25, "white", marker=_glyph(letter), linewidths=0.3
            )
    for mark in marks:
        if mark.ties:
            x_tie, y_tie = mark.column + 0.5, top + mark.row + 0.55
            green = palette.NAMED["green"]
            axes.text(
                x_tie,
                y_tie,
                str(mark.ties),
                c=green,
                size=8,
                weight="bold",
                ha="center",
                va="center",
            )


def _glyph(letter: str) -> MarkerStyle:
    path = TextPath((0, 0), letter)
    box = path.get_extents()
    return MarkerStyle(
        path.transformed(Affine2D().translate(-(box.x0 + box.x1) / 2, -(box.y0 + box.y1) / 2))
    )
