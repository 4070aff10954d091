"""What the commands that only answer a question print or write."""

import contextlib
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from cardsim_parallel.errors import InputError
from cardsim_parallel.messages.notices import notify

if TYPE_CHECKING:
    from cardsim_parallel.content import Page, Sheet


def print_page(
    page: "Page", as_json: bool, context: dict[str, Any] | None = None, heading: str = ""
) -> None:
    """Print a page as text below a `heading`, or as JSON that starts with the keys of `context`."""
    from cardsim_parallel.report.text import render
    from cardsim_parallel.storage.json_text import json_text

    if as_json:
        click.echo(json_text((context or {}) | page.data), nl=False)
    else:
        click.echo(render([heading, *page.parts], sys.stdout.encoding))


def save_picture(page: "Page", path: Path | None, force: bool) -> None:
    """Write a page's picture, if it has one and a path was given."""
    from cardsim_parallel.report.drawing import png
    from cardsim_parallel.storage.whole_files import write_new_file

    if path and page.picture:
        if path.suffix.lower() != ".png":
            raise InputError(f"{path}: the picture is a PNG; end its name with .png")
        write_new_file(path, png(page.picture), force)


def write_sheets(sheets: Iterable["Sheet"], out: Path | None, force: bool) -> None:
    """Write the pieces of one long sheet as CSV, to `out` or else to standard output."""
    from cardsim_parallel.storage.csv_text import write_rows

    pieces = iter(sheets)
    first = next(pieces)  # before any file is made, since it may fail
    if out and out.suffix.lower() not in ("", ".csv", ".txt"):
        notify(
            f"{out} is written as CSV, whatever its name says; spreadsheets expect it to end in "
            ".csv."
        )
    with _file_or_stdout(out, force) as file:
        write_rows(file, [first.header])
        write_rows(file, first.rows)
        for piece in pieces:
            write_rows(file, piece.rows)


def _file_or_stdout(out: Path | None, force: bool) -> contextlib.AbstractContextManager[TextIO]:
    from cardsim_parallel.storage.whole_files import new_file

    if out:
        return new_file(out, force, "t")
    return contextlib.nullcontext(sys.stdout)
