"""Pay tables of both games: published edges, brute force, plain players and exports."""

import csv
import io
import itertools
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from support import arranged, assert_within, cli, cli_json, game_of, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.cards.text import parse_cards
from cardsim_parallel.casino.protect.edges import polynomial_of
from cardsim_parallel.casino.protect.edges_kernel import exact_edges

# House edges in percent at six decks and eight, from the casinos' published pay tables.
EDGES = {
    "baccarat": {
        "big-tiger": (15.3025, 15.2533),
        "small-tiger": (14.3547, 14.3325),
        "tiger-tie": (30.8527, 30.7354),
        "tiger-pair": (17.1737, 16.1217),
        "lucky7": (18.2583, 18.2961),
        "super-lucky7": (14.8243, 14.8343),
        "egalite7": (6.3519, 6.3899),
    },
    "blackjack": {
        "perfect-pairs": (6.1093, 4.0964),
        "21+3": (3.2386, 2.7360),
        "lucky-ladies": (24.7089, 24.0460),
        "royal-match": (6.6658, 6.4597),
    },
}
KEY = {"baccarat": "bets", "blackjack": "side_bets"}
RANKS = "A23456789TJQK"


@pytest.mark.parametrize("name", EDGES)
@pytest.mark.parametrize("decks", [6, 8])
def test_published_edges_exactly_and_by_simulation(name, decks):
    bets = [*EDGES[name], *(f"egalite{i}" for i in range(10) if name == "baccarat" and i != 7)]
    found = cp.run(tables(name, 40_000, decks=decks, **{KEY[name]: bets}), workers=1).summary[
        "bets"
    ]
    for bet, edges in EDGES[name].items():
        assert round(-100 * found[bet]["exact"], 4) == edges[decks == 8]
    for figures in found.values():
        assert_within(figures["ev"], figures["exact"], figures["se"])


def test_the_ten_egalites_make_up_the_tie():
    exact = cp.exact(tables(bets=[f"Egalite {i}" for i in range(10)]))
    lines = [bet["lines"][0] for bet in exact["bets"].values()]
    assert [line["pays"] for line in lines] == [150, 215, 225, 200, 120, 110, 45, 45, 80, 80]
    assert sum(line["combinations"] for line in lines) == 475_627_426_473_216


def test_a_list_reprices_each_line_and_exact_prints_the_return_table():
    bet = {"name": "21 + 3", "pays": [100, 40, 30, 10, 5]}
    config = write_config(tables("blackjack", decks=8, max_hands=2, side_bets=[bet]))
    found = cli_json("exact", config)["bets"]["21+3"]
    assert round(-100 * found["ev"], 4) == 3.7039
    # The usual counts of unordered hands, each of which comes in six orders.
    hands = [2_912, 24_576, 61_568, 368_640, 700_928, 10_753_536]
    assert [line["combinations"] for line in found["lines"]] == [6 * count for count in hands]
    assert sum(line["return"] for line in found["lines"]) == pytest.approx(found["ev"])
    assert "flush, straight" in cli("exact", config).stdout


# Each line twice: as a config writes it, and as a plain test of the cards' names.
def value(card):
    return min(RANKS.index(card[0]) + 1, 10)


def total(cards):
    return sum(map(value, cards)) % 10


def red(card):
    return card[1] in "dh"


def paired(cards):
    return cards[0][0] == cards[1][0]


BACCARAT_LINES = [
    ({"twin_pairs": True}, lambda p, b: paired(p) and paired(b) and p[0][0] == b[0][0]),
    (
        {"player_hand": ["Kh 7", "face A"], "winner": "banker"},
        lambda p, b: (
            total(b) > total(p)
            and any(
                (x == "Kh" and y[0] == "7") or (x[0] in "JQK" and y[0] == "A")
                for x, y in (p[:2], p[1::-1])
            )
        ),
    ),
    (
        {"player_third": [7, 0], "banker_suited": True},
        lambda p, b: total(p[2:]) in (7, 0) and len(p) == 3 and b[0][1] == b[1][1],
    ),
    ({"banker_third": 3, "cards": 5}, lambda p, b: len(p) == 2 and total(b[2:]) == 3),
    (
        {"banker_two_card_total": [0, 1], "player_same_colour": False},
        lambda p, b: total(b[:2]) < 2 and red(p[0]) != red(p[1]),
    ),
    ({"pairs": 1, "natural": False}, lambda p, b: paired(p) != paired(b) and not natural(p, b)),
    (
        {"banker_hand": "red spades"},
        lambda p, b: sorted(x[1] for x in b[:2])[0] in "dh" and any(x[1] == "s" for x in b[:2]),
    ),
]
BY_RANKS = [BACCARAT_LINES[i] for i in (0, 3, 5)]
BY_POINTS = [BACCARAT_LINES[3], ({"player_two_card_total": 4}, lambda p, b: total(p[:2]) == 4)]


