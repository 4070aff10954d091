"""Rebates on losses, and what is said of a sitting."""

from pathlib import Path

import pytest
from support import assert_within, cli, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.jobs.convergence import convergence_picture

pytestmark = pytest.mark.usefixtures("no_drawing")
# Player's chance among decided hands, from the published counts for eight decks.
PLAYER = 0.446246609343597 / (0.446246609343597 + 0.458597422632763)


def ruin(bankroll, goal):
    odds = (1 - PLAYER) / PLAYER
    return (odds**bankroll - odds ** (bankroll + goal)) / (1 - odds ** (bankroll + goal))


@pytest.mark.parametrize(("above", "paid"), [(None, 1.25), (10, 1.25), (11, 0)])
def test_a_rebate_agrees_with_the_gamblers_ruin(above, paid):
    trips = {"hands": 5000, "bankroll": 10, "stop_win": 6, "systems": [{"bet": "player"}]}
    trips |= {"rebate": 0.125, "rebate_above": above}
    found = cp.run(tables(shoes=100_000, trips=trips), workers=1).summary["systems"]["flat"]
    lost = ruin(10, 6)
    assert_within(found["mean_rebate"], lost * paid, found["mean_rebate_se"])
    assert_within(found["mean_net"], 6 * (1 - lost) - (10 - paid) * lost, found["mean_net_se"])
    assert found["worst"]["units"] == paid - 10
    assert found["exact_edge"] is None


def test_a_rebate_may_beat_the_house_and_shows_in_each_trip():
    trips = {"hands": 5, "rebate": 0.5}
    printed = cli("run", write_config(tables(shoes=5000, trips=trips)), "--out", "out").stdout
    assert printed.startswith('"flat" won on average')
    header, *rows = cli("export", "out", "--trials", "1-50", "--per", "trip").stdout.split()
    for row in rows:
        cells = dict(zip(header.split(","), row.split(","), strict=True))
        assert float(cells["rebate"]) == max(0, -float(cells["net"]))
    assert "no effect" in refused("run", write_config(tables(trips={"rebate_above": 5})))


def test_a_sitting_says_where_it_ended():
    Path("mine.txt").write_text("BBPPT\n" * 3 + "PPPPPPB\n" + "BPT\n" * 56)
    trips = {"bankroll": 50, "stop_win": 4, "systems": [{"bet": "player"}]}
    config = write_config(tables(trips=trips, output={"report": True}))
    printed = cli("run", config, "--records", "mine.txt", "--out", "out").stdout
    assert '"flat" left in shoe 4, at hand 19, with +4' in printed
    page = Path("out/report.html").read_text("utf-8")
    assert "<h1>baccarat: 60 shoes</h1>" in page
    assert (
        page.index("<h2>Results") < page.index("Your shoes in order") < page.index("The first 60")
    )
    assert "stop_win" not in page.partition("<pre>")[0]
    assert not Path("out/convergence.png").exists()


def test_a_counter_is_not_called_flat():
    game = {"count": "hi-lo", "ramp": {"2": 4, "4": 12}}
    printed = cli("run", write_config(tables("blackjack", trips={"hands": 50}, **game))).stdout
    assert "flat" not in printed
    assert 'counting hi-lo; "counter, 1 to 12" bets 1, then 4 from +2, 12 from +4' in printed


def test_a_ruin_not_yet_seen_has_the_tables_interval(monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "cardsim_parallel.jobs.single_display.convergence_picture",
        lambda *arguments: drawn.append(convergence_picture(*arguments)),
    )
    config = tables(shoes=3000, trips={"hands": 5, "bankroll": 99}, output={"report": True})
    cp.run(config, out="out", workers=1)
    (series,) = drawn[0].panels[0].series
    assert series.high == pytest.approx([100 * (1 - 0.025 ** (1 / n)) for n in series.x])


def test_each_table_has_its_own_limits():
    for folder in "ab":
        cp.run(tables("blackjack", 3000, count="hi-lo", decks=1), out=folder, workers=1)
    ranked = cp.ramp("a", "b", bankroll=20_000, min=[5, 25], max=[100, 500], rounds_per_hour=60)
    for game in ranked["games"]:
        low, high = {"a": (5, 100), "b": (25, 500)}[game["folder"]]
        alone = cp.ramp(game["folder"], bankroll=20_000, min=low, max=high, rounds_per_hour=60)
        assert alone.items() <= game.items()
    flags = ["--bankroll", 20_000, "--max", 500, "--min", 5, "--min", 25]
    assert "From 25 to 500" in cli("ramp", "a", "b", *flags).stdout
    assert "--min has 3 values for 2 folders" in refused("ramp", "a", "b", *flags, "--min", 9)
