"""report.html: one file that needs no network."""

import base64
import functools
import importlib
import itertools
from collections.abc import Iterator
from html import escape
from typing import Any

from cardsim_parallel.content import Report, Table
from cardsim_parallel.report.drawing import import_matplotlib, load_plots, png

REPORT = "report.html"
REPORT_ENDINGS = (".html", ".png")
PAGE_CHARACTERS = 84
PHONE_CHARACTERS = 51


def report_files(report: Report) -> dict[str, bytes]:
    """Draw a report: each of its pictures, and then the page that shows them."""
    files = {f"{picture.name}.png": png(picture) for picture in report.pictures}
    embedded = []
    for picture in report.pictures:
        encoded = base64.b64encode(files[f"{picture.name}.png"]).decode()
        embedded.append((picture, encoded))
    page = load_template().render(vars(report) | {"pictures": embedded})
    files[REPORT] = page.encode(errors="backslashreplace")
    return files


def load_libraries() -> Iterator[object]:
    """Load what draws a report, in steps so short that workers are not left without tasks."""
    yield import_matplotlib()
    for module in ("text", "axes", "figure"):
        yield importlib.import_module(f"matplotlib.{module}")
    yield load_plots(), load_template()


def table_html(table: Table) -> str:
    """Render one table alone, for a notebook."""
    page = str(load_template("table.html").module.show(table))
    if table.title:
        page = f"<p>{escape(table.title)}</p>{page}"
    return page.encode(errors="backslashreplace").decode()


def _table_classes(table: Table) -> str:
    """Say how a table must give way, so that a page or a phone cuts none of it off."""
    unbroken = 0  # characters across it, with some for the space between columns
    narrowest = 0  # if each word may have a line of its own
    for column in itertools.zip_longest(table.header, *table.rows, fillvalue=""):
        cells = [str(cell) for cell in column]
        unbroken += 2 + max(map(len, cells))
        narrowest += 1 + max((len(word) for cell in cells for word in cell.split()), default=0)
    classes = []
    if unbroken > PAGE_CHARACTERS:
        classes.append("tight")
    if narrowest > PHONE_CHARACTERS:
        classes.append("stacked")
    return " ".join(classes)


@functools.cache
def load_template(name: str = "report.html") -> Any:
    import jinja2  # here, since only a page needs it

    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.globals["table_classes"] = _table_classes
    return environment.get_template(name)
