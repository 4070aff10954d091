"""report.html: one file that needs no network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from cardsim_parallel.report.content import Picture, Table


@dataclass(frozen=True)
class Report:
    title: str
    warning: str
    sentence: str
    estimates: Table
    tables: Sequence[Table]
    seed: int
    settings: str


def html(report: Report, pictures: Sequence[tuple[Picture, bytes]]) -> str:
    source = (resources.files(__package__) / "report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    encoded = [(picture, base64.b64encode(png).decode()) for picture, png in pictures]
    return str(template.render(vars(report), pictures=encoded))
