"""Reading the words of a baccarat record: its results, and the names of its columns."""

import functools
import re
from typing import Any, NamedTuple

from cardsim_parallel.casino.baccarat.rules import LETTERS
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.numbers import plain_number
from cardsim_parallel.inputs.rows import DELIMITERS, SPACES, has_gap, split_row
from cardsim_parallel.inputs.vocabulary import meanings, shipped_toml

END = "/"  # of a shoe, among the letters of its results
BARE_E = "E"  # an end too, unless the record turns out to mean égalité by it
SEPARATORS = re.compile(r"""[\s,;"'|、-]+""")
_CJK = re.compile("[\u4e00-\u9fff\uac00-\ud7a3]+")


class UnknownWord(InputError):
    def __init__(self, number: int, word: str) -> None:
        super().__init__(
            f"line {number}: {excerpt(word)} is not a result; write B, P and T, or Banker, "
            "Player and Tie"
        )
        self.word = word


class Header(NamedTuple):
    """A header row. `winner`, `shoe` and `hand` are the places of those columns, if it has them."""

    delimiter: str
    names: list[str]
    winner: int | None
    shoe: int | None
    hand: int | None

    def cells(self, line: str) -> list[str]:
        """Split a row under this header, padding it to a cell for each column."""
        row = split_row(line, self.delimiter)
        return row + [""] * (len(self.names) - len(row))


def read_results(number: int, text: str) -> str:
    """B, P and T, with END or BARE_E wherever a shoe is marked as ending.

    `text` is in upper case, and stands on line `number`.
    """
    if text in LETTERS:
        return text
    if has_gap(text):
        raise InputError(f"line {number} has an empty cell between results; fill or remove it")
    letters = []
    for word in words_of(text):
        meaning = word_results(word)
        if meaning is None:
            raise _not_a_result(number, word)
        letters.append(meaning)
    return "".join(letters)


def _not_a_result(number: int, word: str) -> InputError:
    """Make the error for an unknown word on line `number`, naming its likeliest cause."""
    if "\N{REPLACEMENT CHARACTER}" in word:
        return InputError(f"line {number} is not UTF-8 text; save the file as UTF-8 text or CSV")
    if plain_number(word).isdigit():
        return numbers_for_results(number)
    shown = word
    if mostly_letters(word):
        shown = word.strip(LETTERS)[0]  # the first stray character
    return UnknownWord(number, shown)


def numbers_for_results(number: int) -> InputError:
    return InputError(
        f"line {number} has numbers for results, and which number means which side is unknown; "
        "write B, P and T, or Banker, Player and Tie"
    )


def has_results(letters: str) -> bool:
    """Whether what `read_results` gave holds anything but the ends of shoes."""
    return bool(letters.strip(END + BARE_E))


def is_all_numbers(line: str) -> bool:
    words = words_of(line)
    return bool(words) and all(plain_number(word).isdigit() for word in words)


def words_of(text: str) -> list[str]:
    """Split text into words. A phrase that ends a shoe becomes the one word END."""
    shortened = _phrases().sub(" END ", text)
    return [word for word in SEPARATORS.split(shortened) if word]


@functools.lru_cache(maxsize=256)
def word_results(word: str) -> str | None:
    """The results that a word stands for, which are none for a filler. None if it is not known."""
    known = _results()
    if word in known:
        return known[word]
    if re.fullmatch(f"[{LETTERS}]+|[{LETTERS}]{{3,}}{BARE_E}", word):
        return word
    if _CJK.fullmatch(word):  # these scripts need no spaces between words
        return _unspaced_results(word)
    return None


def _unspaced_results(text: str) -> str | None:
    """Read Chinese or Korean words that are run together. None if any part is not known."""
    known = _results()
    words = [word for word in known if _CJK.fullmatch(word)]
    words.sort(key=len, reverse=True)  # so that the longest that fits is taken
    word_or_character = "|".join([*words, "."])
    parts = re.findall(word_or_character, text)
    if any(part not in known for part in parts):
        return None
    return "".join(known[part] for part in parts)


def mostly_letters(word: str) -> bool:
    """Whether a word has so many of B, P and T that it looks like a run of results."""
    if len(word) < 3:
        return False
    letters = sum(word.count(letter) for letter in LETTERS)
    return letters > 0.6 * len(word)


def read_header(line: str) -> Header | None:
    """The columns that a line in upper case names, if it names any.

    The delimiter is the first of those that give the most known columns.
    """
    best = None
    most_named = 0
    for delimiter in DELIMITERS:
        names = split_row(line, delimiter)
        winner = _column(names, "winner")
        shoe = _column(names, "shoe")
        hand = _column(names, "hand")
        if hand is None and shoe is None:
            hand = _column(names, "round")
        named = sum(place is not None for place in (winner, shoe, hand))
        is_prose = delimiter == SPACES and len(names) > named and hand is None
        if named > most_named and not is_prose:
            best = Header(delimiter, names, winner, shoe, hand)
            most_named = named
    return best


def _column(names: list[str], role: str) -> int | None:
    """Find the column whose name words.toml lists for a role, such as "winner" or "shoe"."""
    vocabulary = _words()["header"]
    numbering = "|".join(sorted(vocabulary["numbering"], key=len, reverse=True))
    bare_names = [_without_punctuation(name) for name in names]
    for word in vocabulary[role]:
        pattern = f"(({numbering}) ?)*{word}( ?({numbering}))*"
        for place, name in enumerate(bare_names):
            if re.fullmatch(pattern, name):
                return place
    return None


def _without_punctuation(name: str) -> str:
    """Respell a column's name with one space between its words."""
    words = re.sub(r"[_.:]", " ", name).split()
    return " ".join(words)


def _words() -> dict[str, Any]:
    return shipped_toml(__package__, "words.toml")


@functools.cache
def _results() -> dict[str, str]:
    """What each known word stands for."""
    known = dict(meanings(_words()["results"]))
    for filler in _words()["filler"]:
        known[filler] = ""
    known[BARE_E] = BARE_E
    return known


@functools.cache
def _phrases() -> re.Pattern[str]:
    """The ends of shoes that take several words."""
    endings = _words()["results"][END]
    phrases = [ending for ending in endings if " " in ending]
    return re.compile("|".join(phrases))
