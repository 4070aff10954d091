"""Spanish 21, Free Bet, Super Fun 21 and bonuses: their figures, against outside references."""

import random
from collections import Counter

import numpy as np
import pytest
from arranged_rounds import check_rounds
from brute_blackjack import expected_net
from published import VARIANT_EDGES
from random_variants import random_rules
from support import assert_within, game_of, seeded, slow, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.analysis.answers import chart_ev
from cardsim_parallel.casino.blackjack.analysis.hand_values import Question
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.chart import chart_sheet
from cardsim_parallel.casino.cards.text import CODES, card_names, parse_cards


def seeds(quick, every):
    return [*range(quick), *map(slow, range(quick, every))]


def exact_edges(**rules):
    """By the chart and by the best play, in percent."""
    game = game_of("blackjack", **rules)
    solver = Solver(game.graph)
    best = ShoeAnalysis(solver, game.pack.by_value.astype(float)).values()
    return 100 * chart_ev(solver, game.player), 100 * best.ev


@pytest.mark.slow
@pytest.mark.parametrize(("name", "rules", "published"), VARIANT_EDGES, ids=str)
def test_a_run_to_the_usual_cut_has_the_published_edge(name, rules, published):
    shoes = 12_000_000 // rules.get("decks", 6)
    summary = cp.run(tables("blackjack", shoes=shoes, **rules), workers=1).summary
    for edge in published:  # their sources leave the strategy and the cut open, hence the 0.07
        assert abs(100 * summary["ev"] + edge) < 0.07 + 3 * 100 * summary["se"]


@pytest.mark.parametrize(("name", "rules", "published"), VARIANT_EDGES[:4], ids=str)
def test_six_decks_have_the_published_edge_exactly_too(name, rules, published):
    by_chart, best = exact_edges(**rules)
    assert all(abs(by_chart + edge) < 0.07 for edge in published)
    assert 0 <= best - by_chart < 0.03


@pytest.mark.parametrize("rules", [{"variant": "super-fun-21"}, {"charlie": 5}, {"charlie": 7}])
def test_basic_is_near_the_best_play(rules):
    by_chart, best = exact_edges(decks=6, **rules)
    assert 0 <= best - by_chart < 0.03


def test_a_five_card_charlie_is_played_for():
    rules = {"decks": 8, "hit_soft_17": True, "blackjack_pays": "6:5", "charlie": 5}
    assert exact_edges(**rules)[0] == pytest.approx(-0.465, abs=0.001)


def test_match_the_dealer_on_spanish_decks():
    bet = {"name": "match-the-dealer", "pays": [18, 13, 8, 9, 4]}
    found = cp.exact(tables("blackjack", deck="spanish", side_bets=[bet]))
    # Each of our cards has 5 suited matches and 18 others. The published 3.056% is this 3.0555%.
    expected = 2 * (5 * 9 + 18 * 4) / 287 - 264 * 263 / (287 * 286)
    assert found["bets"]["match-the-dealer"]["ev"] == pytest.approx(expected, abs=1e-12)


def test_spanish_21s_chart_has_the_published_exceptions():
    """As the Wizard of Odds gives them, for a dealer who hits soft 17."""
    sheet = chart_sheet(game_of("blackjack", variant="spanish-21").chart)
    rows = {label: dict(zip(sheet.header[1:], plays, strict=True)) for label, *plays in sheet.rows}

    def ups(label, play):
        return "".join(up for up, cell in rows[label].items() if cell.startswith(play))

    assert ups("hard 11", "D") == "23456789TA"
    assert [ups(f"hard 11 if {cards}+ cards", "H") for cards in (3, 4, 5)] == ["TA", "2789", "3456"]
    assert ups("hard 17 if 6+ cards", "H") == "89T"
    assert ups("hard 14 if 6 7 8 possible", "H") == "4"
    assert ups("hard 14 if suited 6 7 8 possible", "H") == "5"
    assert ups("hard 14 if 6s 7s 8s possible", "H") == "6"
    assert (ups("hard 16 if doubled", "R"), ups("hard 17 if doubled", "R")) == ("89TA", "A")


