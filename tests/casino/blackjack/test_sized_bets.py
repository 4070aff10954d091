"""`ramp` with the table's limits, for several games, and on paper."""

import itertools
import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import CONFIGS, assert_within, cli, cli_json, refused, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.betting.ramps import ByCount, Limits, prospect_of, sized_bets

COUNTER = {"count": "hi-opt-2", "ace_adjust": 2, "penetration": 0.83}
TABLE = {"min": 15, "max": 500}
FLAGS = ["--bankroll", 20_000, "--min", 15, "--max", 500]


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    paths = {}
    for name, rules in {
        "deep": {},
        "shallow": {"penetration": 0.7},
        "even": {"blackjack_pays": "1:1"},
    }.items():
        paths[name] = tmp_path_factory.mktemp(name)
        config = tables("blackjack", shoes=1_000_000, **COUNTER | rules)
        cp.run(config, out=paths[name], workers=1)
    return paths


def bets_of(way):
    return [15 * units for units in (way["base_bet"], *way["ramp"].values())]


@pytest.mark.parametrize("variance_per_win", [150, 450, 500, 600, 800, 5000])
def test_against_every_ramp_in_whole_chips(variance_per_win):
    share, edge = np.array([0.7, 0.15, 0.08, 0.05, 0.02]), np.array([-8, 3, 9, 14, 25]) / 1000
    by_count = ByCount(range(5), share, share * edge, share * 1.3)
    every = itertools.combinations_with_replacement(range(1, 21), 4)
    winning = [x for bets in every if (x := prospect_of(np.array([1, *bets]), by_count)).ev > 0]
    safe = [x.ev for x in winning if x.variance <= variance_per_win * x.ev]
    found = prospect_of(sized_bets(by_count, Limits(20, 1), variance_per_win), by_count)
    if safe:
        assert found.variance <= variance_per_win * found.ev
        assert found.ev >= 0.99 * max(safe)  # whole chips may leave a little room unused
    else:
        assert found.variance / found.ev == pytest.approx(min(x.variance / x.ev for x in winning))


@pytest.mark.slow
def test_bets_grow_with_the_bankroll_and_keep_to_the_risk_and_the_limits(games):
    wins = []
    for bankroll in 25_000, 40_000, 200_000:
        found = cp.ramp(games["deep"], bankroll=bankroll, **TABLE)
        watching = found["back_counting"]
        for way in found, watching:
            bets = bets_of(way)
            assert way["risk"] <= 0.05 and way["meets_risk"]
            assert bets == sorted(bets) and bets == pytest.approx([5 * round(x / 5) for x in bets])
            assert min(filter(None, bets)) >= 15 and max(bets) <= 500 + 1e-6
        assert found["risk"] > 0.049 or max(bets_of(found)) == pytest.approx(500)
        assert watching["win_per_hour"] > found["win_per_hour"]
        wins.append(found["win_per_hour"])
    assert wins == sorted(set(wins))
    assert min(filter(None, bets_of(watching))) > 15
    narrowed = cp.ramp(games["deep"], bankroll=200_000, spread=10, **TABLE)
    assert max(bets_of(narrowed)) == pytest.approx(150)


def test_without_a_maximum_the_back_counter_wins_more_at_less_risk(games):
    found = cp.ramp(games["deep"], bankroll=20_000, min=15, spread=12)
    watching = found["back_counting"]
    assert watching["win_per_hour"] > found["win_per_hour"]
    assert watching["risk"] < found["risk"] and watching["score_index"] > found["score_index"]
    assert max(bets_of(watching)) <= 180 + 1e-6


def test_if_no_bets_meet_the_risk_it_says_so(games):
    found = cp.ramp(games["deep"], bankroll=3000, **TABLE)
    assert found["risk"] > 0.05 and not found["meets_risk"]
    assert found["verdict"].startswith("No bets on every round keep the risk to 5%")
    for spread in 4, 8, 12, 20, 33:
        assert cp.ramp(games["deep"], bankroll=3000, min=15, spread=spread)["risk"] >= found["risk"]
    assert "a losing game" in cp.ramp(games["even"], bankroll=3000, min=15, max=60)["verdict"]


