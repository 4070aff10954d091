"""`exact` and `hand`. The reference figures, in percent, are from Eric Farmer's analyser 7.6."""

import numpy as np
import published
import pytest
from brute_blackjack import expected_net
from strategy_analyser import Rules, analyse
from support import CONFIGS, assert_within, cli, cli_json, game_of, refused, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.analysis.answers import chart_ev
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.chart import Row
from cardsim_parallel.casino.blackjack.graph import HandGraph
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings

SIX = CONFIGS / "blackjack_6deck.toml"
H17, NO_HOLE = {"hit_soft_17": True}, {"hole_card": False}


def optimal(shoe=None, **rules):
    settings = BlackjackSettings(**rules)
    shoe = np.array(shoe or settings.pack.by_value, float)
    return 100 * ShoeAnalysis(Solver(HandGraph(settings)), shoe).values().ev


def by_chart(**rules):
    game = game_of("blackjack", **rules)
    return 100 * chart_ev(Solver(game.graph), game.player)


def leaving(counts, decks):
    """What to remove to leave so many aces, twos and so on."""
    gone = decks * np.array([4] * 9 + [16]) - counts
    return np.repeat(list("A23456789T"), gone).tolist()


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"decks": 1}, 0.181934306),
        ({"decks": 1, "double_after_split": False} | H17, -0.152139146),
        ({"decks": 1, "resplit_aces": True, "surrender": "late"}, 0.235519128),
        ({"decks": 2} | H17, -0.380445075),
        ({}, -0.402870236),
        (H17, -0.615389123),
        ({"max_hands": 1}, -0.971413575),
        ({"max_hands": 2}, -0.456886297),
        ({"double_on": "10-11"}, -0.594905858),
        ({"resplit_aces": True}, -0.334003550),
        ({"surrender": "late"}, -0.330268037),
        ({"decks": 8}, -0.430580629),
        ({"shoe": [14, 9, 9, 9, 9, 9, 12, 12, 12, 61]}, 5.285922371),
        ({"shoe": [9, 15, 15, 15, 15, 15, 12, 12, 12, 36]}, -4.703990423),
    ],
    ids=str,
)
def test_farmers_optimal_edges(rules, expected):
    assert optimal(**rules) == pytest.approx(expected, abs=1e-9)


def test_the_less_certain_figures():
    assert optimal(decks=8, surrender="early") == pytest.approx(0.198071, abs=1e-6)
    assert optimal(decks=8, surrender="early-ten") == pytest.approx(-0.186081, abs=1e-6)
    assert optimal(decks=8, charlie=6) == pytest.approx(-0.280725, abs=1e-6)
    assert optimal(**H17 | NO_HOLE) == pytest.approx(-0.72705, abs=0.001)  # the Wizard of Odds


@pytest.mark.parametrize(("name", "rules", "edge"), [row[:3] for row in published.HOUSE_EDGES])
def test_the_charts_edges_to_their_last_digit(name, rules, edge):
    decimals = len(str(edge).partition(".")[2])
    assert round(-by_chart(**rules), decimals) == edge


def test_effects_of_removal_and_correlations():
    found = cli_json("exact", CONFIGS / "blackjack_hilo.toml")
    effects = [-0.09458, 0.0636, 0.0726, 0.09738, 0.12334, 0.07028, 0.04367, -0.00645, -0.03475]
    assert list(found["effects_of_removal"]) == list("A23456789T")
    assert [round(100 * x, 5) for x in found["effects_of_removal"].values()] == [*effects, -0.08377]
    assert round(100 * found["ev"], 5) == -0.40592  # the config's index plays are left out
    assert round(found["betting_correlation"], 3) == 0.963
    assert round(found["insurance_correlation"], 2) == 0.76  # as Griffin gives
    for count, correlation in {"zen": 0.959, "hi-opt-2": 0.915}.items():
        found = cp.exact(SIX, set={"game.count": count})
        assert round(found["betting_correlation"], 3) == correlation


