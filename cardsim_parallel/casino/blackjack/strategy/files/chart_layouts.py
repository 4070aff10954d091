"""Recognising the header of a chart's table, and cutting the rows under it into cells.

A grid has a column for each dealer's card. A list has a row a cell. A table that has a column for
each hand is turned over first, by chart_transposed.py, and is then a grid.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import (
    find_columns,
    read_heading,
    split_question,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import is_label
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    is_answer,
    read_dealers,
    read_play,
    split_at_versus,
)
from cardsim_parallel.casino.blackjack.totals import VALUES
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.rows import SPACES, split_row


class Cell(NamedTuple):
    """What a row says against one dealer's card, `up`."""

    line: int
    up: int
    text: str | None  # None where a row stops short, and so may have slipped out of its columns


class HandRow(NamedTuple):
    """What a file says of one hand."""

    line: int
    label: str
    kind: str  # the cell beside the label that says hard, soft, pair or surrender, if any
    cells: list[Cell]


@dataclass(frozen=True)
class Grid:
    """The layout of a table that has a row for each hand and columns for the dealer's cards."""

    delimiter: str
    dealers: dict[int, tuple[int, ...]]  # the cards over each column of plays
    label_after: int | None  # the column of hands, if it follows the plays
    kind_after: int | None  # and likewise that of their kinds
    title: str  # the header's other cells

    @classmethod
    def of(cls, header: list[str], delimiter: str, is_sure: bool = False) -> "Grid | None":
        """Make the grid under a header of some or all dealer cards.

        `is_sure` says that the row is known to be a header, so that one card will do.
        """
        dealers = {}
        for place, cell in enumerate(header):
            ups = read_dealers(cell)
            if ups:
                dealers[place] = ups
        if not dealers:
            return None
        first = min(dealers)
        last = max(dealers)
        others = [cell for i, cell in enumerate(header) if cell and i not in dealers]
        named = find_columns(header)
        after = {meaning: places[0] for meaning, places in named.items() if places[0] > last}
        label_after = None
        if not any(header[:first]):
            label_after = after.get("hand")
        shift = 0
        # With no corner cell over the labels, every column is one further on.
        if label_after is None and (delimiter == SPACES or first == 0):
            shift = 1 - first
        kind_after = None
        if "kind" in after:
            kind_after = after["kind"] + shift
        shifted = {i + shift: ups for i, ups in dealers.items()}
        grid = cls(delimiter, shifted, label_after, kind_after, " ".join(others))

        if grid.is_whole:
            return grid
        if grid.has_repeats:
            if len(dealers) > len(others) + 2 and len(set(grid.ups)) > len(VALUES) // 2:
                raise InputError(
                    "a header needs each dealer card once: 2 to 10 (or T), and A (or 11); put "
                    "several tables one below another"
                )
            return None
        between = [header[i] for i in range(first, last) if i not in dealers]
        has_answer_after = any(cell and is_answer(cell) for cell in header[last + 1 :])
        is_row = any(between) or has_answer_after or any(map(is_label, others))
        if is_row:
            return None
        if is_sure or len(dealers) > 1 or read_heading(grid.title).question or "hand" in named:
            return grid
        return None

    @property
    def ups(self) -> list[int]:
        """The dealer's cards in the header, from left to right, with any repeats."""
        cards: list[int] = []
        for ups in self.dealers.values():
            cards += ups
        return cards

    @property
    def has_repeats(self) -> bool:
        others = [up for up in self.ups if up != 10]  # J, Q and K may have columns
        return len(set(others)) < len(others)

    @property
    def is_whole(self) -> bool:
        """Whether the header has every dealer's card, and repeats none but the ten."""
        return set(self.ups) == set(VALUES) and not self.has_repeats

    def split(self, line: str) -> list[str]:
        """Split a line into a label's cells, then the plays."""
        if self.delimiter != SPACES:
            return split_row(line, self.delimiter)
        row = split_row(re.sub(r"\s{2,}", "\t", line.strip()), "\t")  # a play may be several words
        plays = row[1 : max(self.dealers) + 1]
        if len(row) > len(self.dealers) and all(map(is_answer, plays)):
            return row
        words = split_row(line, SPACES)  # and so may the label
        for start in range(1, len(words)):
            label = " ".join(words[:start])
            word = words[start]
            # Before the hand, "surrender" is a part of the label.
            is_play = read_play(word) and not read_heading(word).question
            if is_play or (is_answer(word) and is_hand(label)):
                return [label, *words[start:]]
        return words

    def row(self, cells: list[str], lines: list[int]) -> HandRow | None:
        """Read a row, whose cells stand on these lines. None if it is a title or a note."""
        cells = self._with_label_joined(cells)
        first = min(self.dealers)
        last = max(self.dealers)
        label, kind = self._label_and_kind(cells)
        plays = [_at(cells, i) for i in self.dealers]
        if not _are_plays(plays, label, self.is_whole):
            return None
        if last + 1 not in (self.label_after, self.kind_after) and read_play(_at(cells, last + 1)):
            raise InputError("has more plays than the header has dealer cards")
        may_have_slipped = self._may_have_slipped(plays)
        last_line = len(lines) - 1
        found = []
        for place, ups in self.dealers.items():
            text: str | None = _at(cells, place)
            if place >= len(cells) and may_have_slipped:
                text = None
            line = lines[min(place, last_line)]
            found += [Cell(line, up, text) for up in ups]
        label_place = max(first - 1, 0)
        label_line = lines[min(label_place, last_line)]
        return HandRow(label_line, label, kind, found)

    def _may_have_slipped(self, plays: list[str]) -> bool:
        """Tell whether these plays, if their row stops short, may be under the wrong cards."""
        if not any(plays):
            return False
        if self.delimiter == SPACES:  # lined-up text shows no empty cells
            return True
        # R,R,R after a label can hardly be against 2 to 4.
        first_play = read_play(plays[0]) or ""
        starts_with_yes = first_play.startswith("R") or plays[0] in ("x", "y")
        return self.delimiter != "\t" and self.is_whole and starts_with_yes

    def _with_label_joined(self, cells: list[str]) -> list[str]:
        """Put together a label that its own commas have split, such as an unquoted A,7."""
        if self.label_after is None:
            start = min(self.dealers) - 1
        else:
            start = self.label_after
        for extra in (2, 1):
            # A column of kinds may stand between the label and the plays.
            has_kind = read_heading(_at(cells, start + extra)).kind and start > 0
            place = start
            if has_kind and self.label_after is None:
                place = start - 1
            parts = cells[place : place + extra + 1]
            if len(parts) > extra and _is_split_label(parts):
                return [*cells[:place], ",".join(parts), *cells[place + extra + 1 :]]
        return cells

    def _label_and_kind(self, cells: list[str]) -> tuple[str, str]:
        """Give a row's label, and the words beside it that say its kind or its question."""
        parts = [cell for cell in cells[: min(self.dealers)] if cell]
        if self.label_after is not None:
            parts.append(_at(cells, self.label_after))
        kinds = [part for part in parts if read_heading(part).is_sure]
        label = " ".join(part for part in parts if part not in kinds)
        following = _at(cells, max(self.dealers) + 1)
        if self.kind_after is not None:
            kinds.append(_at(cells, self.kind_after))
        elif read_heading(following).kind and not read_play(following):
            kinds.append(following)
        return label, " ".join(kinds).strip()


