"""A workbook gives what its CSV gives."""

import csv
import datetime
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest
from support import COMMAND, DATA, cli, cli_json, game_of, refused, tables, write_config
from typed_forms import CLEAN

import cardsim_parallel as cp

DATES = {"5-8": datetime.date(2026, 5, 8), "12-15": datetime.date(2015, 12, 1)}


def as_typed(cell):
    """What Excel makes of a cell."""
    try:
        return float(cell)
    except ValueError:
        return DATES.get(cell, cell or None)


def save(name, **sheets):
    """Write each sheet under a merged title, with empty rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["Kept since the spring"])
        sheet.merge_cells("A1:F1")
        for number, row in enumerate(csv.reader(text.splitlines())):
            if number % 5 == 0:
                sheet.append([])
            sheet.append([as_typed(cell) for cell in row])
    book.create_sheet("Sheet2")
    book.save(name)
    return name


def chart_of(path):
    return game_of("blackjack", strategy=path, surrender="late").chart


def test_a_chart_and_its_stored_copy():
    Path("chart.csv").write_text(CLEAN)
    assert chart_of(save("chart.xlsx", Chart=CLEAN, Notes="Drink water")) == chart_of("chart.csv")
    cli("run", write_config(tables("blackjack", strategy="chart.xlsx")), "--out", "out")
    Path("chart.xlsx").unlink()
    cli("verify", "out")


def test_a_chart_over_sheets_whose_names_are_headings():
    header, *rows = cli("chart", write_config(tables("blackjack"))).stdout.splitlines()
    sheets = {
        "Pairs": "\n".join([header, *rows[-10:]]),
        "Surrender": "Hand,9,T,A\n16,Y,Y,Y\n15,,Y,",
    }
    for kind in ("soft", "hard"):
        own = [row.removeprefix(f"{kind} ") for row in rows if row.startswith(kind)]
        sheets[kind.title()] = "\n".join([header, *own])
    assert chart_of(save("chart.xlsx", **sheets)) == chart_of("basic")
    sheets["Surrender"] = "Hand,9,T,A\n16,Y,Q,Y"
    with pytest.raises(cp.InputError, match="one below another"):
        chart_of(save("wrong.xlsx", **sheets))


@pytest.mark.parametrize("second", ["BBPP\nPPTB", "BBPP\nBPPTB\nPBB\nPXB"])
def test_several_sheets_that_could_serve_are_named(second):
    save("mine.xlsx", Monday="BPPTB\nPBB\nBBPP\nPPTB", Friday=second.replace("\n", "\nPPTB\n"))
    assert "Monday, Friday. Choose one, by adding #Monday" in refused("analyze", "mine.xlsx")
    assert cli_json("analyze", "mine.xlsx#Monday")["hands"] == 16
    assert "did you mean Monday?" in refused("analyze", "mine.xlsx#monday")


def test_an_index_list():
    plays = "hand,dealer,play,index\n16,10,stand,0\n13,2,hit,-1\nTT,6,split,+4"
    Path("plays.csv").write_text(plays)
    paths = ("plays.csv", save("plays.xlsx", Indices=plays, Chart=CLEAN))
    text, book = (game_of("blackjack", count="hi-lo", deviations=[path]) for path in paths)
    assert text.player.indices == book.player.indices


def test_records_and_cards():
    hands = [f"{shoe},{hand},{x}" for shoe in (1, 2) for hand, x in enumerate("BPPTB", 1)]
    records = "\n".join(["shoe,hand,winner", *hands])
    Path("mine.csv").write_text(records)
    assert cli_json("analyze", save("mine.xlsx", Log=records)) == cli_json("analyze", "mine.csv")
    cards = DATA / "matlab" / "1deck_cut36.cards.txt"
    book = save("cards.xlsx", Shoes=cards.read_text().replace(" ", ","))
    config = tables(shoes=3, decks=1, cut=36)
    scores = [cp.run(config, set={"run.cards": str(path)}).score.tolist() for path in (cards, book)]
    assert scores[0] == scores[1]


def test_a_grid():
    def trial(rng, n, effect, method, paired):
        return rng.normal(effect, 1, n).mean()

    grid = [
        {"n": 10, "effect": 0.0, "method": "mean, trimmed", "paired": True},
        {"n": 2000, "effect": 0.05, "method": "median", "paired": False},
    ]
    text = 'n,effect,method,paired\n10,0,"mean, trimmed",TRUE\n2000.0,5%,median,false\n'
    Path("a.csv").write_text(text)
    Path("b.csv").write_text(
        "\ufeffMy design;;;\r\nn;effect;method;paired\r\n10;0;mean, trimmed;true\r\n;;;\r\n"
        "2E+03;0,05;median;FALSE\r\n",
        "utf-8",
    )
    options = {"trials": 5, "seed": 1, "workers": 1}
    expected = cp.study(trial, grid, **options).rows
    for path in ("a.csv", Path("b.csv"), save("c.xlsx", Design=text)):
        assert repr(cp.study(trial, path, **options).rows) == repr(expected)
    for bad, cause in [('"2,000"', "separator of thousands"), ("#REF!", "error"), ("", "nothing")]:
        Path("a.csv").write_text(text.replace("2000.0", bad))
        with pytest.raises(cp.InputError, match=f"line 3: .*{cause}"):
            cp.study(trial, "a.csv", **options)


def refused_within_memory(path):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))

    ended = subprocess.run([*COMMAND, "analyze", path], capture_output=True, preexec_fn=limit)
    assert ended.returncode == 2
    return ended.stderr.decode()


def test_a_workbook_that_unpacks_past_the_limit():
    with zipfile.ZipFile(save("big.xlsx", Log="BPPB"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 70_000_000)
    assert "unpacks to more than the limit of 64 MB" in refused_within_memory("big.xlsx")


@pytest.mark.parametrize("corner", ["XFD1048576", "CV500000"])
def test_a_small_workbook_with_a_cell_far_away(corner):
    book = openpyxl.load_workbook(save("far.xlsx", Log="BPPB"))
    book["Log"][corner] = "B"
    book.save("far.xlsx")
    assert "limit of 600 MB" in refused_within_memory("far.xlsx")


def test_what_only_looks_like_a_workbook():
    with zipfile.ZipFile("letter.docx", "w") as archive:
        archive.writestr("word/document.xml", "<p>BPPB</p>")
    assert "not a workbook that can be read" in refused("analyze", "letter.docx")
    Path("cut.xlsx").write_bytes(Path(save("whole.xlsx", Log="BPPB")).read_bytes()[:900])
    assert "damaged" in refused("analyze", "cut.xlsx")


def test_an_error_cell_is_not_taken_for_an_empty_one():
    save("mine.xlsx", Mine="1,B,P,B,#N/A\n2,B,P,T,P\n")
    assert "#N/A" in refused("analyze", "mine.xlsx").upper()
