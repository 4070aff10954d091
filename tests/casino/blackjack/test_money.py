"""`ramp`, fractional bets, table play, and the card that the report shows."""

import itertools
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import (
    CONFIGS,
    DATA,
    SEED,
    assert_within,
    cli,
    cli_json,
    game_of,
    refused,
    tables,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.betting.ramps import (
    ByCount,
    Limits,
    Prospect,
    best_bets,
    prospect_of,
)

COUNTER = {"count": "hi-lo", "deviations": ["illustrious-18"], "penetration": 0.83}
PURSE = {"bankroll": 3000, "min": 15, "spread": 12}
FLAGS = ["--bankroll", "$3,000", "--min", 15, "--spread", 12]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("counter")
    cp.run(tables("blackjack", shoes=1_500_000, **COUNTER), out=path, workers=1)
    return path


def bets_of(way):
    return {"ramp": way["ramp"], "base_bet": way["base_bet"]}


@pytest.mark.slow
@pytest.mark.parametrize("way", [None, "back_counting"])
def test_a_run_with_the_ramp_keeps_its_promise(folder, way):
    found = cp.ramp(folder, **PURSE)
    promised = found[way] if way else found
    config = tables("blackjack", shoes=1_500_000, **COUNTER | bets_of(promised))
    same, fresh = (cp.run(config, seed=seed, workers=1).summary for seed in (SEED, SEED + 1))
    assert 1500 * same["ev"] == pytest.approx(promised["win_per_hour"])
    assert 150 * same["sd"] == pytest.approx(promised["sd_per_hour"])
    assert same["score_index"] == pytest.approx(promised["score_index"])
    assert 15 * same["bankroll"]["0.05"]["units"] == pytest.approx(promised["bankroll_needed"])
    assert_within(
        1500 * fresh["ev"],
        promised["win_per_hour"],
        1500 * fresh["se"],
        promised["win_per_hour_se"],
    )
    bets = [15 * units for units in promised["ramp"].values()]
    assert bets == sorted(bets)
    assert bets == pytest.approx([5 * round(bet / 5) for bet in bets])
    assert bets[-1] <= 180


@pytest.mark.slow
def test_a_trips_run_bears_out_the_trip_risk(folder):
    promised = cp.ramp(folder, **PURSE, hours=40)
    trips = {"hands": 4000, "bankroll": 200}
    config = tables("blackjack", shoes=5000, trips=trips, **COUNTER | bets_of(promised))
    found = cp.run(config, workers=1).summary["systems"]["flat"]
    assert_within(found["ruin"], promised["trip_risk"], found["ruin_se"])
    assert promised["trip_risk"] < promised["risk"]


def test_the_best_ramp_beats_every_other_in_whole_chips():
    share, edge = np.array([0.7, 0.15, 0.08, 0.05, 0.02]), np.array([-8, 3, 9, 14, 25]) / 1000
    by_count = ByCount(range(5), share, share * edge, share * 1.3)
    every = itertools.combinations_with_replacement(np.arange(3, 25) / 3, 4)
    least = min(prospect_of(np.array([1, *bets]), by_count).n0 or math.inf for bets in every)
    assert prospect_of(best_bets(by_count, Limits(8, 1 / 3)), by_count).n0 == pytest.approx(least)


def test_risk_at_its_limits():
    winning, losing = Prospect(0.02, 16), Prospect(-0.02, 16)
    assert winning.trip_risk(500, 1e12) == pytest.approx(math.exp(-1.25), rel=0.01)
    assert winning.lifetime_risk(winning.bankroll_for(0.05)) == pytest.approx(0.05)
    # With no drift, it is twice the chance of ending so far behind.
    assert Prospect(0, 16).trip_risk(4e6, 1e12) == pytest.approx(0.31731, abs=1e-5)
    assert (losing.trip_risk(1e9, 100), losing.trip_risk(1e6, 1e12)) == (0, 1)


def test_risk_changes_no_bet_and_the_flags_are_pythons_arguments(folder):
    usual = cli_json("ramp", folder, *FLAGS)
    careful = cli_json("ramp", folder, *FLAGS, "--risk", "1%", "--rounds-per-hour", 50)
    assert usual == cp.ramp(folder, **PURSE)
    assert careful["ramp"] == usual["ramp"]
    assert careful["win_per_hour"] == pytest.approx(usual["win_per_hour"] / 2)
    ratio = math.log(0.01) / math.log(0.05)
    assert careful["bankroll_needed"] == pytest.approx(usual["bankroll_needed"] * ratio)
    assert usual["back_counting"]["score_index"] > usual["score_index"]
    assert usual["own"]["win_per_hour"] == pytest.approx(1500 * cp.load(folder).summary["ev"])


def test_bad_news_is_said_plainly(folder):
    assert "The bankroll is too small for a minimum of 15" in cli("ramp", folder, *FLAGS).stdout
    assert cp.ramp(folder, **PURSE | {"bankroll": 50_000})["warnings"] == []
    assert "too small for even one" in refused("ramp", folder, *FLAGS, "--bankroll", 10)
    assert "write 5% as 0.05" in refused("ramp", folder, *FLAGS, "--risk", 5)
    cp.run(tables("blackjack", shoes=200_000, count="hi-lo", blackjack_pays="1:1"), out="even")
    losing = cp.ramp("even", **PURSE | {"spread": 4})
    assert "This is a losing game" in losing["verdict"]
    assert (losing["risk"], losing["score_index"]) == (1, None)
    for shoes in (1, 3000):
        cp.run(tables("blackjack", shoes=shoes, **COUNTER), out="short", force=True)
        assert "too short to trust" in cli("ramp", "short", *FLAGS).stdout


def test_what_ramp_cannot_serve():
    for cause, config in {
        "kept no count": tables("blackjack"),
        "is for blackjack": tables("baccarat"),
        "holds trips": tables("blackjack", count="ko", trips={"hands": 5}),
        "never sat down": tables("blackjack", count="hi-lo", wong={"enter": 99}),
    }.items():
        cp.run(config, out="out", force=True)
        assert cause in refused("ramp", "out", *FLAGS)


def test_a_folder_of_1_0_0_is_replayed_with_a_notice_and_left_as_it_is():
    shutil.copytree(DATA / "release-1.0" / "folders" / "blackjack-hi-lo", "old")
    before = Path("old/checkpoint.json").read_bytes()
    assert "played again" in cli("ramp", "old", *FLAGS).stderr
    assert Path("old/checkpoint.json").read_bytes() == before
    cli("run", "old/config.toml", "--out", "new")
    assert cp.ramp("old", **PURSE) == cp.ramp("new", **PURSE)


TABLE_PLAY = {"count": "hi-lo", "others": 2, "spots": {"2": 2}, "wong": {"enter": 1, "leave": -2}}


def test_table_plays_figures_are_those_of_its_shown_rounds():
    rules = TABLE_PLAY | {"ramp": {"1": 1.5, "3": 4.3333}}
    summary = cp.run(tables("blackjack", shoes=40, **rules), out="out").summary
    shown = [x for i in range(40) for x in cli_json("show", "out", "--shoe", i + 1)["rounds"]]
    nets = [sum(seat["net"] for seat in x["seats"]) for x in shown]
    placed = [x["bet"] for x in shown for _ in x["seats"] if x["bet"]]
    assert set(placed) == {1, 1.5, 13 / 3}
    assert summary["rounds"] == len(shown) < summary["hands"] == sum(len(x["seats"]) for x in shown)
    assert (summary["ev"], summary["sd"]) == pytest.approx((np.mean(nets), np.std(nets)))
    assert summary["frequency"] == pytest.approx(np.mean([x["bet"] > 0 for x in shown]))
    assert summary["mean_bet_placed"] == pytest.approx(np.mean(placed))
    own = cp.ramp("out", **PURSE)
    again = cp.run(tables("blackjack", shoes=40, **rules | bets_of(own))).summary
    assert 1500 * again["ev"] == pytest.approx(own["win_per_hour"])

    hands = sum(
        1 for _ in itertools.takewhile(lambda x: x[0] + 1 == x[1]["round"], enumerate(shown))
    )
    trip = cp.run(tables("blackjack", shoes=1, trips={"hands": hands}, **rules)).summary
    assert trip["systems"]["flat"]["total_net"] == pytest.approx(sum(nets[:hands]))
    staked = sum(x["bet"] * len(x["seats"]) for x in shown[:hands])
    assert trip["systems"]["flat"]["mean_staked"] == pytest.approx(staked)


def test_a_trip_with_fractional_bets_is_one_with_whole_bets_in_smaller_money():
    def trip(scale):
        ramp = {"1": 2.5 * scale, "3": 6.25 * scale}
        rules = {"count": "hi-lo", "ramp": ramp, "spots": {"2": 3}, "base_bet": scale}
        trips = {"hands": 300, "table_max": 15 * scale, "stop_win": 40 * scale}
        found = cp.run(tables("blackjack", shoes=200, trips=trips, **rules)).summary["systems"][
            "flat"
        ]
        return [found[x] / scale for x in ("mean_net", "mean_staked", "mean_drawdown")], found[
            "edge"
        ]

    (fractional, edge), (whole, same_edge) = trip(1), trip(4)
    assert (fractional, edge) == (pytest.approx(whole), pytest.approx(same_edge))


@pytest.mark.parametrize(
    ("name", "given", "cut"),
    [
        ("blackjack", {"penetration": 0.83}, 259),
        ("blackjack", {"cut_behind": 52}, 260),
        ("baccarat", {"cut_behind": 14}, 402),
        ("baccarat", {"penetration": 0.875}, 364),
    ],
)
def test_other_ways_to_give_the_cut(name, given, cut):
    assert game_of(name, **given).settings == game_of(name, cut=cut).settings
    ((key, value),) = given.items()
    config = write_config(tables(name, cut=200))
    assert f"cut after {cut} of" in cli("run", config, "--set", f"game.{key}={value}").stdout


@pytest.mark.parametrize(
    ("name", "rules", "notice"),
    [
        ("blackjack", {"cut": 83}, "penetration = 0.83"),
        ("baccarat", {"cut": 14}, "cut_behind = 14"),
        ("blackjack", {"count": {"5": 1}}, "unbalanced"),
        ("blackjack", {"count": {"5": 1}, "true_count": "running", "cut": 1}, ""),
        ("blackjack", {"count": "ko", "penetration": 0.2}, ""),
    ],
)
def test_honest_slips_get_a_notice(name, rules, notice):
    notices = game_of(name, **rules).labels.notices
    assert [notice in text for text in notices] == [True] * bool(notice)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"penetration": 83}, "write 83% as 0.83"),
        ({"cut": 200, "cut_behind": 52}, "keep one"),
        ({"cut_behind": 312}, "leaves none"),
        ({"original_bets_only": True}, "add hole_card = false"),
        ({"charlie": 4}, ">= 5"),
        ({"others": 6, "players": 2}, "7 seats"),
        ({"spots": {"2": 2}}, "without a count"),
        ({"ace_adjust": 2}, "ace_adjust has no effect without a count"),
        ({"count": "ko", "spots": {"2": 2}, "players": 2}, "use others"),
        ({"count": "ko", "wong": {"enter": 2, "leave": -1}}, "a fresh shoe's count is -20"),
        ({"count": "zen", "wong": {"enter": 1, "leave": 1}}, "lower count"),
        ({"count": "hi-lo", "surrender": "early", "deviations": "fab-4"}, "late surrender"),
        ({"count": "hi-lo", "deviations": "illustrious"}, "did you mean illustrious-18"),
    ],
    ids=str,
)
def test_new_settings_that_cannot_be(rules, cause):
    with pytest.raises(cp.InputError, match=cause):
        game_of("blackjack", **rules)


