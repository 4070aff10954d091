"""Side bets on the dealer's final hand, and on three cards."""

import math
import tomllib
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from plain_rules import total
from support import arranged, assert_within, cli, cli_json, game_of, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.cards.text import card_name, parse_cards
from cardsim_parallel.casino.protect.edges import polynomial_of
from cardsim_parallel.casino.protect.edges_kernel import exact_edges


def bet(name, text):
    return {"name": name, "lines": tomllib.loads(f"lines = [{text}]")["lines"]}


PUSH_22 = bet(
    "22",
    """{ dealer_total = 22, dealer_suited = true, pays = 50 },
    { dealer_total = 22, dealer_same_colour = true, pays = 20 },
    { dealer_total = 22, pays = 8 }""",
)
# Every kind of condition at once, on our cards and the dealer's.
MIXED = bet(
    "mixed",
    """{ hand = "A T", suited = true, dealer_cards = [6, 7, 8], pays = 10_000_000 },
    { up = "8", dealer_last = "8", dealer_cards = 3, dealer_same_colour = true, pays = 75 },
    { dealer_last = "Kh", dealer_total = "bust", dealer_cards = 3, pays = 30 },
    { pair = true, dealer_blackjack = true, pays = 25 },
    { up = "red", dealer_total = [17, 26], dealer_cards = 3, dealer_suited = false, pays = 2.5 },
    { dealer_total = 21, dealer_cards = 2, pays = 0 }""",
)
# The house edges in percent: Wizard of Odds; and for the 22, discountgambling.net.
PUBLISHED = [
    ("buster", {"hit_soft_17": True}, "6.2143"),
    (PUSH_22, {"hit_soft_17": True}, "5.854"),
    ("lucky-lucky", {}, "2.656"),
    ("match-the-dealer", {"decks": 2}, "3.312"),
]


def is_red(card):
    return card[1] in "dh"


def plain_mixed(ours, dealer):
    """The pay table of MIXED, written again."""
    points, count = total(dealer)[0], len(dealer)
    if total(ours)[0] == 21 and ours[0][1] == ours[1][1] and 6 <= count <= 8:
        return 10_000_000
    if dealer[0][0] == dealer[-1][0] == "8" and count == 3 and len(set(map(is_red, dealer))) == 1:
        return 75
    if dealer[-1] == "Kh" and points > 21 and count == 3:
        return 30
    if ours[0][0] == ours[1][0] and (points, count) == (21, 2):
        return 25
    if is_red(dealer[0]) and points in (17, 26) and count == 3 and len({x[1] for x in dealer}) > 1:
        return 2.5
    return 0 if (points, count) == (21, 2) else -1


def must_draw(dealer, hit_soft_17=True):
    return total(dealer)[0] < 17 or (hit_soft_17 and total(dealer) == (17, True))


@pytest.mark.parametrize(("side_bet", "rules", "edge"), PUBLISHED, ids=lambda x: str(x)[:18])
def test_published_edges_exactly_and_in_a_run(side_bet, rules, edge):
    config = tables("blackjack", shoes=1_500_000, cut=1, side_bets=[side_bet], **rules)
    (exact,) = cp.exact(config)["bets"].values()
    assert f"{-100 * exact['ev']:.{len(edge) - 2}f}" == edge
    if side_bet is PUSH_22:
        assert f"{exact['hit_rate']:.6f}" == "0.073536"
    (found,) = cp.run(config, workers=1).summary["bets"].values()
    assert_within(found["ev"], -float(edge) / 100, found["se"])
    assert_within(found["hit_rate"], exact["hit_rate"], found["hit_rate_se"])


@pytest.mark.slow
def test_every_deal_of_a_small_shoe(monkeypatch):
    monkeypatch.setattr("cardsim_parallel.casino.protect.edges.MAX_NODES", 10**6)
    shoe = Counter({"Ah": 2, "Kh": 2, "Qc": 1, "8h": 1, "8d": 2, "2h": 2, "3c": 2, "6h": 1})
    deals = Counter()  # by pay-off and number of cards

    def deal(cards, ways):
        if len(cards) > 2 and not must_draw(cards[2:]):
            deals[plain_mixed(cards[:2], cards[2:]), len(cards)] += ways
            return
        for card, left in shoe.items():
            if left:
                shoe[card] -= 1
                deal([*cards, card], ways * left)
                shoe[card] += 1

    deal([], 1)
    chances = Counter()
    for (pay, cards), ways in deals.items():
        chances[pay] += Fraction(ways, math.perm(shoe.total(), cards))
    left = np.bincount(parse_cards(" ".join(shoe.elements()), "suits"), minlength=52)
    (priced,) = game_of("blackjack", hit_soft_17=True, side_bets=[MIXED]).book.bets
    ways = priced.ways(left)
    pays = [*(line["pays"] for line in MIXED["lines"]), -1]
    assert {pay: Fraction(n, sum(ways)) for pay, n in zip(pays, ways, strict=True)} == chances
    for power in 1, 2:
        polynomial = polynomial_of(priced, power)
        state = np.bincount(polynomial.kinds.kind_of, left).astype(np.uint16)
        mean = sum(pay**power * chance for pay, chance in chances.items())
        assert exact_edges(polynomial, state[None])[0] == pytest.approx(mean, rel=1e-9)


