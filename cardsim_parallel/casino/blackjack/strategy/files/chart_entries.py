"""The second step in reading a chart: naming each cell by its hand and the dealer's card."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cardsim_parallel.casino.blackjack.chart import Kind, Row
from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import Question, split_question
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import (
    LONGEST_LABEL,
    AmbiguousLabel,
    pair_of_total,
    read_label,
)
from cardsim_parallel.casino.blackjack.strategy.files.chart_layouts import HandRow
from cardsim_parallel.casino.blackjack.strategy.files.chart_tables import Remarks, Table
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    AS_TOTAL,
    CARDS,
    read_mark,
    read_play,
)
from cardsim_parallel.casino.blackjack.totals import ACE_VALUE
from cardsim_parallel.errors import InputError, excerpt
from cardsim_parallel.inputs.numbers import plain_number

LETTERS: dict[Question, str] = {"surrender": "R", "double": "D", "split": "P"}


class Entry(NamedTuple):
    """What one cell of a file says of one hand against one dealer's card."""

    line: int
    row: Row
    up: int
    text: str
    # A cell of a yes-or-no table has that table's question, and "yes", "no" or "blank".
    question: Question | None = None
    answer: str | None = None


class _Placed(NamedTuple):
    """A row, with all that its place in the file says of it."""

    row: HandRow
    section: Kind
    question: Question | None
    marks: dict[str, str]  # the answer that each mark gives; empty, if the row is one of plays


def name_cells(tables: list[Table], remarks: Remarks) -> Iterator[Entry]:
    """Yield an entry for each cell, and for each hand that its label stands for."""
    plain_tables = []
    for table in tables:
        plain = Table(table.heading)
        for row, section in table.rows:
            if " if " in row.label:
                yield from _exceptions(_Placed(row, section, None, {}), remarks)
            else:
                plain.rows.append((row, section))
        if plain.rows:
            plain_tables.append(plain)
    yield from _plain_entries(plain_tables, remarks)


def _exceptions(placed: _Placed, remarks: Remarks) -> Iterator[Entry]:
    """Yield the entries of a row for a case. Where it has no exception, its cell is blank."""
    for row in _read_hands(placed, remarks):
        for line, up, text in placed.row.cells:
            if text is None or read_mark(text) != "blank":
                yield Entry(line, row, up, text or "")


def _plain_entries(tables: list[Table], remarks: Remarks) -> Iterator[Entry]:
    placed: list[_Placed] = []
    for table, question in zip(tables, _questions(tables), strict=True):
        placed += _place_rows(table, question)
    main = [each for each in placed if each.question in (None, "split")]
    others = [each for each in placed if each.question not in (None, "split")]
    # A table of surrenders has too few pairs to show how it names them, unless one is plain.
    pairs = _numbered_pairs(main + others, main, fewest=3)
    pairs |= _numbered_pairs(others, others, fewest=1)
    for each in placed:
        if id(each) in pairs:
            rows = [pairs[id(each)]]
        else:
            rows = _read_hands(each, remarks)
        for row in rows:
            for line, up, text in each.row.cells:
                answer = _answer(text, each)
                if answer:
                    yield Entry(line, row, up, text or "", each.question, answer)
                else:
                    yield Entry(line, row, up, text or "")


def _read_hands(placed: _Placed, remarks: Remarks) -> list[Row]:
    """Give the hands that a row's label stands for. If there are none, add why to `remarks`."""
    where = f"line {placed.row.line}"
    label = placed.row.label
    try:
        rows = read_label(label, placed.section)
    except InputError as error:
        # Programs write rows for soft 2 to 11, which no hand can have.
        may_be_impossible = isinstance(error, AmbiguousLabel) and error.kind == "soft"
        if not may_be_impossible:
            remarks.faults.append(f"{where}: {error}")
            return []
        remarks.doubts.append(f"{where}: {error}")
        rows = []
    if not rows:
        remarks.unused.append(f"{where}, {excerpt(label)}, which is no hand")
    return rows


def _answer(text: str | None, placed: _Placed) -> str | None:
    """Read a cell as "yes", "no" or "blank" to its row's question. None if it is no answer."""
    if text is None or placed.question is None:
        return None
    mark = read_mark(text)
    if placed.marks and mark:
        return placed.marks.get(mark)
    if placed.marks and read_play(text) == AS_TOTAL:
        return "no"
    if mark is None and _is_play(text, placed.question):
        return "yes"
    return None


def _questions(tables: list[Table]) -> Iterator[Question | None]:
    """Yield the question that each table is about, which for pairs alone takes some thought."""
    pair_flags = []  # for each table, whether each of its rows is a pair
    for table in tables:
        pair_flags.append([_is_pair(row.label, section) for row, section in table.rows])
    with_pairs = [i for i, flags in enumerate(pair_flags) if any(flags)]
    for i, table in enumerate(tables):
        heading = table.heading
        above = tables[max(i - 1, 0)].heading
        if not all(pair_flags[i]):
            yield heading.question
        elif with_pairs == [i] or not heading.is_sure:
            yield None  # it says when to split, under a title that lists the rules
        elif with_pairs[0] < i and above.kind and above.question == "surrender":
            yield heading.question or "surrender"  # Surrender, then Hard totals, then Pairs
        else:
            yield heading.question


