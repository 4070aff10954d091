"""Index plays as a CSV or Markdown file: a header that names the columns, then a row a play."""

import io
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
from cardsim_parallel.casino.blackjack.strategy.files.index_words import read_comparison, read_index
from cardsim_parallel.content import Sheet
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, is_ruled, split_row
from cardsim_parallel.inputs.settings import read_settings
from cardsim_parallel.inputs.textfiles import every_line, is_comment

NEEDED = ("hand", "dealer", "play", "index")
COLUMNS = (*NEEDED, "below", "gain")
PLAYS = {"H": "hit", "S": "stand", "P": "split", "D": "double", "R": "surrender"}
BELOW = dict.fromkeys(["true", "yes", "y", "x", "1", "below"], True)
BELOW |= dict.fromkeys(["false", "no", "n", "0", ""], False)
MOST_LINES = 4 * MAX_INDEX_PLAYS
_INSURANCE = re.compile(r"((take|buy) (the )?)?ins(ur.*|\.)?")
_AGREES = ("", "-", "take", "take it", "buy", "yes", "y")  # as the play, beside "Insurance"


@dataclass
class IndexFile:
    plays: list[tuple[int, IndexPlay]] = field(default_factory=list)  # each after its line
    notices: list[str] = field(default_factory=list)
    was_corrected: bool = False  # 1.1.0 passed over a column or a heading that changes a play


class _Header(NamedTuple):
    delimiter: str
    names: list[str]
    columns: dict[str, int]


def index_sheet(plays: Sequence[Mapping[str, Any]]) -> Sheet:
    rows = [{**play, "below": "true" if "below" in play else ""} for play in plays]
    return Sheet(COLUMNS, [[row.get(column, "") for column in COLUMNS] for row in rows])


def read_index_file(content: bytes, counts_are_whole: bool) -> IndexFile:
    """Read the plays in all of a file's tables. With whole counts, "> 2" is the index 3."""
    reader = _Reader(counts_are_whole)
    lines = (x for x in every_line(io.BytesIO(content)) if not is_ruled(x[1]))
    for count, (number, line) in enumerate(lines):
        with error_context(f"line {number}"):
            if count == MOST_LINES:
                raise InputError(f"is past the limit of {MOST_LINES:,} lines")
            reader.read(number, line.lower())
    if not reader.header:
        raise InputError(reader.lack or f"has no header; begin with the row {','.join(NEEDED)}")
    if not reader.file.plays:
        raise InputError("has a header, but no plays; add a row such as 16,T,stand,0")
    return reader.file


