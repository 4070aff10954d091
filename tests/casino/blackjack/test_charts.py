import re
from pathlib import Path

import pytest
from arranged_rounds import outcome
from support import CONFIGS, cli, refused, results_of, tables, write_config
from typed_forms import CHARTS, CLEAN, HEADER, relabel

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.casino.blackjack.strategy.files.chart_file import read_chart
from cardsim_parallel.errors import InputError


@pytest.mark.parametrize("form", CHARTS)
def test_charts_as_people_save_them(form):
    assert read_chart(CHARTS[form].encode()) == read_chart(CLEAN.encode())


@pytest.mark.parametrize("date", ["8-May", "Aug-05", "2026-05-08", "2026-08-05"])
def test_a_range_that_became_a_date(date):
    assert read_chart(CLEAN.replace("5-8", date).encode()) == read_chart(CLEAN.encode())


def test_every_command_names_the_plays_that_are_not_used():
    Path("chart.csv").write_text(CLEAN + "Surrender 16 against a ten")
    config = write_config(tables("blackjack", strategy="chart.csv", count="hi-lo"))
    commands = [
        ["run", config, "--out", "out"],
        ["chart", config],
        ["hand", config, "T 6", "--up", "T"],
        ["show", "out", "--shoe", 1],
        ["export", "out", "--shoes", 1],
        ["resume", "out", "--shoes", 200],
        ["ramp", "out", "--bankroll", 1000, "--min", 5, "--spread", 4],
    ]
    for command in commands:
        assert cli(*command).stderr.count("are not used: line 15") == 1, command


def test_what_a_chart_says():
    chart = read_chart(CLEAN.encode())
    assert [chart[Row("hard", 16), up] for up in (2, 8, 9, 11)] == ["S", "H", "Rh", "Rs"]
    assert (chart[Row("soft", 18), 3], chart[Row("pair", 8), 11], chart[Row("pair", 5), 2]) == (
        "Ds",
        "Rp",
        "Ph",
    )
    assert [chart[Row(*row), 6] for row in (("hard", 4), ("soft", 12), ("hard", 21))] == [
        "H",
        "H",
        "S",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (relabel(_88="s8"), "line 11: the label 's8' is ambiguous"),
        (CLEAN.replace("88,", "Pairs\n8,"), "line 12: the label '8' is ambiguous"),
        (CLEAN.replace("5-8", "8-Mai"), "line 2: '8-mai' is not a hand"),
        (CLEAN.replace("12-15", "12-14"), "no row for hard 15"),
        (CLEAN.replace("R,R,Rs", "R,,Rs"), "line 5: hard 16 against T is empty"),
        (CLEAN.replace("R,R,Rs", "R,X,Rs"), "hard 16 against T is 'x'"),
        (CLEAN.replace("R,R,Rs", "R,P,Rs"), "only a pair"),
        (CLEAN.replace("R,R,Rs", "R,R,R,Rs"), "more plays"),
        (CLEAN.replace("12-15", "12-16"), "on an earlier line"),
        (CLEAN.replace("9,T,A", "9,9,A"), "each dealer card once"),
        (CLEAN + "21,S,S\n", "line 15: hard 21 against 4 is empty"),
        (CLEAN.removeprefix(HEADER), "no header"),
    ],
)
def test_a_gap_or_doubt_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_chart(text.encode())


def test_the_built_in_chart_written_out_plays_the_same_and_is_kept_with_the_results():
    rules = {"decks": 2, "hit_soft_17": True, "surrender": "late"}
    Path("mine").mkdir()
    cli("chart", write_config(tables("blackjack", **rules)), "--out", "mine/chart.csv")
    cli("run", write_config(tables("blackjack", strategy="chart.csv", **rules), "mine/a.toml"))
    assert cp.load("results/a").summary == cp.run("test.toml").summary
    Path("mine/chart.csv").unlink()
    cli("run", "results/a/config.toml", "--out", "again")
    assert results_of("again") == results_of("results/a")
    Path("again/strategy.csv").write_text(CLEAN)
    assert "strategy.csv: has changed" in refused("resume", "again")
    assert "--force" in refused("run", "results/a/config.toml", "--out", "again")
    assert "no strategy chart" in refused("chart", CONFIGS / "baccarat_8deck.toml")


def test_ph_splits_only_with_doubling_after_a_split():
    Path("chart.csv").write_text(CLEAN)
    assert outcome("7 2 7 K K K 5", strategy="chart.csv") == ("7K 7K", 0)
    assert outcome("7 2 7 K K", strategy="chart.csv", double_after_split=False) == ("77K", -1)
    assert outcome("8 A 8 9", strategy="chart.csv", surrender="late") == ("88", -0.5)