@dataclass(frozen=True)
class CellList:
    """The layout of a table that has a row for each cell, as in hand,dealer,play."""

    delimiter: str
    columns: dict[str, int]  # the place of each column, by its meaning
    width: int  # up to the header's last filled cell
    title: str = ""

    @classmethod
    def of(cls, header: list[str], delimiter: str) -> "CellList | None":
        """Make the list under a header that names a hand and a play, and perhaps a dealer."""
        columns = {meaning: places[0] for meaning, places in find_columns(header).items()}
        named = columns.keys() & {"hand", "dealer", "play", "kind"}
        is_prose = delimiter == SPACES and len(named) < len(header)
        if not {"hand", "play"} <= named or is_prose:
            return None
        if "index" in columns and header[columns["index"]] != "index":
            return None  # a list of index plays, under the chart; "index" may only number the rows
        last_filled = max(i for i, name in enumerate(header) if name)
        return cls(delimiter, columns, width=last_filled + 1)

    def split(self, line: str) -> list[str]:
        """Split a line into cells, keeping its label in one."""
        cells = split_row(line, self.delimiter)
        hand = self.columns["hand"]
        parts = cells[hand : hand + 2]
        if any(cells[self.width :]) and _is_split_label(parts):  # an unquoted A,7
            cells[hand : hand + 2] = [",".join(parts)]
        return cells

    def row(self, cells: list[str], lines: list[int]) -> HandRow | None:
        """Read a row. None if it is a title or a note."""
        named = {meaning: _at(cells, place) for meaning, place in self.columns.items()}
        label = named["hand"]
        dealer = named.get("dealer", "")
        if not dealer:
            label, dealer = split_at_versus(label)
        ups = read_dealers(dealer)
        has_hand = is_hand(label)
        has_play = read_play(named["play"]) is not None
        if has_hand and has_play and not ups:
            raise InputError(f"the dealer's card is {excerpt(dealer)}; write 2-9, T or A")
        if not ups or not (has_hand or has_play):
            return None
        if "index" in self.columns and self.columns["index"] > 0:
            return None  # it is an index play, which does not belong in a chart
        found = [Cell(lines[0], up, named["play"]) for up in ups]
        kind = named.get("kind") or self._kind_in_other_column(cells)
        return HandRow(lines[0], label, kind, found)

    def _kind_in_other_column(self, cells: list[str]) -> str:
        """Find a row's kind in a column whose name has no known meaning. Empty if there is none."""
        for place, cell in enumerate(cells):
            if place not in self.columns.values() and cell in ("hard", "soft", "pair", "pairs"):
                return cell
        return ""


