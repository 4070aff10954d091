"""Reading the label of a hand, such as 16, A7, 8,8, 17+, A2 (13) or 14 if 4+ cards."""

import functools
import re
from typing import cast

from cardsim_parallel.casino.blackjack.chart import PLAIN, ROWS, Case, Kind, Row
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    BRACKETS,
    CARDS,
    meanings_of,
)
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.numbers import plain_number, undated

LONGEST_LABEL = 80  # characters
_CARD = "({})".format("|".join(sorted(CARDS, key=len, reverse=True)))
# The total 16 never stands for a pair of eights that is split, so this remark adds nothing.
_NOT_EIGHTS = re.compile(
    r"(but )?(not?|except|excl\.?|excluding) (a )?(pair of )?(8.?8|8'?s|pairs?)"
)
# Each with whether it runs upward, and how far from its hand it starts.
_OPEN_RANGES = [
    (r"(.+?) ?(?:\+|(?:or|and|&) (?:more|up|higher|over|above))", True, 0),
    (r"(.+?) ?(?:-|(?:or|and|&) (?:less|lower|under|below))", False, 0),
    (r">= ?(.+)", True, 0),
    (r"<= ?(.+)", False, 0),
    (r"> ?(.+)", True, 1),
    (r"< ?(.+)", False, -1),
]


class AmbiguousLabel(InputError):
    """s8 is a soft A,8 to some tools and a split 8,8 to others; 8 under Pairs is 8,8 or 4,4."""

    def __init__(self, label: str, kind: Kind) -> None:
        super().__init__(
            f"the label {excerpt(label)} is ambiguous; write hard 8, A8, soft 19 or 8,8"
        )
        self.kind = kind


def read_label(label: str, section: Kind = "hard") -> list[Row]:
    """Give the rows that a label stands for: none, for a total that no hand can have.

    A bare number takes its kind from its section.
    """
    text = " ".join(re.sub("[\N{EN DASH}\N{EM DASH}]", "-", undated(label.lower())).split())
    text = re.sub(r"(?<=\w) ?= ?(\w+)$", r" (\1)", text[: LONGEST_LABEL + 1])  # A2 = 13
    hand, _, conditions = text.partition(" if ")
    case = _read_case(conditions)
    if len(text) > LONGEST_LABEL or case is None:
        rows = None
    elif case != PLAIN:
        return [_with_case(row, case) for row in read_label(hand, section)]
    elif BRACKETS.search(text):
        rows = _bracketed(text, section)
    else:
        rows = _rows(text, section)
    if rows is None:
        examples = "16, 17+, 5-8, A7, soft 18 or 8,8"
        if conditions:
            examples = "16 if 4+ cards, 16 if free, 16 if doubled or 14 if 6 7 8 possible"
        raise InputError(f"{excerpt(label.strip())} is not a hand; write {examples}")
    return rows


def _read_case(text: str) -> Case | None:
    """Read what follows "if", such as "free and 4+ cards". None if it is no case."""
    case = PLAIN
    for part in filter(None, text.split(" and ")):
        doubles = re.fullmatch(r"doubled(?: ([1-9])\+ times)?", part)
        cards = re.fullmatch(r"([3-9]|10)(?:\+| or more) cards", part)
        if part == "free":
            case = case._replace(is_free=True)
        elif doubles:
            case = case._replace(doubles=int(doubles[1] or 1))
        elif cards:
            case = case._replace(cards=int(cards[1]))
        elif part.endswith(" possible"):
            name = part.removesuffix(" possible").replace("-", " ")
            case = case._replace(bonus=name)
        else:
            return None
    return case


def _with_case(row: Row, case: Case) -> Row:
    if row.kind == "pair" and case != Case(bonus=case.bonus):
        raise InputError(
            f"a pair's only exceptions are for bonuses; write {total_of(row)} if {case}"
        )
    return row._replace(case=case)


@functools.lru_cache(maxsize=1024)
def is_label(text: str) -> bool:
    """Tell whether text names a hand, even an ambiguous or impossible one."""
    try:
        read_label(text)
    except InputError as error:
        return isinstance(error, AmbiguousLabel)
    return True


def total_of(row: Row) -> Row:
    """Give the row that a pair is played by if it is not split. A total is its own."""
    if row.kind != "pair":
        return row
    if row.number == ACE_VALUE:
        return Row("soft", 12)
    return Row("hard", 2 * row.number)


