"""A user's file of cards: a line a shoe, a line a card, or what `export` wrote."""

import io
from collections.abc import Iterator

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.casino.cards.card_column import CardColumn
from cardsim_parallel.casino.cards.exported import ExportedColumns, InOrder
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shoes import FileShoes, Holding
from cardsim_parallel.casino.cards.text import NO_SUIT, Detail, card_words, parse_cards, spellings
from cardsim_parallel.errors import InputError, error_context
from cardsim_parallel.inputs.rows import has_gap
from cardsim_parallel.inputs.textfiles import every_line, numbered_lines

MAX_TITLE_WORDS = 12


def read_cards(
    content: bytes, pack: Pack | None, needs: Detail, in_order: InOrder | None = None
) -> FileShoes:
    """Read and check the shoes in a cards file, in whichever layout it has.

    Args:
        content: The file's bytes.
        pack: What each shoe must come from. With None, any stack of cards will do.
        needs: What the file must say of each card.
        in_order: For a game with two sides, puts an exported hand's cards in dealing order.
    """
    shoes: dict[int, Bytes] = {}
    holdings: set[Holding] = set()
    for number, line, holding in _shoe_lines(content, pack, in_order):
        with error_context(f"line {number}"):
            if has_gap(line):
                raise InputError("has an empty cell between cards; fill or remove it")
            cards = parse_cards(line, needs)
            if _only_first_lacks_suit(cards):
                raise InputError(
                    "starts with a row number, or a card with no suit; remove or mend it"
                )
            if pack:
                pack.check_holds(cards)
            holdings.add(holding)
            if len(holdings) > 1:
                raise InputError("some shoes have their cards column filled and others do not")
        if len(cards):
            shoes[number] = cards
    if not shoes:
        raise InputError(
            "holds no shoes; write a line of cards for each. Results such as BPPT are for "
            "--records, or `cardsim-par analyze`"
        )
    return FileShoes.of(shoes, holdings.pop())


def _only_first_lacks_suit(cards: Bytes) -> bool:
    """Tell whether a bare rank or number stands before four or more cards that all have suits."""
    if len(cards) <= 4:
        return False
    return bool(cards[0] >= NO_SUIT and cards[1:].max() < NO_SUIT)


def _shoe_lines(
    content: bytes, pack: Pack | None, in_order: InOrder | None
) -> Iterator[tuple[int, str, Holding]]:
    """Yield each shoe's first line, its cards as text, and what those cards are."""
    column = CardColumn.find(numbered_lines(io.BytesIO(content)), _is_title)
    if column:
        for number, cards in column.shoes(every_line(io.BytesIO(content)), pack):
            yield number, " ".join(cards), "shoes"
        return
    lines = numbered_lines(io.BytesIO(content))
    begun = False
    for number, line in lines:
        if not begun:
            columns = ExportedColumns.of(line)
            if columns:
                yield from columns.shoes(lines, in_order)  # which reads all the other lines
                return
            if not card_words(line) or _is_title(line):
                continue
            begun = True
        yield number, line, "shoes"


def _is_title(line: str) -> bool:
    """Tell whether a line is a few words that are mostly not cards, or a spreadsheet's headings.

    A shoe is never either.
    """
    words = card_words(line)
    if all(word.startswith(("card", "col")) or word.isdigit() for word in words):
        return any(not word.isdigit() for word in words)
    has_prose = any(word.isalpha() and len(word) > 2 and word not in spellings() for word in words)
    cards = sum(word in spellings() for word in words)
    return has_prose and len(words) <= MAX_TITLE_WORDS and 2 * cards <= len(words)
