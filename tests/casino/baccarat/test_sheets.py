"""Records in the cells of a sheet, whichever way they lie."""

import io
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import DATA, SEED, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.records.analysis import analyze
from cardsim_parallel.casino.baccarat.records.reading import read_records
from cardsim_parallel.casino.game import RecordsReading
from cardsim_parallel.errors import InputError

SHOES = ["BPPTBBPBBPPTBP", "PPBBBTPBPBPBBBP", "BBBPTPPBPPBBP", "PBPBBTBPPPBPBB"]
EVEN = [shoe[:12] for shoe in SHOES]


def text(rows, between=","):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def columns(shoes):
    return [list(row) for row in itertools.zip_longest(*shoes, fillvalue="")]


def plate(shoe):
    return columns([shoe[start : start + 6] for start in range(0, len(shoe), 6)])


def read(content, layout=None):
    reading = RecordsReading(lambda notice: None, layout)
    return [letters for _, letters in read_records(io.BytesIO(content.encode()), reading)]


def numbered(rows, form="{}"):
    return [[form.format(number), *row] for number, row in enumerate(rows, 1)]


HEADINGS = [f"Shoe {number}" for number in range(1, 5)]
FALLING = sorted(SHOES, key=len, reverse=True)
IN_DOUBT = {
    "rows": (text(EVEN), "rows", EVEN),
    "spaces": (text(EVEN, " "), "rows", EVEN),
    "even columns": (text(columns(EVEN)), "columns", EVEN),
    "uneven columns": (text(columns(SHOES), "\t"), "columns", SHOES),
    "ever shorter columns": (text(columns(FALLING), ";"), "columns", FALLING),
    "numbers on top": (text([[1, 2, 3, 4], *columns(SHOES)]), "columns", SHOES),
    "a plate": (text(plate(SHOES[0])), "bead-plate", SHOES[:1]),
    "plates below": ("\n".join(text(plate(shoe)) for shoe in SHOES), "bead-plate", SHOES),
    "plates beside": (
        text([[*a, "", *b] for a, b in zip(plate(SHOES[0]), plate(SHOES[1]), strict=True)]),
        "bead-plate",
        SHOES[:2],
    ),
}


@pytest.mark.parametrize("form", IN_DOUBT)
def test_cells_that_could_run_either_way_need_their_layout(form):
    content, layout, shoes = IN_DOUBT[form]
    with pytest.raises(InputError, match="rows, columns or bead-plate"):
        read(content)
    assert read(content, layout) == shoes
    assert read("My shoes,,\n,,\n" + content.replace("\n", "\r\n"), layout) == shoes


@pytest.mark.parametrize(
    "content",
    [
        text(SHOES),
        text([HEADINGS, *columns(SHOES)]),
        text([HEADINGS[::-1], *columns(SHOES[::-1])]),
        text([["Hand", *HEADINGS], *numbered(columns(SHOES))], ";"),
        text([["Hand", 1, 2, 3, 4], *numbered(columns(SHOES))]),
        text(numbered(columns(SHOES), "Hand {}")),
        text(numbered(SHOES, "Shoe {}")),
        text([["Date", "Casino", "Hands"]] + [["2026-03-01", "Two Rivers", *x] for x in SHOES]),
        text([["1/3/26", "Lakeside", number, shoe] for number, shoe in enumerate(SHOES)], "\t"),
        "shoe,note,winner\n" + text([n, '"new\ndealer, ""slow"""', x] for n, x in enumerate(SHOES)),
    ],
    ids=range(10),
)
def test_what_the_sheet_itself_settles(content):
    assert read(content) == SHOES


@pytest.mark.parametrize(
    ("content", "layout", "cause"),
    [
        (text([HEADINGS, *columns(SHOES)]), "rows", "headings say"),
        (
            text(columns(["BP" * 5, "B" + "PB" * 4])).replace("B,B", ",B", 1),
            "columns",
            "line 1 has",
        ),
        (text(SHOES), "bead-plate", "a bead plate has 6"),
        ("BPPB\nPPBB\n", "columns", "is not one hand"),
        ("shoe,winner\n1,B\n", "columns", "leave out the layout"),
        ("Mes parties\n" + "Banque,Joueur,Joueur\n" * 5 + "Tie,Tie,Banque\n", None, "line 2: 'BAN"),
        ("Banque,Joueur\n" * 50, None, "line 1: 'BANQUE'"),
    ],
    ids=range(7),
)
def test_a_sheet_is_refused_by_its_cause(content, layout, cause):
    with pytest.raises(InputError, match=cause):
        read(content, layout)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'{\n "shoes": ["BPPB"]\n}', "is JSON"),
        (b'[["B", "P"], ["P"]]', "is JSON"),
        (b"%PDF-1.4\n1 0 obj", "is a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is a picture"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "is a picture"),
    ],
)
def test_another_format_is_named(content, name):
    Path("mine").write_bytes(content)
    assert name in refused("analyze", "mine")
    assert name in refused("run", write_config(tables(trips={"hands": 9})), "--records", "mine")


def test_columns_give_the_verdict_and_the_trips_of_rows():
    changes = np.random.default_rng(SEED).random((20, 60)) > 0.7
    shoes = ["".join("BP"[side] for side in shoe) + "T" for shoe in changes.cumsum(axis=1) % 2]
    Path("lines.txt").write_text("\n".join(shoes))
    Path("columns.csv").write_text(text(columns(shoes)))
    found = cli_json("analyze", "columns.csv", "--layout", "columns")
    assert found == cli_json("analyze", "lines.txt")
    assert found["runs_test"]["verdict"] == "streakier"
    config = write_config(tables(trips={"systems": [{"bet": "follow"}]}))
    assert "--layout" in refused("run", config, "--records", "columns.csv")
    cli("run", config, "--records", "columns.csv", "--layout", "columns", "--out", "a")
    cli("run", config, "--records", "lines.txt", "--out", "b")
    assert cp.load("a").summary == cp.load("b").summary
    cli("verify", "a")


def test_stored_trips_keep_their_reading():
    shutil.copytree(DATA / "release-1.2" / "records-in-cells", "old")
    assert "all 4" in cli("verify", "old").stdout
    cli("report", "old")
    assert "--layout" in refused("run", "old/config.toml", "--out", "again")


def test_fair_shoes_without_their_ties():
    score = cp.run(tables(shoes=2000), workers=1).score
    shoes = [line.tobytes().decode().strip() for line in score]
    for start in range(0, 2000, 100):
        whole = shoes[start : start + 100]
        with_ties = analyze(enumerate(whole), 8, False).data
        without = analyze(enumerate(shoe.replace("T", "") for shoe in whole), 8, False).data
        assert without["runs_test"] == with_ties["runs_test"]
        assert (without["ties_left_out"], with_ties["ties_left_out"]) == (True, False)
    assert round(without["outcomes"]["banker"]["exact"], 4) == 0.5068
    assert not analyze([(1, "BP" * 20)], 8, False).data["ties_left_out"]

    Path("mine.txt").write_text("\n".join(shoes[:20]).replace("T", ""))
    assert "-1.169%" in cli("analyze", "mine.txt").stdout
    played = cli("run", write_config(tables(trips={"hands": 99})), "--records", "mine.txt")
    assert "-1.169%" in played.stdout
    assert "have no tie" in played.stderr
