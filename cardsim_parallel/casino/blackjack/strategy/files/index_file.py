"""Index plays as a CSV or Markdown file: a header that names the columns, then a row a play."""

import io
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardsim_parallel.casino.blackjack.settings import MAX_INDEX_PLAYS, IndexPlay
from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import (
    find_columns,
    read_heading,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import (
    is_label,
    pair_of_total,
    read_label,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    BRACKETS,
    meanings_of,
    mentions_play,
    read_play,
    split_at_versus,
)
from cardsim_parallel.casino.blackjack.strategy.files.index_words import (
    phrase_comparison,
    read_comparison,
    read_index,
    split_phrase,
)
from cardsim_parallel.content import Sheet
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, is_ruled, split_row
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.inputs.textfiles import every_line, is_comment

NEEDED = ("hand", "dealer", "play", "index")
COLUMNS = (*NEEDED, "below", "gain")
PLAYS = {"H": "hit", "S": "stand", "P": "split", "D": "double", "R": "surrender"}
# What a cell in the column "below" means.
BELOW = {
    "true": True,
    "yes": True,
    "y": True,
    "x": True,
    "1": True,
    "below": True,
    "false": False,
    "no": False,
    "n": False,
    "0": False,
    "": False,
}
MOST_LINES = 4 * MAX_INDEX_PLAYS
_INSURANCE = re.compile(r"((take|buy) (the )?)?ins(ur.*|\.)?")
_AGREES = ("", "-", "take", "take it", "buy", "yes", "y")  # as the play, beside "Insurance"


@dataclass
class IndexFile:
    """The plays in a file, with what there is to say of how it was read."""

    plays: list[tuple[int, IndexPlay]] = field(default_factory=list)  # each after its line
    notices: list[str] = field(default_factory=list)
    was_corrected: bool = False  # 1.1.0 passed over a column or a heading that changes a play


class _Header(NamedTuple):
    delimiter: str
    names: list[str]
    columns: dict[str, int]


def index_sheet(plays: Sequence[Mapping[str, Any]]) -> Sheet:
    """Lay out index plays as a sheet that has a row for each."""
    rows = []
    for play in plays:
        cells = dict(play)
        if "below" in play:
            cells["below"] = "true"
        rows.append([cells.get(column, "") for column in COLUMNS])
    return Sheet(COLUMNS, rows)


def read_index_file(content: bytes, counts_are_whole: bool) -> IndexFile:
    """Read the plays in all of a file's tables. With whole counts, "> 2" is the index 3."""
    reader = _Reader(counts_are_whole)
    numbered = every_line(io.BytesIO(content))
    filled = ((number, line.lower()) for number, line in numbered if not is_ruled(line))
    lines = list(itertools.islice(filled, MOST_LINES + 1))
    for count, (number, line) in enumerate(lines):
        reader.following = [text for _, text in lines[count + 1 : count + 3]]
        with error_context(f"line {number}"):
            if count == MOST_LINES:
                raise InputError(f"is past the limit of {MOST_LINES:,} lines")
            reader.read(number, line)
    if not reader.header:
        raise InputError(reader.lack or f"has no header; begin with the row {','.join(NEEDED)}")
    if not reader.file.plays:
        raise InputError("has a header, but no plays; add a row such as 16,T,stand,0")
    return reader.file


class _Reader:
    """Takes a file's lines one at a time, and gathers their plays into `file`."""

    def __init__(self, counts_are_whole: bool) -> None:
        self.counts_are_whole = counts_are_whole
        self.file = IndexFile()
        self.header: _Header | None = None
        self.lack = ""  # what is wrong with the line that came nearest to being a header
        self.is_soft = False  # under a heading that says so
        self.number = 0  # of the line being read
        self.following: list[str] = []  # the next lines, which show what a header's columns hold
        # The line that first gave each hand, dealer's card and play.
        self.first_lines: dict[tuple[object, ...], int] = {}

    def read(self, number: int, line: str) -> None:
        """Read a line, in lower case, as a comment, a header, a row or a note."""
        self.number = number
        if is_comment(line):
            heading = read_heading(line)
            if heading.kind == "soft":
                self.is_soft = True
            elif heading.is_sure:
                self.is_soft = False
            return
        header = self._header(line)
        if header:
            self.header = header
            return
        if not self.header:
            self._note(line)
            return
        cells = split_row(line, self.header.delimiter)
        filled = [cell for cell in cells if cell]
        if len(filled) > 1:
            self._row(self.header, cells)
        elif re.search(r"[a-z]\W{1,9}\d{1,9}\W*$", line) and not read_heading(line).is_sure:
            raise InputError("has one cell; part its cells as the header's are")
        else:
            self._note(line)

    def _note(self, line: str) -> None:
        """Read a title or a note, and give notice if it seems to hold a play."""
        self.is_soft = read_heading(line.strip(",;| \t")).kind == "soft"
        is_row = re.search(r"\d\W{1,3}(hit|stand|double|split|surrender)\W{1,3}\d", line)
        if is_row or mentions_play(line):
            self._say(f"{excerpt(line.strip(',; '))} is not a row under a header, and is not used")

    def _header(self, line: str) -> _Header | None:
        """Read a line as a header, if it is one. If it nearly is, keep what it lacks."""
        for delimiter in DELIMITERS:
            names = split_row(line, delimiter)
            found = find_columns(names)
            found = _by_contents(found, [split_row(row, delimiter) for row in self.following])
            named = {place for places in found.values() for place in places}
            if delimiter == SPACES and len(named) < len(names):
                continue  # prose
            lacking = [name for name in NEEDED if name not in found]
            if lacking in ([], ["dealer"]):  # the dealer's card may stand beside the hand
                return self._checked(delimiter, names, found)
            if len(lacking) <= 2 and not self.lack:
                self.lack = (
                    f"line {self.number}: the header has no column named {' or '.join(lacking)}; "
                    f"it needs {', '.join(NEEDED)}"
                )
        return None

    def _checked(self, delimiter: str, names: list[str], found: dict[str, list[int]]) -> _Header:
        """Choose a column for each meaning, or refuse a header that leaves the choice in doubt.

        `found` has the places in `names` that may have each meaning, the likeliest first.
        """
        for name in COLUMNS:
            if names.count(name) > 1:
                raise InputError(f"has two columns named {name}; keep one")
        columns = {meaning: places[0] for meaning, places in found.items()}
        if columns.get("direction") == columns["index"]:
            del columns["direction"]
        for meaning in ("play", "index"):
            taken, *rest = [names[i] for i in found[meaning] if i != columns.get("direction")]
            if rest and taken != meaning:
                raise InputError(
                    f"both {excerpt(taken)} and {excerpt(rest[0])} may hold the {meaning}; name "
                    f"the right column {meaning}"
                )
            if rest:
                self._say(f"the column {meaning} is used, and {excerpt(rest[0])} is not")
        return _Header(delimiter, names, columns)

    def _row(self, header: _Header, cells: list[str]) -> None:
        """Read a row as an index play, and add it to the file's plays."""
        if any(cells[len(header.names) :]):
            raise InputError('has more cells than the header; write A,8 as A8, or as "A,8"')
        row = {name: cells[i] for name, i in header.columns.items() if i < len(cells)}
        row["play"], row["phrase"] = split_phrase(row.get("play", ""))
        table = self._occasion(row, has_dealer="dealer" in header.columns)
        index_title = header.names[header.columns["index"]]
        table |= self._threshold(row, table["play"], index_title)
        play = read_settings(table, IndexPlay, "")
        earlier = self.first_lines.setdefault((play.hand, play.dealer, play.play), self.number)
        if earlier != self.number:
            self._say(f"this play replaces that of line {earlier}")
        self.file.plays.append((self.number, play))
        if len(self.file.plays) > MAX_INDEX_PLAYS:
            raise InputError(f"is past the limit of {MAX_INDEX_PLAYS} plays")

    def _occasion(self, row: dict[str, str], has_dealer: bool) -> dict[str, Any]:
        """Read the play, and the hand and dealer's card that it is for."""
        hand = row.get("hand", "")
        dealer = row.get("dealer", "")
        written = row.get("play", "")
        if any(map(read_comparison, BRACKETS.findall(written))):
            raise InputError(f"{excerpt(written)} holds a comparison; put that with the index")
        play = _without_remarks(written)
        if _INSURANCE.fullmatch(play) or (_INSURANCE.match(hand) and play in _AGREES):
            return {"play": "insure"}
        if not dealer:
            hand, dealer = split_at_versus(hand)
        if not dealer and not has_dealer:
            raise InputError(
                "the header has no column named dealer; add one, or write each hand as 16 v T"
            )
        code = read_play(play) or read_play(written)
        if code:
            play = PLAYS.get(code[0], play)  # the first letter is the play without its fallback
        return {
            "play": play,
            "hand": self._hand(hand, row.get("kind", "")) or None,
            "dealer": _without_remarks(dealer) or None,
        }

    def _hand(self, hand: str, kind: str) -> str:
        """Give a hand's label. A bare number takes its kind from the cell `kind`, or a heading."""
        remarks = BRACKETS.findall(hand)
        if remarks and not is_label(hand) and not any(map(is_label, remarks)):
            self._say(f"{excerpt(hand)} is played as any {_without_remarks(hand)}")
            hand = _without_remarks(hand)
        number = plain_number(hand)
        if not re.fullmatch("[0-9]{1,2}", number) or int(number) > 21:
            # Where soft hands are written as A8, the bare numbers after them are hard.
            self.is_soft = False
            return hand
        named = read_heading(meanings_of("kinds").get(kind, kind)).kind
        value = int(number)
        pair = pair_of_total(value)
        if named == "pair" and value > 11 and pair:
            hand = str(pair)
        elif named == "pair" and value in range(2, 11, 2):
            raise InputError(f"the pair {number} may be a card or a total; write it as 8,8 or 88")
        elif named in ("soft", "pair") or (self.is_soft and not named and value > 12):
            hand = f"{named or 'soft'} {number}"
        else:
            return hand
        self._correct(f"{number} is read as {', '.join(map(str, read_label(hand)))}")
        return hand

    def _threshold(self, row: dict[str, str], play: str, title: str) -> dict[str, Any]:
        """Read the index, and whether the play is made below it.

        `title` is the name of the index's column, which may hold a comparison for every row.
        """
        index, written = read_index(row.get("index", ""))
        below = plain_number(row.get("below", ""))
        if below not in BELOW:
            raise InputError(f"below is {excerpt(below)}; write true, or leave it empty")
        is_marked_below = BELOW[below]
        direction = row.get("direction", "")
        apart = read_comparison(direction)
        if apart is None and direction.strip("-"):
            self._say(f"{excerpt(direction)} is not a comparison such as >=, and is not used")

        in_phrase = phrase_comparison(row["phrase"], index)
        given = {sign for sign in (written, apart, in_phrase) if sign}
        if is_marked_below:
            given.add("<")
        if len(given) > 1:
            raise InputError(f"says both {' and '.join(sorted(given))} of its index; keep one")
        usual = ">="
        if play == "hit":
            usual = "<"
        if given:
            comparison = given.pop()
        else:
            comparison = _comparison_in_title(title) or usual
        if apart not in (None, usual) and not is_marked_below:
            self._correct(f"the play is made at counts {comparison} {index:g}")

        if comparison in (">", "<="):
            if not self.counts_are_whole:
                raise InputError(
                    f'with rounding = "none" there is no next count after {index:g}; write the '
                    "index with >= or <"
                )
            index = math.floor(index) + 1
        is_below = comparison.startswith("<")
        is_below_usual = play == "hit"
        if is_below == is_below_usual and not is_marked_below:
            return {"index": index, "below": None}  # the usual side is left unsaid
        return {"index": index, "below": is_below}

    def _say(self, words: str) -> None:
        """Add a notice about the line being read."""
        self.file.notices.append(f"line {self.number}: {words}.")

    def _correct(self, words: str) -> None:
        """Add a notice, and mark the file as one that 1.1.0 played otherwise."""
        self.file.was_corrected = True
        self._say(words)


def _by_contents(found: dict[str, list[int]], rows: list[list[str]]) -> dict[str, list[int]]:
    """Correct the meanings of a header's columns by the rows below it.

    "Play" may stand over 16 v 10, and "Index" over the play to make there.
    """
    corrected = {meaning: list(places) for meaning, places in found.items()}
    for meaning in ("index", "play"):
        for place in corrected.get(meaning, [])[:]:
            cells = [row[place] for row in rows if place < len(row)]
            held = meaning
            if any(read_play(split_phrase(cell)[0]) for cell in cells):
                held = "play"
            elif meaning == "play" and "hand" not in corrected:
                held = "hand"
            if held != meaning and len(corrected[meaning]) > 1:
                corrected[meaning].remove(place)
                corrected.setdefault(held, []).append(place)
    return corrected


def _comparison_in_title(title: str) -> str | None:
    """Read the comparison in the name of the index's column, unless it is the usual >=."""
    signs = "".join(re.findall("[<>=≥≤]", title))
    comparison = read_comparison(signs)
    if comparison == ">=":  # as it is for every play but a hit
        return None
    return comparison


def _without_remarks(cell: str) -> str:
    return BRACKETS.sub(" ", cell).strip()
