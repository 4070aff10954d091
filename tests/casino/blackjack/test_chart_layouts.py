"""The built-in chart, written out in every layout, reads back as the built-in chart."""

import itertools
import json
import re
import shutil
import time
from pathlib import Path

import pytest
from support import DATA, cli, game_of, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart, read_chart_file
from cardsim_parallel.errors import InputError

BASIC = game_of("blackjack").chart
LATE = game_of("blackjack", surrender="late").chart
H17 = game_of("blackjack", surrender="late", hit_soft_17=True).chart  # has Rs and Rp
UPS = range(2, 12)
HANDS = {"hard": range(4, 22), "soft": range(13, 21), "pair": UPS}
WITHOUT_SURRENDER = {"Rh": "H", "Rs": "S", "Rp": "P"}


def card(value):
    return {10: "T", 11: "A"}.get(value, str(value))


DEALER = [card(up) for up in UPS]


def usual(kind, n):
    return {"hard": str(n), "soft": f"A{n - 11}", "pair": 2 * card(n)}[kind]


def bare(kind, n):
    return 2 * card(n) if kind == "pair" else str(n)


def by_total(aces):
    return lambda kind, n: str(n if kind != "pair" else aces if n == 11 else 2 * n)


def by_card(kind, n):
    return card(n) if kind == "pair" else str(n)


def plays(kind, n, chart=BASIC):
    return [WITHOUT_SURRENDER.get(chart[Row(kind, n), up], chart[Row(kind, n), up]) for up in UPS]


def grid(label=usual, chart=BASIC, kinds=HANDS, corner="Hand"):
    rows = [[label(kind, n), *plays(kind, n, chart)] for kind in kinds for n in HANDS[kind]]
    return [[corner, *DEALER], *rows]


def with_kinds(label, last=False, merged=False):
    rows = [["Type", "Hand", *DEALER]]
    for kind, numbers in HANDS.items():
        for n in numbers:
            name = "" if merged and n != numbers[0] else kind.title()
            rows.append([name, label(kind, n), *plays(kind, n)])
    return [[*row[1:], row[0]] for row in rows] if last else rows


def answers(chart, letter, yes, no, ups=UPS, label=usual, corner="Hand"):
    """A table of the hands that are ever played so."""
    rows = [[corner, *map(card, ups)]]
    for kind, numbers in HANDS.items():
        for n in numbers:
            marks = [yes if chart[Row(kind, n), up][0] == letter else no for up in ups]
            if yes in marks:
                rows.append([label(kind, n), *marks])
    return rows