def test_cards_are_removed():
    left = [14, 9, 9, 9, 9, 9, 12, 12, 12, 61]
    found = cp.exact(SIX, remove=leaving(left, 6))
    assert (found["cards"], round(100 * found["optimal_ev"], 9)) == (156, 5.285922371)


@pytest.mark.parametrize(
    ("cards", "up", "values"),
    [
        ("8,8", "T", [-53.6853299, -53.5361038, -107.0722077, -47.4893751]),
        ("AA", "6", [-14.5698577, 18.7973521, 19.0708598, 68.2366416]),
        ("Kd 10s", "6h", [70.2826041, -85.2262845, -170.4525690, 44.9059879]),
        ("a 7", "2", [12.4000760, 6.3289331, 12.0980036]),
        ("T,4,2", "K", [-54.1189013, -54.1322844]),
    ],
)
def test_farmers_values_of_a_hand(cards, up, values):
    found = cli_json("hand", SIX, cards, "--up", up)
    expected = dict(zip(["stand", "hit", "double", "split"], values, strict=False))
    assert {x: 100 * y for x, y in found["plays"].items()} == pytest.approx(expected, abs=1e-7)
    assert found["best"] == max(expected, key=expected.get)
    assert cp.hand(SIX, cards, up) == found


def test_surrender_a_natural_and_a_charlie():
    def plays(cards, up, **rules):
        return cp.hand(tables("blackjack", **rules), cards, up)["plays"]

    assert plays("T 6", "A", surrender="late")["surrender"] == pytest.approx(-0.5)
    assert plays("T 6", "A", surrender="late", **NO_HOLE)["surrender"] == pytest.approx(
        -0.5 - 0.5 * 95 / 309
    )
    # Early surrender is chosen before the peek, so every play has the blackjacks counted in.
    early, later = plays("T 4", "A", surrender="early"), plays("T 4", "A")
    assert early["surrender"] == -0.5
    assert early["hit"] == pytest.approx(later["hit"] * 214 / 309 - 95 / 309)
    assert "surrender" not in plays("T 4", "A", surrender="early-ten")
    assert plays("A K", "T") == {"stand": pytest.approx(1.5)}
    assert plays([2, 2, 3, 3, 4], 9, charlie=5) == {"stand": 1}
    assert (
        "8,8 against T, from a fresh 6-deck shoe: split" in cli("hand", SIX, 8, 8, "--up=T").stdout
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["16", "--up", "T"], "'16' is not a card"),
        (["9", "--up", "T"], "two cards or more"),
        (["K Q 5", "--up", "T"], "has bust"),
        (["9 9", "--up", "T 5"], "one card"),
        (["As As", "--up", "T", "--set", "game.decks=1"], "has 2 of As"),
        (["8 8", "--up", "8", "--remove", "8 " * 22], "has 25 of rank 8"),
    ],
)
def test_a_hand_that_cannot_be(arguments, cause):
    assert cause in refused("hand", SIX, *arguments)