def natural(player, banker):
    return max(total(player[:2]), total(banker[:2])) >= 8


def baccarat_sides(cards):
    player, banker, rest = [cards[0], cards[2]], [cards[1], cards[3]], list(cards[4:])
    if not natural(player, banker):
        if total(player) <= 5:
            player.append(rest.pop(0))
        third = total(player[2:])
        stands_on = 6 if len(player) == 2 else [4, 4, 5, 5, 6, 6, 7, 7, 3, 4][third]
        if total(banker) < stands_on:
            banker.append(rest.pop(0))
    return player, banker


def soft_total(cards):
    hard = sum(map(value, cards))
    return hard + 10 * (hard <= 11 and any(card[0] == "A" for card in cards))


BLACKJACK_LINES = [
    (
        {"hand": "T 7", "dealer_blackjack": True},
        lambda a, b, up, hole: {value(a), value(b)} == {10, 7} and soft_total([up, hole]) == 21,
    ),
    ({"three_of_a_kind": True}, lambda a, b, up, hole: a[0] == b[0] == up[0]),
    (
        {"straight": True},
        lambda a, b, up, hole: any(set(run) == {a[0], b[0], up[0]} for run in ("QKA", "A23")),
    ),
    (
        {"flush": True, "up": ["K", "Ah"]},
        lambda a, b, up, hole: a[1] == b[1] == up[1] and (up[0] == "K" or up == "Ah"),
    ),
    ({"three_card_total": [21, 15]}, lambda a, b, up, hole: soft_total([a, b, up]) in (21, 15)),
    (
        {"total": 18, "dealer_blackjack": False},
        lambda a, b, up, hole: soft_total([a, b]) == 18 and soft_total([up, hole]) != 21,
    ),
    (
        {"pair": False, "same_colour": True},
        lambda a, b, up, hole: a[0] != b[0] and red(a) == red(b),
    ),
]


def own_bet(lines):
    return {"name": "own", "lines": [line | {"pays": 2 + i} for i, (line, _) in enumerate(lines)]}


def line_met(lines, *cards):
    return next((i for i, (_, holds) in enumerate(lines) if holds(*cards)), len(lines))


def check_by_brute_force(bet, shoe, met):
    left = np.bincount(parse_cards(shoe, "suits"), minlength=52)
    counts = [met[line] for line in range(len(bet.lines) + 1)]
    assert all(counts)
    assert bet.ways(left) == counts
    if polynomial := polynomial_of(bet):
        state = np.bincount(polynomial.kinds.kind_of, left).astype(np.uint16)
        edge = Fraction(int(np.dot(counts, bet.line_pays)), sum(counts))
        assert exact_edges(polynomial, state[None])[0] == pytest.approx(float(edge), abs=1e-12)
    return polynomial


@pytest.mark.parametrize("lines", [BACCARAT_LINES, BY_RANKS, BY_POINTS])
def test_baccarat_conditions_by_brute_force(lines):
    shoe = "7h 7h 7s 7d Kh Qs As 3s"
    deals = map(baccarat_sides, itertools.permutations(shoe.split(), 6))
    met = Counter(line_met(lines, *sides) for sides in deals)
    polynomial = check_by_brute_force(game_of(bets=[own_bet(lines)]).book.bet("own"), shoe, met)
    assert (polynomial is None) == (lines is BACCARAT_LINES)  # suits with results are out of reach


def test_blackjack_conditions_by_brute_force():
    shoe = "7h 7h 7s Kh Qs Ah As 3h 2d Td"
    met = Counter(line_met(BLACKJACK_LINES, *x) for x in itertools.permutations(shoe.split(), 4))
    bet = game_of("blackjack", side_bets=[own_bet(BLACKJACK_LINES)]).book.bet("own")
    assert check_by_brute_force(bet, shoe, met)


def test_exact_odds_of_a_thousand_decks_do_not_overflow():
    bet = game_of(decks=1000, bets=["tiger-pair"]).book.bet("tiger-pair")
    ways, cards = bet.ways(np.full(52, 1000)), 52_000
    twins = Fraction(3999 * 3998 * 3997, (cards - 1) * (cards - 2) * (cards - 3))
    assert Fraction(ways[0], sum(ways)) == twins


def exported(*arguments):
    return list(csv.DictReader(io.StringIO(cli("export", *arguments).stdout)))