def turned(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def a_row_a_cell(rows):
    """From a grid whose last ten columns are the plays."""
    cells = [
        [*row[:-10], up, play]
        for row in rows[1:]
        for up, play in zip(DEALER, row[-10:], strict=True)
    ]
    return [[*rows[0][:-10], "Dealer's card", "Action"], *cells]


def commas(rows, title=""):
    return f"{title}\n" + "".join(",".join(row) + "\n" for row in rows)


def semicolons(rows, title=""):
    return f"{title}\r\n" + "".join(";".join(row) + ";;\r\n" for row in rows)


def tabs(rows, title=""):
    return f"{title}\n" + "".join("\t".join(row) + "\n" for row in rows)


def markdown(rows, title=""):
    lines = ["| " + " | ".join(f"**{x}**" if x else "" for x in row) + " |\n" for row in rows]
    lines.insert(1, "|" + ":-:|" * len(rows[0]) + "\n")
    return f"\n## {title}\n\n" + "".join(lines)


def lined_up(rows, title=""):
    return f"{title}\n" + "".join("".join(x.ljust(14) for x in row) + "\n" for row in rows)


WRITERS = pytest.mark.parametrize("write", [commas, semicolons, tabs, markdown])
EITHER_WAY = pytest.mark.parametrize("lay", [list, turned])


def read(text):
    reading = read_chart_file(text.encode())
    assert not reading.unused
    return reading.chart


def two_cards(between, form="{cards}"):
    def label(kind, n):
        if kind == "hard":
            return str(n)
        cards = f"A{between}{n - 11}" if kind == "soft" else f"{card(n)}{between}{card(n)}"
        total = n if kind == "soft" else 12 if n == 11 else 2 * n
        return form.format(cards=cards, total=total)

    return label


@WRITERS
@pytest.mark.parametrize("between", ["", ":", ",", "-"])
@pytest.mark.parametrize(
    "form", ["{cards}", "{cards} ({total})", "{total} ({cards})", "{cards} = {total}"]
)
def test_labels(write, between, form):
    assert read(write(grid(two_cards(between, form)))) == BASIC


@pytest.mark.parametrize("form", ["{kind}-{n}", "{kind}_{n}", "{kind}{n}", "{n}-{kind}"])
def test_a_kind_joined_to_its_number(form):
    def label(kind, n):
        return form.format(kind=kind, n=card(n) if kind == "pair" else n)

    assert read(commas(grid(label))) == BASIC


@WRITERS
@EITHER_WAY
@pytest.mark.parametrize("label", [usual, bare, by_card, *map(by_total, (2, 12, 22))])
def test_kinds_in_a_column_or_in_headings(write, lay, label):
    for last, merged in [(False, False), (True, False), (False, True)]:
        assert read(write(lay(with_kinds(label, last, merged)))) == BASIC
    titles = {"pair": "Pair splitting", "hard": "Hard totals", "soft": "Soft totals"}
    titled = [write(lay(grid(label, kinds=[kind])), title) for kind, title in titles.items()]
    assert read("".join(titled)) == BASIC
    cornered = [grid(label, kinds=[kind], corner=kind) for kind in HANDS]
    assert read("".join(write(lay(rows)) for rows in cornered)) == BASIC
    assert read(write(lay([row for rows in cornered for row in rows]))) == BASIC


@pytest.mark.parametrize("write", [commas, markdown])
@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_a_row_a_cell(write, order):
    rows = a_row_a_cell(with_kinds(by_total(12)))
    assert read(write([[row[i] for i in order] for row in rows])) == BASIC
    rows = a_row_a_cell(grid(two_cards(",")))
    assert read(write([[row[i] for i in order if i < 3] for row in rows])) == BASIC


def test_a_row_a_cell_with_the_dealer_beside_the_hand_and_surrenders_as_a_kind():
    rows = [[f"{hand} vs {up}", play] for hand, up, play in a_row_a_cell(grid())[1:]]
    assert read(commas([["Situation", "Play"], *rows])) == BASIC
    rows = [["surrender", "16", "9-A", "Y"], ["surrender", "15", "10", "Y"]]
    assert read(commas(a_row_a_cell(with_kinds(bare)) + rows)) == LATE


@WRITERS
@EITHER_WAY
@pytest.mark.parametrize("ups", [UPS, (9, 10, 11)])
@pytest.mark.parametrize(
    ("yes", "no"), [("R", ""), ("Y", "N"), ("X", ""), ("SUR", "-"), ("✓", "X"), ("1", "0")]
)
def test_a_table_of_surrenders_above_or_below(write, lay, ups, yes, no):
    main = write(lay(grid(chart=H17)))
    titled = write(lay(answers(H17, "R", yes, no, ups)), "Late surrender (if allowed)")
    cornered = write(lay(answers(H17, "R", yes, no, ups, corner="Surrender")))
    for table in (titled, cornered):
        assert read(main + table) == H17
        assert read(table + main) == H17


def sectioned(chart=BASIC):
    return "".join(commas(grid(bare, chart, [kind], corner=kind)) for kind in HANDS)


@pytest.mark.parametrize(
    "below",
    [
        "surrender 16,N,N,N,N,N,N,N,Y,Y,Y\n15 (surrender),N,N,N,N,N,N,N,N,Y,N",
        "surrender16,N,N,N,N,N,N,N,Y,Y,Y\nsurrender-15,N,N,N,N,N,N,N,N,Y,N",
        "16,,,,,,,,R,R,R\n15,,,,,,,,,R",
        "Surrender\n16 (not 8,8),,,,,,,,X,X,X\n15,,,,,,,,,X,\n14,,,,,,,,,,",
        "Always split aces\nSurrender,9,10,A\n16,Y,Y,Y\n15,N,Y,N\n8-8,N,N,N",
        "Surrender\n16,S,S,S,S,S,H,H,R,R,R\n15,S,S,S,S,S,H,H,H,R,H",
        "Surrender,2-8,9,T,A\n16,no,yes,yes,yes\n15,no,no,yes,no",
        "Surrender,T\n15,R\n16,R\nSurrender,9,A\n16,R,R",
        "Surrender\nhand,dealer,play\n16,9,R\n16,T,R\n16,A,R\n15,T,R",
        "4. Surrender\nHand,10\n16,*\n15,*\nSurrender: Y = yes\nHand,9,A\n16,Y,Y",
        "Surrender\nHard\n16,,,,,,,,LS,LS,LS\n15,,,,,,,,,LS,\nPairs\n88" + ",N" * 10,
        "Surrender  9  10  A\n16  Y  Y  Y\n15  -  Y  -",
    ],
)
def test_surrenders_below_the_pairs(below):
    assert read(sectioned() + below) == LATE


@EITHER_WAY
def test_lined_up_tables(lay):
    surrenders = answers(LATE, "R", "Y", "N", corner="Surrender")
    assert read(lined_up(lay(grid())) + lined_up(lay(surrenders))) == LATE


@WRITERS
@EITHER_WAY
@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("X", "")])
def test_tables_of_doubles_and_splits(write, lay, yes, no):
    hit_or_stand = {cell: {"Dh": "H", "Ds": "S"}.get(play, play) for cell, play in BASIC.items()}
    splits = [[usual("pair", n), *(yes if x == "P" else no for x in plays("pair", n))] for n in UPS]
    doubles = [row for row in answers(BASIC, "D", yes, no) if row[0] != "55"]
    text = write(lay([["Hand", *DEALER], *splits]), "Split?") + write(lay(doubles), "Double down")
    text += write(lay(grid(chart=hit_or_stand, kinds=["hard", "soft"])), "Hit or stand")
    assert read(text) == BASIC


