"""Reading what stands above a table of plays: its heading, and the names of its columns."""

import functools
import re
from typing import Literal, NamedTuple, TypeAlias, cast

from cardsim_parallel.casino.blackjack.chart import Kind
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    BRACKETS,
    LONGEST_CELL,
    chart_words,
    meanings_of,
)

Question: TypeAlias = Literal["surrender", "double", "split"]  # that a yes-or-no table answers


class Heading(NamedTuple):
    """What a title says of the table below it."""

    kind: Kind | None = None
    question: Question | None = None
    is_sure: bool = False  # as "Late surrender" is, and "6 decks, late surrender" is not

    def followed_by(self, later: "Heading") -> "Heading":
        """Join two headings that stand above one table."""
        if not self.is_sure:
            if later.is_sure or later.question:
                return later
            return self
        if not later.is_sure:
            return self
        return Heading(later.kind or self.kind, later.question or self.question, is_sure=True)


@functools.lru_cache(maxsize=256)
def read_heading(text: str) -> Heading:
    """Find the kind of hand and the question that a title, or a cell, names."""
    if len(text) > LONGEST_CELL:
        return Heading()
    name, *explanation = re.split(r":| [-\N{EN DASH}\N{EM DASH}] ", text, maxsplit=1)
    if explanation and read_heading(name).is_sure and not _has_only_heading_words(explanation[0]):
        return read_heading(name)  # "Soft hands: an ace counts as 11"
    known = meanings_of("headings")
    text = BRACKETS.sub(_keep_if_heading, text)
    text = re.sub(r"^\W*(table )?\d[.:)] ", "", text)  # the heading's own number
    named = {known.get(word) for word in _words(text)}
    kinds = named & {"hard", "soft", "pair"}
    questions = named & {"surrender", "double"}
    is_sure = None not in named and bool(kinds or questions)
    is_rule = re.search(r"=|\bno (late )?surrender|after split|double.deck", text)
    kind = None
    if is_sure and len(kinds) == 1:
        kind = cast(Kind, kinds.pop())
    question = None
    if len(questions) == 1 and not is_rule:
        question = cast(Question, questions.pop())
    return Heading(kind, question, is_sure)


def _keep_if_heading(brackets: re.Match[str]) -> str:
    """Replace brackets by their words if those are a heading's, and otherwise by a space."""
    # A remark such as "(except pairs)" does not say what the table holds, as "(pairs)" does.
    inside = brackets[1]
    if _has_only_heading_words(inside):
        return f" {inside} "
    return " "


def read_section(line: str) -> Kind | None:
    """Find the kind of hand that bare numbers stand for below a line, in whatever words."""
    words: dict[Kind, str] = {"hard": "hard", "soft": "soft", "pair": "pair|split"}
    named = [kind for kind, pattern in words.items() if re.search(rf"\b({pattern})", line)]
    # The rules in a title or a note, such as "hits soft 17, double after split", open no section.
    is_rule = re.search(r"soft.?17|after split|split aces|=", line)
    if len(named) == 1 and not is_rule:
        return named[0]
    return None


def split_question(label: str) -> tuple[Question | None, str]:
    """Split a label such as "surrender 16" into its question and its hand."""
    pattern = (
        r"[(_-]?(?<![a-z])(?:late |early )?(?:(surr?(?:ender)?)|double(?: down)?)(?![a-z])[):_-]?"
    )
    found = re.search(pattern, label)
    if not found:
        return None, label
    hand = f"{label[: found.start()]} {label[found.end() :]}".strip()
    if found[1]:
        return "surrender", hand
    return "double", hand


def find_columns(header: list[str]) -> dict[str, list[int]]:
    """Map each meaning that a header names to its columns, the likeliest first."""
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(header):
        places.setdefault(_column_key(cell), []).append(place)
    columns: dict[str, list[int]] = {}
    for meaning, names in chart_words()["columns"].items():
        for name in names:
            # "index" comes before "index (H17)", whose key ends in a space.
            for place in places.get(name, []) + places.get(f"{name} ", []):
                columns.setdefault(meaning, []).append(place)
    return columns


def _column_key(cell: str) -> str:
    """Give a header's cell as it is if it is one word, or else its bare words and a space."""
    if cell.isalpha():
        return cell
    name = BRACKETS.sub(" ", cell[:LONGEST_CELL])
    name = re.sub(r"['\N{RIGHT SINGLE QUOTATION MARK}]s\b", "", name)
    return " ".join(_words(name)) + " "


def _has_only_heading_words(text: str) -> bool:
    known = meanings_of("headings")
    return all(word in known for word in _words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)
