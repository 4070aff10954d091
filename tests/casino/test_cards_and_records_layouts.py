"""Cards a line each, numbers that a spreadsheet respelled, and messages that name the cause."""

import io
import re
from pathlib import Path

import pytest
from support import DATA, cli, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.records.reading import read_records
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import card_names
from cardsim_parallel.casino.game import RecordsReading
from cardsim_parallel.errors import InputError

LINES = (DATA / "matlab" / "1deck_cut36.cards.txt").read_text().splitlines()[:3]
SHOES = [line.split() for line in LINES]


def column(row="{card}", header="", before="", after="", cards=45):
    text = header + "\n"
    for shoe, dealt in enumerate(SHOES, 1):
        text += before.format(shoe=shoe)
        for place, card in enumerate(dealt[:cards], 1):
            text += row.format(shoe=shoe, place=place, card=card) + "\n"
        text += after
    return text


def shoes_in(text):
    found = read_cards(text.encode(), Pack(1), "suits")
    return [card_names(row[:size]) for row, size in zip(found.cards, found.sizes, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        column(after="\n"),
        column("{card},,", "Card,,", after=",,\n"),
        column(header="My shoes", after="END\n"),
        column("{card}\n", after="---\n"),
        column(before="Shoe {shoe}:\n"),
        column(before="# Shoe {shoe}\n"),
        column(before="Card\n"),
        column("{place}. {card}"),
        column("{place};{card}", "No.;Card"),
        column("{card}\t{place}", "Card\tPosition"),
        column("{shoe},{place},{card}"),
        column("{shoe}E+00,{card},dealt by Sam", "Shoe,Card,Note"),
        column("{shoe},{card}", "shoe,cards"),
        column("{shoe},{card[0]},{card[1]}", "shoe,rank,suit"),
        column("| {place} | {card} |", "| # | Card |\n|--|--|"),
    ],
    ids=range(15),
)
def test_a_line_a_card(text):
    assert shoes_in(text) == [shoe[:45] for shoe in SHOES]


def test_whole_shoes_need_nothing_between_them():
    assert shoes_in(column(cards=52)) == SHOES
    assert shoes_in("\n\n".join(SHOES[0])) == SHOES[:1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (column(), "line 54 is past the 52 cards of game.decks = 1; put a blank line"),
        (column(after="\n").replace(SHOES[0][2], "Xx", 1), "line 4: 'xx' is not one card"),
        (column(after="\n").replace(SHOES[0][20], "As Kd", 1), "line 22: 'as kd' is not one"),
        (column("{place},{card}").replace("\n20,", "\n21,"), "card 21 comes after card 19"),
        (column("{shoe},{card}", "shoe,card").replace("\n2,", "\n#N/A,", 1), "line 47: the shoe"),
    ],
    ids=range(5),
)
def test_a_column_of_cards_in_doubt_is_refused(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        shoes_in(text)


RESULTS = ["BPT", "PPB", "BBP"] * 7
SPELLINGS = {
    "shortest": lambda n: f"{n:.1E}".replace(".0E", "E"),
    "decimal comma": lambda n: f"{n:.2E}".replace(".", ","),
}


def letters_in(text):
    return [
        letters
        for _, letters in read_records(io.BytesIO(text.encode()), RecordsReading(pytest.fail))
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_shoe_numbers_in_scientific_notation_in_records(spelling):
    spell = SPELLINGS[spelling]
    shoes = [(spell(n), letters) for n, letters in enumerate(RESULTS, 1)]
    a_row_a_shoe = "".join(f"{n};{';'.join(letters)}\n" for n, letters in shoes)
    assert letters_in(a_row_a_shoe) == RESULTS
    assert letters_in("shoe;result\n" + a_row_a_shoe) == RESULTS
    hands = [f"{n};{spell(i)};{x}\n" for n, letters in shoes for i, x in enumerate(letters, 1)]
    assert letters_in("shoe;hand;winner\n" + "".join(hands)) == RESULTS


def test_a_shoe_number_that_may_have_lost_a_digit_is_refused():
    text = "shoe,winner\n" + "".join(f"{n:.0E},B\n{n:.0E},P\n" for n in range(1, 13))
    with pytest.raises(InputError, match="line 20: the shoe is '1E\\+01'"):
        letters_in(text)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("per", ["hand", "shoe"])
def test_shoe_numbers_in_scientific_notation_in_exports(spelling, per):
    config = write_config(tables(shoes=12, bets=["dragon7"]))
    cli("run", config, "--out", "first")
    text = cli("export", "first", "--shoes", "1-12", "--per", per).stdout
    text = re.sub(r"(?m)^\d+", lambda x: f'"{SPELLINGS[spelling](int(x[0]))}"', text)
    Path("cards.csv").write_text(text)
    cli("run", config, "--cards", "cards.csv", "--out", "again")
    assert Path("again/score.txt").read_bytes() == Path("first/score.txt").read_bytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0,0,2,1,1\n", "line 1 has numbers for results"),
        ("100211\n011201\n", "line 1 has numbers for results"),
        ("10" * 40, "line 1 has numbers for results"),
        ("result\n1\n0\n2\n", "line 2 has numbers for results"),
        ("shoe,hand,winner\n1,1,0\n", "line 2 has numbers for results"),
        ("shoe,hand,player,banker\n1,1,5,7\n1,2,9,0\n", "has no column of winners"),
        ("shoe,hand\n" + "1,1\n" * 99, "has no column of winners"),
    ],
    ids=range(7),
)
def test_records_without_letters_are_refused_by_their_cause(text, cause):
    Path("mine.txt").write_text(text)
    assert cause in refused("analyze", "mine.txt")


def trips(progression):
    config = tables(shoes=20, trips={"hands": 50, "systems": [{"progression": progression}]})
    return cp.run(config, workers=1).summary


@pytest.mark.parametrize(
    ("text", "steps"),
    [("1-3-7", [1, 3, 7]), ("1, 3, 7", [1, 3, 7]), ("1-2-4 on loss", {"on_loss": [1, 2, 4]})],
)
def test_a_progression_written_as_text(text, steps):
    assert trips(text) == trips(steps)


def test_a_progression_with_a_step_of_nothing_is_refused():
    with pytest.raises(InputError, match=r"progression\[1\]: expected a whole number >= 1"):
        trips("1-0-7")
