"""`protect`, beside a separate simulation's figures and Eliot Jacobson's counts."""

import itertools
import json
import os
import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest
from published_protection import BACCARAT, BLACKJACK, JACOBSON
from support import SEED, assert_within, cli, cli_json, refused, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.protect import attack
from cardsim_parallel.casino.protect.best_tags import RankEffects, best_tags, betting_correlation

SHOES = 3000


@pytest.mark.parametrize("bet", BACCARAT)
def test_perfect_play_and_the_counts_found(bet):
    config = tables(cut=403, counts=[bet] * (bet in JACOBSON))
    found = cp.protect(config, bet, shoes=SHOES, workers=1)
    (at_cut,) = found["cuts"]
    perfect, best = at_cut["perfect"], at_cut["count"]
    units, error, _ = BACCARAT[bet]
    assert_within(perfect["units_per_100"], units, perfect["units_per_100_se"], error)
    assert all(x["units_per_100"] <= perfect["units_per_100"] for x in at_cut["counts"])
    ceilings = [x["perfect"]["units_per_shoe"] for x in found["by_depth"]]
    assert ceilings == sorted(ceilings) and len(ceilings) == 8
    if bet in JACOBSON:
        (his,) = [x for x in at_cut["counts"] if x["name"] == f"config's {bet}"]
        assert_within(
            his["units_per_100"], JACOBSON[bet][0], his["units_per_100_se"], JACOBSON[bet][1]
        )
        assert best["units_per_100"] >= 0.97 * his["units_per_100"]
        assert "a count beats it" in found["verdict"]
    if bet == "player-pair":
        assert (
            "no count of ranks was found to work, since all ranks matter alike" in found["verdict"]
        )
        assert (best["tags"], best["units_per_100"]) == (None, 0)


@pytest.mark.parametrize("bet", BLACKJACK)
def test_blackjack_side_bets(bet):
    found = cp.protect(tables("blackjack", cut=260), bet, shoes=SHOES, workers=1)
    perfect = found["cuts"][0]["perfect"]
    assert_within(
        perfect["units_per_100"], BLACKJACK[bet][0], perfect["units_per_100_se"], BLACKJACK[bet][1]
    )
    assert ("turns on suits" in found["verdict"]) == (bet == "21+3")
    assert perfect["break_even_stake"] is None


def test_scoring_by_exact_edge_agrees_with_an_ordinary_run_of_the_same_count():
    best = cp.protect(tables(cut=403), "dragon7", shoes=SHOES, workers=1)["cuts"][0]["count"]
    count = {"name": "found", "bet": "dragon7", "trigger": best["trigger"], "tags": best["tags"]}
    config = tables(shoes=1_000_000, cut=403, counts=[count], output={"score": False})
    summary = cp.run(config, seed=SEED + 1, workers=1).summary
    run = summary["counts"]["found"]
    for key in ("units_per_shoe", "frequency"):
        assert_within(best[key], run[key], best[f"{key}_se"], run[f"{key}_se"])
    # One bet wins 40 or loses 1, so its mean square follows from its edge.
    square = run["frequency"] * (1 + 1599 * (1 + run["ev"]) / 41)
    mean = run["frequency"] * run["ev"]
    index = 1000 * mean / (square - mean**2) ** 0.5
    assert_within(
        best["desirability_index"],
        index,
        best["desirability_index_se"],
        index * run["se"] / run["ev"],
    )
    assert best["break_even_stake"] * best["units_per_100"] == pytest.approx(1.0579, abs=1e-4)


def test_no_balanced_tags_correlate_better():
    effects = np.random.default_rng(SEED).normal(size=10)
    every = np.array(list(itertools.product([-1, 0, 1], repeat=10)))
    every = every[(every @ ([1] * 9 + [4]) == 0) & every.any(axis=1)]
    by_rank = [*range(10), 9, 9, 9]
    best = max(np.corrcoef(tags[by_rank], effects[by_rank])[0, 1] for tags in every)
    ranked = RankEffects(effects.tolist(), [1] * 9 + [4])
    found = [betting_correlation(best_tags(ranked, level), ranked) for level in (1, 2, 4, 8)]
    assert found[0] == pytest.approx(best) and found == sorted(found)
    assert best_tags(ranked._replace(values=[3, -3] + [0] * 8), 8).listed == [1, -1] + [0] * 8


def test_the_command_repeats_on_any_workers_and_destroys_nothing():
    command = ["protect", write_config(tables(decks=2)), "--bet", "Lucky 6", "--shoes", 700]
    command += ["--cuts", "90, 70"]
    one = cli_json(*command, "--workers", 1)
    assert [x["cut"] for x in one["cuts"]] == [70, 90]
    assert cli_json(*command, "--workers", 2) == one
    folder = Path("results/test_protect_lucky-6")
    assert list(folder.parent.iterdir()) == [folder]
    assert json.loads((folder / "summary.json").read_text()) == one
    page = (folder / "report.html").read_text()
    assert page.index("a count beats it") < page.index("<table") < page.index("<img")
    assert "holds a report with other settings" in refused(*command, "--seed", 5, "--out", folder)
    assert "Moved the earlier results" in cli(*command, "--seed", 5).stderr
    assert "Verified: all 934 shoes" in cli("verify", folder).stdout


