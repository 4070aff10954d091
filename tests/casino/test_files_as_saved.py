"""Charts, records and cards in the forms that people publish them in."""

import io
from pathlib import Path

import pytest
from published_forms import BASIC, CHARTS, RECORDS, SAVED, SHOES, chart, lines, plays, rows
from support import CONFIGS, MAIN, cli_json, refused

from cardsim_parallel.casino.baccarat.records.reading import read_records
from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.game import RecordsReading
from cardsim_parallel.errors import InputError


@pytest.mark.parametrize("path", sorted(SAVED.glob("chart_*")), ids=lambda path: path.name)
def test_published_charts(path):
    expected = read_chart(BASIC.encode())
    if path.name == "chart_sr.csv":
        cells = [(15, 10), (16, 9), (16, 10), (16, 11)]
        expected |= {(Row("hard", total), up): "Rh" for total, up in cells}
    assert read_chart(path.read_bytes()) == expected


@pytest.mark.parametrize("form", CHARTS)
def test_further_charts(form):
    assert read_chart(CHARTS[form].encode()) == read_chart(BASIC.encode())


def test_split_if_doubling_after_it_and_a_bare_surrender_of_17():
    text = BASIC.replace("22,P,P", '22,Y/N,"Split if DAS, else hit"')
    text = text.replace("hard 17" + ",S" * 10, "hard 17" + ",S" * 9 + ",Surrender")
    found = read_chart(text.encode())
    assert [found[Row("pair", 2), 2], found[Row("pair", 2), 3], found[Row("hard", 17), 11]] == [
        "Ph",
        "Ph",
        "Rs",
    ]


def test_a_charts_faults_are_listed_together():
    text = BASIC.replace("hard 12,H,H", "hard 12,X,").replace("soft 18,", "sotf 18,")
    with pytest.raises(InputError) as caught:
        read_chart(text.encode())
    for cause in (
        "line 10: hard 12 against 2 is 'x'",
        "against 3 is empty",
        "'sotf 18'",
        "no row for soft 18",
    ):
        assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chart(play=plays(*"01234")), "against 2 is '0'"),
        (
            (SAVED / "chart_face_columns.csv").read_text().replace("Dh,Dh,Dh,H\n", "H,Dh,Dh,H\n"),
            "another column",
        ),
        (BASIC.replace("hard 18" + ",S" * 10 + "\n", ""), "no row for hard 18"),
        (BASIC.replace("hard 9,H", "hard 9,N"), "only a pair"),
    ],
    ids=range(4),
)
def test_a_chart_in_doubt_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_chart(text.encode())


@pytest.mark.parametrize("path", sorted(SAVED.glob("rec_*")), ids=lambda path: path.name)
def test_published_records(path):
    if path.name == "rec_error_cell_shoe.csv":
        assert "line 2: the shoe is '#DIV/0!'" in refused("analyze", path)
        return
    found = cli_json("analyze", path)
    assert (found["shoes"], found["hands"]) == (3, 36)
    assert [outcome["count"] for outcome in found["outcomes"].values()] == [17, 16, 3]


@pytest.mark.parametrize("form", RECORDS)
def test_further_records(form):
    shoes = read_records(io.BytesIO(RECORDS[form].encode()), RecordsReading(lambda notice: None))
    assert [letters for _, letters in shoes] == SHOES


PLAIN = rows("shoe,hand,winner", "{shoe},{hand},{result}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shoe,hand,side\n" + "1,1,Red\n" * 422, "has no column of winners"),
        ("shoe,hand,side\n1,1,B\n", "has no column of winners"),
        ("My log\n" + "red blue blue\n" * 422, "'RED' is not a result"),
        ("table,result\n" + "4,B\n" * 200, "has no shoe column"),
        ("1,1,B\n1,2,P\n", "add a header row"),
        ("hand,result\n3,B\n2,P\n1,B\n", "hand 2 comes after hand 3"),
        ("hand,result\n1,B\n#REF!,P\n", "line 3: the hand '#REF!'"),
        (PLAIN.replace("\n1,3", "\n1?,3"), "line 4: shoe '1?' follows '1'"),
        (PLAIN.replace("\n1,3", "\n###,3"), "line 4: the shoe is '###'"),
        (PLAIN.replace("\n1,", "\n1.23E+11,"), "a spreadsheet has spoiled"),
        ("B,P,E,B,B\nP,P,E,B\n", "E may be a tie"),
        ("B,P,T\nB,B,E\n", "line 1 does not mark the end"),
        ("BPT\nBBP\nEND\nPPB\n", "line 3 is a heading"),
        (lines("庄闲和").encode("gbk"), "save the file as UTF-8"),
    ],
    ids=range(14),
)
def test_a_record_in_doubt_is_refused_by_its_real_cause(text, cause):
    Path("mine.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    message = refused("analyze", "mine.txt")
    assert cause in message
    assert message.count("\n") <= 2


@pytest.mark.parametrize(
    "text",
    [
        "AsTd9h2c",
        "SA | D10 | H9 | C2",
        "Ace of Spades, Ten of Diamonds, 9 of hearts, two of clubs",
        "A\u2660\ufe0f 10\u2662 9\u2661 \uff12\u2663",
    ],
)
def test_further_cards_files(text):
    assert read_cards(text.encode(), Pack(1), "suits").cards.tolist() == [[39, 22, 34, 1]]


def test_messages_suggest_only_what_is_near_and_show_the_value():
    assert "did you mean" not in refused("run", MAIN, "--set", "game.bets=tiger")
    assert "did you mean tie?" in refused("run", MAIN, "--set", "game.bets=tei")
    assert "expected a whole number, got 6.5" in refused("run", MAIN, "--set", "game.decks=6.5")
    assert "got 2.5" in refused("run", CONFIGS / "blackjack_hilo.toml", "--set=game.spots.2=2.5")