def is_hand(label: str) -> bool:
    """Tell whether a label names a hand, perhaps with a question, or as a pair's one card."""
    _, hand = split_question(label)
    return is_label(hand) or hand in ("a", "t", "ace", "ten")


def _is_split_label(parts: list[str]) -> bool:
    """Tell whether these cells are one label that was split at its commas."""
    return all(parts) and not any(map(is_answer, parts[1:])) and is_hand(",".join(parts))


def _are_plays(texts: list[str], label: str, is_whole: bool) -> bool:
    """Tell a row of plays, even with mistakes or in an unknown code, from a title or a legend.

    Args:
        texts: The row's cells under the dealer's cards.
        label: The row's label.
        is_whole: Whether the header has every dealer's card.
    """
    filled = [text for text in texts if text]
    known = sum(map(is_answer, filled))
    if is_hand(label):
        if len(filled) in (0, len(texts)) or _are_short(filled, texts):
            return True
        is_sparse = not texts[0] and all(len(text) <= 3 for text in filled)
        return (is_sparse or 2 * known > len(filled)) and "das" not in filled  # as in S17,DAS,LS
    if not is_whole:  # under a few columns, a legend such as R,surrender fills most of them
        return len(texts) > 1 and known == len(texts) and not is_answer(label)
    plays = sum(read_play(text) is not None for text in filled)
    return 2 * plays > len(texts) or (_are_short(filled, texts) and any(map(str.isalnum, filled)))


def _are_short(filled: list[str], texts: list[str]) -> bool:
    """Tell whether well over half of a row's `texts` are filled, and as short as codes are."""
    short = [text for text in filled if len(text) <= 3]
    return 2 * len(short) > len(texts) + 4


def _at(cells: list[str], place: int) -> str:
    """Give the cell at a place, which is empty past the end of the row."""
    if place < len(cells):
        return cells[place]
    return ""
