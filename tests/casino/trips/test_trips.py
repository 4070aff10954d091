import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from support import CONFIGS, SEED, assert_within, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino import game as seam
from cardsim_parallel.casino.trips.quantiles import histogram, quantiles
from cardsim_parallel.registry import load_plan

PLAYER, BANKER = 2_230_518_282_592_256, 2_292_252_566_437_888
WIN = PLAYER / (PLAYER + BANKER)  # a Player bet, ties aside
PROGRESSIONS = [
    "flat",
    "martingale",
    "paroli",
    "fibonacci",
    "dalembert",
    "labouchere",
    "oscars-grind",
    [1, 3, 2, 6],
]


def recorded(letters, system, **trips):
    """Each hand's net, and how the trip ended, on one recorded shoe."""
    Path("records.txt").write_text(letters)
    config = load_plan(tables(trips={"systems": [system], **trips}), {"run.records": "records.txt"})
    (shown,) = (
        config.simulation.game.show(config.simulation.source.shoes(range(1)))
        .data["systems"]
        .values()
    )
    return np.diff([0, *shown["winnings"]]).round(9).tolist(), shown["ending"]


def nets(results, progression, trips=None, **system):
    letters = results.translate(str.maketrans("WL-", "PBT"))
    return recorded(
        letters, {"progression": progression, "bet": "player", **system}, **trips or {}
    )[0]


@pytest.mark.parametrize(
    ("progression", "results", "expected"),
    [
        ("flat", "WL-LW", [1, -1, 0, -1, 1]),
        ("martingale", "LL-LWWL", [-1, -2, 0, -4, 8, 1, -1]),
        ("paroli", "WW-WWWLW", [1, 2, 0, 4, 1, 2, -4, 1]),
        ("fibonacci", "LLLLL-WLWWWL", [-1, -1, -2, -3, -5, 0, 8, -3, 5, 2, 1, -1]),
        ("dalembert", "WLL-LWWWW", [1, -1, -2, 0, -3, 4, 3, 2, 1]),
        ("labouchere", "L-WWLWWW", [-5, 0, 6, 6, -3, 6, 5, 5]),
        ("oscars-grind", "LLLLWL-WWWW", [-1, -1, -1, -1, 1, -2, 0, 2, 3, 1, 1]),
        ([1, 3, 2, 6], "WW-WWWWLW", [1, 3, 0, 2, 6, 1, 3, -2, 1]),
    ],
)
def test_each_progression_on_written_out_results(progression, results, expected):
    assert nets(results, progression) == expected
    assert nets(results, progression, base=5) == [5 * net for net in expected]


def test_a_bet_is_cut_to_the_table_and_to_the_bankroll():
    assert nets("LLLLLWL", "martingale", {"table_max": 5}) == [-1, -2, -4, -5, -5, 5, -1]
    assert nets("L" * 100 + "W", "martingale", {"table_max": 7})[-2:] == [-7, 7]
    assert nets("LLLLW", "martingale", {"bankroll": 10}) == [-1, -2, -4, -3]
    # 2 + 3 is cut to 4, and it is the 4 that joins the line; the 3 is then left alone.
    assert nets("LWW", "labouchere", {"table_max": 4}, line=[2, 3]) == [-4, 4, 3]
    assert nets("LWW", "labouchere", {"table_max": 4}, line=[5]) == [-4, 4, 4]


def test_commission_is_kept_and_less_than_a_unit_is_ruin():
    assert recorded("BPBB", {"bet": "banker"}, bankroll=1) == ([0.95, -1], "ruined")
    assert recorded("BBBB", {"bet": "banker"}, stop_win=2) == ([0.95] * 3, "stop_win")
    assert recorded("TBBB", {"bet": "player"}, hands=2) == ([0, -1], "hands")


@pytest.mark.parametrize(
    ("bet", "expected"),
    [
        ("follow", [0, 0, 0.95, 0, -1, 1, 1, -1]),
        ("opposite", [0, 0, -1, 0, 1, -1, -1, 0.95]),
        ({"BB": "player", "pp": "banker"}, [0, 0, 0, 0, 1, 0, -1, 0.95]),
        ({"P": "player", "BPP": "tie"}, [0, 0, 0, 0, 0, 1, -1, -1]),
    ],
)
def test_selections_ignore_ties(bet, expected):
    assert recorded("TBBTPPPB", {"bet": bet})[0] == expected