class _Reader:
    def __init__(self, counts_are_whole: bool) -> None:
        self.counts_are_whole = counts_are_whole
        self.file = IndexFile()
        self.header: _Header | None = None
        self.lack = ""  # what is wrong with the line that came nearest to being a header
        self.is_soft = False  # under a heading that says so
        self.number = 0  # of the line being read
        self.first_lines: dict[tuple[object, ...], int] = {}

    def read(self, number: int, line: str) -> None:
        self.number = number
        if is_comment(line):
            self.is_soft = self.is_soft and not read_heading(line).is_sure
            self.is_soft = self.is_soft or read_heading(line).kind == "soft"
        elif header := self._header(line):
            self.header = header
        elif not self.header:
            self._note(line)
        elif sum(map(bool, cells := split_row(line, self.header.delimiter))) > 1:
            self._row(self.header, cells)
        elif re.search(r"[a-z]\W{1,9}\d{1,9}\W*$", line) and not read_heading(line).is_sure:
            raise InputError("has one cell; part its cells as the header's are")
        else:
            self._note(line)

    def _note(self, line: str) -> None:
        self.is_soft = read_heading(line.strip(",;| \t")).kind == "soft"
        is_row = re.search(r"\d\W{1,3}(hit|stand|double|split|surrender)\W{1,3}\d", line)
        if is_row or mentions_play(line):
            self._say(f"{excerpt(line.strip(',; '))} is not a row under a header, and is not used")

    def _header(self, line: str) -> _Header | None:
        for delimiter in DELIMITERS:
            names = split_row(line, delimiter)
            found = find_columns(names)
            if "hand" not in found and len(found.get("play", [])) > 1:
                found["hand"] = [min(found["play"])]  # "Play" over 16 v 10, and then "Action"
                found["play"].remove(found["hand"][0])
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
        if twice := [name for name in COLUMNS if names.count(name) > 1]:
            raise InputError(f"has two columns named {twice[0]}; keep one")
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
        if any(cells[len(header.names) :]):
            raise InputError('has more cells than the header; write A,8 as A8, or as "A,8"')
        row = {name: cells[i] for name, i in header.columns.items() if i < len(cells)}
        table = self._occasion(row, has_dealer="dealer" in header.columns)
        table |= self._threshold(row, table["play"], header.names[header.columns["index"]])
        play = read_settings(table, IndexPlay, "")
        earlier = self.first_lines.setdefault((play.hand, play.dealer, play.play), self.number)
        if earlier != self.number:
            self._say(f"this play replaces that of line {earlier}")
        self.file.plays.append((self.number, play))
        if len(self.file.plays) > MAX_INDEX_PLAYS:
            raise InputError(f"is past the limit of {MAX_INDEX_PLAYS} plays")

    def _occasion(self, row: dict[str, str], has_dealer: bool) -> dict[str, Any]:
        """Read the play, and the hand and dealer's card that it is for."""
        hand, dealer, written = row.get("hand", ""), row.get("dealer", ""), row.get("play", "")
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
        return {
            "play": PLAYS.get((read_play(play) or read_play(written) or " ")[0], play),
            "hand": self._hand(hand, row.get("kind", "")) or None,
            "dealer": _without_remarks(dealer) or None,
        }

    def _hand(self, hand: str, kind: str) -> str:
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
        if named == "pair" and int(number) > 11 and (pair := pair_of_total(int(number))):
            hand = str(pair)
        elif named == "pair" and int(number) in range(2, 11, 2):
            raise InputError(f"the pair {number} may be a card or a total; write it as 8,8 or 88")
        elif named in ("soft", "pair") or (self.is_soft and not named and int(number) > 12):
            hand = f"{named or 'soft'} {number}"
        else:
            return hand
        self._correct(f"{number} is read as {', '.join(map(str, read_label(hand)))}")
        return hand

    def _threshold(self, row: dict[str, str], play: str, title: str) -> dict[str, Any]:
        """Read the index, and whether the play is made below it."""
        index, written = read_index(row.get("index", ""))
        if (below := plain_number(row.get("below", ""))) not in BELOW:
            raise InputError(f"below is {excerpt(below)}; write true, or leave it empty")
        apart = read_comparison(row.get("direction", ""))
        if apart is None and row.get("direction", "").strip("-"):
            self._say(
                f"{excerpt(row['direction'])} is not a comparison such as >=, and is not used"
            )
        given = {x for x in (written, apart, "<" if BELOW[below] else None) if x}
        if len(given) > 1:
            raise InputError(f"says both {' and '.join(sorted(given))} of its index; keep one")
        usual = "<" if play == "hit" else ">="
        in_title = read_comparison("".join(re.findall("[<>=≥≤]", title)))
        if in_title == ">=":  # as it is for every play but a hit
            in_title = None
        comparison = given.pop() if given else in_title or usual
        if apart not in (None, usual) and not BELOW[below]:
            self._correct(f"the play is made at counts {comparison} {index:g}")
        if comparison in (">", "<="):
            if not self.counts_are_whole:
                raise InputError(
                    f'with rounding = "none" there is no next count after {index:g}; write the '
                    "index with >= or <"
                )
            index = math.floor(index) + 1
        if comparison.startswith("<"):
            return {"index": index, "below": True if play != "hit" or BELOW[below] else None}
        return {"index": index, "below": False if play == "hit" else None}

    def _say(self, words: str) -> None:
        self.file.notices.append(f"line {self.number}: {words}.")

    def _correct(self, words: str) -> None:
        self.file.was_corrected = True
        self._say(words)


def _without_remarks(cell: str) -> str:
    return BRACKETS.sub(" ", cell).strip()
