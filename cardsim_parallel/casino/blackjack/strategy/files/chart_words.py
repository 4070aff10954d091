"""Reading one cell of a strategy chart or an index list: a dealer's card, a play, or a mark."""

import functools
import re
from typing import Any

from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.casino.cards.text import RANK_NAMES, RANKS
from cardsim_parallel.inputs.numbers import plain_number, undated
from cardsim_parallel.inputs.vocabulary import meanings, shipped_toml

LONGEST_CELL = 200  # characters; a longer one is a note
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
# The value of a card, by each way to write it.
CARDS = dict(zip(RANKS.lower(), _VALUES, strict=True))
CARDS |= dict(zip(RANK_NAMES, _VALUES, strict=True))
CARDS |= {"10": 10, "11": ACE_VALUE}
BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_VERSUS = re.compile(r"(?<![a-z])(?:vs?|versus|against)(?![a-z])\.?|(?<=[atjqk])vs?(?=[at\d])")


def read_play(text: str) -> str | None:
    """Read a cell as charts hold it here, or as AS_TOTAL. None if the text is not a play."""
    return CELLS.get(_play_in_words(text))


def lacks_fallback(text: str) -> bool:
    """Tell whether a double or a surrender leaves unsaid what to do where it is not allowed."""
    return _play_in_words(text) in ("double", "surrender")


@functools.lru_cache(maxsize=1024)
def _play_in_words(text: str) -> str:
    """Put a cell in the words of CELLS, such as "double stand", with "?" for an unknown word."""
    words = chart_words()
    known = _play_words()
    for phrase in words["conditions"]:
        if phrase in text and not text.endswith(("hit", "h", "split", "n")):
            text += " hit"  # as "split if DAS" leaves unsaid
        text = text.replace(phrase, " ")
    text = re.sub(r"(?:no|don'?t|do not) split", "n", text)
    found = []
    for word in re.findall(r"[^\s/\\,;:()|*.-]+", text):
        if word in known:
            found.append(known[word])
        elif word not in words["filler"]:
            found.append("?")
    return " ".join(found)


def read_mark(text: str) -> str | None:
    """Read a cell of a yes-or-no table as "yes", "no", "blank" or "cross"."""
    return meanings_of("marks").get(plain_number(text.rstrip("\N{VARIATION SELECTOR-16}")))


def is_answer(text: str) -> bool:
    """Tell whether a cell holds a play or a mark."""
    return bool(read_play(text) or read_mark(text))


def mentions_play(line: str) -> bool:
    """Tell whether prose gives a play against a card or at a count, as "Stand 16 v T" does."""
    has_play = re.search(r"\b(hit|stand|double|split|surrender|insur)", line)
    has_occasion = _VERSUS.search(line) or re.search(r"\btc\b|\bcount\b|[<>≥≤]|\+\d|\d\+", line)
    return bool(has_play and has_occasion and re.search(r"\d", line))


def split_at_versus(text: str) -> tuple[str, str]:
    """Split "16 vs 10" into the hand and the dealer's card, which is empty if there is none."""
    hand, *dealer = _VERSUS.split(text, maxsplit=1)
    return hand.strip(), "".join(dealer).strip()


def read_dealer(text: str) -> int | None:
    """Read the value of a dealer's card, which may be written as 10, Ten, vs T or 10/J/Q/K."""
    values = {_card_value(name) for name in _card_names(text)}
    if len(values) == 1:
        return values.pop()
    return None


@functools.lru_cache(maxsize=1024)
def read_dealers(text: str) -> tuple[int, ...]:
    """Read one dealer's card, or a range such as 2-6 or 7-A. A pair such as 8,8 is neither."""
    if len(text) > LONGEST_CELL:
        return ()
    text = undated(text)
    names = _card_names(text)
    if len(set(names)) < len(names):
        return ()
    up = read_dealer(text)
    if up:
        return (up,)
    ends = [read_dealer(end) for end in re.split(r"[-\N{EN DASH}]| to ", text)]
    if len(ends) == 2 and ends[0] and ends[1]:
        return tuple(range(ends[0], ends[1] + 1))
    return ()


def _card_value(name: str) -> int | None:
    if name == "1":
        return ACE_VALUE
    return CARDS.get(name)


def _card_names(text: str) -> list[str]:
    names = re.findall(r"\w+", plain_number(text, due=[10]))
    return [name for name in names if name not in chart_words()["filler"]]


def chart_words() -> dict[str, Any]:
    """Give the tables of chart_words.toml, which lists the words that charts are written in."""
    return shipped_toml(__package__, "chart_words.toml")


@functools.cache
def meanings_of(table: str) -> dict[str, str]:
    """Map each word in one table of chart_words.toml to its meaning."""
    return meanings(chart_words()[table])


@functools.cache
def _play_words() -> dict[str, str]:
    return meanings_of("plays") | meanings_of("with_fallback")