@pytest.mark.parametrize("lines", [BACCARAT_LINES, BY_RANKS, BY_POINTS])
def test_every_dealt_hand_of_baccarat_is_paid_by_its_cards(lines):
    summary = cp.run(tables(shoes=30, decks=2, bets=[own_bet(lines)]), out="out").summary
    nets = []
    for row in exported("out", "--shoes", "1-30"):
        line = line_met(lines, row["player_cards"].split(), row["banker_cards"].split())
        nets.append(-1 if line == len(lines) else 2 + line)
        assert int(row["own net"]) == nets[-1]
    assert summary["bets"]["own"]["ev"] == pytest.approx(np.mean(nets))
    assert summary["bets"]["own"]["sd"] == pytest.approx(np.std(nets))


TABLES = [
    {"burn": 3},
    {"hole_card": False, "others": 2},
    {"cut": 52, "players": 3, "hole_card": False},
    {"count": "hi-lo", "spots": {"1": 3}, "wong": {"enter": 1, "leave": -8}, "others": 1},
]


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_every_round_of_blackjack_is_paid_and_counted_by_its_cards(rules):
    lines = [BLACKJACK_LINES[i] for i in (0, 1, 4, 5, 6)]
    lines.append(({"dealer_blackjack": True}, lambda a, b, up, hole: soft_total([up, hole]) == 21))
    tags = [1, 1, 0, 0, 0, 0, -1, 0, 1, 0, 0, -2, 0]
    count = {"name": "queens", "bet": "own", "trigger": 2, "tags": tags}
    game = {"decks": 1, "side_bets": [own_bet(lines)], "side_counts": [count]} | rules
    summary = cp.run(tables("blackjack", 25, **game), out="out").summary
    nets, counted = [], []
    for number in range(1, 26):
        shoe = cli_json("show", "out", "--shoe", number)
        cards, burn = shoe["cards"] + shoe["reshuffled"], len(shoe["burned"])
        gone = burn
        for played in shoe["rounds"]:
            seats, dealer = played.get("others", []) + played["seats"], played["dealer"]["cards"]
            ours, held = len(seats) - len(played["seats"]), [x for s in seats for x in s["hands"]]
            end = gone + len(dealer) + sum(len(hand["cards"]) for hand in held)
            first, second = cards[gone + ours], cards[gone + len(seats) + 1 + ours]
            line = (
                line_met(lines, first, second, *[*dealer, *cards[end:]][:2])
                if end < len(cards) or dealer[1:]
                else None
            )
            nets.append(played["bets"]["own"])
            assert line is None or nets[-1] == (-1 if line == len(lines) else 2 + line)
            running = sum(tags[RANKS.index(card[0])] for card in cards[burn:gone])
            true_count = Fraction(52 * running, 52 - gone + burn)
            assert played["counts"]["queens"]["true_count"] == pytest.approx(float(true_count))
            counted += nets[-1:] * (true_count >= 2)
            gone = end
    assert summary["bets"]["own"]["ev"] == pytest.approx(np.mean(nets))
    assert summary["counts"]["queens"]["frequency"] == pytest.approx(len(counted) / len(nets))
    assert summary["counts"]["queens"]["units_per_shoe"] == pytest.approx(sum(counted) / 25)


def test_side_bets_leave_the_main_game_as_it_was():
    plain = cp.run(tables("blackjack", count="hi-lo")).summary
    both = cp.run(tables("blackjack", count=[-1, 1, 1, 1, 1, 1, 0, 0, 0, -1], side_bets="21+3"))
    assert {key: both.summary[key] for key in plain} == plain


def test_a_bet_on_suits_refuses_cards_without_them():
    Path("cards.txt").write_text("A K 9 9 5 5 5 5")
    config = write_config(tables("blackjack", cut=1, side_bets=["royal-match"]))
    assert "need the suits" in refused("run", config, "--cards", "cards.txt")
    by_rank = {"name": "faces", "lines": [{"hand": "face face", "pays": 1}]}
    assert game_of("blackjack", side_bets=[by_rank]).needs == "ranks"
    game = game_of(
        "blackjack", cut=1, side_bets=[{"name": "t", "lines": [{"hand": "TT", "pays": 7}]}]
    )
    assert game.play(arranged("10 9 K 9", "10 9 9 9")).columns["net:t"].tolist() == [7, -1]