def test_the_card_shows_what_is_played_with_its_indices():
    both = {"count": "hi-lo", "surrender": "late", "deviations": ["illustrious-18", "fab-4"]}
    card = game_of("blackjack", **both).card()
    hard, soft, pairs, insurance = card.blocks.values()
    assert insurance["Any"][-1].remarks == ["I≥+3"]
    assert list(hard) == ["5-8", *map(str, range(9, 17)), "17+"]
    assert list(soft) == [f"A{x}" for x in range(2, 10)]
    assert hard["12"][0] == ("H", "white", ["S≥+3"])
    assert hard["12"][2] == ("S", "yellow", ["H<0"])
    assert hard["15"][8] == ("R", "red", ["H<0", "Rs≥+4"])
    assert pairs["TT"][4] == ("S", "yellow", ["P≥+4"])
    assert card.note.startswith("Insure from +3.")
    assert soft["A7"][1].text == "Ds"
    assert game_of("blackjack", double_on="10-11").card().blocks["Soft"]["A7"][1].text == "S"


def test_the_report_and_the_printed_card_have_the_chart_the_bets_and_the_risk():
    cli("run", CONFIGS / "blackjack_hilo.toml", "--shoes", 200_000, "--out", "out")
    cli("ramp", "out", *FLAGS, "--out", "card.html")
    for page, top_bet in {"out/report.html": "12", "card.html": "180"}.items():
        text = Path(page).read_text(encoding="utf-8")
        assert len(re.findall('<td class="(?:white|yellow|green|blue)"', text)) == 290
        for part in ("<small>S≥+4</small>", f">{top_bet}</td>", "Win an hour", "soft 17"):
            assert part in text


def test_a_run_of_one_winning_round_is_too_short_to_price():
    cp.run(tables("blackjack", shoes=1, count="hi-lo", cut=1), out="one", workers=1)
    with pytest.raises(cp.InputError, match="play more shoes"):
        cp.ramp("one", **PURSE)
