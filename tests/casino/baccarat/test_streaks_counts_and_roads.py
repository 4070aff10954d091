"""Streaks, counts, roads and the export."""

import csv
import io
import itertools
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import CONFIGS, SEED, assert_within, cli, cli_json, refused, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.roads import bead_plate, big_road, derived_colours


def exported(folder, shoes):
    hands = defaultdict(list)
    for row in csv.DictReader(io.StringIO(cli("export", folder, "--shoes", f"1-{shoes}").stdout)):
        sides = {"B": "banker", "P": "player"}
        side = sides.get(row["winner"])
        three = side and len(row[f"{side}_cards"].split()) == 3 and row[f"{side}_total"]
        row["kinds"] = {
            side or "tie",
            {("banker", "7"): "dragon7", ("player", "8"): "panda8"}.get((side, three)),
        }
        hands[int(row["shoe"])].append(row)
    return hands


@pytest.mark.parametrize("ties_break", [False, True])
def test_streaks_equal_those_counted_from_the_export(ties_break):
    config = tables(shoes=600, streaks=True, ties_break_streaks=ties_break)
    summary, shoes = cp.run(config, out="out").summary, exported("out", 600)
    for kind in ("banker", "player", "tie", "dragon7", "panda8"):
        skip = kind in ("banker", "player") and not ties_break
        lengths, longest, waits = Counter(), {}, Counter()
        for shoe, hands in shoes.items():
            hits = [kind in x["kinds"] for x in hands if not (skip and x["winner"] == "T")]
            runs = [len(list(run)) for hit, run in itertools.groupby(hits) if hit]
            lengths.update(map(str, runs))
            waits.update(map(str, np.diff(np.flatnonzero(hits))))
            longest[shoe] = max(runs, default=0)
        record = max(longest, key=longest.get)
        assert summary["streaks"][kind] == lengths
        assert summary["longest_streaks"][kind] == {"length": longest[record], "shoe": record}
        assert {n: x["share"] for n, x in summary["shoes_with_streak"][kind].items()} == {
            str(n): sum(x >= n for x in longest.values()) / 600
            for n in range(1, longest[record] + 1)
        }
        if kind in summary["waits"]:
            assert summary["waits"][kind]["within_a_shoe"] == waits
    cli("export", "out", "--shoes", "1-600", "--out", "hands.csv")
    read_back = cli_json("analyze", "hands.csv", *["--ties-break-streaks"] * ties_break)
    assert read_back == cli_json("analyze", "out/score.txt", *["--ties-break-streaks"] * ties_break)
    assert read_back["streaks"].items() <= summary["streaks"].items()
    assert read_back["outcomes"] == summary["outcomes"]