def test_progressions_carry_across_shoes_and_selections_do_not():
    trips = {
        "hands": 300,
        "table_max": 10**6,
        "systems": [{"progression": "dalembert", "bet": "follow"}],
    }
    config, plain = (
        load_plan(tables(decks=1, trips=trips)),
        load_plan(tables(decks=1)).simulation.game,
    )
    shoe = config.simulation.source.shoes(range(4, 5))
    score = plain.play(shoe.numbered(range(60))).score
    stake, expected = 1, []
    for line in score:
        last = None
        for letter in line.tobytes().decode().strip():
            won = (
                0
                if letter == "T" or not last
                else -1
                if letter != last
                else {"B": 0.95, "P": 1}[last]
            )
            expected.append(stake * won)
            stake, last = max(1, stake - np.sign(won)), last if letter == "T" else letter
    shown = config.simulation.game.show(shoe).data
    assert shown["systems"]["dalembert"]["winnings"] == pytest.approx(np.cumsum(expected[:300]))
    assert len(shown["shoes"]) > 30


def test_flat_betting_matches_the_gamblers_ruin_formula():
    trips = {"hands": 10**5, "bankroll": 10, "stop_win": 15, "systems": [{"bet": "player"}]}
    found = cp.run(tables(shoes=40_000, trips=trips), workers=1).summary["systems"]["flat"]
    odds = (1 - WIN) / WIN
    ruin = 1 - (odds**10 - 1) / (odds**25 - 1)
    assert_within(found["ruin"], ruin, found["ruin_se"])
    assert found["ruin"] + found["stop_win"] == 1 == found["ruin"] + found["ahead"]
    hands = (15 * (1 - ruin) - 10 * ruin) / found["exact_edge"]  # Wald's identity
    assert_within(found["mean_hands"], hands, found["mean_hands_se"])


def test_a_capped_martingale_matches_its_closed_form():
    system = {"progression": "martingale", "bet": "player"}
    trips = {"bankroll": 31, "stop_win": 1, "table_max": 16, "systems": [system]}
    found = cp.run(tables(shoes=200_000, trips=trips), workers=1).summary["systems"]["martingale"]
    ruin = (1 - WIN) ** 5
    assert_within(found["ruin"], ruin, found["ruin_se"])
    assert_within(found["mean_net"], 1 - 32 * ruin, found["mean_net_se"])
    assert_within(found["expected_net"], 1 - 32 * ruin, found["expected_net_se"])
    assert (found["quantiles"]["0.01"], found["quantiles"]["0.5"]) == (-31, 1)
    assert found["worst_drawdown"]["units"] == 31


def test_no_bounded_progression_changes_the_edge():
    systems = [{"progression": progression, "bet": "banker"} for progression in PROGRESSIONS]
    trips = {"bankroll": 300, "stop_win": 200, "table_max": 50, "systems": systems}
    found = cp.run(tables(shoes=20_000, trips=trips), workers=1).summary["systems"]
    assert len(found) == len(PROGRESSIONS)
    for system in found.values():
        assert_within(system["edge"], -0.010579, system["edge_se"])


def test_a_summary_is_that_of_its_trips_replayed():
    trips = {
        "hands": 120,
        "bankroll": 20,
        "systems": [{"progression": "fibonacci", "bet": "banker"}],
    }
    found = cp.run(tables(shoes=40, trips=trips), out="out").summary["systems"]["fibonacci"]
    paths = [
        [0, *cli_json("show", "out", "--trial", n)["systems"]["fibonacci"]["winnings"]]
        for n in range(1, 41)
    ]
    ends = np.array([path[-1] for path in paths])
    drawdowns = [(np.maximum.accumulate(path) - path).max() for path in paths]
    assert (found["ruin"], found["ahead"]) == (np.mean(ends < -19), np.mean(ends > 0))
    assert (found["mean_net"], found["mean_drawdown"]) == pytest.approx(
        (ends.mean(), np.mean(drawdowns))
    )
    assert found["mean_hands"] == np.mean([len(path) - 1 for path in paths])
    assert found["best"] == {"units": ends.max(), "trial": ends.argmax() + 1}