@pytest.mark.slow
@pytest.mark.parametrize("stage", [attack.Choosing, attack.Measuring])
def test_it_goes_on_after_a_stop_in_either_stage(stage, monkeypatch):
    def interrupted(self, trials, play=stage.play):
        if trials.start > 100:
            os.kill(os.getpid(), signal.SIGINT)
        return play(self, trials)

    Path("chart.csv").write_text(cli("chart", write_config(tables("blackjack"))).stdout)
    config = write_config(tables("blackjack", decks=1, strategy="chart.csv"))
    command = ["protect", config, "--bet", "lucky-ladies", "--shoes", 900, "--workers", 1]
    cli(*command, "--out", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(stage, "play", interrupted)
        assert "INCOMPLETE" in cli(*command, "--out", "out", code=130).stdout
    Path("chart.csv").unlink()
    assert not cp.load("out").summary["complete"]
    assert "so far" in cli("verify", "out").stdout
    assert "cannot be extended" in refused("resume", "out", "--shoes", 1000)
    cli("resume", "out")
    for name in ("summary.json", "report.html", "grid.json"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()
    assert json.loads(Path("out/run.json").read_text())["timings"][-1]["trials"] < 1100
    summary = Path("out/summary.json")
    summary.write_text(summary.read_text().replace('"frequency": 0.', '"frequency": 1.', 1))
    assert "differs from the replay at cuts[0]" in cli("verify", "out", code=1).stderr


def test_a_bet_that_is_out_of_reach_is_scored_by_pay_offs():
    lines = [{"player_suited": True, "cards": 6, "winner": "player", "pays": 22}]
    config = tables(decks=1, bets=[{"name": "<b>", "lines": lines}])
    found = cp.protect(config, "<b>", shoes=300, out="out")
    assert "out of reach" in found["verdict"]
    assert (found["scored_by"], found["cuts"][0]["perfect"]) == ("pay-offs", None)
    assert "<b>" not in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("baccarat", "--bet dragon", "did you mean dragon7"),
        ("baccarat", "--bet tie --cuts 410", "up to 404"),
        ("baccarat", "--bet tie --cuts 0.9", "numbers of cards"),
        ("blackjack", "--bet dragon7", "choose from perfect-pairs"),
        ("blackjack-simple", "--bet tie", "no protection report"),
    ],
)
def test_bad_input_is_refused_before_any_work(name, flags, words):
    assert words in refused("protect", write_config(tables(name)), *flags.split())
    assert not Path("results").exists()


def test_the_verdict_claims_no_more_than_the_shoes_show():
    assert "too few to tell" in cp.protect(tables(), "dragon7", shoes=6)["verdict"]
    generous = tables(bets=[{"name": "player-pair", "pays": 13}])
    verdict = cp.protect(generous, "player-pair", shoes=50)["verdict"]
    assert "favours the player by 4.58%" in verdict and "to work" not in verdict


def test_the_printed_count_goes_into_a_config_as_it_is():
    config = write_config(tables("blackjack", decks=1))
    printed = cli("protect", config, "--bet", "lucky-ladies", "--shoes", 2000).stdout
    (line,) = (x for x in printed.splitlines() if x.startswith("side_counts = "))
    found = cp.run(tables("blackjack", decks=1, **tomllib.loads(line))).summary["counts"]["found"]
    assert found["bet"] == "lucky-ladies" and "were not tried" in " ".join(printed.split())


@pytest.mark.slow
def test_a_jackpots_desirability_does_not_hang_on_seeing_the_jackpot():
    lines = [{"hand": "Qh Qh", "dealer_blackjack": True, "pays": 20_000}, {"total": 20, "pays": 4}]
    config = tables("blackjack", decks=2, side_bets=[{"name": "jackpot", "lines": lines}])
    found = []
    for seed in range(SEED, SEED + 4):
        perfect = cp.protect(config, "jackpot", shoes=1500, seed=seed, workers=1)["cuts"][0][
            "perfect"
        ]
        found.append((perfect["desirability_index"], perfect["desirability_index_se"]))
    for (a, a_error), (b, b_error) in itertools.combinations(found, 2):
        assert_within(a, b, a_error, b_error)
        assert a_error < a / 20


def test_the_verdict_agrees_with_a_count_that_wins_a_little():
    sevens = {
        "name": "sevens",
        "bet": "match-the-dealer",
        "trigger": 0,
        "tags": [1] * 6 + [-12, 1, 1, 1],
    }
    config = tables("blackjack", decks=2, cut=85, side_counts=[sevens])
    found = cp.protect(config, "match-the-dealer", shoes=20_000, workers=1)
    count = found["cuts"][0]["count"]
    assert count["units_per_100"] > 2 * count["units_per_100_se"]
    assert "all ranks matter alike. The best that was tried wins" in found["verdict"]


def test_the_count_of_one_rank_is_tried():
    lines = [{"hand": "7 7", "pays": 50}, {"hand": "7 any", "pays": 3}]
    config = tables("blackjack", decks=2, side_bets=[{"name": "sevens", "lines": lines}])
    best = cp.protect(config, "sevens", shoes=3000, workers=1)["cuts"][0]["count"]
    assert (best["name"], best["tags"]) == ("one rank", [1] * 6 + [-12, 1, 1, 1])
