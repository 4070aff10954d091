"""A figure that is an array is added up as a column for each of its points."""

SEPARATOR = "\x1f"  # a control character, so that a user's own "x[0]" stays a plain name


def point_name(figure: str, place: int) -> str:
    """Name a point's column. Such names sort in the order of the points."""
    return f"{figure}{SEPARATOR}{place:05}"


def figure_and_place(column: str) -> tuple[str, int | None]:
    figure, separator, place = column.partition(SEPARATOR)
    return figure, int(place) if separator else None


def shown_name(column: str) -> str:
    figure, place = figure_and_place(column)
    return figure if place is None else f"{figure}[{place}]"
