"""Betting by the derived roads, records as one sitting, and the side bets' share."""

from pathlib import Path

import pytest
from support import cli, cli_json, tables, write_config

import cardsim_parallel as cp


def road_colours(results, back):
    """Draw the big road cell by cell, and read each new cell as a casino's rule card says."""
    columns, colours = [], []
    for side in results:
        if columns and columns[-1][0] == side:
            columns[-1].append(side)
        else:
            columns.append([side])
        column, row = len(columns) - 1, len(columns[-1]) - 1
        if row == 0 and column > back:  # are the two earlier columns equally deep?
            colours.append(len(columns[column - 1]) == len(columns[column - 1 - back]))
        elif row > 0 and column >= back:  # is the cell to the left like the one above it?
            left = columns[column - back]
            colours.append((row < len(left)) == (row - 1 < len(left)))
    return colours


def plain_selection(results, back, play):
    if not (colours := road_colours(results, back)):
        return None
    (repeats,) = (
        x for x in ("banker", "player") if road_colours([*results, x], back)[-1] == colours[-1]
    )
    return repeats if play == "follow" else {"banker": "player", "player": "banker"}[repeats]


def test_road_selections_against_a_plain_player():
    roads = {"big-eye-boy": 1, "Small Road": 2, "cockroach": 3}
    ways = {f"{x} {y}": (x, y) for x in roads for y in ("follow", "opposite")}
    systems = [{"name": name, "bet": {"road": x, "play": y}} for name, (x, y) in ways.items()]
    summary = cp.run(tables(shoes=1, trips={"hands": 900, "systems": systems}), out="out").summary
    for name, shown in cli_json("show", "out", "--trial", 1)["systems"].items():
        road, play = ways[name]
        results, shoe, net = [], 1, 0
        for hand in shown["hands"]:
            if hand["shoe"] != shoe:
                results, shoe = [], hand["shoe"]
            side = plain_selection(results, roads[road], play)
            assert hand["selection"] == side
            if hand["winner"] != "tie":
                results.append(hand["winner"])
                if side:
                    net += -1 if side != hand["winner"] else 0.95 if side == "banker" else 1
        assert summary["systems"][name]["total_net"] == pytest.approx(net)


def on_records(text, *flags, **trips):
    Path("records.txt").write_text(text)
    config = write_config(
        {"game": {"name": "baccarat"}, "trips": trips, "output": {"report": False}}
    )
    printed = cli("run", config, "--records", "records.txt", "--out", "out", "--force", *flags)
    return printed, cp.load("out").summary


def test_a_pattern_of_none_sits_out():
    systems = [{"bet": {"B": "banker", "BBB": "none", "P": "None"}}]
    on_records("BBBBPB", systems=systems)
    hands = cli_json("show", "out", "--trial", 1)["systems"]["flat"]["hands"]
    assert [x["selection"] for x in hands] == [None, "banker", "banker", None, None, None]


@pytest.mark.parametrize(
    ("bet", "cause"),
    [
        ({"road": "big-road"}, "bet.road cannot be 'big-road'"),
        ({"road": "cockroach", "play": "chop"}, "bet.play cannot be 'chop'"),
        ({"play": "follow"}, "missing the key road"),
        ({"road": "cockroach", "BB": "player"}, "unknown key bet.bb"),
        ({"B": "none"}, "nothing is ever bet"),
    ],
    ids=str,
)
def test_selections_that_cannot_be(bet, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.run(tables(trips={"systems": [{"bet": bet}]}))


def test_records_are_first_played_as_one_sitting():
    systems = [{"name": "player", "bet": "player"}, {"name": "banker"}]
    printed, summary = on_records("BBBP\nBTBB\nBBBB\n", bankroll=6, systems=systems)
    assert summary["systems"]["player"]["ruin"] == 0
    ruined = {"net": -6, "ending": "ruined", "hands": 9, "staked": 9, "drawdown": 6}
    assert summary["sitting"]["player"] == ruined | {"shoes": 3}
    assert summary["sitting"]["banker"]["net"] == pytest.approx(10 * 0.95 - 1)
    assert '"player" was ruined in shoe 3, at hand 9' in printed.stdout.split("\n\n")[0]
    for idle in "Seed", "seed", "cut", "800":
        assert idle not in printed.stdout + printed.stderr + str(cp.load("out"))
    cli("verify", "out")


def test_a_sitting_carries_its_progression_over_and_has_no_limit_on_hands():
    systems = [{"progression": "martingale", "bet": "player"}]
    _, summary = on_records("BB\nBP\n" * 300, systems=systems)
    assert summary["sitting"]["martingale"] == {
        "shoes": 600,
        "net": 300,
        "ending": "hands",
        "hands": 1200,
        "staked": 15 * 300,
        "drawdown": 7,
    }
    assert "(of 1 hands at most)" in on_records("BB\nBP\n", hands=1)[0].stdout


def test_the_side_bets_share_is_what_they_add_to_the_same_system_without_them():
    systems = [{"name": "plain"}, {"name": "both", "side_bets": [{"bet": "dragon7", "units": 0.5}]}]
    config = write_config(tables(shoes=50, trips={"hands": 200, "systems": systems}))
    assert "From side bets" in cli("run", config, "--out", "out").stdout
    plain, both = cp.load("out").summary["systems"].values()
    assert "mean_side_net" not in plain
    assert both["total_side_net"] == pytest.approx(both["total_net"] - plain["total_net"])
    assert both["mean_side_net"] == pytest.approx(both["mean_net_diff"])
