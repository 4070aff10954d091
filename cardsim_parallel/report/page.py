"""report.html: one file that needs no network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from cardsim_parallel.display import Picture, Table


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
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    encoded = [(picture, base64.b64encode(png).decode()) for picture, png in pictures]
    return str(template.render(vars(report), pictures=encoded))
