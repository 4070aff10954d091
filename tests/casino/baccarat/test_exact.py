import itertools
from collections import Counter

import pytest
from plain_baccarat import plain_hand
from support import assert_within, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp

COMBINATIONS = {
    8: (2_292_252_566_437_888, 2_230_518_282_592_256, 475_627_426_473_216),
    6: (403_095_751_234_560, 392_220_492_728_832, 83_552_962_932_288),
    1: (6_737_232_640, 6_548_674_432, 1_372_227_328),
}
EDGES = {  # published house edges in percent, for 8 and 6 decks
    "banker": (1.0579, 1.0558),
    "player": (1.2351, 1.2374),
    "tie": (14.3596, 14.4382),
    "dragon7": (7.6113, 7.6062),
    "panda8": (10.1876, 10.2074),
    "player-pair": (10.3614, 11.2540),
    "banker-pair": (10.3614, 11.2540),
    "either-pair": (13.7099, 14.5365),
    "perfect-pair": (13.0294, 17.0716),
    "lucky6": (16.6836, 16.7163),
    "player-bonus": (2.6517, 2.6675),
    "banker-bonus": (9.3731, 9.3889),
    "big": (4.3457, 4.3545),
    "small": (5.2829, 5.2687),
}
NINE_OVER_EIGHT = {
    "name": "nine-over-eight",
    "lines": [
        {"banker_total": 9, "banker_cards": 3, "player_total": 8, "player_cards": 3, "pays": 200},
        {"player_total": 9, "player_cards": 3, "banker_total": 8, "banker_cards": 3, "pays": 200},
    ],
}


def exact(*flags, **game):
    return cli_json("exact", write_config(tables(**game)), *flags)


@pytest.mark.parametrize("decks", COMBINATIONS)
def test_combinations_to_the_last_digit(decks):
    outcomes = exact(decks=decks)["outcomes"]
    assert tuple(outcome["combinations"] for outcome in outcomes.values()) == COMBINATIONS[decks]


@pytest.mark.parametrize(("column", "decks"), [(0, 8), (1, 6)])
def test_every_edge_to_four_decimals(column, decks):
    def edges(**game):
        return {
            name: round(-100 * x["ev"], 4) for name, x in exact(decks=decks, **game)["bets"].items()
        }

    assert edges(bets=list(EDGES)) == {name: both[column] for name, both in EDGES.items()}
    assert edges(variant="ez")["banker"] == (1.0183, 1.0161)[column]
    assert edges(variant="no-commission")["banker"] == (1.4581, 1.4548)[column]
    assert edges(bets=[{"name": "tie", "pays": 9}])["tie"] == (4.8440, 4.9313)[column]


def test_effects_of_removal():
    effects = exact(bets=["Dragon 7"])["bets"]["dragon7"]["effects_of_removal"]
    published = [
        0.0498,
        -0.0896,
        -0.1076,
        -0.268,
        -0.2635,
        -0.3242,
        -0.3584,
        0.5378,
        0.4785,
        0.0863,
    ]
    assert [round(100 * effect, 4) for effect in effects.values()] == published


def test_a_thousand_decks_do_not_overflow():
    found = exact(decks=1000, bets=["player-pair"])
    total = 52000 * 51999 * 51998 * 51997 * 51996 * 51995
    assert sum(outcome["combinations"] for outcome in found["outcomes"].values()) == total
    assert found["bets"]["player-pair"]["hit_rate"] == pytest.approx(3999 / 51999, rel=1e-12)


def test_removed_cards_against_every_ordering_of_what_is_left():
    left = ["Kc", "Kc", "Kd", "Qc", "Qc", "4h", "4s", "5d", "9c"]
    shoe = Counter([rank + suit for rank in "A23456789TJQK" for suit in "cdhs"] * 2)
    bets = ["either-pair", "perfect-pair", "banker-pair", NINE_OVER_EIGHT]
    found = exact("--remove", " ".join((shoe - Counter(left)).elements()), decks=2, bets=bets)
    winners, hits = Counter(), Counter()
    for cards in itertools.permutations(left, 6):
        result = plain_hand(["A23456789".find(card[0]) + 1 for card in cards])
        winners[result.winner] += 1
        hits["either-pair"] += cards[0][0] == cards[2][0] or cards[1][0] == cards[3][0]
        hits["perfect-pair"] += cards[0] == cards[2] or cards[1] == cards[3]
        hits["banker-pair"] += cards[1][0] == cards[3][0]
        hits["nine-over-eight"] += result in ((8, 9, 3, 3), (9, 8, 3, 3))
    assert {name: x["combinations"] for name, x in found["outcomes"].items()} == winners
    assert {name: x["hit_rate"] for name, x in found["bets"].items()} == {
        name: count / winners.total() for name, count in hits.items()
    }


def test_first_hands_of_simulated_shoes_agree():
    bets = [*EDGES, NINE_OVER_EIGHT]
    summary = cp.run(
        tables(shoes=1_500_000, cut=1, bets=bets, output={"score": False}), workers=1
    ).summary
    odds = exact(bets=bets)
    assert summary["hands"] == 1_500_000
    for name, outcome in summary["outcomes"].items():
        assert outcome["exact"] == odds["outcomes"][name]["share"]
        assert_within(outcome["share"], outcome["exact"], outcome["se"])
    for name, bet in summary["bets"].items():
        assert bet["exact"] == odds["bets"][name]["ev"]
        assert_within(bet["ev"], bet["exact"], bet["se"])
        assert_within(bet["hit_rate"], odds["bets"][name]["hit_rate"], bet["hit_rate_se"])
        assert bet["se"] == pytest.approx(bet["sd"] / (1_500_000 - 1) ** 0.5)  # one hand a shoe


def test_conditions_take_lists():
    bet = {
        "name": "low",
        "lines": [{"winner": ["Banker", "player"], "margin": [0, 1], "pays": "3:2"}],
    }
    same = {"name": "one", "lines": [{"margin": 1, "pays": 1.5}]}
    found = exact(bets=[bet, same])["bets"]
    assert found["low"] | {"lines": 0} == found["one"] | {"lines": 0}
    assert "House edge" in cli("exact", "test.toml").stdout


@pytest.mark.parametrize(
    ("bets", "removed", "cause"),
    [
        (["tie"], "As " * 9, "9 of As"),
        (["tie"], "1x", "not a card"),
        (["perfect-pair"], "K", "need the suits"),
        (["player-pair"], "0", "need the ranks"),
    ],
)
def test_bad_removals(bets, removed, cause):
    assert cause in refused("exact", write_config(tables(bets=bets)), "--remove", removed)
