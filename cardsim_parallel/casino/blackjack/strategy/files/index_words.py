"""Reading an index as people write it: +3, TC ≥ 3, < -1 or "3 or more"."""

import re

from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import is_label
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    BRACKETS,
    LONGEST_CELL,
    meanings_of,
    read_play,
)
from cardsim_parallel.errors import InputError, excerpt

_NUMBER = re.compile(r"(?:[+-] ?)?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d\d?)?")
_FILLER = ("tc", "true", "count", "at", "a", "of", "if", "when", "is", "the", "index")
_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "≥": ">=", "⩾": ">=", "≤": "<=", "⩽": "<="}
)


def read_index(cell: str) -> tuple[float, str | None]:
    """Read the number, and the comparison if there is one: ">=", ">", "<=" or "<"."""
    text = cell.translate(_SIGNS).replace(",", ".").lstrip("'")
    text = text.replace("&gt;", ">").replace("&lt;", "<").replace("\\", "")  # Markdown's escapes
    bare = BRACKETS.sub(" ", text)
    # Brackets may hold the comparison, as in "-1 (or less)", or only a remark.
    for written in (BRACKETS.sub(r" \1 ", text), bare):
        # A spreadsheet may write -1 as (1), so the number itself must be outside them.
        if len(text) > LONGEST_CELL or not _NUMBER.search(bare):
            break
        found = _NUMBER.search(written)
        assert found
        number = float(found[0].replace(" ", ""))
        # The words around the number, with _ in its place.
        around = _tidy(f"{written[: found.start()]} _ {written[found.end() :]}")
        if around == "_ -" and number == 0:
            raise InputError("the index '0-' may or may not take in 0; write < 0 or <= 0")
        if around == "_ -" and found[0][0] not in "+-":
            break  # 1- is also a spreadsheet's way to write -1
        if around in ("_", "= _"):
            return number, None
        comparison = meanings_of("comparisons").get(around)
        if comparison:
            return number, comparison
        if around.startswith("_ "):
            after = around.removeprefix("_ ")
            comparison = read_comparison(after)
            if comparison and after.isalpha():  # "-1 (below)"
                return number, comparison
            if comparison:
                break  # "3 <" may mean either
    raise InputError(f"the index {excerpt(cell)} is not a number; write 3, -1, >= +3 or < -1")


def read_comparison(cell: str) -> str | None:
    """Read a comparison that stands apart from its number, such as "≥" or "at or above"."""
    words = _tidy(cell.translate(_SIGNS))
    known = meanings_of("comparisons")
    if words == "-":  # which is how people leave a cell empty
        return None
    return known.get(f"{words} _") or known.get(f"_ {words}")


def split_phrase(cell: str) -> tuple[str, str]:
    """Part a cell such as "stand at or above -4; hit below" into its play, and the words after it.

    A second clause only says what is done otherwise. A hand, as in "split nines", adds nothing.
    """
    clause = re.split(r";|, ", cell[:LONGEST_CELL])[0]
    play, _, rest = clause.partition(" ")
    if read_play(BRACKETS.sub(" ", cell)) or "(" in clause or not read_play(play):
        return cell, ""
    if is_label(rest.removeprefix("on ")) and not rest.startswith(("+", "-", "<", ">", "≥", "≤")):
        return play, ""
    return play, rest.replace("/", " or ")


def phrase_comparison(words: str, index: float) -> str | None:
    """Read the words after a play, which may repeat the row's `index`, as a comparison."""
    if not _tidy(words):
        return None
    comparison = read_comparison(words)
    if comparison:
        return comparison
    if not re.search(r"\d", words):
        raise InputError(f"after the play, {excerpt(words)} is neither its hand nor a comparison")
    number, comparison = read_index(words)
    if number != index:
        raise InputError(f"its play has the index {number:g}, but its index is {index:g}")
    return comparison


def _tidy(text: str) -> str:
    """Part words and signs by single spaces, and drop colons and filler such as "tc"."""
    words = re.findall(r"[a-z]+|[<>=]+|[^\s:]", text)
    return " ".join(word for word in words if word not in _FILLER)