def test_quantiles_are_exact_when_small_and_within_a_thousandth_when_large():
    rng, levels = np.random.default_rng(SEED), ["0.01", "0.25", "0.5", "0.99"]
    for spread, tolerance in ((200, 0), (1e9, 2**-10)):
        amounts = rng.normal(0, spread, 5000).astype(np.int64)
        expected = np.sort(amounts)[[49, 1249, 2499, 4949]]
        assert quantiles(histogram(amounts), levels) == pytest.approx(
            expected, rel=tolerance, abs=0
        )


def test_blackjack_systems_have_their_own_ramps_on_the_same_cards():
    systems = [{"name": "game's"}, {"name": "watcher", "base_bet": 0, "ramp": {"2": 10}}]
    rules = {"count": "hi-lo", "ramp": {"1": 3}, "deviations": ["illustrious-18"], "players": 2}
    config = load_plan(tables("blackjack", trips={"hands": 200, "systems": systems}, **rules))
    plain, shoe = (
        load_plan(tables("blackjack", **rules)).simulation.game,
        config.simulation.source.shoes(range(1)),
    )
    shoes = (plain.show(shoe.numbered(range(k, k + 1))).data["rounds"] for k in range(10))
    rounds = list(itertools.chain(*shoes))[:200]
    shown = config.simulation.game.show(shoe).data["systems"]
    assert shown["game's"]["winnings"] == np.cumsum([x["seats"][0]["net"] for x in rounds]).tolist()
    watched = [10 * (x["count"] >= 2) * x["seats"][0]["net"] / x["bet"] for x in rounds]
    assert any(watched)
    assert shown["watcher"]["winnings"] == np.cumsum(watched).tolist()


def test_a_double_is_funded_even_past_the_bankroll():
    Path("cards.txt").write_text("6 9 5 K 2")
    config = write_config(tables("blackjack", cut=1, trips={"bankroll": 1}))
    found = cli_json("run", config, "--cards", "cards.txt")["systems"]["flat"]
    assert (found["mean_net"], found["ruin"], found["edge"]) == (-2, 1, -2)


def test_the_classic_demonstration():
    path = CONFIGS / "blackjack_5x15000.toml"
    summary = cli_json("run", path, "--out", "out")
    header, *rows = csv.reader(Path("out/winnings.csv").read_text().splitlines())
    winnings = np.array(rows, float)
    assert (len(header), winnings.shape) == (5, (15_000, 5))
    assert winnings[-1].sum() == summary["systems"]["flat"]["total_net"]
    assert len(set(map(tuple, winnings.T))) == 5
    config = load_plan(path)
    tally = cp.Tally(trials=5)
    (panel,) = config.simulation.game.pictures(seam.RunSoFar(tally, config.simulation.source))[
        0
    ].panels
    assert panel.title == f"5 x 15000 hands, total = {winnings[-1].sum():g} units"
    assert Path("out/winnings.png").exists()


def test_records_are_a_trip_a_shoe_and_are_kept():
    Path("mine.csv").write_text("shoe,winner\n1,B\n1,B\n2,P\n2,B\n2,T\n3,P\n")
    summary = cli_json(
        "run", CONFIGS / "baccarat_systems.toml", "--records", "mine.csv", "--out", "out"
    )
    assert (summary["trials"], summary["systems"]["flat"]["total_net"]) == (3, 0.85)
    Path("mine.csv").unlink()
    cli("verify", "out")


@pytest.mark.parametrize(
    ("name", "system", "cause"),
    [
        ("baccarat", {"bet": "dragon7"}, "needs to know the cards"),
        ("baccarat", {"bet": {"BT": "player"}}, "ignore ties"),
        ("baccarat", {"bet": "bankr"}, "did you mean banker?"),
        ("baccarat", {"ramp": {"1": 2}}, "for blackjack"),
        ("baccarat", {"progression": "martingal"}, "did you mean martingale?"),
        ("baccarat", {"line": [1]}, "no effect"),
        ("baccarat", {"name": "a\nb"}, "printable"),
        ("blackjack", {"bet": "banker"}, "for baccarat"),
        ("blackjack", {"ramp": {"1": 2}}, "needs a count"),
        ("blackjack", {}, "no form of records"),
        ("blackjack-simple", {}, "no trips"),
    ],
)
def test_bad_systems(name, system, cause):
    Path("records.txt").write_text("BPB")
    config = write_config(tables(name, trips={"systems": [system]}))
    assert cause in refused("run", config, "--records", "records.txt")
