import math

import numpy as np
import published
import pytest
import single_deck
from strategy_analyser import Rules, analyse
from support import CONFIGS, SEED, SIGMAS, assert_within, game_of, seeded, slow, tables

import cardsim_parallel as cp
from cardsim_parallel.casino.blackjack.chart import Row


@pytest.mark.parametrize("title", [slow(x) if "edge" in x else x for x in published.TABLES])
def test_published_figures_quickly(title):
    checks = list(published.TABLES[title](0.01))
    assert checks
    assert [check for check in checks if abs(check.z) > SIGMAS] == []


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"decks": 1, "hit_soft_17": True, "surrender": "late"},
        {"decks": 1, "double_after_split": False},
        {"decks": 2, "double_after_split": False, "surrender": "late", "hit_soft_17": True},
        {"decks": 2, "hole_card": False},
        {"decks": 4, "hole_card": False, "surrender": "late", "hit_split_aces": True},
        {"decks": 30},
    ],
    ids=str,
)
def test_basic_strategy_is_the_analysers(rules):
    chart, best = game_of("blackjack", **rules).chart, analyse(Rules(**rules))
    plays = {"H": "hit", "S": "stand", "D": "double", "P": "split", "R": "surrender"}
    for (kind, number, up), play in best.chart.items():
        assert plays[chart[Row(kind, number), up][0]] == play, (kind, number, up)
    for (kind, total, up), values in best.drawing.items():
        if (kind, total, up) != ("hard", 16, 10) and total > 12 * (kind == "soft"):  # see basic.py
            assert plays[chart[Row(kind, total), up][-1].upper()] == max(values, key=values.get)
    assert len(best.chart) >= 330


def test_the_sd_of_a_round():
    summary = cp.run(tables("blackjack", shoes=2_000_000, cut=1), workers=1).summary
    assert_within(summary["sd"], 1.154, summary["sd_se"], 0.001 / 12**0.5)
    assert summary["se"] == pytest.approx(summary["sd"] / (2_000_000 - 1) ** 0.5)


def test_seven_seats_have_the_edge_of_one():
    summary = cp.run(tables("blackjack", shoes=3_000_000, cut=1, players=7), workers=1).summary
    assert summary["hands"] == 7 * summary["rounds"] == 21_000_000
    assert_within(summary["ev"], -0.0040592, summary["se"])


def test_a_counters_figures_follow_from_ev_and_sd():
    found = cp.run(CONFIGS / "blackjack_hilo.toml", shoes=200_000, workers=1).summary
    ev, variance = found["ev"], found["sd"] ** 2
    assert found["n0"] == pytest.approx(variance / ev**2)
    assert found["score_index"] == pytest.approx(1e6 / found["n0"])
    for risk, bankroll in found["bankroll"].items():
        assert math.exp(-2 * ev * bankroll["units"] / variance) == pytest.approx(float(risk))
    by_count = {int(count): row for count, row in found["by_count"].items()}
    units = {count: [1, 2, 4, 8, 12][min(max(count, 0), 4)] for count in by_count}
    assert sum(row["frequency"] for row in by_count.values()) == pytest.approx(1)
    assert sum(row["frequency"] * row["ev"] for row in by_count.values()) == pytest.approx(
        found["flat_ev"]
    )
    assert sum(x["frequency"] * x["ev"] * units[n] for n, x in by_count.items()) == pytest.approx(
        ev
    )
    assert ev / found["mean_bet"] == pytest.approx(found["edge"])


def test_a_losing_counter_has_no_score():
    found = cp.run(tables("blackjack", shoes=5000, count="ko", strategy="mimic-dealer")).summary
    assert (found["score_index"], found["n0"], found["bankroll"]["0.05"]["units"]) == (None,) * 3


def test_standard_errors_match_the_scatter_between_seeds():
    # Paying 3 to 1 for a natural keeps ev well above zero, as the delta method needs for N0.
    config = tables(
        "blackjack", shoes=1500, count="hi-lo", ramp={"2": 6}, blackjack_pays=3, players=3
    )
    runs = [cp.run(config, seed=seed).summary for seed in range(80)]
    for figure, error in [
        ("ev", "se"),
        *((x, f"{x}_se") for x in ("sd", "n0", "score_index", "flat_ev")),
    ]:
        scatter = np.std([run[figure] for run in runs], ddof=1)
        assert_within(scatter / np.mean([run[error] for run in runs]), 1, (2 * 79) ** -0.5)


def test_a_second_simulator_gets_the_same_totals_from_the_same_single_decks():
    chart, scratch = single_deck.chart_array(), np.zeros((2, 4), np.int64)
    values = np.array([11, *range(2, 11), 10, 10, 10])
    net = rounds = 0
    for deck in values[seeded(50_000).deal(1) % 13]:
        gone = 0
        while gone < single_deck.CUT:
            gone, won = single_deck.play_round(np.tile(deck, 2), gone, chart, False, *scratch)
            net, rounds = net + won, rounds + 1
    summary = cp.run({"game": single_deck.RULES}, shoes=50_000, seed=SEED).summary
    assert (summary["rounds"], summary["ev"]) == (rounds, net / rounds)
