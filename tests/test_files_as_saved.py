"""Charts, records and cards in the forms that people publish them in."""

import csv
import io
import re
from pathlib import Path

import pytest
from support import CONFIGS, DATA, MAIN, cli_json, refused

from cardsim_parallel.casino.baccarat.records import read_records
from cardsim_parallel.casino.blackjack.chart_file import read_chart
from cardsim_parallel.casino.cards.cardfile import read_cards
from cardsim_parallel.errors import InputError

SAVED = DATA / "as-saved"
BASIC = (SAVED / "basic.csv").read_text()
HEADER, *ROWS = csv.reader(BASIC.splitlines())


@pytest.mark.parametrize("path", sorted(SAVED.glob("chart_*")), ids=lambda path: path.name)
def test_published_charts(path):
    expected = read_chart(BASIC.encode())
    if path.name == "chart_sr.csv":
        cells = [(15, 10), (16, 9), (16, 10), (16, 11)]
        expected |= {(("hard", total), up): "Rh" for total, up in cells}
    assert read_chart(path.read_bytes()) == expected


def chart(header=HEADER, label=str, play=str, join=",".join, above="", below=""):
    rows = [header, *([label(name), *map(play, cells)] for name, *cells in ROWS)]
    return above + "".join(join(row) + "\n" for row in rows) + below


def quoted(row):
    return ",".join(f'"{cell}"' for cell in row)


def pairs(spell):
    return lambda name: spell(name[0]) if len(name) == 2 else name


def plays(hit, stand, split, double_or_hit, double_or_stand):
    return {"H": hit, "S": stand, "P": split, "Dh": double_or_hit, "Ds": double_or_stand}.get


NAMES = dict(
    zip(
        "23456789TA",
        ["Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Ace"],
        strict=True,
    )
)
SPELLED = plays("Hit", "Stand", "Split", "Double if allowed, otherwise hit", "Double, else stand")
CHARTS = {
    "fallbacks spelled out": chart(play=SPELLED, join=quoted),
    "words lined up": chart(play=SPELLED, join=lambda row: "".join(x.ljust(36) for x in row)),
    "slashes": chart(play=plays("hit", "stay", "SP", "D/H", "Double/Stand")),
    "short words": chart(play=plays("H", "ST", "Y", "DBL", "Dbl or stand")),
    "single spaces": chart(join=" ".join, above="Basic strategy for 6 decks\n"),
    "markdown": chart(join=lambda row: f"| {' | '.join(row)} |").replace(
        "\n", "\n|" + "---|" * 11 + "\n", 1
    ),
    "dealer in words": chart(["", *(f"Dealer {x}" for x in HEADER[1:])]),
    "tens together": chart([*HEADER[:-2], "10/J/Q/K", "1"]),
    "respelled numbers": chart(
        ["", *(f"{n}.0" for n in range(2, 12))], lambda x: re.sub(r"hard (\d+)", r"\1.0", x)
    ),
    "full width": chart().translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
    "pairs by name": chart(label=pairs(lambda x: f"{NAMES[x]},{NAMES[x]}"), join=quoted),
    "pairs as plurals": chart(label=pairs(lambda x: NAMES[x] + ("es" if x == "6" else "s"))),
    "pairs of": chart(label=pairs(lambda x: f"Pair of {x}'s")),
    "faces and elevens": chart(label=pairs(lambda x: {"T": "K-K", "A": "11-11"}.get(x, 2 * x)))
    + "QQ"
    + ",S" * 10,
    "soft by name": chart(
        label=lambda x: f"Ace {int(x[5:]) - 11}" if x[5:] > "12" and "soft" in x else x
    ),
    "impossible rows": chart(
        below="".join(f"{x}{',S' * 10}\n" for x in ("hard 0", "soft 7", "23", "bust", "BJ"))
    ),
    "never split left out": re.sub("(55|TT),.*\n", "", chart()),
    "notes": chart(
        below="\nNotes:\n16 v 10: stand on three cards, hit otherwise\n"
        "Dh,double,Ds,double or stand\n1. Never take insurance\nSplit 8s, always\n"
    ),
}


@pytest.mark.parametrize("form", CHARTS)
def test_further_charts(form):
    assert read_chart(CHARTS[form].encode()) == read_chart(BASIC.encode())


