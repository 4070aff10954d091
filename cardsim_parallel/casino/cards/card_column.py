"""A cards file with a line a card, perhaps numbered, with something between its shoes."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import card_words, spellings
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, is_ruled, split_row
from cardsim_parallel.inputs.textfiles import is_comment

SAMPLE = 8  # lines of cards, from which the layout is judged
FEWEST_NUMBERED = 5  # fewer lines that count up may be short shoes that happen to
LONGEST_LINE = 200  # characters; a longer line is a shoe or a title
_NUMBERING = r"(no|nr|num|number|id|#)"
_COLUMNS = {
    "card": r"cards?|card (dealt|name)|dealt",
    "rank": r"(card )?(rank|value|face)",
    "suit": r"(card )?suit",
    "shoe": rf"shoe ?{_NUMBERING}?",
    "place": rf"(card ?)?{_NUMBERING}|n|i|index|order|pos|position|seq|sequence",
}
_MARKER = re.compile(
    r"\W*(end|eos|(re)?shuffle|(end|end of|new|next) (shoe|deck)|(shoe|deck)( end)?)\W*\d*\W*"
)

Line: TypeAlias = tuple[int, str]  # its number, and its text
Shoe: TypeAlias = tuple[int, list[str]]  # its first line, and a word for each card


class _Row(NamedTuple):
    """The cells of one line. A cell that the line lacks is empty."""

    card: str
    shoe: str
    place: str  # the card's number in its shoe


class _Cards(NamedTuple):
    """Every card in a file, and where its shoes may part."""

    words: list[str]
    line_numbers: list[int]  # by card
    marked: list[int]  # the cards that a marker or the numbering shows to open a new shoe
    after_blanks: list[int]  # the other cards that follow a blank line


@dataclass(frozen=True)
class CardColumn:
    """The layout of a file with a line a card."""

    start: int  # the line of the first card
    delimiter: str
    columns: dict[str, int]  # where each column stands, by the names of _COLUMNS
    header: str = ""

    @classmethod
    def find(cls, lines: Iterable[Line], is_title: Callable[[str], bool]) -> "CardColumn | None":
        """Work out the layout from the first lines. None, unless each of them has one card."""
        header, sample = cls._header_and_sample(lines, is_title)
        texts = [line for _, line in sample]
        if len(texts) < 2 or any(len(line) > LONGEST_LINE for line in texts):
            return None
        start, _ = sample[0]
        for layout in [*cls._under(header, start), *cls._unnamed(start)]:
            if layout._fits(texts):
                return layout
        return None

    @classmethod
    def _header_and_sample(
        cls, lines: Iterable[Line], is_title: Callable[[str], bool]
    ) -> tuple[str, list[Line]]:
        """Find the last title or header above the cards, if any, and the first lines of cards."""
        header = ""
        sample: list[Line] = []
        for number, line in lines:
            if is_ruled(line) or _is_marker(line):
                continue
            if sample or (header and _fits_header(header, number, line)):
                sample.append((number, line))
            elif is_title(line) or any(cls._under(line, number)):
                header = line
            else:
                sample.append((number, line))
            if len(sample) == SAMPLE:
                break
        return header, sample

    @classmethod
    def _under(cls, header: str, start: int) -> Iterator["CardColumn"]:
        """Yield the layouts that a header may name, for cards that begin on line `start`."""
        if len(header) > LONGEST_LINE:
            return
        for delimiter in DELIMITERS:
            columns: dict[str, int] = {}
            for place, cell in enumerate(split_row(header.lower(), delimiter)):
                name = cell.replace("_", " ").rstrip(".:")
                for role, pattern in _COLUMNS.items():
                    if re.fullmatch(pattern, name):
                        columns.setdefault(role, place)
            if "card" in columns or "rank" in columns:
                yield cls(start, delimiter, columns, header)

    @classmethod
    def _unnamed(cls, start: int) -> Iterator["CardColumn"]:
        """Yield the layouts that need no header: a card, after its place, after its shoe."""
        for columns in ({"card": 0}, {"place": 0, "card": 1}, {"shoe": 0, "place": 1, "card": 2}):
            for delimiter in DELIMITERS:
                yield cls(start, delimiter, columns)

    def _fits(self, lines: list[str]) -> bool:
        """Tell whether these lines read as a card each, in this layout."""
        rows = [self._row(line, due=None) for line in lines]
        # A mistake among the first lines is named later, by its own line.
        cards = sum(row.card in spellings() for row in rows)
        if 2 * cards <= len(rows):
            return False
        if self.header or "place" not in self.columns:
            return True
        places = [row.place for row in rows[:FEWEST_NUMBERED]]
        return places in (list("01234"), list("12345"))

    def _row(self, line: str, due: int | None) -> _Row:
        """Read a line's cells. `due` is the place that its card should have, if that is known."""
        cells = split_row(line, self.delimiter)
        if not self.header:
            cells = [cell for cell in cells if cell]
        named = {role: cells[place] for role, place in self.columns.items() if place < len(cells)}
        if not self.header or self.columns.get("card") == self._last_column():
            # Further cells belong to the card, or show that the line has several.
            named["card"] = " ".join(cells[self.columns["card"] :])
        card = named.get("card", named.get("rank", ""))
        if named.get("suit") and f"{card}{named['suit']}".lower() in spellings():
            card += named["suit"]
        card = " ".join(card_words(plain_number(card)))
        shoe = named.get("shoe", "").lower().removeprefix("shoe").strip()
        places_due = []
        if due is not None:
            places_due.append(due)
        place = plain_number(named.get("place", "").rstrip(".:)"), places_due)
        return _Row(card, shoe, place)

    def _last_column(self) -> int:
        """Find the last column that has a name in the header."""
        names = split_row(self.header, self.delimiter)
        return max(place for place, name in enumerate(names) if name)

    def shoes(self, lines: Iterable[Line], pack: Pack | None) -> Iterator[Shoe]:
        """Yield the shoes among all the file's lines, blank ones and comments too."""
        cards, numbers, marked, after_blanks = self._read(lines)
        # Blank lines part shoes only if nothing else does, and the file is not double-spaced.
        if not marked and "shoe" not in self.columns and len(after_blanks) < len(cards) // 2:
            marked = after_blanks
        size = len(cards)
        if pack:
            size = pack.cards
        if not marked and len(cards) % size == 0:  # each is then checked to be a whole shoe
            marked = list(range(size, len(cards), size))
        for first, last in itertools.pairwise([0, *marked, len(cards)]):
            if pack and last - first > size:
                raise InputError(
                    f"line {numbers[first + size]} is past the {size} cards of game.decks = "
                    f"{pack.decks}; put a blank line or END between shoes, or correct game.decks"
                )
            yield numbers[first], cards[first:last]

    def _read(self, lines: Iterable[Line]) -> _Cards:
        """Read and check every card, and note the signs that a new shoe begins."""
        found = _Cards(words=[], line_numbers=[], marked=[], after_blanks=[])
        shoe = -1  # until a row gives its number
        due = None  # the place that the next card should have
        after_marker = False
        after_blank = False
        for number, line in lines:
            if number < self.start:
                continue
            if not line.strip(" \t,;|\"'"):
                after_blank = True
                continue
            if line == self.header or is_ruled(line) or _is_marker(line):
                after_marker = True
                continue
            if is_comment(line):
                continue

            with error_context(f"line {number}"):
                row = self._row(line, due)
                if _is_marker(row.card):
                    after_marker = True
                    continue
                _check_card(row.card)
                earlier_shoe = shoe
                shoe = self._shoe_number(row.shoe, earlier_shoe)
                opens_shoe = after_marker or shoe != earlier_shoe
                if "place" in self.columns:
                    if _restarts(row.place, due):
                        opens_shoe = True
                    due = int(row.place) + 1

            if opens_shoe and found.words:
                found.marked.append(len(found.words))
            elif after_blank:
                found.after_blanks.append(len(found.words))
            after_marker = False
            after_blank = False
            found.line_numbers.append(number)
            found.words.append(row.card)
        return found

    def _shoe_number(self, cell: str, earlier: int) -> int:
        """Read a row's shoe. An empty cell goes on with `earlier`, the shoe of the row above."""
        if "shoe" not in self.columns or (not cell and earlier >= 0):
            return earlier
        shoes_due = []
        if "place" in self.columns:
            # The cards' own numbers would still part two shoes that 1E+01 had made one.
            shoes_due = [earlier, earlier + 1]
        number = plain_number(cell, shoes_due)
        if not re.fullmatch("[0-9]{1,18}", number):
            raise InputError(f"the shoe is {excerpt(cell)}; write a whole number")
        if int(number) < earlier:
            raise InputError(f"shoe {number} comes after shoe {earlier}; sort the rows by shoe")
        return int(number)


def _fits_header(header: str, number: int, line: str) -> bool:
    """Tell whether a line is a card under this header, though other cells make it read as prose."""
    if len(line) > LONGEST_LINE:
        return False
    return any(layout._fits([line]) for layout in CardColumn._under(header, number))


def _is_marker(line: str) -> bool:
    """Tell whether a line is one that stands between shoes, such as END or Shoe 2."""
    return len(line) <= LONGEST_LINE and bool(_MARKER.fullmatch(line.lower()))


def _check_card(word: str) -> None:
    if not word:
        raise InputError("has no card; fill it in, or remove the line")
    if word not in spellings():
        raise InputError(
            f"{excerpt(word)} is not one card, as the lines above are; write As, Td or 10d, "
            "and END between shoes"
        )


def _restarts(place: str, due: int | None) -> bool:
    """Tell whether the numbering starts again. A number out of turn means a lost or moved row."""
    if not re.fullmatch("[0-9]{1,18}", place):
        raise InputError(f"the card's number is {excerpt(place)}; write a whole number")
    if due is None or int(place) == due:
        return False
    if int(place) > 1:
        raise InputError(f"card {place} comes after card {due - 1}; give every card, in order")
    return True
