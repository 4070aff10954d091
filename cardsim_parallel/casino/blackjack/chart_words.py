"""Reading one cell of a strategy chart: a dealer's card, a hand, or a play."""

import functools
import re
from typing import Any, cast

from cardsim_parallel.casino.blackjack.chart import NUMBERS, ROWS, Kind, Row
from cardsim_parallel.casino.blackjack.rules import ACE_VALUE
from cardsim_parallel.casino.cards.text import RANK_NAMES, RANKS
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.textfiles import plain_number
from cardsim_parallel.inputs.vocabulary import meanings, shipped_toml

AS_TOTAL = "N"  # a pair that is not split, and is played as its total is
CELLS = {
    "hit": "H",
    "stand": "S",
    "split": "P",
    "keep": AS_TOTAL,
    "double": "Dh",
    "double hit": "Dh",
    "double stand": "Ds",
    "split hit": "Ph",
    "split keep": "Ph",
    "surrender": "Rh",
    "surrender hit": "Rh",
    "surrender stand": "Rs",
    "surrender split": "Rp",
}
_VALUES = [ACE_VALUE, *range(2, 11), 10, 10, 10]
CARDS = {
    name: value
    for names in (RANKS.lower(), RANK_NAMES)
    for name, value in zip(names, _VALUES, strict=True)
}
CARDS |= {"10": 10, "11": ACE_VALUE}
_CARD = "({})".format("|".join(sorted(CARDS, key=len, reverse=True)))


class AmbiguousLabel(InputError):
    """s8 is a soft A,8 to some tools and a split 8,8 to others; 8 under Pairs is 8,8 or 4,4."""


@functools.lru_cache(maxsize=1024)
def read_play(text: str) -> str | None:
    """A cell as charts hold it here, or AS_TOTAL. None if the text is not a play."""
    words, known = _words(), _play_words()
    for phrase in words["conditions"]:
        if phrase in text and not text.endswith(("hit", "h", "split", "n")):
            text += " hit"  # as "split if DAS" leaves unsaid
        text = text.replace(phrase, " ")
    text = re.sub(r"(?:no|don'?t|do not) split", "n", text)
    found = [
        x for x in re.findall(r"[^\s/\\,;:()|*.-]+", text) if x in known or x not in words["filler"]
    ]
    return CELLS.get(" ".join(known.get(word, "?") for word in found))


def read_dealer(text: str) -> int | None:
    """The value of a dealer's card, which may be written as 10, Ten, vs T or 10/J/Q/K."""
    names = [x for x in re.findall(r"\w+", plain_number(text)) if x not in _words()["filler"]]
    values = {ACE_VALUE if name == "1" else CARDS.get(name) for name in names}
    return values.pop() if len(values) == 1 else None


def read_label(label: str, section: Kind = "hard") -> list[Row]:
    """The rows that a label stands for: none, for a total that no hand can have.

    A bare number takes its kind from its section.
    """
    text = " ".join(re.sub("[\N{EN DASH}\N{EM DASH}]", "-", label.lower()).split())
    text = meanings(_words()["labels"]).get(text, text.replace("≥", ">=").replace("≤", "<="))
    low = high = _one_row(text, section)
    if low:
        pass
    elif found := re.fullmatch(
        r"(.+?) ?(?:\+|(?:or|and|&) (?:more|up|higher|over|above))|>= ?(.+)", text
    ):
        low = _one_row(found[1] or found[2], section)
        high = low and Row(low.kind, max(low.number, NUMBERS[low.kind][-1]))
    elif found := re.fullmatch(
        r"(.+?) ?(?:-|(?:or|and|&) (?:less|lower|under|below))|<= ?(.+)", text
    ):
        high = _one_row(found[1] or found[2], section)
        low = high and Row(high.kind, 0)
    elif found := re.fullmatch(r"(.+?) ?(?:-|to) ?(.+)", text):
        low = _one_row(found[1], section)
        high = low and _one_row(found[2], low.kind)
    if not (low and high and low.kind == high.kind):
        raise InputError(
            f"{excerpt(label.strip())} is not a hand; write 16, 17+, 5-8, A7, soft 18 or 8,8 "
            "(a spreadsheet turns 5-8 into a date, but leaves hard 5-8 alone)"
        )
    first, last = sorted((low.number, high.number))
    return [row for row in ROWS if row.kind == low.kind and first <= row.number <= last]


def _one_row(text: str, section: Kind) -> Row | None:
    kinds = meanings(_words()["kinds"])
    prefix = "|".join(sorted(kinds, key=len, reverse=True))
    for found in (re.fullmatch("()(.+)", text), re.fullmatch(f"({prefix}):? ?(.+)", text)):
        if found and (
            row := _hand(found[2], cast(Kind | None, kinds.get(found[1])), section, text)
        ):
            return row
    return None


def _hand(text: str, kind: Kind | None, section: Kind, label: str) -> Row | None:
    """`kind` is the one that the label names itself, if it does."""
    if kind != "hard" and (found := re.fullmatch(rf"{_CARD} ?[,/ &+-]? ?{_CARD}", text)):
        low, high = sorted((CARDS[found[1]], CARDS[found[2]]))
        # A hyphen between other cards is a range, as in 9-11.
        if low == high and not (kind == "soft" and text == "22"):
            return Row("pair", low)
        if high == ACE_VALUE and "11" not in found.groups():
            return Row("soft", high + low)
    found = re.fullmatch(rf"{_CARD}('?e?s)?", text)
    if found and (kind == "pair" or (found[2] and kind is None)):
        return Row("pair", CARDS[found[1]])
    if not re.fullmatch(r"[0-9]{1,2}", number := plain_number(text)) or int(number) > 31:
        return None
    row = Row(kind or section, int(number))
    if row.kind == "pair" or (row.kind == "soft" and row.number < 12):
        raise AmbiguousLabel(
            f"the label {excerpt(label)} is ambiguous; write hard 8, A8, soft 19 or 8,8"
        )
    return row


def _words() -> dict[str, Any]:
    return shipped_toml(__package__, "chart_words.toml")


@functools.cache
def _play_words() -> dict[str, str]:
    return meanings(_words()["plays"] | _words()["with_fallback"])
