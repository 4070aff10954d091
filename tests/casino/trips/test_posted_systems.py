"""Stop-losses, loss lists, virtual losses and side bets, each on a written-out list of hands."""

import csv
from pathlib import Path

import pytest
from support import assert_within, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp


def trip(results, system, **trips):
    Path("records.txt").write_text(results)
    config = write_config(tables(trips={"systems": [{"name": "it"} | system], **trips}))
    summary = cli_json("run", config, "--records", "records.txt", "--out", "out", "--force")
    return summary["systems"]["it"], cli_json("show", "out", "--trial", 1)["systems"]["it"]


def column(shown, key):
    return [hand[key] for hand in shown["hands"]]


def test_a_stop_loss_is_not_ruin():
    figures, shown = trip("BPBBBPP", {"bet": "player"}, stop_loss=3, bankroll=10)
    assert (shown["winnings"], shown["ending"]) == ([-1, 0, -1, -2, -3], "stop_loss")
    assert (figures["stop_loss"], figures["ruin"]) == (1, 0)
    # A stake is not cut down to fit it, so one that takes the whole bankroll is ruin.
    martingale = {"bet": "player", "progression": "martingale"}
    assert trip("BBBB", martingale, stop_loss=4, bankroll=20)[1]["winnings"] == [-1, -3, -7]
    assert trip("BBBB", martingale, stop_loss=4, bankroll=7)[1]["ending"] == "ruined"


def test_a_list_that_advances_on_losses():
    _, shown = trip("BBTBBBPBP", {"bet": "player", "progression": {"on_loss": [1, 2, 4]}})
    assert column(shown, "stake") == [1, 2, 4, 4, 1, 2, 4, 1, 2]
    assert column(shown, "net") == [-1, -2, 0, -4, -1, -2, 4, -1, 2]


def test_virtual_losses():
    system = {"bet": "player", "virtual_losses": 2, "progression": "martingale"}
    _, shown = trip("BPBTBBTBPBBP", system)
    assert column(shown, "stake") == [0, 0, 0, 0, 0, 1, 2, 2, 4, 0, 0, 1]
    assert shown["winnings"][-1] == 2


def test_virtual_losses_follow_a_selection_that_sits_hands_out():
    _, shown = trip("BBBPPPBBP", {"bet": {"BB": "player", "PP": "banker"}, "virtual_losses": 1})
    sides = [None, None, "player", "player", None, "banker", "banker", None, "player"]
    assert column(shown, "selection") == sides
    assert column(shown, "stake") == [0, 0, 0, 1, 0, 0, 1, 0, 0]
    assert column(shown, "winner")[2:4] == ["banker", "player"]
    rows = [line.split() for line in cli("show", "out", "--trial", 1).stdout.splitlines()]
    assert ["7", "1", "banker", "1", "banker", "0.95", "1.95"] in rows


# Player 9 to 8; Banker's three-card 7 over 6; a tie at 7; Player 7 to 6. The 8s and 9s count 1.
HANDS = "9c 8c Kc Kd  6c 2c Qc 2d 3c  7c 7d Jc Jd  7h 6d Th Td"
EIGHTS = {"name": "eights", "bet": "dragon7", "trigger": 2, "tags": {"8": 1, "9": 1, "3": -2}}