def _place_rows(table: Table, asked: Question | None) -> Iterator[_Placed]:
    """Work out the section, the question and the marks of each row of a table.

    `asked` is the question of the whole table. A row may have its own, as "surrender 16" does.
    """
    table_texts: list[str | None] = []
    for row, _ in table.rows:
        table_texts += [cell.text for cell in row.cells]
    # Y on a pair among other plays means split, whatever a title says of surrender.
    is_all_answers = _are_answers(table_texts, asked or "split")
    for row, section in table.rows:
        own_question, label = split_question(row.label)
        row_texts = [cell.text for cell in row.cells]
        if own_question is None and asked is None and _only_surrenders(row_texts):
            own_question = "surrender"
        question = own_question or asked
        if own_question and own_question != asked:
            section = "hard"
        elif question and (question == "surrender" or _are_answers(row_texts, question)):
            section = table.heading.kind or "hard"
        is_pair = _is_pair(label, section)
        if question is None and is_pair and is_all_answers:
            question = "split"
        if question != "split" and not any(row_texts):
            continue
        marks = {}
        if question and _are_answers(row_texts, question):
            if is_all_answers:
                marks = _marks(table_texts, question)
            elif own_question or not is_pair:
                marks = _marks(row_texts, question)
        yield _Placed(row._replace(label=label), section, question, marks)


def _marks(texts: list[str | None], question: Question) -> dict[str, str]:
    """Work out what the marks in a table mean. One that stays in doubt is left out."""
    # Whatever is not a mark is the play itself.
    used = {read_mark(text) or "yes" for text in texts if text is not None}
    marks = {"yes": "yes", "no": "no", "blank": "blank"}
    if question == "split" and "no" in used:
        del marks["blank"]  # among Y and N, it is a mistake
    if "yes" not in used:
        marks["cross"] = "yes"
    elif not used & {"no", "blank"}:
        marks["cross"] = "no"
    return marks


def _are_answers(texts: list[str | None], question: Question) -> bool:
    """Tell whether every cell is empty, a mark, the play that is asked about, or "no split"."""
    return all(
        not text or read_mark(text) or _is_play(text, question) or read_play(text) == AS_TOTAL
        for text in texts
    )


def _only_surrenders(texts: list[str | None]) -> bool:
    """Tell whether a row has nothing but surrenders and gaps, and so needs no heading."""
    filled = [text for text in texts if text and read_mark(text) != "blank"]
    if len(texts) <= 1 or not filled:
        return False
    return all(_is_play(text, "surrender") for text in filled)


def _is_play(text: str, question: Question) -> bool:
    """Tell whether a cell holds the play that a question asks about, as Rh is a surrender."""
    play = read_play(text)
    return play is not None and play.startswith(LETTERS[question])


def _is_pair(label: str, section: Kind) -> bool:
    if _pair_number(label, section):
        return True
    try:
        return any(row.kind == "pair" for row in read_label(label, section))
    except InputError:
        return False


def _pair_number(label: str, section: Kind) -> str | None:
    """Give the one number or card that names a pair, as in "pair 16", or 8 under Pairs."""
    number = re.sub(r"^(pairs?|split|p)[ :_]*| ?\(?pair\)?$", "", label[:LONGEST_LABEL])
    if section != "pair" and number == label:
        return None
    name = plain_number(number, due=[10, 20])
    if name in CARDS or re.fullmatch("1|1[2468]|2[02]", name):
        return name
    return None


def _with_pair_numbers(placed: list[_Placed]) -> list[tuple[_Placed, str]]:
    """Pick out the rows that name a pair by one number or card, each with that name."""
    named = []
    for each in placed:
        name = _pair_number(each.row.label, each.section)
        if name:
            named.append((each, name))
    return named


def _numbered_pairs(placed: list[_Placed], examples: list[_Placed], fewest: int) -> dict[int, Row]:
    """Name the pairs that have one number, by the id of their row.

    8 may be 8,8 or 4,4, but the labels of `examples` show whether pairs go by card or
    by total, if there are at least `fewest` of them.
    """
    named = _with_pair_numbers(placed)
    names = {name for _, name in _with_pair_numbers(examples)}
    by_card = bool(names - {str(total) for total in range(2, 23, 2)})
    by_total = bool(names & {"12", "14", "16", "18", "20"})
    if by_card == by_total or len(names) < fewest:
        return {}
    if by_card:
        cards = CARDS | {"1": ACE_VALUE}
        return {id(each): Row("pair", cards[name]) for each, name in named if name in cards}
    pairs = {}
    for each, name in named:
        # 22 is a pair of twos, unless those are called 4.
        is_total = name.isdigit() and (name != "22" or "4" in names)
        if not is_total:
            continue
        pair = pair_of_total(int(name))
        if pair:
            pairs[id(each)] = pair
    if not names & {"2", "22"}:
        for row_id in _twelves_that_are_aces(named):
            pairs[row_id] = Row("pair", ACE_VALUE)
    return pairs


def _twelves_that_are_aces(named: list[tuple[_Placed, str]]) -> Iterator[int]:
    """Of two rows called 12, yield the id of the aces. The sixes stand beside 10 or 14."""
    by_dealer: dict[int, list[tuple[_Placed, str]]] = {}  # a list has each hand on ten rows
    for each, name in named:
        by_dealer.setdefault(each.row.cells[0].up, []).append((each, name))
    for rows in by_dealer.values():
        names = [name for _, name in rows]
        twelves = [i for i, name in enumerate(names) if name == "12"]
        if len(twelves) <= 1:
            continue
        apart = []
        for i in twelves:
            neighbours = names[max(i - 1, 0) : i + 2]
            if "10" not in neighbours and "14" not in neighbours:
                apart.append(i)
        if len(apart) == 1:
            aces, _ = rows[apart[0]]
            yield id(aces)
        else:
            second_twelve, _ = rows[twelves[1]]
            line = second_twelve.row.line
            raise InputError(f"line {line}: two pairs are called 12; write 6,6 and A,A")
