"""Cards are in dealing order: one to each player, the dealer, then again, then draws."""

import csv
from pathlib import Path

import numpy as np
import pytest
import simple_blackjack
from support import (
    CONFIGS,
    arranged,
    assert_within,
    cli,
    cli_json,
    game_of,
    refused,
    seeded,
    tables,
)

import cardsim_parallel as cp

CONFIG = CONFIGS / "blackjack_simple.toml"


def game(cards, spare=29, **rules):
    """With 29 spare cards, it ends when the cards given are used."""
    shown = game_of("blackjack-simple", **{"players": 1} | rules).show(
        arranged(cards + " 9" * spare)
    )
    return shown.data["money"], shown.data["rounds"]


@pytest.mark.parametrize(
    ("rule", "cards", "player", "dealer", "net"),
    [
        ("1: two aces bust", "A K A 8", "AA", "K8", -1),
        ("1: the dealer's too", "K A 7 A", "K7", "AA", 1),
        ("1: no bonus for 21", "A K K 8", "AK", "K8", 1),
        ("2, 3: the second card is seen; 7 means hit to 17", "K K 2 7 4 2", "K242", "K7", 1),
        ("2, 3: 6 means hit to 12", "8 K 2 6 2 5", "822", "K65", -1),
        ("3: an ace means hit to 17", "K 7 6 A 2", "K62", "7A", 0),
        ("4, 5: the dealer draws on, and busts too late", "K 5 6 K Q J", "K6Q", "5KJ", -1),
        ("5: the dealer busts", "K K 3 6 Q", "K3", "K6Q", 1),
        ("5: a tie pushes", "K K 8 8", "K8", "K8", 0),
    ],
)
def test_the_rules_of_a_round(rule, cards, player, dealer, net):
    money, (played,) = game(cards)
    assert money == [[100], [100 + net]]
    assert (played["players"], played["dealer"]) == ([list(player)], list(dealer))


def test_broke_players_get_no_cards_and_stay_at_zero():
    money, rounds = game("K K K 7 Q 8  K K 9 7", players=2, bankroll=5, bet=5)
    assert money == [[5, 5], [0, 10], [0, 15]]
    assert rounds[1]["players"] == [[], ["K", "9"]]


def test_both_endings():
    assert game("K K 7 K " * 2, spare=200, bankroll=2)[0] == [[2], [1], [0]]
    assert len(game("K K 8 8", spare=26)[0]) == 2  # 30 cards are enough for a round
    assert len(game("K K 8 8", spare=25)[0]) == 1


def test_a_round_that_runs_out_of_cards_is_void():
    opening = "2 " * 11 + "7 "  # each player then needs seven twos, and the dealer four
    assert game(opening + "2 " * 38, spare=0, players=5)[0] == [[100] * 5]
    assert game(opening + "2 " * 39, spare=0, players=5)[0] == [[100] * 5, [101] * 5]


@pytest.mark.parametrize("players", [1, 3, 5])
@pytest.mark.parametrize(("shuffle", "decks"), [("each-deck", 1000), ("together", 20)])
def test_the_students_script_agrees_with_the_kernel(players, shuffle, decks):
    shown = (
        game_of("blackjack-simple", players=players, shuffle=shuffle, decks=decks)
        .show(seeded(1))
        .data
    )
    values = [{"A": 11}.get(x[0]) or (10 if x[0] in "TJQK" else int(x[0])) for x in shown["cards"]]
    assert simple_blackjack.play(players, values) == shown["money"]
    whole_decks = np.sort(np.reshape(values, (decks, 52))) == sorted(simple_blackjack.deck())
    assert whole_decks.all() == (shuffle == "each-deck")


def test_money_csv_is_the_money_matrix():
    summary = cli_json("run", CONFIG, "--seed", 7, "--shoes", 3, "--out", "out")
    header, *rows = csv.reader(Path("out/money.csv").read_text().splitlines())
    money = cp.blackjack_money(5, seed=7)
    assert header == [f"Player {number}" for number in range(1, 6)]
    assert np.array(rows, int).tolist() == money.tolist()
    assert Path("out/bankroll.png").read_bytes().startswith(b"\x89PNG")
    games = [np.array(cli_json("show", "out", "--shoe", n)["money"]) for n in (1, 2, 3)]
    assert summary["rounds"] == sum(len(game) - 1 for game in games)
    assert summary["hands"] == sum((game[:-1] > 0).sum() for game in games)
    assert summary["ev"] == sum((game[-1] - 100).sum() for game in games) / summary["hands"]
    assert summary["ruin"] == pytest.approx(np.mean([game[-1] == 0 for game in games]))
    assert "Dealer" in cli("show", "out", "--shoe", 2).stdout


def test_a_thousand_mixed_decks_are_nearly_an_infinite_one():
    found = cp.run(
        tables("blackjack-simple", shoes=1000, shuffle="together", bankroll=10**6)
    ).summary
    assert_within(found["ev"], -0.0457075, found["se"])


@pytest.mark.parametrize("players", [0, 6, 2.5, True, "two"])
def test_a_bad_player_count(players):
    assert "game.players" in refused("run", CONFIG, "--set", f"game.players={players}")
    with pytest.raises(ValueError, match="players"):
        cp.blackjack_money(players)
