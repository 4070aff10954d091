"""report.html: one file that needs no network."""

import base64
import functools
from html import escape
from typing import Any

from cardsim_parallel.content import Report, Table
from cardsim_parallel.report.drawing import load_plots, png

REPORT = "report.html"
REPORT_ENDINGS = (".html", ".png")


def report_files(report: Report) -> dict[str, bytes]:
    """Draw a report: each of its pictures, and then the page that shows them."""
    files = {f"{picture.name}.png": png(picture) for picture in report.pictures}
    encoded = [(x, base64.b64encode(files[f"{x.name}.png"]).decode()) for x in report.pictures]
    page = load_template().render(vars(report) | {"pictures": encoded})
    return files | {REPORT: page.encode(errors="backslashreplace")}


def load_libraries() -> None:
    """Load what draws a report. That takes half a second, so a run does it while workers start."""
    load_plots()
    load_template()


def table_html(table: Table) -> str:
    """Render one table alone, for a notebook."""
    title = f"<p>{escape(table.title)}</p>" if table.title else ""
    page = title + str(load_template("table.html").module.show(table))
    return page.encode(errors="backslashreplace").decode()


@functools.cache
def load_template(name: str = "report.html") -> Any:
    import jinja2  # here, since only a page needs it

    loader = jinja2.PackageLoader(__package__, ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template(name)