@pytest.mark.parametrize(
    ("name", "game", "words"),
    [
        ("blackjack", {"side_bets": ["lucky-lady"]}, "did you mean lucky-ladies"),
        ("blackjack", {"side_bets": [{"name": "21+3", "pays": [9, 9]}]}, "usually [9, 9, 9, 9, 9]"),
        ("blackjack", {"side_bets": [{"name": "royal-match", "pays": 3}]}, "several pay-offs"),
        ("blackjack", {"side_counts": ["tens"]}, "needs bet, trigger, tags"),
        ("blackjack", {"side_bets": [own_bet([({"up": []}, 0)])]}, "never pay"),
        ("blackjack", {"count": [1, -1]}, "this has 2"),
        ("blackjack", {"side_bets": [own_bet([({"hand": "K queer"}, 0)])]}, "should be two cards"),
        (
            "blackjack",
            {"side_bets": [own_bet([({"up": "5", "dealer_blackjack": True}, 0)])]},
            "never pay",
        ),
        ("baccarat", {"bets": [own_bet([({"player_third": 1, "natural": True}, 0)])]}, "never pay"),
        ("baccarat", {"bets": [{"name": "tie", "pays": [8, 9]}]}, "one value"),
    ],
)
def test_what_cannot_be_meant_is_refused(name, game, words):
    assert words in refused("run", write_config(tables(name, **game)))


EXPORTS = {
    "the plain hands": (tables(shoes=12), "hand"),
    "hands with counts": (tables(shoes=12, counts=["dragon7"], bets=["tiger-pair"]), "hand"),
    "shoes": (tables(shoes=12, counts=["panda8"], procedure="matlab"), "shoe"),
    "rounds": (tables("blackjack", 12, burn=1, side_bets=["lucky-ladies"], count="zen"), "hand"),
    "blackjack shoes": (tables("blackjack", 12, players=2, base_bet=2.5), "shoe"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_adds_up_and_plays_again_as_cards(name):
    config, per = EXPORTS[name]
    summary = cp.run(config, out="out").summary
    cli("export", "out", "--shoes", "1-12", "--per", per, "--out", "cards.csv")
    rows = list(csv.DictReader(Path("cards.csv").read_text().splitlines()))
    assert len(rows) == (12 if per == "shoe" else summary.get("rounds", summary["hands"]))
    if "net" in rows[0]:
        assert sum(float(x["net"]) for x in rows) == pytest.approx(summary["ev"] * summary["hands"])
    for count, figures in summary.get("counts", {}).items():
        won = sum(int(row[f"{count} count net"]) for row in rows)
        assert won == pytest.approx(12 * figures["units_per_shoe"])
    assert cli_json("run", write_config(config), "--cards", "cards.csv") == summary
    as_saved = Path("cards.csv").read_text().replace(",", ";").upper().replace("\n", "\r\n")
    Path("saved.csv").write_text(as_saved + ";;;\r\n", encoding="utf-8-sig", newline="")
    assert cli_json("run", "test.toml", "--cards", "saved.csv") == summary


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rows: rows[:3] + rows[4:], "should be hand 3"),
        (lambda rows: [*rows, rows[1]], "goes back to shoe 1"),
        (lambda rows: [rows[0], "1,1,Ac 2c,3c 4c,3,7,B"], "third card"),
        (
            lambda rows: [rows[0], "1,1,9c Kc 2d,3c 4c,1,7,B", "1,2,9d Kd,3h 4h 5h,9,2,P"],
            "third card",
        ),
    ],
)
def test_exported_hands_that_cannot_have_been_dealt_are_refused(spoil, words):
    cp.run(tables(shoes=2), out="out")
    rows = cli("export", "out", "--shoes", "1-2").stdout.splitlines()
    rows = [",".join(row.split(",")[:7]) for row in rows]  # the hands alone
    Path("cards.csv").write_text("\n".join(spoil(rows)))
    assert words in refused("run", write_config(tables()), "--cards", "cards.csv")


def test_analyze_draws_the_roads_of_a_pasted_history():
    printed = cli("analyze", "BBPTP pb,B", "--picture", "roads.png").stdout
    assert "Big road (a digit counts ties)\nB P1B \nB P B \n· P · \n" in printed
    assert "Big eye boy\nr b r \n· b · \n" in printed
    assert Path("roads.png").read_bytes().startswith(b"\x89PNG")
    Path("two.txt").write_text("BBBB\nPPT\n")
    assert (
        "Big road (a digit counts ties)\nP \nP1\n" in cli("analyze", "two.txt", "--shoe", 2).stdout
    )
    assert "has shoes 1 to 2" in refused("analyze", "two.txt", "--shoe", 3)


def test_effects_of_removal_see_faces_and_average_over_suits():
    lines = {"kings": "K K", "hearts": "hearts hearts"}
    bets = [{"name": x, "lines": [{"player_hand": hand, "pays": 100}]} for x, hand in lines.items()]
    kings, hearts = (x["effects_of_removal"] for x in cp.exact(tables(bets=bets))["bets"].values())
    assert kings["K"] == pytest.approx(101 * (31 * 30 / (415 * 414) - 32 * 31 / (416 * 415)))
    assert list(hearts.values()) == pytest.approx([0] * 10, abs=1e-12)