@pytest.mark.parametrize(
    "rules",
    [{}, {"hole_card": False, "others": 2}, {"decks": 1, "cut": 50, "surrender": "late"}],
    ids=str,
)
def test_each_round_is_settled_on_the_cards_that_come_next(rules):
    rules |= {"hit_soft_17": True}
    config = tables("blackjack", shoes=60, side_bets=[MIXED, "buster"], **rules)
    with_bets, without = cp.run(config, out="out"), cp.run(tables("blackjack", shoes=60, **rules))
    assert with_bets.summary["ev"] == without.summary["ev"]
    finished_by_looking = 0
    for shoe in range(1, 61):
        shown, gone = cli_json("show", "out", "--shoe", shoe), 0
        for played in shown["rounds"]:
            seats, dealer = played.get("others", []) + played["seats"], played["dealer"]["cards"]
            ours = [shown["cards"][gone + rules.get("others", 0) + k] for k in (0, len(seats) + 1)]
            gone += len(dealer) + sum(len(x["cards"]) for seat in seats for x in seat["hands"])
            ahead = shown["cards"][gone:]
            finished_by_looking += must_draw(dealer)
            while ahead and must_draw(dealer):
                dealer = [*dealer, ahead.pop(0)]
            if not must_draw(dealer):  # or else it took reshuffled cards
                busts = {3: 2, 4: 2, 5: 4, 6: 12, 7: 50}.get(len(dealer), 250)
                buster = busts if total(dealer)[0] > 21 else -1
                assert played["bets"] == {"mixed": plain_mixed(ours, dealer), "buster": buster}
    assert finished_by_looking > 20


def test_a_users_shoe_must_have_the_cards_that_are_looked_at():
    game = game_of("blackjack", cut=1, side_bets=["buster"])
    assert game.play(arranged("A 6 K T 9")).columns["net:buster"].tolist() == [2]
    with pytest.raises(cp.InputError, match="the shoe ends too soon"):
        game.play(arranged("A 6 K T"))


def test_three_cards_and_matches():
    lines = """{ three_cards = "6 7 8", pays = 4 }, { suited_matches = 2, pays = 3 },
        { matches = 2, pays = 2 }, { matches = 1, pays = 1 }"""
    game = game_of("blackjack", cut=1, side_bets=[bet("x", lines)])
    deals = ["8c 6d 7h", "Qc Kc Ac", "5h 5h 5h", "5h 5h 5d", "Kc Kd Qd", "Kc Qd Kd"]
    filler = " ".join(map(card_name, range(9, 52, 2)))
    nets = game.play(arranged(*(f"{x} {filler}" for x in deals))).columns["net:x"]
    assert nets.tolist() == [4, -1, 3, 2, 1, -1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("dealer_total = 16", r"dealer_total: .* >= 17"),
        ("dealer_total = 27", r"dealer_total: .* <= 26"),
        ('dealer_total = "broke"', "dealer_total cannot be 'broke'"),
        ("dealer_cards = 1", r"dealer_cards: .* >= 2"),
        ("matches = 3", r"matches: .* <= 2"),
        ('three_cards = "6 7"', "should be three cards"),
        ('dealer_last = "6 7"', "should be one card"),
        ('dealer_total = "bust", dealer_cards = 2', "can never pay"),
        ('dealer_total = 26, dealer_last = "9"', "can never pay"),
        ("dealer_cards = 14", "can never pay"),
        ("dealer_suited = true, dealer_same_colour = false", "can never pay"),
        ('dealer_suited = true, up = "hearts", dealer_last = "clubs"', "can never pay"),
        ("matches = 1, suited_matches = 2", "can never pay"),
    ],
)
def test_impossible_conditions_are_refused_by_name(line, cause):
    with pytest.raises(cp.InputError, match=f"side_bets.0.*{cause}"):
        game_of("blackjack", side_bets=[bet("x", f"{{ {line}, pays = 1 }}")])


def test_limits_of_pay_and_of_detail():
    for lines, cause in [
        ("{ pair = true, pays = 10_000_001 }", "-1 to 10,000,000"),
        ("{ pair = true, pays = 2e6 }, { suited = true, pays = 0.0001 }", "three decimals"),
        ('{ suited = true, dealer_last = "hearts", pays = 1 }', "too many of our own cards"),
    ]:
        with pytest.raises(cp.InputError, match=cause):
            game_of("blackjack", side_bets=[bet("x", lines)])


def test_a_count_and_trips_serve_it_with_several_workers():
    count = {"name": "low", "bet": "buster", "trigger": 3, "tags": {"2": -2, "3": -1, "T": 1}}
    rules = {"side_bets": ["buster"], "side_counts": [count]}
    found = cp.run(tables("blackjack", shoes=3000, **rules), workers=2).summary
    assert found["counts"]["low"]["frequency"] > 0
    trips = {"hands": 500, "systems": [{"side_bets": ["buster"]}]}
    flat = cp.run(tables("blackjack", shoes=400, trips=trips)).summary["systems"]["flat"]
    assert_within(
        flat["mean_side_net"] / 500,
        found["bets"]["buster"]["exact"],
        flat["mean_side_net_se"] / 500,
    )


def test_protect_prices_every_hand(no_drawing):
    config = write_config(tables("blackjack", decks=2, hit_soft_17=True, cut=78))
    found = cli_json("protect", config, "--bet", "buster", "--shoes", 3000, "--workers", 1)
    best = found["cuts"][0]["count"]
    assert found["scored_by"] == "exact edge" and "a count beats it" in found["verdict"]
    count = {"name": "found", "bet": "buster", "trigger": best["trigger"], "tags": best["tags"]}
    played = cp.run(config, shoes=400_000, seed=2, workers=1, set={"game.side_counts": [count]})
    paid = played.summary["counts"]["found"]
    errors = paid["units_per_shoe_se"], best["units_per_shoe_se"]
    assert_within(paid["units_per_shoe"], best["units_per_shoe"], *errors)
    assert paid["units_per_shoe"] > 4 * errors[0]


def test_the_return_table_leaves_out_combinations_that_would_not_fit():
    printed = cli("exact", write_config(tables("blackjack", side_bets=["buster"]))).stdout
    assert "Probability" in printed and "Combinations" not in printed
