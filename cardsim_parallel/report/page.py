"""report.html: one file that needs no network."""

import base64
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from cardsim_parallel.report.content import ColourChart, Picture, Table


@dataclass(frozen=True)
class Report:
    title: str
    warning: str
    sentence: str
    estimates: Table | None = None
    tables: Sequence[Table] = ()
    settings_note: str = ""
    settings: str = ""
    rules: str = ""
    sections: Sequence[Table | ColourChart] = ()  # before the pictures


def html(report: Report, pictures: Sequence[tuple[Picture, bytes]]) -> str:
    encoded = [(picture, base64.b64encode(png).decode()) for picture, png in pictures]
    return str(load_template().render(vars(report), pictures=encoded))


def table_html(table: Table) -> str:
    """One table alone, for a notebook."""
    title = f"<p>{escape(table.title)}</p>" if table.title else ""
    page = title + str(load_template("table.html").module.show(table))
    return page.encode(errors="backslashreplace").decode()


@functools.cache
def load_template(name: str = "report.html") -> Any:
    import jinja2  # here, since only a page needs it

    loader = jinja2.PackageLoader(__package__, ".")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template(name)