@pytest.mark.parametrize("seed", seeds(6, 60))
def test_the_kernel_agrees_with_a_plain_player_round_by_round(seed):
    rng = random.Random(seed)
    rules = random_rules(seed) | {"decks": rng.choice([1, 2, 4]), "burn": rng.choice([0, 1])}
    rules |= {"penetration": rng.choice([0.7, 1]), "players": rng.choice([1, 3])}
    rules["others"] = rng.choice([0, 0, 2])
    if seed % 2:
        rules |= {"count": rng.choice(["hi-lo", "ko", "halves"]), "ramp": {"-3": 2, "1": 6}}
        rules["ace_adjust"] = rng.choice([None, 2])
        rules["deviations"] = [
            {"play": "insure", "index": -2},
            {"hand": 13, "dealer": 8, "play": "stand", "index": -2},
        ]
    check_rounds(rules, seed)


@pytest.mark.parametrize("variant", ["free-bet", "spanish-21", "super-fun-21"])
def test_each_variant_agrees_with_a_plain_player(variant):
    check_rounds({"variant": variant, "players": 4}, seed=0)


def tiny_shoe(game, seed):
    """A few cards, rich in one pair and in those that bonuses ask for; and all the others."""
    rng = random.Random(seed)
    pair = rng.choice("A45677789")
    cards = [pair + rng.choice("sssd") for _ in range(4)]
    cards += [rng.choice("A2345678") + rng.choice("ssd") for _ in range(4)]
    cards += rng.choices(["Kd", "Qd", "Jd"], k=9)
    return cards, everything_but(game, cards)


def everything_but(game, cards):
    whole = Counter(card_names(seeded(1).shuffled(game.pack, game.pack.cards, CODES)[0]))
    assert not Counter(cards) - whole
    return " ".join((whole - Counter(cards)).elements())


@pytest.mark.parametrize("seed", seeds(2, 40))
def test_exact_agrees_with_brute_force_on_tiny_shoes(seed):
    rules = random_rules(seed)
    rules["max_hands"] = min(rules["max_hands"], 3)
    game = game_of("blackjack", decks=9, **rules)
    cards, removed = tiny_shoe(game, seed)
    found = game.exact(removed).data
    assert found["ev"] == pytest.approx(expected_net(game.settings, game.chart, cards), abs=1e-12)
    assert found["optimal_ev"] > found["ev"] - 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("pair", [("7s", "7s"), ("7s", "7d")])
def test_a_split_knows_the_suits_of_its_pair(pair):
    game = game_of("blackjack", variant="spanish-21", free_splits=True)
    rest = ["7s", "7s", "7d", "6s", "8s", "8d"] + ["Kd"] * 5 + ["Qd"] * 3
    solver = Solver(game.graph)
    cards = [*pair, "5c", *rest]
    left = np.bincount([int(x[0]) - 1 if x[0].isdigit() else 9 for x in cards], minlength=10)
    codes = parse_cards(" ".join(cards), "suits")
    analysis = ShoeAnalysis(
        solver, left.astype(float), game.graph.kinds.counts(np.bincount(codes, minlength=52))
    )
    first, second = game.graph.kinds.of_card[codes[:2]] - 1
    plays = analysis.values(solver.policy_of(game.player)).plays
    orders = [(*pair, "5c"), (*reversed(pair), "5c")]
    expected = np.mean([expected_net(game.settings, game.chart, rest, x, "split") for x in orders])
    assert plays[solver.hands.dealt[first, second], 4, 2] == pytest.approx(expected, abs=1e-12)


def test_the_values_of_a_doubled_hand_and_a_free_one():
    def standing(game, *question):
        return game.hand(Question(*question)).data["plays"]

    plain = standing(game_of("blackjack", deck="spanish"), "5 6 3", "9")["stand"]
    game = game_of("blackjack", deck="spanish", double_rescue=True)
    assert standing(game, "5 6 3", "9", "", 1) == pytest.approx({"stand": 2 * plain, "rescue": -1})
    # A 16 never ties, so it wins (1 + net) / 2 of the time, and a free bet never loses.
    plain = standing(game_of("blackjack"), "9 7", "8")["stand"]
    game = game_of("blackjack", free_splits=True)
    assert standing(game, "9 7", "8", "", 0, True)["stand"] == pytest.approx((1 + plain) / 2)


@pytest.mark.parametrize("seed", seeds(2, 16))
def test_a_run_off_the_top_agrees_with_exact(seed):
    rules = random_rules(100 + seed) | {"decks": 2 + seed % 3}
    summary = cp.run(tables("blackjack", shoes=8_000_000, cut=1, **rules), workers=1).summary
    assert_within(100 * summary["ev"], exact_edges(**rules)[0], 100 * summary["se"])