def test_trips_that_bet_it_find_its_win_and_its_risk(games):
    promised = cp.ramp(games["deep"], bankroll=9000, risk=0.4, **TABLE)
    assert promised["meets_risk"]
    rules = COUNTER | {key: promised[key] for key in ("ramp", "base_bet")}
    # A trip ends once it has doubled. One that would be ruined only later has the risk squared.
    trips = {"hands": 10**7, "bankroll": 600, "stop_win": 600}
    found = cp.run(tables("blackjack", shoes=3000, trips=trips, **rules), seed=2, workers=1)
    flat, risk = found.summary["systems"]["flat"], promised["risk"]
    relative = promised["win_per_hour_se"] / promised["win_per_hour"]
    promised_error = -math.log(risk) * relative * risk / (1 + risk) ** 2
    assert_within(flat["ruin"], risk / (1 + risk), flat["ruin_se"], promised_error)
    an_hour = 1500 / flat["mean_hands"]
    errors = an_hour * flat["mean_net_se"], promised["win_per_hour_se"]
    assert_within(an_hour * flat["mean_net"], promised["win_per_hour"], *errors)


@pytest.mark.parametrize("limit", [{"max": 500}, {"spread": 12}])
def test_games_are_ranked_at_one_risk(games, limit):
    purse = {"bankroll": 40_000, "min": 15} | limit
    found = cp.ramp(games["even"], games["shallow"], games["deep"], **purse)
    assert [x["folder"] for x in found["games"]] == list(map(str, games.values()))
    assert found == cp.ramp([games["even"], games["shallow"], games["deep"]], **purse)
    best, alone = found["games"][0], cp.ramp(games["deep"], **purse)
    assert alone.items() <= best.items() and best["score_index_se"] > 0 < best["n0_se"]
    if "spread" in limit:  # at Kelly's risk, SCORE is the win on 10,000
        scaled = best["score_index"] * 4 * 2 / -math.log(0.05)
        assert best["win_at_risk"] == pytest.approx(scaled)
    else:
        assert "wins most" in cli("ramp", *games.values(), *FLAGS, "--bankroll", 40_000).stdout


def test_impossible_limits_are_refused_by_name(games):
    start = "ramp", games["deep"], "--bankroll", 20_000, "--min", 15
    assert "give --max" in refused(*start)
    assert "max, 10, is less than min, 15" in refused(*start, "--max", 10)
    assert "once" in refused(*start, games["deep"], "--max", 100)
    assert cli_json(*start, "--max", 15)["ramp"] == {}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_card_has_one_ramp_and_prints_on_one_page():
    plays = [{"hand": 16, "dealer": up, "play": "stand", "index": up} for up in (7, 8, 9, 10)]
    rules = {"count": "ko", "surrender": "late", "spots": {"2": 2}, "deviations": plays}
    cp.run(tables("blackjack", shoes=20_000, decks=8, penetration=0.9, **rules), out="out")
    flags = "--bankroll", 500_000, "--min", 5, "--max", 5000, "--hours", 8
    found = cli_json("ramp", "out", *flags, "--out", "card.html")
    page = Path("card.html").read_text(encoding="utf-8")
    top = f"{5 * max(found['ramp'].values()):,.0f}"
    assert page.count("Bets by") == 1 and re.findall("<td data[^>]*>([^<]*)</td>", page)[-1] == top
    browser = ["chromium", "--headless", "--no-sandbox", "--user-data-dir=profile"]
    subprocess.run([*browser, "--print-to-pdf=card.pdf", "card.html"], check=True)
    assert len(re.findall(rb"/Type /Page\b", Path("card.pdf").read_bytes())) == 1


def test_a_runs_table_joins_the_rare_counts():
    printed = cli(
        "run",
        CONFIGS / "blackjack_hilo.toml",
        "--shoes",
        5000,
        "--set",
        "output.report=false",
        "--out",
        "out",
    ).stdout
    rows = re.findall(r"^([+-]\d+)( or less| or more)? +([\d.]+)%", printed, re.M)
    (low, _, rarest), (high, _, _) = rows[0], rows[-1]
    by_count = cp.load("out").summary["by_count"]
    joined = sum(x["frequency"] for count, x in by_count.items() if int(count) <= int(low))
    assert float(rarest) == pytest.approx(100 * joined, abs=0.01) and joined >= 0.005
    assert (rows[0][1], rows[-1][1]) == (" or less", " or more") and -10 < int(low) < int(high) < 10
    assert sum(float(share) for _, _, share in rows) == pytest.approx(100, abs=0.1)
