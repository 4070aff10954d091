"""Intervals cover, and nothing random is shown as certain."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from coverage_cases import CASES, jump, logit
from interval_coverage import coverage
from support import SEED, SIGMAS, assert_within, cli, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.stats import intervals

QUICK = {"seed": SEED, "workers": 1}
SEEDS = 200
MARTINGALE = {"hands": 200, "stop_win": 1, "systems": [{"progression": "martingale"}]}


def takes_long(case):
    if "importance sampling" in case.name or "their paired differences" in case.name:
        return True
    return case.name.startswith(("Derived", "Tails")) and case.trials > 2000


def with_exact_truths():
    return [
        pytest.param(case, id=case.name, marks=[pytest.mark.slow] * takes_long(case))
        for case in CASES
        if case.truths and case.kind != "limit" and case.trials <= 10_000
    ]


@pytest.mark.parametrize("case", with_exact_truths())
def test_intervals_cover(case):
    shares, error = coverage(case, SEEDS), math.sqrt(0.95 * 0.05 / SEEDS)
    assert shares.keys() == case.truths.keys()
    assert min(shares.values()) >= 0.95 - SIGMAS * error


@pytest.mark.parametrize(("count", "trials"), [(0, 1000), (1, 10**7), (7, 40), (14, 99), (20, 20)])
def test_few_events_get_the_exact_interval(count, trials):
    exact = scipy.stats.binomtest(count, trials).proportion_ci(method="exact")
    assert intervals.share_bounds(count, trials) == pytest.approx(exact, rel=1e-4)


def test_a_shares_interval_covers_at_every_chance():
    for trials in (10, 100, 1000):
        ends = np.array([intervals.share_bounds(k, trials) for k in range(trials + 1)])
        for chance in np.geomspace(1e-4, 0.5, 300):
            holds = (ends[:, 0] <= chance) & (chance <= ends[:, 1])
            assert scipy.stats.binom.pmf(np.flatnonzero(holds), trials, chance).sum() > 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "system"),
    [
        ("baccarat", {"bet": "player"}),
        ("baccarat", {"bet": "follow"}),
        ("baccarat", {"bet": "player", "progression": "labouchere"}),
        (
            "baccarat",
            {"bet": "banker", "progression": {"on_loss": [1, 3, 7, 15, 31, 63, 127, 255]}},
        ),
        ("blackjack", {}),
    ],
)
def test_a_losing_bet_shows_no_sure_profit(game, system):
    systems = [{"name": "flat"}, {"name": "x", "progression": "martingale"} | system]
    config, seeds = tables(game, 1000, MARTINGALE | {"systems": systems}), 40
    sure = dict.fromkeys(("mean_net", "edge"), 0)
    for seed in range(seeds):
        (row,) = cp.run(config, seed=seed, workers=1).rows
        for key in sure:
            sure[key] += row[f"systems.x.{key}_low"] > 0
    assert max(sure.values()) <= seeds * 0.025 + SIGMAS * math.sqrt(seeds * 0.025 * 0.975)


def test_the_verdict_on_a_system_comes_first_and_in_words():
    printed = cli("run", write_config(tables("baccarat", 1000, MARTINGALE))).stdout
    assert printed.startswith('"martingale" must lose in the long run')
    assert not re.search(r"± 0\.0+\b(?!\d)", printed)


def test_one_block_has_no_error_and_says_why():
    result = cp.study(lambda rng, size: rng.random(size), batch=1000, trials=1000, **QUICK)
    assert result.rows[0]["value_se"] is result.rows[0]["value_low"] is None
    assert "One block gives no error" in str(result)


def test_the_error_of_a_batch_is_that_of_its_blocks():
    def trial(rng, size):
        return rng.normal() + rng.random(size)

    result = cp.study(trial, batch=50, trials=400, keep=True, **QUICK)
    means, (row,) = result.values()["value"].reshape(8, 50).mean(axis=1), result.rows
    assert row["value_se"] == pytest.approx(scipy.stats.sem(means))
    expected = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    assert (row["value_low"], row["value_high"]) == pytest.approx(expected)


def test_a_precision_waits_for_thirty_blocks():
    options = {"batch": 1000, "trials": 10**6, "precision": 1}
    result = cp.study(lambda rng, size: rng.random(size), **options, **QUICK)
    assert result.rows[0]["trials"] == 32_000  # the first milestone after them


@pytest.mark.parametrize("nothing", [False, 0, 0.0, np.float32(0)])
def test_an_event_not_yet_seen_is_given_its_limit(nothing):
    result = cp.study(lambda rng: rng.random() < 0 or nothing, trials=1000, **QUICK)
    assert result.rows[0]["value_low"] == 0
    assert result.rows[0]["value_high"] == pytest.approx(1 - 0.025 ** (1 / 1000))
    assert ("< 0.37%" if nothing is False else "< 3.7e-3") in str(result)


def test_a_rare_pay_off_that_never_came_is_not_certain():
    Path("cards.txt").write_text("9 8 T T 2 2 2 2\n" * 5)  # Player's natural
    config = tables(shoes=5, cut=1, procedure="plain", bets=["dragon7"])
    (row,) = cp.run(config, set={"run.cards": "cards.txt"}).rows
    assert row["bets.dragon7.hit_rate"] == 0 < row["bets.dragon7.hit_rate_high"]
    assert row["bets.dragon7.ev_low"] < -0.0761 < row["bets.dragon7.ev_high"]


def test_a_rate_that_is_never_negative_has_no_negative_limit():
    def errors(rng, size):
        return np.where(np.arange(size) == 0, rng.bit_generator.seed_seq.spawn_key == (7,), 0) / 1e3

    (row,) = cp.study(errors, batch=100, trials=10_000, **QUICK).rows
    assert row["value"] == pytest.approx(1e-7)
    assert 0 < row["value_low"] < 1e-8 < 5e-7 < row["value_high"]


def test_a_precision_does_not_stop_while_a_few_trials_carry_the_variance():
    def trial(rng):
        return rng.exponential() + 30 * (rng.bit_generator.seed_seq.spawn_key == (5,))

    result = cp.study(trial, trials=10**5, precision=0.05, **QUICK)
    assert result.rows[0]["trials"] >= 5000  # when 30 x 30 is under 15% of the squares
    assert "A few trials carry" in str(cp.study(trial, trials=1000, **QUICK))
    assert "A few trials carry" in str(cp.study(jump, batch=100, trials=10_000, **QUICK))


def test_only_the_figure_that_is_nan_loses_its_trial():
    result = cp.study(logit, trials=5000, on_error="record", keep=True, **QUICK)
    (row,), values = result.rows, result.values()
    assert_within(row["p"], 0.05, row["p_se"])
    zeros = int((values["p"] == 0).sum())
    assert (row["p_n"], row["logit_n"], row["failed"]) == (5000, 5000 - zeros, zeros)
    assert np.isnan(values["logit"]).tolist() == (values["p"] == 0).tolist()
    assert row["logit"] == pytest.approx(np.nanmean(values["logit"]))


def test_several_seats_have_a_joint_bankroll():
    game = {"decks": 1, "count": "hi-lo", "ramp": {"2": 10}, "players": 3}
    summary = cp.run(tables("blackjack", 100_000, **game)).summary
    ratio = summary["table_bankroll"]["0.05"]["units"] / summary["bankroll"]["0.05"]["units"]
    # Hands at one table have a covariance of about 0.48, against a variance of 1.33 (Griffin).
    assert ratio == pytest.approx(1 + 2 * 0.48 / 1.33, rel=0.05)


def test_no_error_is_guessed_from_the_place_of_a_key():
    class Game:
        name = "own"

        def play(self, shoes):
            return cp.Batch({"card": shoes.deal(decks=1, depth=1)[:, 0]})

        def summarize(self, tally):
            mean = tally.mean("card")
            return cp.Summary({"card": {"mean": mean.value, "n": 100, "se": mean.se}}, mean)

    (row,) = cp.run({"run": {"shoes": 100}}, game=Game, out="out", **QUICK).rows
    assert {key for key in row if key.startswith("card")} == {"card.mean", "card.n", "card.se"}
    assert json.loads(Path("out/summary.json").read_text())["card"]["n"] == 100