def pair_of_total(total: int) -> Row | None:
    """Give the pair with this total, where aces are 2 or 22."""
    if total in (2, 22):
        return Row("pair", ACE_VALUE)
    if total in range(4, 21, 2):
        return Row("pair", total // 2)
    return None


def _bracketed(text: str, section: Kind) -> list[Row] | None:
    """Read a label that says the same twice, as 13 (A2) does, or gives its kind: 18 (soft)."""
    outside = " ".join(BRACKETS.sub(" ", text).split())
    inside = BRACKETS.findall(text)
    if len(inside) > 1:
        return None
    remark = inside[0].strip()
    if remark in meanings_of("kinds"):
        return _rows(f"{remark} {outside}", section)
    if _NOT_EIGHTS.fullmatch(remark):
        return _rows(outside, section)
    # The part that gives the cards says more than the part that gives their total.
    for cards, total in ((outside, remark), (remark, outside)):
        for kind in ("hard", "soft"):
            rows = _unless_ambiguous(cards, "hard")
            if rows and rows[0].kind != "hard" and _is_total(total, rows, kind):
                return rows
    return None


def _is_total(text: str, rows: list[Row], kind: Kind) -> bool:
    """Tell whether text names these rows or their totals, if a bare number is of this kind."""
    text = text.removeprefix("pair").removeprefix("s ").strip()
    if rows == [Row("pair", ACE_VALUE)] and text in ("2", "22"):
        return True
    both_ways = re.fullmatch(r"([0-9]+) ?(?:/|or) ?([0-9]+)", text)  # a soft hand's 3/13
    if both_ways and int(both_ways[1]) + 10 == int(both_ways[2]):
        text = both_ways[2]
    totals = [total_of(row) for row in rows]
    return _unless_ambiguous(text, kind) in (rows, totals)


def _unless_ambiguous(text: str, section: Kind) -> list[Row] | None:
    try:
        return _rows(text, section)
    except AmbiguousLabel:
        return None


def _rows(text: str, section: Kind) -> list[Row] | None:
    """Read a label without brackets: one hand or a range of them. None if it is neither."""
    with_plain_signs = text.replace("≥", ">=").replace("≤", "<=")
    text = meanings_of("labels").get(text, with_plain_signs)
    text = re.sub(r"^(hard|soft|pairs?)-", r"\1 ", text)  # that hyphen is not a range's
    low, high = _ends(text, section)
    if low is None or high is None or low.kind != high.kind:
        return None
    first, last = sorted((low.number, high.number))
    return [row for row in ROWS if row.kind == low.kind and first <= row.number <= last]


def _ends(text: str, section: Kind) -> tuple[Row | None, Row | None]:
    """Read the two ends of a range, such as 17+, <9 or 5-8. One hand is both of its ends.

    An open end may lie beyond every real hand. An end that cannot be read is None.
    """
    row = _one_row(text, section)
    if row:
        return row, row

    for pattern, is_upward, offset in _OPEN_RANGES:
        found = re.fullmatch(pattern, text)
        edge = found and _one_row(found[1], section)
        if edge:
            end = Row(edge.kind, edge.number + offset)
            return end, Row(edge.kind, max(end.number, 99) if is_upward else min(end.number, 0))
    between = re.fullmatch(r"(.+?) ?(?:-|to) ?(.+)", text)
    low = between and _one_row(between[1], section)
    if between and low:
        return low, _one_row(between[2], low.kind)
    return None, None


def _one_row(text: str, section: Kind) -> Row | None:
    """Read one hand, whose kind may be left out, or stand before or after it."""
    kinds = meanings_of("kinds")
    prefix = "|".join(sorted(kinds, key=len, reverse=True))
    patterns = (
        "(?P<kind>)(?P<hand>.+)",
        f"(?P<kind>{prefix})[-:_]? ?(?P<hand>.+)",
        "(?P<hand>.+)[-_ ](?P<kind>hard|soft|pair)",
    )
    for pattern in patterns:
        found = re.fullmatch(pattern, text)
        if not found:
            continue
        kind = cast(Kind | None, kinds.get(found["kind"]))
        row = _hand(found["hand"], kind, section, text)
        if row:
            return row
    return None


def _hand(text: str, kind: Kind | None, section: Kind, label: str) -> Row | None:
    """Read a hand as two cards (A7), as a pair's one card (8s), or as a total (16).

    Args:
        text: The label, without the word for its kind.
        kind: The kind that the label names itself, if it does.
        section: The kind of a total whose label names none.
        label: The whole label, to quote if it is ambiguous.
    """
    two_cards = re.fullmatch(rf"{_CARD} ?[,./ &+:;_-]? ?{_CARD}", text)
    if two_cards and kind != "hard":
        low, high = sorted((CARDS[two_cards[1]], CARDS[two_cards[2]]))
        # A hyphen between other cards is a range, as in 9-11.
        if low == high and not (kind == "soft" and text == "22"):
            return Row("pair", low)
        if high == ACE_VALUE and "11" not in two_cards.groups():
            return Row("soft", high + low)
    one_card = re.fullmatch(rf"{_CARD}('?e?s)?", text)
    if one_card:
        card, plural_ending = one_card.groups()
        if kind == "pair" or (plural_ending and kind is None):
            return Row("pair", CARDS[card])
    number = plain_number(text, due=[10, 20])
    if not re.fullmatch(r"[0-9]{1,2}", number) or int(number) > 31:
        return None
    row = Row(kind or section, int(number))
    if row.kind == "pair" or (row.kind == "soft" and row.number < 12):
        raise AmbiguousLabel(label, row.kind)
    return row