def test_a_title_about_surrender_leaves_a_yes_on_a_pair_a_split():
    splits = [
        [usual("pair", n), *("Y" if x == "P" else "N" for x in plays("pair", n))] for n in UPS
    ]
    totals = grid(kinds=["hard", "soft"])
    assert read(commas(totals + splits, "Late surrender")) == BASIC
    text = commas([totals[0], *splits], "6 decks, late surrender") + commas(totals)
    assert read(text) == BASIC


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sectioned() + "16,N,N,N,N,N,N,N,Y,Y,Y\n15,N,N,N,N,N,N,N,N,Y,N", "'15' is ambiguous"),
        (sectioned() + "Surrender\n16,R,R,R", "line 44: hard 16 against 5 is empty"),
        (sectioned() + "Surrender  9  T  A\n16   R  R  R\n15      R", "15 against T is empty"),
        (sectioned() + "Surrender,9,T,A\n16,Y,X,N", "hard 16 against T is 'x'"),
        (sectioned() + "Surrender,T,A\n16,Y,Y\nSurrender,T,A\n16,Y,", "contradicts line 44"),
        (sectioned() + "Surrender,T,A\n11,Y,N", "is 'y' here, and Dh in another table"),
        (sectioned() + "16;R;R;R", "line 43: '16;r;r;r' is under no header"),
        ("16,,,,,,,,R,R,R" + sectioned(), "line 1: '16,,,,,,,,r,r,r' is under no header"),
        (sectioned() + "Surrender\n16,,,,,,,,Z,Z,Z", "hard 16 against 2 is empty"),
        (sectioned() + "Double,5,6\n13,Y,Y", "if the hand is soft"),
        (sectioned() + "Surrender,9,T,A\n16,Y,Y,Y\nsixteen,Y,Y,Y", "'sixteen' is not a hand"),
        (commas(grid()).replace("A2,", "A2 (14),"), "'a2 (14)' is not a hand"),
        (
            commas(with_kinds(by_total(12)))
            .replace("Pair,14", "Pair,77")
            .replace("Pair,10", "Pair,55"),
            "two pairs are called 12",
        ),
        (commas(a_row_a_cell(grid())).replace("16,9,H\n", ""), "no play for hard 16 against 9"),
        (commas(a_row_a_cell(grid())).replace("16,9,H", "16,99,H"), "dealer's card is '99'"),
        (commas(turned(grid())).replace("\n3,H", "\n3,Z"), "line 4: hard 4 against 3 is 'z'"),
    ],
    ids=itertools.count(),
)
def test_a_chart_in_doubt_is_refused(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_chart(text.encode())


@pytest.mark.parametrize(
    "line",
    ["Surrender 16 vs 9, 10 or A", "hard 22" + ",S" * 10, "soft 7" + ",H" * 10, "16 vs 9, 10, A"],
)
def test_plays_that_are_passed_over_are_named(line):
    Path("chart.csv").write_text(commas(grid()) + line)
    game = game_of("blackjack", strategy="chart.csv")
    assert (game.chart, game.revision) == (BASIC, 1)
    assert "not used: line 39" in game.labels.notices[0]


@pytest.mark.parametrize(
    ("dh", "ds", "expected", "revision"),
    [
        ("double", "double", "Ds", 3),
        ("D", "D", "Ds", 3),
        ("D", "Ds", "Ds", 1),
        ("Dh", "Dh", "Dh", 1),
        ("double", "double or hit", "Dh", 1),
    ],
)
def test_a_double_on_soft_18_that_names_no_fallback(dh, ds, expected, revision):
    Path("chart.csv").write_text(commas(grid()).replace("Dh", dh).replace("Ds", ds))
    game = game_of("blackjack", strategy="chart.csv")
    assert game.chart == BASIC | {(Row("soft", 18), up): expected for up in (3, 4, 5, 6)}
    assert game.revision == revision
    assert ("soft 18 v 3, 4, 5, 6" in "".join(game.labels.notices)) == (revision == 3)


def test_d_beside_ds_hits():
    text = commas(grid()).replace("A7,S,Ds", "A7,S,D")
    assert read(text) == BASIC | {(Row("soft", 18), 3): "Dh"}


def test_a_table_of_surrenders_gives_the_exact_edge_and_a_revision_where_it_counts():
    Path("chart.csv").write_text(sectioned() + commas(answers(LATE, "R", "R", ""), "Surrender"))
    config = write_config(tables("blackjack", strategy="chart.csv", surrender="late"))
    assert "-0.333216%" in cli("exact", config).stdout
    game = game_of("blackjack", strategy="chart.csv", surrender="late")
    assert "Rh on hard 15 v T; Rh on hard 16 v 9, T, A" in game.labels.notices[0]
    assert (game.revision, game_of("blackjack", strategy="chart.csv").revision) == (3, 1)


def test_a_stored_run_whose_surrenders_were_dropped_opens_but_does_not_go_on():
    shutil.copytree(DATA / "release-1.1" / "surrender-table", "old")
    assert cp.load("old").summary == json.loads(Path("old/summary.json").read_text())
    message = refused("resume", "old", "--shoes", 60)
    assert "revision 1 of blackjack, whose results differ" in message
    assert "config.toml afresh" in message


@pytest.mark.parametrize(
    "text",
    ["16,H\n" * 200_000, "2," * 400_000 + "2", ("2," * 1200 + "\n") * 400, "a-" * 2000 + ",H" * 10],
    ids=range(4),
)
def test_a_huge_file_is_refused_quickly(text):
    began = time.process_time()
    with pytest.raises(InputError):
        read_chart(f"hand,{','.join(DEALER)}\n{text}".encode())
    assert time.process_time() - began < 5