@pytest.mark.parametrize(("ties_break", "published"), [(False, 4.660), (True, 4.184)])
def test_banker_streaks_of_three_or_more(ties_break, published):
    config = tables(shoes=100_000, cut=402, streaks=True, ties_break_streaks=ties_break)
    streaks = cp.run(config).summary["streaks"]["banker"]
    found = sum(count for length, count in streaks.items() if int(length) >= 3) / 100_000
    # Such streaks shut each other out, so Poisson's variance is an upper bound.
    assert_within(found, published, (published / 100_000) ** 0.5, (published / 3e6) ** 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("procedure", ["casino", "plain"])
@pytest.mark.parametrize(
    "count",
    [
        {"bet": "panda8", "trigger": 2, "tags": {"4": -1, "8": 2, "A": -1}},
        {"bet": "player-pair", "trigger": -1.5, "tags": {"T": 0.5, "K": -1.5, "5": 6}},
    ],
)
def test_counting_against_a_plain_counter_at_every_trigger(procedure, count):
    shoes, config = (
        150,
        tables(shoes=150, decks=2, procedure=procedure, counts=[count | {"name": "mine"}]),
    )
    found = cp.run(config, out="out").summary["counts"]["mine"]
    tags = dict.fromkeys("JQK", count["tags"].get("T", 0)) | count["tags"]
    dealt = []
    for shoe, hands in exported("out", shoes).items():
        seen = cli_json("show", "out", "--shoe", shoe)["burned"][:1]
        for hand in hands:
            running = sum(Fraction(tags.get(card[0], 0)) for card in seen)
            player = hand["player_cards"].split()
            pays = {
                "panda8": 26 * ("panda8" in hand["kinds"]),
                "player-pair": 12 * (player[0][0] == player[1][0]),
            }
            dealt.append((shoe, running * 52 / (104 - len(seen)), pays[count["bet"]] - 1))
            seen += player + hand["banker_cards"].split()
    sd = cp.exact(tables(decks=2, bets=[count["bet"]]))["bets"][count["bet"]]["sd"]
    for trigger, figures in found["triggers"].items():
        bets = [(shoe, net) for shoe, true_count, net in dealt if true_count >= Fraction(trigger)]
        by_shoe = np.bincount([x - 1 for x, _ in bets] + [0], [x for _, x in bets] + [0], shoes)
        assert figures["frequency"] == len(bets) / len(dealt)
        assert figures["units_per_shoe"] == pytest.approx(by_shoe.mean())
        # With few bets, the pay table's own variance is a floor for the error.
        seen, floor = by_shoe.std(ddof=1) / shoes**0.5, sd * len(bets) ** 0.5 / shoes
        assert figures["units_per_shoe_se"] in (
            pytest.approx(seen),
            pytest.approx(max(seen, floor)),
        )
        assert figures["ev"] == (pytest.approx(by_shoe.sum() / len(bets)) if bets else None)
    assert found["triggers"][str(count["trigger"])].items() <= found.items()


def test_jacobsons_published_results():
    config = tables(shoes=600_000, cut=402, counts=["dragon7", "panda8"], output={"score": False})
    counts = cp.run(config, workers=1).summary["counts"]
    published = {"dragon7": (0.09163, 1e-5, 0.0803, 0.597), "panda8": (0.0461, 1e-4, 0.0634, 0.238)}
    for name, (frequency, last_digit, edge, units) in published.items():
        found = counts[name]
        assert_within(found["frequency"], frequency, found["frequency_se"], last_digit / 12**0.5)
        assert_within(found["ev"], edge, found["se"])
        assert_within(found["units_per_shoe"], units, found["units_per_shoe_se"])


def test_extras_change_no_hand():
    plain = cp.run(tables(shoes=500, cut=402))
    extras = cp.run(CONFIGS / "baccarat_ez.toml", shoes=500, seed=SEED)
    assert (plain.score == extras.score).all()


def cells(board):
    return [(mark.column, mark.row) for mark in board.marks]


def test_the_big_road_turns_right_at_the_bottom_and_when_blocked():
    road = big_road("TTB" + "B" * 7 + "P" * 7 + "T" + "B")
    banker = [(0, row) for row in range(6)] + [(1, 5), (2, 5)]
    player = [(1, row) for row in range(5)] + [(2, 4), (3, 4)]
    assert cells(road) == [*banker, *player, (2, 0)]
    assert {i: mark.ties for i, mark in enumerate(road.marks) if mark.ties} == {0: 2, 14: 1}
    assert [mark.colour for mark in road.marks] == ["red"] * 8 + ["blue"] * 7 + ["red"]
    assert [(mark.colour, mark.ties) for mark in big_road("TT").marks] == [("green", 2)]
    assert cells(bead_plate("BPTBPTB"))[-2:] == [(0, 5), (1, 0)]


def test_derived_roads():
    letters = "BBPTBBBPPBP"  # streaks of 2, 1, 3, 2, 1, 1; worked by hand
    assert "".join(c[0] for c in derived_colours(letters, 1)) == "bbrbrbb"
    assert "".join(c[0] for c in derived_colours(letters, 2)) == "rbbbbb"
    assert "".join(c[0] for c in derived_colours(letters, 3)) == "rrr"


def test_show_saves_a_picture_and_overwrites_nothing():
    cp.run(tables(), out="out")
    cli("show", "out", "--shoe", 3, "--picture", "roads.png")
    assert Path("roads.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in refused("show", "out", "--shoe", 4, "--picture", "roads.png")


@pytest.mark.parametrize("shoes", ["0-5", "5-1", "1-101", "x", "1,000", ""])
def test_bad_export_ranges(shoes):
    cp.run(tables(), out="out")
    assert "shoes" in refused("export", "out", "--shoes", shoes, "--out", "hands.csv")
    assert not Path("hands.csv").exists()