def test_split_if_doubling_after_it_and_a_bare_surrender_of_17():
    text = BASIC.replace("22,P,P", '22,Y/N,"Split if DAS, else hit"')
    text = text.replace("hard 17" + ",S" * 10, "hard 17" + ",S" * 9 + ",Surrender")
    found = read_chart(text.encode())
    assert [found[("pair", 2), 2], found[("pair", 2), 3], found[("hard", 17), 11]] == [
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


SHOES = ["BPPTB", "PBB", "TBP"]


def lines(words="BPT", between="", end="", start=""):
    say = dict(zip("BPT", words, strict=True)).get
    return "".join(
        start.format(n) + between.join(map(say, x)) + end + "\n" for n, x in enumerate(SHOES, 1)
    )


def rows(header, row, words="BPT", after=""):
    say = dict(zip("BPT", words, strict=True))
    shoes = (
        "".join(row.format(shoe=n, hand=i, result=say[x]) + "\n" for i, x in enumerate(shoe, 1))
        for n, shoe in enumerate(SHOES, 1)
    )
    return header + "\n" + "".join(shoe + after for shoe in shoes)


RECORDS = {
    "simplified Chinese": lines("庄闲和", "、", start="第{}靴："),  # noqa: RUF001
    "Chinese phrases": lines(["莊家贏", "閒家贏", "和局"], " "),
    "Korean": lines("뱅플무"),
    "phrases": lines(["Banker wins", "Player wins", "Tie hand"], ", "),
    "punto banco": lines(["Banco", "Punto", "Égalité"], ";"),
    "E run on": lines(end="E").replace("BBE", "BB E").replace("BPE", "BP E"),
    "one line": lines(between=" ", end=" END ").replace("\n", ""),
    "headings": lines(start="Shoe {}:\n"),
    "a last END": lines() + "END",
    "a hand a line, marked": lines(between="\n", end="\nNew shoe"),
    "a hand a line, headed": lines(between="\n", start="--- Shoe {} ---\n"),
    "a hand a line, numbered": rows("", "{hand}. {result}"),
    "Chinese header": rows("靴号,局数,结果", "{shoe},{hand},{result}", "庄闲和"),
    "traditional header": rows("靴號\t局號\t結果", "{shoe}\t{hand}\t{result}", "莊閒和"),
    "Korean header": rows(
        "슈 번호,회차,결과", "{shoe},{hand},{result}", ["뱅커 승", "플레이어 승", "타이"]
    ),
    "phrases in the header": rows("No. of Shoe,Game #,Who won", "{shoe},{hand},{result}"),
    "rounds restart": rows("Round,Winning hand", "{hand}.0,{result}"),
    "a marker row": rows("time,result", "20:15,{result}", after="End of shoe\n"),
    "a marker and a shoe column": rows("shoe,result", "{shoe},{result}", after=",END\n"),
    "a row a shoe": "date,results\n" + lines(start="May {},"),
    "markdown": rows("| shoe | winner |\n|---|---|", "| {shoe} | {result} |"),
    **{
        f"shoe 1 as {cell}": rows("shoe;hand;winner", "{shoe};{hand};{result}").replace(
            "\n1;3", f"\n{cell};3"
        )
        for cell in ("1.0", "1,00", "001", "'1", "\uff11", "1.00E+00", "1\u00a0")
    },
}


@pytest.mark.parametrize("form", RECORDS)
def test_further_records(form):
    shoes = read_records(io.BytesIO(RECORDS[form].encode()), lambda notice: None)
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
    assert read_cards(text.encode(), 1, "suits").cards.tolist() == [[39, 22, 34, 1]]


def test_messages_suggest_only_what_is_near_and_show_the_value():
    assert "did you mean" not in refused("run", MAIN, "--set", "game.bets=tiger")
    assert "did you mean tie?" in refused("run", MAIN, "--set", "game.bets=tei")
    assert "expected a whole number, got 6.5" in refused("run", MAIN, "--set", "game.decks=6.5")
    assert "got 2.5" in refused("run", CONFIGS / "blackjack_hilo.toml", "--set=game.spots.2=2.5")