def test_a_shoe_too_small_to_finish_a_round_is_refused():
    one_deck = tables("blackjack", decks=1)
    for left in ([0] * 10, [0] * 9 + [3], [4, 4, 4, 0, 0, 0, 0, 0, 0, 1], [0] * 7 + [4, 0, 3]):
        with pytest.raises(cp.InputError, match="too small to finish a round"):
            cp.exact(one_deck, remove=leaving(left, 1))
    only_tens = cp.exact(one_deck, remove=leaving([0] * 9 + [16], 1))
    assert (only_tens["ev"], only_tens["effects_of_removal"]["5"]) == (0, None)


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ({}, [2, 0, 0, 0, 0, 1, 0, 6, 0, 8]),
        (NO_HOLE | H17 | {"resplit_aces": True}, [5, 0, 0, 0, 0, 2, 0, 0, 2, 9]),
        (NO_HOLE | {"hit_split_aces": True, "max_hands": 3}, [4, 0, 0, 0, 2, 0, 1, 0, 0, 9]),
        (NO_HOLE | {"original_bets_only": True, "max_hands": 2}, [2, 0, 1, 0, 0, 0, 0, 4, 0, 6]),
        ({"charlie": 5, "max_hands": 2, "surrender": "early"}, [2, 5, 2, 0, 0, 1, 0, 0, 0, 6]),
        (
            NO_HOLE | {"charlie": 5, "surrender": "late", "max_hands": 2},
            [3, 4, 0, 0, 0, 1, 0, 0, 0, 7],
        ),
        ({"max_hands": 5, "double_after_split": False}, [0, 0, 0, 0, 0, 1, 0, 0, 8, 8]),
    ],
    ids=str,
)
def test_brute_force_agrees_on_tiny_shoes(rules, left):
    game = game_of("blackjack", decks=2, **rules)
    cards = np.repeat(list("A23456789T"), left).tolist()
    found = game.exact(" ".join(leaving(left, 2))).data
    assert found["ev"] == pytest.approx(expected_net(game.settings, game.chart, cards), abs=1e-12)


@pytest.mark.parametrize(
    "rules",
    [
        NO_HOLE | {"decks": 2, "surrender": "early-ten"},
        NO_HOLE | {"original_bets_only": True, "hit_split_aces": True, "resplit_aces": True},
        {"decks": 1, "charlie": 5, "surrender": "early"},
        NO_HOLE | H17 | {"charlie": 6, "others": 2, "max_hands": 8},
    ],
    ids=str,
)
def test_the_simulator_agrees_where_nothing_is_published(rules):
    summary = cp.run(tables("blackjack", shoes=6_000_000, cut=1, **rules), workers=1).summary
    assert_within(100 * summary["ev"], by_chart(**rules), 100 * summary["se"])


@pytest.mark.slow
def test_the_independent_analyser_agrees_with_no_hole_card_and_hitting_split_aces():
    rules = NO_HOLE | {"decks": 2, "hit_split_aces": True, "resplit_aces": True}
    game, theirs = game_of("blackjack", **rules), analyse(Rules(**rules))
    for up in range(2, 12):  # it may double two aces that cannot be split again; basic hits them
        values = theirs.opening["pair", 11, up]
        game.chart[Row("soft", 12), up] = "Dh" if values["double"] > values["hit"] else "H"
    assert chart_ev(Solver(game.graph), game.player) == pytest.approx(-theirs.house_edge, abs=1e-12)


def test_basic_strategy_for_the_new_rules():
    def surrenders(up, **rules):
        chart = game_of("blackjack", **rules).chart
        return {row.label for (row, card), cell in chart.items() if card == up and cell[0] == "R"}

    # As the Wizard of Odds lists them for early surrender.
    against_ace = {"5", "6", "7", "12", "13", "14", "15", "16", "17", "33", "66", "77", "88"}
    assert surrenders(11, surrender="early") == against_ace
    assert surrenders(11, surrender="early", **H17) == against_ace | {"22"}
    assert surrenders(10, surrender="early-ten") == {"14", "15", "16", "77", "88"}
    assert surrenders(9, surrender="early-ten") == {"16"}
    assert surrenders(11, surrender="early-ten") == set()
    assert by_chart(original_bets_only=True, **NO_HOLE) == pytest.approx(by_chart(), abs=1e-12)
    plain = game_of("blackjack")
    with_plain_chart = 100 * chart_ev(Solver(HandGraph(BlackjackSettings(charlie=5))), plain.player)
    assert with_plain_chart < by_chart(charlie=5) < optimal(charlie=5)


def test_a_run_off_the_top_stands_beside_its_exact_edge():
    assert "-0.41%" in cli("run", SIX, "--shoes", 100_000, "--set", "game.cut=1").stdout
