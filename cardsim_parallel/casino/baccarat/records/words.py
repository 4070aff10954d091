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


class Header(NamedTuple):
    delimiter: str
    names: list[str]
    winner: int | None
    shoe: int | None
    hand: int | None

    def cells(self, line: str) -> list[str]:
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
        if (meaning := word_results(word)) is None:
            if "\N{REPLACEMENT CHARACTER}" in word:
                raise InputError(
                    f"line {number} is not UTF-8 text; save the file as UTF-8 text or CSV"
                )
            if plain_number(word).isdigit():
                raise numbers_for_results(number)
            shown = word.strip(LETTERS)[0] if mostly_letters(word) else word
            raise InputError(
                f"line {number}: {excerpt(shown)} is not a result; write B, P and T, or Banker, "
                "Player and Tie"
            )
        letters.append(meaning)
    return "".join(letters)


def numbers_for_results(number: int) -> InputError:
    return InputError(
        f"line {number} has numbers for results, and which number means which side is unknown; "
        "write B, P and T, or Banker, Player and Tie"
    )


def is_all_numbers(line: str) -> bool:
    words = words_of(line)
    return bool(words) and all(plain_number(word).isdigit() for word in words)


def words_of(text: str) -> list[str]:
    return [word for word in SEPARATORS.split(_phrases().sub(" END ", text)) if word]


@functools.lru_cache(maxsize=256)
def word_results(word: str) -> str | None:
    """The results that a word stands for, which are none for a filler. None if it is not known."""
    known = _results()
    if word in known:
        return known[word]
    if re.fullmatch(f"[{LETTERS}]+|[{LETTERS}]{{3,}}{BARE_E}", word):
        return word
    if _CJK.fullmatch(word):  # these scripts need no spaces between words
        parts = re.findall(
            "|".join([*sorted(filter(_CJK.fullmatch, known), key=len, reverse=True), "."]), word
        )
        return "".join(known[x] for x in parts) if all(x in known for x in parts) else None
    return None


def mostly_letters(word: str) -> bool:
    return len(word) >= 3 and sum(map(word.count, LETTERS)) > 0.6 * len(word)


def read_header(line: str) -> Header | None:
    """The columns that a line in upper case names, if it names any."""
    found = []
    for delimiter in DELIMITERS:
        names = split_row(line, delimiter)
        winner, shoe, hand, round_ = (
            _column(names, x) for x in ("winner", "shoe", "hand", "round")
        )
        header = Header(delimiter, names, winner, shoe, round_ if hand is shoe is None else hand)
        named = sum(place is not None for place in header[2:])
        is_prose = delimiter == SPACES and len(names) > named and header.hand is None
        if named and not is_prose:
            found.append((named, header))
    return max(found, key=lambda each: each[0])[1] if found else None


def _column(names: list[str], role: str) -> int | None:
    vocabulary = _words()["header"]
    numbering = "|".join(sorted(vocabulary["numbering"], key=len, reverse=True))
    bare = [" ".join(re.sub(r"[_.:]", " ", name).split()) for name in names]
    for word in vocabulary[role]:
        pattern = f"(({numbering}) ?)*{word}( ?({numbering}))*"
        for place, name in enumerate(bare):
            if re.fullmatch(pattern, name):
                return place
    return None


def _words() -> dict[str, Any]:
    return shipped_toml(__package__, "words.toml")


@functools.cache
def _results() -> dict[str, str]:
    return meanings(_words()["results"]) | dict.fromkeys(_words()["filler"], "") | {BARE_E: BARE_E}


@functools.cache
def _phrases() -> re.Pattern[str]:
    """The ends of shoes that take several words."""
    return re.compile("|".join(phrase for phrase in _words()["results"][END] if " " in phrase))