@pytest.mark.parametrize(
    ("system", "trips", "side_stakes", "nets"),
    [
        ({"side_bets": ["dragon7"]}, {}, [1, 1, 1, 1], [-2, 40, -1, -2]),
        (
            {"side_bets": [{"bet": "dragon7", "count": "eights", "units": 2}]},
            {},
            [0, 2, 0, 0],
            [-1, 80, 0, -1],
        ),
        (
            {
                "side_bets": [{"bet": "tie", "units": 0.2}, {"bet": "small"}],
                "progression": "martingale",
            },
            {},
            [1.2] * 4,
            [0.3, -1.2, 3.1, -0.7],
        ),
        ({"side_bets": [{"bet": "tie"}], "bet": "follow"}, {}, [0, 1, 1, 1], [0, -2, 8, -2]),
        ({"side_bets": [{"bet": "dragon7"}]}, {"bankroll": 3}, [1, 0, 0, 0], [-2, 0, 0, -1]),
    ],
)
def test_side_bets_beside_a_main_bet(system, trips, side_stakes, nets):
    Path("cards.txt").write_text(HANDS)
    game = {"decks": 1, "cut": 17, "procedure": "plain", "variant": "ez", "counts": [EIGHTS]}
    config = write_config(tables(trips={"systems": [{"name": "it"} | system], **trips}, **game))
    figures = cli_json("run", config, "--cards", "cards.txt", "--out", "out")["systems"]["it"]
    shown = cli_json("show", "out", "--trial", 1)["systems"]["it"]
    assert (column(shown, "side_stake"), column(shown, "net")) == (side_stakes, nets)
    assert figures["mean_staked"] == pytest.approx(sum(side_stakes + column(shown, "stake")))
    assert figures["exact_edge"] is None
    main_nets = {round(hand["net"] - hand["side_net"], 9) for hand in shown["hands"]}
    assert main_nets <= {0, -1, -2}  # in these hands no main bet wins


def test_a_blackjack_side_bet_on_a_trip():
    # A royal match that stands and wins; then a suited 11 that doubles and loses.
    Path("cards.txt").write_text("Kh 9c Qh 9d  5s Tc 6s Td 2c")
    system = {"name": "it", "base_bet": 2, "side_bets": [{"bet": "royal-match", "units": 0.5}]}
    config = write_config(tables("blackjack", cut=5, trips={"systems": [system]}))
    cli("run", config, "--cards", "cards.txt", "--out", "out")
    shown = cli_json("show", "out", "--trial", 1)["systems"]["it"]
    assert (column(shown, "net"), column(shown, "winner")) == ([14.5, -2.75], ["player", "dealer"])


def test_a_counted_dragon_7_does_not_pay_for_an_equal_banker_bet():
    system = {"side_bets": [{"bet": "dragon7", "count": "dragon7"}]}
    config = tables(shoes=40_000, cut=402, variant="ez", trips={"hands": 813, "systems": [system]})
    figures = cp.run(config, workers=1).summary["systems"]["flat"]
    assert_within(figures["mean_net"] / 10, -0.23, figures["mean_net_se"] / 10, 0.005)  # ten shoes


def test_trips_export_by_trip_and_by_hand():
    systems = [{"name": "=a", "bet": "follow"}, {"progression": {"on_loss": [1, 3]}}]
    config = tables(shoes=5, trips={"hands": 100, "stop_loss": 9, "systems": systems})
    summary = cp.run(config, out="out").summary["systems"]
    by_trip, by_hand = (
        list(
            csv.DictReader(
                cli("export", "out", "--trials", "1-5", "--per", per).stdout.splitlines()
            )
        )
        for per in ("trip", "hand")
    )
    for name, written in {"=a": "'=a", "1-3 on loss": "1-3 on loss"}.items():
        total = pytest.approx(summary[name]["total_net"])
        assert sum(float(row[f"{written} net"]) for row in by_trip) == total
        assert sum(float(row["net"]) for row in by_hand if row["system"] == written) == total
    assert {row["shoe"] for row in by_hand} == {"1", "2"}
    assert "give --per trip" in refused("export", "out", "--trials", "1", "--per", "shoe")


@pytest.mark.parametrize(
    ("trips", "words"),
    [
        ({"stop_loss": 10, "bankroll": 10}, "no effect"),
        ({"systems": [{"side_bets": [{"bet": "tie", "count": "mine"}]}]}, "not a built-in count"),
        ({"systems": [{"side_bets": [{"bet": "tie", "units": 0.125}]}]}, "two decimals"),
        ({"systems": [{"side_bets": [{"bet": "tie", "count": "panda8"}]}]}, "a count needs"),
        ({"systems": [{"side_bets": [{"bet": "dragon7"}]}]}, "needs to know the cards"),
    ],
)
def test_what_cannot_be_played_is_refused(trips, words):
    Path("records.txt").write_text("BPT")
    assert words in refused("run", write_config(tables(trips=trips)), "--records", "records.txt")
