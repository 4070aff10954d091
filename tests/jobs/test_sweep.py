"""Sweeps as resumable grids, and paired differences."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import (
    CONFIGS,
    DATA,
    SEED,
    assert_within,
    cli,
    cli_json,
    game_of,
    refused,
    results_of,
    seeded,
    tables,
    write_config,
)

import cardsim_parallel as cp

RAMPS = [{"1": 2, "2": 4}, {"1": 2, "2": 6}]


def files(folder):
    paths = (
        x
        for x in Path(folder).rglob("*")
        if x.is_file() and x.name not in ("run.json", ".cardsim.lock")
    )
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_a_paired_difference_is_that_of_the_shoes_own_residuals():
    config = tables("blackjack", shoes=3000, count="hi-lo")
    result = cp.sweep(config, {"game.ramp": RAMPS, "game.cut": [234, 260]}, compare=True)
    residuals = []
    for row in result.rows:
        game = game_of("blackjack", count="hi-lo", ramp=row["game.ramp"], cut=row["game.cut"])
        columns = game.play(seeded(3000)).columns
        net, hands = columns["net"] / 2, columns["hands"]
        residuals.append((net - row["ev"] * hands) / hands.mean())
        assert row["ev"] == net.sum() / hands.sum()
        assert row["ev_diff"] == row["ev"] - result.rows[0]["ev"]
        assert row["ev_diff_se"] == pytest.approx(stats.sem(residuals[-1] - residuals[0]))
    assert result.rows[2]["ev_diff_se"] < result.rows[2]["ev_se"] / 2


@pytest.mark.slow
def test_paired_errors_match_the_scatter_between_seeds():
    count = {"name": "dragon7", "bet": "tie"}
    vary = {"game.counts": [[count | {"trigger": 0}], [count | {"trigger": 2}]]}
    key = "counts.dragon7.units_per_shoe"
    rows = [
        cp.sweep(tables(shoes=200, decks=2), vary, seed=n, compare=True).rows[1] for n in range(80)
    ]
    scatter = np.std([row[f"{key}_diff"] for row in rows], ddof=1)
    assert_within(scatter / np.mean([row[f"{key}_diff_se"] for row in rows]), 1, (2 * 79) ** -0.5)


def test_compared_points_stop_together_on_the_headlines_difference():
    config = tables("blackjack", shoes=10**6)
    config["run"]["precision"] = 0.00015
    rows = cp.sweep(config, {"game.blackjack_pays": ["3:2", "6:5"]}, compare=True).rows
    # A natural, 4.5% of 43 hands a shoe, costs 0.3: an SD of about 0.0093 a shoe, so 3,850 shoes.
    assert rows[0]["trials"] == rows[1]["trials"] == 4000
    assert rows[1]["ev_diff_se"] < 0.00015 < rows[1]["ev_se"]


@pytest.mark.parametrize("flags", [[], ["--compare"]])
def test_a_sweep_resumes_to_the_files_of_an_undisturbed_one_and_verifies(flags):
    sweep = ["sweep", write_config(tables()), "--vary", "game.decks=1,8", "--set=output.score=true"]
    cli(*sweep, *flags, "--shoes", 777, "--workers", 2, "--out", "whole")
    cli(*sweep, *flags, "--shoes", 90, "--out", "steps")
    cli(*sweep, *flags, "--shoes", 300, "--out", "steps")
    cli("resume", "steps", "--shoes", 777)
    assert files("steps") == files("whole")
    cp.run(tables(shoes=777), out="alone")
    assert results_of("steps/point-2") == results_of("alone")
    for folder in ("steps", "steps/point-1"):
        cli("verify", folder)
    Path("steps/report.html").unlink()
    cli("report", "steps")
    assert files("steps") == files("whole")
    Path("steps/point-2/score.txt").write_bytes(b"P" * 105 * 777)
    assert "point-2/score.txt" in cli("verify", "steps", code=1).stderr


def test_a_point_that_was_resumed_by_itself_is_left_alone():
    options = {"vary": {"game.decks": [1, 8]}, "out": "out"}
    cp.sweep(tables(shoes=50), **options)
    cp.resume("out/point-2", shoes=500)
    own = files("out/point-2")
    assert [row["trials"] for row in cp.sweep(tables(shoes=80), **options).rows] == [80, 80]
    assert files("out/point-2") == own
    cli("verify", "out")


def test_a_sweep_of_1_0_0_loads_verifies_reports_and_extends():
    shutil.copytree(DATA / "release-1.0" / "folders" / "sweep", "old")
    stored = list(csv.DictReader(Path("old/sweep.csv").read_text().splitlines()))
    loaded = cp.load("old")
    assert [row["ev"] for row in loaded.rows] == [float(x["Net units a hand"]) for x in stored]
    assert "game.decks" in str(loaded)
    cli("verify", "old")
    cli("report", "old")
    vary = {"game.decks": [1, 6], "game.hit_soft_17": [False, True]}
    fresh = cp.sweep(tables("blackjack"), vary, shoes=450, seed=2018)
    assert cp.resume("old", shoes=450).rows == fresh.rows
    assert cp.load("old/point-4").summary["shoes"] == 450


def test_the_table_shows_what_the_config_is_about_and_the_csv_everything():
    sweep = ["sweep", CONFIGS / "baccarat_ez.toml", "--shoes", 50, "--vary", "game.cut=364,402"]
    printed = cli(*sweep).stdout
    assert "dragon7 count: units a shoe" in printed
    assert "Banker share" not in printed
    assert "outcomes.banker.share" in printed.split("Left out")[1]
    header = Path("results/baccarat_ez_sweep/sweep.csv").read_text().splitlines()[0].split(",")
    assert header[:5] == ["game.cut", "trials", "seed", "shoes", "hands"]
    assert {"outcomes.banker.share", "outcomes.banker.share_se"} < set(header)
    assert {"hands", "bets.tie.hit_rate_se", "counts.panda8.frequency"} < set(header)
    chosen = cli(*sweep, "--figures", "bets.tie.ev,hands_per_shoe.mean").stdout.splitlines()[0]
    assert chosen.split("Trials")[1].split() == ["Return", "on", "tie", "Hands", "a", "shoe"]
    assert "did you mean bets.tie.ev?" in refused(*sweep, "--figures", "bets.tie.e")
    assert "share their seed" in refused(*sweep, "--vary", "run.seed=1,2", "--compare")


def test_trips_give_each_systems_paired_difference_from_the_first():
    systems = [{"name": "a", "bet": "banker"}, {"name": "b", "bet": "player", "base": 2}]
    config = write_config(tables(shoes=60, trips={"hands": 40, "bankroll": 8, "systems": systems}))
    found = cli_json("run", config, "--out", "out")["systems"]["b"]
    trips = [cli_json("show", "out", "--trial", n)["systems"] for n in range(1, 61)]
    nets = [x["b"]["winnings"][-1] - x["a"]["winnings"][-1] for x in trips]
    ruins = [(x["b"]["ending"] == "ruined") - (x["a"]["ending"] == "ruined") for x in trips]
    for key, paired in (("mean_net", nets), ("ruin", ruins)):
        expected = np.mean(paired), stats.sem(paired)
        assert (found[f"{key}_diff"], found[f"{key}_diff_se"]) == pytest.approx(expected)


def test_a_runs_result_prints_as_a_table_and_is_one_row():
    result = cp.run(tables(), seed=SEED, out="out")
    banker = json.loads(Path("out/summary.json").read_text())["outcomes"]["banker"]
    assert result.rows[0]["outcomes.banker.share_se"] == banker["se"]
    assert "outcomes.banker.share " in str(result)
    assert str(result) == str(cp.load("out"))
    assert "<table" in result._repr_html_()
